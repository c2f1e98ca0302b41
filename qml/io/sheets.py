"""Which sheet of a workbook holds the responses, the Q-matrix or the key."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from qml.data.headings import is_heading
from qml.data.names import listing, name_key
from qml.errors import DataWarning, InputError
from qml.io.formats import Sheet, Source
from qml.io.raw_table import is_data

ALL_SHEETS = "all"

Head = list[list[str]]
Merit = Callable[[str, Head], Any]


def response_sheets(sheets: list[Sheet], source: Source) -> list[Sheet]:
    """The first sheet of answers, and any others with much the same headings."""

    def merit(title: str, head: Head) -> bool:
        is_table = max(map(len, head)) > 2 and (len(head) > 20 or any(map(is_data, head)))
        return is_table and not is_heading(title, "key", "notes")

    return _choose(sheets, source, merit, with_like=True)


def item_sheet(sheets: list[Sheet], source: Source, items: Iterable[Hashable] = ()) -> Sheet:
    """The first sheet with a row for each of these items, and with entries rather than words."""
    known = {name_key(item) for item in items}

    def merit(title: str, head: Head) -> tuple[bool, ...]:
        named = sum(not known.isdisjoint(map(name_key, row[:3])) for row in head if row[0] != "1")
        entries = sum(map(is_data, head))
        return not is_heading(title, "key", "notes"), 2 * named > len(head), 2 * entries > len(head)

    return _choose(sheets, source, merit)[0]


def key_sheet(sheets: list[Sheet], source: Source) -> Sheet:
    """The sheet that is called a key, or else the first."""
    return _choose(sheets, source, lambda title, head: is_heading(title, "key"))[0]


def _choose(
    sheets: list[Sheet], source: Source, merit: Merit, with_like: bool = False
) -> list[Sheet]:
    titles = listing(sheet.title for sheet in sheets)
    if not sheets:
        raise InputError(f"{source} holds no table.")
    if source.sheet is not None:
        if not sheets[0].title:
            raise InputError(f"A sheet was chosen, but {source} is not an xlsx workbook.")
        choices = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
        choices |= {name_key(sheet.title): sheet for sheet in sheets}
        if name_key(source.sheet) in choices:
            return [choices[name_key(source.sheet)]]
        if not (with_like and source.sheet == ALL_SHEETS):
            raise InputError(
                f"{source} has no sheet {source.sheet!r}; from 1, its sheets are {titles}."
            )
    if len(sheets) == 1:
        return sheets
    peeks = [sheet.peek() for sheet in sheets]
    tables = [(head, sheet) for head, sheet in peeks if sheet.visible and any(r[1:] for r in head)]
    if not tables:
        return [peeks[0][1]]
    head, best = max(tables, key=lambda table: merit(table[1].title, table[0]))
    chosen = [
        sheet
        for other, sheet in tables
        if sheet is best or (with_like and merit(sheet.title, other) and _is_like(head, other))
    ]
    rest = {sheet.title for _, sheet in tables} - {sheet.title for sheet in chosen}
    is_plain = is_heading(best.title, "key") or all(is_heading(t, "key", "notes") for t in rest)
    if not is_plain:
        warnings.warn(
            f"{source} has the sheets {titles}; {listing(sheet.title for sheet in chosen)} was "
            "read. Choose one with --sheet or --q-sheet (sheet= in Python).",
            DataWarning,
            stacklevel=2,
        )
    return chosen


def _is_like(head: Head, other: Head) -> bool:
    first, second = (max(rows, key=lambda row: len(set(row))) for rows in (head, other))
    shared = set(map(name_key, first)) & set(map(name_key, second))
    return len(other) > 2 and first[0] == second[0] and len(shared) >= 0.8 * len(set(first))
