"""The results of an analysis in plain sentences, by the question that they answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from qml.report.advice_findings import advice_findings
from qml.report.group_findings import (
    dif_findings,
    difference_findings,
    growth_findings,
    weight_findings,
)
from qml.report.item_findings import item_finding
from qml.report.language import _, _n
from qml.report.q_findings import design_findings, revision_findings
from qml.report.results import Results
from qml.report.sentences import Finding, names
from qml.report.trust_findings import has_something_to_measure, looks_like_noise, trust_findings

_BANDS = ["not_mastered", "uncertain", "probably_mastered", "mastered"]


class Findings(NamedTuple):
    """Whether the results can be trusted, what the class needs, and what the test needs."""

    trust: list[Finding]
    persons: list[Finding]
    test: list[Finding]


def find(results: Results) -> Findings:
    """All the findings."""
    trust = [*trust_findings(results), *weight_findings(results.cleaned.data)]
    test = [
        *advice_findings(results.revised),
        *revision_findings(results),
        item_finding(results.items),
    ]
    test += [*dif_findings(results.groups.dif), *design_findings(results)]
    return Findings(trust, list(_class_findings(results)), test)


def summarize(results: Results, findings: Findings) -> list[Finding]:
    """One short answer to each of the three questions."""
    warnings = [finding for finding in findings.trust if finding.level == "warning"]
    if not (results.model.converged_ and has_something_to_measure(results.dimensionality)):
        trust = Finding("warning", "fit", _("Do not rely on these results."), warnings[0].headline)
    elif warnings:
        first = warnings[0]
        more = _n(
            "%(n)s more warning is below.", "%(n)s more warnings are below.", len(warnings) - 1
        )
        reasons = [first.headline]
        if first.topic in ("gaps", "cleaning"):  # these headlines do not say what the trouble is
            reasons += re.split(r"(?<=[.。]) ", first.detail)[:1]
        detail = " ".join(reasons + [more] * (len(warnings) > 1))
        trust = Finding("warning", "findings-1", _("Use these results with care."), detail)
    else:
        accuracy = next(finding for finding in findings.trust if finding.topic == "attributes")
        trust = Finding("good", "findings-1", _("No check speaks against them."), accuracy.headline)
    # Of the advice on the list of skills, only a warning goes before the changes to entries.
    revision = next(at for at in findings.test if at.topic != "review" or at.level == "warning")
    items = item_finding(results.items)
    level = max(revision.level, items.level, key=["good", "note", "warning"].index)
    topic = "review" if len(results.revised.review_sheet) else revision.topic
    return [trust, findings.persons[0], Finding(level, topic, revision.headline, items.headline)]


def weakest_first(attributes: pd.DataFrame) -> pd.DataFrame:
    """An `attribute_table` by the share of those tested who have not mastered the attribute."""
    shares = attributes["not_mastered"] / attributes[_BANDS].sum(axis=1).clip(lower=1)
    return attributes.iloc[np.lexsort((attributes["mastery_rate"], -shares))]


def _class_findings(results: Results) -> Iterator[Finding]:
    if looks_like_noise(results.dimensionality):
        yield Finding("note", "attributes", _("These answers cannot say who needs work on what."))
        return
    is_followed = results.growth.model is not None
    yield from growth_findings(results.growth) if is_followed else _skill_findings(results)
    yield from difference_findings(results.groups)


def _skill_findings(results: Results) -> Iterator[Finding]:
    attributes = weakest_first(results.attributes)
    weakest, detail = attributes.index[0], _needs(attributes.iloc[0])
    if len(attributes) == 1:
        yield Finding("note", "attributes", _("The one skill is %(name)s.", name=weakest), detail)
        return
    yield Finding("note", "attributes", _("The weakest skill is %(name)s.", name=weakest), detail)
    headline = _("The strongest skill is %(name)s.", name=attributes.index[-1])
    yield Finding("note", "attributes", headline, _needs(attributes.iloc[-1]))
    if len(untested := attributes.index[attributes["not_tested"] > 0]):
        headline = _("Some persons answered no item on %(names)s.", names=names(untested))
        detail = _(
            "Their probability is inferred from other skills, and they get no verdict on it."
        )
        yield Finding("note", "persons", headline, detail)


def _needs(row: pd.Series) -> str:
    tested = row[_BANDS].sum()
    return _(
        "Of %(tested)s persons tested on it, %(n)s (%(share)s) have not mastered it; for "
        "%(uncertain)s more it is uncertain.",
        tested=f"{tested:,}",
        n=f"{row['not_mastered']:,}",
        share=f"{row['not_mastered'] / max(tested, 1):.0%}",
        uncertain=f"{row['uncertain']:,}",
    )
