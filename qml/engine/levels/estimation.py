"""The mode of the parameters' posterior, with the persons' skills integrated out.

Each iteration is one sweep over the answers, and then a scoring step for the items and one for the
population. Those ignore how one item's estimate bears on another's, which Anderson's (1965)
acceleration learns from the last few iterations.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qml.arrays import Floats
from qml.engine.levels.items import ItemEstimates, ItemLayout
from qml.engine.levels.outcomes import StepOutcomes
from qml.engine.levels.parameters import Parameters, SkillDistribution
from qml.engine.levels.population import (
    correlation_errors,
    first_correlations,
    improve_correlations,
    improve_means,
    of_matrix,
    standardize,
)
from qml.engine.levels.propagation import Sums
from qml.parallel import one_blas_thread

TOLERANCE, MAX_ITERATIONS = 0.04, 200
"""The fit ends when the items move by less than this many standard errors."""

ROUGH = 0.1
"""A tolerance for fits that only predict hidden answers, or show how far a diagnosis moves."""

# With more answers to an item, standard errors are smaller than any difference that matters.
_ENOUGH_ANSWERS = 3000
_CORRELATION_ERROR = 0.1  # what counts as a standard error of a correlation or of a group's mean
_SETTLING_SWEEPS, _PLAIN_ITERATIONS = 3, 2
_DAMPING, _MEMORY, _LONGEST_LEAP, _CLEAR_MOVE = 0.8, 5, 0.5, 0.05
# A fit that takes longer than this is creeping along a level ridge, so its tolerance then grows.
_USUAL_ITERATIONS = 30


class LevelFit(NamedTuple):
    """The parameters, on scales where each skill has mean 0 and variance 1 in the whole sample."""

    parameters: Parameters
    groups: SkillDistribution
    correlation_errors: Floats
    sums: Sums
    """The derivatives at the estimates."""
    n_iterations: int
    converged: bool


def estimate(
    answers: StepOutcomes,
    model: ItemLayout,
    start: Parameters | None = None,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> LevelFit:
    """Fit `model`. Groups have their own means, and share their covariance."""
    n_skills, n_persons = model.q.shape[1], answers.weights.sum()
    stride = answers.table.nnz // (_ENOUGH_ANSWERS * len(model.q))
    if start is None and stride > 3:
        part = answers.take(slice(None, None, stride))
        part = replace(part, groups=np.zeros_like(part.groups))
        start = estimate(part, model, None, ROUGH).parameters if part.weights.any() else None
    shares = np.bincount(answers.groups, answers.weights) / n_persons
    items = model.first_guess(answers.counts) if start is None else model.resume(start)
    correlations = first_correlations(n_skills) if start is None else start.correlations
    state = _State(items, correlations, np.zeros((len(shares), n_skills)))
    leniency = np.sqrt(max(answers.counts.sum() / len(model.q) / _ENOUGH_ANSWERS, 1))

    sweep, accelerator = answers.sweeper(), _Accelerator()
    with one_blas_thread():
        for _ in range(_SETTLING_SWEEPS):
            sweep(model.steps(items.coordinates), state.population)
        for iteration in range(max_iterations):
            sums = sweep(model.steps(state.items.coordinates), state.population)
            items, length = model.improve(state.items, sums)
            if not model.exploratory:
                correlations = improve_correlations(state.correlations, sums, n_persons)
            means = improve_means(state.means, state.correlations, sums, shares)
            moved = abs(np.append(correlations - state.correlations, means - state.means)).max()
            length = max(length / leniency, moved / _CORRELATION_ERROR)
            if converged := length < tolerance * max(1, iteration / _USUAL_ITERATIONS):
                break
            here, there = state.flatten(), _State(items, correlations, means).flatten()
            state = state.like(accelerator.next(here, there - here, length))
    parameters = model.parameters(state.items.coordinates, state.correlations)
    errors = correlation_errors(state.correlations, sums, n_persons)
    on_whole = _on_whole(parameters, state.population, shares)
    return LevelFit(*on_whole, errors, sums, iteration + 1, bool(converged))


class _State(NamedTuple):
    """All that is estimated. Any mixture of flattened states is a valid one."""

    items: ItemEstimates
    correlations: Floats
    means: Floats

    @property
    def population(self) -> SkillDistribution:
        return SkillDistribution(self.means, np.tile(self.correlations, (len(self.means), 1, 1)))

    def flatten(self) -> Floats:
        parts = *self.items, of_matrix(np.log, self.correlations), self.means
        return np.concatenate([part.ravel() for part in parts])

    def like(self, flat: Floats) -> "_State":
        own = *self.items, self.correlations, self.means
        pieces = np.split(flat, np.cumsum([part.size for part in own[:-1]]))
        *items, log, means = (new.reshape(old.shape) for new, old in zip(pieces, own, strict=True))
        return _State(ItemEstimates(*items), standardize(of_matrix(np.exp, log)), means)


class _Accelerator:
    """Goes to the mixture of the recent points whose moves come nearest to cancelling out."""

    def __init__(self) -> None:
        self.recent: list[tuple[Floats, Floats]] = []
        self.lengths: list[float] = []

    def next(self, point: Floats, move: Floats, length: float) -> Floats:
        if len(self.lengths) <= _PLAIN_ITERATIONS or length > 1.5 * self.lengths[-1]:
            self.recent = []
        self.lengths.append(length)
        self.recent = [*self.recent[-_MEMORY:], (point, move)]
        points, moves = np.diff(self.recent, axis=0).swapaxes(0, 1)
        products = moves @ moves.T
        products += np.diag(1e-4 * products.diagonal() + 1e-14)
        leap = np.linalg.solve(products, moves @ move) @ (points + _DAMPING * moves)
        step = _DAMPING * move - leap / max(1, abs(leap).max() / _LONGEST_LEAP)
        # Moves also cancel out at a saddle, so the mixture may never overrule a clear one.
        return point + np.where((step * move < 0) & (abs(move) > _CLEAR_MOVE), move, step)


def _on_whole(
    parameters: Parameters, groups: SkillDistribution, shares: Floats
) -> tuple[Parameters, SkillDistribution]:
    """The same model, with each skill's variance 1 in the whole and not within the groups."""
    covariance = parameters.correlations + groups.means.T * shares @ groups.means
    spreads = np.sqrt(covariance.diagonal())
    slopes, correlations = parameters.slopes * spreads, standardize(covariance)
    groups = SkillDistribution(
        groups.means / spreads, groups.covariances / np.outer(spreads, spreads)
    )
    return replace(parameters, slopes=slopes, correlations=correlations), groups
