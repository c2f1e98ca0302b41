"""All that is known of a sample, read and matched once and then passed down whole."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.administration import AdministrationDesign, learn_design
from qml.data.answer_log import AnswerLog
from qml.data.as_arrays import align_mask, as_responses, item_scores, log_scores, stays_a_log
from qml.data.matching import match_items, points_beside
from qml.data.person_values import by_person, check_group_sizes, read_labels
from qml.data.q_matrix import QMatrix
from qml.data.weights import effective_weights, read_weights
from qml.errors import DataWarning


@dataclass(frozen=True, eq=False)
class ResponseData:
    """Scores in the order of a Q-matrix's items, with what else is known of each person.

    Every estimator and diagnostic takes one in the place of X, and then checks nothing again.

    Attributes
    ----------
    scores : int8 array of shape (n_persons, n_items)
        With `qml.arrays.MISSING` for a missing response. An item bank may have an `AnswerLog`.
    persons : Index, or None for an array
    columns : int array of shape (n_items,)
        The position of each item in the input.
    items : Index
    named : bool
        Whether `items` are real names.
    administered : bool array of shape (n_persons, n_items), or None
        False where an item is declared not to have been presented.
    weights : array of shape (n_persons,), or None
        How many persons each row stands for. Sampling weights add up to the effective sample size.
    weight_kind : {"sampling", "counts"}
        Whether a row is one person of a survey, or as many persons as its weight.
    groups, clusters : Categorical of shape (n_persons,), or None
        Clusters are the units that were sampled, such as schools.
    occasions : the same, with its categories in order of time
        Rows with the same label in `persons` are then one person.
    person_columns : DataFrame, or None
        The input's columns that are not items.
    booklets : bool array of shape (n_booklets, n_items), or None
        The items that each booklet leaves out, if cleaning has found them already.
    cleaner : Cleaner, or None
        What made these scores of the recorded answers. A fit keeps it, for the next cohort.
    levels : array of shape (n_items, n_categories), or None
        If `scores` are not the points themselves, the points that each one stands for.
    """

    scores: Integers
    persons: pd.Index | None
    columns: Integers
    items: pd.Index
    named: bool = True
    administered: Booleans | None = None
    weights: Floats | None = None
    groups: Any = None
    person_columns: pd.DataFrame | None = None
    booklets: Booleans | None = None
    cleaner: Any = None
    levels: Floats | None = None
    weight_kind: str = "sampling"
    clusters: Any = None
    occasions: Any = None

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def index(self) -> pd.Index:
        """The persons' labels, or row numbers for an array."""
        return pd.RangeIndex(len(self)) if self.persons is None else self.persons

    @property
    def observed(self) -> Booleans:
        """Which cells (person × item) hold an answer."""
        return np.asarray(self.scores) != MISSING

    @cached_property
    def answered(self) -> Booleans:
        """Who answered anything."""
        return np.asarray(self.scores.max(axis=1) != MISSING)

    @cached_property
    def frequencies(self) -> Floats:
        """Each row's weight, or 1; but 0 for a row with no answers."""
        return self.answered * (1.0 if self.weights is None else self.weights)

    @cached_property
    def size(self) -> float:
        """The total weight of the persons who answered anything."""
        return float(self.frequencies.sum())

    @cached_property
    def has_sampling_weights(self) -> bool:
        """Whether a row is one person of a survey, however many persons it stands for."""
        is_weighted = self.weights is not None and not np.isin(self.weights, (0, 1)).all()
        return is_weighted and self.weight_kind == "sampling"

    @property
    def squared_weights(self) -> Floats:
        """What each row adds to the variance of a weighted sum."""
        return self.frequencies**2 if self.has_sampling_weights else self.frequencies

    @property
    def weighted_rows(self) -> Booleans | slice:
        """The rows whose weight is not zero."""
        return slice(None) if self.weights is None else self.weights > 0

    @cached_property
    def unanswered_items(self) -> Booleans:
        """The items that nobody with any weight answered."""
        return self.scores[self.weighted_rows].max(axis=0) == MISSING

    @cached_property
    def design(self) -> AdministrationDesign:
        """The booklets and the unreached items, as the persons with any weight show them."""
        rows = self.weighted_rows
        administered = None if self.administered is None else self.administered[rows]
        observed = self.observed[rows]
        return learn_design(observed, administered, self.items, self.columns, self.booklets)

    def presented(self, design: AdministrationDesign | None = None) -> Booleans:
        """The cells (person × item) given and reached, under another sample's design or its own."""
        return (design or self.design).presented(self.observed, self.administered)

    def row_keys(self) -> Integers:
        """A number for each row, which follows from its scores and the items' names alone."""
        marks = pd.util.hash_array(self.items.astype(str).to_numpy(dtype=object)).view(np.int64)
        return AnswerLog.of(self.scores).cells @ marks

    def own_order(self) -> Integers:
        """The rows that count, in an order that does not depend on how a file lists them."""
        order = np.lexsort((self.frequencies, self.row_keys()))
        return order[self.frequencies[order] > 0]

    def counted(self) -> Self:
        """One row for each pattern of scores, in `own_order`, with its persons as a count."""
        order = self.own_order()
        firsts = np.unique(self.row_keys()[order], return_index=True)[1]
        counts = np.add.reduceat(self.frequencies[order], firsts)
        return replace(self.take(order[firsts]), weights=counts, weight_kind="counts")

    def take(self, rows: Integers | Booleans | slice) -> Self:
        """These persons alone."""
        fields = ("scores", "persons", "administered", "weights", "groups", "clusters", "occasions")
        known = {name: getattr(self, name) for name in fields}
        taken = {name: value[rows] for name, value in known.items() if value is not None}
        person_columns = None if self.person_columns is None else self.person_columns.iloc[rows]
        return replace(self, person_columns=person_columns, **taken)

    def by_person(self, name: str, values: Any) -> pd.Series:
        """The argument `name`, which has a value for each person, in the order of the rows."""
        return by_person(
            name, values, self.index, self.person_columns, labelled=self.persons is not None
        )

    def given(
        self,
        sample_weight: Any = None,
        weight_kind: str = "sampling",
        groups: Any = None,
        clusters: Any = None,
    ) -> Self:
        """With those of these arguments that are not None, checked and matched to the rows."""
        known: dict[str, Any] = {}
        if sample_weight is not None:
            weights = read_weights(self.by_person("sample_weight", sample_weight), weight_kind)
            known = {"weights": weights, "weight_kind": weight_kind}
        for name, labels in (("groups", groups), ("clusters", clusters)):
            if labels is not None:
                known[name] = read_labels(name, self.by_person(name, labels))
        return replace(self, **known) if known else self

    def group_rows(self) -> list[Integers]:
        """The rows that count in each group, or in the whole if there are no groups."""
        rows = np.flatnonzero(self.frequencies)
        if self.groups is None:
            return [rows]
        codes, labels = self.groups.codes[rows], self.groups.categories
        persons = None if self.has_sampling_weights else self.frequencies[rows]
        check_group_sizes(pd.Series(np.bincount(codes, persons, len(labels)), labels))
        ends = np.bincount(codes).cumsum()
        return np.split(rows[np.argsort(codes, kind="stable")], ends[:-1])

    def part(self, rows: Integers) -> Self:
        """`take`, with sampling weights scaled to these persons' own effective size."""
        part = self.take(rows)
        if self.has_sampling_weights:
            return replace(part, weights=effective_weights(part.frequencies))
        return part

    def label(self, values: Table, columns: Any) -> Table:
        """`values`, one row a person, as a DataFrame if the input was one, else unchanged."""
        return values if self.persons is None else pd.DataFrame(values, self.persons, columns)

    def frame(self) -> pd.DataFrame:
        """The scores with their labels, and NaN for a missing response."""
        return pd.DataFrame(self.points(), self.persons, self.items)

    def points(self) -> Floats:
        """The scores as they were given, with NaN for a missing response."""
        scores = np.asarray(self.scores)
        points = scores if self.levels is None else self.levels[np.arange(len(self.items)), scores]
        return np.where(scores == MISSING, np.nan, points)

    def category_points(self) -> Floats:
        """`levels`, also where they are 0, 1, 2, ..."""
        if self.levels is not None:
            return self.levels
        return np.tile(np.arange(max(1, int(self.scores.max())) + 1.0), (len(self.items), 1))


