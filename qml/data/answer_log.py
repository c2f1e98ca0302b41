"""Scores that are kept as the answers given, for tests in which most persons see few items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array

from qml.arrays import MISSING, Booleans, Integers, Table
from qml.data.limits import MAX_CELLS, check_limit


@dataclass(frozen=True, eq=False)
class AnswerLog:
    """Stands in for an int8 array of scores (person × item), as far as a bank's fit needs one.

    Attributes
    ----------
    cells : csr_array
        One more than each score, so that an empty cell is a missing response.
    """

    cells: csr_array

    @classmethod
    def of(cls, scores: Any) -> Self:
        """From an array of scores, or a log."""
        if isinstance(scores, cls):
            return scores
        observed = scores != MISSING
        items = np.broadcast_to(np.arange(scores.shape[1], dtype=np.int32), scores.shape)[observed]
        edges = np.append(0, observed.sum(axis=1).cumsum()).astype(np.int32)
        return cls(csr_array((scores[observed] + np.int8(1), items, edges), shape=scores.shape))

    @classmethod
    def of_columns(
        cls, table: pd.DataFrame, columns: Integers, score: Callable[[pd.Series], Integers]
    ) -> Self:
        """From sparse columns, each of whose cells `score` is given under the persons' labels."""
        scores, persons = [], []
        for at in columns:
            answers = table.iloc[:, at].array
            persons.append(answers.sp_index.to_int_index().indices)
            cells = pd.Series(answers.sp_values, table.index[persons[-1]], name=table.columns[at])
            scores.append(score(cells) + np.int8(1))
        edges = np.cumsum([0, *map(len, persons)])
        parts = np.concatenate(scores), np.concatenate(persons), edges
        cells = csc_array(parts, shape=(len(table), len(columns))).tocsr()
        cells.eliminate_zeros()
        return cls(cells)

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape

    @property
    def persons(self) -> Integers:
        """The person of each answer."""
        return np.repeat(np.arange(len(self)), self.count(axis=1))

    @property
    def items(self) -> Integers:
        """The item of each answer."""
        return self.cells.indices

    @property
    def scores(self) -> Integers:
        """The score of each answer."""
        return self.cells.data - np.int8(1)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Integers | Booleans | slice) -> Self:
        return type(self)(self.cells[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Integers:
        check_limit(len(self) * self.shape[1], MAX_CELLS, "cells (persons × items) in this step")
        return np.asarray(self.cells.toarray() - np.int8(1), dtype)

    def take(self, items: Integers, axis: int = 1) -> Self:
        """These items, in this order."""
        return type(self)(self.cells[:, items].sorted_indices())

    def compress(self, kept: Booleans, axis: int = 1) -> Self:
        """The items to keep."""
        return self.take(np.flatnonzero(kept))

    def without(self, hidden: Booleans) -> Self:
        """The same table, with the answers to these items missing."""
        cells = self.cells.copy()
        cells.data[hidden[cells.indices]] = 0
        cells.eliminate_zeros()
        return type(self)(cells)

    def recoded(self, lookup: Integers) -> Self:
        """With each score replaced by its entry in `lookup` (item × score)."""
        cells = self.cells.copy()
        cells.data = lookup[self.items, self.scores] + np.int8(1)
        return type(self)(cells)

    def max(self, axis: int | None = None) -> Any:
        """The highest score: of all, of each item (axis 0) or of each person (axis 1)."""
        highest = self.cells.max(axis=axis)
        return (highest if axis is None else highest.toarray().ravel()) + MISSING

    def count(self, axis: int, score: int | None = None) -> Integers:
        """The answers of each item (axis 0) or each person (axis 1): all, or those with `score`."""
        if axis == 1 and score is None:
            return np.diff(self.cells.indptr)
        return (self.cells > 0 if score is None else self.cells == score + 1).sum(axis=axis)


def count_answers(scores: Any, axis: int) -> Integers:
    """The answers to each item (axis 0) or of each person (axis 1), in an array or a log."""
    return scores.count(axis) if isinstance(scores, AnswerLog) else (scores != MISSING).sum(axis)


def scores_seen(scores: Any) -> list[Integers]:
    """The scores that somebody has on each item, in an array or a log."""
    if not isinstance(scores, AnswerLog):
        return [np.flatnonzero(np.bincount(column - MISSING)[1:]) for column in scores.T]
    seen = np.zeros((scores.shape[1], scores.max() + 1), dtype=bool)
    seen[scores.items, scores.scores] = True
    return list(map(np.flatnonzero, seen))


def is_sparse(table: Table, columns: Integers | slice = slice(-1, None)) -> bool:
    """Whether these columns, by default the last, store only the cells that are not missing."""
    return isinstance(table, pd.DataFrame) and all(
        isinstance(kind, pd.SparseDtype) and pd.isna(kind.fill_value)
        for kind in table.dtypes.to_numpy()[columns]
    )


def map_stored(column: pd.Series, function: Callable[..., Table]) -> Table:
    """`function` of a column's cells. A sparse column stays sparse, with NaN in its other cells."""
    if not isinstance(cells := column.array, pd.arrays.SparseArray):
        return function(column.to_numpy())
    values = function(cells.sp_values)
    whole = np.full(len(cells), np.nan, np.result_type(values, float))
    whole[cells.sp_index.to_int_index().indices] = values
    return pd.arrays.SparseArray(whole, fill_value=np.nan)
