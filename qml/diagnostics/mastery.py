"""From mastery probabilities to words: bands, what to teach first, and implausible rates."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.answer_log import AnswerLog
from qml.data.names import numbered, shown
from qml.data.q_matrix import as_q_matrix
from qml.errors import InputError
from qml.models.base import DiagnosisModel
from qml.models.options import read_structure
from qml.models.posterior import Posterior, as_fitted
from qml.profiles import leads_to, prerequisite_pairs

BANDS = ("not mastered", "uncertain", "probably mastered", "mastered")
EXTREME_RATE = 0.05

BAND_EDGES = _NOT_MASTERED_BELOW, _UNCERTAIN_BELOW, _MASTERED_ABOVE = 0.4, 0.6, 0.85


def mastery_bands(mastery: Table) -> pd.DataFrame:
    """The band of each probability of `predict_proba`, as ordered categories.

    Below .4 is "not mastered", below .6 "uncertain", up to .85 "probably mastered", and above
    that "mastered". NaN stays NaN.

    Parameters
    ----------
    mastery : DataFrame or array of shape (n_persons, n_attributes)

    Returns
    -------
    DataFrame of the same shape

    Examples
    --------
    >>> import qml
    >>> qml.mastery_bands([[0.1, 0.5, 0.9]]).iloc[0].tolist()
    ['not mastered', 'uncertain', 'mastered']
    """
    table = _as_probabilities(mastery)
    bands = [
        pd.Categorical.from_codes(codes, BANDS, ordered=True)
        for codes in band_codes(table.to_numpy()).T
    ]
    return pd.DataFrame(dict(enumerate(bands)), table.index).set_axis(table.columns, axis=1)


def band_codes(mastery: Floats) -> Integers:
    """The position of each probability's band in `BANDS`; -1 for NaN."""
    passed = mastery >= _NOT_MASTERED_BELOW, mastery >= _UNCERTAIN_BELOW, mastery > _MASTERED_ABOVE
    return np.sum(passed, axis=0, dtype=np.int8) - np.isnan(mastery)


def answers_by_attribute(scores: Integers, q: Integers) -> Integers:
    """How many items of each attribute each person answered (person, attribute)."""
    if isinstance(scores, AnswerLog):
        return ((scores.cells > 0) @ csr_array(q, dtype=np.int16)).toarray()
    return np.column_stack([(scores[:, items == 1] != MISSING).sum(axis=1) for items in q.T])


def count_bands(mastery: Floats, n_answers: Integers, weights: Floats) -> dict[str, Floats]:
    """The persons in each band of each attribute, and those who answered none of its items."""
    codes = np.where(n_answers > 0, band_codes(mastery), len(BANDS))
    names = [band.replace(" ", "_") for band in (*BANDS, "not tested")]
    return {name: weights @ (codes == code) for code, name in enumerate(names)}


def remediation_order(mastery: Table, prerequisites: Iterable[tuple[Any, Any]] = ()) -> pd.Series:
    """What each person should work on, in order, as text such as ``"A3 > A1"``.

    The attributes that are uncertain or not mastered go from the weakest up, except that one waits
    for those of its prerequisites that also need work.

    Parameters
    ----------
    mastery : DataFrame or array of shape (n_persons, n_attributes)
        As from `predict_proba`.
    prerequisites : pairs of attribute names
        The first of a pair is learnt before the second, as in the `structure` of `GDINA`.

    Returns
    -------
    Series
        Empty text where nothing needs work, and NaN for a person with no diagnosis.

    Examples
    --------
    >>> import qml
    >>> qml.remediation_order([[0.1, 0.5, 0.9]]).tolist()
    ['A1 > A2']
    """
    table = _as_probabilities(mastery)
    values, names = table.to_numpy(), [str(name) for name in table.columns]
    precedes = np.eye(len(names), dtype=bool)
    if prerequisites := list(prerequisites):
        columns = pd.DataFrame(np.ones((1, len(names))), columns=table.columns)
        q = as_q_matrix(columns if isinstance(mastery, pd.DataFrame) else columns.to_numpy())
        precedes = leads_to(read_structure(prerequisites, q)[1].profiles)
    needs_work = values < _UNCERTAIN_BELOW
    own = np.where(needs_work, 1 - values, -1)
    # A prerequisite is as urgent as the most urgent attribute that waits for it.
    urgency = np.column_stack([own[:, later].max(axis=1) for later in precedes])
    depth = np.broadcast_to(precedes.sum(axis=0), values.shape)
    order = np.lexsort((-own, depth, -urgency, ~needs_work), axis=1).astype(np.int16)
    order[np.arange(len(names)) >= needs_work.sum(axis=1, keepdims=True)] = -1
    inverse, plans = pd.factorize(np.array([row.tobytes() for row in order], dtype=object))
    listed = (np.frombuffer(plan, np.int16).tolist() for plan in plans)
    texts = [" > ".join(names[index] for index in plan if index >= 0) for plan in listed]
    plan = pd.Series(np.array(texts, dtype=object)[inverse], table.index, name="remediation")
    return plan.where(~np.isnan(values).any(axis=1))


def prerequisites_of(model: Posterior) -> list[tuple[Any, Any]]:
    """The pairs for which no profile of the model has the second attribute without the first."""
    names = model.q.attributes
    pairs = (
        prerequisite_pairs(model.over_profiles("profiles").profiles) if model.lists_profiles else ()
    )
    return [(names[first], names[then]) for first, then in pairs]


def check_mastery_rates(model: DiagnosisModel) -> pd.DataFrame:
    """The attributes that a fitted model finds in under 5% or over 95% of persons.

    Parameters
    ----------
    model : a fitted diagnosis model

    Returns
    -------
    DataFrame with a row for each such attribute, and none if all is well
        ``mastery_rate``, ``reason`` and ``remedy``.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.check_mastery_rates(model).empty
    True
    """
    fitted = as_fitted(model)
    rates = pd.Series(fitted.mastery_rates, fitted.q.attributes)
    rates = rates[is_extreme(rates.to_numpy())]
    reasons = [
        f"An estimated {rate:.1%} of persons have mastered {shown(name)}, so the test says little "
        "about who has and who has not."
        for name, rate in rates.items()
    ]
    remedy = (
        "Check the attribute's column of the Q-matrix, and whether the sample is much weaker or "
        "stronger than the test was written for."
    )
    return pd.DataFrame({"mastery_rate": rates, "reason": reasons, "remedy": remedy})


def is_extreme(rates: Floats) -> Booleans:
    """Which mastery rates point to a wrong Q-matrix or a biased sample."""
    return (rates < EXTREME_RATE) | (rates > 1 - EXTREME_RATE)


def _as_probabilities(mastery: Table) -> pd.DataFrame:
    expected = "Expected a person × attribute table of probabilities, as from predict_proba"
    try:
        table = pd.DataFrame(mastery, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}; {error}.") from None
    if np.ndim(mastery) != 2 or table.empty or ((table < 0) | (table > 1)).any(axis=None):
        raise InputError(
            f"{expected}; received shape {np.shape(mastery)}, "
            f"with values from {table.min(axis=None):g} to {table.max(axis=None):g}."
        )
    if not isinstance(mastery, pd.DataFrame):
        table.columns = numbered("A", table.shape[1])
    return table
