"""Finding the table in a file: its header and its body, without titles, notes and empty columns."""

import re
import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import isnan

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.data.cells import cell_mark, unescape_formula
from qml.data.headings import is_heading
from qml.data.limits import MAX_COLUMNS, check_limit
from qml.data.names import is_numbering, listing, name_key, shown
from qml.errors import DataWarning, InputError
from qml.files import FilePath
from qml.io.formats import Rows, Sheet, Source
from qml.io.workbooks import NO_RESULT

_HEAD_ROWS = 100
_CHUNK_ROWS = 256
_MOST_LINES_EACH = 9
_NOTE = re.compile(r"^#|^```|[:：。]|\s.*\s.*\s|\.$")


@dataclass(frozen=True, eq=False)
class RawTable:
    """A table of text that stores each distinct spelling once.

    Attributes
    ----------
    header : list of str or None
    codes : ndarray of int32, shape (n_rows, n_columns)
        Each cell's index in `spellings`; 0 is an empty cell.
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
        """Each row's index among a column's spellings, and those spellings."""
        indices, codes = pd.factorize(self.codes[:, column])
        return indices, self.spellings[codes]

    def count(self, column: int) -> int:
        """How many different things a column holds, apart from nothing."""
        return int(np.count_nonzero(pd.unique(self.codes[:, column])))

    def headed(self, *kinds: str) -> list[int]:
        """The columns with a heading of one of these kinds; see `is_heading`."""
        return [at for at, name in enumerate(self.header or ()) if is_heading(name, *kinds)]

    def named(self, headings: Iterable[Hashable]) -> list[int]:
        """The columns that bear any of these headings."""
        keys = set(map(name_key, headings))
        return [at for at, name in enumerate(self.header or ()) if name_key(name) in keys]

    def position(self, heading: Hashable, path: FilePath) -> int:
        """The column that the user has named, or numbered from 1."""
        indices = {str(at + 1): at for at in range(self.codes.shape[1])}
        indices |= {name_key(name): at for at, name in reversed(list(enumerate(self.header or ())))}
        if name_key(heading) not in indices:
            headings = listing(self.header) if self.header else "none, so number them from 1"
            raise InputError(f"{path} has no column {shown(heading)}; its headings are {headings}.")
        return indices[name_key(heading)]

    def joined(self, columns: list[int]) -> "RawTable":
        """With a last column that spells out these together, as a school and a pupil's number."""
        kinds, rows = np.unique(self.codes[:, columns], axis=0, return_inverse=True)
        texts = [" ".join(cells) for cells in self.spellings[kinds]]
        new = np.where(kinds.all(axis=1), len(self.spellings) + np.arange(len(kinds)), 0)
        codes = np.column_stack([self.codes, new[rows.ravel()].astype(np.int32)])
        header = self.header and [*self.header, " ".join(self.header[at] for at in columns)]
        spellings = np.append(self.spellings, np.array(texts, dtype=object))
        return replace(self, header=header, codes=codes, spellings=spellings)

    def turned(self) -> "RawTable":
        """With rows for columns. A first column of names becomes the header."""
        codes, spellings = self.codes, self.spellings
        if self.header:
            codes = np.vstack([len(spellings) + np.arange(len(self.header)), codes])
            spellings = np.append(spellings, self.header)
        names = spellings[codes[:, 0]].tolist()
        header = None if is_data(names) else ["", *names[1:]] if self.header else names
        body = np.asfortranarray(codes.T[header is not None :], dtype=np.int32)
        return RawTable(header, body, spellings, np.arange(len(body)), np.zeros(len(body), bool))

    def rows(self, keep: Booleans) -> "RawTable":
        """The rows to keep."""
        if keep.all():
            return self
        codes = self.codes.T.compress(keep, axis=1).T
        return replace(self, codes=codes, lines=self.lines[keep], short=self.short[keep])

    def filled(self) -> "RawTable":
        """Without the rows in which every cell is empty."""
        return self.rows(self.codes.max(axis=1) > 0)


def find_table(sheet: Sheet, source: Source, allow_no_rows: bool = False) -> RawTable:
    """Read the one table in a sheet. Rows of empty cells are kept; blank lines are not."""
    path, is_text = source.path, sheet.separator is not None
    codes, spellings, lengths = _encode(sheet.rows, source)
    filled = np.flatnonzero(codes.any(axis=1))
    if not len(filled):
        raise InputError(f"{path} is empty.")
    if is_text:
        _refuse_sequences(lengths[filled], path)
    head = filled[:_HEAD_ROWS]
    margin = int(codes[head].any(axis=0).argmax())
    start, has_header = _find_start(spellings[codes[head, margin:]].tolist())
    top = head[start]
    has_header = has_header and not _is_logged_answer(codes[top:], spellings)
    keep = np.arange(len(codes)) >= top + has_header
    keep &= (lengths > 1) | (codes[:, 0] > 0) | (not is_text)
    names = codes[top] if has_header else np.zeros_like(codes[top])
    if has_header and not is_data(spellings[names].tolist(), by_heading=False):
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
    table = RawTable(header, codes, spellings, np.arange(1, len(codes) + 1), short).rows(keep)
    if not is_text:
        _check_formulas(table, path)
    return table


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


