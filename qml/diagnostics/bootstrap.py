"""How much the diagnosis owes to the particular sample that the model was fitted to."""

from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.base import clone

from qml.arguments import make_generator, require_number
from qml.arrays import MISSING, Floats, Integers, Table
from qml.diagnostics.accuracy import WHOLE_PROFILE
from qml.diagnostics.classification import decide
from qml.diagnostics.sample import Sample, answered_sample
from qml.errors import InputError
from qml.models.base import DiagnosisModel
from qml.models.fitting import refitting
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
    sample = answered_sample(model, X, sample_weight, administered)
    refit = partial(_agreement, model, sample, decide(sample, "marginal")[0])
    seeds = make_generator(random_state).spawn(n_resamples)
    agreements = list(fan_out(refit, seeds, n_jobs, label="Resampling"))
    index = pd.Index([*sample.model.q.attributes, WHOLE_PROFILE])
    return pd.Series(np.mean(agreements, axis=0), index, name="agreement")


def _agreement(
    model: DiagnosisModel, sample: Sample, decisions: Integers, generator: np.random.Generator
) -> Floats:
    with refitting():
        refitted = clone(model).fit(replace(sample.data, weights=_resample(sample, generator)))
    same = np.asarray(refitted.predict(sample.data)) == decisions
    return sample.weights @ np.column_stack([same, same.all(axis=1)]) / sample.data.size


def _resample(sample: Sample, generator: np.random.Generator) -> Floats:
    """How often each person is drawn, in a draw that leaves no item without answers."""
    for _ in range(_MOST_DRAWS):
        counts = generator.multinomial(round(sample.data.size), sample.weights / sample.data.size)
        if (sample.scores[counts > 0] != MISSING).any(axis=0).all():
            return counts.astype(float)
    raise InputError(
        "Resamples keep leaving some item without answers. Remove the items that hardly anyone "
        "answered, and give sample weights as numbers of persons."
    )
