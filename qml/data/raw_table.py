"""Finding the table in a file: its header and its body, without titles, notes and empty columns."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import isnan

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.data.cells import cell_mark, unescape_formula
from qml.data.formats import Rows, check_cells, open_rows
from qml.data.headings import is_heading
from qml.data.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from qml.data.names import is_numbering, shown
from qml.errors import DataWarning, InputError
from qml.files import FilePath

_HEAD_ROWS = 100
_CHUNK_ROWS = 256
_NOTE = re.compile(r"^#|^```|[:：。]|\s.*\s.*\s|\.$")


@dataclass(frozen=True, eq=False)
class RawTable:
    """A table of text that stores each distinct spelling once.

    Attributes
    ----------
    header : list of str or None
    codes : ndarray of int32, shape (n_rows, n_columns)
        Each cell's place in `spellings`; 0 is an empty cell.
    spellings : ndarray of str
    lines : ndarray of shape (n_rows,)
        Where each row stands in the file, from 1.
    short : ndarray of bool, shape (n_rows,)
        Rows of a text file that end before the header does.
    """

    header: list[str] | None
    codes: Integers
    spellings: Table
    lines: Integers
    short: Booleans

    def text(self, column: int) -> Table:
        """One column's cells."""
        return self.spellings[self.codes[:, column]]

    def distinct(self, column: int) -> tuple[Integers, Table]:
        """Each row's place among a column's spellings, and those spellings."""
        places, codes = pd.factorize(self.codes[:, column])
        return places, self.spellings[codes]

    def rows(self, keep: Booleans) -> "RawTable":
        """The rows to keep."""
        if keep.all():
            return self
        codes = self.codes.T.compress(keep, axis=1).T
        return replace(self, codes=codes, lines=self.lines[keep], short=self.short[keep])

    def filled(self) -> "RawTable":
        """Without the rows in which every cell is empty."""
        return self.rows(self.codes.max(axis=1) > 0)


def read_raw_table(
    path: FilePath,
    sheet: str | int | None = None,
    encoding: str | None = None,
    keep_spss_codes: bool = False,
    max_cells: int = MAX_CELLS,
    allow_no_rows: bool = False,
) -> RawTable:
    """Read the one table in a file. Rows of empty cells are kept; blank lines are not."""
    rows, is_text = open_rows(path, sheet, encoding, keep_spss_codes, max_cells)
    codes, spellings, lengths = _encode(rows, max_cells, path)
    filled = np.flatnonzero(codes.any(axis=1))
    if not len(filled):
        raise InputError(f"{path} is empty.")
    head = filled[:_HEAD_ROWS]
    margin = int(codes[head].any(axis=0).argmax())
    start, has_header = _find_start(spellings[codes[head, margin:]].tolist())
    top = head[start]
    keep = np.arange(len(codes)) >= top + has_header
    keep &= (lengths > 1) | (codes[:, 0] > 0) | (not is_text)
    names = codes[top] if has_header else np.zeros_like(codes[top])
    if has_header and not _is_data(spellings[names].tolist(), by_heading=False):
        again = np.flatnonzero(codes[:, names.argmax()] == names.max())
        keep[again[(codes[again] == names).all(axis=1)]] = False  # files joined end to end
    _drop_notes(keep, codes, spellings, filled, path)
    if not (keep[filled].any() or allow_no_rows):
        raise InputError(f"{path} has no rows below its header. Is it a table?")
    width = lengths[top] if is_text else codes.shape[1]
    if is_text and has_header and keep.any() and _has_row_names(codes, lengths, keep, width):
        names, width = np.roll(names, 1), width + 1
    if len(overlong := np.flatnonzero(keep & codes[:, width:].any(axis=1))):
        raise InputError(
            f"Line {overlong[0] + 1} of {path} has {lengths[overlong[0]]} cells, but line "
            f"{top + 1} has {width}. Look for a stray separator, or a column without a heading."
        )
    used = (names > 0) | codes.any(axis=0, where=keep[:, None])
    # Without a header, an empty column between others still holds an item's place.
    first, last = np.flatnonzero(used)[[0, -1]]
    used[first:last] |= not has_header
    header = spellings[names[used]].tolist() if has_header else None
    codes = codes if used.all() else codes.T[used].T
    short = (lengths <= last) & is_text
    return RawTable(header, codes, spellings, np.arange(1, len(codes) + 1), short).rows(keep)


