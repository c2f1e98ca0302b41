"""Partial credit cut into right and wrong at several heights."""

import numpy as np

from qml.arrays import MISSING, Integers

_PASS_RATES = (0.5, 0.75, 0.25)


def cut_scores(categories: Integers) -> list[Integers]:
    """Binary tests with the same q-vectors: each item is cut nearest to each of the pass rates.

    The middle cut comes first, and no test comes twice.
    """
    heights = np.arange(1, max(1, categories.max()) + 1)
    passes = np.array([(categories >= height).sum(axis=0) for height in heights])
    rates = np.where(passes > 0, passes / (categories != MISSING).sum(axis=0).clip(1), np.inf)
    cuts = dict.fromkeys(tuple(heights[abs(rates - rate).argmin(axis=0)]) for rate in _PASS_RATES)
    return [np.where(categories == MISSING, categories, categories >= cut) for cut in cuts]
