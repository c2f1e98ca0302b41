"""A fitted item's scores, as the plots and tables show them."""

import numpy as np

from qml.arrays import Floats, Integers
from qml.models.profile_posterior import ProfilePosterior
from qml.profiles import all_profiles, reduced_classes


def item_points(fitted: ProfilePosterior, item: int) -> Floats:
    """The points of each of an item's categories."""
    points = np.arange(fitted.items.scoring.max_scores[item] + 1.0)
    return points if fitted.scale is None else fitted.scale.levels[item, : len(points)]


def scores_by_class(fitted: ProfilePosterior, item: int, most: int) -> tuple[Integers, Floats]:
    """An item's reduced classes, and the probabilities (class, score); of too many, both ends."""
    row, joint = fitted.q.entries[[item]], fitted.joint_proportions
    by_class = fitted.category_probabilities[item, : len(item_points(fitted, item))]
    by_profile = joint.sum(axis=1) @ by_class.reshape(-1, *joint.shape)
    classes, profiles = np.unique(reduced_classes(row, fitted.profiles)[0], return_index=True)
    drawn = np.r_[: most // 2, -most // 2 : 0] if len(classes) > most else slice(None)
    return all_profiles(int(row.sum()))[classes[drawn]], by_profile.T[profiles[drawn]]
