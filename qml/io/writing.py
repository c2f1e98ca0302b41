"""Writing tables that open correctly in a spreadsheet, with users' text kept as text."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from datetime import date
from decimal import Decimal
from functools import lru_cache
from io import BytesIO
from itertools import chain
from math import inf, isinf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from qml.data.cells import escape_formula, unescape_formula
from qml.data.limits import MAX_COLUMNS, check_limit
from qml.errors import InputError
from qml.files import FilePath, replacing
from qml.parallel import working

MAX_SHEET_ROWS = 1_048_575  # below the header
MAX_CELL_LENGTH = 32_767
_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_SHOWN_OF_A_LONG_TEXT = 1000
_MOST_CELLS_HELD = 500_000  # more are written row by row, which is slower


def check_table_path(path: FilePath | None) -> None:
    """Raise if `write_table` would refuse this name; call it before a long job."""
    if path is not None and Path(path).suffix.lower() not in (*_SEPARATORS, ".xlsx"):
        raise InputError(f"A table is written as .csv, .tsv or .xlsx; received {path}.")


@working("Writing")
def write_table(frame: pd.DataFrame, path: FilePath, *, index: bool | None = None) -> None:
    """Write a table as CSV, TSV or xlsx, by the suffix of `path`.

    Parameters
    ----------
    frame : DataFrame
    path : str or path
        An earlier file there is replaced only once the new one is whole.
    index : bool, optional
        Whether to write the index. By default, unless it is pandas' unnamed 0, 1, 2, ...

    Examples
    --------
    >>> q = qml.simulate(n_attributes=3, n_items=12).q_matrix
    >>> qml.write_table(q, "q.xlsx")
    >>> qml.read_q_matrix("q.xlsx").equals(q)
    True
    """
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        write_workbook({"Sheet1": frame}, path, index=index, also_in_csv=False)
        return
    with replacing(path) as draft:
        # Without the byte-order mark, Excel reads UTF-8 in the local code page.
        _as_text(frame, index).to_csv(
            draft, sep=_SEPARATORS[suffix], index=False, encoding="utf-8-sig", lineterminator="\r\n"
        )


def print_table(frame: pd.DataFrame, *, index: bool | None = None) -> None:
    """Write a table to standard output as CSV."""
    _as_text(frame, index).to_csv(sys.stdout, index=False, lineterminator="\n")
    sys.stdout.flush()


def write_workbook(
    sheets: Mapping[str, pd.DataFrame],
    path: FilePath,
    *,
    index: bool | None = None,
    also_in_csv: bool = True,
) -> None:
    """Write each table to a sheet of one xlsx workbook; `index` is as for `write_table`.

    If the tables are `also_in_csv` files of the sheets' names, a cell that cannot hold its text
    has the start of it, and says where the rest is. Otherwise such a text is refused.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    tables = {title: _flat(frame, index) for title, frame in sheets.items()}
    for table in tables.values():
        check_limit(len(table), MAX_SHEET_ROWS, "rows in a worksheet", "Write CSV instead.")
        check_limit(table.shape[1], MAX_COLUMNS, "columns in a worksheet", "Write CSV instead.")
    is_large = sum(table.size for table in tables.values()) > _MOST_CELLS_HELD
    options = {
        "constant_memory": is_large,
        "in_memory": not is_large,
        "default_date_format": "yyyy-mm-dd h:mm:ss",
        "use_zip64": True,
    }
    content = BytesIO()
    try:
        with (
            TemporaryDirectory(ignore_cleanup_errors=True) if is_large else nullcontext() as rows,
            Workbook(content, options | {"tmpdir": rows}) as book,
        ):
            for title, table in tables.items():
                _write_sheet(book, title, table, f"{title}.csv" if also_in_csv else None)
    except FileCreateError as error:  # XlsxWriter's wrapping of an OSError, such as a full disk
        raise OSError(*error.args[0].args) from None
    with replacing(path) as draft:
        draft.write_bytes(content.getbuffer())


