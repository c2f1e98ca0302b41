"""What a table is, and what one of its cells means."""

import re
from collections.abc import Callable, Mapping
from math import inf, isinf, nan

import numpy as np
import pandas as pd

from qml.arrays import Floats, Table
from qml.data.names import name_key
from qml.errors import InputError

# As Excel, SPSS, SAS, Stata, R, pandas and databases export a missing value.
_BLANKS = frozenset(["", ".", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "#null!", "none"])
_WORDS = {"true": 1.0, "false": 0.0}
_MARKS = dict.fromkeys([*"x*+✓✔√●y是", "yes"], 1.0) | dict.fromkeys(["", *"-–—n否", "no"], 0.0)
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")

UNREADABLE = inf
"""The number of a cell that is neither a number nor a gap."""


def cell_number(cell: object) -> float:
    """The number in a cell however it is spelled: NaN for a gap, else `UNREADABLE`."""
    text = name_key(str(cell))
    if text in _BLANKS:
        return nan
    if text in _WORDS:
        return _WORDS[text]
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return UNREADABLE
    return UNREADABLE if isinf(number) or "_" in text else number


def cell_mark(cell: object) -> float:
    """As `cell_number`, where people tick boxes: a tick is 1 and an empty cell is 0."""
    return _MARKS.get(name_key(str(cell)), cell_number(cell))


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def to_numbers(cells: Table, meaning: Callable[[object], float] = cell_number) -> Floats:
    """An array of cells as numbers, reading each distinct spelling once."""
    if cells.dtype.kind in "biuf":
        return cells
    try:
        codes, spellings = pd.factorize(cells.astype(object, copy=False).ravel())
    except TypeError as error:
        raise InputError(f"Each cell must hold one value; received an {error}.") from None
    # A null has the code -1, and so takes the last number.
    return np.array([*map(meaning, spellings), nan])[codes].reshape(cells.shape)


def as_table(table: Table, what: str) -> Table:
    """A DataFrame if `table` has labels, and otherwise a two-dimensional array."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return table.to_frame().T
    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(float), nan)
    try:
        if isinstance(table, Mapping):
            return pd.DataFrame(table)
        array = np.asarray(table)
    except ValueError:
        raise InputError(f"{what} must be a table, with rows of equal length.") from None
    if array.ndim != 2:
        raise InputError(
            f"{what} must be a DataFrame or a two-dimensional array; "
            f"received {type(table).__name__} of shape {array.shape}."
        )
    # Other libraries' data frames keep their column names.
    return pd.DataFrame(array, columns=list(table.columns)) if hasattr(table, "columns") else array
