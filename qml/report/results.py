"""The tables that a report is drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qml.cleaning.cleaned import Cleaned
from qml.data.names import name_keys


def _no_rows(columns: str) -> Callable[[], pd.DataFrame]:
    return lambda: pd.DataFrame(columns=columns.split())


@dataclass(frozen=True, eq=False, repr=False)
class Revised:
    """What became of the expert's Q-matrix.

    Attributes
    ----------
    expert_q_matrix, q_matrix : DataFrame (item × attribute)
        Before and after the accepted changes. Both have every item, set aside or not.
    review_sheet : DataFrame
        Each piece of `advice`, and then each entry that anything speaks against, with its evidence
        and whether to ``accept`` the change.
    comparison : DataFrame
        Fit statistics under the ``expert``'s and the ``revised`` Q-matrix. Where the changes
        were withheld, ``revised`` is the Q-matrix with them.
    used : {"expert", "revised"}
        Which of these two the diagnosis uses.
    signal : DataFrame
        `q_matrix_signal` of the expert's Q-matrix; no rows where revision does not apply.
    probabilities, verdicts, mesa, support : three DataFrames and a Series, or None
        As from `QMatrixReviser`.
    advice : DataFrame
        `check_attributes` of the expert's Q-matrix.
    followed : DataFrame
        The advice that a review has accepted. `expert_q_matrix` has those changes already.
    steps : MultiIndex, or None
        If the rows of the Q-matrices are steps, the item and step of each.
    """

    expert_q_matrix: pd.DataFrame
    q_matrix: pd.DataFrame
    review_sheet: pd.DataFrame
    comparison: pd.DataFrame
    used: str
    signal: pd.DataFrame
    probabilities: pd.DataFrame | None = None
    verdicts: pd.DataFrame | None = None
    mesa: pd.DataFrame | None = None
    support: pd.Series | None = None
    advice: pd.DataFrame = field(default_factory=_no_rows("suggestion attribute other items"))
    followed: pd.DataFrame = field(default_factory=_no_rows("suggestion attribute other items"))
    steps: pd.MultiIndex | None = None

    @property
    def entry_sheet(self) -> pd.DataFrame:
        """The rows of the `review_sheet` that change one entry."""
        return self.review_sheet[self.review_sheet["status"] != "advice"]

    @property
    def advice_sheet(self) -> pd.DataFrame:
        """The `advice`, and whether a review has ``rejected`` each piece."""
        rows = self.review_sheet.iloc[len(self.followed) :].head(len(self.advice))
        return self.advice.assign(rejected=rows.filter(["reviewed"]).eq("yes").any(axis=1).array)

    def item_of(self, row: Any) -> Any:
        """The item that a row of the Q-matrix is, or is a step of."""
        return row if self.steps is None else self.steps[self.q_matrix.index.get_loc(row)][0]

    def as_given(self, by_entry: pd.DataFrame) -> pd.DataFrame:
        """A table like the Q-matrix, indexed by item or by item and step."""
        if self.steps is None:
            return by_entry.rename_axis("item")
        return by_entry.set_axis(self.steps[self.q_matrix.index.get_indexer(by_entry.index)])


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison:
    """The groups side by side. A table that does not apply has no rows.

    Attributes
    ----------
    rates, differences : DataFrame
        `mastery_rates` and `mastery_differences`, after the ``occasion`` if there are several.
        Of over 20 groups, each is compared with the largest.
    dif : DataFrame
        As from `dif`.
    column : str, or None
        The heading of the column that holds the groups, if they came from one.
    """

    rates: pd.DataFrame = field(
        default_factory=_no_rows("group attribute rate standard_error lower upper n_persons")
    )
    differences: pd.DataFrame = field(
        default_factory=_no_rows("group reference attribute difference p_adjusted")
    )
    dif: pd.DataFrame = field(default_factory=_no_rows("effect favours p_adjusted flagged"))
    column: str | None = None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""
        return {"group_rates": self.rates, "group_differences": self.differences, "dif": self.dif}


@dataclass(frozen=True, eq=False, repr=False)
class Growth:
    """What changed between the occasions. Without any, the tables have no rows.

    Attributes
    ----------
    rates, by_person : DataFrame
        The model's `summary` and `predict_change`.
    model : GrowthGDINA, or None
        None for skills by degrees, whose `rates` have no learning and forgetting.
    differences : DataFrame
        The model's `differences`: how much more each ``group`` grew than the ``reference``.
    """

    rates: pd.DataFrame = field(
        default_factory=_no_rows("quantity occasion attribute estimate lower upper")
    )
    by_person: pd.DataFrame = field(
        default_factory=_no_rows("person occasion attribute gained lost tested_both")
    )
    model: Any = None
    differences: pd.DataFrame = field(
        default_factory=_no_rows("occasion group reference attribute difference p_adjusted")
    )


@dataclass(frozen=True, eq=False, repr=False)
class Gaps:
    """The missing answers of the persons in the fit.

    Attributes
    ----------
    by_item : DataFrame
        The persons who ``answered`` or ``skipped`` each item, or were ``not_given_or_reached``.
    patterns : DataFrame (pattern × item)
        The commonest patterns, 1 for a missing response, indexed by the number of persons.
    sensitivity : DataFrame
        `gap_sensitivity` for every person; no rows if nobody skipped anything.
    """

    by_item: pd.DataFrame
    patterns: pd.DataFrame
    sensitivity: pd.DataFrame

    @property
    def shares(self) -> pd.Series:
        """The share of all cells in each column of `by_item`."""
        return self.by_item.sum() / self.by_item.to_numpy().sum()

    @property
    def treatments(self) -> pd.DataFrame:
        """For each other treatment, the ``persons`` diagnosed differently, and their ``share``."""
        diagnoses = self.sensitivity.dropna(subset="default")
        others = diagnoses.filter(["ignore", "wrong", "rfti"]).reset_index(drop=True)
        differ = others.ne(diagnoses["default"].to_numpy(), axis=0)
        differ["any"] = differ.any(axis=1)
        return pd.DataFrame({"persons": differ.sum(), "share": differ.mean()})

    @property
    def altered_verdicts(self) -> float:
        """The share of single verdicts that some other treatment alters."""
        diagnoses = self.sensitivity.filter(["default", "ignore", "wrong", "rfti"]).dropna()
        by_attribute = np.array(diagnoses, bytes, order="C")[..., None].view("S1")
        return float((by_attribute != by_attribute[:, :1]).any(axis=1).mean())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reportable:
    """Who has mastered what, from a test or from practice. `qml.Analysis` describes the fields."""

    model: Any
    mastery: pd.DataFrame
    items: pd.DataFrame
    attributes: pd.DataFrame
    warnings: list[str]
    record: dict[str, Any]
    prerequisites: Sequence[tuple[Any, Any]] = ()
    command: Sequence[str] = ()
    created: datetime = field(default_factory=datetime.now)
    groups: GroupComparison = field(default_factory=GroupComparison)
    growth: Growth = field(default_factory=Growth)
    occasions: pd.Categorical | None = None

    @property
    def occasion_labels(self) -> list[Any]:
        """In order of time. A single test has one occasion, None."""
        return [None] if self.occasions is None else list(self.occasions.categories)

    @cached_property
    def roster(self) -> pd.DataFrame:
        """Each person's row of `mastery` on each occasion (person × occasion), or -1 for none."""
        ids, rows = self.mastery.index, np.arange(len(self.mastery))
        if self.occasions is None:
            return pd.DataFrame({0: rows}, ids)
        persons, _ = pd.factorize(pd.Index(name_keys(ids)))
        table = np.full((persons.max() + 1, len(self.occasions.categories)), -1)
        table[persons, self.occasions.codes] = rows
        return pd.DataFrame(table, ids[np.unique(persons, return_index=True)[1]])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PracticeResults(Reportable):
    """What each person knows at the end of a practice log.

    Attributes
    ----------
    learning_curves : DataFrame
        For each ``attribute`` and ``opportunity`` to use it, the ``n_answers``, and the share
        right that was ``observed`` and ``predicted``.
    cleaning_log : DataFrame
    n_persons : int
        All of them. Of a very large log, `mastery` has only the first.
    shows_learning : bool
        If not, the log was tracked only because it is too large to be taken as one test.
    order : str, or None
        The heading of the column that gave the order of time; None for the order of the lines.
    person_columns : DataFrame, or None
        What else the log says of each row of `mastery`.
    """

    learning_curves: pd.DataFrame
    cleaning_log: pd.DataFrame
    n_persons: int
    shows_learning: bool = True
    order: str | None = None
    person_columns: pd.DataFrame | None = None

    @property
    def names(self) -> list[Any]:
        """Those of the attributes."""
        return list(self.attributes.index)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results(Reportable):
    """The diagnosis from a test, with all that stands behind it.

    A model that cannot give a table leaves it without rows or without those columns, and says why
    in `left_out`, as in ``{"fit statistics": "They need every profile."}``. The report draws the
    rest.
    """

    cleaned: Cleaned
    revised: Revised
    q_checks: pd.DataFrame
    parameters: pd.DataFrame
    dimensionality: pd.DataFrame
    profiles: pd.DataFrame
    item_curves: pd.DataFrame
    gaps: Gaps
    left_out: dict[str, str] = field(default_factory=dict)
    item_texts: dict[Any, str] = field(default_factory=dict)
    score_probabilities: pd.DataFrame = field(
        default_factory=_no_rows("item mastered score probability")
    )
    attribute_correlations: pd.DataFrame = field(
        default_factory=_no_rows("attribute other correlation lower upper")
    )
    model_choice: pd.DataFrame = field(default_factory=_no_rows("log_loss gain_error chosen"))

    @property
    def fit(self) -> pd.Series:
        """The fit statistics of `model`."""
        return self.revised.comparison[self.revised.used]

    @property
    def is_averaged(self) -> bool:
        """Whether the diagnosis averages over the uncertainty of the parameters."""
        return getattr(self.model, "diagnosis_", None) == "posterior"

    @property
    def n_persons(self) -> int:
        """Each counts once, on however many occasions."""
        return len(self.roster)

    @property
    def cleaning_log(self) -> pd.DataFrame:
        """What cleaning found and did."""
        return self.cleaned.log

    @property
    def person_columns(self) -> pd.DataFrame | None:
        """The input's columns that are not items."""
        return self.cleaned.person_columns

    @cached_property
    def names(self) -> list[Any]:
        """Those of the items and attributes, set aside or not."""
        return [*self.revised.q_matrix.index, *self.revised.q_matrix.columns]


AnyResults = Results | PracticeResults
