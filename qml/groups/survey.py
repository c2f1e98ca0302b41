"""The sampling design: how much a weighted sum varies, given the weights and the clusters."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from qml.arrays import Floats, Integers
from qml.data.names import name_keys
from qml.data.response_data import ResponseData


class SamplingDesign:
    """Persons, or whole clusters of them, taken as drawn with replacement (Binder, 1983).

    With occasions, a person's rows belong together, so each person counts once.
    """

    def __init__(self, data: ResponseData) -> None:
        self._data, self._persons = data, np.arange(len(data))
        if data.occasions is not None:
            self._persons = pd.factorize(pd.Index(name_keys(data.index)))[0]

    def units(self, rows: Integers) -> tuple[Integers, Floats]:
        """The independent unit that each of these `rows` belongs to, and its weight in that unit.

        Persons who are all of one cluster stand for that cluster alone, and so count one by one.
        """
        data = self._data
        if data.clusters is not None and np.ptp(clusters := data.clusters.codes[rows]):
            return len(data) + clusters.astype(int), data.frequencies[rows]
        return self._persons[rows], np.sqrt(data.squared_weights[rows])

    def totals(self, rows: Integers) -> tuple[sparse.csc_array, float]:
        """What turns influences on a weighted mean of these `rows` into independent terms.

        The terms' cross-product is the covariance. Also returns its degrees of freedom.
        """
        (units, scales), size = self.units(rows), self._data.frequencies[rows].sum()
        n_units = len(np.unique(units))
        if n_units == len(rows):  # Kish's effective sample size
            n_units = size**2 / (scales @ scales)
        df = max(n_units - 1, 1)
        scales = scales / size * np.sqrt(n_units / df)
        shape = 2 * len(self._data), len(rows)
        return sparse.csc_array((scales, (units, np.arange(len(rows)))), shape), df


def add_model_error(variances: Floats, df: Any, deviations: Floats) -> tuple[Floats, Floats]:
    """Standard errors and their degrees of freedom, with what the model's `deviations` add.

    As in multiple imputation, few alternatives (axis 0) mean few degrees of freedom.
    """
    between = (deviations**2).sum(axis=0)
    total, model_df = variances + between, max(len(deviations) - 1, 1)
    return np.sqrt(total), total**2 / (variances**2 / df + between**2 / model_df)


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
