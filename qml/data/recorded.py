"""The first two cleaning gates: from the table as recorded to scores in the Q-matrix's order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Integers, Table
from qml.data.codes import Coding, Meaning
from qml.data.log import Log
from qml.data.names import has_names, listing, name_keys, shown
from qml.data.q_matrix import QMatrix
from qml.data.responses import Responses, item_scores, match_items


@dataclass(frozen=True, eq=False)
class Recorded:
    """A table matched to a Q-matrix and scored.

    `meanings` holds each cell's `Meaning`, or is None if nothing was declared. `by_position` is the
    remark of `match_items`.
    """

    table: Table
    q: QMatrix
    responses: Responses
    meanings: Integers | None
    by_position: str

    @property
    def persons(self) -> pd.Index:
        """Names for the log: the table's index, or an array's row numbers from 0."""
        persons = self.responses.persons
        return pd.RangeIndex(len(self.table)) if persons is None else persons

    def label(self, cells: Table, items: pd.Index) -> Table:
        """A mask, or scores with NaN for gaps, labelled if the table was."""
        if cells.dtype != bool:
            cells = np.where(cells == MISSING, np.nan, cells)
        if self.responses.persons is None:
            return cells
        # Made-up names such as Item1 must not later be taken for the user's.
        return pd.DataFrame(cells, self.persons, items if self.q.named else None, copy=False)

    def declared(self, *meanings: Meaning) -> Booleans | None:
        """The cells with one of these meanings, or None if there are none."""
        if self.meanings is None:
            return None
        cells = np.logical_or.reduce([self.meanings == int(meaning) for meaning in meanings])
        return cells if cells.any() else None

    def choices(self, coding: Coding) -> Iterator[tuple[Table, Integers]]:
        """The raw cells and the scores of each choice item; a declared code is no choice."""
        for place, item in enumerate(self.q.items):
            if self.meanings is not None and coding.is_choice(item):
                scores = np.where(self.meanings[:, place], -1, self.responses.scores[:, place])
                yield _column(self.table, self.responses.columns[place]), scores


def score_recorded(table: Table, q: QMatrix, coding: Coding, max_score: int, log: Log) -> Recorded:
    """Match the columns to items, apply the declared codes and the key, and refuse other codes."""
    columns, by_position = match_items(table, q)
    labelled = isinstance(table, pd.DataFrame)
    if by_position:
        log.remark("alignment", "warning", by_position, "Name the items in both tables.")
    elif not q.named and (np.diff(columns) > 0).all():
        log.remark("alignment", "noted", "Items have no names, and were matched by position.")
    if by_position and labelled and has_names(table.columns):
        q = replace(q, named=False, labelled=True).named_after(table)
    if labelled:
        reason = "The column is not an item of the Q-matrix."
        remedy = "If it is an item, add it to the Q-matrix."
        log.add("alignment", "column", table.columns.delete(columns), "set aside", reason, remedy)
    if (np.diff(columns) < 0).any():
        log.remark("alignment", "noted", "The columns were put in the Q-matrix's order, by name.")
    persons = table.index if labelled else None
    if not coding:
        scores = item_scores(table, columns, max_score)
        return Recorded(table, q, Responses(scores, persons, columns), None, by_position)
    decoded, meanings = {}, np.empty((len(columns), len(table)), dtype=np.int8)
    for place, item in enumerate(q.items):
        decoded[place], meanings[place] = coding.decode(_column(table, columns[place]), item)
    frame = pd.DataFrame(decoded, copy=False)
    frame.index, frame.columns = frame.index if persons is None else persons, q.items
    scores = item_scores(frame, np.arange(len(columns)), max_score)
    _log_codes(coding, meanings, q.items, log)
    return Recorded(table, q, Responses(scores, persons, columns), meanings.T, by_position)


def with_items(table: Table, q: QMatrix, optional: Booleans) -> Table:
    """Add an empty column for each optional item that a table with item names lacks."""
    if not (optional.any() and q.named and isinstance(table, pd.DataFrame)):
        return table
    absent = ~pd.Index(name_keys(q.items)).isin(name_keys(table.columns))
    if not absent.any() or (absent & ~optional).any():
        return table
    return pd.concat([table, pd.DataFrame(np.nan, table.index, q.items[absent])], axis=1)


def _column(table: Table, position: int) -> Table:
    return table.iloc[:, position].to_numpy() if hasattr(table, "iloc") else table[:, position]


def _log_codes(coding: Coding, meanings: Integers, items: pd.Index, log: Log) -> None:
    if coding.key:
        log.remark("codes", "recoded", "Raw answers were scored against the answer key.")
    for meaning in sorted(set(coding.meanings.values())):
        codes = listing(code for code, meant in coding.meanings.items() if meant == meaning)
        counts = np.count_nonzero(meanings == int(meaning), axis=1)
        by_item = (f"{shown(item)}: {n:,}" for item, n in zip(items, counts, strict=True) if n)
        reason = f"{counts.sum():,} cells with the code {codes} were taken as {meaning.words}"
        reason += f" ({listing(by_item, 12, quote=False)})." if counts.any() else "."
        log.remark("codes", "recoded", reason)
