"""When each answer of a log was given, from whichever of its columns tell."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers
from qml.data.cells import to_numbers
from qml.data.chronology import DAY, same_order, times_of_day, timestamp_readings
from qml.data.headings import is_heading
from qml.data.names import listing, name_key, shown
from qml.errors import InputError

# Under these headings, numbers may be how long an answer took, unless they are as large as dates.
_OF_DURATIONS, _LONGEST_DURATION = ("time", "时间", "作答时间", "答题时间"), 1e8
_MOST_TIES = 0.25  # of the lines, in a counter that runs through a person's whole log


class UnreadableTimes(InputError):
    """A column gives the order of a log, and that order cannot be told from it."""


class Times(NamedTuple):
    """One column's time of each line. Dates are in seconds."""

    heading: Any
    values: Floats
    kind: str | None
    """Either "dates" or "numbers"; None for a counter, which tells the order and no more."""
    is_ambiguous: bool = False
    """Whether the day and the month could be exchanged, though not so as to change the order."""


def order_lines(
    table: pd.DataFrame, persons: Integers, items: Integers
) -> tuple[Integers, Times | None]:
    """The rows by person and then by time, and the column that tells most of their times."""
    rows = np.argsort(persons, kind="stable")
    columns = _read_columns(table, persons, rows)
    if not (columns := [at for at in columns if at.kind or not _restarts(at, persons, items)]):
        return rows, None
    # Answers of one day keep the order of the lines, which may have the newest first.
    steps = _steps(columns[0].values, persons, rows)
    lines = np.arange(len(rows)) * (-1 if (steps <= 0).all() and steps.any() else 1)
    return np.lexsort([lines, *(at.values for at in reversed(columns)), persons]), columns[0]


def _read_columns(table: pd.DataFrame, persons: Integers, rows: Integers) -> list[Times]:
    """Dates first, then other times, then counters. Each settles the ties of those before it."""
    found, clocks, faults = [], [], []
    for heading, cells in table.items():
        # An attempt's number counts the tries at one item, and so does not order the items.
        if not is_heading(heading, "order") or name_key(heading).startswith("attempt"):
            continue
        try:
            times = _read_column(heading, cells)
        except UnreadableTimes as fault:
            faults.append(fault)
            continue
        if np.isnan(times.values).all():
            continue
        times = times._replace(values=_filled(times.values, persons))
        if times.kind == "times of day":
            clocks.append(times.values)
        elif not _is_duration(times, persons, rows):
            found.append(times)
    if faults and not found:
        raise faults[0]
    found.sort(key=lambda times: ["dates", "numbers", None].index(times.kind))
    if clocks and found and found[0].kind == "dates" and not (found[0].values % DAY).any():
        found[0] = found[0]._replace(values=found[0].values + clocks[0])
    return found


def _read_column(heading: Any, cells: pd.Series) -> Times:
    """With NaN for a blank cell."""
    if cells.dtype.kind == "M":
        since = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")
        return Times(heading, since.dt.total_seconds().to_numpy(), "dates")
    cells = cells.dt.total_seconds() if cells.dtype.kind == "m" else cells
    kind = None if is_heading(heading, "position") else "numbers"
    if cells.dtype.kind in "iuf":
        return Times(heading, cells.to_numpy(float, na_value=np.nan), kind)
    codes, spellings = pd.factorize(cells)
    texts = pd.Series(spellings.astype(str))
    # Only a text without a time of day can be a number or a blank, and the others are many.
    values, is_plain = np.full(len(texts), np.inf), ~texts.str.contains(":").to_numpy()
    values[is_plain] = to_numbers(texts[is_plain].to_numpy(object))
    is_ambiguous = False
    if np.isinf(values).any():
        is_given = ~np.isnan(values)
        values[is_given], kind, is_ambiguous = _read_texts(heading, texts[is_given])
    return Times(heading, np.append(values, np.nan)[codes], kind, is_ambiguous)


def _read_texts(heading: Any, texts: pd.Series) -> tuple[Floats, str, bool]:
    readings = timestamp_readings(texts)
    if same_order(readings):
        return readings[0], "dates", len(readings) > 1
    if not readings and not texts.str.contains(r"\d[-/年]\d|\d{4} ").any():
        seconds = times_of_day(texts)
        if np.isfinite(seconds).all():
            return seconds, "times of day", False
    cause = (
        "it matters whether the day or the month is written first"
        if readings
        else "it is not all numbers, or all dates of one form with a year"
    )
    raise UnreadableTimes(
        f"Column {shown(heading)} ({listing(texts.tolist())}) does not tell the order of the "
        f"answers: {cause}. Write each time as 2025-03-01 14:30, or remove the column if each "
        "person's lines are in order of time."
    )


def _filled(values: Floats, persons: Integers) -> Floats:
    """A line without a time stays beside its person's line before it, or else the one after."""
    if not np.isnan(values).any():
        return values
    filled = pd.Series(values).groupby(persons).ffill().groupby(persons).bfill()
    return filled.fillna(np.nanmax(values)).to_numpy()


def _is_duration(times: Times, persons: Integers, rows: Integers) -> bool:
    if times.kind != "numbers" or name_key(times.heading) not in _OF_DURATIONS:
        return False
    steps = _steps(times.values, persons, rows)
    return bool(times.values.min() < _LONGEST_DURATION and (steps < 0).any() and (steps > 0).any())


def _restarts(counter: Times, persons: Integers, items: Integers) -> bool:
    """Whether one number stands for several items of a person, as when each lesson starts at 1."""
    lines = pd.DataFrame({"person": persons, "number": counter.values, "item": items})
    return bool(lines.drop_duplicates().duplicated(["person", "number"]).mean() > _MOST_TIES)


def _steps(values: Floats, persons: Integers, rows: Integers) -> Floats:
    """The change from each line to its person's next."""
    return np.diff(values[rows])[np.diff(persons[rows]) == 0]
