"""Reading a test that has no Q-matrix, or only some of its rows."""

from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.attributes.sampling import check_length
from qml.data.cells import as_table, to_numbers
from qml.data.headings import describes_person, is_heading
from qml.data.limits import check_limit
from qml.data.names import has_names, listing, numbered, repeated_names
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData
from qml.data.responses import as_responses
from qml.errors import InputError
from qml.models.fitting import warn
from qml.models.options import find_places
from qml.profiles import MAX_PROFILE_ATTRIBUTES
from qml.revision.prepared import PreparedTest

_MOST_CODES = 10


def prepare_untagged(
    X: Table, known: Table | None, random_state: Any
) -> tuple[PreparedTest, Booleans]:
    """The test under a stand-in Q-matrix, and which rows are known. The others hold ones."""
    if isinstance(X, ResponseData):
        items, labelled, named = X.items, X.persons is not None, X.named
    else:
        X = as_responses(X)
        labelled = isinstance(X, pd.DataFrame)
        items = item_columns(X) if labelled else numbered("Item", X.shape[1])
        named = labelled and has_names(items)
    check_length(len(items), "QMatrixEstimator")
    entries, attributes = np.ones((len(items), 1), np.int8), numbered("A", 1)
    fixed = np.zeros(len(items), bool)
    if known is not None:
        rows, places = _read_known(known, items)
        check_limit(len(rows.attributes), MAX_PROFILE_ATTRIBUTES, "attributes in known")
        entries, attributes = entries.repeat(len(rows.attributes), axis=1), rows.attributes
        entries[places], fixed[places] = rows.entries, True
        labelled |= rows.labelled
    q = QMatrix(entries, items, attributes, labelled, named)
    test = PreparedTest(X, q, fixed[:, None].repeat(len(attributes), axis=1), random_state)
    if test.locked.all():
        raise InputError(
            "No row is left to find: every item is known, or its answers never vary "
            f"(n_samples={len(test.data):,})."
        )
    if (silent := test.locked.all(axis=1) & ~fixed).any():
        warn(f"The answers to item {listing(items[silent])} never vary, so its row is a guess.")
    return test, fixed


def item_columns(table: pd.DataFrame) -> pd.Index:
    """The headings of the items: all but a person's ID, name or group, and what holds no scores."""
    if repeated := repeated_names(table.columns):
        raise InputError(f"More than one column of the responses is named {listing(repeated)}.")
    is_scored = {name: _holds_scores(name, cells) for name, cells in table.items()}
    # If no column does, the answers have yet to be scored, and matching will say so.
    others = [
        name
        for name in table.columns
        if describes_person(name) or is_scored[name] < any(is_scored.values())
    ]
    if len(others) == table.shape[1]:
        raise InputError("No column of the responses is an item.")
    if others:
        warn(f"Column {listing(others)} was not taken for an item.")
    return table.columns.drop(others)


def _holds_scores(name: Any, cells: pd.Series) -> bool:
    """An undeclared code or partial credit still counts, so that it is refused and not dropped."""
    values = cells.dropna().unique()
    most = 2 if is_heading(name, "summary", "score", "counter") else _MOST_CODES
    return not len(values) or (
        len(values) <= most and bool(np.isin(to_numbers(np.asarray(values)), (0, 1)).any())
    )


def _read_known(known: Table, items: pd.Index) -> tuple[QMatrix, Integers]:
    """The rows that are filled in, and their places among the items."""
    table = as_table(known, "The known rows")
    filled = ~np.asarray(pd.isna(table)).all(axis=1)
    rows = validate_q_matrix(table[filled])
    if isinstance(table, pd.DataFrame) and (has_names(table.index) or rows.items.dtype.kind != "i"):
        return rows, find_places(rows.items, items, "known", "item")
    if len(table) != len(items):
        raise InputError(
            f"Without item names, known needs a row for each of the {len(items)} items, with NaN "
            f"in those to be found; got {len(table)}."
        )
    return rows, np.flatnonzero(filled)
