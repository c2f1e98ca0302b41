"""Which column of the responses holds each item of the Q-matrix."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.data import side_by_side
from qml.data.names import has_names, is_numbering, listing, name_keys, shown
from qml.data.numbering import (
    counted_columns,
    find_items,
    is_out_of_order,
    is_sorted_as_text,
    number_order,
)
from qml.data.q_matrix import QMatrix
from qml.errors import InputError

_POINTS = r"(?:score|points?|marks?|得分)"
_POINTS_OF = re.compile(rf"(.+?)[\W_]*{_POINTS}\W*|{_POINTS}[\W_]+(.+)")
_SAMPLE_ROWS = 20_000


def match_items(table: Table, q: QMatrix, kept: Booleans | None = None) -> tuple[Integers, str]:
    """The column of each item, and a remark if names on one side could not be checked."""
    n_items = len(q.items)
    named = isinstance(table, pd.DataFrame) and has_names(table.columns)
    if (named and q.named) or ((named or q.named) and q.shares_labels(table)):
        wanted, present = name_keys(q.items), name_keys(table.columns)
        if wanted == present:
            return np.arange(n_items), ""
        if (columns := find_items(q.items, table.columns)) is not None:
            return columns, ""
        if not (set(wanted).isdisjoint(present) and _only_counts(q, table.columns)):
            _refuse_layout(table, q)
            return match_names(q.items, table.columns), ""
    columns, how = _without_names(table, q, kept, named)
    if not named and not q.named:
        return columns, ""
    nameless = (
        "Q-matrix has" if named and (not q.named or is_numbering(q.items)) else "responses have"
    )
    return columns, f"The {nameless} no item names, so items were matched {how}"


def points_beside(table: Table, columns: Integers) -> Integers:
    """For an item that has both a column of choices and one of points, the latter.

    The points are headed as the item with a word such as "score", or they follow every item under
    a bare number, which is what the item is worth.
    """
    if not isinstance(table, pd.DataFrame) or table.shape[1] == len(columns):
        return columns
    keys, taken = [*name_keys(table.columns), ""], set(columns.tolist())
    is_worth = [re.fullmatch(r"\d+([.,]\d+){0,2}", key) is not None for key in keys]
    if all(is_worth[at + 1] and not is_worth[at] for at in taken):
        return columns + 1
    worded = {at: _POINTS_OF.fullmatch(key) for at, key in enumerate(keys) if at not in taken}
    points = {found[1] or found[2]: at for at, found in worded.items() if found}
    unpunctuated = {re.sub(r"\W+$", "", item): at for item, at in points.items()}
    return np.array([unpunctuated.get(re.sub(r"\W+$", "", keys[at]), at) for at in columns])


def match_names(items: pd.Index, columns: pd.Index, what: str = "responses") -> Integers:
    """The position of each item among the columns, which must name or number it exactly once."""
    if (found := find_items(items, columns)) is not None:
        return found
    wanted, present = name_keys(items), name_keys(columns)
    counts = Counter(present)
    if absent := [item for item, key in zip(items, wanted, strict=True) if not counts[key]]:
        spare = columns[~pd.Index(present).isin(wanted)]
        raise InputError(
            f"No column of the {what} is named after the Q-matrix's item {listing(absent)}. "
            + (f"The columns left unmatched are {listing(spare)}. " if len(spare) else "")
            + "Correct the name, or remove the item from the Q-matrix."
        )
    twice = [item for item, key in zip(items, wanted, strict=True) if counts[key] > 1]
    raise InputError(f"More than one column of the {what} is named {listing(twice or items)}.")


def _only_counts(q: QMatrix, columns: pd.Index) -> bool:
    """Whether one side's labels are mere positions, and the other side has as many items."""
    counted = counted_columns(columns, len(q.items))
    if counted is not None and (is_numbering(q.items) or is_numbering(columns[counted])):
        return True
    return is_numbering(q.items) and len(q.items) == len(columns)


def _without_names(
    table: Table, q: QMatrix, kept: Booleans | None, named: bool
) -> tuple[Integers, str]:
    """Each item's column by its place in the test, and in words how that was found."""
    n_items, n_columns = len(q.items), table.shape[1]
    whole = kept is not None and (n_items, n_columns) == (kept.sum(), len(kept))
    order = counted_columns(table.columns, n_columns if whole else n_items) if named else None
    if order is None and not whole and n_items != n_columns:
        _refuse_layout(table, q)
        raise InputError(
            f"The Q-matrix has {n_items} items and the responses have {n_columns} columns. "
            "Without item names in both, they are matched by position and the counts must agree."
            + (" Is the Q-matrix transposed?" if n_columns == len(q.attributes) else "")
        )
    if order is None and named and is_out_of_order(table):
        raise InputError(
            f"The responses' items ({listing(table.columns, 4)}) are not in the order of the test, "
            "so they cannot be matched by position. Give the Q-matrix a column of these names."
        )
    if not named and q.named and isinstance(table, pd.DataFrame) and is_sorted_as_text(q.items):
        order = np.argsort(np.asarray(number_order(q.items))) if not whole else None
    order = np.arange(n_columns) if order is None else order
    how = (
        "by position. Make sure that the Q-matrix's rows are in the order of the response columns."
    )
    if (np.diff(order) < 0).any():
        how = "by number. Make sure that the side without names has the items in rising order."
    return order[kept] if whole else order, how


def _refuse_layout(table: Table, q: QMatrix) -> None:
    """Raise if the items are not in the columns because a table has another layout."""
    frame, items = pd.DataFrame(table[:_SAMPLE_ROWS]), set(name_keys(q.items))
    columns = set(name_keys(frame.columns))
    if blocks := side_by_side.find_blocks(frame, q):
        raise InputError(
            f"{side_by_side.describe(frame, blocks)} {side_by_side.REMEDY} Otherwise give the "
            "Q-matrix the names of the columns to use."
        )
    if q.named and not items.isdisjoint(columns):
        return
    if q.named and not is_numbering(q.attributes) and set(name_keys(q.attributes)) <= columns:
        raise InputError("The Q-matrix is transposed: its items must be rows, not columns.")
    if len(table) == len(items) < frame.shape[1]:
        raise InputError(
            f"The responses have a row for each of the {len(items)} items, so they seem to be "
            "transposed. If the persons are in the columns, pass --transposed, or X.T in Python."
        )
    for heading, cells in frame.reset_index(allow_duplicates=True).items():
        counts = cells.value_counts()
        is_even = frame.shape[1] < len(items) or 2 * counts.min() > counts.max()
        if max(len(items) / 2, 4) < len(counts) < len(frame) / 2 and (
            2 * len(items.intersection(name_keys(counts.index))) > len(items)
            or (len(items) == len(counts) and is_even)
        ):
            raise InputError(
                "The responses seem to have a row for each answer. Say which columns hold what, "
                'by heading or by number from 1: --long PERSON,ITEM,SCORE or long=("PERSON", '
                f'"ITEM", "SCORE"). The items may be in {shown(heading)}, among the columns '
                f"{listing(frame.columns, 30)}."
            )
