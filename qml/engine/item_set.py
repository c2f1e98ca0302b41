"""The measurement model of the G-DINA family: binary items, each under its own item model."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.items import ITEM_MODELS
from qml.engine.latent import short_of_the_edge, within_bounds
from qml.engine.patterns import RIGHT, WRONG, binary_factors
from qml.profiles import all_profiles, reduced_classes

# A reduced class that nobody is in keeps its probability, through this many imagined persons.
_INERTIA = 1e-10


class ItemSet:
    """A `Measurement` whose parameters are the probabilities of all items' reduced classes.

    Parameters
    ----------
    q : int array of shape (n_items, n_attributes)
    profiles : int array of shape (n_classes, n_attributes)
    item_models : sequence of str
        One key of `ITEM_MODELS` for each item.

    Attributes
    ----------
    cells : int array of shape (n_items, n_classes)
        Where each item's probability for each class stands in the parameters.
    edges : int array of shape (n_items + 1,)
        Where each item's parameters begin and end.
    """

    def __init__(self, q: Integers, profiles: Integers, item_models: Sequence[str]) -> None:
        self.sizes = q.sum(axis=1, dtype=np.int64)
        self.edges = np.concatenate([[0], np.cumsum(2**self.sizes)])
        self.cells = self.edges[:-1, None] + reduced_classes(q, profiles)
        self.models = [ITEM_MODELS[name] for name in item_models]
        self.n_parameters = sum(
            model.count_parameters(size)
            for model, size in zip(self.models, self.sizes.tolist(), strict=True)
        )
        self._item_of_cell = np.repeat(np.arange(len(q)), 2**self.sizes)
        self._groups = []
        for model in dict.fromkeys(self.models):
            members = np.array([other is model for other in self.models])
            cells = np.flatnonzero(members[self._item_of_cell])
            self._groups.append((model(self.sizes[members]), cells))

    def start(self, generator: np.random.Generator | None) -> Floats:
        """Probabilities that rise with mastery, so that attributes keep their direction."""
        share = np.concatenate([all_profiles(size).mean(axis=1) for size in self.sizes.tolist()])
        guess, slip, bend = 0.2, 0.2, 1.0
        if generator is not None:
            draws = generator.random((3, len(self.sizes)))[:, self._item_of_cell]
            guess, slip, bend = (
                0.05 + 0.3 * draws[0],
                0.05 + 0.3 * draws[1],
                9 ** (2 * draws[2] - 1),
            )
        rising = guess + (1 - slip - guess) * share**bend
        return self._fit(rising, np.ones_like(rising), rising)

    def factors(self, parameters: Floats) -> Floats:
        return binary_factors(parameters[self.cells])

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        right = self.pool(counts[:, RIGHT])
        total = right + self.pool(counts[:, WRONG])
        return self._fit(right + _INERTIA * parameters, total + _INERTIA, parameters)

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return within_bounds(short_of_the_edge(proposal, anchor))

    def pool(self, by_class: Floats) -> Floats:
        """Sum values of shape (n_items, n_classes) within reduced classes."""
        return np.bincount(self.cells.ravel(), by_class.ravel(), self.edges[-1])

    def by_item(self, by_cell: Floats) -> list[Floats]:
        """Split values by reduced class into one array for each item."""
        return np.split(by_cell, self.edges[1:-1])

    def jacobians(self, parameters: Floats) -> list[Floats]:
        """For each item, the derivative of its probabilities by its free parameters."""
        return [
            model.jacobian(probabilities)
            for model, probabilities in zip(self.models, self.by_item(parameters), strict=True)
        ]

    def _fit(self, right: Floats, total: Floats, current: Floats) -> Floats:
        if len(self._groups) == 1:
            return within_bounds(self._groups[0][0].maximize(right, total, current))
        fitted = np.empty_like(current)
        for model, cells in self._groups:
            fitted[cells] = model.maximize(right[cells], total[cells], current[cells])
        return within_bounds(fitted)
