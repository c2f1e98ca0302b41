"""A fitted item's scores, as the plots and tables show them."""

import numpy as np

from qml.arrays import Floats, Integers
from qml.models.posterior import Posterior
from qml.profiles import all_profiles


def item_points(fitted: Posterior, item: int) -> Floats:
    """The points of each of an item's categories."""
    return fitted.points[item, : fitted.n_steps[item] + 1]


def scores_by_class(fitted: Posterior, item: int, most: int) -> tuple[Integers, Floats]:
    """An item's reduced classes, and the probabilities (class, score); of too many, both ends."""
    by_class = fitted.scores_by_reduced_class(item).T
    drawn = drawn_classes(by_class[:, 0], most)
    return all_profiles(int(fitted.q.entries[item].sum()))[drawn], by_class[drawn]


def drawn_classes(values: Floats, most: int) -> Integers:
    """The indexes of the reduced classes that have a value; of too many, those at both ends."""
    known = np.flatnonzero(~np.isnan(values))
    return np.r_[known[: most // 2], known[-most // 2 :]] if len(known) > most else known
