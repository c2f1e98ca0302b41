"""Logs and other tables with a row for each answer."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from qml.arguments import require_choice
from qml.arrays import Integers
from qml.data.codes import Coding
from qml.data.headings import describes_person
from qml.data.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from qml.data.names import listing, name_key, shown, typed
from qml.data.numbering import number_order
from qml.errors import InputError
from qml.files import FilePath
from qml.io.raw_table import RawTable
from qml.io.repeats import ATTEMPTS, chosen_lines, sitting_column

_KINDS = (("person", "e-mail", "name"), ("item",), ("score",))
_FEWEST_ITEMS = 4
_MOST_WIDE_CELLS = 20_000_000


class Described(NamedTuple):
    """The columns that the user has named as describing persons.

    Among these `headings`, groups, clusters and the `occasion` are `labels`, and weights are not.
    """

    headings: Sequence[str] = ()
    labels: Sequence[str] = ()
    occasion: str | None = None

    @classmethod
    def by_occasion(cls, heading: str | None) -> "Described":
        """With no column named but that of the occasions, if any."""
        return cls([heading], [heading], heading) if heading else cls()


UNDESCRIBED = Described()


def long_columns(
    raw: RawTable, long: bool | Sequence[str] | None, ids: int | None, path: FilePath
) -> list[int]:
    """The person, item and score columns of a long table; none for a wide one."""
    if long is False:
        return []
    found = [next(filter(None, map(raw.headed, kinds)), []) for kinds in _KINDS]
    if long is not None and long is not True:
        if isinstance(long, str) or len(set(long)) != 3:
            raise InputError(f"Name three columns, the person, item and score; received {long!r}.")
        found = [[raw.position(heading, path)] for heading in long]
    if ids is not None:
        found[0] = [ids]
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
    attempt: str | None,
    coding: Coding,
    path: FilePath,
    named: Described,
) -> tuple[RawTable, pd.DataFrame]:
    """A row for each person, or for each person and occasion: who they are, and their answers.

    The first table has the person, and then the columns that never change for a person. The second
    has a column for each item, of indices into `raw.spellings`. A large, thin log's are sparse.
    """
    require_choice("attempt", attempt or "first", ATTEMPTS)
    person, item, score = (raw.codes[:, column] for column in columns)
    if len(nameless := raw.lines[(person == 0) | (item == 0)]):
        raise InputError(f"Line {listing(nameless.tolist())} of {path} lacks its person or item.")
    described = {at: _spellings(raw, at) for at in raw.named(named.headings)}
    for at in raw.named([named.occasion] if named.occasion else []):
        person = person.astype(np.int64) << 32 | described[at]
    rows, persons = pd.factorize(person)
    if (sitting := sitting_column(raw, rows, *columns[1:])) is not None:
        if sitting in raw.named(named.labels):  # one ID in two groups is two persons
            raw = raw.joined([sitting, columns[0]])
            return widen(raw, [raw.codes.shape[1] - 1, *columns[1:]], attempt, coding, path, named)
        if attempt is None:
            _refuse_sittings(raw, columns[0], sitting, path)
    firsts = np.unique(rows, return_index=True)[1][rows]
    for at, kinds in described.items():
        if len(odd := raw.lines[kinds != kinds[firsts]]):
            raise InputError(
                f"Line {listing(odd.tolist())} of {path} differs from the same person's first "
                f"line in column {shown((raw.header or [])[at])}. A person has one value there."
            )
    indices, items = _items(raw, columns[1])
    pairs, by_line = rows * len(items) + indices, pd.Categorical.from_codes(indices, items)
    chosen = chosen_lines(raw, columns, pairs, by_line, attempt or "first", coding)
    shape = len(persons), len(items)
    cells = csc_array((score[chosen], (rows[chosen], indices[chosen])), shape=shape)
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
    return RawTable(header, codes, raw.spellings, lines, lines < 0), answers


def _refuse_sittings(raw: RawTable, person: int, sitting: int, path: FilePath) -> NoReturn:
    ids, name = (raw.header[at] if raw.header else str(at + 1) for at in (person, sitting))
    raise InputError(
        f"In {path}, an ID answers an item again under another value of column {shown(name)} "
        f"({listing(raw.distinct(sitting)[1], 4)}). If those are occasions, pass --occasion "
        f"{typed(name)} to qml analyze (occasion= in read_responses). If they are different "
        f"persons, pass --id-column {typed(f'{name},{ids}')}. If they are attempts, pass "
        "--attempt first, last or best."
    )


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
    indices, spellings = raw.distinct(column)
    same_item, _ = pd.factorize(np.array([name_key(text) for text in spellings], dtype=object))
    items = pd.Index(spellings[np.unique(same_item, return_index=True)[1]])
    check_limit(len(items), MAX_COLUMNS, "columns", "Is the right column taken for the item?")
    if (order := number_order(items)) is None:
        return same_item[indices], items
    return np.argsort(order)[same_item][indices], items[order]


def _spellings(raw: RawTable, column: int) -> Integers:
    """A number for each cell, the same for those that differ only in letter case or spaces."""
    indices, spellings = raw.distinct(column)
    return pd.factorize(np.array(list(map(name_key, spellings)), dtype=object))[0][indices]


def _own_columns(raw: RawTable, firsts: Integers, columns: list[int]) -> list[int]:
    return [columns[0]] + [
        at
        for at, heading in enumerate(raw.header or ())
        if at not in columns
        and (raw.codes[:, at] == raw.codes[firsts, at]).all()
        and (describes_person(heading) or raw.count(at) > 1)
    ]
