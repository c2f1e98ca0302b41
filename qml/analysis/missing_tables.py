"""Where answers are missing, and how much their treatment matters."""

from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import distinct_rows
from qml.data.answer_log import count_answers
from qml.data.response_data import ResponseData
from qml.errors import LimitError
from qml.imputation.sensitivity import gap_sensitivity
from qml.report.results import Gaps

_MOST_PATTERNS = 12


def describe_missing(model: Any, data: ResponseData) -> Gaps:
    """The missing responses of the persons in the fit, sorted into kinds as `model` sorts them."""
    fitted, in_fit = model.fitted_, data.weighted_rows
    sensitivity = pd.DataFrame(columns=["skipped", "default", "ignore", "wrong", "rfti", "changes"])
    if not fitted.lists_profiles:  # in a bank, an item without an answer was not given
        scores = data.scores[in_fit]
        counts = count_answers(scores, axis=0)
        kinds: dict[str, Any] = {
            "answered": counts,
            "skipped": 0,
            "not_given_or_reached": len(scores) - counts,
        }
        return Gaps(pd.DataFrame(kinds, data.items), pd.DataFrame(columns=data.items), sensitivity)
    observed = data.observed[in_fit]
    presented = data.presented(fitted.skips.design if fitted.skips else None)[in_fit]
    skipped = presented & ~observed
    kinds = {"answered": observed, "skipped": skipped, "not_given_or_reached": ~presented}
    # Whole weights count persons. Under sampling weights, these are counts of the sample.
    is_counted = not data.has_sampling_weights and data.frequencies.max() > 1
    heads = data.frequencies[in_fit].astype(int) if is_counted else None
    by_item = pd.DataFrame(
        {kind: at.sum(axis=0) if heads is None else heads @ at for kind, at in kinds.items()},
        data.items,
    )

    first, places = distinct_rows(np.packbits(observed, axis=1))
    counts = np.bincount(places, heads).astype(int)
    common = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    persons = pd.Index(counts[common], name="persons")
    patterns = pd.DataFrame((~observed[first[common]]).astype(int), persons, data.items)

    if skipped.any():
        try:
            sensitivity = gap_sensitivity(model, data)
        except LimitError:  # too large a test for the forests is still diagnosed
            sensitivity = gap_sensitivity(model, data, imputer=False)
    return Gaps(by_item, patterns, sensitivity)
