"""Names for the array types used throughout, and the code for a missing answer."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# The names document the element type; NumPy's stubs cannot follow it through arithmetic.
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Booleans: TypeAlias = NDArray[Any]

Table: TypeAlias = Any
"""A labelled DataFrame, or anything that ``numpy.asarray`` makes two-dimensional."""

MISSING = -1
"""A missing answer in an integer array of scores."""
