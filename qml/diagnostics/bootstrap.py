"""How much the diagnosis owes to the particular sample that the model was fitted to."""

import warnings
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.base import clone

from qml.arguments import make_generator, require_number
from qml.arrays import MISSING, Floats, Integers, Table
from qml.diagnostics.accuracy import WHOLE_PROFILE
from qml.diagnostics.classification import decide
from qml.diagnostics.sample import Sample, as_sample
from qml.errors import DataWarning, InputError
from qml.models.base import DiagnosisModel
from qml.parallel import fan_out

_MOST_DRAWS = 100


def bootstrap_consistency(
    model: DiagnosisModel,
    X: Table,
    n_resamples: int = 100,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> pd.Series:
    """Refit to resamples of the persons, and see how often their diagnosis stays the same.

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
    """
    require_number("n_resamples", n_resamples, Integral, 1)
    sample = as_sample(model, X, sample_weight, administered)
    sample.require_answers()
    refit = partial(_agreement, sample, decide(sample, "marginal")[0], X, administered)
    seeds = make_generator(random_state).spawn(n_resamples)
    agreements = list(fan_out(refit, seeds, n_jobs, label="Resampling"))
    index = pd.Index([*model.q_.attributes, WHOLE_PROFILE])
    return pd.Series(np.mean(agreements, axis=0), index, name="agreement")


def _agreement(
    sample: Sample,
    decisions: Integers,
    X: Table,
    administered: Table | None,
    generator: np.random.Generator,
) -> Floats:
    # The model's own fit has said what is odd about these data.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        counts = _resample(sample, generator)
        refitted = clone(sample.model).fit(X, sample_weight=counts, administered=administered)
        same = np.asarray(refitted.predict(X, administered=administered)) == decisions
    return sample.weights @ np.column_stack([same, same.all(axis=1)]) / sample.size


def _resample(sample: Sample, generator: np.random.Generator) -> Integers:
    """How often each person is drawn, in a draw that leaves no item without answers."""
    for _ in range(_MOST_DRAWS):
        counts = generator.multinomial(round(sample.size), sample.weights / sample.size)
        if (sample.scores[counts > 0] != MISSING).any(axis=0).all():
            return counts
    raise InputError(
        "Resamples keep leaving some item without answers. Remove the items that hardly anyone "
        "answered, and give sample weights as numbers of persons."
    )
