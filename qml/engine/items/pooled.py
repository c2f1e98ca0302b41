"""DINA and DINO: items that split persons in two."""

from abc import abstractmethod

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.engine.items.base import ItemModel


class PooledItems(ItemModel):
    """One probability for those equipped to answer, and one for the rest."""

    def __init__(self, sizes: Integers) -> None:
        super().__init__(sizes)
        self._pools = np.concatenate(
            [2 * item + self.equipped(2**size) for item, size in enumerate(sizes.tolist())]
        )

    @staticmethod
    @abstractmethod
    def equipped(n_classes: int) -> Booleans:
        """Which of an item's reduced classes are equipped to answer it."""

    @staticmethod
    def count_parameters(size: int) -> int:
        return 2

    @classmethod
    def jacobian(cls, probabilities: Floats) -> Floats:
        return np.eye(2)[cls.equipped(len(probabilities)).astype(int)]

    def maximize(self, right: Floats, total: Floats, probabilities: Floats) -> Floats:
        return (np.bincount(self._pools, right) / np.bincount(self._pools, total))[self._pools]


class DINA(PooledItems):
    """An item takes all of its attributes."""

    @staticmethod
    def equipped(n_classes: int) -> Booleans:
        return np.arange(n_classes) == n_classes - 1


class DINO(PooledItems):
    """Any one of an item's attributes will do."""

    @staticmethod
    def equipped(n_classes: int) -> Booleans:
        return np.arange(n_classes) > 0
