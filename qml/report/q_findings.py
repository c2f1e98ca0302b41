"""What the answers say about the Q-matrix, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from qml.report.advice_findings import waiting_note
from qml.report.language import _, _n, restate
from qml.report.results import Results
from qml.report.sentences import Finding, in_plain_words, names, percent, persons
from qml.revision.entries import DOUBT
from qml.revision.permutation import SIGNAL_LEVEL

SURE = 1 - DOUBT
"""From this probability of an error, the answers contradict an entry. Below, it is doubtful."""

_MOST_FAULTS = 3


def signal_findings(signal: pd.DataFrame) -> list[Finding]:
    """From `q_matrix_signal`. With one attribute there is nothing to shuffle, and no finding."""
    if len(signal) <= 2:
        return []
    (effect, p_value), attributes = signal.iloc[0], signal["p_value"].iloc[1:]
    figures = {"effect": f"{effect:.2f}", "p": f"{p_value:.3f}"}
    if p_value > SIGNAL_LEVEL:
        detail = _(
            "They match it no better than one with its rows shuffled (effect %(effect)s, "
            "p = %(p)s). Either it is far off, or these answers cannot judge it.",
            **figures,
        )
        return [
            Finding("warning", "q-matrix", _("The answers do not follow this Q-matrix."), detail)
        ]
    detail = _(
        "They match it better than one with its rows shuffled (effect %(effect)s, p = %(p)s).",
        **figures,
    )
    if len(unseen := attributes.index[attributes > SIGNAL_LEVEL]):
        detail += " " + _("They show no clear trace of %(names)s.", names=names(unseen))
    level = "note" if len(unseen) else "good"
    return [Finding(level, "q-matrix", _("The answers follow this Q-matrix."), detail)]


def revision_findings(results: Results) -> Iterator[Finding]:
    """What was changed or proposed, and what that does to the fit."""
    revised, settings = results.revised, results.record["settings"]
    sheet, size = revised.entry_sheet, f"{revised.q_matrix.size:,}"
    made, proposed = sheet[sheet["accept"] == "yes"], sheet[sheet["status"] == "proposed"]
    level, details = "note", [_advice(made)] if len(made) else []
    if settings["reviewed"]:
        counts = {"n": f"{len(made):,}", "size": size}
        headline = _("Your review changes %(n)s of the Q-matrix's %(size)s entries.", **counts)
        details.append(
            _n("qml proposed %(n)s change.", "qml proposed %(n)s changes.", len(proposed))
        )
    elif settings["method"] is None:
        headline = _("The Q-matrix was used as given, with no revision.")
        if revised.signal.empty:
            details.append(_("Revision needs one Q-matrix; these are several strategies."))
    elif len(revised.q_matrix.columns) == 1:
        headline = _("With one attribute, there is nothing to revise.")
    elif len(made):
        headline = _contradicted(len(made), int((made["probability"] < SURE).sum()), size)
        details.append(
            _("The diagnosis uses the expert's Q-matrix, as asked.")
            if settings["keep_q"]
            else _("The diagnosis uses these changes.")
        )
    elif len(proposed):
        level, headline = (
            "warning",
            _("The expert's Q-matrix was kept: the revision predicts worse."),
        )
        details.append(
            _(
                "The proposed changes lower the log-likelihood of held-out persons by %(loss)s. "
                "The fault may lie in the list of attributes. Proposed: %(advice)s",
                loss=f"{-revised.comparison.loc['held_out_gain', 'revised']:,.1f}",
                advice=_advice(proposed),
            )
        )
    elif waiting_note(revised):
        headline = _("The expert's Q-matrix was kept: decide on the list of skills first.")
    elif (revised.signal["p_value"].head(1) > SIGNAL_LEVEL).any():
        headline = _("No change is proposed, which does not show that the Q-matrix is right.")
    elif (revised.advice["suggestion"] != "prerequisite").any():
        headline = _("No change to an entry is proposed.")
    else:
        level, headline = "good", _("The answers give no clear reason to change the Q-matrix.")
    details += [*waiting_note(revised), *_left_open(sheet[sheet["accept"] == "no"])]
    yield Finding(level, "q-matrix", headline, " ".join(details))
    if len(made) and {"bic", "held_out_gain"} <= set(revised.comparison.dropna().index):
        yield _effect_of_changes(revised.comparison, int((~results.cleaned.set_aside).sum()))


def design_findings(results: Results) -> Iterator[Finding]:
    """The first few warnings of `check_q_matrix` that bear on the model in use."""
    checks = results.q_checks
    applies = (checks["q_matrix"] == results.revised.used) | (checks["check"] == "rater agreement")
    faults = checks[applies & (checks["status"] == "warning")]
    # These checks matter only where the user chose such item models.
    if not {"dina", "dino"} & set(results.model.item_models_):
        faults = faults[~faults["check"].str.contains("DINA|profiles")]
    if len(faults):
        is_named = faults["check"].eq("rater agreement").to_numpy(copy=True)
        is_named[:_MOST_FAULTS] = True
        detail = in_plain_words(" ".join(faults["message"][is_named]), results.names)
        yield Finding("warning", "checks", _("The design of the Q-matrix has weak points."), detail)


def _contradicted(n_changes: int, n_doubtful: int, size: str) -> str:
    counts = {"sure": f"{n_changes - n_doubtful:,}", "doubtful": f"{n_doubtful:,}", "size": size}
    if not n_doubtful:
        return _("The answers contradict %(sure)s of the Q-matrix's %(size)s entries.", **counts)
    if n_doubtful == n_changes:
        return _(
            "The answers make %(doubtful)s of the Q-matrix's %(size)s entries doubtful.", **counts
        )
    return _(
        "The answers contradict %(sure)s of the Q-matrix's %(size)s entries, and make "
        "%(doubtful)s more doubtful.",
        **counts,
    )


def _advice(rows: pd.DataFrame) -> str:
    pieces = [
        _("%(advice)s (doubtful, at %(chance)s)", advice=restate(advice), chance=percent(chance))
        if chance < SURE
        else restate(advice)
        for advice, chance in rows.groupby("advice", sort=False)["probability"].min().items()
    ]
    return _("%(sentence)s.", sentence=names(pieces, _("; ")))


def _left_open(rows: pd.DataFrame) -> Iterator[str]:
    kinds = {"doubtful": _("doubtful"), "fits better": _("fitting better otherwise")}
    for status, kind in kinds.items():
        if len(advice := rows["advice"][rows["status"] == status]):
            yield _(
                "Unchanged but %(kind)s: %(n)s, first whether %(advice)s.",
                n=f"{len(advice):,}",
                kind=kind,
                advice=restate(advice.iloc[0]),
            )


def _effect_of_changes(comparison: pd.DataFrame, n_persons: int) -> Finding:
    before, after = comparison.loc["bic"]
    gain, moved = comparison.loc[["held_out_gain", "persons_diagnosed_differently"], "revised"]
    detail = _(
        "BIC goes from %(before)s to %(after)s (lower is better), and the log-likelihood of "
        "held-out persons by %(gain)s. The changes alter the diagnosis of %(persons)s (%(share)s).",
        before=f"{before:,.0f}",
        after=f"{after:,.0f}",
        gain=f"{gain:+,.1f}",
        persons=persons(moved),
        share=f"{moved / n_persons:.0%}",
    )
    if after < before:
        return Finding("good", "fit", _("The revised Q-matrix fits better."), detail)
    detail += " " + _("Accept only the changes that make sense for the item.")
    return Finding("warning", "fit", _("By BIC, the revised Q-matrix fits no better."), detail)
