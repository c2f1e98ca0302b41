"""Items in other words: 1, Q1, "Q. 1 /1.00", "1: Add (2 pts)" and "1、…" are all the first."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Integers
from qml.data.names import has_names, name_key, name_keys

UNORDERED = "qml.unordered"
"""Set in the `attrs` of a table whose order of columns means nothing, as that from a log.

It has to travel with the plain DataFrame that `read_responses` returns, to whichever fit gets that.
"""

_NUMBERED = re.compile(r"(\D*?)[\s._#-]*(\d{1,18})[题題]?(.*)")
_UNIT = r"pts?\.?|points?|marks?|分"
_POINTS = re.compile(
    rf"\s*(?:/|[(\[]\s*(?:max\w*\W*|out of |满分|(?=[\d.,]+\s*(?:{_UNIT}))))"
    rf"\s*(\d+(?:[.,]\d+)?)\s*(?:{_UNIT})?\s*[)\]]?$"
)
_TITLE = re.compile(r"(?:\s*[:、]|\s[-–—]\s|(?:(?<=\d)|(?<=\d[a-z]))[.)]?\s).*")
# Words that say no more than "item", and so go with any other.
_PLAIN_STEMS = {"", "q", "i", "v", "x", "item", "question", "task", "problem", "第", "题", "题目"}
_SCORE_STEM = re.compile(r"(auto|earned)? ?(score|points?|得分)")


class Numbered(NamedTuple):
    """A name in three parts, such as "q", "07" and ": fractions"."""

    stem: str
    digits: str
    title: str

    @property
    def number(self) -> int:
        return int(self.digits)


def split_name(name: Hashable) -> Numbered | None:
    """The parts of a name that holds a number. Any points at its end are dropped."""
    parts = _NUMBERED.fullmatch(_without_points(name_key(name)))
    return Numbered(*parts.groups()) if parts else None


def heading_points(heading: Hashable) -> float | None:
    """The full marks at the end of a heading, such as "(2 pts)", "[max 2]" or "/2.00"."""
    found = _POINTS.search(name_key(heading))
    return float(found[1].replace(",", ".")) if found else None


def match_headings(items: pd.Index, columns: pd.Index) -> Integers:
    """Each item's one column by name, or -1. Either may add points, and one of them a title."""
    found = np.full(len(items), -1)
    readings: list[tuple[Callable[[str], str], ...]] = [
        (str, str),
        (_without_points, _without_points),
        (_without_points, _label),
        (_label, _without_points),
    ]
    for of_item, of_column in readings:
        wanted = pd.Index([*map(of_item, name_keys(items))])
        present = pd.Series(range(len(columns)), [*map(of_column, name_keys(columns))])
        present = present[~present.index.duplicated(keep=False) & ~present.isin(found)]
        matches = present.reindex(wanted, fill_value=-1).to_numpy()
        found = np.where((found < 0) & ~wanted.duplicated(keep=False), matches, found)
    return found


def find_series(names: pd.Index) -> dict[str, dict[int, Numbered]]:
    """For each stem, the names that have it, by position. A series is padded with zeros or not."""
    found: dict[str, dict[int, Numbered]] = defaultdict(dict)
    for position, parts in enumerate(map(split_name, names)):
        if parts and not parts.stem.startswith("unnamed"):
            found[parts.stem][position] = parts

    def is_even(series: dict[int, Numbered]) -> bool:
        padded = {len(name.digits) for name in series.values() if re.match(r"0\d", name.digits)}
        return all(len(name.digits) >= max(padded, default=0) for name in series.values())

    return {stem: series for stem, series in found.items() if is_even(series)}


def find_items(items: pd.Index, columns: pd.Index) -> Integers | None:
    """Each item's column, by name or else by number; None unless that is one to one."""
    wanted, present = name_keys(items), pd.Index(name_keys(columns))
    named = np.flatnonzero(present.isin(wanted))
    if set(wanted) == set(present[named]):
        return named[present[named].get_indexer(wanted)] if len(named) == len(wanted) else None
    if ((found := match_headings(items, columns)) >= 0).all():
        return found
    own = [series for series in find_series(items).values() if len(series) == len(items)]
    if not own or not has_names(items) or not has_names(columns):
        return None
    own_stem, matches = own[0][0].stem, defaultdict(list)
    for stem, series in find_series(columns).items():
        stems = {stem, own_stem}
        is_scores = _SCORE_STEM.fullmatch(stem) is not None  # as beside Question 1 and Answer 1
        related = len(stems) == 1 or stems <= _PLAIN_STEMS or is_scores
        related |= len(series) == len(items) and not _PLAIN_STEMS.isdisjoint(stems)
        if related and (indices := _pair(list(own[0].values()), series)) is not None:
            matches[stem == own_stem, is_scores, stem in _PLAIN_STEMS].append(indices)
    closest = matches[max(matches)] if matches else []
    return closest[0] if len(closest) == 1 else None


def counted_columns(columns: pd.Index, count: int) -> Integers | None:
    """The one series that counts from 0 or 1 through just `count` columns, in rising order."""
    found = []
    for series in find_series(columns).values():
        indices = sorted(series, key=lambda index: series[index].number)
        numbers = [series[index].number for index in indices]
        if numbers in (list(range(count)), list(range(1, count + 1))):
            found.append(np.array(indices))
    return found[0] if len(found) == 1 else None


def number_order(names: pd.Index) -> Integers | None:
    """The positions in order of number, if all names belong to one series."""
    for series in find_series(names).values():
        if len(series) == len(names):
            return np.argsort([name.number for name in series.values()], kind="stable")
    return None


def is_sorted_as_text(names: pd.Index) -> bool:
    """Whether a program's sort has put them out of order, as Q1, Q10, Q11, Q2."""
    keys = name_keys(names)
    order = number_order(names) if keys == sorted(keys) else None
    return order is not None and bool((np.diff(order) < 0).any())


def is_out_of_order(table: pd.DataFrame) -> bool:
    """Whether a program has put the columns in an order that is not the test's."""
    return bool(table.attrs.get(UNORDERED)) or is_sorted_as_text(table.columns)


def _without_points(key: str) -> str:
    return _POINTS.sub("", key) or key


def _label(key: str) -> str:
    """A heading up to its title: "1.1" of "1.1: Add (2 pts)"."""
    return _TITLE.sub("", _without_points(key))


def _pair(items: list[Numbered], series: dict[int, Numbered]) -> Integers | None:
    by_number = defaultdict(list)
    for index, column in series.items():
        by_number[column.number].append(index)
    indices = []
    for item in items:
        # Q1_before is not Q1_after, though each is Q1.
        titles = {at: series[at].title for at in by_number[item.number]}
        same = [at for at in titles if titles[at] == item.title]
        fitting = same or [at for at in titles if not (item.title and titles[at])]
        # Of "1. Add" and "1. Add [Score]", the item is the one that the other goes on from.
        own = [at for at in fitting if all(titles[o].startswith(titles[at]) for o in fitting)]
        if len(own) != 1:
            return None
        indices += own
    return np.array(indices) if len(set(indices)) == len(indices) else None
