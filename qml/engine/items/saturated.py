"""The saturated G-DINA item (de la Torre, 2011)."""

import numpy as np

from qml.arrays import Floats
from qml.engine.items.base import ItemModel


class SaturatedItems(ItemModel):
    """Each reduced class has its own probability."""

    @staticmethod
    def count_parameters(size: int) -> int:
        return 2**size

    @staticmethod
    def jacobian(probabilities: Floats) -> Floats:
        return np.eye(len(probabilities))

    def maximize(self, right: Floats, total: Floats, probabilities: Floats) -> Floats:
        return right / total
