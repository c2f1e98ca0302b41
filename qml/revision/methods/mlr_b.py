"""Multiple logistic regression, MLR-B (Tu et al., 2022)."""

import numpy as np
from scipy.special import ndtri

from qml.arrays import Booleans, Floats, Integers
from qml.engine.patterns import GAP, RIGHT
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES, Candidates
from qml.revision.search import SearchMethod, best_by_size

_CRITICAL_Z = ndtri(1 - 0.01 / 2)
_NEWTON_STEPS = 25
_BLOCK_CELLS = 2**20


class MLRB(SearchMethod):
    """Regress each item on mastery probabilities, and take the best AIC with clear slopes.

    Above ten attributes, only the sizes of q-vector that have at most 1,023 candidates between
    them are tried.

    Parameters
    ----------
    iterate : {None, "test", "test-attribute", "item"}
    max_rounds : int
    """

    def __init__(self, iterate: str | None = None, max_rounds: int = 150) -> None:
        self.iterate = iterate
        self.max_rounds = max_rounds

    def choose(self, candidates: Candidates, allowed: Booleans) -> tuple[Integers, Integers]:
        vectors, most = candidates.vectors, 2**MAX_EXHAUSTIVE_ATTRIBUTES - 1
        if len(vectors) > most:
            vectors = vectors[vectors.sum(axis=1) < vectors[most].sum()]
        merits = np.empty((len(allowed), len(vectors)))
        for item, codes in enumerate(candidates.patterns.codes.T):
            answered = codes != GAP
            data = candidates.mastery[answered], codes[answered] == RIGHT
            step = max(1, _BLOCK_CELLS // len(codes))
            aic, clear = np.hstack(
                [
                    regress(*data, candidates.patterns.weights[answered], block)
                    for block in np.split(vectors, range(step, len(vectors), step))
                ]
            )
            merits[item] = clear * (np.ptp(aic) + 1) - aic
        stops, best = best_by_size(merits, vectors, allowed)
        chosen = stops[np.arange(len(stops)), best.argmax(axis=1)]
        return np.where(chosen >= 0, chosen, allowed.argmax(axis=1)), stops


def regress(mastery: Floats, answers: Booleans, weights: Floats, vectors: Integers) -> Floats:
    """For each vector, the AIC of its regression, and whether all slopes are clearly positive."""
    design = np.column_stack([np.ones(len(mastery)), mastery - 0.5])
    size = design.shape[1]
    used = np.column_stack([np.ones(len(vectors)), vectors])
    products = (weights[:, None, None] * design[:, :, None] * design[:, None]).reshape(-1, size**2)
    # An unused coefficient gets no gradient and a unit curvature, so it stays at zero.
    idle = np.eye(size) * (1 - used + 1e-8)[:, None]
    coefficients = np.zeros_like(used)
    for _ in range(_NEWTON_STEPS):
        logits = (coefficients @ design.T).clip(-30, 30)
        chances = 1 / (1 + np.exp(-logits))
        curvature = ((chances - chances**2) @ products).reshape(-1, size, size)
        covariance = np.linalg.inv(curvature * used[:, None] * used[:, :, None] + idle)
        gradient = (answers - chances) @ (weights[:, None] * design) * used
        move = np.einsum("cij,cj->ci", covariance, gradient)
        coefficients += move
        if np.abs(move * gradient).max() < 1e-4:
            break
    log_likelihood = (np.log(chances) - ~answers * logits) @ weights
    errors = np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2)))
    clear = ((coefficients >= _CRITICAL_Z * errors) | (used == 0))[:, 1:].all(axis=1)
    return np.array([2 * used.sum(axis=1) - 2 * log_likelihood, clear])
