"""What an attribute structure provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers


class AttributeStructure(ABC):
    """A distribution over attribute profiles, with its M-step and its derivatives.

    Parameters
    ----------
    profiles : int array of shape (n_classes, n_attributes)
    """

    n_parameters: int
    """The number of free parameters, which may be fewer than the vector holds."""

    fewest_attributes = 1
    """With fewer attributes than this, the parameters are not identified."""

    sensitivity = 1.0
    """About how far a class's proportion moves with a parameter."""

    def __init__(self, profiles: Integers) -> None:
        self.profiles = profiles

    def abilities(self, parameters: Floats) -> Floats | None:
        """The mean ability in each profile and its mean square (profile, 2), if there is one."""
        return None

    @abstractmethod
    def start(self, generator: np.random.Generator | None) -> Floats:
        """Starting values: random ones, or the standard ones without a generator."""

    @abstractmethod
    def proportions(self, parameters: Floats) -> Floats:
        """The share of persons in each class."""

    @abstractmethod
    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        """The M-step, from the expected persons in each class and the current parameters."""

    @abstractmethod
    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        """Make an extrapolation from `anchor` valid for an E-step."""

    @abstractmethod
    def differentiate(self, parameters: Floats, by_class: Floats) -> Floats:
        """Turn derivatives by each class's proportion (last axis) into ones by free parameter."""

    @abstractmethod
    def jacobian(self) -> Floats:
        """The derivative of the parameter vector by the free parameters."""

    @abstractmethod
    def names(self, attributes: Sequence[object]) -> list[tuple[str, object]]:
        """The kind of each parameter, and the attribute or profile that it belongs to."""

    @abstractmethod
    def reorder(self, parameters: Floats, columns: Integers) -> Floats:
        """The parameters of the same distribution with the attributes in the order `columns`."""
