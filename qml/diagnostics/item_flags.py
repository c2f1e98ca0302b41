"""What is wrong with an item, and which items to look at first."""

import numpy as np
import pandas as pd
from scipy import special

LOW_DISCRIMINATION, LOW_CORRELATION = 0.2, 0.1
MISFIT_LEVEL, LARGE_RESIDUAL = 0.05, 0.1
FAULTS = ("miskeyed", "masters do worse", "nearly uninformative", "misfit")
"""The gravest first. The last flag, "not identified", faults the sample rather than the item."""

_STANDING_OUT = 1.5  # times the median item's worst residual
_CLEAR = 2  # standard errors
_FALSE_ALARMS = 0.25  # in a whole test, which calls for more standard errors in a long one


def rank_items(table: pd.DataFrame) -> pd.DataFrame:
    """The item table with its ``flags``, and a ``rank`` that is 1 for the worst item.

    A flag whose columns the table lacks is never raised.
    """
    figures = table.reindex(columns=["p_adjusted", "residual", "strong_option_share"]).astype(float)
    discrimination, correlation = table["discrimination"], table["rest_correlation"]
    clear = max(_CLEAR, -special.ndtri(_FALSE_ALARMS / len(table)))
    at_most = correlation + clear / np.sqrt(table["n_answers"].clip(lower=1))
    is_reversed = (at_most < 0) | (discrimination < -LOW_DISCRIMINATION) & ~(correlation > 0)
    # The same odds ratio gives a very easy or hard item a smaller difference and correlation.
    middle = (1 + table["guess"] - table["slip"]) / 2
    room = 4 * middle * (1 - middle)
    is_flat = discrimination.abs() < LOW_DISCRIMINATION * room
    # An item of pure noise can discriminate between classes that hold next to nobody.
    is_unrelated = (correlation < LOW_CORRELATION * room**0.5) & (at_most < correlation.median())
    # Where the model misses most items' pairs, the fault is the model's, and singles no item out.
    residuals = figures["residual"].abs()
    is_large = (residuals >= LARGE_RESIDUAL) & (residuals >= _STANDING_OUT * residuals.median())
    conditions = [
        figures["strong_option_share"].notna(),
        is_reversed,
        (is_flat | is_unrelated) & ~is_reversed,
        (figures["p_adjusted"] < MISFIT_LEVEL) & is_large,
        table.filter(like="_se").isna().any(axis=1),
    ]
    raised, names = np.column_stack(conditions), np.array([*FAULTS, "not identified"])
    gravest = np.select(list(raised.T[: len(FAULTS)]), range(len(FAULTS)), len(FAULTS))
    # Items with the same flag are ranked by the figure that the report gives as its reason.
    is_weak = (gravest == FAULTS.index("nearly uninformative")) & (
        discrimination.abs() < LOW_DISCRIMINATION
    )
    merit = np.select(
        [gravest == FAULTS.index("misfit"), is_weak, gravest < len(FAULTS)],
        [-residuals, discrimination.abs() - 1, correlation.fillna(0)],
        discrimination.fillna(np.inf),
    )
    ranks = np.lexsort((merit, gravest)).argsort() + 1
    return table.assign(flags=["; ".join(names[row]) for row in raised], rank=ranks)