def _encode(rows: Rows, source: Source) -> tuple[Integers, Table, Integers]:
    spellings = _Spellings()
    blocks, lengths = [], []
    width, n_rows = 1, 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        sizes = list(map(len, chunk))
        lengths += sizes
        check_limit(max(sizes), MAX_COLUMNS, "columns", "Persons go in rows and items in columns.")
        width = max(width, *sizes)
        n_rows = len(lengths) if any(sizes) else n_rows  # a sheet may end in many blank rows
        source.check_cells(width * n_rows)
        cells = np.fromiter(map(spellings.__getitem__, chain(*chunk)), np.int32, sum(sizes))
        block = np.zeros((len(chunk), max(sizes)), dtype=np.int32)
        block[np.arange(max(sizes)) < np.array(sizes)[:, None]] = cells
        blocks.append(block)
    codes = np.zeros((n_rows, width), dtype=np.int32, order="F")
    for start, block in zip(range(0, n_rows, _CHUNK_ROWS), blocks, strict=False):
        codes[start : start + len(block), : block.shape[1]] = block
    return codes, np.array(spellings.texts, dtype=object), np.array(lengths[:n_rows])


def _refuse_sequences(lengths: Integers, path: FilePath) -> None:
    """Raise if each person has a short line, and then lines of equal length: items, answers."""
    for period in range(3, min(_MOST_LINES_EACH, len(lengths) // 2) + 1):
        records = lengths[: len(lengths) // period * period].reshape(-1, period)
        longest = records.max(axis=1, keepdims=True)
        is_paired = ((records == longest).sum(axis=1) > 1).all()
        if is_paired and (records[:, 0] <= 2).all() and np.median(longest) > 2:
            raise InputError(
                f"{path} has {period} lines for each person, such as a sequence of items and one "
                "of answers. Save it with a row for each answer, headed user_id, item_id, correct."
            )


def _find_start(head: list[list[str]]) -> tuple[int, bool]:
    """The table's first row among these, and whether it is a header.

    A title fills few cells. The corner counts as filled, since many programs leave it empty.
    """
    fullness = [1 + sum(map(bool, row[1:])) for row in head]
    start = next(index for index, count in enumerate(fullness) if 2 * count > max(fullness))
    is_above = is_heading(head[start][0], "points", "key") and is_data(head[start])
    if is_above and start + 1 < len(head) and not is_data(head[start + 1]):
        return start + 1, True  # full marks above the header
    if is_data(head[start]):
        return next(index for index, row in enumerate(head) if is_data(row)), False
    for index in range(start + 1, min(start + 6, len(head))):
        if is_data(head[index]) or _has_names_heading(head[start]):
            break
        if fullness[index] > fullness[start] or _has_names_heading(head[index]):
            start = index
    return start, True


def _has_names_heading(row: list[str]) -> bool:
    return any(row[1:]) and is_heading(row[0], "person", "item")


def is_data(row: list[str], by_heading: bool = True) -> bool:
    """Whether a row looks like answers, which are 0 and 1 or repeat, and not like names."""
    cells = [cell for cell in row[1:] if cell] or row[:1]
    if by_heading and _has_names_heading(row):
        return False
    if (cells == ["0", "1"] and not row[0]) or (len(row) > 2 and is_numbering(pd.Index(row))):
        return False
    binary = sum(number in (0, 1) or isnan(number) for number in map(cell_mark, cells))
    brief = [cell for cell in cells if len(cell) <= 3]
    repeats = 4 * len(brief) >= 3 * len(cells) and 2 * len(set(brief)) <= len(brief)
    return 2 * binary > len(cells) or repeats


def _is_logged_answer(codes: Integers, spellings: Table) -> bool:
    """Whether a log's first row is no header: its person, item and score all come again."""
    first = [cell for cell in spellings[codes[0]].tolist() if cell]
    if len(first) > 6 or is_numbering(pd.Index(first)) or {0, 1}.isdisjoint(map(cell_mark, first)):
        return False
    same = codes == codes[0]
    return bool((same[~same.all(axis=1)].any(axis=0) & (codes[0] > 0)).sum() >= 3)


def _check_formulas(table: RawTable, path: FilePath) -> None:
    """Raise for a formula without a stored result, unless it is in a row or column of totals."""
    for code in np.flatnonzero(table.spellings == NO_RESULT):
        cells = table.codes == code
        cells[:, table.headed("summary", "points")] = False
        for row in np.flatnonzero(cells.any(axis=1)):
            if not is_heading(table.spellings[table.codes[row, 0]], "summary", "points"):
                raise InputError(
                    f"Row {table.lines[row]} of {path} has a formula with no stored result. Open "
                    "the workbook in a spreadsheet, recalculate it all, and save it again."
                )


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
