"""An order of items and attributes that does not depend on how the files list them.

Random starts and rounding follow the order, so a fit takes this one.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.profiles import profile_index


class Order(NamedTuple):
    """The indices, in the Q-matrix, of the items and attributes as a fit takes them."""

    items: Integers
    attributes: Integers
    classes: Integers
    """The same for the profiles, which keep to the standard order of those attributes."""

    @classmethod
    def of(cls, items: Integers, attributes: Integers, profiles: Integers) -> "Order":
        return cls(items, attributes, np.argsort(profile_index(profiles[:, attributes])))

    def by_step(self, n_steps: Integers) -> "Order":
        """With each item's steps in its place. `n_steps` is in the Q-matrix's order."""
        return self._replace(
            items=np.argsort(np.argsort(self.items).repeat(n_steps), kind="stable")
        )

    def of_q(self, entries: Integers) -> Integers:
        """An array (item, ..., attribute) in this order."""
        return entries[self.items][..., self.attributes]

    def of_profiles(self, profiles: Integers) -> Integers:
        """An array (class, attribute) in this order."""
        return profiles[self.classes][:, self.attributes]

    def of_classes(self, n_classes: int) -> Integers:
        """`classes`, for each strategy in turn if there are more classes than profiles."""
        return np.arange(n_classes).reshape(-1, len(self.classes))[:, self.classes].ravel()


def order_items(scores: Integers, weights: Floats | None, names: np.ndarray) -> Integers:
    """By total score, and then by who earned it."""
    weights = np.ones(len(scores)) if weights is None else weights
    keys = [np.einsum("ij,i->j", scores, weights).round(6)]
    if len(set(keys[0].tolist())) < len(names):
        # Names come last, since items without any are named after their positions.
        by_ability = weights * np.sqrt(np.einsum("ij->i", scores, dtype=float) + len(names))
        keys[:0] = names.astype(str), np.einsum("ij,i->j", scores, by_ability).round(6)
    return np.lexsort(keys)
