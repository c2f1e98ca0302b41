"""Whether the results can be trusted, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from qml.diagnostics.dimensions import ATTRIBUTES, SHARED_LEVEL, TOO_FEW, ability_verdict
from qml.diagnostics.fit_verdict import MOST_CHANCE, fit_verdict
from qml.diagnostics.tables import LOW_AGREEMENT
from qml.report.language import _, _n, prose, restate
from qml.report.q_findings import UNLIKE_TRAINING, signal_findings
from qml.report.results import AnyResults, Results
from qml.report.sentences import MOST_NAMES, Finding, in_plain_words, names, percent, sheets, span

LOW_ACCURACY = 0.8
_MANY_SENSITIVE, _MANY_ANSWERS, _HINT_LEVEL = 0.1, 20_000, 0.02
_MANY_VERDICTS = 0.03
_SAID_ELSEWHERE = "nothing to revise", UNLIKE_TRAINING  # by the findings on the revision


def trust_findings(results: Results) -> Iterator[Finding]:
    """Anything that undermines the rest comes first."""
    is_measured = has_something_to_measure(results.dimensionality)
    if is_measured:  # noise can be read in any number of ways
        yield from _rivals(results.attributes)
    if not results.model.converged_:
        detail = _("The estimates may still move. Raise --max-iter, or for MCMC --chain-length.")
        if getattr(results.model, "profiles_", ()) is None:  # an item bank has no such options
            detail = _("Its two chains disagree on some verdicts.")
        yield Finding("warning", "fit", _("The fit did not converge."), detail)
    model = model_findings(results.dimensionality, results.fit, len(results.attributes))
    if is_measured:
        yield from (*signal_findings(results.revised.signal), *model, _accuracy(results))
    else:
        yield from model
    yield from _model_in_use(results)
    yield from _missing(results)
    yield from _cleaning(results)
    for reason in dict.fromkeys(results.left_out.values()):
        parts = [part for part, why in results.left_out.items() if why == reason]
        listed = names((restate(part.replace("_", " ")) for part in parts), most=len(parts))
        yield Finding("note", "fit", _("Left out: %(parts)s.", parts=listed), restate(reason))


def has_something_to_measure(dimensionality: pd.DataFrame) -> bool:
    """Whether the items go together at all."""
    return bool(dimensionality.loc["correlation_p", "value"] < SHARED_LEVEL)


def looks_like_noise(dimensionality: pd.DataFrame) -> bool:
    """Whether there is not even a hint of that, as there is in a small class on a sound test."""
    return bool(dimensionality.loc["correlation_p", "value"] >= _HINT_LEVEL)


def model_findings(
    dimensionality: pd.DataFrame, fit: pd.Series, n_attributes: int
) -> list[Finding]:
    """On the attributes and the fit. Any model fits noise, so of noise nothing else is said."""
    found = dimensionality["value"]
    if not has_something_to_measure(dimensionality):
        detail = _(
            "Right answers on one item go with right answers on others no more clearly than coin "
            "flips might. Do not rely on the diagnosis. Check the key and the codes, or test more "
            "persons."
        )
        headline = (
            _("The items share nothing to measure.")
            if looks_like_noise(dimensionality)
            else _("The items may share nothing to measure.")
        )
        return [Finding("warning", "fit", headline, detail)]
    return [_one_ability(found)] * (n_attributes > 1) + ([_fit(fit)] if "srmsr" in fit else [])


def _rivals(attributes: pd.DataFrame) -> Iterator[Finding]:
    rivals = attributes.dropna(subset="rival_rate").sort_values("disagreement", ascending=False)
    if rivals.empty:
        return
    listed, first = names(rivals.index, most=3), rivals.iloc[0]
    headline = _("The answers can be read in more than one way on %(names)s.", names=listed)
    detail = _(
        "On %(name)s, readings that explain them about equally well differ on %(share)s of the "
        "verdicts: this report has %(rate)s masters, and another reading %(rival)s. The chances "
        "and intervals here allow for that.",
        name=first.name,
        share=percent(first["disagreement"]),
        rate=percent(first["mastery_rate"]),
        rival=percent(first["rival_rate"]),
    )
    yield Finding("warning", "attributes", headline, detail)


def _model_in_use(results: Results) -> Iterator[Finding]:
    """Which kind of model diagnoses, and why."""
    is_by_degrees = "mastery_level" in results.attributes
    if len(results.model_choice) and is_by_degrees:
        sentence = _(
            "Skills are taken to come by degrees (partial mastery), since that predicts the "
            "answers better than all or nothing."
        )
    elif len(results.model_choice):
        sentence = _(
            "Skills are taken as all or nothing (G-DINA), since degrees of mastery do not predict "
            "the answers clearly better."
        )
    elif is_by_degrees:
        sentence = _("Skills are taken to come by degrees (partial mastery), as asked.")
    elif results.growth.model is not None:
        sentence = _(
            "Skills are taken as all or nothing (G-DINA), since that model follows growth."
        )
    else:
        return
    yield Finding("note", "fit", sentence)


def _one_ability(found: pd.Series) -> Finding:
    if (verdict := ability_verdict(found)) == ATTRIBUTES:
        return Finding("good", "fit", _("The skills tell more than a total score would."))
    if verdict == TOO_FEW:
        headline = _("It is not clear whether the skills tell more than a total score would.")
        if found["n_answers"] < _MANY_ANSWERS:
            return Finding("note", "fit", headline, _("There are too few answers to tell."))
        return Finding("note", "fit", headline, _("What they add is too small to be sure of."))
    headline = _("The skills tell little more than a total score would.")
    detail = _("As far as these answers show, a total score serves as well.")
    return Finding("warning", "fit", headline, detail)


def _fit(fit: pd.Series) -> Finding:
    """The one verdict on `fit_statistics`."""
    level, headline = {
        "good": ("good", _("The model describes the answers well.")),
        "acceptable": ("note", _("The model describes the answers acceptably.")),
        "poor": ("warning", _("The model describes the answers poorly.")),
        "undecided": ("note", _("It is not clear how well the model describes the answers.")),
    }[verdict := fit_verdict(fit)]
    details = []
    if verdict == "undecided" and fit.get("srmsr_chance", 0) > MOST_CHANCE:
        details.append(_("To judge that, about 100 persons must answer each pair of items."))
    if n_apart := fit.get("pairs_left_out"):
        details.append(
            _n(
                "This leaves out %(n)s pair of items that nobody answered both of.",
                "This leaves out %(n)s pairs of items that nobody answered both of.",
                n_apart,
            )
        )
    return Finding(level, "fit", headline, prose(*details))


def _accuracy(results: Results) -> Finding:
    attributes, note = results.attributes, ""
    is_small = (results.cleaned.log["gate"] == "sample size").any()
    if is_small and results.is_averaged:
        note = _("The diagnosis averages over the uncertainty that so few persons leave.")
    # Skills by degrees have few parameters, and their figures hold in a small class too.
    is_too_sure = is_small and not results.is_averaged and "mastery_level" not in attributes
    finding = accuracy_finding(attributes, is_too_sure)
    return finding._replace(detail=prose(finding.detail, note))


def accuracy_finding(attributes: pd.DataFrame, is_too_sure: bool = False) -> Finding:
    """How many of the verdicts are right, and on which skills too few are."""
    accuracy = attributes["accuracy"].dropna().sort_values()
    sentences = []
    if len(unsure := accuracy.index[accuracy < LOW_ACCURACY]):
        values = {"limit": f"{LOW_ACCURACY:.0%}", "names": names(unsure, most=3)}
        sentences.append(_("Under %(limit)s of the verdicts are right on %(names)s.", **values))
    if (is_unstable := attributes.filter(like="bootstrap").min(axis=1) < LOW_AGREEMENT).any():
        listed = names(attributes.index[is_unstable])
        sentences.append(
            _("Unstable over resamples, so for reference only: %(names)s.", names=listed)
        )
    if is_too_sure:
        sentences.append(_("With so few persons, the stated accuracy is probably too high."))
    level, right = "warning" if sentences else "good", _range(accuracy)
    sentences.append(
        _("If the model holds, %(span)s of the verdicts on a skill are right.", span=right)
    )
    # The model's own figure is too high where it misfits, so the lower of the two is stated.
    repeated = attributes.filter(["consistency", "split_half_agreement"]).min(axis=1).dropna()
    if len(repeated):
        sentences.append(
            _("A second test would repeat about %(span)s of them.", span=_range(repeated))
        )
    return Finding(level, "attributes", sentences[0], prose(*sentences[1:]))


def _range(shares: pd.Series) -> str:
    return span(*(f"{min(share, 0.99):.0%}" for share in (shares.min(), shares.max())))


def _missing(results: Results) -> Iterator[Finding]:
    gaps, sentences = results.gaps, []

    def share(kind: str) -> str:
        return f"{gaps.shares[kind]:.1%}" if gaps.shares[kind] >= 0.001 else "<0.1%"

    if gaps.shares["skipped"]:
        sentences += [
            _("%(share)s of the answers are missing because of skips.", share=share("skipped")),
            _("Persons tend to skip what they have not mastered, so skips count as evidence.")
            if results.model.missing_ == "informative"
            else _("They count neither for nor against anyone."),
        ]
    if gaps.shares["not_given_or_reached"]:
        sentences.append(
            _(
                "%(share)s of the answers are missing because the item was not given or not "
                "reached, which counts against nobody.",
                share=share("not_given_or_reached"),
            )
        )
    level = "note"
    if len(gaps.sensitivity):
        number, moved = gaps.treatments.loc["any"]
        effect = _(
            "How skipped answers are counted could alter the diagnosis of %(persons)s (%(share)s).",
            persons=sheets(number, results.occasions is not None),
            share=f"{moved:.0%}",
        )
        # Among many skills, nearly everybody has one verdict that could go either way.
        is_grave = moved > _MANY_SENSITIVE and gaps.altered_verdicts > _MANY_VERDICTS
        level = "warning" if is_grave else "note"
        sentences.insert(0 if level == "warning" else 2, effect)
    if sentences:
        yield Finding(level, "gaps", sentences[0], prose(*sentences[1:]))


def _cleaning(results: Results) -> Iterator[Finding]:
    log, n_aside = results.cleaned.log, results.cleaned.set_aside.sum()
    aside = log[log["action"] == "set aside"]
    for subject in ("item", "attribute"):
        if n := len(rows := aside[aside["subject"] == subject]):
            what = {
                "item": _n("%(n)s item", "%(n)s items", n),
                "attribute": _n("%(n)s skill", "%(n)s skills", n),
            }[subject]
            headline = _(
                "Cleaning set aside %(what)s: %(names)s.", what=what, names=names(rows["name"])
            )
            yield Finding(
                "warning", "cleaning", headline, restate(" ".join(rows["reason"].unique()))
            )
    if n_aside:
        headline = _(
            "The model was fitted without %(persons)s.",
            persons=sheets(n_aside, results.occasions is not None),
        )
        detail = _("The cleaning log says why. Each keeps a row, and a diagnosis if they answered.")
        yield Finding("note", "cleaning", headline, detail)
    yield from warning_findings(results)
    if not n_aside and not log["action"].isin(["set aside", "warning"]).any():
        yield Finding("good", "cleaning", _("Cleaning found nothing wrong with the answers."))


def warning_findings(results: AnyResults) -> Iterator[Finding]:
    """What cleaning and the later steps warned of."""
    log, known = results.cleaning_log, results.names
    for check, rows in log[log["action"] == "warning"].groupby("gate", sort=False):
        first = rows.iloc[0]
        reasons = [in_plain_words(reason, known) for reason in rows["reason"].head(MOST_NAMES)]
        if first["subject"] == "test":
            headline = _("Check the %(what)s.", what=restate(check))
        else:
            which = names(rows["name"].unique())
            headline = _("Check the %(what)s: %(names)s.", what=restate(check), names=which)
        if len(rows) > 1 and first["subject"] != "test":
            named = zip(rows["name"], reasons, strict=False) if first["subject"] == "item" else ()
            reasons = [_("%(item)s: %(reason)s", item=item, reason=why) for item, why in named]
        detail = prose(*reasons, restate(first["remedy"]))
        yield Finding("warning", "cleaning", headline, detail)
    for text in results.warnings:
        if not any(words in text for words in _SAID_ELSEWHERE):
            yield Finding("warning", "cleaning", _("Take note:"), in_plain_words(text, known))
