"""Reading the argument ``mastery_level``: which level of each attribute counts as mastery."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import require_share
from qml.arrays import Floats
from qml.errors import InputError
from qml.models.options import find_indices


def read_mastery_levels(option: Any, attributes: pd.Index) -> Floats:
    """One for each attribute, and NaN for "auto": from one value, a list, or a mapping by name."""
    given = np.full(len(attributes), "auto", object)
    if isinstance(option, Mapping | pd.Series):
        named = dict(option.items())
        given[find_indices(named, attributes, "mastery_level", "attribute")] = [*named.values()]
    elif np.ndim(option) == 0 or np.shape(option) == given.shape:
        given[:] = option
    else:
        raise InputError(
            f"mastery_level needs one value, or one for each of the {len(given)} attributes; "
            f"got {np.size(option)}."
        )
    for level in given[given != "auto"]:
        require_share("mastery_level, unless 'auto',", level)
    return np.where(given == "auto", np.nan, given).astype(float)
