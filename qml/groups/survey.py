"""The sampling design: how much a weighted sum varies, given the weights and the clusters."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from qml.arrays import Floats, Integers
from qml.data.person_values import read_labels
from qml.data.response_data import ResponseData


class SamplingDesign:
    """Persons, or whole clusters of them, taken as drawn with replacement (Binder, 1983)."""

    def __init__(self, data: ResponseData, clusters: Any) -> None:
        self.data, self.clusters = data, None
        if clusters is not None:
            self.clusters = read_labels("clusters", data.by_person("clusters", clusters)).codes

    def totals(self, rows: Integers) -> tuple[sparse.coo_array, float]:
        """What turns influences on a weighted mean of these `rows` into independent terms.

        The terms' cross-product is the covariance. Also returns its degrees of freedom. Persons
        who are all of one cluster stand for that cluster alone, and so count one by one.
        """
        data, n_persons = self.data, len(self.data)
        weights = data.frequencies[rows]
        if self.clusters is not None and (count := len(np.unique(self.clusters[rows]))) > 1:
            units, scales, n_units = n_persons + self.clusters[rows].astype(int), weights, count
        else:
            units, scales = rows, np.sqrt(data.squared_weights[rows])
            n_units = weights.sum() ** 2 / (scales @ scales)
        df = max(n_units - 1, 1)
        scales = scales / weights.sum() * np.sqrt(n_units / df)
        shape = 2 * n_persons, len(rows)
        return sparse.coo_array((scales, (units, np.arange(len(rows)))), shape), df


def t_tests(estimates: Floats, errors: Floats, df: Any, level: float) -> pd.DataFrame:
    """The columns standard_error, lower, upper and p_value."""
    reach = special.stdtrit(df, (1 + level) / 2) * errors
    return pd.DataFrame(
        {
            "standard_error": errors,
            "lower": estimates - reach,
            "upper": estimates + reach,
            "p_value": 2 * special.stdtr(df, -abs(estimates / errors)),
        }
    )
