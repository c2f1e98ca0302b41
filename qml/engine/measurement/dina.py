"""DINA under any rule for the ideal response: the measurement of the step and strategy models."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.bounds import BOUND, short_of_the_edge, within_bounds
from qml.engine.measurement.item_set import Derivative, ItemSet
from qml.engine.measurement.scoring import Scoring, SequentialScoring
from qml.engine.patterns import RIGHT
from qml.profiles import all_profiles


def flip_slips(parameters: Floats) -> Floats:
    """Turn pairs of guess and slip (last axis) into pairs of probabilities of success, or back."""
    flipped = parameters.copy()
    flipped[..., 1::2] = 1 - parameters[..., 1::2]
    return flipped


class DINAItems(ItemSet):
    """DINA pseudo-items whose one attribute is the ideal response: ``P = g^(1 - η) (1 - s)^η``.

    Parameters
    ----------
    lacking : array of shape (n_steps, n_classes)
        The share of a step's attributes that each class lacks. η is 1 where it lacks none.
    prior, scoring
        As for `ItemSet`.
    pseudo_items : int array of shape (n_steps, n_classes), optional
        Whose guess and slip apply. By default each step has its own.
    """

    least_information = 1e-12

    def __init__(
        self,
        lacking: Floats,
        prior: Sequence[float] | None = None,
        scoring: Scoring | None = None,
        pseudo_items: Integers | None = None,
    ) -> None:
        if pseudo_items is None:
            pseudo_items = np.arange(len(lacking))[:, None]
        size, scoring = pseudo_items.max() + 1, scoring or Scoring(np.ones(len(lacking), int))
        q = np.ones((size, 1), np.int8)
        super().__init__(q, all_profiles(1), ["dina"] * size, False, prior, scoring)
        self.lacking, self.cells = lacking, 2 * pseudo_items + (lacking == 0)
        self.possible = np.ones(2 * size, bool)

    def as_sampled(self) -> "DINAItems":
        """The same model, with the parameters that the sampler draws."""
        return self

    @cached_property
    def governed_cells(self) -> tuple[Integers, Integers]:
        """The cells whose probability each parameter multiplies: edges by parameter, and cells."""
        return np.arange(self.edges[-1] + 1), np.arange(self.edges[-1])

    def start(self, generator: np.random.Generator | None) -> Floats:
        if generator is None:
            return flip_slips(np.full(self.edges[-1], 0.2))
        return flip_slips(generator.uniform(0.05, 0.35, self.edges[-1]))

    def step_derivatives(self, parameters: Floats) -> list[tuple[Integers, Derivative]]:
        derivatives = []
        for cells in self.cells:
            own = slice(int(cells.min()), int(cells.max()) + 1)
            derivative = Derivative(parameters[own], own, np.eye(own.stop - own.start))
            derivatives.append((cells - own.start, derivative))
        return derivatives

    def held_fixed(self, parameters: Floats) -> Integers:
        """Those at a bound, whose scores do not average zero, and would pass for a trade-off."""
        return np.flatnonzero(np.minimum(parameters, 1 - parameters) < 1.01 * BOUND)


class CumulativeDINA(DINAItems):
    """Sequential DINA whose parameters are the probabilities of scoring at least so high.

    That is the form of Tu et al. (2010). The free parameters, which have the bounds and the prior,
    are still those of passing each step. An item's steps must share their ideal responses.
    """

    scoring: SequentialScoring

    def as_sampled(self) -> DINAItems:
        return DINAItems(self.lacking, self.prior, self.scoring)

    def start(self, generator: np.random.Generator | None) -> Floats:
        return self._reaching(super().start(generator))

    def cell_probabilities(self, parameters: Floats) -> Floats:
        return self.scoring.passing(parameters.reshape(-1, 2)).ravel()

    def category_probabilities(self, parameters: Floats) -> Floats:
        return self.scoring.from_reaching(parameters[self.cells])

    def coin_flips(self) -> Floats:
        return self._reaching(super().coin_flips())

    def fit(self, right: Floats, total: Floats, current: Floats) -> Floats:
        return self._reaching(super().fit(right, total, current))

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        by_score = (self.scoring.from_reaching(one.reshape(-1, 2)) for one in (proposal, anchor))
        by_step = self.scoring.step_counts(short_of_the_edge(*by_score))
        return self._reaching(within_bounds(by_step[:, RIGHT] / by_step.sum(axis=1)))

    def log_prior(self, parameters: Floats) -> float:
        return super().log_prior(self.cell_probabilities(parameters)) if self.prior else 0.0

    def prior_information(self, parameters: Floats) -> Iterator[tuple[slice, Floats]]:
        return self.as_sampled().prior_information(self.cell_probabilities(parameters))

    def derivatives(self, parameters: Floats) -> list[Derivative]:
        passing, items = self.split(self.cell_probabilities(parameters)), self.scoring.step_items
        derivatives, firsts = [], np.searchsorted(items, items).tolist()
        for step, (first, reaching) in enumerate(zip(firsts, self.split(parameters), strict=True)):
            jacobian = np.hstack([np.diag(reaching / one) for one in passing[first : step + 1]])
            derivatives.append(Derivative(reaching, slice(2 * first, 2 * step + 2), jacobian))
        return derivatives

    def step_derivatives(self, parameters: Floats) -> list[tuple[Integers, Derivative]]:
        return super().step_derivatives(self.cell_probabilities(parameters))

    def held_fixed(self, parameters: Floats) -> Integers:
        return super().held_fixed(self.cell_probabilities(parameters))

    def _reaching(self, passing: Floats) -> Floats:
        return self.scoring.reaching(passing.reshape(-1, 2)).ravel()
