"""Partial credit cut into right and wrong at several heights, and the evidence pooled over them."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from qml.arrays import MISSING, Floats, Integers
from qml.simulation.resources import shipped_folder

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


def pooling_terms(log_odds: Floats, categories: Integers) -> Floats:
    """By entry, what corrects the mean of the `log_odds` (cut, entry) that it is wrong.

    The cuts are partly independent evidence, and the more so the more items have partial credit.
    """
    terms = np.ones(log_odds.shape[1]), log_odds.mean(axis=0), log_odds.std(axis=0)
    return np.mean(categories.max(axis=0) > 1) * np.column_stack(terms)


def pool(log_odds: Floats, categories: Integers) -> Floats:
    """The log-odds that each entry is wrong, from those of each cut."""
    return log_odds.mean(axis=0) + pooling_terms(log_odds, categories) @ _weights()


def weights_path() -> Path:
    return shipped_folder("trained_models") / "partial_credit.json"


@cache
def _weights() -> Floats:
    return np.array(json.loads(weights_path().read_text(encoding="utf-8"))["weights"])
