"""Entries of a Q-matrix that the expert is sure of."""

from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers
from qml.data.names import name_keys
from qml.data.q_matrix import QMatrix, as_q_matrix
from qml.errors import InputError
from qml.models.options import find_indices


def align_locks(locked: Any, q: QMatrix) -> Booleans:
    """Locks as an item × attribute mask, from a table, or a list of items or (item, attribute)."""
    mask = np.zeros(q.entries.shape, bool)
    if locked is None:
        return mask
    if isinstance(locked, pd.Index | np.ndarray) and locked.ndim == 1:
        locked = locked.tolist()
    if not isinstance(locked, pd.DataFrame | np.ndarray | list | tuple | set | frozenset):
        raise InputError(
            "locked must be an item × attribute table, or a list of items and (item, attribute) "
            f"pairs; got a {type(locked).__name__}."
        )
    if isinstance(locked, pd.DataFrame | np.ndarray) or _are_rows(locked):
        return _from_table(as_q_matrix(locked, "The table of locked entries"), q)
    for entry in locked:
        names = list(entry) if isinstance(entry, tuple | list) else [entry]
        columns = (
            find_indices(names[1:], q.attributes, "locked", "attribute")
            if names[1:]
            else slice(None)
        )
        mask[find_indices(names[:1], q.items, "locked", "item"), columns] = True
    return mask


def enforce(suggested: Integers, expert: Integers, locked: Booleans) -> Integers:
    """The suggestion, with the expert's entries where locked, and in any empty row or column."""
    revised = np.where(locked, expert, suggested).astype(np.int8)
    for axis in (1, 0):
        revised |= expert * ~revised.any(axis=axis, keepdims=True)
    return revised


def _are_rows(locked: Any) -> bool:
    return bool(locked) and all(
        isinstance(row, tuple | list | np.ndarray) and all(cell in (0, 1) for cell in row)
        for row in locked
    )


def _from_table(table: QMatrix, q: QMatrix) -> Booleans:
    """A table that names its items may leave out items and attributes, which are then free."""
    mask, by_name = np.zeros(q.entries.shape, bool), table.matches_by_name(q)
    if not by_name:
        if table.entries.shape != mask.shape:
            raise InputError(f"locked must have the shape {mask.shape}; got {table.entries.shape}.")
        if not table.labelled or set(name_keys(table.attributes)) != set(name_keys(q.attributes)):
            return table.entries == 1
    rows = find_indices(table.items, q.items, "locked", "item") if by_name else np.arange(len(mask))
    mask[np.ix_(rows, find_indices(table.attributes, q.attributes, "locked", "attribute"))] = (
        table.entries
    )
    return mask
