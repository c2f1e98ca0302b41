"""Where cleaning starts: from the table as recorded to scores in the Q-matrix's order."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data import side_by_side
from qml.data.answer_log import is_sparse
from qml.data.as_arrays import item_scores, log_scores, stays_a_log
from qml.data.cells import to_numbers
from qml.data.codes import Coding, Meaning
from qml.data.headings import describes_person
from qml.data.log import Log
from qml.data.matching import match_items, points_beside
from qml.data.names import counted, has_names, listing, name_key, name_keys, repeated_names, shown
from qml.data.numbering import find_items, find_series, match_headings
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.data.undeclared import is_missing_code
from qml.errors import InputError

_FEWEST_ANSWERS = 10  # to tell an item's points from a stray code


@dataclass(frozen=True, eq=False)
class Recorded:
    """A table matched to a Q-matrix and scored.

    `meanings` holds each cell's `Meaning`, or is None if nothing was declared. `by_position` is the
    remark of `match_items`. `coding` has its key under the items' names, and `points` is what each
    item is worth.
    """

    table: Table
    q: QMatrix
    data: ResponseData
    meanings: Integers | None
    by_position: str
    coding: Coding
    points: Floats

    def declared(self, *meanings: Meaning) -> Booleans | None:
        """The cells with one of these meanings, or None if there are none."""
        if self.meanings is None:
            return None
        cells = np.logical_or.reduce([self.meanings == int(meaning) for meaning in meanings])
        return cells if cells.any() else None

    def declaring(self, cells: Booleans, meaning: Meaning) -> "Recorded":
        """With these cells missing, and with this meaning."""
        scores = np.where(cells, np.int8(MISSING), self.data.scores)
        meanings = Meaning.UNDECLARED if self.meanings is None else self.meanings
        meanings = np.where(cells, meaning, meanings).astype(np.int8)
        return replace(self, data=replace(self.data, scores=scores), meanings=meanings)

    def choices(self) -> Iterator[tuple[Table, Integers]]:
        """The raw cells and the scores of each choice item; a declared code is no choice."""
        for index, item in enumerate(self.q.items):
            if self.meanings is not None and self.coding.is_choice(item):
                scores = np.where(self.meanings[:, index], -1, self.data.scores[:, index])
                yield _column(self.table, self.data.columns[index]), scores


def score_recorded(
    table: Table, q: QMatrix, coding: Coding, max_score: int, log: Log, points: Floats | None = None
) -> Recorded:
    """Match the columns to items, apply the declared codes and the key, and refuse other codes.

    `points` is what each item is worth, if an earlier cohort has shown that.
    """
    answers, by_position = match_items(table, q)
    labelled = isinstance(table, pd.DataFrame)
    named = labelled and has_names(table.columns)
    if by_position and named and not repeated_names(table.columns[answers]):
        q = replace(q.with_names(table.columns[answers]), labelled=True)
    # The key may name the items as the Q-matrix does or as the responses do, and may have more.
    names = np.fromiter(table.columns if labelled else range(table.shape[1]), object)
    names[answers] = q.items
    coding = coding.for_items(pd.Index(names), *[table.columns] if named else [])
    is_keyed = [name_key(item) in coding.key for item in q.items]
    columns = np.where(is_keyed, answers, points_beside(table, answers))
    others = np.setdiff1d(np.arange(table.shape[1]), [answers, points_beside(table, answers)])
    _log_alignment(table, q, answers, others, by_position, log)
    if (columns != answers).any():
        log.remark("codes", "noted", "Scores were read from the column of points beside each item.")
    scores = meanings = levels = None
    worth = np.ones(len(columns)) if points is None else points
    if stays_a_log(table, columns, len(q.attributes)):
        item_names = dict(zip(table.columns, names, strict=True))
        scores = log_scores(
            table,
            columns,
            max_score,
            lambda cells: coding.decode(cells.to_numpy(), item_names[cells.name])[0],
        )
    elif not coding and (worth == 1).all():
        with suppress(InputError):  # the usual case, which needs no copy of the table
            scores, levels = item_scores(table, columns, max_score)
    if scores is None:
        decoded = [coding.decode(_column(table, at), names[at]) for at in columns]
        coding.check_fit_of_key({names[at]: d[0] for at, d in zip(columns, decoded, strict=True)})
        cells = [values for values, _ in decoded]
        worth = _find_points(cells) if points is None and max_score == 1 else worth
        frame = pd.DataFrame(dict(enumerate(_in_shares(cells, worth, q.items, log))), copy=False)
        frame.index, frame.columns = table.index if labelled else frame.index, q.items
        scores, levels = item_scores(frame, np.arange(len(columns)), max_score)
        if coding:
            meanings = np.array([declared for _, declared in decoded]).T
            _log_codes(coding, meanings.T, q.items, log)
    persons, own = (table.index, table.iloc[:, others].copy()) if labelled else (None, None)
    data = ResponseData(
        scores, persons, columns, q.items, q.named, person_columns=own, levels=levels
    )
    return Recorded(table, q, data, meanings, by_position, coding, worth)


def absent_items(table: Table, q: QMatrix) -> Booleans:
    """The items that have no column in a table that names some of the others."""
    absent = np.zeros(len(q.items), dtype=bool)
    if q.named and isinstance(table, pd.DataFrame) and find_items(q.items, table.columns) is None:
        absent = match_headings(q.items, table.columns) < 0
        absent &= ~pd.Index(name_keys(q.items)).isin(name_keys(table.columns))  # or has two
    return absent & ~absent.all()


def with_items(table: Table, items: pd.Index) -> Table:
    """The table with an empty column for each of these items."""
    if items.empty:
        return table
    empty = pd.arrays.SparseArray(np.full(len(table), np.nan)) if is_sparse(table) else np.nan
    return pd.concat([table, pd.DataFrame(dict.fromkeys(items, empty), table.index)], axis=1)


def unknown_items(recorded: Recorded, known: Iterable[Hashable], max_score: float) -> pd.Index:
    """The columns that hold nothing but scores, and are neither items nor among those `known`."""
    if (others := recorded.data.person_columns) is None:
        return pd.Index([])
    keys = set(map(name_key, known))

    def is_unknown(name: Hashable, cells: pd.Series) -> bool:
        if name_key(name) in keys or describes_person(name):
            return False
        scores = to_numbers(recorded.coding.decode(np.asarray(cells.dropna().unique()), "")[0])
        # Weights and waves are small numbers too, but they hold no 0.
        return len(scores) > 0 and not (scores > (max_score if 0 in scores else 1)).any()

    return others.columns[[is_unknown(*column) for column in others.items()]]


def _column(table: Table, position: int) -> Table:
    return table.iloc[:, position].to_numpy() if hasattr(table, "iloc") else table[:, position]


def _find_points(columns: list[Table]) -> Floats:
    """What each item is worth: the one score that it has besides 0, if that is nowhere a code."""
    numbers = [to_numbers(cells) for cells in columns]
    levels = [set(np.unique(values[values > 0]).tolist()) for values in numbers]
    mixed = set().union(*(level for level in levels if len(level) > 1))
    shown_as_points = {
        max(level)
        for level, values in zip(levels, numbers, strict=True)
        if len(level) == 1 and 0 in values and np.isfinite(values).sum() >= _FEWEST_ANSWERS
    }
    # 8 and 9 are usual codes for a missing answer, so one such item is not enough.
    valid = {
        value
        for value in shown_as_points - mixed - {np.inf}
        if not is_missing_code(value) or levels.count({value}) > 1
    }
    return np.array([max(level) if level and level <= valid else 1.0 for level in levels])


def _in_shares(columns: list[Table], worth: Floats, items: pd.Index, log: Log) -> list[Table]:
    """Full marks as 1. A table that was scored 0 and 1 already stays as it is."""
    numbers = {at: to_numbers(columns[at]) for at in np.flatnonzero(worth != 1)}
    if all(np.isin(values[~np.isnan(values)], (0, 1)).all() for values in numbers.values()):
        return columns
    by_item = listing((f"{shown(items[at])}: {worth[at]:g}" for at in numbers), 12, quote=False)
    log.remark("codes", "recoded", f"Full marks were read as right answers ({by_item}).")
    columns = list(columns)
    for at, values in numbers.items():
        if np.isfinite(values[~np.isnan(values)]).all():
            columns[at] = np.where((values > 0) & (values <= worth[at]), values / worth[at], values)
    return columns


def _log_alignment(
    table: Table, q: QMatrix, columns: Integers, others: Integers, by_position: str, log: Log
) -> None:
    if by_position:
        log.remark("alignment", "warning", by_position, "Name the items in both tables.")
    elif not q.named and (np.diff(columns) > 0).all():
        log.remark("alignment", "noted", "Items have no names, and were matched by position.")
    if not isinstance(table, pd.DataFrame):
        return
    others = _log_occasions(table, q, columns, others, log)
    reason = "The column is not an item of the Q-matrix."
    remedy = "If it is an item, add it to the Q-matrix."
    log.add("alignment", "column", table.columns[others], "set aside", reason, remedy)
    if (np.diff(columns) < 0).any() and not by_position:
        log.remark("alignment", "noted", "The columns were put in the Q-matrix's order, by name.")
    if q.named and not by_position and name_keys(q.items) != name_keys(table.columns[columns]):
        example = f"{shown(q.items[0])} is {shown(table.columns[columns[0]])}"
        log.remark("alignment", "noted", f"Items were matched by their numbers: {example}.")
    if len(others) and len(like := _like_items(table, columns, others)):
        reason = (
            f"The Q-matrix lacks what looks like {counted(len(like), 'item')}: {listing(like)}."
        )
        log.remark("Q-matrix's items", "warning", reason, "Add them, or they count for nothing.")


def _log_occasions(
    table: pd.DataFrame, q: QMatrix, columns: Integers, others: Integers, log: Log
) -> Integers:
    """Warn if some of the `others` hold the test a second time, and return the rest of them."""
    if 2 * len(others) <= len(columns):
        return others
    both = np.union1d(columns, others)
    if blocks := side_by_side.find_blocks(part := table.iloc[:, both], q):
        reason = f"{side_by_side.describe(part, blocks)} Only one set was used."
        log.remark("occasions", "warning", reason, side_by_side.REMEDY)
    return np.setdiff1d(others, [both[at] for block in blocks.values() for at in block.values()])


def _like_items(table: pd.DataFrame, columns: Integers, others: Integers) -> pd.Index:
    """Other columns that are numbered as the items are, or that hold right and wrong answers."""
    series = [set(found) for found in find_series(table.columns).values()]
    numbered = set().union(*(indices for indices in series if set(columns) <= indices))

    def is_scored(at: int) -> bool:
        values = to_numbers(_column(table, at)[:1000])
        is_binary = set(values[~np.isnan(values)]) == {0, 1}
        return is_binary and at > columns.min() and not describes_person(table.columns[at])

    return table.columns[
        [at for at in others if at in numbered or (is_scored(at) and not numbered)]
    ]


def _log_codes(coding: Coding, meanings: Integers, items: pd.Index, log: Log) -> None:
    if coding.key:
        log.remark("codes", "recoded", "Raw answers were scored against the answer key.")
    if coding.recode:
        pairs = (f"{shown(code)} as {score:g}" for code, score in coding.recode.items())
        log.remark("codes", "recoded", f"Codes were scored: {listing(pairs, 20, quote=False)}.")
    for meaning in sorted(set(coding.meanings.values())):
        codes = listing(code for code, meant in coding.meanings.items() if meant == meaning)
        counts = np.count_nonzero(meanings == int(meaning), axis=1)
        by_item = (f"{shown(item)}: {n:,}" for item, n in zip(items, counts, strict=True) if n)
        reason = f"{counts.sum():,} cells with the code {codes} were taken as {meaning.words}"
        reason += f" ({listing(by_item, 12, quote=False)})." if counts.any() else "."
        log.remark("codes", "recoded", reason)
