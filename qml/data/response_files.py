"""Reading a file of responses, wide or long."""

import re
import warnings
from collections.abc import Hashable, Sequence
from math import isfinite, isnan, nan

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.cells import UNREADABLE, cell_number
from qml.data.codes import Coding, code_key
from qml.data.headings import is_heading
from qml.data.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from qml.data.names import listing, name_key, shown
from qml.data.raw_table import RawTable, read_raw_table, warn_left_out
from qml.errors import DataWarning, InputError
from qml.files import FilePath

_LONG_COLUMNS = ("person", "item", "score")
_NOT_A_QUANTITY = re.compile(r"0\d+|\d{16,}")  # codes that would lose digits as numbers


def read_recorded(
    path: FilePath,
    coding: Coding,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    id_column: str | None = None,
    long: bool | Sequence[str] | None = None,
) -> pd.DataFrame:
    """The responses as recorded, with the codes of `coding` still in place, for `qml.clean`."""
    raw = read_raw_table(path, sheet, encoding, keep_spss_codes=bool(coding.meanings))
    _check_short_rows(raw.filled(), path)
    if long_columns := _long_columns(raw, long, id_column, path):
        raw, id_position = _widen(raw.filled(), long_columns, path), 0
    elif id_column is not None:
        id_position = _position(raw, id_column, path)
    else:
        id_position = _find_ids(raw.filled(), coding)
    if id_position < 0:
        raw = _keep_silent_persons(raw, path)
        persons = pd.RangeIndex(1, len(raw.codes) + 1, name="person")
    else:
        raw = _without_summaries(raw.filled(), id_position, path)
        heading = raw.header[id_position] if raw.header else ""
        persons = pd.Index(raw.text(id_position), name=heading or "person")
    positions = [position for position in range(raw.codes.shape[1]) if position != id_position]
    if raw.header and not raw.header[0] and 0 in positions and _holds_ids(raw, coding):
        positions.remove(0)  # R's row numbers, beside real IDs
    if not positions:
        raise InputError(f"{path} has only one column. Separate cells by commas or tabs.")
    table = pd.DataFrame(
        {
            place: _values(*raw.distinct(position), coding)
            for place, position in enumerate(positions)
        },
        copy=False,
    )
    table.index = persons
    if raw.header:
        table.columns = [raw.header[at] or f"Unnamed: {at}" for at in positions]
    return table


def _values(places: Integers, spellings: Table, coding: Coding) -> Table:
    numbers = np.array([cell_number(text) for text in spellings])
    gaps = np.isnan(numbers)
    declared = np.array([code_key(text) in coding.meanings for text in spellings[gaps]], bool)
    declared &= spellings[gaps] != ""
    if UNREADABLE in numbers or declared.any() or any(map(_NOT_A_QUANTITY.fullmatch, spellings)):
        gaps[gaps] = ~declared
        return np.where(gaps, nan, spellings)[places]
    return numbers[places]


def _check_short_rows(raw: RawTable, path: FilePath) -> None:
    """A lost cell shifts the answers after it, so only a habit of trimming rows is accepted."""
    if not raw.short.any():
        return
    lines = raw.lines[raw.short].tolist()
    has_gaps = (raw.codes[~raw.short] == 0).any()
    if len(lines) == 1 or not has_gaps or not raw.codes[~raw.short, -1].all():
        raise InputError(
            f"Line {listing(lines)} of {path} has too few cells, so it is not certain which "
            "answers are missing. Give every row a cell, even an empty one, for each column."
        )
    message = (
        f"Lines {listing(lines)} of {path} end early; their last answers were read as missing."
    )
    warnings.warn(message, DataWarning, stacklevel=4)


def _without_summaries(raw: RawTable, id_position: int, path: FilePath) -> RawTable:
    """Leave out rows such as "Total" below the persons, and "Key" or "Max points" above them."""
    keep = np.ones(len(raw.codes), dtype=bool)
    for row in sorted({*range(len(keep))[:3], *range(len(keep))[-3:]}):
        cells = raw.spellings[raw.codes[row]].tolist()
        name = cells.pop(id_position)
        # Key and Sum are also surnames, so a row of right and wrong answers is a person's.
        if is_heading(name, "summary") and set(cells) - {""} != {"0", "1"} and keep.sum() > 1:
            keep[row] = False
            warn_left_out(raw.lines[row], name, "a summary", path)
    return raw.rows(keep)


