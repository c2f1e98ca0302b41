"""How groups differ, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from qml.data.response_data import ResponseData
from qml.report.language import _, _n, prose
from qml.report.results import GroupComparison
from qml.report.sentences import Finding, labelled, names, persons

LEVEL = 0.05
"""Below this adjusted p-value, a difference between groups is called clear."""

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


def difference_findings(
    rates: pd.DataFrame, differences: pd.DataFrame, groups: GroupComparison
) -> Iterator[Finding]:
    """The largest clear differences on one occasion, and the groups that have no rate."""
    if len(known := clearest_first(differences)):
        clear = known[known["is_clear"]]
        gaps = [
            _(
                "On %(skill)s, %(group)s leads %(other)s by %(points)s points (%(lower)s to "
                "%(upper)s).",
                **_gap(row, groups),
            )
            for row in clear.head(_MOST_NAMED).to_dict("records")
        ]
        if gaps:
            skills = names(clear["attribute"].unique())
            headline = _("The groups differ on %(names)s.", names=skills)
            yield Finding("note", "groups", headline, prose(*gaps))
        else:
            headline = _("No difference between the groups is clear.")
            yield Finding("note", "groups", headline, _("That does not show that they are equal."))
    if len(unknown := rates[rates["rate"].isna()]):
        pairs = [
            _("%(group)s on %(names)s", group=group_name(group, groups), names=names(skills))
            for group, skills in unknown.groupby("group", sort=False)["attribute"]
        ]
        detail = _("Their answers cannot give one: %(pairs)s.", pairs=names(pairs, _("; ")))
        yield Finding("note", "groups", _("Some groups have no mastery rate."), detail)


def growth_gap_findings(differences: pd.DataFrame, groups: GroupComparison) -> Iterator[Finding]:
    """Whether one group grew more than another, in one step of time."""
    if not len(known := clearest_first(differences)):
        return
    clear = known[known["is_clear"]]
    gaps = [
        _(
            "On %(skill)s, %(group)s grew %(points)s points more than %(other)s (%(lower)s to "
            "%(upper)s).",
            **_gap(row, groups),
        )
        for row in clear.head(_MOST_NAMED).to_dict("records")
    ]
    if gaps:
        skills = names(clear["attribute"].unique())
        headline = _("The groups grew differently on %(names)s.", names=skills)
        yield Finding("note", "growth", headline, prose(*gaps))
    else:
        headline = _("No group clearly grew more than another.")
        yield Finding("note", "growth", headline, _("That does not show that they are equal."))


def dif_findings(groups: GroupComparison) -> Iterator[Finding]:
    """The items that `qml.dif` flags, and whom they favour."""
    if groups.dif.empty:
        return
    flagged = groups.dif[groups.dif["flagged"]].sort_values("effect", ascending=False)
    if flagged.empty:
        detail = _("In small groups, only a large difference would show.")
        yield Finding("note", "dif", _("No item is seen to favour a group."), detail)
        return
    headline = _n(
        "%(n)s item may be unfair to a group.",
        "%(n)s items may be unfair to a group.",
        len(flagged),
    )
    favours = [
        _(
            "Easier for %(group)s: %(items)s.",
            group=group_name(group, groups),
            items=names(own.index, most=_MOST_NAMED),
        )
        for group, own in flagged.groupby("favours", sort=False)
    ]
    cause = _("This compares persons with the same skills. Read the items for the cause.")
    yield Finding("warning", "dif", headline, prose(*favours, cause))


def clearest_first(differences: pd.DataFrame) -> pd.DataFrame:
    """The known differences with the group that is ahead first: the clear ones, largest first."""
    if (known := differences.dropna(subset="difference")).empty:
        return known
    turned = known.assign(
        group=known["reference"],
        reference=known["group"],
        difference=-known["difference"],
        lower=-known["upper"],
        upper=-known["lower"],
    )
    table = known.mask(known["difference"] < 0, turned, axis=0)
    order = table.assign(is_clear=table["p_adjusted"] < LEVEL)
    return order.sort_values(["is_clear", "difference"], ascending=False, kind="stable")


def group_name(label: Any, groups: GroupComparison) -> str:
    """A group as the reader sees it, such as "7A" or "female = 1"."""
    return _("everybody") if label == "all" else labelled(label, groups.column or _("group"))


def _gap(row: Any, groups: GroupComparison) -> dict[str, Any]:
    points = {"points": row["difference"], "lower": row["lower"], "upper": row["upper"]}
    return {name: f"{100 * value:z.0f}" for name, value in points.items()} | {
        "skill": row["attribute"],
        "group": group_name(row["group"], groups),
        "other": group_name(row["reference"], groups),
    }
