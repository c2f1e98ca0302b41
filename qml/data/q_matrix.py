"""A validated Q-matrix with its labels."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.cells import UNREADABLE, as_table, cell_mark, to_numbers
from qml.data.headings import is_heading
from qml.data.limits import MAX_ATTRIBUTES, MAX_ITEMS, check_limit
from qml.data.names import has_names, listing, numbered, repeated_names, same_names, shown
from qml.data.numbering import counted_columns, is_out_of_order
from qml.data.tags import merge_tags, merging_remark
from qml.errors import DataWarning, InputError


@dataclass(frozen=True, eq=False)
class QMatrix:
    """Which attributes each item requires.

    Attributes
    ----------
    entries : ndarray of int8, shape (n_items, n_attributes)
    items, attributes : pandas.Index
        The user's labels, or Item1, Item2, ... and A1, A2, ... for an array.
    labelled : bool
        Whether it was given as a DataFrame.
    named : bool
        Whether `items` are real names, by which responses are matched.
    steps : MultiIndex, or None
        If the rows are steps, the item and step of each, which `items` has as text.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> qml.GDINA(test.q_matrix).fit(test.responses).q_.frame().shape
    (12, 3)
    """

    entries: Integers
    items: pd.Index
    attributes: pd.Index
    labelled: bool = True
    named: bool = True
    steps: pd.MultiIndex | None = None

    def frame(self, values: Table = None) -> pd.DataFrame:
        """The entries, or other `values` of shape (n_items, n_attributes), with labels."""
        values = self.entries.astype(np.int64) if values is None else values
        return pd.DataFrame(values, index=self.items, columns=self.attributes)

    def like_input(self, values: Table) -> Table:
        """`values` as a DataFrame if the Q-matrix was given as one, and otherwise unchanged."""
        if self.steps is not None:
            return self.frame(values).set_axis(self.steps)
        return self.frame(values) if self.labelled else values

    def as_argument(self) -> Any:
        """What to give an estimator as `q`."""
        return self.like_input(self.entries.astype(np.int64)) if self.labelled else self

    def with_entries(self, entries: Table) -> "QMatrix":
        """The same items and attributes with other entries, which are not validated."""
        return replace(self, entries=np.ascontiguousarray(entries, dtype=np.int8))

    def shares_labels(self, X: Table) -> bool:
        """Whether X's columns bear just the items' labels. Then pandas' 0, 1, 2 are names too."""
        return self.labelled and isinstance(X, pd.DataFrame) and same_names(self.items, X.columns)

    def matches_by_name(self, other: "QMatrix") -> bool:
        """Whether another table's rows go with these by their labels, and not by position."""
        if self.named == other.named:
            return self.named
        return self.labelled and other.labelled and same_names(self.items, other.items)

    def named_after(self, X: Table) -> "QMatrix":
        """Give unnamed items the names of X's columns, so that later tables match by name."""
        if self.named or not isinstance(X, pd.DataFrame) or X.shape[1] != len(self.items):
            return self
        if not has_names(X.columns) or repeated_names(X.columns) or self.shares_labels(X):
            return self
        order = counted_columns(X.columns, len(self.items))
        if order is None:  # if a program made the order, matching will refuse it
            return self if is_out_of_order(X) else self.with_names(X.columns)
        if (np.diff(order) < 0).any():
            message = "The Q-matrix has no item names, so its rows were matched by number."
            warnings.warn(message, DataWarning, stacklevel=3)
        return self.with_names(X.columns[order])

    def with_names(self, items: pd.Index) -> "QMatrix":
        """The same entries under these item names."""
        return replace(self, items=items.rename(self.items.name or items.name), named=True)


