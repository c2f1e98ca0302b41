"""The pipeline with occasions: one model of growth, which then diagnoses every row."""

from dataclasses import replace
from typing import Any

import pandas as pd

import qml
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.errors import InputError
from qml.report.results import GroupComparison, Growth

_MOST_PAIRED_GROUPS = 20  # more are compared with the largest alone


def follow_growth(job: Job, model: Any, left_out: dict[str, str]) -> Growth:
    """`GrowthGDINA` under the model's Q-matrix. Rows set aside count only for their own person."""
    if job.design.occasions is None:
        return Growth()
    announce("Following the growth")
    data = replace(job.cleaned.data, groups=job.design.groups)
    # A rule's choices are kept, except among steps, which a model names by item.
    item_model = list(model.item_models_) if model.scale_ is None else model.item_model
    growth = qml.GrowthGDINA(model.q, item_model, job.seed, model.max_score, model.weight_kind)
    try:
        growth.fit(data)
    except InputError as error:
        left_out["growth"] = str(error)
        return Growth()
    growth.retagged_ = model.retagged_
    found = Growth(growth.summary(), growth.predict_change(data), growth)
    if not _has_groups(job):
        return found
    return replace(found, differences=growth.differences(reference=_reference(job)))


def compare_on_occasions(job: Job, growth: Any, found: GroupComparison) -> GroupComparison:
    """With each group's mastery on each occasion, from the model of `growth`."""
    if not _has_groups(job):
        return found
    rates = growth.summary(by_group=True).query("quantity == 'mastery'").drop(columns="quantity")
    in_fit = job.cleaned.data.frequencies > 0
    sizes = pd.crosstab(job.design.occasions[in_fit], job.design.groups[in_fit], dropna=False)
    n_persons = [sizes.loc[row.occasion, row.group] for row in rates.itertuples()]
    rates = rates.rename(columns={"estimate": "rate"}).assign(n_persons=n_persons)
    differences = growth.differences(reference=_reference(job), quantity="mastery")
    rates, differences = (
        table.iloc[growth.occasions_.get_indexer(table["occasion"]).argsort(kind="stable")]
        .set_index("occasion")
        .reset_index()
        for table in (rates, differences)
    )
    return replace(found, rates=rates, differences=differences)


def with_latest_rates(attributes: pd.DataFrame, growth: Growth) -> pd.DataFrame:
    """The attributes' table with the rates of the latest occasion, absentees included."""
    rates = growth.rates[growth.rates["quantity"] == "mastery"].tail(len(attributes))
    names = {
        "mastery_rate": "estimate",
        "mastery_rate_se": "standard_error",
        "rate_lower": "lower",
        "rate_upper": "upper",
    }
    return attributes.assign(**{new: rates[old].to_numpy() for new, old in names.items()})


def _has_groups(job: Job) -> bool:
    return job.design.groups is not None and len(job.design.groups.categories) > 1


def _reference(job: Job) -> Any:
    sizes = job.design.groups.value_counts()
    return sizes.idxmax() if len(sizes) > _MOST_PAIRED_GROUPS else None
