"""The responses of several occasions: a row for each person and occasion, and who is who."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.answer_log import AnswerLog
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.names import has_names, listing, name_key, name_keys, repeated_names, shown
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData, match_responses
from qml.data.weights import effective_weights
from qml.errors import DataWarning, InputError

MAX_OCCASIONS = 20


@dataclass(frozen=True, eq=False)
class History:
    """The persons behind responses that have a row for each person and occasion.

    Attributes
    ----------
    occasions : Index
    persons : ResponseData
        A row for each, with their weight, group and cluster. Its items are the occasions, and one
        is missing if the person answered nothing then.
    cells : int array of shape (n_rows,)
        Where each row of the responses stands in a flat table of persons by occasions.
    """

    occasions: pd.Index
    persons: ResponseData
    cells: Integers

    @classmethod
    def of(cls, data: ResponseData) -> Self:
        owners, _ = pd.factorize(pd.Index(name_keys(data.index)))
        occasions = data.occasions.categories.rename("occasion")
        cells = owners * len(occasions) + data.occasions.codes
        persons = data.take(np.unique(owners, return_index=True)[1])
        scores = np.full((len(persons), len(occasions)), MISSING, np.int8)
        scores.flat[cells[data.answered]] = 0
        weights = None
        if data.weights is not None:  # a row that was set aside does not take away its person
            weights = pd.Series(data.weights).groupby(owners).max().to_numpy()
            weights = effective_weights(weights) if data.has_sampling_weights else weights
        known = {"scores": scores, "items": occasions, "weights": weights, "persons": persons.index}
        return cls(occasions, replace(persons, **known, occasions=None, levels=None), cells)

    @property
    def owners(self) -> Integers:
        """The person of each row."""
        return self.cells // len(self.occasions)

    @property
    def tested(self) -> Booleans:
        """Whether each person answered anything on each occasion."""
        return self.persons.observed

    @property
    def is_survey(self) -> bool:
        """Whether there are sampling weights, or clusters of more than one person."""
        clusters = self.persons.clusters
        is_clustered = clusters is not None and len(clusters.unique()) < len(self.persons)
        return is_clustered or self.persons.has_sampling_weights

    def table(self, log: AnswerLog, rows: Integers) -> AnswerLog:
        """These `rows` of the responses, among an empty row for every other person and occasion."""
        shape = self.tested.size, len(log)
        moves = csr_array((np.ones(len(rows), np.int8), (self.cells[rows], rows)), shape)
        return AnswerLog((moves @ log.cells).sorted_indices())


def holds_occasions(X: Any) -> bool:
    """Whether X is several tables, or rows with their occasions, and not just one table."""
    if isinstance(X, ResponseData):
        return X.occasions is not None
    is_list = isinstance(X, list | tuple | np.ndarray) and len(X) > 0
    return isinstance(X, Mapping) or (is_list and len(getattr(X[0], "shape", np.shape(X[0]))) == 2)


def label_tables(X: Any, fewest: int = 2) -> dict[Any, Table]:
    """The tables by occasion. Those of a list are numbered from 1."""
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 3)
    tables = dict(enumerate(X, 1)) if is_list else X
    if not isinstance(tables, Mapping) or len(tables) < fewest:
        raise InputError(
            "X must be a list of two or more tables of responses, such as [before, after], or a "
            "mapping from each occasion to its table."
        )
    check_limit(len(tables), MAX_OCCASIONS, "occasions")
    return dict(tables)


def stack_occasions(
    X: Any, q: QMatrix, max_score: int, known: pd.Index | None = None
) -> ResponseData:
    """One table after another, each matched to `q`, of whose items it may have only some.

    With a model's `known` occasions, a list must have all of them, and labels may name any.
    """
    if isinstance(X, ResponseData):
        data = match_responses(X, q, max_score=max_score)
    else:
        data = _stack(label_tables(X, 2 if known is None else 1), q, max_score)
    if known is None:
        return data
    labels = data.occasions.categories
    indices = pd.Index(name_keys(known)).get_indexer(pd.Index(name_keys(labels)))
    if not isinstance(X, Mapping | ResponseData):
        indices = np.arange(len(labels)) if len(labels) == len(known) else np.full(1, -1)
    if (indices < 0).any():
        raise InputError(
            f"The model has the occasions {listing(known)}, in this order; "
            f"received {listing(labels)}."
        )
    return replace(data, occasions=pd.Categorical.from_codes(indices[data.occasions.codes], known))


def with_persons_values(
    data: ResponseData, sample_weight: Any, weight_kind: str, groups: Any, clusters: Any
) -> ResponseData:
    """With these arguments, which have one value for each person, spread over the person's rows.

    Unless there are clusters, each person is one, so that their rows never count as independent.
    """
    history = History.of(data)
    given = {"sample_weight": sample_weight, "groups": groups, "clusters": clusters}
    for name, heading in given.items():
        if isinstance(heading, str):
            given[name] = _one_for_each(name, data.by_person(name, heading), history)
    persons = history.persons.given(weight_kind=weight_kind, **given)
    fields = {"weights": sample_weight, "groups": groups, "clusters": clusters}
    known = {n: getattr(persons, n)[history.owners] for n in fields if fields[n] is not None}
    if persons.clusters is None:
        known["clusters"] = pd.Categorical(history.owners)
    return replace(data, **known, weight_kind=persons.weight_kind)


def by_occasion(X: Any, data: ResponseData, values: Floats, columns: pd.Index) -> Any:
    """`values`, with a row for each row of the stacked `data`, in the form that X had."""
    if isinstance(X, ResponseData) or not holds_occasions(X):
        return data.label(values, columns)
    given = label_tables(X, 1).values()
    parts = np.split(values, np.cumsum([len(table) for table in given])[:-1])
    tables = [
        pd.DataFrame(part, table.index, columns) if isinstance(table, pd.DataFrame) else part
        for table, part in zip(given, parts, strict=True)
    ]
    return dict(zip(X, tables, strict=True)) if isinstance(X, Mapping) else tables


def _stack(tables: dict[Any, Table], q: QMatrix, max_score: int) -> ResponseData:
    parts = []
    for label, table in tables.items():
        try:
            parts.append(match_responses(_with_all_items(label, table, q), q, max_score=max_score))
        except InputError as error:
            raise InputError(f"On occasion {shown(label)}: {error}") from error
        if repeated := repeated_names(parts[-1].index):
            raise InputError(
                f"On occasion {shown(label)}, person {listing(repeated)} stands twice."
            )
    if not any(has_names(part.index) for part in parts):
        _check_positions(parts)
    sizes = list(map(len, parts))
    check_limit(sum(sizes) * len(q.items), MAX_CELLS, "cells (persons × occasions × items)")
    persons = parts[0].index.append([part.index for part in parts[1:]])
    # The points are read again as one table, so that every occasion has the same categories.
    points = pd.DataFrame(np.vstack([part.points() for part in parts]), persons, q.items)
    others = [pd.DataFrame(part.person_columns, part.index) for part in parts]
    return replace(
        match_responses(points, q, max_score=max_score),
        person_columns=pd.concat([table.loc[:, ~table.columns.duplicated()] for table in others]),
        occasions=pd.Categorical.from_codes(np.arange(len(sizes)).repeat(sizes), list(tables)),
    )


def _one_for_each(name: str, values: pd.Series, history: History) -> Any:
    """A column's value for each person. It may be blank on some of their occasions."""
    by_person = values.groupby(history.owners)
    kinds = values.map(name_key, na_action="ignore").groupby(history.owners).nunique()
    if len(varied := history.persons.index[kinds.to_numpy() > 1]):
        raise InputError(f"Person {listing(varied)} has different {name} on different occasions.")
    return by_person.first().to_numpy()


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
