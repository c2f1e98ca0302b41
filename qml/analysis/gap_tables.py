"""Where answers are missing, and how much their treatment matters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qml.arrays import distinct_rows
from qml.data.cleaning import Cleaned
from qml.errors import LimitError
from qml.imputation.sensitivity import gap_sensitivity
from qml.models.gdina import GDINA

_MOST_PATTERNS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Gaps:
    """The missing answers of the persons in the fit.

    Attributes
    ----------
    by_item : DataFrame
        The persons who ``answered`` or ``skipped`` each item, or were ``not_given_or_reached``.
    patterns : DataFrame (pattern × item)
        The commonest patterns, 1 for a gap, indexed by the number of persons.
    sensitivity : DataFrame
        `gap_sensitivity` for every person; no rows if nobody skipped anything.
    """

    by_item: pd.DataFrame
    patterns: pd.DataFrame
    sensitivity: pd.DataFrame

    @property
    def shares(self) -> pd.Series:
        """The share of all cells in each column of `by_item`."""
        return self.by_item.sum() / self.by_item.to_numpy().sum()

    @property
    def treatments(self) -> pd.DataFrame:
        """For each other treatment, the ``persons`` diagnosed differently, and their ``share``."""
        diagnoses = self.sensitivity.dropna(subset="default")
        others = diagnoses.filter(["ignore", "wrong", "rfti"]).reset_index(drop=True)
        differ = others.ne(diagnoses["default"].to_numpy(), axis=0)
        differ["any"] = differ.any(axis=1)
        return pd.DataFrame({"persons": differ.sum(), "share": differ.mean()})


def describe_gaps(model: GDINA, cleaned: Cleaned) -> Gaps:
    """The gaps of labelled, cleaned responses, sorted into kinds as `model` sorts them."""
    X, data, in_fit = cleaned.responses, cleaned.data, ~cleaned.set_aside
    fitted = model.fitted_
    observed = data.observed[in_fit]
    offered = data.presented(fitted.skips.design if fitted.skips else None)[in_fit]
    kinds = {"answered": observed, "skipped": offered & ~observed, "not_given_or_reached": ~offered}
    by_item = pd.DataFrame({kind: cells.sum(axis=0) for kind, cells in kinds.items()}, X.columns)

    first, places = distinct_rows(np.packbits(observed, axis=1))
    counts = np.bincount(places)
    common = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    persons = pd.Index(counts[common], name="persons")
    patterns = pd.DataFrame((~observed[first[common]]).astype(int), persons, X.columns)

    sensitivity = pd.DataFrame(columns=["skipped", "default", "ignore", "wrong", "rfti", "changes"])
    if by_item["skipped"].any():
        try:
            sensitivity = gap_sensitivity(model, data)
        except LimitError:  # too large a test for the forests is still diagnosed
            sensitivity = gap_sensitivity(model, data, imputer=False)
    return Gaps(by_item, patterns, sensitivity)
