"""Whether the results can be trusted, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from qml.diagnostics.dimensions import LEAST_GAIN, SHARED_LEVEL, beats_one_ability
from qml.diagnostics.fit_verdict import ACCEPTABLE_FIT, GOOD_FIT, fit_intervals, fit_verdict
from qml.diagnostics.tables import LOW_AGREEMENT
from qml.report.language import _, _n, restate
from qml.report.q_findings import signal_findings
from qml.report.results import Results
from qml.report.sentences import MOST_NAMES, Finding, in_plain_words, names, persons

LOW_ACCURACY = 0.8
_MANY_SENSITIVE, _HINT_LEVEL = 0.1, 0.02


def trust_findings(results: Results) -> Iterator[Finding]:
    """Anything that undermines the rest comes first."""
    if not results.model.converged_:
        detail = _("The estimates may still move. Raise --max-iter, or for MCMC --chain-length.")
        yield Finding("warning", "fit", _("The fit did not converge."), detail)
    model = model_findings(results.dimensionality, results.fit, len(results.attributes))
    if has_something_to_measure(results.dimensionality):
        yield from (*signal_findings(results.revised.signal), *model, _accuracy(results))
    else:
        yield from model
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
            "flips might (p = %(p)s, where under %(level)s is needed). Do not rely on the "
            "diagnosis. Check the key and the codes, or test more persons.",
            p=f"{found['correlation_p']:.3f}",
            level=SHARED_LEVEL,
        )
        headline = (
            _("The items share nothing to measure.")
            if looks_like_noise(dimensionality)
            else _("The items may share nothing to measure.")
        )
        return [Finding("warning", "fit", headline, detail)]
    return [_one_ability(found)] * (n_attributes > 1) + (
        [fit_finding(fit)] if "srmsr" in fit else []
    )


def _one_ability(found: pd.Series) -> Finding:
    figures = _(
        "They add %(gain)s ± %(error)s to the log-probability of a hidden answer, where one "
        "ability adds %(ability)s. To count, that must be beyond chance and %(least)s of this.",
        gain=f"{found['gain']:.4f}",
        error=f"{found['gain_error']:.4f}",
        ability=f"{found['one_ability'] - found['item_means']:.4f}",
        least=f"{LEAST_GAIN:.0%}",
    )
    if beats_one_ability(found):
        headline = _("The attributes predict held-out answers better than one ability does.")
        return Finding("good", "fit", headline, figures)
    headline = _("The attributes predict held-out answers little or no better than one ability.")
    advice = _("As far as these answers show, a total score serves as well.")
    return Finding("warning", "fit", headline, f"{advice} {figures}")


def fit_finding(fit: pd.Series) -> Finding:
    """The one verdict on `fit_statistics`, with the figures behind it."""
    level, headline = {
        "good": ("good", _("The model describes the answers well.")),
        "acceptable": ("note", _("The model describes the answers acceptably.")),
        "poor": ("warning", _("The model describes the answers poorly.")),
        "undecided": ("note", _("These answers are too few to judge the model's fit.")),
    }[fit_verdict(fit)]
    labels, details = {"srmsr": _("SRMSR beyond chance"), "rmsea2": "RMSEA2"}, []
    for key, row in fit_intervals(fit).iterrows():
        figures = {"name": labels[key], **row.map("{:.3f}".format)}
        details.append(_("%(name)s is %(estimate)s (%(lower)s to %(upper)s).", **figures))
    if details:
        limits = {"good": GOOD_FIT, "acceptable": ACCEPTABLE_FIT}
        details.append(_("Under %(good)s is good, and up to %(acceptable)s acceptable.", **limits))
    if n_apart := fit.get("pairs_left_out"):
        details.append(
            _n(
                "They leave out %(n)s pair of items that nobody answered both of.",
                "They leave out %(n)s pairs of items that nobody answered both of.",
                n_apart,
            )
        )
    return Finding(level, "fit", headline, " ".join(details))


def _accuracy(results: Results) -> Finding:
    attributes = results.attributes
    accuracy = attributes["accuracy"]
    low, high = (f"{min(value, 0.99):.0%}" for value in (accuracy.min(), accuracy.max()))
    span = low if low == high else _("%(low)s to %(high)s", low=low, high=high)
    headline = _("If the model holds, %(span)s of the verdicts on a skill are right.", span=span)
    details = []
    if len(unsure := attributes.index[accuracy < LOW_ACCURACY]):
        values = {"limit": f"{LOW_ACCURACY:.0%}", "names": names(unsure)}
        details.append(_("Under %(limit)s, so read with care: %(names)s.", **values))
    if (is_unstable := attributes.filter(like="bootstrap").min(axis=1) < LOW_AGREEMENT).any():
        listed = names(attributes.index[is_unstable])
        details.append(
            _("Unstable over resamples, so for reference only: %(names)s.", names=listed)
        )
    is_averaged = results.is_averaged
    if not is_averaged and (results.cleaned.log["gate"] == "sample size").any():
        details.append(_("With so few persons, these figures are probably too high."))
    level = "warning" if details else "good"
    details += [restate(results.model.diagnosis_reason_)] * is_averaged
    return Finding(level, "attributes", headline, " ".join(details))


def _missing(results: Results) -> Iterator[Finding]:
    gaps, level = results.gaps, "note"
    if (missing := 1 - gaps.shares["answered"]) == 0:
        return
    if not gaps.shares["skipped"]:
        details = [_("These items were not given or not reached, and count against nobody.")]
    elif results.model.missing_ == "informative":
        details = [
            _("Persons tend to skip what they have not mastered, so skips count as evidence.")
        ]
    else:
        details = [_("They count neither for nor against anyone.")]
    if len(gaps.sensitivity):
        number, share = gaps.treatments.loc["any"]
        level = "warning" if share > _MANY_SENSITIVE else level
        details.insert(
            0,
            _(
                "Treating them another way could alter the diagnosis of %(persons)s (%(share)s).",
                persons=persons(number),
                share=f"{share:.0%}",
            ),
        )
    shown = f"{missing:.1%}" if missing >= 0.001 else "<0.1%"
    headline = _("%(share)s of the answers are missing.", share=shown)
    yield Finding(level, "gaps", headline, " ".join(details))


def _cleaning(results: Results) -> Iterator[Finding]:
    log, n_aside, known = results.cleaned.log, results.cleaned.set_aside.sum(), results.names
    aside = log[log["action"] == "set aside"]
    for subject in ("item", "attribute"):
        if n := len(rows := aside[aside["subject"] == subject]):
            what = {
                "item": _n("%(n)s item", "%(n)s items", n),
                "attribute": _n("%(n)s attribute", "%(n)s attributes", n),
            }[subject]
            headline = _(
                "Cleaning set aside %(what)s: %(names)s.", what=what, names=names(rows["name"])
            )
            yield Finding(
                "warning", "cleaning", headline, restate(" ".join(rows["reason"].unique()))
            )
    if n_aside:
        headline = _("The model was fitted without %(persons)s.", persons=persons(n_aside))
        detail = _("The cleaning log says why. Each keeps a row, and a diagnosis if they answered.")
        yield Finding("note", "cleaning", headline, detail)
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
        detail = " ".join([*reasons, restate(first["remedy"])])
        yield Finding("warning", "cleaning", headline, detail)
    for text in results.warnings:
        if "nothing to revise" not in text:  # the finding on the revision says so
            yield Finding("warning", "cleaning", _("Take note:"), in_plain_words(text, known))
    if not n_aside and not log["action"].isin(["set aside", "warning"]).any():
        yield Finding("good", "cleaning", _("Cleaning found nothing wrong with the answers."))