class _Spellings(dict[str, int]):
    """Numbers each spelling when first seen; spellings equal but for padding share a number."""

    def __init__(self) -> None:
        super().__init__({"": 0})
        self.texts = [""]

    def __missing__(self, cell: str) -> int:
        text = cell.strip().strip("\ufeff\u200b\x1a")
        if text != cell:
            code = self[text]
        else:
            code = len(self.texts)
            self.texts.append(unescape_formula(cell))
        self[cell] = code
        return code


def _encode(rows: Rows, max_cells: int, path: FilePath) -> tuple[Integers, Table, Integers]:
    spellings = _Spellings()
    blocks, lengths = [], []
    width, n_rows = 1, 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        sizes = list(map(len, chunk))
        lengths += sizes
        check_limit(max(sizes), MAX_COLUMNS, "columns", "Persons go in rows and items in columns.")
        width = max(width, *sizes)
        n_rows = len(lengths) if any(sizes) else n_rows  # a sheet may end in many blank rows
        check_cells(width * n_rows, max_cells, path)
        cells = np.fromiter(map(spellings.__getitem__, chain(*chunk)), np.int32, sum(sizes))
        block = np.zeros((len(chunk), max(sizes)), dtype=np.int32)
        block[np.arange(max(sizes)) < np.array(sizes)[:, None]] = cells
        blocks.append(block)
    codes = np.zeros((n_rows, width), dtype=np.int32, order="F")
    for start, block in zip(range(0, n_rows, _CHUNK_ROWS), blocks, strict=False):
        codes[start : start + len(block), : block.shape[1]] = block
    return codes, np.array(spellings.texts, dtype=object), np.array(lengths[:n_rows])


def _find_start(head: list[list[str]]) -> tuple[int, bool]:
    """The table's first row among these, and whether it is a header.

    A title fills few cells. The corner counts as filled, since many programs leave it empty.
    """
    fullness = [1 + sum(map(bool, row[1:])) for row in head]
    start = next(place for place, count in enumerate(fullness) if 2 * count > max(fullness))
    if _is_data(head[start]):
        return next(place for place, row in enumerate(head) if _is_data(row)), False
    for place in range(start + 1, min(start + 6, len(head))):
        if _is_data(head[place]) or _has_names_heading(head[start]):
            break
        if fullness[place] > fullness[start] or _has_names_heading(head[place]):
            start = place
    return start, True


def _has_names_heading(row: list[str]) -> bool:
    return any(row[1:]) and (is_heading(row[0], "person") or is_heading(row[0], "item"))


def _is_data(row: list[str], by_heading: bool = True) -> bool:
    """Whether a row looks like answers, which are 0 and 1 or repeat, and not like names."""
    cells = [cell for cell in row[1:] if cell] or row[:1]
    if by_heading and _has_names_heading(row):
        return False
    if (cells == ["0", "1"] and not row[0]) or (len(row) > 2 and is_numbering(pd.Index(row))):
        return False
    binary = sum(number in (0, 1) or isnan(number) for number in map(cell_mark, cells))
    brief = all(len(cell) <= 3 for cell in cells)
    return 2 * binary > len(cells) or (brief and 2 * len(set(cells)) <= len(cells))


def _has_row_names(codes: Integers, lengths: Integers, body: Booleans, width: int) -> bool:
    """R's write.table gives the row names no heading, so that the header is one cell short."""
    return bool((lengths[body] == width + 1).all() and codes[body, width].any())


def _drop_notes(
    keep: Booleans, codes: Integers, spellings: Table, filled: Integers, path: FilePath
) -> None:
    """Leave out sentences below the table, and comment lines within it."""
    lone = keep & (codes[:, 0] > 0) & ~codes[:, 1:].any(axis=1)
    if codes.shape[1] < 2 or not lone.any():
        return
    last = filled[~lone[filled]].max(initial=0)
    for row in np.flatnonzero(lone):
        text, model = spellings[codes[[row, last], 0]]
        is_note = text.startswith("#") or (row > last and _NOTE.search(text))
        if is_note and not _NOTE.search(model):
            keep[row] = False
            warn_left_out(int(row) + 1, text, "a note", path)


def warn_left_out(line: int, text: str, kind: str, path: FilePath) -> None:
    """Say that a line was not read as data."""
    message = f"Line {line} of {path} was taken for {kind} and left out: {shown(text)}"
    warnings.warn(message, DataWarning, stacklevel=5)
