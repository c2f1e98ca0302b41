"""DINA and DINO: items that split persons in two."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.engine.items.base import ItemModel, by_cell


class PooledItems(ItemModel):
    """``P = g^(1 - η) (1 - s)^η``, where the ideal response η is a rule of the reduced class."""

    def __init__(self, sizes: Integers, monotone: bool = False) -> None:
        super().__init__(sizes, monotone)
        self._pools = np.repeat(2 * np.arange(len(sizes)), 2**sizes) + by_cell(sizes, self.pools)

    @staticmethod
    @abstractmethod
    def ideal_responses(n_classes: int) -> Booleans:
        """Which of an item's reduced classes would answer it rightly, but for slips."""

    @classmethod
    def design(cls, size: int) -> Floats:
        return np.column_stack([np.ones(2**size), cls.ideal_responses(2**size)])

    @staticmethod
    def count_parameters(size: int) -> int:
        return 2

    @classmethod
    def jacobian(cls, probabilities: Floats) -> Floats:
        return np.eye(2)[cls.ideal_responses(len(probabilities)).astype(int)]

    @classmethod
    def delta_names(cls, attributes: Sequence[str]) -> list[str]:
        return ["intercept", "effect"]

    @classmethod
    def pools(cls, size: int) -> Integers:
        return cls.ideal_responses(2**size).astype(np.int64)

    def maximize(self, right: Floats, total: Floats, probabilities: Floats) -> Floats:
        right, total = np.bincount(self._pools, right), np.bincount(self._pools, total)
        rates = right / total
        if self.monotone:
            overall = (right[::2] + right[1::2]) / (total[::2] + total[1::2])
            rates[::2], rates[1::2] = (
                np.minimum(rates[::2], overall),
                np.maximum(rates[1::2], overall),
            )
        return rates[self._pools]


class DINA(PooledItems):
    """An item takes all of its attributes."""

    @staticmethod
    def ideal_responses(n_classes: int) -> Booleans:
        return np.arange(n_classes) == n_classes - 1


class DINO(PooledItems):
    """Any one of an item's attributes will do."""

    @staticmethod
    def ideal_responses(n_classes: int) -> Booleans:
        return np.arange(n_classes) > 0