def validate_q_matrix(q: Table, *, allow_unused_attributes: bool = False) -> QMatrix:
    """Check a Q-matrix, and name the cell, row or column at fault.

    Parameters
    ----------
    q : DataFrame, array-like of shape (n_items, n_attributes) or QMatrix
        Item names may stand in the index or in the first column.
    allow_unused_attributes : bool
        Accept a column of zeros, as one strategy among several may have.
    """
    matrix = as_q_matrix(q)
    empty_rows = ~matrix.entries.any(axis=1)
    if empty_rows.any():
        raise InputError(
            f"The Q-matrix gives no attribute to item {listing(matrix.items[empty_rows])}. "
            "Each item needs at least one 1: add it, or remove the row."
        )
    empty_columns = ~matrix.entries.any(axis=0)
    if empty_columns.any() and not allow_unused_attributes:
        raise InputError(
            f"The Q-matrix gives no item to attribute {listing(matrix.attributes[empty_columns])}. "
            "Each attribute needs at least one 1: add it, or remove the column."
        )
    return matrix


def as_q_matrix(q: Table, what: str = "The Q-matrix") -> QMatrix:
    """Any item × attribute table of 0 and 1, in which rows and columns may be empty."""
    if isinstance(q, QMatrix):
        return q
    table = as_table(q, what)
    labelled = isinstance(table, pd.DataFrame)
    if labelled and _starts_with_item_names(table):
        table = table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0]), axis=0)
    n_items, n_attributes = table.shape
    if not n_items or not n_attributes:
        raise InputError(f"{what} is empty: it has {n_items} items and {n_attributes} attributes.")
    remedy = (
        "Items go in rows and attributes in columns. If the tags are paths in a tree, keep one "
        "level of the tree; otherwise analyse each content area by itself."
    )
    check_limit(n_attributes, MAX_ATTRIBUTES, "attributes", remedy)
    check_limit(n_items, MAX_ITEMS, "items")
    items = table.index if labelled else numbered("Item", n_items)
    attributes = table.columns if labelled else numbered("A", n_attributes)
    repeats = {"item": repeated_names(items), "attribute": attributes[attributes.duplicated()]}
    for kind, repeated in repeats.items():
        if len(repeated):
            raise InputError(f"{what} has more than one {kind} named {listing(repeated)}.")
    entries = _entries(table.to_numpy() if labelled else table, items, attributes, what)
    if labelled and (remark := merging_remark(attributes)):
        warnings.warn(remark, DataWarning, stacklevel=3)
        entries, attributes = merge_tags(entries, attributes)
    return QMatrix(entries, items, attributes, labelled, named=labelled and has_names(items))


def _starts_with_item_names(table: pd.DataFrame) -> bool:
    if table.shape[1] < 2 or table.index.dtype.kind != "i":
        return False
    first = table.iloc[:, 0].to_numpy()
    if first.dtype.kind in "biuf" and not (first > 1).any():
        return False
    numbers = to_numbers(first, cell_mark)
    # Item numbers are all different, which three or more entries of 0 and 1 never are.
    numbering = len(set(numbers.tolist())) == len(first) > 3 and not np.isnan(numbers).any()
    return is_heading(table.columns[0], "item") or numbering or (numbers == UNREADABLE).mean() > 0.5


def _entries(cells: Table, items: pd.Index, attributes: pd.Index, what: str) -> Integers:
    numbers = to_numbers(cells, cell_mark)
    ones, zeros = numbers == 1, numbers == 0
    # Gaps stand for 0 in a table of ticks. Among written zeros, a gap is an entry left undecided.
    if not zeros.any():
        zeros = np.isnan(numbers)
    faults = ~(ones | zeros)
    if faults.any():
        row, column = np.argwhere(faults)[0]
        cell = cells[row, column]
        raise InputError(
            f"{what} must hold only 0 and 1, but item {shown(items[row])}, attribute "
            f"{shown(attributes[column])} {'is empty' if pd.isna(cell) else f'holds {shown(cell)}'}"
            + (f" ({faults.sum():,} such cells in all)." if faults.sum() > 1 else ".")
        )
    return np.ascontiguousarray(ones, dtype=np.int8)
