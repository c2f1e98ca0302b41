"""The response conformity index (Cui & Li, 2015), a measure of person fit."""

import numpy as np
import pandas as pd
from scipy.special import logit

from qml.arrays import Table
from qml.models.base import DiagnosisModel
from qml.models.posterior import as_fitted
from qml.profiles import most_probable


def response_conformity(
    model: DiagnosisModel, X: Table, *, per_answer: bool = False, administered: Table | None = None
) -> Table:
    """Each person's RCI: 0 if they answer as their profile should, and higher the less they do.

    ``RCI = sum_j |logit P_j| [x_j != ideal_j]``, in the person's most probable class. The ideal
    response is 1 where that class's P is nearer to that of full mastery than to that of none:
    under DINA, where it has all the item's attributes.

    Parameters
    ----------
    model : a fitted diagnosis model of binary items
    X : DataFrame or array of shape (n_persons, n_items)
    per_answer : bool
        Divide by the person's number of answers, so that skipping does not lower it.
    administered : bool table of shape (n_persons, n_items), optional

    Returns
    -------
    Series, or array of shape (n_persons,) for an array
        NaN for a person with no answers.

    References
    ----------
    Cui, Y., & Li, J. (2015). Evaluating person fit for cognitive diagnostic assessment. Applied
    Psychological Measurement, 39, 223-238.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> float(qml.response_conformity(model, X).min())  # somebody conforms fully
    0.0
    """
    fitted = as_fitted(model).over_profiles("profiles")
    fitted.require_binary("response_conformity")
    data = fitted.match(X, administered=administered)
    classes = np.concatenate(
        [most_probable(block.by_class)[0] for block in fitted.posteriors(data)]
    )
    right = fitted.means.T.reshape(*fitted.joint_proportions.shape, -1)
    ideal = np.concatenate(abs(right - right[:, -1:]) < abs(right - right[:, :1]))
    departures = data.observed & (data.scores != ideal[classes])
    index = np.abs(logit(fitted.means.T))[classes].sum(axis=1, where=departures)
    index[~data.answered] = np.nan
    if per_answer:
        index /= data.observed.sum(axis=1).clip(1)
    return index if data.persons is None else pd.Series(index, data.persons, name="rci")
