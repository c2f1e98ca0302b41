"""Results laid out for a terminal. What is *told* goes to standard error, beside a table."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from qml.arrays import MISSING, Integers
from qml.cleaning.cleaned import Cleaned
from qml.data.names import listing, name_keys
from qml.report.group_findings import dif_findings, difference_findings
from qml.report.language import _, writing_in
from qml.report.results import AnyResults, GroupComparison
from qml.report.sentences import Finding

_MOST_ROWS = 10  # of one kind
_MOST_NOTES = 20
_SIGNS = {"good": "+ ", "note": "- ", "warning": "! "}


def print_findings(findings: Iterable[Finding]) -> None:
    """A paragraph for each finding."""
    width = min(max(shutil.get_terminal_size().columns, 40), 100)
    # Options and names stay whole. Chinese has no spaces, and is left to the terminal to wrap.
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    for finding in findings:
        wrapper.initial_indent = _SIGNS[finding.level]
        print(wrapper.fill(str(finding)))


def print_analysis(results: AnyResults, language: str) -> None:
    """As the report opens: how far to trust it, the class, the test; and then the checks."""
    from qml.report.findings import find, gravest_first, trust_line  # qml check does without

    with writing_in(language):
        findings = find(results)
        print_findings([trust_line(results, findings)])
        for title, own in (
            (_("What the class needs"), findings.persons),
            (_("What the test needs"), gravest_first(findings.test)),
            (_("Checks"), findings.trust),
        ):
            print(f"\n{title}")
            print_findings(own)


def print_where(report: Path, language: str) -> None:
    """The last line of an analysis."""
    with writing_in(language):
        print("\n" + _("Open %(report)s. The tables and the model are beside it.", report=report))


def print_check(cleaned: Cleaned, q_checks: pd.DataFrame, n_occasions: int = 1) -> None:
    """The cleaning log, and what the checks of the Q-matrix found."""
    n_items, n_attributes = cleaned.q_matrix.shape
    persons = _persons(cleaned)
    if n_occasions > 1:
        persons = f"{len(set(name_keys(cleaned.data.index))):,} persons on {n_occasions} occasions"
    print(f"{persons}, {n_items:,} items kept, {n_attributes} attributes.\n\nCleaning")
    if cleaned.log.empty:
        print(f"  {'ok':<9}  Nothing to clean.")
    _print_log(cleaned.log)
    print("\nQ-matrix")
    for finding in q_checks.itertuples():
        print(f"  {finding.status:<9}  {finding.message} {finding.remedy}".rstrip())


def print_fit(model: Any, cleaned: Cleaned, tables: Mapping[str, pd.DataFrame]) -> None:
    """A fit in a screenful."""
    from qml.report.item_findings import item_finding  # qml check does not wait for these
    from qml.report.trust_findings import model_findings

    print(*_describe_fit(model, cleaned), *cleaning_notes(cleaned), sep="\n")
    if len(violations := tables["monotonicity_violations"]):
        print(
            f"More mastery lowers a probability, by up to {violations['fall'].max():.3f}, on item "
            f"{listing(violations['item'].unique())}. --monotone rules that out."
        )
    print()
    for name, value in tables["fit_statistics"]["value"].dropna().items():
        print(f"{name:<15} {value if isinstance(value, str) else f'{value:.7g}'}")
    attributes = tables["attributes"][["mastery_rate", "accuracy", "consistency", "warnings"]]
    print("", attributes.round(3).to_string(index_names=False), "", sep="\n")
    statistics = tables["fit_statistics"]["value"]
    print_findings(model_findings(tables["dimensionality"], statistics, len(attributes)))
    if "items" in tables:
        print_findings([item_finding(tables["items"])])


def print_groups(groups: GroupComparison, left_out: Mapping[str, str]) -> None:
    """The rates by group, and what is clear of the differences and of DIF."""
    if len(rates := groups.rates):
        lines = rates.drop(columns="standard_error").round(3)
        print("", lines.to_string(index=False, max_rows=4 * _MOST_ROWS), "", sep="\n")
    notes = [Finding("note", "groups", f"Left out: {part}.", why) for part, why in left_out.items()]
    differences = difference_findings(rates, groups.differences, groups)
    print_findings([*differences, *dif_findings(groups), *notes])


def cleaning_notes(cleaned: Cleaned) -> Iterator[str]:
    """What cleaning warns of, and what it set aside."""
    log, cleaner = cleaned.log, cleaned.cleaner
    warned = log[(log["subject"] != "person") & (log["action"] == "warning")]
    for row in warned.head(_MOST_NOTES).itertuples():
        about = f"{row.subject} {row.name!r}: " if row.name else ""
        yield f"Warning: {about}{row.reason} {row.remedy}"
    if len(left_out := cleaner.q_.items[~cleaner.kept_items_]):
        yield f"Items set aside: {listing(left_out)}."
    if cleaned.set_aside.any():
        yield f"Persons set aside: {cleaned.set_aside.sum():,}."
    if cleaned.data.has_sampling_weights:
        yield f"The persons are weighted; the effective sample size is {cleaned.data.size:,.0f}."
    if len(log):
        yield f"Cleaning made {len(log):,} log entries; qml check shows them."


def tell(*lines: object) -> None:
    """Print to standard error."""
    for line in lines:
        print(line, file=sys.stderr)


def tell_log(log: pd.DataFrame) -> None:
    """The log of a cohort to which nothing is fitted, so that persons are only warned of."""
    log = log.copy()
    is_person = (log["subject"] == "person") & (log["action"] == "set aside")
    log.loc[is_person, ["action", "remedy"]] = "warning", ""
    _print_log(log, sys.stderr)


def tell_filled(threshold: float, scores: Integers) -> None:
    """What an imputer made of the missing responses."""
    zeros, ones, left = ((scores == score).sum() for score in (0, 1, MISSING))
    tell(
        f"Threshold {threshold:g}. Of {len(scores):,} gaps, {zeros:,} were filled with 0 and "
        f"{ones:,} with 1; {left:,} stay missing."
    )


def tell_changes(reviser: Any, n_entries: int) -> None:
    """A reviser's changes, and the entries that it doubts."""
    tell(f"{len(reviser.changes_):,} of {n_entries:,} entries changed.")
    _tell_entries(reviser.changes_)
    if len(reviser.doubtful_):
        tell("\nDoubtful, but left alone:")
        _tell_entries(reviser.doubtful_)


