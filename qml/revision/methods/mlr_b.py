"""Multiple logistic regression, MLR-B (Tu et al., 2022)."""

import numpy as np
from scipy.special import ndtri

from qml.arrays import Booleans, Floats, Integers
from qml.engine.patterns import NO_ANSWER, RIGHT
from qml.parallel import side_by_side
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES, Candidates
from qml.revision.search import SearchMethod, best_by_size

_CRITICAL_Z = ndtri(1 - 0.01 / 2)
_MOST_CANDIDATES = 2**MAX_EXHAUSTIVE_ATTRIBUTES - 1
_NEWTON_STEPS = 25
_BLOCK_CELLS, _CELLS_FOR_THREADS = 2**20, 2**16


class MLRB(SearchMethod):
    """Regress each item on mastery probabilities, and take the best AIC with clear slopes.

    Above ten attributes, each item tries only the q-vectors nearest to its own: all within as many
    flips as keeps them to 1,023.

    Parameters
    ----------
    iterate : {None, "test", "test-attribute", "item"}
        As for `GDI`.
    max_rounds : int

    References
    ----------
    Tu, D., et al. (2022). A multiple logistic regression-based (MLR-B) Q-matrix validation method
    for cognitive diagnosis models: A confirmatory approach. *Behavior Research Methods*.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.MLRB()).fit(test.responses)
    >>> int((reviser.q_matrix_ != test.true_q_matrix).sum().sum())  # of 8 wrong entries
    1
    """

    def __init__(self, iterate: str | None = None, max_rounds: int = 150) -> None:
        self.iterate = iterate
        self.max_rounds = max_rounds

    def choose(self, candidates: Candidates, allowed: Booleans) -> tuple[Integers, Integers]:
        vectors, patterns = candidates.vectors, candidates.patterns
        merits, mastery = np.full(allowed.shape, -np.inf), candidates.mastery
        step = max(1, _BLOCK_CELLS // len(patterns.codes))

        def judge(item: int) -> None:
            tried = _nearest(vectors, candidates.model.q_.entries[item], allowed[item])
            answered = patterns.codes[:, item] != NO_ANSWER
            data = mastery[answered], patterns.codes[answered, item] == RIGHT
            aic, clear = np.hstack(
                [
                    regress(*data, patterns.weights[answered], vectors[block])
                    for block in np.split(tried, range(step, len(tried), step))
                ]
            )
            # Any candidate with clear slopes ranks above all those without.
            merits[item, tried] = clear * (np.ptp(aic) + 1) - aic

        is_large = len(vectors) * len(patterns.codes) > _CELLS_FOR_THREADS
        side_by_side(judge, range(len(merits)), -1 if is_large else 1, "Items")
        return merits.argmax(axis=1), best_by_size(merits, vectors, allowed)[0]


def _nearest(vectors: Integers, current: Integers, allowed: Booleans) -> Integers:
    """The indices of the allowed candidates, less the farthest if there are too many."""
    indices = np.flatnonzero(allowed)
    if len(indices) <= _MOST_CANDIDATES:
        return indices
    flips = (vectors[indices] != current).sum(axis=1)
    return indices[flips < np.sort(flips)[_MOST_CANDIDATES]]


def regress(mastery: Floats, answers: Booleans, weights: Floats, vectors: Integers) -> Floats:
    """For each vector, the AIC of its regression, and whether all slopes are clearly positive."""
    design = np.column_stack([np.ones(len(mastery)), mastery - 0.5])
    size = design.shape[1]
    used = np.column_stack([np.ones(len(vectors)), vectors])
    (first, second), pairs = np.triu_indices(size), np.empty((size, size), int)
    pairs[first, second] = pairs[second, first] = range(len(first))
    products = weights[:, None] * design[:, first] * design[:, second]
    # An unused coefficient gets no gradient and a unit curvature, so it stays at zero.
    idle = np.eye(size) * (1 - used + 1e-8)[:, None]
    coefficients, logits = np.zeros_like(used), np.empty((len(used), len(design)))
    going, information = np.arange(len(used)), np.empty(idle.shape)
    for _ in range(_NEWTON_STEPS):
        own = used[going]
        logits[going] = latest = (coefficients[going] @ design.T).clip(-30, 30)
        probabilities = 1 / (1 + np.exp(-latest))
        curvature = ((probabilities - probabilities**2) @ products)[:, pairs]
        information[going] = curvature = curvature * own[:, None] * own[:, :, None] + idle[going]
        gradient = (answers - probabilities) @ (weights[:, None] * design) * own
        move = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        coefficients[going] += move
        if not len(going := going[np.abs(move * gradient).max(axis=1) >= 1e-4]):
            break
    errors = np.sqrt(np.abs(np.diagonal(np.linalg.inv(information), axis1=1, axis2=2)))
    log_likelihood = -np.log(1 + np.exp(np.where(answers, -logits, logits))) @ weights
    clear = ((coefficients >= _CRITICAL_Z * errors) | (used == 0))[:, 1:].all(axis=1)
    return np.array([2 * used.sum(axis=1) - 2 * log_likelihood, clear])