def match_responses(
    X: Table,
    q: QMatrix,
    sample_weight: Any = None,
    administered: Table | None = None,
    *,
    groups: Any = None,
    clusters: Any = None,
    weight_kind: str = "sampling",
    max_score: int = 1,
    kept: Booleans | None = None,
) -> ResponseData:
    """Check the responses and all that goes with them, and match them to the items of `q`.

    Parameters
    ----------
    X : DataFrame, array-like or ResponseData
        A `ResponseData` of the same items comes back as it is, but for the arguments given here.
    q : QMatrix
    max_score : int
    kept : bool array, optional
        Which items of a longer test q has. Responses without names may hold that whole test.
    sample_weight, groups, clusters : array-like of shape (n_persons,), or a column's name, optional
    weight_kind : {"sampling", "counts"}
    administered : bool table shaped like X, optional
    """
    if not isinstance(X, ResponseData):
        data = _read(X, q, max_score, kept)
    elif (X.items.equals(q.items) and X.scores.max() <= max_score and X.levels is None) or (
        X.items.equals(q.items) and X.levels is not None and max_score > 1
    ):
        data = X
    else:
        data = _match_again(X, q, max_score, kept)
    if administered is not None:
        table, columns = X, data.columns
        if isinstance(X, ResponseData):
            table, columns = data.frame(), np.arange(len(data.items))
        data = replace(data, administered=align_mask(administered, table, columns))
    return data.given(sample_weight, weight_kind, groups, clusters)


