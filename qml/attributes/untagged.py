"""Reading a test that has no Q-matrix, or only some of its rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.attributes.sampling import as_right_or_wrong, check_length
from qml.data.as_arrays import as_responses
from qml.data.cells import as_table, to_numbers
from qml.data.headings import describes_person, is_heading
from qml.data.limits import check_limit
from qml.data.names import has_names, listing, name_key, name_keys, numbered, repeated_names
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData, match_responses
from qml.errors import InputError
from qml.models.fitting import warn
from qml.models.options import find_indices
from qml.models.partial_credit import read_steps
from qml.profiles import MAX_PROFILE_ATTRIBUTES
from qml.revision.prepared import PreparedTest

_MOST_CODES = 10


class Untagged(NamedTuple):
    """A test under a stand-in Q-matrix, in which the rows that are not known hold ones."""

    data: ResponseData
    """With any partial credit, which the `test` has as right or wrong."""
    test: PreparedTest
    known_rows: Booleans


def prepare_untagged(
    X: Table,
    known: Table | None,
    max_score: Any,
    sample_weight: Any,
    weight_kind: str,
    random_state: Any,
) -> Untagged:
    """Check the arguments of `QMatrixEstimator`, and find the items among the columns of X."""
    if isinstance(X, ResponseData):
        items, labelled, named = X.items, X.persons is not None, X.named
    else:
        X = as_responses(X)
        labelled = isinstance(X, pd.DataFrame)
        items = (
            item_columns(X, max_score, sample_weight) if labelled else numbered("Item", X.shape[1])
        )
        named = labelled and has_names(items)
    check_length(len(items), "QMatrixEstimator")
    entries, attributes = np.ones((len(items), 1), np.int8), numbered("A", 1)
    fixed = np.zeros(len(items), bool)
    if known is not None:
        rows, indices = _read_known(known, items)
        check_limit(len(rows.attributes), MAX_PROFILE_ATTRIBUTES, "attributes in known")
        entries, attributes = entries.repeat(len(rows.attributes), axis=1), rows.attributes
        entries[indices], fixed[indices] = rows.entries, True
        labelled |= rows.labelled
    q = QMatrix(entries, items, attributes, labelled, named)
    if max_score is None:
        data = match_responses(X, q, sample_weight, weight_kind=weight_kind)
    else:
        data = read_steps(X, q, max_score, sample_weight, weight_kind=weight_kind).data
    locked = fixed[:, None].repeat(len(attributes), axis=1)
    test = PreparedTest(as_right_or_wrong(data), q, locked, random_state)
    if test.locked.all():
        raise InputError(
            "No row is left to find: every item is known, or its answers never vary "
            f"(n_samples={len(test.data):,})."
        )
    if (silent := test.locked.all(axis=1) & ~fixed).any():
        warn(f"The answers to item {listing(items[silent])} never vary, so its row is a guess.")
    return Untagged(data, test, fixed)


def item_columns(table: pd.DataFrame, max_score: Any = None, weights: Any = None) -> pd.Index:
    """The headings of the items: all but a person's ID, name or group, and what holds no scores."""
    if repeated := repeated_names(table.columns):
        raise InputError(f"More than one column of the responses is named {listing(repeated)}.")
    if isinstance(weights, str):
        table = table.loc[:, pd.Index(name_keys(table.columns)) != name_key(weights)]
    top = 1 if max_score is None else pd.to_numeric(pd.Series(max_score), "coerce").max()
    is_scored = {name: _holds_scores(name, cells, top) for name, cells in table.items()}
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


def _holds_scores(name: Any, cells: pd.Series, top: float) -> bool:
    """An undeclared code or partial credit still counts, so that it is refused and not dropped."""
    values = to_numbers(np.asarray(cells.dropna().unique()))
    if is_heading(name, "summary", "score", "counter") and len(values) > 2:
        return False
    if top > 1 and 2 * np.count_nonzero((values >= 0) & (values <= top)) > len(values):
        return True
    return not len(values) or (len(values) <= _MOST_CODES and bool(np.isin(values, (0, 1)).any()))


def _read_known(known: Table, items: pd.Index) -> tuple[QMatrix, Integers]:
    """The rows that are filled in, and their indices among the items."""
    table = as_table(known, "The known rows")
    filled = ~np.asarray(pd.isna(table)).all(axis=1)
    rows = validate_q_matrix(table[filled])
    if isinstance(table, pd.DataFrame) and (has_names(table.index) or rows.items.dtype.kind != "i"):
        return rows, find_indices(rows.items, items, "known", "item")
    if len(table) != len(items):
        raise InputError(
            f"Without item names, known needs a row for each of the {len(items)} items, with NaN "
            f"in those to be found; got {len(table)}."
        )
    return rows, np.flatnonzero(filled)
