"""The responses of several occasions, with the same persons found in each."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Integers, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.names import has_names, listing, name_keys, repeated_names, shown
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData, match_responses
from qml.errors import DataWarning, InputError

MAX_OCCASIONS = 20


@dataclass(frozen=True, eq=False)
class Occasions:
    """Tables of responses, matched to one Q-matrix and to each other.

    Attributes
    ----------
    labels : Index
    tables : list of ResponseData
    persons : Index
        Everybody who is in any table.
    rows : list of int arrays
        The place among the `persons` of each table's rows.
    """

    labels: pd.Index
    tables: list[ResponseData]
    persons: pd.Index
    rows: list[Integers]

    def scores(self) -> Integers:
        """By person, occasion and item."""
        shape = len(self.persons), len(self.tables), len(self.tables[0].items)
        check_limit(int(np.prod(shape)), MAX_CELLS, "cells (persons × occasions × items)")
        scores = np.full(shape, MISSING, np.int8)
        for occasion, (table, rows) in enumerate(zip(self.tables, self.rows, strict=True)):
            scores[rows, occasion] = table.scores
        return scores


def label_tables(X: Any) -> dict[Any, Table]:
    """The tables by occasion. Those of a list are numbered from 1."""
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 3)
    tables = dict(enumerate(X, 1)) if is_list else X
    if not isinstance(tables, Mapping) or len(tables) < 2:
        raise InputError(
            "X must be a list of two or more tables of responses, such as [before, after], or a "
            "mapping from each occasion to its table."
        )
    check_limit(len(tables), MAX_OCCASIONS, "occasions")
    return dict(tables)


def match_occasions(X: Any, q: QMatrix) -> Occasions:
    """Match each table's items to `q`, of which it may have only some, and its persons by ID."""
    tables = {}
    for label, table in label_tables(X).items():
        try:
            tables[label] = match_responses(_with_all_items(label, table, q), q)
        except InputError as error:
            raise InputError(f"On occasion {shown(label)}: {error}") from error
        if repeated := repeated_names(tables[label].index):
            raise InputError(
                f"On occasion {shown(label)}, person {listing(repeated)} stands twice."
            )
    data = list(tables.values())
    if not any(has_names(table.index) for table in data):
        _check_positions(data)
    everybody = data[0].index.append([table.index for table in data[1:]])
    places, _ = pd.factorize(pd.Index(name_keys(everybody)))
    persons = everybody[np.unique(places, return_index=True)[1]]
    rows = np.split(places, np.cumsum([len(table) for table in data])[:-1])
    return Occasions(pd.Index(list(tables), name="occasion"), data, persons, rows)


def _with_all_items(label: Any, table: Table, q: QMatrix) -> Table:
    """With an empty column for each item that was not given on this occasion."""
    frame = table.frame() if isinstance(table, ResponseData) else table
    if not isinstance(frame, pd.DataFrame):
        return table
    columns, items = pd.Index(name_keys(frame.columns)), pd.Index(name_keys(q.items))
    absent = ~items.isin(columns)
    if absent.all() or not absent.any():
        return table
    others = frame.loc[:, ~columns.isin(items)]
    if len(strays := others.columns[(others.isin([0, 1]) | others.isna()).all()]):
        warnings.warn(
            f"Occasion {shown(label)} lacks item {listing(q.items[absent])}, and its column "
            f"{listing(strays)} is not in the Q-matrix. If a name is misspelt, correct it.",
            DataWarning,
            stacklevel=5,
        )
    return pd.concat([frame, pd.DataFrame(np.nan, frame.index, q.items[absent])], axis=1)


def _check_positions(tables: list[ResponseData]) -> None:
    """Without IDs, a row is the same person in every table. Refuse where that cannot be so."""
    remedy = "Give each table the persons' IDs as its index"
    if len(sizes := [*dict.fromkeys(map(len, tables))]) > 1:
        raise InputError(f"The occasions have {listing(sizes)} rows, and no IDs. {remedy}.")
    first, *later = (pd.DataFrame(table.person_columns) for table in tables)
    for name, ids in first.items():
        for other in (columns[name] for columns in later if name in columns):
            if ids.is_unique and other.isin(ids).mean() > 0.5 and not ids.equals(other):
                raise InputError(
                    f"Column {shown(name)} lists the persons in different orders. {remedy}, as "
                    f"with set_index({shown(name)})."
                )