def name_items(q: QMatrix, X: Table) -> QMatrix:
    """`QMatrix.named_after`, for X of any kind."""
    if isinstance(X, ResponseData):
        return q.named_after(pd.DataFrame(columns=X.items)) if X.named and not q.named else q
    return q.named_after(X)


def record_features(estimator: Any, X: Table) -> None:
    """Set scikit-learn's `n_features_in_` and, if X's columns have names, `feature_names_in_`."""
    if isinstance(X, ResponseData):
        width, names = len(X.items), X.items if X.named else []
    else:
        width, names = np.shape(X)[1], getattr(X, "columns", [])
    estimator.n_features_in_ = width
    vars(estimator).pop("feature_names_in_", None)
    names = np.fromiter(names, object)
    if len(names) and all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = names


def _read(X: Table, q: QMatrix, max_score: int, kept: Booleans | None) -> ResponseData:
    table, persons, own = as_responses(X), None, None
    columns, by_position = match_items(table, q, kept)
    columns = points_beside(table, columns)
    if by_position:
        warnings.warn(by_position, DataWarning, stacklevel=3)
    if isinstance(table, pd.DataFrame):
        persons, others = table.index, np.delete(np.arange(table.shape[1]), columns)
        own = table.iloc[:, others] if len(others) else None
    if stays_a_log(table, columns, len(q.attributes)):
        scores, levels = log_scores(table, columns, max_score), None
    else:
        scores, levels = item_scores(table, columns, max_score)
    known = scores, persons, columns, q.items, q.named
    return ResponseData(*known, person_columns=own, levels=levels)


def _match_again(
    data: ResponseData, q: QMatrix, max_score: int, kept: Booleans | None
) -> ResponseData:
    """For a Q-matrix that lists other items, or the same ones in another order."""
    table = data.frame() if data.named else data.frame().to_numpy()
    responses = _read(table, q, max_score, kept)
    indices = responses.columns
    return replace(
        data,
        scores=responses.scores,
        levels=responses.levels,
        columns=data.columns[indices],
        items=q.items,
        named=q.named,
        administered=None if data.administered is None else data.administered[:, indices],
        booklets=None,
        cleaner=None,
    )
