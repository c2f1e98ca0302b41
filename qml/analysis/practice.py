"""A practice log on its way to the tracker: which lines count, and whether they show learning."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats
from qml.data.cells import to_numbers
from qml.data.codes import Coding
from qml.data.headings import describes_person, is_heading
from qml.data.limits import MAX_ATTRIBUTES, MAX_CELLS, MAX_ITEMS, check_limit
from qml.data.log import Log
from qml.data.names import counted, listing, name_keys
from qml.data.numbering import UNORDERED, find_items
from qml.errors import DataWarning, InputError
from qml.io.logged_answers import LoggedAnswers
from qml.tracking.curves import learning_gains
from qml.tracking.log import PracticeLog
from qml.tracking.tags import Tags
from qml.tracking.times import UnreadableTimes, order_lines
from qml.tracking.tracker import read_max_scores

_LEAST_TAGGED = 0.5  # of the lines; with fewer, the Q-matrix is probably another log's


@dataclass(frozen=True, eq=False)
class Practice:
    """A log that is matched to its Q-matrix.

    Attributes
    ----------
    lines : PracticeLog
    tags : Tags
    max_scores : array (item)
    table : DataFrame
        The rows that `lines` came from.
    log : Log
        What was left out.
    """

    lines: PracticeLog
    tags: Tags
    max_scores: Floats
    table: pd.DataFrame
    log: Log

    @classmethod
    def read(cls, answers: LoggedAnswers, tags: Tags, max_scores: Floats) -> Self:
        """Without the lines of items that have no skill, and with one line for each answer."""
        log, table = Log(), _named_as_in(answers, tags)
        codes, items = pd.factorize(table[answers.headings[1]])
        is_unknown = ~pd.Index(name_keys(items)).isin(tags.item_indices)
        if (is_left_out := np.append(is_unknown, False)[codes]).any():
            unknown = listing(items[is_unknown].tolist())
            if is_left_out.mean() > 1 - _LEAST_TAGGED:
                raise InputError(
                    f"The Q-matrix gives no skill to most of the log's items: {unknown}."
                )
            reason = f"{counted(is_left_out.sum(), 'line')} on items without a skill: {unknown}."
            log.remark("alignment", "set aside", reason, "Give these items their skills.")
            table = table[~is_left_out]
        lines = PracticeLog.read(table, tags, max_scores, answers.headings)
        if (is_repeat := _for_another_skill(lines, table)).any():
            reason = f"{counted(is_repeat.sum(), 'line')} repeating an answer for another skill."
            log.remark("alignment", "set aside", reason)
        if (is_blank := np.isnan(lines.shares)).any():
            log.remark(
                "alignment", "set aside", f"{counted(is_blank.sum(), 'line')} without a score."
            )
        return cls(lines.take(~(is_repeat | is_blank)), tags, max_scores, table, log)

    @cached_property
    def learning(self) -> tuple[pd.DataFrame, bool]:
        """`learning_gains`."""
        return learning_gains(self.lines, self.tags)

    @property
    def is_large(self) -> bool:
        """Whether it has more items or attributes than a test may have."""
        return len(self.tags.items) > MAX_ITEMS or len(self.tags.attributes) > MAX_ATTRIBUTES

    @property
    def person_columns(self) -> pd.DataFrame:
        """The columns that say who a person is, with each person's last value."""
        headings = [at for at in self.table if describes_person(at) and at != self.lines.names.name]
        last = self.table[headings].iloc[self.lines.rows].groupby(self.lines.persons).last()
        return last.reindex(range(len(self.lines.names))).set_axis(self.lines.names).astype(object)


def find_practice(answers: LoggedAnswers, q: Any, max_score: Any) -> Practice | None:
    """The log, if it shows learning or is too large to be taken as a test.

    The pipeline for tests has its own messages for any other log that cannot be read.
    """

    def read() -> Practice:
        tags = Tags.read(q, drop_untagged=True)
        return Practice.read(answers, tags, read_max_scores(max_score, tags))

    if answers.table[answers.headings[1]].nunique() > MAX_ITEMS:
        return read()
    try:
        practice = read()
    except UnreadableTimes as fault:
        # Where items repeat, the verdicts depend on the order, whichever model gives them.
        if answers.table.duplicated(answers.headings[:2]).any():
            raise InputError(f"{fault} Or take one answer to each item, with --attempt.") from None
        warnings.warn(f"The log was taken as a test, with no learning. {fault}", DataWarning, 2)
        return None
    except InputError:
        return None
    return practice if practice.is_large or practice.learning[1] else None


def first_attempts(answers: LoggedAnswers, coding: Coding) -> pd.DataFrame:
    """A row for each person: the columns that never change for them, and their first answers."""
    table, (person, item, score) = answers
    persons, items = (pd.factorize(table[at])[0] for at in (person, item))
    if len(nameless := table.index[(persons < 0) | (items < 0)]):
        raise InputError(f"Line {listing(nameless)} of the log lacks its person or item.")
    check_limit((persons.max() + 1) * (items.max() + 1), MAX_CELLS, "cells (persons × items)")
    rows = np.arange(len(table))
    if table.duplicated([person, item]).any():
        rows = order_lines(table, persons, items)[0]
    is_blank = np.isnan(to_numbers(answers.decoded(coding).table[score].to_numpy()))
    firsts = table.iloc[rows[is_blank[rows].argsort(kind="stable")]].drop_duplicates([person, item])
    others = table.drop(columns=[item, score]).groupby(person, sort=False, observed=True)
    about = others.first().loc[:, (others.nunique() <= 1).all()]
    wide = about.join(firsts.pivot(index=person, columns=item, values=score))
    wide.attrs[UNORDERED] = True
    return wide


def _named_as_in(answers: LoggedAnswers, tags: Tags) -> pd.DataFrame:
    """With the Q-matrix's names of the items, if the log has them in other words."""
    table, heading = answers.table, answers.headings[1]
    items = pd.Index(table[heading].dropna().unique().tolist())
    is_named = pd.Index(name_keys(items)).isin(tags.item_indices).any()
    if is_named or (found := find_items(tags.items, items)) is None:
        return table
    names = dict(zip(items, items, strict=True)) | dict(zip(items[found], tags.items, strict=True))
    return table.assign(**{heading: table[heading].map(names)})


def _for_another_skill(lines: PracticeLog, table: pd.DataFrame) -> Booleans:
    """Some exports write an answer once for each skill of its item."""
    headings = [heading for heading in table if is_heading(heading, "skills")]
    if not headings:
        return np.zeros(len(lines), bool)
    skills = pd.factorize(table[headings[0]])[0][lines.rows]
    same = [at for at in (lines.persons, lines.items, lines.shares, lines.times) if at is not None]
    is_same = np.all([np.diff(column, prepend=np.nan) == 0 for column in same], axis=0)
    return is_same & (np.diff(skills, prepend=0) != 0)
