"""The pipeline's comparisons: between groups, and between occasions."""

from dataclasses import replace
from typing import Any

import pandas as pd

import qml
from qml.analysis.design import Design
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.data.limits import check_limit
from qml.data.names import name_keys
from qml.errors import InputError
from qml.groups.dif import MAX_GROUPS as MOST_DIF_GROUPS
from qml.groups.rates import MAX_GROUPS, estimate_rates
from qml.report.results import GroupComparison, Growth

_MOST_PAIRED_GROUPS = 20  # more are compared with the largest alone


def check_comparable(job: Job) -> None:
    """Refuse, before any fit, a comparison that the model cannot make."""
    design = job.design
    if design.occasions is not None and not isinstance(job.estimator, qml.GDINA):
        raise InputError(
            "--occasion (occasions=) needs a model of the G-DINA family. "
            "To compare the rates alone, pass the occasions as groups."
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


def follow_growth(job: Job, model: Any, left_out: dict[str, str]) -> Growth:
    """`GrowthGDINA` under the model's Q-matrix. Rows set aside count only for their own person."""
    if not _followed(job.design):
        return Growth()
    announce("Following the growth")
    data, occasions, in_fit = job.cleaned.data, job.design.occasions, ~job.cleaned.set_aside
    # As objects, the IDs 0, 1, 2, ... do not pass for row numbers.
    answers = data.frame().set_axis(data.index.astype(object))

    def by_occasion(rows: Any) -> dict[Any, pd.DataFrame]:
        return {label: answers[rows & (occasions == label)] for label in occasions.categories}

    weights = None
    if job.design.weights is not None:
        weights = pd.Series(data.frequencies, name_keys(data.index)).groupby(level=0).max()
    growth = qml.GrowthGDINA(model.q_.frame(), list(model.item_models_), job.seed)
    try:
        growth.fit(by_occasion(in_fit), sample_weight=weights)
    except InputError as error:
        left_out["growth"] = str(error)
        return Growth()
    return Growth(growth.summary(), growth.predict_change(by_occasion(True)), growth)


def _followed(design: Design) -> bool:
    return design.occasions is not None
