"""The results of an analysis in plain sentences, by the question that they answer."""

import re
from typing import NamedTuple

from qml.report.advice_findings import advice_findings
from qml.report.class_findings import class_findings
from qml.report.group_findings import dif_findings, weight_findings
from qml.report.item_findings import item_finding
from qml.report.language import _, prose
from qml.report.practice_findings import curve_finding, practice_trust_findings
from qml.report.q_findings import design_findings, revision_findings
from qml.report.results import AnyResults, PracticeResults
from qml.report.sentences import Finding
from qml.report.trust_findings import has_something_to_measure, trust_findings

# What harms persons comes before what makes a diagnosis less exact.
_GRAVEST_FIRST = [
    ("warning", "items"),
    ("warning", "dif"),
    ("warning", "review"),
    ("note", "review"),
    ("note", "items"),
    ("warning", "checks"),
    ("good", "review"),
    ("good", "items"),
    ("good", "q-matrix"),
]


class Findings(NamedTuple):
    """Whether the results can be trusted, what the class needs now, and what the test needs."""

    trust: list[Finding]
    persons: list[Finding]
    test: list[Finding]


def find(results: AnyResults) -> Findings:
    """All the findings. Those on the class are of the latest occasion."""
    persons = list(class_findings(results, len(results.occasion_labels) - 1))
    if isinstance(results, PracticeResults):
        trust = list(practice_trust_findings(results))
        return Findings(trust, persons, [curve_finding(results)])
    trust = [*trust_findings(results), *weight_findings(results.cleaned.data)]
    test = [
        *advice_findings(results.revised),
        *revision_findings(results),
        item_finding(results.items),
        *dif_findings(results.groups),
        *design_findings(results),
    ]
    return Findings(trust, persons, test)


def trust_line(results: AnyResults, findings: Findings) -> Finding:
    """How far to trust the results, with the first reason."""
    warning = next((finding for finding in findings.trust if finding.level == "warning"), None)
    if warning is None:
        accuracy = next(finding for finding in findings.trust if finding.topic == "attributes")
        headline = _("No check speaks against these results.")
        return Finding("good", "trust", headline, accuracy.headline)
    _level, topic, reason, detail = warning
    # Unless it lists the items at fault, such a headline names the check and not the trouble.
    if topic == "cleaning" and not re.search("[:：].", reason):
        reason = prose(reason, re.split(r"(?<=\.) |(?<=。)", detail)[0])
    if not results.model.converged_:
        reason = _("The calculation stopped before its estimates had settled.")
    elif isinstance(results, PracticeResults) or has_something_to_measure(results.dimensionality):
        return Finding("warning", "trust", _("Use these results with care."), reason)
    return Finding("warning", "trust", _("Do not rely on these results."), reason)


def gravest_first(test: list[Finding]) -> list[Finding]:
    """The findings on the test, in the order in which to attend to them."""
    ranks = {kind: rank for rank, kind in enumerate(_GRAVEST_FIRST)}
    return sorted(test, key=lambda finding: ranks.get((finding.level, finding.topic), len(ranks)))
