"""The pipeline's comparison of the groups."""

from dataclasses import replace
from typing import Any

import qml
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.data.limits import check_limit
from qml.errors import InputError
from qml.groups.dif import MAX_GROUPS as MOST_DIF_GROUPS
from qml.groups.rates import MAX_GROUPS, estimate_rates
from qml.report.results import GroupComparison

_MOST_PAIRED_GROUPS = 20  # more are compared with the largest alone


def check_comparable(job: Job) -> None:
    """Refuse, before any fit, a comparison that the model cannot make."""
    design = job.design
    can_grow = isinstance(job.estimator, qml.GDINA | qml.PartialMastery)
    if design.occasions is not None and not can_grow:
        raise InputError(
            "--occasion (occasions=) needs a model of the G-DINA family, or of skills by "
            "degrees. To compare the rates alone, pass the occasions as groups."
        )
    if design.groups is not None:
        check_limit(len(design.groups.categories), MAX_GROUPS, "groups", "Is it the right column?")


def compare_groups(job: Job, model: Any, left_out: dict[str, str]) -> GroupComparison:
    """Mastery by group, and DIF. A survey without groups gets the rates of the whole.

    With occasions, the rates are left to the model of growth.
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
            is_many = len(rates.groups) > _MOST_PAIRED_GROUPS
            reference = rates.groups[rates.n_persons.argmax()] if is_many else None
            found = replace(found, differences=rates.differences(reference))
    if design.groups is None or len(design.groups.categories) < 2:
        return found
    if len(design.groups.categories) > MOST_DIF_GROUPS:
        left_out["DIF"] = f"The test of DIF takes at most {MOST_DIF_GROUPS} groups."
        return found
    return replace(found, dif=qml.dif(model, data).rename_axis("item"))
