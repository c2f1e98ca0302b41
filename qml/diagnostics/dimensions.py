"""Whether the items share anything to measure, and whether that is more than one ability."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from qml.arrays import Booleans, Floats, Table
from qml.data.limits import MAX_SCORE
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items
from qml.diagnostics.answers import Answers, list_answers
from qml.errors import InputError
from qml.parallel import side_by_side, working

SHARED_LEVEL = 0.001
"""The items share something to measure if ``correlation_p`` is below this."""

LEAST_GAIN = 0.05
"""To count, the attributes must add this share of what one ability adds to the items' means."""

_CLEAR_GAIN = 2  # standard errors
_ENOUGH_ANSWERS, _N_FOLDS, _EM_STEPS = 40_000, 4, 8
_ABILITIES = np.linspace(-3.5, 3.5, 29)
_PRIOR_MEANS, _PRIOR_PRECISIONS = np.array([0, 1.0]), np.array([0.15, 2])  # intercept and slope
_ATTRIBUTE_VARIANCES = (0.05, 0.15, 0.4, 1, 2.5)


@working("Dimensionality")
def dimensionality(X: Table, q: Table) -> pd.Series:
    """Do the items share anything to measure, and do the attributes say more than one ability?

    Each quarter of the answers is hidden in turn, and predicted from the rest by the items' means,
    by a two-parameter logistic model, and by that model with each person's own strength u in each
    attribute::

        logit P(x_ij = 1) = b_j + a_j θ_i + sum_k q_jk u_ik / sqrt(sum_k q_jk)

    No diagnosis model is fitted, so this judges the attributes themselves. Of a large sample, about
    40,000 answers are used, or 200 for each item if that is more.

    Parameters
    ----------
    X : DataFrame or array of shape (n_persons, n_items)
        Scores, with partial credit or without, and NaN.
    q : DataFrame or array of shape (n_items, n_attributes)

    Returns
    -------
    Series
        ``n_answers``; the mean ``correlation`` of two items, weighted by the attributes that they
        share, and its one-sided ``correlation_p``; the mean log-probability of a hidden answer
        under ``item_means``, ``one_ability`` and ``attributes``; and the last one's ``gain`` over
        one ability, with its ``gain_error``.

    See Also
    --------
    q_matrix_signal : Whether the answers follow this Q-matrix better than a shuffled one.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> found = qml.dimensionality(test.responses, test.q_matrix)
    >>> bool(found["attributes"] > found["one_ability"] > found["item_means"])
    True
    """
    matrix = name_items(validate_q_matrix(q), X)
    data = match_responses(X, matrix, max_score=MAX_SCORE)
    if not data.size:
        raise InputError("Nobody in the responses answered any item.")
    answers = list_answers(data, matrix.entries, _ENOUGH_ANSWERS)
    answers = replace(answers, person_weights=np.ones(len(answers.person_weights)))
    correlation, p_value = _mean_correlation(answers)
    by_means, by_ability, by_attributes = _held_out(answers)
    gains, n_answers = by_attributes - by_ability, len(answers.shares)
    by_person = np.bincount(answers.persons, gains - gains.mean())
    statistics = {
        "n_answers": n_answers,
        "correlation": correlation,
        "correlation_p": p_value,
        "item_means": by_means.mean(),
        "one_ability": by_ability.mean(),
        "attributes": by_attributes.mean(),
        "gain": gains.mean(),
        "gain_error": np.linalg.norm(by_person) / n_answers,
    }
    return pd.Series(statistics)


def shares_nothing(data: ResponseData, q: Table) -> bool:
    """Whether right answers go together no more than independent ones might."""
    return _mean_correlation(list_answers(data, q, _ENOUGH_ANSWERS))[1] >= SHARED_LEVEL


def beats_one_ability(found: pd.Series) -> bool:
    """Whether the gain in `dimensionality` is both clear and large enough to matter."""
    worthwhile = LEAST_GAIN * (found["one_ability"] - found["item_means"])
    return bool(found["gain"] > max(_CLEAR_GAIN * found["gain_error"], worthwhile))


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


def _held_out(answers: Answers) -> tuple[Floats, Floats, Floats]:
    """Each answer's log-probability while hidden, under the three ways to predict it."""
    folds = np.random.default_rng(0).integers(_N_FOLDS, size=len(answers.shares))
    logits = np.empty((2 + len(_ATTRIBUTE_VARIANCES), len(folds)))
    loadings = sparse.csr_array(answers.q / np.sqrt(answers.q.sum(axis=1, keepdims=True)))

    def predict(fold: int) -> None:
        hidden, known = folds == fold, folds != fold
        means, expected = _one_ability(answers, known)
        logits[:2, hidden] = special.logit([means[answers.items[hidden]], expected[hidden]])
        # One Newton step from no strengths at all, under a normal prior.
        residuals, variances = answers.shares - expected, expected * (1 - expected)
        gradient = (answers.table(residuals[known], known) @ loadings).toarray()
        information = (answers.table(variances[known], known) @ loadings.power(2)).toarray()
        cells = loadings[answers.items[hidden]].tocoo()
        at = answers.persons[hidden][cells.row], cells.col
        for row, variance in enumerate(_ATTRIBUTE_VARIANCES, 2):
            shifts = cells.data * gradient[at] / (information[at] + 1 / variance)
            logits[row, hidden] = logits[1, hidden] + np.bincount(cells.row, shifts)

    side_by_side(predict, range(_N_FOLDS))
    by_means, by_ability, *others = answers.shares * logits - np.logaddexp(0, logits)
    return by_means, by_ability, max(others, key=np.sum)


def _one_ability(answers: Answers, known: Booleans) -> tuple[Floats, Floats]:
    """From the `known` answers: each item's mean, and the 2PL's prediction of every answer."""
    right = answers.table(answers.shares[known], known)
    seen = answers.table(np.ones(known.sum()), known)
    means = (right.sum(axis=0) + 1) / (seen.sum(axis=0) + 2)
    outcomes = sparse.hstack([right, seen - right], format="csr")
    outcomes.eliminate_zeros()
    design = np.column_stack([np.ones(len(_ABILITIES)), _ABILITIES])
    items = np.column_stack([1.2 * special.logit(means), np.ones(len(means))])
    for _ in range(_EM_STEPS):
        logits = items @ design.T
        likelihoods = outcomes @ special.log_expit(np.vstack([logits, -logits]))
        posterior = special.softmax(likelihoods - _ABILITIES**2 / 2, axis=1)
        rights, wrongs = np.split(outcomes.T @ posterior, 2)
        success, totals = special.expit(logits), rights + wrongs
        gradient = (rights - totals * success) @ design - _PRIOR_PRECISIONS * (items - _PRIOR_MEANS)
        hessian = design.T * (totals * success * (1 - success))[:, None] @ design
        step = np.linalg.solve(hessian + np.diag(_PRIOR_PRECISIONS), gradient[..., None])
        items += step[..., 0].clip(-1, 1)
    expected = np.einsum("ak,ak->a", posterior[answers.persons], success[answers.items])
    return means, expected.clip(1e-4, 1 - 1e-4)
