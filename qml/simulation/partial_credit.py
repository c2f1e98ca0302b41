"""Scores of several points, from the probabilities of right answers."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from qml.arguments import require_choice
from qml.arrays import Floats, Integers
from qml.data.limits import MAX_SCORE
from qml.errors import InputError

_SHIFT = 0.4  # the spread of the steps' difficulties, in log-odds
_SPAN = 2.25  # of a graded item's thresholds, either way


def read_tops(max_score: Any, n_items: int) -> Integers:
    """The highest score of each item."""
    tops = np.asarray(max_score)
    fits = tops.shape in ((), (n_items,)) and tops.dtype.kind in "iu"
    if not fits or tops.min() < 1 or tops.max() > MAX_SCORE:
        raise InputError(
            f"max_score must be a whole number from 1 to {MAX_SCORE}, or one for each of the "
            f"{n_items} items; got {max_score!r}."
        )
    return np.full(n_items, tops)


def draw_scores(
    probabilities: Floats, max_scores: Integers, scoring: str, generator: np.random.Generator
) -> Integers:
    """A score for each of the `probabilities` (person, item).

    A "sequential" item is a run of steps, each about as hard as the binary item, that ends at the
    first failure. A "graded" one cuts a single logistic variable at several thresholds, as a rating
    or a holistic mark does.
    """
    require_choice("scoring", scoring, ("sequential", "graded"))
    logits = logit(probabilities.clip(1e-3, 1 - 1e-3))
    scores = np.empty(logits.shape, np.int8)
    for item, top in enumerate(max_scores):
        shifts, own = generator.normal(0, _SHIFT, top) * (top > 1), logits[:, [item]]
        if scoring == "sequential":
            passed = (generator.random((len(own), top)) < expit(own + shifts)).cumprod(axis=1)
        else:
            thresholds = _SPAN * np.linspace(-1, 1, top + 2)[1:-1] + shifts
            passed = own + generator.logistic(size=own.shape) > thresholds
        scores[:, item] = passed.sum(axis=1)
    return scores
