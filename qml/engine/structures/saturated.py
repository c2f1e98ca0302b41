"""The saturated structure: every class has its own proportion."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.bounds import short_of_the_edge
from qml.engine.structures.base import AttributeStructure
from qml.profiles import profile_index, profile_labels

_SMALLEST_PROPORTION = float(np.finfo(float).eps)


class Saturated(AttributeStructure):
    """Free proportions for the given profiles, which are also the parameters."""

    def __init__(self, profiles: Integers) -> None:
        super().__init__(profiles)
        self.n_parameters = len(profiles) - 1

    def start(self, generator: np.random.Generator | None) -> Floats:
        shares = np.ones(len(self.profiles))
        if generator is not None:
            shares = generator.gamma(4, size=len(shares))
        return shares / shares.sum()

    def proportions(self, parameters: Floats) -> Floats:
        return parameters

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        return np.maximum(counts / counts.sum(), _SMALLEST_PROPORTION)

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        shares = short_of_the_edge(proposal, anchor)
        return shares / shares.sum()

    def differentiate(self, parameters: Floats, by_class: Floats) -> Floats:
        return by_class[..., 1:] - by_class[..., :1]

    def jacobian(self) -> Floats:
        return np.vstack([-np.ones(self.n_parameters), np.eye(self.n_parameters)])

    def names(self, attributes: Sequence[object]) -> list[tuple[str, object]]:
        return [("proportion", label) for label in profile_labels(self.profiles)]

    def reorder(self, parameters: Floats, columns: Integers) -> Floats:
        return parameters[np.argsort(profile_index(self.profiles[:, columns]))]
