"""The results of an analysis in plain sentences, by the question that they answer."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from qml.report.item_findings import item_finding
from qml.report.language import _
from qml.report.q_findings import design_findings, revision_findings
from qml.report.results import Results
from qml.report.sentences import Finding, names
from qml.report.trust_findings import looks_like_noise, trust_findings


class Findings(NamedTuple):
    """Whether the results can be trusted, what the class needs, and what the test needs."""

    trust: list[Finding]
    persons: list[Finding]
    test: list[Finding]


def find(results: Results) -> Findings:
    """All the findings."""
    test = [*revision_findings(results), item_finding(results.items), *design_findings(results)]
    return Findings(list(trust_findings(results)), list(_class_findings(results)), test)


def _class_findings(results: Results) -> Iterator[Finding]:
    if looks_like_noise(results.dimensionality):
        yield Finding("note", "attributes", _("These answers cannot say who needs work on what."))
        return
    attributes = results.attributes.sort_values("mastery_rate", kind="stable")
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
    tested = row[["not_mastered", "uncertain", "probably_mastered", "mastered"]].sum()
    return _(
        "Of %(tested)s persons tested on it, %(n)s (%(share)s) have not mastered it; for "
        "%(uncertain)s more it is uncertain.",
        tested=f"{tested:,}",
        n=f"{row['not_mastered']:,}",
        share=f"{row['not_mastered'] / max(tested, 1):.0%}",
        uncertain=f"{row['uncertain']:,}",
    )
