"""Items that split the classes in two, by any rule: the gate of DINA and of its strategy models."""

from functools import cached_property

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.engine.latent import BOUND, INERTIA, short_of_the_edge, within_bounds
from qml.engine.patterns import RIGHT, WRONG, binary_factors


def equipped_classes(q: Integers, profiles: Integers) -> Booleans:
    """Which profiles have all the attributes of each row of `q`, of shape (..., n_profiles)."""
    return q.astype(float) @ (1.0 - profiles.T) == 0


def flip_slips(parameters: Floats) -> Floats:
    """Turn pairs of guess and slip (last axis) into pairs of chances of success, or back."""
    flipped = parameters.copy()
    flipped[..., 1::2] = 1 - parameters[..., 1::2]
    return flipped


class Gates:
    """A `Measurement` in which the equipped slip and the others guess.

    Parameters
    ----------
    cells : int array of shape (n_gates, n_classes)
        Which parameter governs each class at each gate: twice the pair, plus 1 if equipped.
    pair_items : int array of shape (n_pairs,)
        The item that each pair of guess and slip belongs to, in rising order.

    Notes
    -----
    In this class and its subclasses, the factors are linear in any one parameter.
    """

    def __init__(self, cells: Integers, pair_items: Integers) -> None:
        self.cells, self.pair_items = cells, pair_items
        self.n_parameters = self.n_cells = 2 * len(pair_items)

    def start(self, generator: np.random.Generator | None) -> Floats:
        if generator is None:
            return np.full(self.n_parameters, 0.2)
        return generator.uniform(0.05, 0.35, self.n_parameters)

    def chances(self, parameters: Floats) -> Floats:
        """The chance of success in each cell."""
        return flip_slips(parameters)

    @cached_property
    def governed_cells(self) -> tuple[Integers, Integers]:
        """The cells whose chance each parameter multiplies: edges by parameter, and cells."""
        return np.arange(self.n_cells + 1), np.arange(self.n_cells)

    def factors(self, parameters: Floats) -> Floats:
        return binary_factors(self.chances(parameters)[self.cells])

    def coordinates(self, parameters: Floats) -> tuple[Floats, Booleans]:
        """The derivative by the probabilities that EM keeps in bounds, and which are at a bound."""
        return np.eye(len(parameters)), np.minimum(parameters, 1 - parameters) < 1.01 * BOUND

    def outcomes(self, counts: Floats) -> tuple[Floats, Floats]:
        """The successes and the failures in each cell, from counts by item, code and class."""
        return self.pool(counts[:, RIGHT]), self.pool(counts[:, WRONG])

    def pool(self, by_class: Floats) -> Floats:
        """Sum values of shape (n_gates, n_classes) within cells."""
        return np.bincount(self.cells.ravel(), by_class.ravel(), self.n_cells)

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        right, wrong = self.outcomes(counts)
        chances = (right + INERTIA * flip_slips(parameters)) / (right + wrong + INERTIA)
        return within_bounds(flip_slips(chances))

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return within_bounds(short_of_the_edge(proposal, anchor))
