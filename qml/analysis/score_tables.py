"""Partial credit in the user's own points, which may be 0, 0.5 and 1, or 0, 2 and 5."""

from typing import Any

import numpy as np
import pandas as pd

from qml.data.response_data import ResponseData
from qml.report.scores import item_points, scores_by_class

_MOST_CLASSES = 16


def score_probabilities(model: Any) -> pd.DataFrame:
    """For each item with partial credit, the probability of each score in each reduced class."""
    fitted, rows = model.fitted_, []
    for place, item in enumerate(fitted.q.items if fitted.max_score > 1 else ()):
        if len(points := item_points(fitted, place)) > 2:
            needed = fitted.q.attributes[fitted.q.entries[place] == 1]
            for pattern, chances in zip(
                *scores_by_class(fitted, place, _MOST_CLASSES), strict=True
            ):
                mastered = tuple(needed[pattern == 1])
                rows += [(item, mastered, *pair) for pair in zip(points, chances, strict=True)]
    return pd.DataFrame(rows, columns=["item", "mastered", "score", "probability"])


def items_in_points(items: pd.DataFrame, model: Any, data: ResponseData) -> pd.DataFrame:
    """An `item_table` whose mean scores are points, where the model counts categories."""
    fitted = model.fitted_
    if model.scale_ is None:
        return items
    items, data = items.copy(), fitted.match(data)
    for place, item in enumerate(fitted.q.items):
        points = item_points(fitted, place)
        if not np.array_equal(points, np.arange(len(points))):
            scores = data.scores[:, place]
            by_class = points @ fitted.category_probabilities[place, : len(points)]
            items.loc[item, "expected_score"] = by_class @ fitted.proportions
            weights = data.frequencies * (scores >= 0)
            items.loc[item, "mean_score"] = np.average(points[scores], weights=weights)
    return items.assign(max_score=[item_points(fitted, at)[-1] for at in range(len(items))])


def steps_in_points(parameters: pd.DataFrame, model: Any) -> pd.DataFrame:
    """The estimates, with the ``score`` that each step leads to."""
    if model.scale_ is None:
        return parameters
    scores = {
        f"{item}, step {step}": score
        for place, item in enumerate(model.q_.items)
        for step, score in enumerate(item_points(model.fitted_, place)[1:], 1)
    }
    return parameters.assign(score=parameters.index.get_level_values(-2).map(scores))
