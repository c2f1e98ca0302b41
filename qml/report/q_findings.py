"""What the answers say about the Q-matrix, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from qml.report.language import _, _n, prose
from qml.report.results import Results
from qml.report.review_cards import Card, review_cards, why_held_back
from qml.report.sentences import Finding, in_plain_words, names, sheets
from qml.revision.permutation import SIGNAL_LEVEL

UNLIKE_TRAINING = "outside the forest's training range"
"""Words of the reviser's warning, which bears on its advice and not on the diagnosis."""

_MOST_FAULTS = 3


def signal_findings(signal: pd.DataFrame) -> list[Finding]:
    """From `q_matrix_signal`. With one attribute there is nothing to shuffle, and no finding."""
    if len(signal) <= 2:
        return []
    overall, attributes = signal["p_value"].iloc[0], signal["p_value"].iloc[1:]
    if overall > SIGNAL_LEVEL:
        headline = _("The answers do not follow this Q-matrix.")
        detail = _(
            "Skills handed to the items at random match them as well. Either it is far off, or "
            "these answers cannot judge it."
        )
        return [Finding("warning", "fit", headline, detail)]
    detail = _("Items that need the same skills tend to be answered alike.")
    if len(unseen := attributes.index[attributes > SIGNAL_LEVEL]):
        doubt = _(
            "This test does not clearly tell %(names)s from the other skills.", names=names(unseen)
        )
        detail = prose(detail, doubt)
    level = "note" if len(unseen) else "good"
    return [Finding(level, "fit", _("The answers follow this Q-matrix."), detail)]


def revision_findings(results: Results) -> Iterator[Finding]:
    """What was changed or proposed, item by item, and what that does to the diagnosis."""
    revised, cards = results.revised, review_cards(results.revised)
    made, proposed = _marked(cards, "added", "removed"), _marked(cards, "proposed")
    findings = []
    if results.record["settings"]["reviewed"]:
        findings.append(_review(made, _marked(cards, "rejected")))
    elif made:
        headline = _n(
            "The skills of %(n)s item were changed.",
            "The skills of %(n)s items were changed.",
            len(made),
        )
        detail = prose(_changes(made), _("The diagnosis uses these changes; please check them."))
        findings.append(Finding("note", "review", headline, detail))
    if proposed:
        headline = _n(
            "%(n)s item may need other skills.", "%(n)s items may need other skills.", len(proposed)
        )
        advice = [next(at for at in card.options if _has(at.rows, "proposed")) for card in proposed]
        listed = _("%(sentence)s.", sentence=names([option.words for option in advice], _("; ")))
        findings.append(Finding("note", "review", headline, prose(listed, _why_not_made(results))))
    *findings, last = findings or [_no_change(results)]
    if doubtful := [
        card.item for card in _marked(cards, "doubtful") if card not in made + proposed
    ]:
        doubts = _(
            "Doubtful, with too little evidence for a change: %(items)s.", items=names(doubtful)
        )
        last = last._replace(topic="review", detail=prose(last.detail, doubts))
    if any(UNLIKE_TRAINING in text for text in results.warnings):
        caveat = _("The check of the items' skills is less sure on a test of this size or shape.")
        last = last._replace(detail=prose(last.detail, caveat))
    yield from (*findings, last)
    if made and pd.notna(revised.comparison["revised"].get("held_out_gain")):
        yield _effect_of_changes(results)


def design_findings(results: Results) -> Iterator[Finding]:
    """The first few warnings of `check_q_matrix` that bear on the model in use."""
    checks = results.q_checks
    applies = (checks["q_matrix"] == results.revised.used) | (checks["check"] == "rater agreement")
    faults = checks[applies & (checks["status"] == "warning")]
    # These checks matter only where the user chose such item models.
    if not {"dina", "dino"} & set(getattr(results.model, "item_models_", ())):
        faults = faults[~faults["check"].str.contains("DINA|profiles")]
    if len(faults):
        is_named = faults["check"].eq("rater agreement").to_numpy(copy=True)
        is_named[:_MOST_FAULTS] = True
        detail = in_plain_words(" ".join(faults["message"][is_named]), results.names)
        yield Finding("warning", "checks", _("The design of the test has weak points."), detail)


def _has(rows: list[dict[str, str]], *marks: str) -> bool:
    return any(row["mark"] in marks for row in rows)


def _marked(cards: list[Card], *marks: str) -> list[Card]:
    return [card for card in cards if any(_has(option.rows, *marks) for option in card.options)]


def _changes(cards: list[Card]) -> str:
    """What was really done to each item, which may be only a part of what was advised."""
    done = [option.words for card in cards for option in card.options if option.is_chosen]
    return _("%(sentence)s.", sentence=names(done, _("; ")))


def _review(made: list[Card], rejected: list[Card]) -> Finding:
    kept = [card.item for card in rejected if card not in made]
    unchanged = _("It keeps the expert's skills for %(items)s.", items=names(kept)) * bool(kept)
    if made:
        headline = _n(
            "Your review changed the skills of %(n)s item.",
            "Your review changed the skills of %(n)s items.",
            len(made),
        )
        return Finding("note", "review", headline, prose(_changes(made), unchanged))
    return Finding("good", "review", _("Your review was applied."), unchanged)


def _no_change(results: Results) -> Finding:
    revised, level, detail = results.revised, "note", ""
    if results.record["settings"]["method"] is None:
        headline = _("The Q-matrix was used as given, with no revision.")
        if revised.signal.empty:
            detail = _("Revision needs one Q-matrix; these are several strategies.")
    elif len(revised.q_matrix.columns) == 1:
        headline = _("With one skill, there is nothing to revise.")
    elif (revised.signal["p_value"].head(1) > SIGNAL_LEVEL).any():
        headline = _("No change is proposed, which does not show that the Q-matrix is right.")
    else:
        level, headline = "good", _("There is no clear reason to change any item's skills.")
    return Finding(level, "q-matrix", headline, detail)


def _why_not_made(results: Results) -> str:
    settings, statuses = results.record["settings"], set(results.revised.entry_sheet["status"])
    if settings["keep_q"]:
        return _("The diagnosis uses the expert's Q-matrix, as asked.")
    if settings["reviewed"]:
        return _("This is new since your review, so nothing was changed.")
    if "waiting" in statuses:
        return _("Nothing was changed there: decide on the list of skills first.")
    reasons = set(map(why_held_back, results.revised.entry_sheet.get("held_back", ()))) - {""}
    if len(reasons) > 1:
        reasons = {_("The report gives the reason for each.")}
    return prose(_("Nothing was changed there."), *reasons)


def _effect_of_changes(results: Results) -> Finding:
    revised = results.revised.comparison["revised"]
    gain, error = revised["held_out_gain"], revised["held_out_gain_error"]
    moved = revised["persons_diagnosed_differently"]
    detail = _(
        "In predicting persons who were held out, it gains %(gain)s ± %(error)s. The changes "
        "alter the diagnosis of %(persons)s (%(share)s).",
        gain=f"{gain:z,.0f}",
        error=f"{error:,.0f}",
        persons=sheets(moved, results.occasions is not None),
        share=f"{moved / (~results.cleaned.set_aside).sum():.0%}",
    )
    if gain > 0:
        return Finding("good", "fit", _("The revised Q-matrix fits better."), detail)
    detail = prose(detail, _("Accept only the changes that make sense for the item."))
    return Finding("warning", "review", _("The revised Q-matrix fits no better."), detail)
