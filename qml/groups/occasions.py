"""Growth under any model, with each occasion taken as a group of the same persons.

The items keep their parameters, so mastery means the same throughout. Unlike in `GrowthGDINA`, an
occasion's diagnosis and rates rest on its own answers alone, and absentees do not count.
"""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from qml.data.groups import compared_pairs
from qml.data.names import name_keys
from qml.data.response_data import ResponseData
from qml.groups.rates import GroupRates, estimate_rates
from qml.models.posterior import Posterior

SUMMARY_COLUMNS = [
    "quantity",
    "occasion",
    "attribute",
    "estimate",
    "standard_error",
    "lower",
    "upper",
]


class OccasionRates:
    """The tables of `GrowthGDINA`, for `data` with occasions and any groups."""

    def __init__(self, posterior: Posterior, data: ResponseData) -> None:
        self._posterior, self._groups = posterior, data.groups
        self.occasions_ = data.occasions.categories
        self._whole = estimate_rates(posterior, replace(data, groups=data.occasions))
        if data.groups is not None:
            labels = product(data.groups.categories, self.occasions_)
            codes = data.groups.codes.astype(int) * len(self.occasions_) + data.occasions.codes
            cells = pd.Categorical.from_codes(codes, [f"{one}, {other}" for one, other in labels])
            self._cells = estimate_rates(posterior, replace(data, groups=cells))

    def summary(self, *, by_group: bool = False) -> pd.DataFrame:
        """The quantities "mastery" and "growth"."""
        if not by_group:
            return self._summary(self._whole).reset_index(drop=True)
        labels, table = self._groups.categories, self._summary(self._cells)
        return table.assign(group=labels[table.index])[["group", *table]].reset_index(drop=True)

    def differences(self, *, reference: Any = None, quantity: str = "growth") -> pd.DataFrame:
        """How much more one group grew than another, or how much more it has mastered."""
        labels, size = self._groups.categories, len(self.occasions_)
        is_growth = quantity == "growth"
        pairs = np.transpose(compared_pairs(labels, reference))
        first, second, now = np.transpose(
            [(*at, t) for at in pairs for t in range(is_growth, size)]
        )
        cells = np.column_stack([first * size + now, second * size + now])
        members, signs = cells, [1, -1]
        if is_growth:
            members, signs = np.hstack([cells, cells - 1]), [1, -1, -1, 1]
        named = {
            "group": labels[first],
            "reference": labels[second],
            "occasion": self.occasions_[now],
        }
        return self._cells.contrasts(members, signs, named)

    def predict_change(self, data: ResponseData) -> pd.DataFrame:
        """Who gained what. A person who missed either occasion has NaN."""
        persons = pd.factorize(pd.Index(name_keys(data.index)))[0]
        attributes = self._posterior.q.attributes
        mastery = np.full((persons.max() + 1, len(self.occasions_), len(attributes)), np.nan)
        mastery[persons, data.occasions.codes] = self._posterior.mastery(data)
        before, after = mastery[:, :-1].ravel(), mastery[:, 1:].ravel()
        ids = data.index[np.unique(persons, return_index=True)[1]]
        index = pd.MultiIndex.from_product([ids, self.occasions_[1:], attributes])
        return index.to_frame(index=False, name=["person", "occasion", "attribute"]).assign(
            before=before,
            after=after,
            gained=(1 - before) * after,
            lost=before * (1 - after),
            tested_both=~np.isnan(before + after),
        )

    def _summary(self, rates: GroupRates) -> pd.DataFrame:
        """Indexed by the number of the group."""
        cells, size = np.arange(len(rates.groups)), len(self.occasions_)
        later = cells[cells % size > 0]
        mastery = rates.table().rename(columns={"rate": "estimate"})
        growth = rates.contrasts(np.column_stack([later, later - 1]), [1, -1], {})
        parts = []
        for quantity, own, table in ("mastery", cells, mastery), ("growth", later, growth):
            groups, occasions = np.divmod(own.repeat(len(rates.attributes)), size)
            table = table.rename(columns={"difference": "estimate"})
            table = table.assign(quantity=quantity, occasion=self.occasions_[occasions])
            parts.append(table.set_axis(groups))
        return pd.concat(parts)[SUMMARY_COLUMNS].sort_index(kind="stable")
