"""The uniform structure: each attribute is mastered by half, whatever the others."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.structures.base import AttributeStructure


class Uniform(AttributeStructure):
    """All profiles are equally common, so there is nothing to estimate."""

    n_parameters = 0

    def start(self, generator: np.random.Generator | None) -> Floats:
        return np.zeros(0)

    def proportions(self, parameters: Floats) -> Floats:
        return np.full(len(self.profiles), 1 / len(self.profiles))

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        return parameters

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return proposal

    def differentiate(self, parameters: Floats, by_class: Floats) -> Floats:
        return by_class[..., :0]

    def jacobian(self) -> Floats:
        return np.zeros((0, 0))

    def names(self, attributes: Sequence[object]) -> list[tuple[str, object]]:
        return []

    def reorder(self, parameters: Floats, columns: Integers) -> Floats:
        return parameters
