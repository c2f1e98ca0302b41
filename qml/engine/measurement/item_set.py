"""The measurement model of the G-DINA family: pseudo-items, each under its own item model."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from qml.arrays import Booleans, Floats, Integers, distinct_rows
from qml.compiled import compiled
from qml.engine.bounds import LEAST_PRIOR_STRENGTH, short_of_the_edge, within_bounds
from qml.engine.items import NAMED_MODELS
from qml.engine.items.base import ItemModel, by_cell
from qml.engine.measurement.scoring import Scoring
from qml.engine.order import Order
from qml.engine.patterns import RIGHT, WRONG
from qml.profiles import all_profiles, reduced_classes


class Derivative(NamedTuple):
    """Some probabilities, and how they depend on the free parameters."""

    probabilities: Floats
    columns: slice
    """The free parameters that bear on them."""
    jacobian: Floats
    """By probability and by those parameters."""


def shares_lacking(q: Integers, profiles: Integers) -> Floats:
    """The share of each q-vector's attributes that each profile lacks (..., profile)."""
    return q.astype(float) @ (1.0 - profiles.T) / q.sum(axis=-1, keepdims=True)


class ItemSet:
    """A measurement model whose parameters are the probabilities of all reduced classes.

    A *cell* is one reduced class of one pseudo-item.

    Parameters
    ----------
    q : int array of shape (n_pseudo_items, n_attributes)
    profiles : int array of shape (n_classes, n_attributes)
    item_models : sequence of str
        One key of `NAMED_MODELS` for each row of `q`.
    monotone : bool
    prior : pair of floats, optional
        The shapes of a Beta prior on guesses and slips. Classes between take a blend of the two.
    scoring : Scoring, optional
        By default each row of `q` is a binary item.

    Attributes
    ----------
    cells : int array of shape (n_steps, n_classes)
        The cell that holds each class's probability of passing each step.
    edges : int array of shape (n_pseudo_items + 1,)
        Where each pseudo-item's parameters begin and end.
    """

    least_information = 1e-24
    """With less than this, a parameter counts as having none."""

    def __init__(
        self,
        q: Integers,
        profiles: Integers,
        item_models: Sequence[str],
        monotone: bool = False,
        prior: Sequence[float] | None = None,
        scoring: Scoring | None = None,
    ) -> None:
        self.q, self.profiles, self.monotone, self.prior = q, profiles, monotone, prior
        self.scoring = scoring or Scoring(np.ones(len(q), int))
        self.sizes = q.sum(axis=1, dtype=np.int64)
        self.edges = np.concatenate([[0], np.cumsum(2**self.sizes)])
        self.cells = self.edges[:-1, None] + reduced_classes(q, profiles)
        self.models = [NAMED_MODELS[name] for name in item_models]
        self._owners = np.repeat(np.arange(len(q)), 2**self.sizes)
        self._least_total = np.full(self.edges[-1], LEAST_PRIOR_STRENGTH)

    @cached_property
    def possible(self) -> Booleans:
        """Whether some profile falls in each cell. Prerequisites leave some of them empty."""
        possible = np.zeros(self.edges[-1], bool)
        possible[self.cells] = True
        return possible

    @cached_property
    def n_parameters(self) -> int:
        """The number of free parameters, which may be fewer than the vector holds."""
        return int(self.count_parameters().sum())

    @cached_property
    def pseudo_counts(self) -> Floats | None:
        """The prior as numbers of wrong and right answers (2, cell), or None without one."""
        if self.prior is None:
            return None
        errors, successes = self.prior
        # A shared probability is a guess or a slip, and takes its prior once, at that end.
        pools, share = self._pools(), self._share_mastered
        carries = ((np.bincount(pools)[pools] == 1) | (share % 1 == 0)) & self.possible
        right = errors - 1 + (successes - errors) * share
        return np.array([errors + successes - 2 - right, right]) * carries

    @cached_property
    def lacking(self) -> Floats:
        """The share of each step's attributes that each class lacks."""
        return shares_lacking(self.q, self.profiles)

    def count_parameters(self) -> Integers:
        """The number of free parameters of each pseudo-item."""
        items = zip(self.models, self.sizes.tolist(), strict=True)
        return np.minimum(
            [model.count_parameters(size) for model, size in items],
            np.add.reduceat(self.possible, self.edges[:-1], dtype=np.int64),
        )

    def start(self, generator: np.random.Generator | None) -> Floats:
        """Probabilities that rise with mastery, so that attributes keep their direction."""
        guess, slip, power = 0.2, 0.2, 1.0
        if generator is not None:
            draws = generator.random((3, len(self.sizes)))[:, self._owners]
            (guess, slip), power = 0.05 + 0.3 * draws[:2], 9 ** (2 * draws[2] - 1)
        rising = guess + (1 - slip - guess) * self._share_mastered**power
        return self.fit(rising, np.ones_like(rising), rising)

    def coin_flips(self) -> Floats:
        """Parameters under which every class passes every step half of the time."""
        return np.full(self.edges[-1], 0.5)

    def cell_probabilities(self, parameters: Floats) -> Floats:
        """The probability of passing in each cell."""
        return parameters

    def category_probabilities(self, parameters: Floats) -> Floats:
        """The probability of each code, of shape (n_items, n_codes, n_classes)."""
        return self.scoring.category_probabilities(self.cell_probabilities(parameters)[self.cells])

    def expected_scores(self, parameters: Floats) -> Floats:
        """Of shape (n_items, n_classes)."""
        return np.arange(self.scoring.no_answer) @ self.category_probabilities(parameters)[:, :-1]

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        """The M-step, from expected counts by item, code and class."""
        return self.fit(*self.tally(counts, parameters), parameters)

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        """Make an extrapolation from `anchor` valid for an E-step."""
        return within_bounds(short_of_the_edge(proposal, anchor))

    def tally(self, counts: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        """The right answers and all answers in each cell, with the prior's pseudo-counts."""
        right = LEAST_PRIOR_STRENGTH * self.cell_probabilities(parameters)
        total = self._least_total.copy()
        _pool(np.ascontiguousarray(self.scoring.step_counts(counts)), self.cells, right, total)
        if self.pseudo_counts is not None:
            right[: len(parameters)] += self.pseudo_counts[RIGHT]
            total[: len(parameters)] += self.pseudo_counts[RIGHT] + self.pseudo_counts[WRONG]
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
        if self.pseudo_counts is None:
            return 0.0
        wrong, right = self.pseudo_counts
        return float(wrong @ np.log1p(-parameters) + right @ np.log(parameters))

    def split(self, values: Floats) -> list[Floats]:
        """Values by parameter, as one array for each pseudo-item."""
        return [values[first:last] for first, last in pairwise(self.edges.tolist())]

    def derivatives(self, parameters: Floats) -> list[Derivative]:
        """Those of each pseudo-item's probabilities."""
        derivatives, last, has_empty_cells = [], 0, not self.possible.all()
        for model, probabilities, possible in zip(
            self.models, self.split(parameters), self.split(self.possible), strict=True
        ):
            jacobian = model.jacobian(probabilities)
            if has_empty_cells:
                jacobian = jacobian[:, jacobian[possible].any(axis=0)] * possible[:, None]
            first, last = last, last + jacobian.shape[1]
            derivatives.append(Derivative(probabilities, slice(first, last), jacobian))
        return derivatives

    def step_derivatives(self, parameters: Floats) -> list[tuple[Integers, Derivative]]:
        """For each step, which of its probabilities each class takes, and their derivative."""
        groups = self.cells - self.edges[:-1, None]
        return list(zip(groups, self.derivatives(parameters), strict=True))

    def prior_information(self, parameters: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield some free parameters, and minus the Hessian of the log-prior by them."""
        if self.pseudo_counts is not None:
            wrong, right = self.pseudo_counts
            by_cell = self.split(wrong / (1 - parameters) ** 2 + right / parameters**2)
            for part, own in zip(self.derivatives(parameters), by_cell, strict=True):
                yield part.columns, part.jacobian.T * own @ part.jacobian

    def held_fixed(self, parameters: Floats) -> Integers:
        """The free parameters that the others' standard errors take as known: as in R, none."""
        return np.zeros(0, int)

    def uninformed(self, unanswered: Booleans) -> Booleans:
        """Which pseudo-items belong to the `unanswered` items."""
        uninformed = np.zeros(len(self.sizes), bool)
        uninformed[self._owners[self.cells[unanswered[self.scoring.step_items]]]] = True
        return uninformed

    def indices_in(self, other: "ItemSet", order: Order) -> Integers:
        """Where each parameter stands in `other`, which is this model taken in `order`."""
        steps = np.argsort(order.items[other.scoring.step_items], kind="stable")
        indices = np.zeros(self.edges[-1], int)
        indices[self.cells[:, order.of_classes(self.cells.shape[1])]] = other.cells[steps]
        return indices

    def class_kinds(self) -> tuple[Integers, Integers]:
        """One class of each kind that the items can tell apart, and each class's kind."""
        return distinct_rows(self._pools()[self.cells].T.astype(np.int32, order="C"))

    def on_classes(self, classes: Integers) -> Self:
        """The same items and parameters, with probabilities and counts for these classes only."""
        narrowed = copy(self)
        narrowed.cells, narrowed.pseudo_counts = self.cells.take(classes, 1), self.pseudo_counts
        return narrowed

    @cached_property
    def _groups(self) -> list[tuple[ItemModel, Integers]]:
        """The pseudo-items of each model, and their cells."""
        groups = []
        for model in dict.fromkeys(self.models):
            members = np.array([other is model for other in self.models])
            cells = np.flatnonzero(members[self._owners])
            groups.append((model(self.sizes[members], self.monotone), cells))
        return groups

    @cached_property
    def _share_mastered(self) -> Floats:
        return by_cell(self.sizes, lambda size: all_profiles(size).sum(axis=1) / size)

    def _pools(self) -> Integers:
        """For each cell, a number that it shares with the cells of the same probability."""
        items = zip(self.models, self.sizes.tolist(), strict=True)
        pools = np.concatenate([model.pools(size) for model, size in items])
        return pools + self.edges[self._owners]


@compiled
def _pool(counts: Floats, cells: Integers, right: Floats, total: Floats) -> None:
    """Add counts by step, outcome and class to the right answers and all answers of each cell."""
    for step in range(cells.shape[0]):
        for member in range(cells.shape[1]):
            cell = np.uint64(cells[step, member])
            right[cell] += counts[step, RIGHT, member]
            total[cell] += counts[step, RIGHT, member] + counts[step, WRONG, member]
