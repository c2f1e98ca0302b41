"""Partial credit in the user's own points, which may be 0, 0.5 and 1, or 0, 2 and 5."""

import numpy as np
import pandas as pd

from qml.models.posterior import Posterior
from qml.report.scores import item_points, scores_by_class

MOST_CLASSES = 16


def score_probabilities(fitted: Posterior) -> pd.DataFrame:
    """For each item with partial credit, the probability of each score in each reduced class."""
    rows = []
    for index in np.flatnonzero(fitted.n_steps > 1).tolist():
        item, points = fitted.q.items[index], item_points(fitted, index)
        needed = fitted.q.attributes[fitted.q.entries[index] == 1]
        for pattern, shares in zip(*scores_by_class(fitted, index, MOST_CLASSES), strict=True):
            mastered = tuple(needed[pattern == 1])
            rows += [(item, mastered, *pair) for pair in zip(points, shares, strict=True)]
    return pd.DataFrame(rows, columns=["item", "mastered", "score", "probability"])


def steps_in_points(parameters: pd.DataFrame, fitted: Posterior) -> pd.DataFrame:
    """The estimates, with the ``score`` that each step leads to."""
    if fitted.scale is None:
        return parameters
    scores = {
        (item, step): score
        for index, item in enumerate(fitted.q.items)
        for step, score in enumerate(item_points(fitted, index)[1:], 1)
    }
    if "step" in parameters.index.names:
        return parameters.assign(score=parameters.index.map(scores))
    by_label = {f"{item}, step {step}": score for (item, step), score in scores.items()}
    return parameters.assign(score=parameters.index.get_level_values(-2).map(by_label))
