"""The groups that a model was fitted to, and finding new persons' groups among them."""

from dataclasses import dataclass

import pandas as pd

from qml.arrays import Floats, Integers
from qml.data.names import listing, name_keys
from qml.errors import InputError


@dataclass(frozen=True, eq=False)
class Groups:
    """Each group's own distribution of classes.

    Attributes
    ----------
    labels : Index
    proportions : array of shape (n_groups, n_classes)
        At the estimates. An item bank lists no classes, and has no columns here.
    n_parameters : int
        How many they add to those of the whole.
    shrunk : bool
        Whether they were drawn towards the whole.
    """

    labels: pd.Index
    proportions: Floats
    n_parameters: int
    shrunk: bool

    def indices(self, groups: pd.Categorical) -> Integers:
        """The row of `proportions` for each person."""
        known, groups = pd.Index(name_keys(self.labels)), groups.remove_unused_categories()
        indices = known.get_indexer(pd.Index(name_keys(groups.categories)))
        if (indices < 0).any():
            raise InputError(
                f"The model knows no group {listing(groups.categories[indices < 0])}; it was "
                f"fitted to {listing(self.labels)}. Without groups, persons count as of the whole."
            )
        return indices[groups.codes]


@dataclass(frozen=True, eq=False)
class GroupShifts:
    """How the groups differ from the whole, in a diagnosis that is averaged over draws.

    Attributes
    ----------
    log_odds : array of shape (n_groups, n_classes), or in an item bank (n_groups, n_attributes)
    rates : array of shape (n_groups, n_attributes)
        The mastery rates that they lead to.
    """

    log_odds: Floats
    rates: Floats
