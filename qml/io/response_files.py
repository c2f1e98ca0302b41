"""Reading a file of responses, wide or long."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.answer_log import map_stored
from qml.data.cells import NOT_A_QUANTITY, UNREADABLE, as_text, cell_number, code_key, to_numbers
from qml.data.codes import Coding
from qml.data.headings import describes_person, is_heading
from qml.data.names import listing
from qml.data.numbering import UNORDERED, find_items
from qml.data.undeclared import is_missing_code
from qml.errors import DataWarning, InputError
from qml.files import FilePath
from qml.io.answer_strings import spread_strings
from qml.io.formats import Sheet, Source, open_sheets
from qml.io.item_files import read_key
from qml.io.long_tables import UNDESCRIBED, Described, long_columns, widen
from qml.io.person_rows import find_ids, holds_ids, keep_silent_persons, persons_only
from qml.io.raw_table import RawTable, find_table
from qml.io.sheets import ALL_SHEETS, response_sheets

_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ZERO_DECIMALS = re.compile(r"[.,]0+$")
_MOST_OPTIONS = 8


class ResponseFile(NamedTuple):
    """What a file of responses holds."""

    table: pd.DataFrame
    key: dict[str, str] | None
    """An answer key in a row of the table, or on a sheet of its own."""


class FoundTable(NamedTuple):
    """A sheet's table, with any column of IDs that the user named, and a long table's `columns`."""

    raw: RawTable
    ids: int | None
    columns: list[int]


class OpenedFile(NamedTuple):
    """All the sheets of a file, and by title the tables of those that hold responses."""

    sheets: list[Sheet]
    tables: dict[str, FoundTable]


def open_responses(source: Source, coding: Coding) -> OpenedFile:
    """Read the text of a file, before it is known whether a log is to be widened."""
    source = replace(source, declared=coding.meanings | coding.recode)
    sheets = open_sheets(source)
    chosen = response_sheets(sheets, source)
    return OpenedFile(sheets, {sheet.title: _find_table(sheet, source) for sheet in chosen})


def read_recorded(
    source: Source, coding: Coding, named: Described = UNDESCRIBED, opened: OpenedFile | None = None
) -> ResponseFile:
    """The responses as recorded, with the codes of `coding` still in place, for `qml.clean`."""
    sheets, tables = opened or open_responses(source, coding)
    parts = {title: _read_table(found, source, coding, named) for title, found in tables.items()}
    table, key = _stacked(parts, source, named) if len(parts) > 1 else next(iter(parts.values()))
    for sheet in sheets:
        if not key and is_heading(sheet.title, "key", "score") and sheet.title not in parts:
            with suppress(InputError):  # then it is no key, and raw choices will ask for one
                key = read_key(source.path, sheet=sheet.title)
    return ResponseFile(table, key if key and not _is_scored(table, key) else None)


def _find_table(sheet: Sheet, source: Source) -> FoundTable:
    path = source.path
    raw = find_table(spread_strings(sheet, path), source)
    _check_short_rows(raw.filled(), path)
    raw = raw.filled().turned() if source.transposed else raw
    raw, wanted = _id_column(raw, source.id_column, path)
    return FoundTable(raw, wanted, long_columns(raw.filled(), source.long, wanted, path))


def _read_table(
    found: FoundTable, source: Source, coding: Coding, named: Described
) -> ResponseFile:
    (raw, wanted, columns), path, key = found, source.path, None
    if columns:
        raw, answers = widen(raw.filled(), columns, source.attempt, coding, path, named)
        ids, key_row = 0, None
    elif source.attempt:
        raise InputError(
            f"--attempt settles repeats in a log, but {path} has a row for each person."
        )
    else:
        ids = find_ids(raw.filled(), coding) if wanted is None else wanted
        raw = keep_silent_persons(raw, path) if ids < 0 else raw.filled()
        raw, key_row = persons_only(raw, ids, coding, path)
    positions = [at for at in range(raw.codes.shape[1]) if at != ids]
    if raw.header and not raw.header[0] and 0 in positions and holds_ids(raw, 0, coding):
        positions.remove(0)  # R's row numbers, beside real IDs
    if not (positions or columns):
        raise InputError(f"{path} has only one column. Separate cells by commas or tabs.")
    labels = raw.named(named.labels)
    cells = {
        index: _values(*raw.distinct(at), coding, is_label=at in labels)
        for index, at in enumerate(positions)
    }
    names = _headings(raw, positions, has_key=key_row is not None)
    for item, codes in answers.items() if columns else ():
        cells[len(cells)] = map_stored(codes, partial(_logged_values, raw.spellings, coding))
        names = [*(names or []), item]
    table = pd.DataFrame(cells, copy=False)
    if ids < 0:
        table.index = pd.RangeIndex(1, len(table) + 1, name="person")
    else:
        heading = raw.header[ids] if raw.header else ""
        table.index = pd.Index(raw.text(ids), name=re.sub("^(Unnamed.*)?$", "person", heading))
    if names:
        table.columns = names
    if key_row:
        answers = zip(table.columns, (key_row[at] for at in positions), strict=True)
        key = {item: answer for item, answer in answers if _may_be_keyed(item, answer)}
    if columns:
        table.attrs[UNORDERED] = True
    return ResponseFile(table, key)


def _id_column(raw: RawTable, wanted: str | None, path: FilePath) -> tuple[RawTable, int | None]:
    """The column of IDs that the user has named. For "school,id", the table gains one."""
    if wanted is None:
        return raw, None
    headings = [wanted] if raw.named([wanted]) else str(wanted).split(",")
    columns = [raw.position(heading, path) for heading in headings]
    return (raw.joined(columns), raw.codes.shape[1]) if columns[1:] else (raw, columns[0])


def _may_be_keyed(heading: str, answer: str) -> bool:
    is_other = describes_person(heading) or is_heading(heading, "points", "summary", "order")
    return bool(answer) and not (is_other or heading.startswith("Unnamed"))


def _headings(raw: RawTable, positions: list[int], has_key: bool) -> list[str] | None:
    """Without a header, the items are numbered if names or totals stand before or after them."""
    if raw.header:
        return [raw.header[at] or f"Unnamed: {at}" for at in positions]
    sample = raw.rows(np.arange(len(raw.codes)) < 1000)
    counts = np.array([sample.count(at) for at in positions])
    is_long = np.array([max(map(len, sample.distinct(at)[1])) > 1 for at in positions])
    is_other = is_long & (counts > max(_MOST_OPTIONS, 2 * np.median(counts)))
    is_other |= [
        to_numbers(sample.distinct(at)[1]).min() == UNREADABLE and long and 2 * is_long.mean() < 1
        for at, long in zip(positions, is_long, strict=True)
    ]
    if is_other.all() or not (is_other[0] or is_other[-1] or has_key):
        return None
    first, last = np.flatnonzero(~is_other)[[0, -1]]
    return [
        str(index - first + 1) if first <= index <= last else f"Unnamed: {at}"
        for index, at in enumerate(positions)
    ]


def _values(indices: Integers, spellings: Table, coding: Coding, is_label: bool = False) -> Table:
    """A column as numbers, or as text if numbers would lose anything."""
    numbers = np.array([cell_number(text) for text in spellings])
    missing, is_scored = np.isnan(numbers), {0, 1} <= set(numbers) or np.isnan(numbers).all()
    words = spellings[numbers == UNREADABLE]
    has_capitals = len(words) > 0 and all(word.isupper() and word[1:] for word in words)

    def means_something(blank: str) -> bool:
        # Among names or answers, Nan and None are words, and so is NA among EU and AS.
        is_word = blank.isalpha() and (blank.istitle() or (blank == "NA" and has_capitals))
        return (is_word and not is_scored) or (blank != "" and coding.knows(code_key(blank)))

    missing[missing] = [not means_something(text) for text in spellings[missing]]
    texts, values = spellings[~missing], numbers[~missing]
    is_text = not np.isfinite(values).all() or any(map(NOT_A_QUANTITY.fullmatch, texts))
    is_text |= not set(values) <= {0, 1} and any(map(_THOUSANDS.fullmatch, texts))
    if is_label:
        is_text |= any(
            _ZERO_DECIMALS.sub("", text) != as_text(value)
            for text, value in zip(texts, values.tolist(), strict=True)
        )
    elif not is_text:  # classes 7.1 and 7.10
        is_text = pd.Index(values[values % 1 > 0]).has_duplicates
    return (np.where(missing, nan, spellings) if is_text else numbers)[indices]


def _logged_values(spellings: Table, coding: Coding, codes: Integers) -> Table:
    indices, distinct = pd.factorize(codes)
    return _values(indices, spellings[distinct], coding)


def _is_scored(table: pd.DataFrame, key: dict[str, str]) -> bool:
    """Whether a key is there for reference only, since the answers have been scored already."""
    columns = find_items(pd.Index(key), table.columns)
    cells = table.to_numpy() if columns is None else table.iloc[:, columns].to_numpy()
    numbers, answers = set(to_numbers(cells).ravel()), set(map(cell_number, key.values()))
    scores = {number for number in numbers if not (np.isnan(number) or is_missing_code(number))}
    return answers == {1} or (scores <= {0, 1} and answers != {0, 1})


def _stacked(sheets: dict[str, ResponseFile], source: Source, named: Described) -> ResponseFile:
    """The persons of several like sheets, each with their sheet."""
    tables, keys = zip(*sheets.values(), strict=True)
    for title, table in zip(sheets, tables, strict=True):
        table.insert(0, "sheet", title, allow_duplicates=True)
    persons = tables[0].index
    has_ids = not isinstance(persons, pd.RangeIndex)
    may_overlap = not has_ids or named.occasion is not None
    overlap = not may_overlap and any(
        table.index.isin(persons).mean() > 0.5 for table in tables[1:]
    )
    if (overlap and source.sheet != ALL_SHEETS) or any(key not in (None, keys[0]) for key in keys):
        raise InputError(
            f"The sheets {listing(sheets)} of {source} hold the same persons, or different keys. "
            f"Choose one with --sheet NAME (sheet=); for classes, pass --sheet {ALL_SHEETS}."
        )
    table = pd.concat(tables)
    table.index = table.index if has_ids else pd.RangeIndex(1, len(table) + 1, name="person")
    return ResponseFile(table, keys[0])


def _check_short_rows(raw: RawTable, path: FilePath) -> None:
    """A lost cell shifts the answers after it, so only a habit of trimming rows is accepted."""
    if not raw.short.any():
        return
    lines = raw.lines[raw.short].tolist()
    has_missing = (raw.codes[~raw.short] == 0).any()
    if len(lines) == 1 or not has_missing or not raw.codes[~raw.short, -1].all():
        raise InputError(
            f"Line {listing(lines)} of {path} has too few cells, so it is not certain which "
            "answers are missing. Give every row a cell, even an empty one, for each column."
        )
    message = (
        f"Lines {listing(lines)} of {path} end early; their last answers were read as missing."
    )
    warnings.warn(message, DataWarning, stacklevel=4)