def _tell_entries(sheet: pd.DataFrame) -> None:
    """One line for each piece of advice, so a swap takes one."""
    columns = ["advice", "probability", "verdict", "source", "pvaf_before", "pvaf_after"]
    if len(lines := sheet.filter(columns).drop_duplicates("advice").dropna(axis=1, how="all")):
        tell(lines.to_string(index=False, float_format="{:.3f}".format))


def tell_comparison(table: pd.DataFrame) -> None:
    """The fit under the expert's and the revised Q-matrix."""
    tell("")
    for name, decimals in (("aic", 1), ("bic", 1), ("srmsr", 3)) if "srmsr" in table.index else ():
        before, after = (f"{value:,.{decimals}f}" for value in table.loc[name])
        tell(f"{name.upper()}: {before} under the expert's Q-matrix, {after} under the revised.")
    gain, moved = table.loc[["held_out_gain", "persons_diagnosed_differently"], "revised"]
    if pd.notna(gain):
        tell(f"Gain in the log-likelihood of held-out persons: {gain:+,.1f}.")
    tell(f"Persons diagnosed differently: {moved:,.0f}.")


def tell_support(support: pd.Series) -> None:
    """The result of `QMatrixReviser.support`."""
    tell(
        "\nOn tests simulated like this one, a right Q-matrix gets "
        f"{support['false_changes']:.1f} false changes."
    )
    if support["errors_planted"]:
        tell(
            f"Of {support['errors_planted']:.1f} errors planted in this test's Q-matrix, "
            f"{support['share_of_errors_found']:.0%} are found, with "
            f"{support['false_changes_among_errors']:.1f} false changes. Entries right: "
            f"{support['qrr_before']:.1%} before, {support['qrr_after']:.1%} after."
        )


def _describe_fit(model: Any, cleaned: Cleaned) -> list[str]:
    from qml.report.class_findings import mastery_standard

    persons, space = _persons(cleaned), f"{len(model.q_.attributes)} attributes"
    is_by_degrees, run = hasattr(model, "mastery_level_"), "Sampled as an item bank."
    if is_by_degrees or model.fitted_.lists_profiles:
        state = "Converged" if model.converged_ else "Not converged"
        run = f"{state} after {model.n_iter_:,} steps."
    if is_by_degrees:
        standard = mastery_standard(model.mastery_level_.to_frame("mastery_level"))
        return [f"{persons}; {space}, by degrees.", f"{run} {model.missing_reason_}", str(standard)]
    if model.fitted_.lists_profiles:
        space = f"{len(model.profiles_):,} profiles"
    kinds = pd.Series(model.item_models_).value_counts()
    items = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    return [
        f"{persons}; items: {items}; {model.structure_} structure on {space}.",
        f"{run} {model.missing_reason_}",
        model.diagnosis_reason_,
    ]


def _persons(cleaned: Cleaned) -> str:
    return f"{len(cleaned.data):,} persons ({cleaned.set_aside.sum():,} set aside from the fit)"


def _print_log(log: pd.DataFrame, stream: TextIO | None = None) -> None:
    """The first rows of each kind in a cleaning log, and their remedy."""
    for (action, subject, remedy), rows in log.groupby(["action", "subject", "remedy"], sort=False):
        lines = [
            f"  {action:<9}  {'' if subject == 'test' else f'{subject} {name!r}: '}{reason}"
            for name, reason in rows[["name", "reason"]].head(_MOST_ROWS).to_numpy()
        ]
        if len(rows) > _MOST_ROWS:
            lines.append(f"  {'':<9}  ... and {len(rows) - _MOST_ROWS:,} more.")
        if remedy:
            lines.append(f"  {'':<9}  {remedy}")
        print(*lines, sep="\n", file=stream)
