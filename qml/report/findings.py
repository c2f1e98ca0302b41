"""The results of an analysis in plain sentences."""

from collections.abc import Iterator

from qml.diagnostics.tables import LOW_AGREEMENT
from qml.report.q_findings import revision_findings, signal_findings
from qml.report.results import Results
from qml.report.sentences import Finding, counted, names

GOOD_FIT, ACCEPTABLE_FIT = 0.05, 0.08  # for both SRMSR and RMSEA2
LOW_ACCURACY = 0.8
_MANY_SENSITIVE = 0.1


def find(results: Results) -> Iterator[Finding]:
    """The findings: anything that undermines the rest, and then in the order of the report."""
    if not results.model.converged_:
        detail = "The estimates may still move. Raise --max-iter, or for MCMC --chain-length."
        yield Finding("warning", "fit", "The fit did not converge.", detail)
    yield from signal_findings(results.revised.signal)
    yield from revision_findings(results)
    for part in (_q_checks, _fit, _items, _mastery, _accuracy, _missing, _cleaning):
        yield from part(results)


def _q_checks(results: Results) -> Iterator[Finding]:
    checks = results.q_checks
    used = results.revised.used
    applies = (checks["q_matrix"] == used) | (checks["check"] == "rater agreement")
    faults = checks[applies & (checks["status"] == "warning")]
    # These checks matter only where the user chose such item models.
    if not {"dina", "dino"} & set(results.model.item_models_):
        faults = faults[~faults["check"].str.contains("DINA|profiles")]
    if len(faults):
        detail = " ".join(faults["message"])
        yield Finding("warning", "checks", "The design of the Q-matrix has weak points.", detail)


def _fit(results: Results) -> Iterator[Finding]:
    values = results.fit[["srmsr", "rmsea2"]].dropna()
    figures = " and ".join(f"{name.upper()} is {value:.3f}" for name, value in values.items())
    detail = f"{figures}; under {GOOD_FIT} is good, and up to {ACCEPTABLE_FIT} acceptable."
    if results.model.structure_.startswith("higher_order"):
        detail += " The attributes are linked by one general ability (a higher-order structure)."
    if n_apart := results.fit.get("pairs_left_out"):
        detail += (
            f" They leave out {counted(n_apart, 'pair')} of items that nobody answered both of."
        )
    if values.empty:
        yield Finding("warning", "fit", "The model's fit could not be judged.")
    elif values.max() < GOOD_FIT:
        yield Finding("good", "fit", "The model describes the answers well.", detail)
    elif values.max() <= ACCEPTABLE_FIT:
        yield Finding("note", "fit", "The model describes the answers acceptably.", detail)
    else:
        yield Finding("warning", "fit", "The model describes the answers poorly.", detail)


def _items(results: Results) -> Iterator[Finding]:
    flags = results.items["flags"]
    by_flag = flags[flags != ""].str.split("; ").explode()
    if by_flag.empty:
        yield Finding("good", "items", "No item is flagged.")
        return
    detail = " ".join(
        f"{flag.capitalize()}: {names(items.index)}." for flag, items in by_flag.groupby(by_flag)
    )
    headline = f"A second look is due for {(flags != '').sum():,} of {counted(len(flags), 'item')}."
    yield Finding("note", "items", headline, detail)


def _mastery(results: Results) -> Iterator[Finding]:
    rates = results.attributes["mastery_rate"].sort_values()
    lowest, highest = (f"{rates.index[at]} ({rates.iloc[at]:.0%})" for at in (0, -1))
    if len(rates) == 1:
        headline = f"{rates.iloc[0]:.0%} of persons have mastered {rates.index[0]}."
        yield Finding("note", "attributes", headline)
    else:
        headline = f"The fewest persons have mastered {lowest}."
        yield Finding("note", "attributes", headline, f"The most have mastered {highest}.")


def _accuracy(results: Results) -> Iterator[Finding]:
    attributes = results.attributes
    accuracy = attributes["accuracy"]
    ends = (f"{min(value, 0.99):.0%}" for value in (accuracy.min(), accuracy.max()))
    span = " to ".join(dict.fromkeys(ends))
    headline = f"If the model holds, {span} of the verdicts on an attribute are right."
    unstable = attributes.filter(like="bootstrap").min(axis=1) < LOW_AGREEMENT
    caveats = {
        f"Under {LOW_ACCURACY:.0%}, so read with care": attributes.index[accuracy < LOW_ACCURACY],
        "Unstable over resamples, so for reference only": attributes.index[unstable],
    }
    details = [f"{words}: {names(each)}." for words, each in caveats.items() if len(each)]
    is_averaged = results.model.fitted_.draws is not None
    if not is_averaged and (results.cleaned.log["gate"] == "sample size").any():
        details.append("With so few persons, these figures are probably too high.")
    level = "warning" if details else "good"
    details += [results.model.diagnosis_reason_] * is_averaged
    yield Finding(level, "attributes", headline, " ".join(details))


def _missing(results: Results) -> Iterator[Finding]:
    gaps, level = results.gaps, "note"
    if (missing := 1 - gaps.shares["answered"]) == 0:
        return
    share = f"{missing:.1%}" if missing >= 0.001 else "Under 0.1%"
    if len(gaps.sensitivity):
        persons, sensitive = gaps.treatments.loc["any"]
        level = "warning" if sensitive > _MANY_SENSITIVE else level
        detail = (
            "Persons tend to skip what they have not mastered, so skips count as evidence."
            if results.model.missing_ == "informative"
            else "They count neither for nor against anyone."
        ) + (
            f" Treating them another way could alter the diagnosis of {counted(persons, 'person')} "
            f"({sensitive:.0%})."
        )
    else:
        detail = "These items were not given or not reached, and count against nobody."
    yield Finding(level, "gaps", f"{share} of the answers are missing.", detail)


def _cleaning(results: Results) -> Iterator[Finding]:
    log, n_aside = results.cleaned.log, results.cleaned.set_aside.sum()
    aside = log[log["action"] == "set aside"]
    for subject in ("item", "attribute"):
        if len(rows := aside[aside["subject"] == subject]):
            headline = f"Cleaning set aside {counted(len(rows), subject)}: {names(rows['name'])}."
            detail = " ".join(rows["reason"].unique())
            yield Finding("warning", "cleaning", headline, detail)
    if n_aside:
        headline = f"The model was fitted without {counted(n_aside, 'person')}."
        detail = "The cleaning log says why. Each keeps a row, and a diagnosis if they answered."
        yield Finding("note", "cleaning", headline, detail)
    for check, rows in log[log["action"] == "warning"].groupby("gate", sort=False):
        first = rows.iloc[0]
        which = f": {names(rows['name'].unique())}" if first["subject"] != "test" else ""
        detail = f"{first['reason']} {first['remedy']}" if len(rows) == 1 else first["remedy"]
        yield Finding("warning", "cleaning", f"Check the {check}{which}.", detail)
    for text in results.warnings:
        if "nothing to revise" not in text:  # said above
            yield Finding("warning", "cleaning", "Take note:", text)
    if not n_aside and not log["action"].isin(["set aside", "warning"]).any():
        yield Finding("good", "cleaning", "Cleaning found nothing wrong with the answers.")
