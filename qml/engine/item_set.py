"""The measurement model of the G-DINA family: binary items, each under its own item model."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from qml.arrays import Booleans, Floats, Integers, distinct_rows
from qml.compiled import compiled
from qml.engine.items import ITEM_MODELS
from qml.engine.items.base import ItemModel, by_cell
from qml.engine.latent import INERTIA, short_of_the_edge, within_bounds
from qml.engine.patterns import RIGHT, WRONG, binary_factors
from qml.profiles import all_profiles, reduced_classes


class ItemSet:
    """A `Measurement` whose parameters are the probabilities of all items' reduced classes.

    Parameters
    ----------
    q : int array of shape (n_items, n_attributes)
    profiles : int array of shape (n_classes, n_attributes)
    item_models : sequence of str
        One key of `ITEM_MODELS` for each item.
    monotone : bool
    prior : pair of floats, optional
        The shapes of a Beta prior on guesses and slips. Classes between take a blend of the two.

    Attributes
    ----------
    cells : int array of shape (n_items, n_classes)
        Where each item's probability for each class stands in the parameters.
    edges : int array of shape (n_items + 1,)
        Where each item's parameters begin and end.
    imagined : array of shape (2, n_cells), or None without a prior
        The prior, as numbers of wrong and right answers.
    """

    def __init__(
        self,
        q: Integers,
        profiles: Integers,
        item_models: Sequence[str],
        monotone: bool = False,
        prior: Sequence[float] | None = None,
    ) -> None:
        self.q, self.monotone, self.prior = q, monotone, prior
        self.sizes = q.sum(axis=1, dtype=np.int64)
        self.edges = np.concatenate([[0], np.cumsum(2**self.sizes)])
        self.cells = self.edges[:-1, None] + reduced_classes(q, profiles)
        self.models = [ITEM_MODELS[name] for name in item_models]
        self._item_of_cell = np.repeat(np.arange(len(q)), 2**self.sizes)
        self._inertia = np.full(self.edges[-1], INERTIA)
        self.imagined = None if prior is None else self._imagine(*prior)

    @cached_property
    def possible(self) -> Booleans:
        """Whether some profile falls in each cell. Prerequisites leave some of them empty."""
        possible = np.zeros(self.edges[-1], bool)
        possible[self.cells] = True
        return possible

    @cached_property
    def n_parameters(self) -> int:
        return int(self.count_parameters().sum())

    def count_parameters(self) -> Integers:
        """The number of free parameters of each item."""
        items = zip(self.models, self.sizes.tolist(), strict=True)
        return np.minimum(
            [model.count_parameters(size) for model, size in items],
            np.add.reduceat(self.possible, self.edges[:-1], dtype=np.int64),
        )

    def start(self, generator: np.random.Generator | None) -> Floats:
        """Probabilities that rise with mastery, so that attributes keep their direction."""
        guess, slip, bend = 0.2, 0.2, 1.0
        if generator is not None:
            draws = generator.random((3, len(self.sizes)))[:, self._item_of_cell]
            guess, slip, bend = (
                0.05 + 0.3 * draws[0],
                0.05 + 0.3 * draws[1],
                9 ** (2 * draws[2] - 1),
            )
        rising = guess + (1 - slip - guess) * self._share_mastered**bend
        return self.fit(rising, np.ones_like(rising), rising)

    def factors(self, parameters: Floats) -> Floats:
        return binary_factors(parameters[self.cells])

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        return self.fit(*self.tally(counts, parameters), parameters)

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return within_bounds(short_of_the_edge(proposal, anchor))

    def tally(self, counts: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        """The right answers and all answers in each cell, with those that the prior imagines."""
        right, total = INERTIA * parameters, self._inertia.copy()
        _pool(np.ascontiguousarray(counts), self.cells, right, total)
        if self.imagined is not None:
            right += self.imagined[RIGHT]
            total += self.imagined[RIGHT] + self.imagined[WRONG]
        return right, total

    def fit(self, right: Floats, total: Floats, current: Floats) -> Floats:
        """The probabilities that best explain `right` answers of `total` in each cell."""
        if len(self._groups) == 1:
            return within_bounds(self._groups[0][0].maximize(right, total, current))
        fitted = np.empty_like(current)
        for model, cells in self._groups:
            fitted[cells] = model.maximize(right[cells], total[cells], current[cells])
        return within_bounds(fitted)

    def log_prior(self, parameters: Floats) -> float:
        """The log-density of the prior, up to a constant."""
        if self.imagined is None:
            return 0.0
        wrong, right = self.imagined
        return float(wrong @ np.log1p(-parameters) + right @ np.log(parameters))

    def by_item(self, values: Floats) -> list[Floats]:
        """Split values by reduced class into one array for each item."""
        edges = self.edges.tolist()
        return [values[first:last] for first, last in pairwise(edges)]

    def jacobians(self, parameters: Floats) -> list[Floats]:
        """For each item, the derivative of its probabilities by its free parameters."""
        jacobians = [
            model.jacobian(probabilities)
            for model, probabilities in zip(self.models, self.by_item(parameters), strict=True)
        ]
        if self.possible.all():
            return jacobians
        return [
            jacobian[:, jacobian[possible].any(axis=0)] * possible[:, None]
            for jacobian, possible in zip(jacobians, self.by_item(self.possible), strict=True)
        ]

    def class_kinds(self) -> tuple[Integers, Integers]:
        """One class of each kind that the items can tell apart, and each class's kind."""
        return distinct_rows(self._pools()[self.cells].T.astype(np.int32, order="C"))

    def on_classes(self, classes: Integers) -> Self:
        """The same items and parameters, with factors and counts for these classes only."""
        narrowed = copy(self)
        narrowed.cells = self.cells.take(classes, axis=1)
        return narrowed

    @cached_property
    def _groups(self) -> list[tuple[ItemModel, Integers]]:
        """The items of each model, and their cells."""
        groups = []
        for model in dict.fromkeys(self.models):
            members = np.array([other is model for other in self.models])
            cells = np.flatnonzero(members[self._item_of_cell])
            groups.append((model(self.sizes[members], self.monotone), cells))
        return groups

    @cached_property
    def _share_mastered(self) -> Floats:
        return by_cell(self.sizes, lambda size: all_profiles(size).sum(axis=1) / size)

    def _pools(self) -> Integers:
        """For each cell, a number that it shares with the cells of the same probability."""
        items = zip(self.models, self.sizes.tolist(), strict=True)
        pools = np.concatenate([model.pools(size) for model, size in items])
        return pools + self.edges[self._item_of_cell]

    def _imagine(self, errors: float, successes: float) -> Floats:
        # A shared probability is a guess or a slip, and takes its prior once, at that end.
        pools, share = self._pools(), self._share_mastered
        carries = ((np.bincount(pools)[pools] == 1) | (share % 1 == 0)) & self.possible
        right = errors - 1 + (successes - errors) * share
        return np.array([errors + successes - 2 - right, right]) * carries


@compiled
def _pool(counts: Floats, cells: Integers, right: Floats, total: Floats) -> None:
    """Add counts by item, code and class to the right answers and all answers of each cell."""
    for item in range(cells.shape[0]):
        for member in range(cells.shape[1]):
            cell = np.uint64(cells[item, member])
            right[cell] += counts[item, RIGHT, member]
            total[cell] += counts[item, RIGHT, member] + counts[item, WRONG, member]
