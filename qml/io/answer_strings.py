"""Fixed-width strings of answers, such as 0010110 or BDACCA, as scanners and IRT programs keep."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from statistics import mode

from qml.data.headings import describes_person
from qml.errors import InputError
from qml.io.formats import Rows, Sheet

_MISSING_MARKS = " .*_?-"
_SHORTEST = 5
_MOST_OPTIONS = 7
_FEWEST_ROWS = 10  # fewer strings of options could be names or IDs


def spread_strings(sheet: Sheet, path: object) -> Sheet:
    """The sheet with a column for each answer, headed 1, 2, 3, if it has a column of strings."""
    first, counts = sheet.first_lines, {len(line.split()) for line in sheet.first_lines}
    is_table = len(counts) == 1 and min(counts) > _SHORTEST
    is_separated = sheet.separator != " " and any(str(sheet.separator) in line for line in first)
    if len(set(map(len, first))) == 1 and not (is_table or is_separated):
        # A blank within a string is a missing answer, so only a blank on every line separates.
        used = "".join(map(max, zip(*first, strict=True)))
        spans = [slice(*field.span()) for field in re.finditer(r"\S+", used)]
        if found := _find_strings([[line[span] for span in spans] for line in first]):
            # On a line of another length, as under a longer ID, the places have moved.
            rows = (
                [line[span] for span in spans] if len(line) == len(used) else line.split()
                for line in (line.rstrip("\r\n") for line in sheet.lines if line.strip())
            )
            return replace(sheet, rows=_spread(rows, *found, path))
    head, sheet = sheet.peek()
    found = _find_strings(head)
    return replace(sheet, rows=_spread(sheet.rows, *found, path)) if found else sheet


def _find_strings(head: list[list[str]]) -> tuple[int, int, int, bool] | None:
    """The strings' column, where in them the answers start and end, and whether it is headed."""
    head = [row for row in head if any(row)]
    for column in range(len(head[0]) if head else 0):
        cells = [row[column] if column < len(row) else "" for row in head]
        strings = [cell for cell in cells[1:] if cell] or cells
        end = mode(map(len, strings))
        if end < max(_SHORTEST, len(head[0])) or describes_person(cells[0]):
            continue
        if 10 * sum(len(string) != end for string in strings) > len(strings):
            continue
        symbols = [set(index) - set(_MISSING_MARKS) for index in zip(*strings, strict=False)]
        # An ID that is written up against the answers ends with its last much varying digit.
        start = max((at + 1 for at, seen in enumerate(symbols) if len(seen) > 8), default=0)
        options = "".join(set().union(*symbols[start:]))
        varies = 2 * sum(len(seen) > 1 for seen in symbols[start:]) > end - start
        is_alone = len(head[0]) <= 2 and set(options) <= set("01") and "." not in cells[-1][:2]
        if (
            end - start >= max(_SHORTEST, start)
            and len(options) <= _MOST_OPTIONS
            and options.isascii()
            and (options.isdigit() or options.isalpha())
            and ((varies and len(strings) >= _FEWEST_ROWS) or is_alone)
        ):
            is_word = cells[0][start:].isalpha() and not set(cells[0][start:]) & set(options)
            return column, start, end, is_word or len(cells[0]) != end
    return None


def _spread(
    rows: Iterable[list[str]], column: int, start: int, end: int, is_headed: bool, path: object
) -> Rows:
    filled: Iterator[list[str]] = (row for row in rows if any(row))
    first = next(filled)
    names = first if is_headed else [f"Unnamed: {at}" for at in range(len(first))]
    numbers = [str(number) for number in range(1, end - start + 1)]
    yield [*["id"] * bool(start), *names[:column], *names[column + 1 :], *numbers]
    for row in filled if is_headed else chain([first], filled):
        string = (row[column] if column < len(row) else "") or " " * end
        if len(string) != end:
            raise InputError(
                f"In {path}, {string!r} has {len(string)} characters, and other strings of "
                f"answers have {end}. Write a full stop for each missing answer."
            )
        answers = ("" if answer in " ._-" else answer for answer in string[start:])
        yield [*[string[:start]] * bool(start), *row[:column], *row[column + 1 :], *answers]
