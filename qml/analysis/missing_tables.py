"""Where answers are missing, and how much their treatment matters."""

from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import distinct_rows
from qml.data.answer_log import AnswerLog, count_answers
from qml.data.response_data import ResponseData
from qml.errors import LimitError
from qml.imputation.sensitivity import gap_sensitivity, skip_design
from qml.report.results import Gaps

_MOST_PATTERNS = 12
_MOST_ITEMS_TO_IMPUTE = 100  # the forests' work grows with the square of their number


def describe_missing(model: Any, data: ResponseData) -> Gaps:
    """The missing responses of the persons in the fit, sorted into kinds as `model` sorts them."""
    fitted, in_fit = model.fitted_, data.weighted_rows
    sensitivity = pd.DataFrame(columns=["skipped", "default", "ignore", "wrong", "rfti", "changes"])
    if isinstance(data.scores, AnswerLog):
        return _none_skipped(data, sensitivity)
    observed = data.observed[in_fit]
    presented = data.presented(skip_design(fitted))[in_fit]
    skipped = presented & ~observed
    if skip_design(fitted) is None and skipped.sum() > observed.sum():
        return _none_skipped(data, sensitivity)
    kinds = {"answered": observed, "skipped": skipped, "not_given_or_reached": ~presented}
    # Whole weights count persons. Under sampling weights, these are counts of the sample.
    is_counted = not data.has_sampling_weights and data.frequencies.max() > 1
    heads = data.frequencies[in_fit].astype(int) if is_counted else None
    by_item = pd.DataFrame(
        {kind: at.sum(axis=0) if heads is None else heads @ at for kind, at in kinds.items()},
        data.items,
    )

    first, indices = distinct_rows(np.packbits(observed, axis=1))
    counts = np.bincount(indices, heads).astype(int)
    common = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    persons = pd.Index(counts[common], name="persons")
    patterns = pd.DataFrame((~observed[first[common]]).astype(int), persons, data.items)

    if skipped.any():
        try:
            sensitivity = gap_sensitivity(
                model, data, imputer=len(data.items) <= _MOST_ITEMS_TO_IMPUTE
            )
        except LimitError:  # too large a test for the forests is still diagnosed
            sensitivity = gap_sensitivity(model, data, imputer=False)
    return Gaps(by_item, patterns, sensitivity)


def _none_skipped(data: ResponseData, sensitivity: pd.DataFrame) -> Gaps:
    """In a log, or a table that is mostly blank, an item without an answer was not given."""
    scores = data.scores[data.weighted_rows]
    counts = count_answers(scores, axis=0)
    kinds = {"answered": counts, "skipped": 0, "not_given_or_reached": len(scores) - counts}
    return Gaps(pd.DataFrame(kinds, data.items), pd.DataFrame(columns=data.items), sensitivity)
