"""What every test of DIF gives, and the size of an item's DIF."""

from typing import NamedTuple, Self

import numpy as np

from qml.arrays import Floats, Integers
from qml.models.posterior import scores_from_steps


class ItemTests(NamedTuple):
    """For each item; NaN if it is not tested."""

    statistics: Floats
    df: Integers
    effects: Floats
    success: Floats
    """The share of the points (item, group), if all groups had the same mastery."""

    @classmethod
    def empty(cls, n_items: int, n_groups: int) -> Self:
        statistics, effects = np.full((2, n_items), np.nan)
        return cls(
            statistics, np.zeros(n_items, int), effects, np.full((n_items, n_groups), np.nan)
        )


def area_between(passing: Floats, points: Floats, shares: Floats) -> tuple[float, Floats]:
    """The unsigned area between the groups' curves of one item, and each group's mean success.

    `passing` is by step, group and state of mastery, and `shares` are those of the states.
    `points` are the item's `shares_of_points`.
    """
    expected = np.tensordot(points[: len(passing) + 1], scores_from_steps(passing), 1)
    return float(np.ptp(expected, axis=0) @ shares), expected @ shares
