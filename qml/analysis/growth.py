"""The pipeline with occasions: how mastery grew, in the whole and in each group."""

from dataclasses import replace
from typing import Any

import pandas as pd

import qml
from qml.analysis.comparing import reference_group
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.groups.occasions import OccasionRates
from qml.report.results import Growth


def follow_growth(
    job: Job, model: Any, left_out: dict[str, str]
) -> tuple[Growth, dict[str, pd.DataFrame]]:
    """The growth, and the ``rates`` and ``differences`` of any groups on each occasion."""
    design, data = job.design, replace(job.cleaned.data, groups=job.design.groups)
    if design.occasions is None:
        return Growth(), {}
    announce("Following the growth")
    try:
        growth = _fit(model, data, job.seed)
    except InputError as error:
        left_out["growth"] = str(error)
        return Growth(), {}
    own_model = growth if isinstance(growth, qml.GrowthGDINA) else None
    found = Growth(growth.summary(), growth.predict_change(data), own_model)
    if design.groups is None or len(design.groups.categories) < 2:
        return found, {}
    found = replace(found, differences=growth.differences(reference=reference_group(design.groups)))
    return found, _groups_on_occasions(growth, data)


def with_latest_rates(attributes: pd.DataFrame, growth: Growth) -> pd.DataFrame:
    """The attributes' table with the rates that `growth` has for the latest occasion, if any."""
    if growth.rates.empty:
        return attributes
    rates = growth.rates[growth.rates["quantity"] == "mastery"].tail(len(attributes))
    names = {
        "mastery_rate": "estimate",
        "mastery_rate_se": "standard_error",
        "rate_lower": "lower",
        "rate_upper": "upper",
    }
    return attributes.assign(**{new: rates[old].to_numpy() for new, old in names.items()})


def _fit(model: Any, data: ResponseData, seed: int) -> Any:
    """A `GDINA` has a model of growth, which then diagnoses. Any other compares the occasions."""
    if not isinstance(model, qml.GDINA):
        return OccasionRates(model.fitted_, data)
    # A rule's choices are kept, except among steps, which a model names by item.
    item_model = list(model.item_models_) if model.scale_ is None else model.item_model
    growth = qml.GrowthGDINA(model.q, item_model, seed, model.max_score, model.weight_kind)
    growth.fit(data).retagged_ = model.retagged_
    return growth


def _groups_on_occasions(growth: Any, data: ResponseData) -> dict[str, pd.DataFrame]:
    rates = growth.summary(by_group=True).query("quantity == 'mastery'").drop(columns="quantity")
    in_fit = data.frequencies > 0
    sizes = pd.crosstab(data.occasions[in_fit], data.groups[in_fit], dropna=False)
    n_persons = [sizes.loc[row.occasion, row.group] for row in rates.itertuples()]
    reference = reference_group(data.groups)
    tables = {
        "rates": rates.rename(columns={"estimate": "rate"}).assign(n_persons=n_persons),
        "differences": growth.differences(reference=reference, quantity="mastery"),
    }
    return {
        name: table.iloc[growth.occasions_.get_indexer(table["occasion"]).argsort(kind="stable")]
        .set_index("occasion")
        .reset_index()
        for name, table in tables.items()
    }
