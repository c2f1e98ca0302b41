"""The β method (Li & Chen, 2024), with priority search (Qin & Guo, 2025) or its own."""

import numpy as np

from qml.arguments import require_choice
from qml.arrays import Floats, Integers
from qml.engine.patterns import NO_ANSWER, RIGHT
from qml.revision.candidates import Candidates, check_exhaustive, warm_refit
from qml.revision.methods.lasso import nested_vectors, priorities
from qml.revision.task import Method, Revision, Task

_MOST_STEPS = 300


class Beta(Method):
    """Refit the test with each of a few q-vectors for an item, and keep the lowest AIC.

    Parameters
    ----------
    search : {"priority", "beta"}
        "priority" adds attributes in the order of their `Lasso` slopes, as Qval does by default.
        "beta" tries all ones, and every vector that has the attribute with the highest β index
        and lacks that with the lowest.

    References
    ----------
    Li, J., & Chen, P. (2024). A new Q-matrix validation method based on signal detection theory.
    *British Journal of Mathematical and Statistical Psychology*.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12, quality="high", wrong=0.1)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.Beta()).fit(test.responses)
    >>> reviser.q_matrix_.equals(test.true_q_matrix)
    True
    """

    def __init__(self, search: str = "priority") -> None:
        self.search = search

    def revise(self, task: Task) -> Revision:
        require_choice("search", self.search, ("priority", "beta"))
        check_exhaustive(task.q, "beta")
        candidates, revised = task.candidates(), task.q.copy()
        shortlists = (_by_priority if self.search == "priority" else _by_beta)(candidates)
        for item, vectors in enumerate(shortlists):
            vectors = np.unique(np.where(task.locked[item], task.q[item], vectors), axis=0)
            if len(vectors := vectors[vectors.any(axis=1)]):
                aics = [_aic(candidates, item, each) for each in vectors] if len(vectors) > 1 else 0
                revised[item] = vectors[np.argmin(aics)]
        return Revision(revised)


def _by_priority(candidates: Candidates) -> list[Integers]:
    slopes = priorities(candidates)
    sizes = (slopes > 0).sum(axis=1)
    return [vectors[:size] for vectors, size in zip(nested_vectors(slopes), sizes, strict=True)]


def _by_beta(candidates: Candidates) -> list[Integers]:
    vectors = candidates.vectors
    return [
        vectors[(vectors[:, betas.argmax()] > vectors[:, betas.argmin()]) | vectors.all(axis=1)]
        for betas in beta_indices(candidates)
    ]


def beta_indices(candidates: Candidates) -> Floats:
    """Σₗ |rₗ / nₗ − (1 − Pₗ)| by item and single attribute, over the classes that persons have."""
    patterns, profiles = candidates.patterns, candidates.model.profiles_
    classes = candidates.posterior.argmax(axis=1)
    right, total = (
        np.array([np.bincount(classes, patterns.weights * each, len(profiles)) for each in cells.T])
        for cells in (patterns.codes == RIGHT, patterns.codes != NO_ANSWER)
    )
    columns = []
    for held in profiles.T:
        alike = held[:, None] == held
        success = candidates.right @ alike / (candidates.total @ alike + 1e-10)
        columns.append((np.abs(right / total.clip(1) - (1 - success)) * (total > 0)).sum(axis=1))
    return np.column_stack(columns)


def _aic(candidates: Candidates, item: int, vector: Integers) -> float:
    """Of a fit that sets out from the expert's, less the terms that all q-vectors share."""
    fitted = candidates.model.fitted_.over_profiles("baselines")
    q = fitted.q.entries.copy()
    q[item] = vector
    start = candidates.counts, fitted.structural
    _, solution = warm_refit(
        q, candidates.patterns, fitted.structure, start, candidates.model.tol, _MOST_STEPS
    )
    return 2 * (2.0 ** vector.sum() - solution.objective)
