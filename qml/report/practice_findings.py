"""What a practice log shows of learning, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from qml.data.limits import MAX_ATTRIBUTES, MAX_ITEMS
from qml.report.language import _, _n, prose
from qml.report.results import PracticeResults
from qml.report.sentences import Finding, names
from qml.report.trust_findings import accuracy_finding, warning_findings

_LEAST_RISE = 0.05  # in the share of right answers


def practice_trust_findings(results: PracticeResults) -> Iterator[Finding]:
    """That the verdicts are about now, and how many of them are right."""
    if not results.model.converged_:
        yield Finding("warning", "trust", _("The fit did not converge."))
    order = (
        _("The order of time is that of the column %(name)s.", name=results.order)
        if results.order
        else _("The order of time is that of the lines.")
    )
    if results.shows_learning:
        headline = _("Answers improved with practice, so each verdict is as of the last answer.")
        if len(results.items) <= MAX_ITEMS and len(results.attributes) <= MAX_ATTRIBUTES:
            way_back = _("To diagnose from first attempts instead, pass --attempt first.")
            order = prose(order, way_back)
    else:
        headline = _(
            "The log is too large to be one test, so each verdict is as of the last answer."
        )
    yield Finding("note", "learning", headline, order)
    yield accuracy_finding(results.attributes)
    yield from warning_findings(results)


def curve_finding(results: PracticeResults) -> Finding:
    """The skills on which persons clearly do not get better."""
    if not results.shows_learning:
        return Finding("note", "learning", _("The items' skills were used as given."))
    if not len(flat := flat_curves(results)):
        headline = _("No learning curve points to a badly tagged skill.")
        return Finding("good", "learning", headline, _("The items' skills were used as given."))
    headline = _n(
        "Answers do not improve with practice on %(n)s skill: %(names)s.",
        "Answers do not improve with practice on %(n)s skills: %(names)s.",
        len(flat),
        names=names(flat, most=3),
    )
    detail = _("Their items may be tagged wrongly, or be known from the start.")
    return Finding("warning", "learning", headline, detail)


def flat_curves(results: PracticeResults) -> pd.Index:
    """The skills whose curve clearly rises by next to nothing, the flattest first."""
    attributes = results.attributes
    at_most = attributes["learning_gain"] + 2 * attributes["learning_gain_se"]
    return at_most[(at_most < _LEAST_RISE) & results.shows_learning].sort_values().index


def curves_in_order(results: PracticeResults) -> dict[object, pd.DataFrame]:
    """Each skill's curve: those that do not rise, and then those with the most answers."""
    curves = results.learning_curves.groupby("attribute", sort=False)
    by_use = curves["n_answers"].sum().sort_values(ascending=False).index
    flat = flat_curves(results).intersection(by_use, sort=False)
    return {name: curves.get_group(name) for name in flat.append(by_use)}
