"""Independent attributes: mastering one says nothing about another."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.bounds import short_of_the_edge, within_bounds
from qml.engine.structures.base import AttributeStructure


class Independent(AttributeStructure):
    """The parameters are the attributes' mastery rates."""

    def __init__(self, profiles: Integers) -> None:
        super().__init__(profiles)
        self.n_parameters = profiles.shape[1]
        self._mastered = profiles.astype(float)
        self._lacking = 1 - self._mastered

    def start(self, generator: np.random.Generator | None) -> Floats:
        if generator is None:
            return np.full(self.n_parameters, 0.5)
        return generator.uniform(0.3, 0.7, self.n_parameters)

    def proportions(self, parameters: Floats) -> Floats:
        return np.abs(self._lacking - parameters).prod(axis=1)

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        return within_bounds(counts @ self._mastered / counts.sum())

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return within_bounds(short_of_the_edge(proposal, anchor))

    def differentiate(self, parameters: Floats, by_class: Floats) -> Floats:
        return by_class @ (self.proportions(parameters)[:, None] / (parameters - self._lacking))

    def jacobian(self) -> Floats:
        return np.eye(self.n_parameters)

    def names(self, attributes: Sequence[object]) -> list[tuple[str, object]]:
        return [("mastery_rate", attribute) for attribute in attributes]

    def reorder(self, parameters: Floats, columns: Integers) -> Floats:
        return parameters[columns]
