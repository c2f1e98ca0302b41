"""What a table is, and what one of its cells means."""

import re
from collections.abc import Callable, Mapping
from math import inf, isfinite, isinf, isnan, nan

import numpy as np
import pandas as pd

from qml.arrays import Floats, Table
from qml.data.names import name_key
from qml.errors import InputError

# As Excel, SPSS, SAS, Stata, R, pandas, databases and Moodle export a missing value.
_BLANKS = {"", *".-–—", "--", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "#null!", "none"}
_WORDS = {"true": 1.0, "false": 0.0}
_MARKS = dict.fromkeys([*"x*+✓✔✅☑☒√●•■y是", "yes"], 1.0)
_MARKS |= dict.fromkeys(["", *"-–—☐□n否", "no"], 0.0)
OUT_OF = re.compile(r"([\d.,]+) ?/ ?([\d.,]+)")
# A spreadsheet that splits a line at another separator starts a cell after that one too.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""(?='*([\s"]*[=+\-@＝＋－＠]|[\t\r]))"""
_ESCAPED = re.compile(_CELL_START + "'" + _FORMULA)

FORMULA_START = re.compile(_CELL_START + _FORMULA)
"""Where `escape_formula` puts its apostrophe. The report's script reads this pattern too."""

NOT_A_QUANTITY = re.compile(r"0\d+|\d{16,}")
"""Codes that would lose digits as numbers."""

UNREADABLE = inf
"""The number of a cell that is neither a number nor a missing response."""


def cell_number(cell: object) -> float:
    """The number in a cell however it is spelled: NaN for a missing response, else `UNREADABLE`.

    Full marks such as "4.00 / 4" are 1, and none of them 0.
    """
    text = name_key(str(cell))
    if text in _BLANKS:
        return nan
    if text in _WORDS:
        return _WORDS[text]
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        points = OUT_OF.fullmatch(text)
        earned, full = map(cell_number, points.groups()) if points else (nan, nan)
        return earned / full if 0 < full < inf and earned in (0, full) else UNREADABLE
    return UNREADABLE if isinf(number) or "_" in text else number


def cell_mark(cell: object) -> float:
    """As `cell_number`, where people tick boxes: a tick is 1 and an empty cell is 0."""
    # A tick from a phone's keyboard ends in a selector of its emoji form.
    return _MARKS.get(name_key(str(cell)).rstrip("\ufe0e\ufe0f"), cell_number(cell))


def code_key(cell: object) -> float | str:
    """One value for all the spellings of a code, such as 9, 9.0 and "9"; "" for a null."""
    if cell is None or cell is pd.NA or (isinstance(cell, float | np.floating) and isnan(cell)):
        return ""
    number = cell_number(cell)
    return number if isfinite(number) else name_key(str(cell))


def as_text(value: object) -> str:
    """A stored value as it would be typed: 7 for 7.0, and nothing for a null."""
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return text if text.isalnum() else FORMULA_START.sub(r"\1'", text)


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    return _ESCAPED.sub(r"\1", text) if "'" in text else text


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