def _keep_silent_persons(raw: RawTable, path: FilePath) -> RawTable:
    """Without IDs, a row of empty cells may be a person, and dropping it would shift the rest."""
    filled = raw.codes.max(axis=1) > 0
    within = np.arange(len(filled)) <= np.flatnonzero(filled)[-1]
    if not filled.all():
        warnings.warn(
            f"{path} has no person IDs and has empty rows: {(within & ~filled).sum():,} within the "
            f"table were kept as persons without answers, {(~within).sum():,} below left out.",
            DataWarning,
            stacklevel=4,
        )
    return raw.rows(within)


def _position(raw: RawTable, heading: Hashable, path: FilePath) -> int:
    keys = [name_key(name) for name in raw.header or ()]
    if name_key(heading) not in keys:
        raise InputError(
            f"{path} has no column {shown(heading)}; its headings are {listing(raw.header or [])}."
        )
    return keys.index(name_key(heading))


def _find_ids(raw: RawTable, coding: Coding) -> int:
    """The column of person IDs, or -1."""
    header = raw.header or []
    headed = [position for position, name in enumerate(header) if is_heading(name, "person")]
    if len(headed) > 1:  # such as "subject" (mathematics) beside "student"
        return max(headed, key=lambda position: len(raw.distinct(position)[1]))
    if headed:
        return headed[0]
    if header and is_heading(header[0], "counter"):
        return 0
    stems = {re.sub(r"\d+", "0", name) for name in header[:2]}
    if len(header) > 1 and len(stems) == 1:  # E1 beside E2
        return -1
    return 0 if _holds_ids(raw, coding) else -1


def _holds_ids(raw: RawTable, coding: Coding) -> bool:
    """Whether the first column's cells mostly differ and are not all answers."""

    def is_answer(text: str) -> bool:
        number = cell_number(text)
        if isfinite(number) and not _NOT_A_QUANTITY.fullmatch(text):
            return number in (0, 1) or number in coding.meanings
        return (
            isnan(number) or code_key(text) in coding.meanings or (text.isascii() and not text[1:])
        )

    spellings = raw.distinct(0)[1]
    return 2 * len(spellings) > len(raw.codes) and not all(map(is_answer, spellings))


def _long_columns(
    raw: RawTable, long: bool | Sequence[str] | None, id_column: str | None, path: FilePath
) -> list[int]:
    """The person, item and score columns of a long table; none for a wide one."""
    if long is False:
        return []
    if long is not None and long is not True:
        if isinstance(long, str) or len(set(long)) != 3:
            raise InputError(f"Name three columns, the person, item and score; received {long!r}.")
        return [_position(raw, heading, path) for heading in long]
    found = [
        [position for position, name in enumerate(raw.header or ()) if is_heading(name, kind)]
        for kind in _LONG_COLUMNS
    ]
    if id_column is not None:
        found[0] = [_position(raw, id_column, path)]
    if not long and raw.codes.shape[1] > 3 and found[0]:
        persons = raw.filled().codes[:, found[0][0]]
        if len(pd.unique(persons)) == len(persons):  # a wide table with a total score
            return []
    if all(len(positions) == 1 for positions in found):
        return [positions[0] for positions in found]
    if long and raw.codes.shape[1] == 3:
        return [0, 1, 2]
    if long or all(found):
        raise InputError(
            f"Say which columns of {path} hold the person, the item and the score: "
            '--long PERSON,ITEM,SCORE or long=("PERSON", "ITEM", "SCORE").'
        )
    return []


def _widen(raw: RawTable, columns: list[int], path: FilePath) -> RawTable:
    person, item, score = (raw.codes[:, column] for column in columns)
    if len(nameless := raw.lines[(person == 0) | (item == 0)]):
        raise InputError(f"Line {listing(nameless.tolist())} of {path} lacks its person or item.")
    rows, persons = pd.factorize(person)
    places, spellings = raw.distinct(columns[1])
    same_item, _ = pd.factorize(np.array([name_key(text) for text in spellings], dtype=object))
    items = spellings[np.unique(same_item, return_index=True)[1]].tolist()
    check_limit(len(items), MAX_COLUMNS, "columns", "Is the right column taken for the item?")
    check_limit(len(persons) * len(items), MAX_CELLS, "cells (persons × items)")
    codes = np.zeros((len(persons), 1 + len(items)), dtype=np.int32, order="F")
    cells = rows, 1 + same_item[places]
    codes[:, 0], codes[cells] = persons, score
    if len(clashes := np.flatnonzero(codes[cells] != score)):
        who, what = raw.spellings[[person[clashes[0]], item[clashes[0]]]]
        raise InputError(
            f"{path} has different scores for person {shown(who)} on item {shown(what)} "
            f"(line {raw.lines[clashes[0]]} is one). Keep one row for each person and item."
        )
    header = [raw.header[columns[0]] if raw.header else "", *items]
    return RawTable(header, codes, raw.spellings, np.arange(len(codes)), np.zeros(len(codes), bool))
