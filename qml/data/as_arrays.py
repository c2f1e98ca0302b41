"""Tables of responses and their masks as arrays, checked for undeclared codes."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.answer_log import AnswerLog, is_sparse
from qml.data.cells import as_table, to_numbers
from qml.data.limits import MAX_CELLS, MAX_SCORE, check_limit
from qml.data.matching import match_names
from qml.data.names import has_names, listing, shown
from qml.data.person_values import in_order_of
from qml.data.undeclared import advise
from qml.errors import InputError, LimitError
from qml.profiles import MAX_PROFILE_ATTRIBUTES

_BLOCK_CELLS = 2**20
_MOST_LEVELS = 120  # what int8 holds, with room for the codes after the scores
_DECIMALS = 6  # so that 0.1 + 0.2 is the score 0.3


def as_responses(X: Table) -> Table:
    """X as a DataFrame or an array, with at least one person and within the limits."""
    table = as_table(X, "The responses")
    if not len(table):
        raise InputError("The responses hold no persons.")
    if table.size > MAX_CELLS and not is_sparse(table):
        check_limit(table.size, MAX_CELLS, "cells (persons × columns)", "Fit a sample, then score.")
    return table


def stays_a_log(table: Table, columns: Integers, n_attributes: int) -> bool:
    """Whether a table's items are sparse, and nothing that could be fitted needs them widened."""
    is_large = len(table) * len(columns) > MAX_CELLS
    return (is_large or n_attributes > MAX_PROFILE_ATTRIBUTES) and is_sparse(table, columns)


def log_scores(
    table: pd.DataFrame,
    columns: Integers,
    max_score: int,
    decode: Callable[[pd.Series], Table] = np.asarray,
) -> Any:
    """`item_scores` of sparse columns, as an `AnswerLog`."""

    def score(cells: pd.Series) -> Integers:
        values = decode(cells)
        if _faults(numbers := to_numbers(values), max_score).any():
            _refuse_codes(pd.DataFrame({cells.name: values}, cells.index), np.arange(1), max_score)
        if (numbers % 1 > 0).any():
            raise InputError(
                f"A log of this size takes whole points, but item {shown(cells.name)} has parts. "
                "Multiply the scores, or map them with --recode (recode=)."
            )
        return np.fmax(numbers, MISSING).astype(np.int8)

    return AnswerLog.of_columns(table, columns, score)


def item_scores(
    table: Table, columns: Integers, max_score: int = 1
) -> tuple[Integers, Floats | None]:
    """These columns of a table as int8 scores, with `MISSING` for missing responses.

    With a `max_score` above 1, any number up to it is a score. If some are not whole, the scores
    are their ranks within the item, and the points of each rank come too, as `levels`.
    """
    if len(table) > 1 and is_sparse(table, columns):  # for one person, asking costs too much
        return np.asarray(log_scores(table, columns, max_score)), None
    check_limit(len(table) * len(columns), MAX_CELLS, "cells (persons × items)")
    scores = np.empty((len(table), len(columns)), dtype=np.int8)
    is_whole = True
    for rows, cells in _blocks(table, columns):
        if _faults(numbers := to_numbers(cells), max_score).any():
            _refuse_codes(table, columns, max_score)
        is_whole = is_whole and not (max_score > 1 and (numbers % 1 > 0).any())
        scores[rows] = np.fmax(numbers, MISSING) if numbers.dtype.kind == "f" else numbers
    return (scores, None) if is_whole else _ranked_scores(table, columns)


def _ranked_scores(table: Table, columns: Integers) -> tuple[Integers, Floats]:
    scores, levels = np.empty((len(table), len(columns)), dtype=np.int8), []
    for item, (name, cells) in enumerate(pd.DataFrame(table).iloc[:, columns].items()):
        points = to_numbers(cells.to_numpy()).astype(float).round(_DECIMALS)
        ranks, seen = pd.factorize(np.append(points, 0), sort=True)  # rank 0 is always no points
        if len(seen) > _MOST_LEVELS:
            raise LimitError(
                f"qml takes at most {_MOST_LEVELS} different scores on an item; {shown(name)} has "
                f"{len(seen):,}. Round them to a few grades."
            )
        scores[:, item] = np.where(ranks < 0, MISSING, ranks)[:-1]
        levels.append(seen)
    return scores, np.array(list(zip_longest(*levels, fillvalue=np.inf))).T


