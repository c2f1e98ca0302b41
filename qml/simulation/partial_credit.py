"""Scores of several points, from the probabilities that would have given right and wrong answers."""

import numpy as np
from scipy.special import expit, logit

from qml.arrays import Floats, Integers

SCORINGS = ("sequential", "graded")

_SHIFT = 0.4  # the spread of the steps' difficulties, in log-odds
_SPAN = 2.25  # of a graded item's thresholds, either way


def draw_scores(
    probabilities: Floats, max_scores: Integers, scoring: str, generator: np.random.Generator
) -> Integers:
    """A score for each of the `probabilities` (person, item).

    A "sequential" item is a run of steps, each about as hard as the binary item, that ends at the
    first failure. A "graded" one cuts a single logistic variable at several thresholds, as a rating
    or a holistic mark does.
    """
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
