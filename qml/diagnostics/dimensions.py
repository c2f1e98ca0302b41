"""Whether the items share anything to measure, and whether that is more than one ability."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from qml.arrays import Floats, Table
from qml.data.limits import MAX_SCORE
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items
from qml.diagnostics.answers import Answers, list_answers
from qml.diagnostics.hidden_answers import hide_in_turn
from qml.errors import InputError
from qml.parallel import working

SHARED_LEVEL = 0.001
"""The items share something to measure if ``correlation_p`` is below this."""

LEAST_GAIN = 0.05
"""To count, the attributes must add this share of what one ability adds to the items' means."""

ATTRIBUTES, ONE_ABILITY, TOO_FEW = "attributes", "one ability", "too few to tell"
"""The three answers of `ability_verdict`."""

_CLEAR_GAIN = 2  # standard errors
_ENOUGH_ANSWERS, _MOST_COPIES = 40_000, 100_000


@working("Dimensionality")
def dimensionality(
    X: Table, q: Table, sample_weight: Floats | None = None, *, weight_kind: str = "sampling"
) -> pd.Series:
    """Do the items share anything to measure, and do the attributes say more than one ability?

    Each quarter of the answers is hidden in turn, and predicted from the rest: by the items' means,
    by `PartialMastery` with one ability, and by the same model under `q`. Of a large sample, about
    40,000 answers are used, or 200 for each item if that is more.

    Parameters
    ----------
    X : DataFrame or array of shape (n_persons, n_items)
        Scores, with partial credit or without, and NaN.
    q : DataFrame or array of shape (n_items, n_attributes)
    sample_weight : array of shape (n_persons,), optional
    weight_kind : {"sampling", "counts"}

    Returns
    -------
    Series
        ``n_answers``; the mean ``correlation`` of two items, weighted by the attributes that they
        share, and its one-sided ``correlation_p``; the mean log-probability of a hidden answer
        under ``item_means``, ``one_ability`` and ``attributes``; and the last one's ``gain`` over
        one ability, with its ``gain_error``. ``attrs["verdict"]`` is "attributes", "one ability"
        or "too few to tell".

    See Also
    --------
    q_matrix_signal : Whether the answers follow this Q-matrix better than a shuffled one.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> qml.dimensionality(test.responses, test.q_matrix).attrs["verdict"]
    'attributes'
    """
    matrix = name_items(validate_q_matrix(q), X)
    data = match_responses(X, matrix, sample_weight, weight_kind=weight_kind, max_score=MAX_SCORE)
    if not data.size:
        raise InputError("Nobody in the responses answered any item.")
    answers = list_answers(_counted_out(data), matrix.entries, _ENOUGH_ANSWERS)
    correlation, p_value = _mean_correlation(answers)
    hidden, (by_means, by_ability, by_attributes) = hide_in_turn(answers, _ENOUGH_ANSWERS)
    weights = answers.weights[hidden] / answers.weights[hidden].sum()
    gains = by_attributes - by_ability
    by_person = np.bincount(answers.persons[hidden], weights * (gains - weights @ gains))
    found = pd.Series(
        {
            "n_answers": len(weights),
            "correlation": correlation,
            "correlation_p": p_value,
            "item_means": weights @ by_means,
            "one_ability": weights @ by_ability,
            "attributes": weights @ by_attributes,
            "gain": weights @ gains,
            "gain_error": np.linalg.norm(by_person),
        }
    )
    found.attrs["verdict"] = ability_verdict(found)
    return found


def shares_nothing(data: ResponseData, q: Table) -> bool:
    """Whether right answers go together no more than independent ones might."""
    return _mean_correlation(list_answers(data, q, _ENOUGH_ANSWERS))[1] >= SHARED_LEVEL


def ability_verdict(found: pd.Series) -> str:
    """Whether attributes beat one ability, from the figures of `dimensionality`.

    Attributes win by a gain that is both clear and large enough to matter. One ability needs
    evidence too: the gain must be clearly less than twice what would matter.
    """
    worthwhile = LEAST_GAIN * (found["one_ability"] - found["item_means"])
    margin = _CLEAR_GAIN * found["gain_error"]
    if found["gain"] > max(margin, worthwhile):
        return ATTRIBUTES
    is_precise = margin < 2 * worthwhile
    return ONE_ABILITY if is_precise and found["gain"] + margin < 2 * worthwhile else TOO_FEW


def beats_one_ability(found: pd.Series) -> bool:
    """Whether `ability_verdict` is for the attributes."""
    return ability_verdict(found) == ATTRIBUTES


def _counted_out(data: ResponseData) -> ResponseData:
    """A row for each person that a count stands for, so that each has other answers hidden."""
    if data.weights is None or data.has_sampling_weights:
        return data
    rows = data.own_order()
    copies = data.frequencies[rows] * min(1, _MOST_COPIES / data.size)
    counts = np.diff(np.ceil(copies.cumsum()), prepend=0).astype(int)
    return replace(data.take(rows.repeat(counts)), weights=None)


def _mean_correlation(answers: Answers) -> tuple[float, float]:
    """With its p-value, from the mean and variance that shuffling each item's answers gives."""

    def over_pairs(values: Floats, loadings: sparse.csr_array) -> float:
        """The sum over each person's pairs of answers of their product, times the items' weight."""
        totals = (answers.table(values) @ loadings).power(2).sum(axis=1)
        own = values**2 * loadings.power(2).sum(axis=1)[answers.items]
        return float(answers.person_weights @ totals - answers.weights @ own)

    loadings, n_persons = answers.loadings, answers.person_weights.sum()
    variances = answers.item_means(answers.deviations**2)[answers.items]
    shared = over_pairs(answers.deviations, loadings)
    variance = 2 * over_pairs(variances, _row_products(loadings))
    if variance < 1e-9 or n_persons < 2:
        return np.nan, 1.0
    # The sum is skewed, about as much as a chi-squared variable with a term for each person.
    df = n_persons - 1
    statistic = df + shared * df * np.sqrt(2 / (variance * n_persons))
    correlation = shared / over_pairs(np.sqrt(variances), loadings)
    return correlation, float(special.chdtrc(df, max(statistic, 0)))


def _row_products(loadings: sparse.csr_array) -> sparse.csr_array:
    """Rows whose inner products are the squares of those of `loadings`."""
    rows = sparse.csr_array(loadings > 0, dtype=float)
    first, second = (rows.T @ rows).nonzero()
    return sparse.csr_array(loadings[:, first] * loadings[:, second])
