"""Lasso regression of each item on mastery, as a method and as the priority of its attributes."""

import numpy as np
from scipy.special import expit

from qml.arrays import Booleans, Floats, Integers
from qml.engine.patterns import NO_ANSWER, RIGHT
from qml.profiles import profile_index
from qml.revision.candidates import Candidates
from qml.revision.search import SearchMethod

_NEWTON_STEPS = 8
_RIDGE = 0.01  # keeps the slopes finite where mastery predicts an item perfectly


class Lasso(SearchMethod):
    """Give each item the attributes that keep a positive slope in a lasso logistic regression.

    The item is regressed on the probabilities of mastery, and BIC chooses the penalty.

    Parameters
    ----------
    iterate : {None, "test", "test-attribute", "item"}
    max_rounds : int

    References
    ----------
    Qin, H., & Guo, L. (2025). Priority attribute algorithm for Q-matrix validation: A didactic.
    *Behavior Research Methods*, 57, 31.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.Lasso()).fit(test.responses)
    >>> int((reviser.q_matrix_ != test.true_q_matrix).sum().sum())  # of 8 wrong entries
    4
    """

    def __init__(self, iterate: str | None = None, max_rounds: int = 150) -> None:
        self.iterate = iterate
        self.max_rounds = max_rounds

    def choose(self, candidates: Candidates, allowed: Booleans) -> tuple[Integers, Integers]:
        slopes = priorities(candidates)
        stops = profile_index(nested_vectors(slopes)) - 1
        return stops[np.arange(len(stops)), (slopes > 0).sum(axis=1).clip(1) - 1], stops


def priorities(candidates: Candidates) -> Floats:
    """The lasso's slopes (item, attribute). An item with none gets a small one for its best."""
    patterns, rows = candidates.patterns, []
    for codes in patterns.codes.T:
        given = codes != NO_ANSWER
        rows.append(
            lasso(candidates.mastery[given], codes[given] == RIGHT, patterns.weights[given])
        )
    return np.array(rows)


def nested_vectors(slopes: Floats) -> Integers:
    """For each item and size, the q-vector of the attributes with the highest slopes."""
    ranks = np.argsort(np.argsort(-slopes, axis=1, kind="stable"), axis=1)
    return (ranks[:, None] <= np.arange(slopes.shape[1])[:, None]).astype(np.int8)


def lasso(mastery: Floats, answers: Booleans, weights: Floats) -> Floats:
    """The slopes with the lowest BIC.

    The path is that of the log-likelihood's quadratic approximation (Wang & Leng, 2007).
    """
    from sklearn.linear_model import lars_path_gram  # slow to import, and seldom needed

    centred = mastery - np.average(mastery, 0, weights)
    spreads = np.sqrt(np.average(centred**2, 0, weights)).clip(1e-6)
    design = np.column_stack([np.ones(len(centred)), centred / spreads])
    estimate = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        fitted = expit(design @ estimate)
        hessian = design.T * (weights * fitted * (1 - fitted)) @ design
        hessian += _RIDGE * np.eye(len(estimate))
        gradient = weights * (answers - fitted) @ design - _RIDGE * estimate
        estimate += np.linalg.solve(hessian, gradient)
    # The intercept goes free of the penalty.
    gram = hessian[1:, 1:] - np.outer(hessian[0, 1:], hessian[0, 1:]) / hessian[0, 0]
    path = lars_path_gram(gram @ estimate[1:], gram, n_samples=1, method="lasso")[2].T
    gaps = path - estimate[1:]
    bic = (gaps @ gram * gaps).sum(axis=1) + np.log(weights.sum()) * (path != 0).sum(axis=1)
    slopes = path[bic.argmin()] / spreads
    if slopes.max() <= 0:
        slopes[estimate[1:].argmax()] = 1e-9
    return slopes
