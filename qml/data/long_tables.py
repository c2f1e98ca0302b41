"""Logs and other tables with a row for each answer."""

from collections.abc import Sequence
from math import inf, prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from qml.arguments import require_choice
from qml.arrays import Floats, Integers
from qml.data.cells import to_numbers
from qml.data.codes import Coding
from qml.data.headings import describes_person
from qml.data.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from qml.data.names import counted, listing, name_key, shown
from qml.data.numbering import number_order
from qml.data.raw_table import RawTable
from qml.errors import InputError
from qml.files import FilePath

ATTEMPTS = ("first", "last", "best")
_KINDS = (("person", "e-mail", "name"), ("item",), ("score",))
_FEWEST_ITEMS = 4
_MOST_WIDE_CELLS = 20_000_000


class Described(NamedTuple):
    """The columns that the user has named as describing persons, and any occasion among them."""

    headings: Sequence[str] = ()
    occasion: str | None = None


UNDESCRIBED = Described()


def long_columns(
    raw: RawTable, long: bool | Sequence[str] | None, id_column: str | None, path: FilePath
) -> list[int]:
    """The person, item and score columns of a long table; none for a wide one."""
    if long is False:
        return []
    if long is not None and long is not True:
        if isinstance(long, str) or len(set(long)) != 3:
            raise InputError(f"Name three columns, the person, item and score; received {long!r}.")
        return [raw.position(heading, path) for heading in long]
    found = [next(filter(None, map(raw.headed, kinds)), []) for kinds in _KINDS]
    if id_column is not None:
        found[0] = [raw.position(id_column, path)]
    n_rows, n_columns = raw.codes.shape
    if not long and n_columns > 3 and found[0] and raw.count(found[0][0]) == n_rows:
        return []  # a wide table with a total score
    if all(len(positions) == 1 for positions in found):
        return [positions[0] for positions in found]
    if n_columns == 3 and (long or _holds_triplets(raw)):
        return [0, 1, 2]
    if long or all(found):
        raise InputError(
            f"Say which columns of {path} hold the person, the item and the score: "
            '--long PERSON,ITEM,SCORE or long=("PERSON", "ITEM", "SCORE"). '
            f"Its headings are {listing(raw.header or [], 30)}."
        )
    return []


def widen(
    raw: RawTable,
    columns: list[int],
    attempt: str,
    coding: Coding,
    path: FilePath,
    named: Described,
) -> tuple[RawTable, pd.DataFrame, str]:
    """A row for each person: who they are, their answers, and a remark on any repeated ones.

    The first table has the person, and then the columns that never change for a person. The second
    has a column for each item, of places in `raw.spellings`. Those of a large, thin log are sparse.
    With an occasion, a person has a row for each.
    """
    require_choice("attempt", attempt, ATTEMPTS)
    person, item, score = (raw.codes[:, column] for column in columns)
    if len(nameless := raw.lines[(person == 0) | (item == 0)]):
        raise InputError(f"Line {listing(nameless.tolist())} of {path} lacks its person or item.")
    described = {at: _spellings(raw, at) for at in _positions(raw, named.headings)}
    for at in _positions(raw, [named.occasion] if named.occasion else []):
        person = person.astype(np.int64) << 32 | described[at]
    rows, persons = pd.factorize(person)
    firsts = np.unique(rows, return_index=True)[1][rows]
    for at, kinds in described.items():
        if len(odd := raw.lines[kinds != kinds[firsts]]):
            raise InputError(
                f"Line {listing(odd.tolist())} of {path} differs from the same person's first "
                f"line in column {shown((raw.header or [])[at])}. A person has one value there."
            )
    places, items = _items(raw, columns[1])
    pairs, remark = rows * len(items) + places, ""
    _, chosen, same_pair = np.unique(pairs, return_index=True, return_inverse=True)
    if count := len(np.unique(pairs[score[chosen][same_pair] != score])):
        values = np.empty(len(raw.codes))
        for place, at in pd.Series(places).groupby(places).indices.items():
            scores, _ = coding.for_items(items).decode(raw.spellings[score[at]], items[place])
            values[at] = to_numbers(scores)
        moments, order = _moments(raw, columns)
        merit = {"first": -moments, "last": moments, "best": values}[attempt]
        ranked = np.argsort(np.where(np.isnan(values), inf, -merit), kind="stable")
        chosen = ranked[np.unique(pairs[ranked], return_index=True)[1]]
        remark = (
            f"In {counted(count, 'case')} a person has different answers to one item. The "
            f"{attempt} attempt was used{'' if attempt == 'best' else order}; --attempt (attempt=) "
            "chooses first, last or best."
        )
    shape = len(persons), len(items)
    cells = csc_array((score[chosen], (rows[chosen], places[chosen])), shape=shape)
    # A code for blank cells applies to those without a line too.
    if prod(shape) > max(_MOST_WIDE_CELLS, 4 * len(chosen)) and "" not in coding.meanings:
        answers = pd.DataFrame.sparse.from_spmatrix(cells, columns=items)
    else:
        check_limit(prod(shape), MAX_CELLS, "cells (persons × items)")
        answers = pd.DataFrame(cells.toarray(order="F"), columns=items, copy=False)
    own = [*dict.fromkeys([*_own_columns(raw, firsts, columns), *described])]
    lines = np.arange(len(persons))
    codes = raw.codes[np.unique(rows, return_index=True)[1]][:, own]
    header = [raw.header[at] if raw.header else "" for at in own]
    return RawTable(header, codes, raw.spellings, lines, lines < 0), answers, remark