def _write_sheet(book: Any, title: str, table: pd.DataFrame, whole_in: str | None) -> None:
    quoted = book.add_format({"quote_prefix": True})  # so that it stays text when edited
    sheet = book.add_worksheet(re.sub(r"[\\/*?:\[\]']", " ", title)[:31])
    sheet.freeze_panes(1, 1)
    for column, width in enumerate(_widths(table)):
        sheet.set_column(column, column, width)
    rows = chain([table.columns], table.itertuples(index=False, name=None))
    for row, values in enumerate(rows):
        for column, cell in enumerate(map(_cell, values)):
            if isinstance(cell, str):
                style = quoted if cell.startswith(("=", "#")) else None
                sheet.write_string(row, column, _within_a_cell(cell, whole_in), style)
            elif type(cell) is float:
                sheet.write_number(row, column, cell)
            elif cell is not None:
                sheet.write(row, column, cell)


def _within_a_cell(text: str, whole_in: str | None) -> str:
    length = len(text.encode("utf-16-le")) // 2  # Excel counts a rare character as two
    if length > MAX_CELL_LENGTH and whole_in:
        return f"{text[:_SHOWN_OF_A_LONG_TEXT]}… (The whole text is in {whole_in}.)"
    check_limit(length, MAX_CELL_LENGTH, "characters in a worksheet's cell", "Write CSV instead.")
    return text


def _flat(frame: pd.DataFrame, index: bool | None) -> pd.DataFrame:
    """The table with one row of headings, and its index as the first columns."""
    frame = pd.DataFrame(frame)
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis([" ".join(map(str, parts)) for parts in frame.columns], axis=1)
    if index is None:
        index = any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame)))
    if not index:
        return frame
    names = ["" if name is None else name for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def _as_text(frame: pd.DataFrame, index: bool | None) -> pd.DataFrame:
    def escaped(value: Any) -> Any:
        return escape_formula(value) if isinstance(value, str) else value

    table = _flat(frame, index).rename(columns=escaped)
    for position, dtype in enumerate(table.dtypes):
        column = table.iloc[:, position]
        if dtype.kind == "f":
            # Decisions are floats only because some are NaN; write 1, not 1.0.
            values = column.to_numpy(float, na_value=0)
            if (np.abs(values) <= 1e15).all() and (values == values.round()).all():
                table.isetitem(position, column.astype("Int64"))
        elif dtype.kind not in "biuf":
            table.isetitem(position, pd.Series(map(escaped, column.tolist()), dtype=object).array)
    return table


def _widths(table: pd.DataFrame) -> Iterator[int]:
    for heading, column in table.head(50).items():
        texts = [str(heading), *(value for value in column if isinstance(value, str))]
        yield min(max(8, *(len(text.encode("gb18030", "replace")) for text in texts)) + 2, 60)


@lru_cache(maxsize=4096)  # most of a table's texts recur
def _text_cell(text: str) -> str | None:
    # XML cannot hold control characters.
    text = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)
    # The reader gives the apostrophe back.
    return (escape_formula(text) if unescape_formula(text) != text else text) or None


def _cell(value: Any) -> Any:
    """A number, truth value or date if a worksheet can hold the value as one, and else its text."""
    if isinstance(value, str):
        return _text_cell(value)
    if isinstance(value, np.bool_ | np.number) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, int | float):
        # A spreadsheet shows twelve digits as 1.2E+11, and keeps only fifteen.
        if value % 1 == 0 and 1e11 <= abs(value) < (inf if isinstance(value, int) else 1e16):
            return str(int(value))
        return None if value != value else str(value) if isinf(value) else value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, Decimal) and Decimal(str(float(value))) == value:  # no digit is lost
        return _cell(float(value))
    # A worksheet knows no time zones, and its calendar is wrong until March 1900.
    if isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
        return value
    return _text_cell(str(value))
