"""The groups that a model was fitted to, and finding new persons' groups among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers
from qml.data.limits import check_limit
from qml.data.names import listing, name_key, name_keys
from qml.errors import InputError

MAX_PAIRS = 100_000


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


def compared_pairs(labels: pd.Index, reference: Any) -> tuple[Integers, Integers]:
    """The indices of each group and of the one it is compared with: the `reference`, or all."""
    if len(labels) < 2:
        raise InputError(f"A difference needs two groups; there is only {listing(labels)}.")
    if reference is None:
        second, first = np.triu_indices(len(labels), 1)
        check_limit(len(first), MAX_PAIRS, "pairs of groups", "Name a reference.")
        return first, second
    if name_key(reference) not in (keys := name_keys(labels)):
        raise InputError(f"reference must be one of {listing(labels)}; got {reference!r}.")
    index = keys.index(name_key(reference))
    return np.delete(np.arange(len(labels)), index), np.full(len(labels) - 1, index)
