"""What cleaning gives back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Table
from qml.cleaning import key_checks
from qml.cleaning.q_checks import check_q_matrix
from qml.cleaning.recorded import Recorded
from qml.data.names import has_names
from qml.data.response_data import ResponseData

if TYPE_CHECKING:
    from qml.cleaning.cleaner import Cleaner


@dataclass(frozen=True, eq=False, repr=False)
class Cleaned:
    """The result of `clean`. Tables are labelled if the input was.

    Attributes
    ----------
    responses : DataFrame or ndarray, shape (n_persons, n_kept_items)
        Scores and NaN, with a row for every person, set aside or not.
    q_matrix : DataFrame or ndarray, shape (n_kept_items, n_kept_attributes)
    log : DataFrame
        The gate, subject, name, action, reason and remedy of everything found.
    set_aside : ndarray of bool, shape (n_persons,)
        The persons to leave out of the fit.
    administered : DataFrame or ndarray of bool like `responses`, or None
        False where a code said not administered or not reached; None without such codes.
    cleaner : Cleaner
        Replays this cleaning on the next cohort.
    person_columns : DataFrame, or None for an array
        The input's columns that are not items, such as names and classes.
    data : ResponseData
        All of the above as one object, which any estimator or diagnostic takes in the place of X.
        What is fitted to it keeps the `cleaner`, answer key included, as ``cleaner_``.
    recorded : Recorded
        The table as it was given, and where each item stands in it.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12, n_persons=300)
    >>> cleaned = qml.clean(test.responses.assign(Item1=1), test.q_matrix)
    >>> len(qml.GDINA(cleaned.q_matrix).fit(cleaned.data).item_parameters_)
    11
    """

    data: ResponseData
    q_matrix: Table
    log: pd.DataFrame
    set_aside: Booleans
    cleaner: "Cleaner"
    recorded: Recorded

    @cached_property
    def responses(self) -> Table:
        return as_given(self.data, self.data.points())

    @cached_property
    def administered(self) -> Table:
        return (
            None if (mask := self.data.administered) is None else as_given(self.data, mask.copy())
        )

    @cached_property
    def rival_options(self) -> pd.DataFrame:
        """For each item that seems miskeyed, the option that strong persons chose."""
        return key_checks.rival_options(self.recorded, self.set_aside)

    @property
    def person_columns(self) -> pd.DataFrame | None:
        return self.data.person_columns

    @property
    def sample_weight(self) -> Floats:
        """For `fit`: 0 for a person who is set aside, else 1."""
        return (~self.set_aside).astype(np.float64)

    def with_labels(self) -> Self:
        """The same with DataFrames. Item3 stays the third item, whatever was set aside."""
        q, kept = self.cleaner.q_, self.cleaner.kept_items_
        q_matrix = q.frame().loc[kept, q.entries[kept].any(axis=0)]
        items = q_matrix.index
        data = replace(self.data, persons=self.data.index, items=items, named=has_names(items))
        return replace(self, data=data, q_matrix=q_matrix)

    def check_q_matrix(self, second_rater: Table = None) -> pd.DataFrame:
        """`qml.check_q_matrix` on what was kept. Raters are compared on every item, kept or not."""
        findings = check_q_matrix(self.q_matrix)
        if second_rater is None:
            return findings
        both = check_q_matrix(self.cleaner.q, second_rater)
        return pd.concat([findings, both[both["check"].str.startswith("rater")]], ignore_index=True)

    def _repr_html_(self) -> str:
        log = self.log.to_html(index=False, max_rows=30) if len(self.log) else ""
        return f"<p>{self!r}</p>{log}"

    def __repr__(self) -> str:
        n_persons, n_items = self.data.scores.shape
        return (
            f"Cleaned({n_persons:,} persons, {self.set_aside.sum():,} set aside from the fit; "
            f"{n_items:,} items kept; {len(self.log):,} log entries)"
        )


def as_given(data: ResponseData, cells: Table) -> Table:
    """A mask, or scores with NaN for a missing response, labelled if the input was."""
    # Made-up names such as Item1 must not later be taken for the user's.
    return data.label(cells, data.items if data.named else None)
