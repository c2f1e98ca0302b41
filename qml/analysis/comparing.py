"""The pipeline's comparisons: between groups, and between occasions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import qml
from qml.analysis.design import FLAGS, Design
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.data.limits import check_limit
from qml.data.names import name_keys, shown
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.groups.dif import MAX_GROUPS as MOST_DIF_GROUPS
from qml.groups.rates import MAX_GROUPS
from qml.models.bank import is_bank
from qml.report.results import GroupComparison, Growth

_MOST_PAIRED_GROUPS = 20  # more are compared with the largest alone


def check_comparable(job: Job) -> None:
    """Refuse, before any fit, a comparison that the model cannot make."""
    design, data = job.design, job.cleaned.data
    asked = [key for key in design.record if key != "sample_weight"]
    if asked and is_bank(job.rows, data):
        raise InputError(
            f"{FLAGS[asked[0]]} ({asked[0]}=) needs a list of every profile, which an item bank "
            "lacks. Split the test by content area, into parts of at most 16 attributes."
        )
    if design.occasions is not None and not _is_binary_gdina(job):
        raise InputError(
            "--occasion (occasions=) needs items scored 0 or 1, and a model of the G-DINA family. "
            "To compare the rates alone, pass the occasions as groups."
        )
    if design.groups is not None:
        check_limit(len(design.groups.categories), MAX_GROUPS, "groups", "Is it the right column?")


def compare_groups(job: Job, model: Any, left_out: dict[str, str]) -> GroupComparison:
    """Mastery by group, and DIF. A survey without groups gets the rates of the whole."""
    design, data = job.design, replace(job.cleaned.data, groups=job.design.groups)
    is_survey = design.clusters is not None or (data.has_sampling_weights and not _followed(design))
    if not model.fitted_.lists_profiles or (design.groups is None and not is_survey):
        return GroupComparison()
    announce("Comparing the groups")
    if _followed(design):
        parts = {}
        for occasion in design.occasions.categories:
            try:
                rows = np.flatnonzero(design.occasions == occasion)
                parts[occasion] = _rates(model, data, design.clusters, rows)
            except InputError as error:
                raise InputError(f"On occasion {shown(occasion)}: {error}") from None
        rates, differences = (
            pd.concat(tables, keys=list(parts), names=["occasion", None]).droplevel(1).reset_index()
            for tables in zip(*parts.values(), strict=True)
        )
    else:
        rates, differences = _rates(model, data, design.clusters, np.arange(len(data)))
    if design.groups is None or len(design.groups.categories) < 2:
        return GroupComparison(rates, differences)
    if reason := _why_no_dif(job):
        left_out["DIF"] = reason
        return GroupComparison(rates, differences)
    return GroupComparison(rates, differences, qml.dif(model, data).rename_axis("item"))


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


def _rates(
    model: Any, data: ResponseData, clusters: Any, rows: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    part, clusters = data.part(rows), None if clusters is None else clusters[rows]
    if part.groups is not None:
        part = replace(part, groups=part.groups.remove_unused_categories())
    rates = qml.mastery_rates(model, part, clusters=clusters)
    sizes = rates.groupby("group", sort=False)["n_persons"].first()
    if len(sizes) < 2:
        return rates, GroupComparison().differences
    reference = sizes.idxmax() if len(sizes) > _MOST_PAIRED_GROUPS else None
    return rates, qml.mastery_differences(model, part, clusters=clusters, reference=reference)


def _is_binary_gdina(job: Job) -> bool:
    return isinstance(job.estimator, qml.GDINA) and job.is_binary


def _why_no_dif(job: Job) -> str:
    if not _is_binary_gdina(job):
        return "The test of DIF needs items scored 0 or 1, and a model of the G-DINA family."
    if _followed(job.design):
        return "The test of DIF takes each person once: analyse one occasion for it."
    if len(job.design.groups.categories) > MOST_DIF_GROUPS:
        return f"The test of DIF takes at most {MOST_DIF_GROUPS} groups."
    return ""
