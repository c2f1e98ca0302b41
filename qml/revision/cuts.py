"""Partial credit cut into right and wrong at several heights."""

import numpy as np

from qml.arrays import MISSING, Integers
from qml.data.answer_log import AnswerLog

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


def cut_log(log: AnswerLog) -> AnswerLog:
    """The middle cut, for the answers of an item bank."""
    categories = np.arange(max(1, log.max()) + 1)
    counts = np.array([log.count(axis=0, score=category) for category in categories])
    failure_rates = counts.cumsum(axis=0)[:-1] / counts.sum(axis=0).clip(1)
    highest_failing = abs(failure_rates - 0.5).argmin(axis=0)
    return log.recoded((categories > highest_failing[:, None]).astype(np.int8))
