"""Reading a file with one row for each item: a Q-matrix, locked entries or an answer key."""

import re
import warnings
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import islice
from math import nan

import numpy as np
import pandas as pd

from qml.arrays import Table
from qml.data.cells import UNREADABLE, cell_mark, to_numbers
from qml.data.headings import is_heading
from qml.data.item_texts import with_texts
from qml.data.limits import MAX_ITEM_FILE_CELLS, MAX_ITEMS, check_limit
from qml.data.names import has_names, is_numbering, listing, name_key, numbered, repeated_names
from qml.errors import DataWarning, InputError
from qml.files import FilePath
from qml.io.formats import Source, open_sheets
from qml.io.raw_table import RawTable, find_table, warn_left_out
from qml.io.sheets import item_sheet, key_sheet
from qml.io.skill_lists import read_lists
from qml.profiles import MAX_PROFILE_ATTRIBUTES

_ITEM_NAME = re.compile(r"(item|question|[iq]|第?题目?)[ _.-]?\d.*|第?\d+题")
_ATTRIBUTE_NAME = re.compile(r"(attribute|attr?|skill|alpha|a|属性|技能)s?[ _.-]?\d*")


def item_source(path: FilePath, sheet: str | int | None, encoding: str | None) -> Source:
    """A file with a row for each item, which is small, and goes with a file of responses."""
    return Source(path, sheet, encoding, max_cells=MAX_ITEM_FILE_CELLS, is_companion=True)


def read_item_table(
    path: FilePath, sheet: str | int | None, encoding: str | None, items: Iterable[Hashable] = ()
) -> pd.DataFrame:
    """A table of text and NaN, indexed by its column of names if it has one."""
    source, items = item_source(path, sheet, encoding), list(items)
    found = item_sheet(open_sheets(source), source, items)
    rows = list(islice(found.rows, MAX_ITEM_FILE_CELLS + 1))
    source.check_cells(max(map(len, rows), default=0) * sum(map(any, rows)))
    if (table := read_lists(replace(found, rows=iter(rows)), items)) is not None:
        return with_texts(table, rows)
    raw = find_table(replace(found, rows=iter(rows)), source).filled()
    check_limit(max(raw.codes.shape) - 1, MAX_ITEMS, "items", f"Is {path} the right file?")
    raw = _items_only(raw, path)
    cells = raw.spellings[raw.codes]
    header = raw.header or [""] * cells.shape[1]
    labels = [at for at, heading in enumerate(header) if _holds_labels(cells[:, at], heading, at)]
    nameless = [at + 1 for at, heading in enumerate(header) if not heading and at not in labels]
    if raw.header and nameless:
        raise InputError(f"Column {listing(nameless)} of {path} has entries but no heading.")
    table = pd.DataFrame(
        np.delete(np.where(cells == "", nan, cells), labels, axis=1),
        columns=np.delete(header, labels).tolist() if raw.header else None,
        dtype=object,
    )
    figures = [at for at in labels if at and _holds_figures(cells[:, at], header[at])]
    known = {name_key(item) for item in items}

    def merit(at: int) -> tuple[int, bool, bool]:
        matches = len(known.intersection(map(name_key, cells[:, at])))
        return matches, is_heading(header[at], "item"), not is_numbering(pd.Index(cells[:, at]))

    names = max((at for at in labels if at not in figures), key=merit, default=None)
    others = [header[at] for at in labels if at != names]
    if idle := [heading for heading in others if not is_heading(heading, "counter", "text")]:
        message = f"Column {listing(idle)} of {path} holds no entries, and was left out."
        warnings.warn(message, DataWarning, stacklevel=3)
    if names is None:
        return table
    if len(unnamed := raw.lines[cells[:, names] == ""]):
        raise InputError(f"Line {listing(unnamed.tolist())} of {path} has entries but no name.")
    index = pd.Index(cells[:, names], name=header[names] or None)
    return with_texts(table.set_axis(index, axis=0), rows)


def _items_only(raw: RawTable, path: FilePath) -> RawTable:
    """Without a first or last row of totals, points or the attributes' descriptions."""
    keep = np.ones(len(raw.codes), dtype=bool)
    numbers = to_numbers(raw.spellings[raw.codes], cell_mark)
    is_entries = 2 * np.isin(numbers, (0, 1)).sum(axis=0) > len(keep)
    for row in (0, -1) if len(keep) > 3 and raw.header and is_entries.sum() > 1 else ():
        name, *cells = raw.spellings[raw.codes[row]]
        own, others = numbers[row, is_entries], np.delete(numbers[:, is_entries], row, axis=0)
        is_total = (own == (others == 1).sum(axis=0)).all() and (own > 2).any()
        is_named = is_heading(name, "summary", "points") and _holds_figures(np.array(cells), name)
        if is_total or is_named or (not name and (own == UNREADABLE).all()):
            warn_left_out(raw.lines[row], name or cells[-1], "a summary or a heading", path)
            keep[row] = False
    return raw.rows(keep)


def _holds_figures(cells: Table, heading: str) -> bool:
    """Whether cells are points, totals or difficulties. An attribute has its zeros or blanks."""
    numbers = to_numbers(cells, cell_mark)
    beyond = ~np.isin(numbers, (0, 1)) & ~np.isnan(numbers)
    if is_heading(heading, "step", "item") or not len(cells):
        return False
    if is_heading(heading, "points", "summary", "key"):
        return bool(np.all(numbers > 0) or 2 * beyond.sum() >= len(cells))
    if np.isfinite(numbers).all() and 2 * np.count_nonzero(numbers % 1) > len(cells):
        return True
    return bool(np.all(numbers != 0) and np.isfinite(numbers).all() and beyond.sum() > 2)


