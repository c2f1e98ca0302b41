"""The saturated structure: every class has its own proportion."""

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.latent import short_of_the_edge

_SMALLEST_PROPORTION = float(np.finfo(float).eps)


class Saturated:
    """Free proportions for the given profiles, which are also the parameters."""

    def __init__(self, profiles: Integers) -> None:
        self.profiles = profiles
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
        """Turn derivatives by each class's proportion (last axis) into ones by free parameter."""
        return by_class[..., 1:] - by_class[..., :1]
