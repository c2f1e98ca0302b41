"""Random regression forests (Breiman, 2001) that predict an answer of 0 or 1 from proportions.

The predictors are rounded to a few levels, so a split is found by tallying them, with no sorting.
That is ten times as quick as scikit-learn's trees, of which imputation would grow thousands.
"""

import numpy as np
from numpy.random import Generator

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper
from qml.forests.forest import LEAF, Forest

_TOP_LEVEL = 16
_SMALLEST_SPLIT = 6  # nodes of five persons are leaves, as in R's regression forests


def grow_forest(
    predictors: Floats, answers: Floats, draws: Integers, n_tried: int, generator: Generator
) -> Forest:
    """A tree for each row of `draws`, which lists persons. A split tries `n_tried` predictors."""
    levels = np.rint(predictors.T * _TOP_LEVEL).astype(np.uint8, order="C")
    roots, room = np.empty(len(draws), np.int32), 2 * draws.size
    nodes = np.empty(room, np.int16), np.zeros(room, np.float32), np.empty(room, np.int32)
    means = np.empty(draws.size, np.float32)
    given = levels, answers.astype(np.int64), np.sort(draws), n_tried, generator
    n_nodes, n_leaves = _grow(*given, roots, *nodes, means)
    features, thresholds, links = (part[:n_nodes].copy() for part in nodes)
    values, indices = np.unique(means[:n_leaves], return_inverse=True)
    links[features == LEAF] = indices
    return Forest(roots, features, thresholds, links, values[:, None], len(levels))


@compiled
def _grow(
    levels: Integers,
    answers: Integers,
    draws: Integers,
    n_tried: int,
    generator: Generator,
    roots: Integers,
    features: Integers,
    thresholds: Floats,
    links: Integers,
    means: Floats,
) -> tuple[int, int]:
    """Fill the arrays of a `Forest` and the leaves' `means`; count the nodes and the leaves."""
    order, tallies = np.arange(len(levels)), np.empty((_TOP_LEVEL + 1, 2), np.int64)
    # Each person drawn, with how many times, and how many times that makes a right answer.
    members = np.empty((draws.shape[1], 3), np.int64)
    # The nodes still to grow: their span of the members, and the split whose right child each is.
    waiting = np.empty((draws.shape[1] + 1, 3), np.int64)
    n_nodes = n_leaves = 0
    for tree in range(len(draws)):
        last = 0
        for person in draws[tree]:
            if last == 0 or members[last - 1, 0] != person:
                members[last, 0], members[last, 1], members[last, 2] = person, 0, 0
                last += 1
            members[last - 1, 1] += 1
            members[last - 1, 2] += answers[person]
        roots[tree], n_waiting = n_nodes, 1
        waiting[0, 0], waiting[0, 1], waiting[0, 2] = 0, last, -1
        while n_waiting:
            n_waiting -= 1
            first, last, parent = waiting[n_waiting]
            if parent >= 0:
                links[parent] = n_nodes - parent
            feature, cut, mean = _best_split(
                levels, members[first:last], order, n_tried, tallies, generator
            )
            features[n_nodes] = feature
            if feature == LEAF:
                means[n_leaves] = mean
                n_leaves += 1
            else:
                thresholds[n_nodes] = cut / _TOP_LEVEL
                middle = first + _partition(members[first:last], levels[feature], cut)
                right, left = waiting[n_waiting], waiting[n_waiting + 1]
                right[0], right[1], right[2] = middle, last, n_nodes
                left[0], left[1], left[2] = first, middle, -1
                n_waiting += 2
            n_nodes += 1
    return n_nodes, n_leaves


@helper
def _partition(members: Integers, levels: Integers, cut: float) -> int:
    """Move the members at or below the cut to the front, and count them."""
    n_left = 0
    for member in range(len(members)):
        goes_left = levels[members[member, 0]] <= cut
        for part in range(3):
            moved = members[member, part]
            members[member, part] = members[n_left, part]
            members[n_left, part] = moved
        n_left += goes_left
    return n_left


@helper
def _best_split(
    levels: Integers,
    members: Integers,
    order: Integers,
    n_tried: int,
    tallies: Integers,
    generator: Generator,
) -> tuple[int, float, float]:
    """The predictor and cut that leave the least squared error, or `LEAF`; and the node's mean."""
    total = right = 0
    for member in range(len(members)):
        total, right = total + members[member, 1], right + members[member, 2]
    chosen, cut, best = LEAF, 0.0, 0.0
    for tried in range(len(order) if len(members) >= _SMALLEST_SPLIT and 0 < right < total else 0):
        if tried >= n_tried and chosen != LEAF:  # it goes on while all have been constant
            break
        other = tried + int(generator.random() * (len(order) - tried))
        order[tried], order[other] = order[other], order[tried]
        for level in range(len(tallies)):
            tallies[level, 0] = tallies[level, 1] = 0
        for member in range(len(members)):
            own = levels[order[tried], np.uint64(members[member, 0])]
            tallies[own, 0] += members[member, 1]
            tallies[own, 1] += members[member, 2]
        below = right_below = previous = 0
        for level in range(len(tallies)):
            if tallies[level, 0]:
                if below:
                    fit = right_below**2 / below + (right - right_below) ** 2 / (total - below)
                    if fit > best:
                        chosen, cut, best = order[tried], (previous + level) / 2, fit
                below, right_below = below + tallies[level, 0], right_below + tallies[level, 1]
                previous = level
    return chosen, cut, right / total
