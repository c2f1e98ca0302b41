"""Draws of a model's parameters, and the diagnosis that is averaged over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.chains.persons import bit_values, cell_edges, start_persons, visit_profiles
from qml.engine.chains.population import ABILITY_WEIGHTS
from qml.engine.measurement.dina import DINAItems
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import binary_probabilities, class_posterior, row_blocks
from qml.parallel import side_by_side
from qml.profiles import in_binary, prerequisite_pairs

MOST_PROFILES_TO_SUM = 512
"""With more profiles than this, a sum over all of them under every draw takes too long."""

_SWEEPS_A_DRAW, _PERSONS_A_THREAD = 6, 32


def spread_evenly(n_draws: int, most: int) -> list[int]:
    """The indices of at most so many of the draws, from all over the chains."""
    return np.linspace(0, n_draws - 1, min(most, n_draws)).round().astype(int).tolist()


@dataclass(frozen=True, eq=False)
class ParameterDraws:
    """Draws from the posterior of a G-DINA model, with steps and attributes in the fit's order.

    Attributes
    ----------
    items, attributes : int arrays
        Their indices in the Q-matrix. With partial credit, each step is an item.
    success : array of shape (n_draws, n_cells)
        The probability of a right answer in each item's reduced classes, numbered in binary.
    rates : array of shape (n_draws, n_attributes, n_abilities)
        The probability of mastery, for a person who has the attribute's prerequisites. A model of
        growth has two more axes after the first: the occasion, and the state on the one before.
    error : float
        The Monte Carlo error of a probability of mastery, which 99% of the persons stay within.
    disagreement : array of shape (n_attributes,), or None
        The share of verdicts on which two chains differ most, in the Q-matrix's order.
    """

    items: Integers
    attributes: Integers
    success: Floats
    rates: Floats
    error: float
    disagreement: Floats | None = None

    def __len__(self) -> int:
        return len(self.success)

    def take(self, draws: Sequence[int]) -> Self:
        """These draws alone."""
        return replace(self, success=self.success[draws], rates=self.rates[draws])

    def passing(self, items: ItemSet, profiles: Integers) -> Floats:
        """The mean probability of passing each step (step, class), in the Q-matrix's order."""
        cells = self._cells(items.q, profiles)
        return self.success.mean(axis=0, dtype=float)[cells[np.argsort(self.items)]]

    def class_shares(self, profiles: Integers) -> Floats:
        """The mean share of each class."""
        return sum(self._shares(profiles), np.zeros(len(profiles))) / len(self)

    def posterior_blocks(
        self, codes: Integers, items: ItemSet, profiles: Integers
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows: their slice, and the mean over the draws of ``P(c | x, draw)``."""
        codes = items.scoring.step_codes(codes)
        average = (
            self._sum if len(profiles) <= MOST_PROFILES_TO_SUM or len(self) == 1 else self._visit
        )
        for rows in row_blocks(len(codes), max(int(items.q.sum()), 2 ** items.q.shape[1])):
            totals = average(np.ascontiguousarray(codes[rows][:, self.items]), items.q, profiles)
            totals /= totals.sum(axis=1, keepdims=True)
            yield rows, totals

    def _cells(self, q: Integers, profiles: Integers) -> Integers:
        q = q[self.items][:, self.attributes]
        return cell_edges(q)[:-1, None] + bit_values(q) @ profiles[:, self.attributes].T

    def _shares(self, profiles: Integers) -> Iterator[Floats]:
        """Yield each draw's shares of the classes. A blocked attribute is surely lacking."""
        profiles = profiles[:, self.attributes].astype(float)
        lacking = 1.0 - profiles
        for first, then in prerequisite_pairs(profiles):
            lacking[:, then] *= profiles[:, first]
        for rates in self.rates.astype(float):
            yield np.exp(profiles @ np.log(rates) + lacking @ np.log1p(-rates)) @ ABILITY_WEIGHTS

    def _sum(self, codes: Integers, q: Integers, profiles: Integers) -> Floats:
        """Exactly, profile by profile."""
        cells, totals = self._cells(q, profiles), np.zeros((len(codes), len(profiles)))
        for success, shares in zip(self.success, self._shares(profiles), strict=True):
            totals += class_posterior(codes, binary_probabilities(success[cells]), shares)
        return totals

    def _visit(self, codes: Integers, q: Integers, profiles: Integers) -> Floats:
        """By a chain for each person, from random numbers that are always the same."""
        q, profiles = q[self.items][:, self.attributes], profiles[:, self.attributes]
        shape, pairs = (len(self), _SWEEPS_A_DRAW, 1, q.shape[1] + 1), prerequisite_pairs(profiles)
        uniforms = np.random.Generator(np.random.PCG64(0)).random(shape)
        parameters = self.success.astype(float), self.rates.astype(float)
        # A last column takes the profiles that prerequisites rule out.
        columns = np.full(2 ** q.shape[1], len(profiles))
        columns[in_binary(profiles)] = np.arange(len(profiles))
        visits = np.zeros((len(codes), len(profiles) + 1))

        def visit(first: int) -> None:
            rows = slice(first, first + _PERSONS_A_THREAD)
            persons = start_persons(codes[rows], q, pairs)
            visit_profiles(persons, *parameters, uniforms, columns, visits[rows])

        side_by_side(visit, range(0, len(codes), _PERSONS_A_THREAD))
        return visits[:, :-1]


@dataclass(frozen=True, eq=False)
class GuessSlipDraws:
    """The same for a model of guesses and slips, in the Q-matrix's order.

    Attributes
    ----------
    success : array of shape (n_draws, n_parameters)
        Of the items `as_sampled`.
    proportions : array of shape (n_draws, n_classes)
    """

    success: Floats
    proportions: Floats

    disagreement = None  # these chains all keep to the maximum that EM found

    def __len__(self) -> int:
        return len(self.success)

    def take(self, draws: Sequence[int]) -> Self:
        return replace(self, success=self.success[draws], proportions=self.proportions[draws])

    def passing(self, items: ItemSet, profiles: Integers) -> Floats:
        items = cast(DINAItems, items).as_sampled()
        return items.cell_probabilities(self.success.mean(axis=0))[items.cells]

    def class_shares(self, profiles: Integers) -> Floats:
        return self.proportions.mean(axis=0, dtype=float)

    def posterior_blocks(
        self, codes: Integers, items: ItemSet, profiles: Integers
    ) -> Iterator[tuple[slice, Floats]]:
        items = cast(DINAItems, items).as_sampled()
        for rows in row_blocks(len(codes), self.proportions.shape[1]):
            totals = np.zeros((len(codes[rows]), self.proportions.shape[1]))
            for success, shares in zip(self.success, self.proportions.astype(float), strict=True):
                probabilities = items.category_probabilities(success)
                totals += class_posterior(codes[rows], probabilities, shares)
            yield rows, totals / len(self)


Draws = ParameterDraws | GuessSlipDraws
