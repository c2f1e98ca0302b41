"""Prerequisites between attributes: a saturated structure on the profiles that respect them."""

from qml.arrays import Integers
from qml.profiles import all_profiles


def permitted_profiles(n_attributes: int, prerequisites: Integers) -> Integers:
    """The profiles that never hold the second attribute of a pair without the first.

    Parameters
    ----------
    n_attributes : int
    prerequisites : int array of shape (n_pairs, 2)
        Positions of attributes.
    """
    profiles = all_profiles(n_attributes)
    earlier, later = prerequisites.T
    return profiles[(profiles[:, earlier] >= profiles[:, later]).all(axis=1)]
