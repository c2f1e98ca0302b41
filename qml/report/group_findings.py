"""How groups differ and what changed between occasions, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from qml.data.response_data import ResponseData
from qml.report.language import _, _n
from qml.report.results import GroupComparison, Growth
from qml.report.sentences import Finding, names, percent, persons

LEVEL = 0.05
"""Below this adjusted p-value, a difference between groups is called clear."""

LIKELY = 0.6
"""From this probability, a person is listed as having gained or lost a skill."""

_MOST_NAMED = 3


def weight_findings(data: ResponseData) -> Iterator[Finding]:
    """What sampling weights bear on."""
    if data.has_sampling_weights:
        detail = _(
            "The model and the mastery rates are those of the population, as precise as from "
            "%(persons)s without weights. Counts and lists of persons are those of the sample.",
            persons=persons(data.size),
        )
        yield Finding("note", "attributes", _("The persons are weighted."), detail)


def difference_findings(groups: GroupComparison) -> Iterator[Finding]:
    """The largest of the differences that are beyond chance."""
    if groups.differences.empty:
        return
    clear = clearest_first(groups.differences).query("p_adjusted < @LEVEL")
    if clear.empty:
        detail = _("That does not show that they are equal: see how wide the intervals are.")
        yield Finding("note", "groups", _("No difference between the groups is clear."), detail)
        return
    gaps = [
        _(
            "Group %(group)s is ahead of group %(other)s on %(skill)s by %(points)s points "
            "(%(lower)s to %(upper)s).",
            group=group_label(row, "group"),
            other=row["reference"],
            skill=row["attribute"],
            **_points(row, "difference"),
        )
        for row in clear.head(_MOST_NAMED).to_dict("records")
    ]
    headline = _("The groups differ on %(names)s.", names=names(clear["attribute"].unique()))
    yield Finding("note", "groups", headline, " ".join(gaps))


def dif_findings(dif: pd.DataFrame) -> Iterator[Finding]:
    """The items that `qml.dif` flags."""
    if dif.empty:
        return
    flagged = dif[dif["flagged"]].sort_values("effect", ascending=False)
    if flagged.empty:
        detail = _("In small groups, only a large difference would show.")
        yield Finding("note", "dif", _("No item is seen to favour a group."), detail)
        return
    headline = _n(
        "%(n)s item works differently between the groups: %(names)s.",
        "%(n)s items work differently between the groups: %(names)s.",
        len(flagged),
        names=names(flagged.index),
    )
    detail = _("Persons with the same skills do differently on them. Read them for the cause.")
    yield Finding("warning", "dif", headline, detail)


def growth_findings(growth: Growth) -> Iterator[Finding]:
    """The last step in time, and where the persons stand after it."""
    rates, (before, after) = growth.rates, growth.model.occasions_[-2:]
    last = rates[rates["occasion"] == after]
    change = last[last["quantity"] == "growth"].sort_values("estimate", ascending=False)
    rose, fell = change["attribute"][change["lower"] > 0], change["attribute"][change["upper"] < 0]
    span = {"before": before, "after": after}
    headlines = [
        _("From %(before)s to %(after)s, mastery rose on %(names)s.", names=names(rose), **span)
    ] * (len(rose) > 0) + [
        _("From %(before)s to %(after)s, mastery fell on %(names)s.", names=names(fell), **span)
    ] * (len(fell) > 0)
    headline = " ".join(headlines) or _("From %(before)s to %(after)s, no change is clear.", **span)
    weakest = last[last["quantity"] == "mastery"].sort_values("estimate").iloc[0]
    detail = _(
        "The weakest skill is now %(name)s, mastered by %(rate)s (%(lower)s to %(upper)s).",
        name=weakest["attribute"],
        rate=percent(weakest["estimate"]),
        lower=percent(weakest["lower"]),
        upper=percent(weakest["upper"]),
    )
    yield Finding("note", "growth", headline, detail)
    if not growth.model.converged_:
        detail = _("These answers do not settle them. Trust the intervals, not the estimates.")
        yield Finding("warning", "growth", _("The rates of growth are unstable."), detail)


def clearest_first(differences: pd.DataFrame) -> pd.DataFrame:
    """`mastery_differences` with the group that is ahead first: the clear ones, largest first."""
    turned = differences.assign(
        group=differences["reference"],
        reference=differences["group"],
        difference=-differences["difference"],
        lower=-differences["upper"],
        upper=-differences["lower"],
    )
    table = differences.mask(differences["difference"] < 0, turned, axis=0)
    order = table.assign(is_clear=table["p_adjusted"] < LEVEL)
    return order.sort_values(["is_clear", "difference"], ascending=False, kind="stable")


def who_changed(by_person: pd.DataFrame) -> pd.DataFrame:
    """The rows of `predict_change` of those who were tested both times and probably changed."""
    changed = by_person[["gained", "lost"]].max(axis=1) >= LIKELY
    return by_person[changed & by_person["tested_both"]]


def group_label(row: Any, column: str = "group") -> str:
    """A row's group, with its occasion if it has one."""
    name = _("everybody") if row[column] == "all" else str(row[column])
    return f"{name} ({row['occasion']})" if "occasion" in row else name


def _points(row: Any, column: str) -> dict[str, str]:
    values = {"points": row[column], "lower": row["lower"], "upper": row["upper"]}
    return {name: f"{100 * value:.0f}" for name, value in values.items()}
