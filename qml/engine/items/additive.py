"""ACDM, LLM and RRUM: each attribute adds its own effect, on the scale of a link."""

import numpy as np
from scipy.special import logit

from qml.arrays import Floats, Integers
from qml.engine.bounds import BOUND
from qml.engine.items.base import ItemModel, class_bits
from qml.engine.items.newton import LOG, LOGIT, fit_additive, work_space_shape
from qml.profiles import all_profiles


class AdditiveItems(ItemModel):
    """An intercept, and one effect for each attribute."""

    def __init__(self, sizes: Integers, monotone: bool = False) -> None:
        super().__init__(sizes, monotone)
        self._bits = class_bits(sizes)
        self._range = self.link(np.array([BOUND, 1 - BOUND]))
        self._work_space = np.zeros(work_space_shape(sizes.max()))

    @classmethod
    def design(cls, size: int) -> Floats:
        return np.column_stack([np.ones(2**size), all_profiles(size)])

    @staticmethod
    def count_parameters(size: int) -> int:
        return size + 1

    def maximize(self, right: Floats, total: Floats, probabilities: Floats) -> Floats:
        fitted = np.array(self.link(probabilities))
        settings = self.link_code, self._range[0], self._range[1], bool(self.monotone)
        fit_additive(self.sizes, self._bits, right, total, fitted, *settings, self._work_space)
        return fitted


class ACDM(AdditiveItems):
    """The additive model (de la Torre, 2011): effects add to the probability."""


class LLM(AdditiveItems):
    """The linear logistic model (Maris, 1999): effects add to the log-odds."""

    link_code = LOGIT

    @staticmethod
    def link(probabilities: Floats) -> Floats:
        return logit(probabilities)

    @staticmethod
    def link_slope(probabilities: Floats) -> Floats:
        return probabilities * (1 - probabilities)


class RRUM(AdditiveItems):
    """The reduced reparameterised unified model (Hartz, 2002): effects multiply the probability."""

    link_code = LOG

    @staticmethod
    def link(probabilities: Floats) -> Floats:
        return np.log(probabilities)

    @staticmethod
    def link_slope(probabilities: Floats) -> Floats:
        return probabilities
