"""What an item model provides."""

from abc import ABC, abstractmethod

from qml.arrays import Floats, Integers


class ItemModel(ABC):
    """All the items of a test that follow one model.

    Values by reduced class are flat: the first item's classes, then the second's, and so on.

    Parameters
    ----------
    sizes : int array of shape (n_items,)
        How many attributes each item needs.
    """

    def __init__(self, sizes: Integers) -> None:
        self.sizes = sizes

    @staticmethod
    @abstractmethod
    def count_parameters(size: int) -> int:
        """The number of free parameters of an item that needs `size` attributes."""

    @staticmethod
    @abstractmethod
    def jacobian(probabilities: Floats) -> Floats:
        """For one item, the derivative of each reduced class's probability by each parameter."""

    @abstractmethod
    def maximize(self, right: Floats, total: Floats, probabilities: Floats) -> Floats:
        """The probabilities that best explain `right` answers of `total`, given the last ones."""