def align_mask(mask: Table, X: Table, columns: Integers) -> Booleans:
    """A person × item mask for X, such as `administered`, on these `columns` of X.

    Two DataFrames are matched by their index, and by their columns if both have names there.
    """
    table, flags = as_table(X, "The responses"), as_table(mask, "The mask")
    both = isinstance(table, pd.DataFrame) and isinstance(flags, pd.DataFrame)
    by_name = both and has_names(table.columns) and has_names(flags.columns)
    if len(flags) != len(table) or (not by_name and flags.shape != table.shape):
        raise InputError(f"The mask must have the shape {table.shape}; received {flags.shape}.")
    if both:
        flags = in_order_of(table.index, flags, "The mask")
    if by_name:
        columns = match_names(table.columns[columns], flags.columns, "mask")
    result = np.empty((len(table), len(columns)), dtype=bool)
    for rows, cells in _blocks(flags, columns):
        numbers = to_numbers(cells)
        result[rows] = numbers == 1
        if not (result[rows] | (numbers == 0)).all():
            raise InputError("The mask must hold only True and False, or 1 and 0.")
    return result


def _blocks(table: Table, columns: Integers) -> Iterator[tuple[slice, Table]]:
    """These columns as arrays, a few rows at a time, so that a large table is never copied."""
    labelled = isinstance(table, pd.DataFrame)
    in_place = columns.tolist() == list(range(table.shape[1]))
    step = max(_BLOCK_CELLS // len(columns), 1)
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        block = table if step >= len(table) else table[rows]
        block = block if in_place else block.take(columns, axis=1)
        yield rows, block.to_numpy() if labelled else block


def _faults(numbers: Table, max_score: int) -> Booleans:
    """The numbers that are no score."""
    faults = (numbers < 0) | (numbers > min(max_score, MAX_SCORE))
    if numbers.dtype.kind == "f" and max_score == 1:
        faults |= np.floor(numbers) < numbers
    return faults


def _refuse_codes(table: Table, columns: Integers, max_score: int) -> NoReturn:
    labelled = isinstance(table, pd.DataFrame)
    items = table.columns[columns] if labelled else columns + 1
    by_item = np.zeros(len(columns), dtype=np.int64)
    codes: dict[Any, None] = {}
    first = ""
    for rows, cells in _blocks(table, columns):
        faults = _faults(to_numbers(cells), max_score)
        by_item += faults.sum(axis=0)
        codes |= dict.fromkeys(pd.unique(cells[faults])[:20].tolist())
        if not first and faults.any():
            row, column = np.argwhere(faults)[0]
            index = f"row {rows.start + row + 1}"
            if labelled:
                index = f"person {shown(table.index[rows.start + row])} ({index})"
            first = f"{index}, item {shown(items[column])} holds {shown(cells[row, column])}"
    counts = (f"{shown(item)}: {n:,}" for item, n in zip(items, by_item, strict=True) if n)
    # An item with two values would pass for right and wrong, so the advice goes by another.
    faulty = pd.DataFrame(table).iloc[:, columns[by_item > 0]]
    worst = faulty.iloc[:, np.lexsort((by_item[by_item > 0], faulty.nunique() > 2))[-1]].to_numpy()
    undeclared = pd.unique(worst[_faults(to_numbers(worst), max_score)])[:100].tolist()
    raise InputError(
        f"Answers must be {'0, 1' if max_score == 1 else f'0 to {max_score}'} or missing, but "
        f"{first}. Undeclared codes: {listing(codes)}; cells by item: "
        f"{listing(counts, 12, quote=False)}. {advise(worst, undeclared, max_score)}"
    )
