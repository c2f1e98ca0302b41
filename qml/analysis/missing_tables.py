"""Where answers are missing, and how much their treatment matters."""

from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import distinct_rows
from qml.data.response_data import ResponseData
from qml.errors import LimitError
from qml.imputation.sensitivity import gap_sensitivity
from qml.report.results import Gaps

_MOST_PATTERNS = 12


def describe_missing(model: Any, data: ResponseData) -> Gaps:
    """The missing responses of the persons in the fit, sorted into kinds as `model` sorts them."""
    fitted, in_fit = model.fitted_, data.weighted_rows
    observed = data.observed[in_fit]
    presented = data.presented(fitted.skips.design if fitted.skips else None)[in_fit]
    skipped = presented & ~observed
    kinds = {"answered": observed, "skipped": skipped, "not_given_or_reached": ~presented}
    by_item = pd.DataFrame({kind: cells.sum(axis=0) for kind, cells in kinds.items()}, data.items)

    first, places = distinct_rows(np.packbits(observed, axis=1))
    counts = np.bincount(places)
    common = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    persons = pd.Index(counts[common], name="persons")
    patterns = pd.DataFrame((~observed[first[common]]).astype(int), persons, data.items)

    sensitivity = pd.DataFrame(columns=["skipped", "default", "ignore", "wrong", "rfti", "changes"])
    if skipped.any():
        try:
            sensitivity = gap_sensitivity(model, data)
        except LimitError:  # too large a test for the forests is still diagnosed
            sensitivity = gap_sensitivity(model, data, imputer=False)
    return Gaps(by_item, patterns, sensitivity)
