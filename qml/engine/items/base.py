"""What an item model provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.items.newton import IDENTITY
from qml.profiles import all_profiles


class ItemModel(ABC):
    """All the items of a test that follow one model: ``link(probabilities) = design @ deltas``.

    Values by reduced class are flat: the first item's classes, then the second's, and so on.
    A model gives its `design` and its M-step; the rest has defaults for the identity link.

    Parameters
    ----------
    sizes : int array of shape (n_items,)
        How many attributes each item needs.
    monotone : bool
        Whether mastering one more attribute may never lower the probability of a right answer.
    """

    link_code = IDENTITY
    """Which `link` it is, for compiled code."""

    def __init__(self, sizes: Integers, monotone: bool = False) -> None:
        self.sizes, self.monotone = sizes, monotone

    @classmethod
    @abstractmethod
    def design(cls, size: int) -> Floats:
        """The design matrix (reduced class, delta) of an item that needs `size` attributes."""

    @abstractmethod
    def maximize(self, right: Floats, total: Floats, probabilities: Floats) -> Floats:
        """The probabilities that best explain `right` answers of `total`, given the last ones."""

    @staticmethod
    def link(probabilities: Floats) -> Floats:
        """Probabilities on the scale of the deltas."""
        return probabilities

    @staticmethod
    def link_slope(probabilities: Floats) -> Floats:
        """The derivative of the probabilities by their linked values."""
        return np.ones_like(probabilities)

    @classmethod
    def count_parameters(cls, size: int) -> int:
        """The number of free parameters of an item that needs `size` attributes."""
        return cls.design(size).shape[1]

    @classmethod
    def jacobian(cls, probabilities: Floats) -> Floats:
        """For one item, the derivative of each reduced class's probability by each parameter."""
        size = len(probabilities).bit_length() - 1
        return cls.link_slope(probabilities)[:, None] * cls.design(size)

    @classmethod
    def delta_names(cls, attributes: Sequence[str]) -> list[str]:
        """Each delta, named after the attributes of the first reduced class that it enters."""
        size = len(attributes)
        firsts = all_profiles(size)[(cls.design(size) != 0).argmax(axis=0)]
        return [":".join(compress(attributes, first)) or "intercept" for first in firsts]

    @classmethod
    def pools(cls, size: int) -> Integers:
        """A number for each reduced class, the same for those that must share a probability."""
        return np.arange(2**size)


def by_cell(sizes: Integers, of_size: Callable[[int], Floats]) -> Floats:
    """Join, item after item, values by reduced class that depend only on the item's size."""
    known = {size: of_size(size) for size in set(sizes.tolist())}
    return np.concatenate([known[size] for size in sizes.tolist()])


def class_bits(sizes: Integers) -> Integers:
    """Each item's reduced classes as binary numbers, with the item's first attribute lowest."""
    return by_cell(sizes, lambda size: all_profiles(size) @ (1 << np.arange(size)))
