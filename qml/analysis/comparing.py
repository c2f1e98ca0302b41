"""The pipeline's comparison of the groups."""

from dataclasses import replace
from typing import Any

import pandas as pd

import qml
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.data.limits import check_limit
from qml.groups.dif import MAX_GROUPS as MOST_DIF_GROUPS
from qml.groups.rates import MAX_GROUPS, estimate_rates
from qml.report.results import GroupComparison

_MOST_PAIRED_GROUPS = 20  # more are compared with the largest alone


def check_comparable(job: Job) -> None:
    """Refuse, before any fit, more groups than can be compared."""
    if (groups := job.design.groups) is not None:
        check_limit(len(groups.categories), MAX_GROUPS, "groups", "Is it the right column?")


def reference_group(groups: pd.Categorical) -> Any:
    """The group that all others are compared with, or None if every pair is."""
    return groups.value_counts().idxmax() if len(groups.categories) > _MOST_PAIRED_GROUPS else None


def compare_groups(job: Job, model: Any, left_out: dict[str, str]) -> GroupComparison:
    """Mastery by group, and DIF. A survey without groups gets the rates of the whole.

    With occasions, the rates are left to `follow_growth`.
    """
    design, data = job.design, replace(job.cleaned.data, groups=job.design.groups)
    is_survey = design.clusters is not None or data.has_sampling_weights
    if design.groups is None and (design.occasions is not None or not is_survey):
        return GroupComparison()
    announce("Comparing the groups")
    heading = design.record.get("groups")
    found = GroupComparison(column=heading if isinstance(heading, str) else None)
    if design.occasions is None:
        rates = estimate_rates(model.fitted_, data)
        found = replace(found, rates=rates.table())
        if len(rates.groups) > 1:
            found = replace(found, differences=rates.differences(reference_group(design.groups)))
    if design.groups is None or len(design.groups.categories) < 2:
        return found
    if len(design.groups.categories) > MOST_DIF_GROUPS:
        left_out["DIF"] = f"The test of DIF takes at most {MOST_DIF_GROUPS} groups."
        return found
    return replace(found, dif=qml.dif(model, data).rename_axis("item"))
