"""A person's repeated answers in a log: attempts, unless another column tells them apart."""

import re
from math import inf

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers
from qml.data.cells import to_numbers
from qml.data.chronology import timestamp_ranks
from qml.data.codes import Coding
from qml.data.headings import is_heading
from qml.data.log import note
from qml.data.names import counted, name_key, shown
from qml.io.raw_table import RawTable

ATTEMPTS = ("first", "last", "best")
_OF_ATTEMPTS = re.compile(r"attempt|opportunit|hint|次数|(?<![a-z])(try|tries|view)")
_MOST_REPEATS = 0.75  # the share of the repeats that a column must tell apart
_FEWEST_IN_SITTING = 3  # answers on average; a timestamp has one


def sitting_column(raw: RawTable, persons: Integers, item: int, score: int) -> int | None:
    """A column, such as a wave or a country, by which repeated answers fall into whole sittings."""
    others = [
        column
        for column, heading in enumerate(raw.header or [""] * raw.codes.shape[1])
        if column not in (item, score)
        and not (is_heading(heading, "skills") or _OF_ATTEMPTS.search(name_key(heading)))
    ]
    if len(others) < 2:  # the person's alone
        return None
    pairs = _joint(persons, raw.codes[:, item])
    repeats = _varies(raw.codes[:, score], pairs)
    for column in others if repeats.any() else ():
        cells = raw.codes[:, column]
        if _varies(cells, pairs)[repeats].mean() < _MOST_REPEATS:
            continue
        is_sitting = len(cells) >= _FEWEST_IN_SITTING * (_joint(persons, cells).max() + 1)
        # The chosen option, say, differs between repeats only because it settles the score.
        if is_sitting and _varies(raw.codes[:, score], _joint(raw.codes[:, item], cells)).any():
            return column
    return None


def chosen_lines(
    raw: RawTable,
    columns: list[int],
    pairs: Integers,
    items: pd.Categorical,
    attempt: str,
    coding: Coding,
) -> Integers:
    """The line that counts for each of the `pairs` of a person and an item."""
    score = raw.codes[:, columns[2]]
    _, firsts, same_pair = np.unique(pairs, return_index=True, return_inverse=True)
    if not (count := len(np.unique(pairs[score[firsts][same_pair] != score]))):
        return firsts
    values, coding = np.empty(len(score)), coding.for_items(items.categories)
    for item, lines in pd.Series(score).groupby(items, observed=True).indices.items():
        values[lines] = to_numbers(coding.decode(raw.spellings[score[lines]], item)[0])
    moments, order = _moments(raw, columns)
    merit = {"first": -moments, "last": moments, "best": values}[attempt]
    ranked = np.argsort(np.where(np.isnan(values), inf, -merit), kind="stable")
    note(
        f"In {counted(count, 'case')} a person has different answers to one item. The "
        f"{attempt} attempt was used{'' if attempt == 'best' else order}; --attempt (attempt=) "
        "chooses first, last or best."
    )
    return ranked[np.unique(pairs[ranked], return_index=True)[1]]


def _joint(first: Integers, second: Integers) -> Integers:
    """A number from 0 for each combination of two columns of codes."""
    return pd.factorize(first.astype(np.int64) << 32 | second)[0]


def _varies(cells: Integers, groups: Integers) -> Booleans:
    """For each of the groups, which are numbered from 0, whether its cells differ."""
    one_each = np.empty(groups.max() + 1, cells.dtype)
    one_each[groups] = cells
    return np.bincount(groups, cells != one_each[groups]) > 0


def _moments(raw: RawTable, columns: list[int]) -> tuple[Floats, str]:
    """Each line's rank in time, and what that goes by."""
    for column in raw.headed("order"):
        heading, (lines, spellings) = (raw.header or [])[column], raw.distinct(column)
        moments = to_numbers(spellings)
        if not np.isfinite(moments).all():
            moments = timestamp_ranks(spellings.tolist())
        elif name_key(heading) == "time":  # as likely to be how long the answer took
            continue
        if column not in columns and len(spellings) > 1 and np.isfinite(moments).all():
            ranks = pd.Series(moments[lines]).rank(method="first").to_numpy()
            return ranks, f", going by {shown(heading)}"
    return raw.lines.astype(float), ", going by the order of the lines"