def _holds_triplets(raw: RawTable) -> bool:
    """Whether the first two columns both repeat, and are a person and an item, in that order."""
    if raw.header and number_order(pd.Index(raw.header)) is not None:  # E1, E2, E3
        return False
    persons, items, scores = map(raw.count, range(3))
    pairs = len(pd.unique(raw.codes[:, 0].astype(np.int64) << 32 | raw.codes[:, 1]))
    is_crossed = 2 * persons <= len(raw.codes) < 2 * pairs
    return is_crossed and max(scores, _FEWEST_ITEMS) < items < persons


def _items(raw: RawTable, column: int) -> tuple[Integers, pd.Index]:
    """Each row's item, and the items in order of their numbers if they have any."""
    places, spellings = raw.distinct(column)
    same_item, _ = pd.factorize(np.array([name_key(text) for text in spellings], dtype=object))
    items = pd.Index(spellings[np.unique(same_item, return_index=True)[1]])
    check_limit(len(items), MAX_COLUMNS, "columns", "Is the right column taken for the item?")
    if (order := number_order(items)) is None:
        return same_item[places], items
    return np.argsort(order)[same_item][places], items[order]


def _positions(raw: RawTable, headings: Sequence[str]) -> list[int]:
    keys = set(map(name_key, headings))
    return [at for at, heading in enumerate(raw.header or ()) if name_key(heading) in keys]


def _spellings(raw: RawTable, column: int) -> Integers:
    """A number for each cell, the same for those that differ only in letter case or spaces."""
    places, spellings = raw.distinct(column)
    return pd.factorize(np.array(list(map(name_key, spellings)), dtype=object))[0][places]


def _own_columns(raw: RawTable, firsts: Integers, columns: list[int]) -> list[int]:
    return [columns[0]] + [
        at
        for at, heading in enumerate(raw.header or ())
        if at not in columns
        and (raw.codes[:, at] == raw.codes[firsts, at]).all()
        and (describes_person(heading) or raw.count(at) > 1)
    ]


def _moments(raw: RawTable, columns: list[int]) -> tuple[Floats, str]:
    """Each row's rank in time, and what that goes by."""
    for at in raw.headed("order"):
        heading, (places, spellings) = (raw.header or [])[at], raw.distinct(at)
        moments = pd.Series(to_numbers(spellings))
        if not np.isfinite(moments).all():
            dates = pd.to_datetime(spellings, errors="coerce", format="ISO8601", utc=True)
            moments = pd.Series(dates)
        elif name_key(heading) == "time":  # as likely to be how long the answer took
            continue
        if at not in columns and len(spellings) > 1 and moments.notna().all():
            ranks = moments.iloc[places].rank(method="first").to_numpy()
            return ranks, f", going by {shown(heading)}"
    return raw.lines.astype(float), ", going by the order of the lines"
