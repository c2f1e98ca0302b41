"""A practice log, checked and put in order of time."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers
from qml.data.cells import to_numbers
from qml.data.headings import is_heading
from qml.data.limits import check_limit
from qml.data.names import listing, shown
from qml.errors import InputError
from qml.tracking.tags import Tags
from qml.tracking.times import order_lines

MAX_LOG_LINES = 30_000_000
COLUMNS = {"user_id": "person", "item_id": "item", "correct": "score"}
"""The usual headings, and the kind of heading that may stand for each."""


@dataclass(frozen=True, eq=False)
class PracticeLog:
    """A line for each answer, by person and then by time.

    Attributes
    ----------
    names : Index
        The persons, in order of first appearance.
    persons, items : int arrays
        Indices into `names` and into the Q-matrix.
    shares : float array
        Of the item's points; NaN for no answer.
    times : float array, or None
        Dates are in seconds.
    time_kind : {"dates", "numbers", None}
        None also where `times` are a counter, which tells no pauses.
    time_column : the heading of `times`, or None
    has_ambiguous_dates : bool
        Whether the day and the month could be exchanged, which would leave the order as it is.
    rows : int array
        Where each line stood in the table.
    """

    names: pd.Index
    persons: Integers
    items: Integers
    shares: Floats
    rows: Integers
    times: Floats | None = None
    time_kind: str | None = None
    time_column: Any = None
    has_ambiguous_dates: bool = False

    @classmethod
    def read(cls, table: Any, tags: Tags, max_scores: Floats, headings: Any = None) -> Self:
        """From a table with the `COLUMNS`, or three other `headings`, and perhaps a time."""
        if isinstance(table, cls):
            return table
        if (headings := headings or find_columns(table)) is None:
            found = listing(table.columns) if hasattr(table, "columns") else type(table).__name__
            raise InputError(
                "A log is a DataFrame with a line for each answer and the columns user_id, "
                f"item_id and correct; received {found}."
            )
        check_limit(len(table), MAX_LOG_LINES, "lines in a practice log")
        (persons, names), (items, spellings) = (pd.factorize(table[at]) for at in headings[:2])
        if len(nameless := table.index[(persons < 0) | (items < 0)]):
            raise InputError(f"Line {listing(nameless)} of the log lacks its person or item.")
        items = tags.find(spellings.tolist())[items]
        scores = table[headings[2]]
        shares = to_numbers(scores.to_numpy()) / max_scores[items]
        if len(faults := np.flatnonzero((shares < 0) | (shares > 1))):
            item = items[faults[0]]
            raise InputError(
                f"Item {shown(tags.items.tolist()[item])} has the score "
                f"{shown(scores.iloc[faults[:1]].tolist()[0])}, but its scores run from 0 to "
                f"{max_scores[item]:g}. Declare partial credit with max_score (--max-score), and "
                "a code for no answer as missing."
            )
        names = pd.Index(names.tolist(), name=headings[0])
        log = cls(names, persons, items, shares, np.arange(len(table)))
        rows, times = order_lines(table, persons, items)
        if times is not None:
            log = replace(log, times=times.values, time_kind=times.kind, time_column=times.heading)
            log = replace(log, has_ambiguous_dates=times.is_ambiguous)
        return log.take(rows)

    def __len__(self) -> int:
        return len(self.persons)

    def take(self, lines: Integers | Booleans) -> Self:
        """These lines, with all the `names`."""
        columns = {
            name: getattr(self, name) for name in ("persons", "items", "shares", "rows", "times")
        }
        return replace(self, **{name: at[lines] for name, at in columns.items() if at is not None})

    def then(self, later: Self) -> Self:
        """With a later log's lines after each person's own."""
        indices, names = merge_persons(self.names, later.names)
        persons = np.append(self.persons, indices[later.persons])
        items, shares = np.append(self.items, later.items), np.append(self.shares, later.shares)
        times = (
            None
            if self.times is None or later.times is None
            else np.append(self.times, later.times)
        )
        both = type(self)(names, persons, items, shares, np.arange(len(persons)), times)
        return both.take(np.argsort(persons, kind="stable"))

    def answered(self) -> Self:
        """Without the lines that have no score."""
        return self.take(~missing) if (missing := np.isnan(self.shares)).any() else self

    def sample(self, n_lines: int) -> Self:
        """Whole persons, about so many lines in all. Their names alone decide who is taken."""
        if len(self) <= n_lines:
            return self
        order = np.argsort(pd.util.hash_array(self.names.astype(str).to_numpy(object)))
        counts = np.bincount(self.persons, minlength=len(order))[order]
        return self.take(np.isin(self.persons, order[counts.cumsum() - counts < n_lines]))

    def mean_pause(self) -> float:
        """The mean time between two answers of one person; 0 if the log does not tell."""
        if self.times is None:
            return 0.0
        pauses = np.diff(self.times)[np.diff(self.persons) == 0]
        return float(pauses.sum() / max(len(pauses), 1))


def merge_persons(known: pd.Index, names: pd.Index) -> tuple[Integers, pd.Index]:
    """The index of each of the `names`, among the known persons followed by the new ones."""
    # As text, an ID that one day's file has as a number is the same person on the next day.
    codes, _ = pd.factorize(known.astype(str).append(names.astype(str)))
    merged = np.fromiter([*known.tolist(), *names.tolist()], object)[
        np.unique(codes, return_index=True)[1]
    ]
    return codes[len(known) :], pd.Index(merged.tolist(), name=names.name)


def find_columns(table: Any) -> list[Any] | None:
    """The headings of the person, the item and the score, if this is a log."""
    if not isinstance(table, pd.DataFrame):
        return None
    found = [
        [usual] if usual in table else [at for at in table.columns if is_heading(at, kind)]
        for usual, kind in COLUMNS.items()
    ]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else None
