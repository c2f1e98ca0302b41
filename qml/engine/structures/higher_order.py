"""The higher-order structure (de la Torre & Douglas, 2004): one ability behind all attributes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.structures.ability_curves import (
    NODES,
    class_proportions,
    derivatives,
    fit_curves,
    tabulate,
)
from qml.engine.structures.base import AttributeStructure
from qml.profiles import in_binary

SLOPE_RANGE = (0.1, 5.0)
# Wide enough for a steep attribute that nineteen persons in twenty have mastered.
INTERCEPT_RANGE = (-10.0, 10.0)


class HigherOrder(AttributeStructure):
    """Given a normal ability, the log-odds of mastery are ``slope * ability + intercept``.

    The parameters are each attribute's slope, and then each attribute's intercept.

    Parameters
    ----------
    profiles : int array of shape (2**n_attributes, n_attributes)
    slopes : {"free", "equal", "unit"}
        A slope for each attribute (2PL), one for all (1PL), or slopes of 1 (Rasch).
    """

    sensitivity = 0.1

    def __init__(
        self, profiles: Integers, slopes: Literal["free", "equal", "unit"] = "free"
    ) -> None:
        super().__init__(profiles)
        size = profiles.shape[1]
        self._owners = np.arange(2 * size)
        self._owners[:size], self.fewest_attributes = {
            "free": (np.arange(size), 3),
            "equal": (0, 2),
            "unit": (-1, 1),
        }[slopes]
        self._jacobian = 1.0 * (self._owners[:, None] == np.unique(self._owners[self._owners >= 0]))
        self.n_parameters = self._jacobian.shape[1]
        self._lowest, self._highest = np.repeat(np.c_[SLOPE_RANGE, INTERCEPT_RANGE], size, axis=1)
        self._binary = in_binary(profiles)
        self._in_binary_order = np.argsort(self._binary)

    def start(self, generator: np.random.Generator | None) -> Floats:
        standard = np.repeat([1.0, 0.0], self.profiles.shape[1])
        if generator is None:
            return standard
        return standard + self._jacobian @ generator.uniform(-0.6, 0.6, self.n_parameters)

    def joint(self, parameters: Floats) -> Floats:
        """The probability of each class and ability together, of shape (n_classes, n_nodes)."""
        _, high, low = tabulate(parameters)
        return (high[:, None] * low).reshape(-1, len(NODES))[self._binary]

    def proportions(self, parameters: Floats) -> Floats:
        return class_proportions(parameters)[self._binary]

    def abilities(self, parameters: Floats) -> Floats:
        joint = self.joint(parameters)
        return joint @ np.column_stack([NODES, NODES**2]) / joint.sum(axis=1, keepdims=True)

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        """One step of Fisher scoring on the classes' counts.

        Treating ability as missing too would be simpler, but takes many times more EM steps.
        """
        in_order = counts[self._in_binary_order]
        return fit_curves(in_order, parameters, self._owners, self._lowest, self._highest)

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return np.minimum(np.maximum(proposal, self._lowest), self._highest)

    def differentiate(self, parameters: Floats, by_class: Floats) -> Floats:
        return by_class @ (derivatives(parameters) @ self._jacobian)[self._binary]

    def jacobian(self) -> Floats:
        return self._jacobian

    def names(self, attributes: Sequence[object]) -> list[tuple[str, object]]:
        return [(kind, attribute) for kind in ("slope", "intercept") for attribute in attributes]

    def reorder(self, parameters: Floats, columns: Integers) -> Floats:
        return parameters.reshape(2, -1)[:, columns].ravel()