def _holds_labels(cells: Table, heading: str, position: int) -> bool:
    """Whether a column holds names, row numbers, comments or points, and so is no attribute."""
    filled = cells[cells != ""]
    numbers = to_numbers(filled, cell_mark)
    if is_heading(heading, "item") and position < 2:
        return len(set(filled)) == len(filled) or not np.isin(numbers, (0, 1)).all()
    if position == 0 or is_heading(heading, "counter"):
        if 2 * np.count_nonzero(~np.isin(numbers, (0, 1, 2)) & ~np.isnan(numbers)) > len(cells):
            return True
        if len(cells) > 2 and is_numbering(pd.Index(cells)):
            return True
    if position and heading and _holds_figures(cells, heading):
        return True
    is_text = len(filled) > 0 and (numbers == UNREADABLE).all()
    return bool(is_text and max(map(len, filled)) > 1)


def upright(
    table: pd.DataFrame, path: FilePath, transposed: bool | None, items: Iterable[Hashable] = ()
) -> pd.DataFrame:
    """The table with items in rows and a name for each attribute."""
    if _is_transposed(table, path, items) if transposed is None else transposed:
        table = table.T
    if isinstance(table.columns, pd.RangeIndex):
        table = table.set_axis(numbered("A", table.shape[1]), axis=1)
    return table.rename_axis(index="item", columns=None)


def counted_from_one(table: pd.DataFrame, items: pd.Index) -> pd.DataFrame:
    """Name the rows Item1, Item2, ... if neither they nor the responses' `items` have names."""
    if has_names(table.index) or has_names(items):
        return table
    return table.set_axis(numbered("Item", len(table)).rename("item"))


def _is_transposed(table: pd.DataFrame, path: FilePath, items: Iterable[Hashable]) -> bool:
    rows, columns = (
        [] if isinstance(axis, pd.RangeIndex) or is_numbering(axis) else list(map(name_key, axis))
        for axis in table.axes
    )
    known = {name_key(item) for item in items}
    in_rows, in_columns = len(known.intersection(rows)), len(known.intersection(columns))
    n_rows, n_columns = table.shape
    if 2 * in_rows > n_rows or 2 * in_columns > n_columns:
        # Attributes may be named like items, as by a program that numbers any column.
        return in_columns > in_rows and not n_columns < n_rows <= len(known)
    if n_columns < n_rows:
        return False

    def item_likeness(names: list[str]) -> int:
        if names and all(map(_ITEM_NAME.fullmatch, names)):
            return 1
        return -bool(names and all(map(_ATTRIBUTE_NAME.fullmatch, names)))

    if n_columns >= 2 * n_rows and item_likeness(rows) < 1:
        return True
    if item_likeness(rows) != item_likeness(columns):
        return item_likeness(columns) > item_likeness(rows)
    if n_columns == n_rows:
        return False
    if n_columns > MAX_PROFILE_ATTRIBUTES or not is_heading(table.index.name, "item"):
        return True
    raise InputError(
        f"{path} has {n_rows} rows and {n_columns} columns, so it may be transposed. Put the items "
        "in rows; if they are, pass transposed=False."
    )


def read_key(
    path: FilePath, *, sheet: str | int | None = None, encoding: str | None = None
) -> dict[str, str]:
    r"""Read an answer key: item names in one column or row, and right answers in the next.

    Parameters
    ----------
    path, sheet, encoding
        As for `read_responses`.

    Returns
    -------
    dict from item to answer

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("key.csv").write_text("item,key\nQ1,B\nQ2,A|C")
    >>> qml.read_key("key.csv")
    {'Q1': 'B', 'Q2': 'A|C'}
    """
    source = item_source(path, sheet, encoding)
    raw = find_table(key_sheet(open_sheets(source), source), source, allow_no_rows=True).filled()
    rows = ([raw.header] if raw.header else []) + raw.spellings[raw.codes].tolist()
    items, answers = raw.headed("item", "counter"), raw.headed("key") or raw.headed("score")
    if items and answers:  # beside others, such as points
        rows = [[row[items[0]], row[answers[0]]] for row in rows]
    if len(rows) == 1 and len(rows[0]) == 1:  # a string, such as BDACCA
        rows = [[str(number), answer] for number, answer in enumerate(rows[0][0], start=1)]
    if len(rows) == 2 and len(rows[0]) > 2:
        rows = [list(pair) for pair in zip(*rows, strict=True)]
    if len(rows[0]) != 2:
        raise InputError(
            f"An answer key has two columns (item, answer) or two rows; {path} has "
            f"{len(rows)} rows and {len(rows[0])} columns."
        )
    if is_heading(rows[0][0], "item", "person", "counter") or is_heading(rows[0][1], "key"):
        rows = rows[1:]
    if not rows:
        raise InputError(f"{path} has no rows below its header. Is it an answer key?")
    if repeated := repeated_names(pd.Index([item for item, _ in rows])):
        raise InputError(f"{path} has more than one answer for {listing(repeated)}.")
    return dict(rows)
