"""How much the diagnosis owes to the particular sample that the model was fitted to."""

from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.base import clone

from qml.arguments import make_generator, require_number
from qml.arrays import MISSING, Booleans, Floats, Table
from qml.data.response_data import ResponseData
from qml.diagnostics.accuracy import WHOLE_PROFILE
from qml.diagnostics.sample import answered_sample
from qml.errors import InputError
from qml.models.fitting import refitting
from qml.models.predictions import Predictions
from qml.parallel import fan_out

_MOST_DRAWS = 100


def bootstrap_consistency(
    model: Predictions,
    X: Table,
    n_resamples: int = 100,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> pd.Series:
    """Refit to resamples of the persons, and see how often their diagnosis stays the same.

    All decisions are taken at the estimates, even if the model's own diagnosis is averaged.

    Parameters
    ----------
    model, X, sample_weight, administered
        A fitted model, and what it was fitted to.
    n_resamples : int
        Each costs one fit.
    n_jobs : int, optional
        As in joblib. The result does not depend on it.
    random_state : int or None

    Returns
    -------
    Series
        For each attribute and then the ``"whole profile"``, the mean share of persons whose 0/1
        decision agrees with the model's. Under .85, report an attribute for reference only.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.bootstrap_consistency(model, X, n_resamples=5).index.tolist()
    ['A1', 'A2', 'A3', 'whole profile']
    """
    require_number("n_resamples", n_resamples, Integral, 1)
    sample = answered_sample(model, X, sample_weight, administered, by_group=False)
    refit = partial(_agreement, clone(model), sample.data, _at_estimates(model, sample.data))
    seeds = make_generator(random_state).spawn(n_resamples)
    agreements = list(fan_out(refit, seeds, n_jobs, label="Resampling"))
    index = pd.Index([*sample.posterior.q.attributes, WHOLE_PROFILE])
    return pd.Series(np.mean(agreements, axis=0), index, name="agreement")


def _agreement(
    model: Predictions, data: ResponseData, decisions: Booleans, generator: np.random.Generator
) -> Floats:
    with refitting():
        # A diagnosis does not depend on the group.
        weights = _resample(data, generator)
        refitted = clone(model).fit(
            replace(data, groups=None, weights=weights, weight_kind="counts")
        )
    same = _at_estimates(refitted, data) == decisions
    return data.frequencies @ np.column_stack([same, same.all(axis=1)]) / data.size


def _at_estimates(model: Predictions, data: ResponseData) -> Booleans:
    fitted = model.fitted_
    if fitted.lists_profiles:
        fitted = replace(fitted.over_profiles("plug in"), draws=None)
    return fitted.mastery(data) > 0.5


def _resample(data: ResponseData, generator: np.random.Generator) -> Floats:
    """The weights of a resample that leaves no item without answers."""
    # In a survey it is rows that were sampled, and each keeps its weight.
    persons = (data.frequencies > 0) * 1.0 if data.has_sampling_weights else data.frequencies
    for _ in range(_MOST_DRAWS):
        counts = generator.multinomial(round(persons.sum()), persons / persons.sum())
        if (data.scores[counts > 0].max(axis=0) != MISSING).all():
            return counts * (data.frequencies if data.has_sampling_weights else 1.0)
    raise InputError(
        "Resamples keep leaving some item without answers. Remove the items that hardly anyone "
        "answered."
    )
