"""The table of items: how each tells masters from others, how it fits, and what is wrong."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Floats, Table
from qml.diagnostics.answers import list_answers
from qml.diagnostics.item_fit import fit_of_items
from qml.diagnostics.item_flags import rank_items
from qml.diagnostics.sample import Sample, answered_sample
from qml.errors import LimitError
from qml.models.estimates import ParameterTables
from qml.models.posterior import Posterior
from qml.models.predictions import Predictions
from qml.parallel import working

_ENOUGH_ANSWERS = 300_000  # for the items' correlations with the rest
_N_ALTERNATIVES = 30
_COLUMNS = ["attributes", "model", "guess", "guess_se", "slip", "slip_se", "discrimination"]

FullestTables = tuple[str, ParameterTables] | None


@working("Items")
def item_table(
    model: Predictions,
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
) -> pd.DataFrame:
    """A row for each item, for those who write them.

    Parameters
    ----------
    model, X, sample_weight, administered
        A fitted model, and what it was fitted to.

    Returns
    -------
    DataFrame
        ``attributes``; ``guess``, the share of the points of persons with none of those; ``slip``,
        the share lost by persons with all; their ``guess_se`` and ``slip_se``, if the model has
        them; ``discrimination``; the columns of `item_fit`; the ``rest_correlation`` with the other
        items; ``flags``, in words; and a ``rank``, which is 1 for the item to look at first.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.item_table(model, X).columns[:4].tolist()
    ['attributes', 'model', 'guess', 'guess_se']
    """
    sample = answered_sample(model, X, sample_weight, administered)
    return describe_items(model, sample, cache(partial(fullest_parameter_tables, model, sample)))


def describe_items(
    model: Any,
    sample: Sample,
    find_tables: Callable[[], FullestTables],
    rival_options: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """`item_table`, given what finds the `fullest_parameter_tables`, which may be costly."""
    fitted, q = sample.posterior, sample.posterior.q
    names = q.attributes.to_numpy(dtype=str)
    guess, slip = np.where(sample.data.unanswered_items, np.nan, _guesses_and_slips(fitted))
    columns = {
        "attributes": [", ".join(names[row == 1]) for row in q.entries],
        "guess": guess,
        "slip": slip,
        "discrimination": 1 - slip - guess,
    }
    table = pd.DataFrame(columns, q.items)
    # Beside a slope, a model's own guess and slip are those of extreme persons, and not these.
    if (parameters := model.item_parameters_).index.equals(q.items) and "slope" not in parameters:
        table = table.join(parameters.filter(["model", "guess_se", "slip_se"]))
        if fitted.lists_profiles:
            table = table.assign(**_standard_errors(sample, find_tables))
    table = table.filter(_COLUMNS).join(fit_of_items(sample))
    answers = list_answers(sample.data, q.entries, _ENOUGH_ANSWERS)
    table["rest_correlation"] = answers.rest_correlations()
    if rival_options is not None and len(rival_options):
        table = table.join(rival_options)
    return rank_items(table)


def fullest_parameter_tables(model: Any, sample: Sample) -> FullestTables:
    """The fullest information matrix within the limits, and the tables from it."""
    for information in ("complete", "incomplete", "itemwise"):
        with suppress(LimitError):
            sample.posterior.over_profiles("standard errors")
            return information, model.parameter_tables(
                replace(sample.data, groups=None), information
            )
    return None


def _guesses_and_slips(fitted: Posterior) -> Floats:
    """Of each item, from its weakest and its strongest reduced class that anybody is in."""
    by_item = (fitted.by_reduced_class(item) for item in range(len(fitted.q.items)))
    lowest, highest = np.transpose([shares[~np.isnan(shares)][[0, -1]] for shares in by_item])
    return np.array([lowest, 1 - highest])


def _standard_errors(sample: Sample, find_tables: Callable[[], FullestTables]) -> dict[str, Floats]:
    """From the draws that a diagnosis averages over, or else from the information matrix."""
    if sample.model.draws is not None:
        others = sample.model.alternatives(sample.data, _N_ALTERNATIVES)
        guess, slip = np.std([*map(_guesses_and_slips, others)], axis=0, ddof=1)
        return {"guess_se": guess, "slip_se": slip}
    if (found := find_tables()) is None:
        return {}
    errors = found[1].items["standard_error"]
    return {
        f"{name}_se": errors.xs(name, level="parameter").to_numpy() for name in ("guess", "slip")
    }
