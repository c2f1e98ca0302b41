"""What the class needs, in plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qml.report.class_views import is_absent, occasion_names, rows_on, skills_on
from qml.report.group_findings import difference_findings, growth_gap_findings
from qml.report.language import _, _n, prose
from qml.report.person_list import person_names
from qml.report.results import AnyResults, PracticeResults, Results
from qml.report.sentences import MOST_NAMES, Finding, names, span
from qml.report.trust_findings import looks_like_noise

_CLEAR = 2  # standard errors
_MOST_NEEDS, _MOST_ABSENTEES = 3, 20


def class_findings(results: AnyResults, occasion: int) -> Iterator[Finding]:
    """On one occasion. The skills to work on come first."""
    if isinstance(results, Results) and looks_like_noise(results.dimensionality):
        yield Finding("note", "skills", _("These answers cannot say who needs work on what."))
        return
    skills = skills_on(results, occasion)
    tested = skills[skills["tested"] > 0]
    if len(tested):
        yield _weakest(tested)
    if isinstance(results, PracticeResults):
        yield Finding("note", "skills", _("Each verdict is as of that person's last answer."))
    if occasion and len(results.growth.rates):
        yield from _growth(results, occasion)
        yield from growth_gap_findings(
            rows_on(results.growth.differences, results, occasion), results.groups
        )
    yield from _absentees(results, occasion)
    groups = results.groups
    rates, differences = (
        rows_on(at, results, occasion) for at in (groups.rates, groups.differences)
    )
    yield from difference_findings(rates, differences, groups)
    if standard := mastery_standard(results.attributes):
        yield standard
    if len(tested) > 1 and _stands_out(tested, -1):
        headline = _("The strongest skill is %(name)s.", name=tested.index[-1])
        yield Finding("note", "skills", headline, _needs(tested.iloc[-1]))
    if skills["not_tested"].any():
        headline = _("Not everyone was tested on every skill.")
        detail = _("A person gets no verdict on a skill of which they answered no item.")
        yield Finding("note", "skills", headline, detail)


def mastery_standard(attributes: pd.DataFrame) -> Finding | None:
    """Which level counts as mastery; None if a skill is all or nothing."""
    if "mastery_level" not in attributes:
        return None
    levels, detail = attributes["mastery_level"], ""
    low, high = f"{levels.min():.0%}", f"{levels.max():.0%}"
    headline = _(
        "Mastery is the level at which one gets %(levels)s of a skill's items right.",
        levels=span(low, high),
    )
    if low != high and len(levels) > MOST_NAMES:
        detail = _("Each skill has its own level, which attributes.csv gives.")
    elif low != high:
        each = [_("%(level)s for %(name)s", level=f"{at:.0%}", name=n) for n, at in levels.items()]
        detail = _("It is %(levels)s.", levels=names(each))
    return Finding("note", "skills", headline, detail)


def _weakest(skills: pd.DataFrame) -> Finding:
    name, detail = skills.index[0], _needs(skills.iloc[0])
    if len(skills) == 1:
        return Finding("note", "skills", _("The one skill is %(name)s.", name=name), detail)
    if _stands_out(skills, 0):
        return Finding("note", "skills", _("The weakest skill is %(name)s.", name=name), detail)
    needs = [
        _("%(name)s (%(n)s of %(tested)s)", name=name, n=f"{n:,.0f}", tested=f"{tested:,.0f}")
        for name, n, tested in skills[["not_mastered", "tested"]].head(_MOST_NEEDS).itertuples()
    ]
    detail = _("Most often not mastered: %(needs)s.", needs=names(needs))
    return Finding("note", "skills", _("No one skill is clearly the weakest."), detail)


def _stands_out(skills: pd.DataFrame, end: int) -> bool:
    """Whether the first skill's rate (0) is clearly the lowest, or the last's (-1) the highest."""
    rates = skills["mastery_rate"].to_numpy()
    if "rate_lower" in skills:
        errors = (skills["rate_upper"] - skills["rate_lower"]).to_numpy() / (2 * _CLEAR)
    else:
        errors = np.sqrt(rates * (1 - rates) / skills["tested"].to_numpy())
    leads = (rates - rates[end]) * (-1 if end else 1)
    return bool(np.delete(leads > _CLEAR * np.hypot(errors, errors[end]), end).all())


def _needs(row: pd.Series) -> str:
    return _(
        "Of %(tested)s persons tested on it, %(n)s (%(share)s) have not mastered it; for "
        "%(uncertain)s more it is uncertain.",
        tested=f"{row['tested']:,.0f}",
        n=f"{row['not_mastered']:,.0f}",
        share=f"{row['not_mastered'] / row['tested']:.0%}",
        uncertain=f"{row['uncertain']:,.0f}",
    )


def _growth(results: AnyResults, occasion: int) -> Iterator[Finding]:
    """The step in time that ends on this occasion."""
    labels, rates = occasion_names(results), rows_on(results.growth.rates, results, occasion)
    change = rates[rates["quantity"] == "growth"].sort_values("estimate", ascending=False)
    rose, fell = change["attribute"][change["lower"] > 0], change["attribute"][change["upper"] < 0]
    step = {"before": labels[occasion - 1], "after": labels[occasion]}
    risen = _("every skill") if len(rose) == len(change) > 1 else names(rose)
    headline = prose(
        _("From %(before)s to %(after)s, mastery rose on %(names)s.", names=risen, **step)
        * (len(rose) > 0),
        _("From %(before)s to %(after)s, mastery fell on %(names)s.", names=names(fell), **step)
        * (len(fell) > 0),
    ) or _("From %(before)s to %(after)s, no change is clear.", **step)
    order = names(results.occasion_labels, " → ", len(labels))
    yield Finding(
        "note",
        "growth",
        headline,
        _("The occasions were taken in this order: %(order)s.", order=order),
    )
    if results.growth.model is not None and not results.growth.model.converged_:
        detail = _("These answers do not settle them. Trust the intervals, not the estimates.")
        yield Finding("warning", "growth", _("The rates of growth are unstable."), detail)


def _absentees(results: AnyResults, occasion: int) -> Iterator[Finding]:
    if not len(absent := np.flatnonzero(is_absent(results, occasion))):
        return
    if results.occasions is None:
        headline = _n("%(n)s person gave no answer.", "%(n)s persons gave no answer.", len(absent))
    else:
        headline = _n(
            "%(n)s person was absent from %(occasion)s.",
            "%(n)s persons were absent from %(occasion)s.",
            len(absent),
            occasion=occasion_names(results)[occasion],
        )
    listed = names(person_names(results, absent), most=_MOST_ABSENTEES)
    yield Finding("note", "persons", headline, _("%(sentence)s.", sentence=listed))
