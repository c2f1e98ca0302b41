"""The saturated G-DINA item (de la Torre, 2011)."""

import numpy as np
from scipy.special import logit

from qml.arrays import Floats, Integers
from qml.engine.items.base import ItemModel, class_bits
from qml.engine.items.isotonic import fit_isotonic
from qml.profiles import all_profiles


class SaturatedItems(ItemModel):
    """Each reduced class has its own probability."""

    def __init__(self, sizes: Integers, monotone: bool = False) -> None:
        super().__init__(sizes, monotone)
        if monotone:
            self._bits = class_bits(sizes)

    @classmethod
    def design(cls, size: int) -> Floats:
        classes = all_profiles(size).astype(float)
        return ((1 - classes) @ classes.T == 0).astype(float)

    @staticmethod
    def count_parameters(size: int) -> int:
        return 2**size

    @staticmethod
    def jacobian(probabilities: Floats) -> Floats:
        return np.eye(len(probabilities))

    def maximize(self, right: Floats, total: Floats, probabilities: Floats) -> Floats:
        rates = right / total
        if self.monotone:
            fit_isotonic(self.sizes, self._bits, total, rates)
        return rates


class LCDM(SaturatedItems):
    """The same probabilities, with effects in log-odds (Henson, Templin & Willse, 2009)."""

    @staticmethod
    def link(probabilities: Floats) -> Floats:
        return logit(probabilities)

    @staticmethod
    def link_slope(probabilities: Floats) -> Floats:
        return probabilities * (1 - probabilities)

    @staticmethod
    def jacobian(probabilities: Floats) -> Floats:
        return np.diag(LCDM.link_slope(probabilities))
