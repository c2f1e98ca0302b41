"""What arrays mean throughout: their types, the code for a missing answer, and equal rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The names document the element type; NumPy's stubs cannot follow it through arithmetic.
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Booleans: TypeAlias = NDArray[Any]

Table: TypeAlias = Any
"""A labelled DataFrame, or anything that ``numpy.asarray`` makes two-dimensional."""

MISSING = -1
"""A missing answer in an integer array of scores."""


def distinct_rows(table: Integers) -> tuple[Integers, Integers]:
    """Where each distinct row first stands, and which of them each row is."""
    rows = np.ascontiguousarray(table).view(f"V{table.shape[1] * table.itemsize}").ravel()
    return np.unique(rows, return_index=True, return_inverse=True)[1:]
