"""A Q-matrix written as lists: "Q1: add, borrow", a column of skills, or item and skill pairs."""

import re
from collections.abc import Hashable, Iterable
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qml.data.cells import UNREADABLE, cell_mark, cell_number
from qml.data.headings import is_heading
from qml.data.limits import MAX_ITEM_FILE_CELLS
from qml.data.names import name_key
from qml.data.numbering import number_order, split_name
from qml.io.formats import Sheet

_COLON = re.compile(r"([^:：,;\t]+)[:：](.*)")
_BETWEEN = re.compile(r"~~|[,;|、，；\n]")
_Q_VECTOR = re.compile(r"[01]{2,}")
_CODES = re.compile(r"[A-Za-z]{0,3}\d+([\s+/]+[A-Za-z]{0,3}\d+)+")
_NOT_SKILLS = ("points", "summary", "key", "notes", "item", "step")

Grid = list[list[str]]


def read_lists(sheet: Sheet, items: Iterable[Hashable]) -> pd.DataFrame | None:
    """The table of 0 and 1 that the sheet's lists amount to; None if it is a table already."""
    rows = [[cell.strip() for cell in row] for row in sheet.rows if any(row)]
    rows = [row for row in rows if not row[0].startswith("#")]
    lines = [_COLON.fullmatch((sheet.separator or ",").join(row)) for row in rows]
    if 2 * sum(map(bool, lines)) > len(rows):
        if _has_entries(rows):
            return None
        return _as_table(
            [(line[1].strip(), _skills(line[2])) for line in lines if line and line[2]]
        )
    rows = rows[next((at for at, row in enumerate(rows) if any(row[1:])), len(rows)) :]
    if not rows:
        return None
    width = max(map(len, rows))
    header, *body = rows = [row + [""] * (width - len(row)) for row in rows]
    known = {name_key(item) for item in items}
    names = max(
        range(width),
        key=lambda at: (
            is_heading(header[at], "item"),
            len(known.intersection(name_key(row[at]) for row in rows)) > len(known) / 2,
        ),
    )
    others = [at for at in range(width) if at != names and not is_heading(header[at], *_NOT_SKILLS)]
    headed = [at for at in others if is_heading(header[at].rstrip("0123456789"), "skills")]
    is_paired = len({row[names] for row in rows}) < len(rows)
    if is_paired and len(others) == 2 and headed == others[:1]:
        # A row for every item and skill, and a 0 or 1 that says whether it is needed.
        is_marks = all(cell_mark(row[others[1]]) in (0, 1) for row in body)
        body = [row for row in body if not is_marks or cell_mark(row[others[1]])]
        rows, others = [header, *body], headed
    if not body or not others or _has_entries([[row[at] for at in others] for row in body]):
        return None
    # Item texts all differ, while skills recur. Of a skill's code and its name, take the name.
    filled = {at: [row[at] for row in body if row[at]] for at in others}
    is_text = {at: len(set(cells)) == len(cells) == len(body) for at, cells in filled.items()}
    columns = headed or [at for at in others if not is_text[at]]
    if headed and not all(map(split_name, (header[at] for at in headed))):
        columns = [max(headed, key=lambda at: sum(len(row[at]) for row in body))]
    lists = [
        (row[names], [skill for at in columns or others for skill in _skills(row[at], is_paired)])
        for row in rows
    ]
    later = {skill for _, skills in lists[1:] for skill in skills}
    is_item = name_key(header[names]) in known or split_name(header[names]) is not None
    has_header = bool(headed) or not (is_item or later.intersection(lists[0][1]))
    return _as_table(lists[has_header:])


def _has_entries(rows: Grid) -> bool:
    """Whether some column holds ticks or 0 and 1, give or take a slip."""
    for column in zip_longest(*rows, fillvalue=""):
        cells = [cell for cell in column if cell]
        marks = [UNREADABLE if _Q_VECTOR.fullmatch(cell) else cell_mark(cell) for cell in cells]
        is_codes = len(rows[0]) == 1 and len(set(marks) - {UNREADABLE}) > 2
        if marks and not is_codes and 3 * sum(mark in (0, 1) for mark in marks) > 2 * len(marks):
            return True
    return False


def _skills(cell: str, is_paired: bool = False) -> list[str]:
    """With a row for each pair, a comma is part of the skill's name."""
    text = cell.strip("[]{} ")
    pattern = r"[\s+/]+" if _CODES.fullmatch(text) else "~~" if is_paired else _BETWEEN
    skills = [skill.strip(" '\"") for skill in re.split(pattern, text)]
    return [skill for skill in skills if cell_number(skill) == cell_number(skill)]


def _parts(skill: str, named: set[str]) -> list[str]:
    """Two skills in "add/borrow" if one also stands elsewhere; "ratio/proportion" is one."""
    for joint in ("/", "+", "&", " "):
        parts = [part.strip() for part in skill.split(joint)]
        if (all if joint == " " else any)(part in named for part in parts) and parts[1:]:
            return parts
    return [skill]


def _as_table(lists: list[tuple[str, list[str]]]) -> pd.DataFrame | None:
    named = {skill for _, skills in lists for skill in skills}
    if len(set(map(len, named))) == 1 and all(map(_Q_VECTOR.fullmatch, named)):
        vectors = [list(skills[0]) if skills else [] for _, skills in lists]
        return pd.DataFrame(vectors, [item for item, _ in lists]) if all(vectors) else None
    lists = [(item, [*chain(*(_parts(s, named) for s in skills))]) for item, skills in lists]
    # The same word twice in a row is an entry that qml does not know, such as T or F.
    if any(len(set(skills)) < len(skills) for _, skills in lists):
        return None
    needs: dict[str, dict[str, str]] = {}
    for item, skills in lists:
        row = needs.setdefault(item or next(reversed(needs), ""), {})
        row |= dict.fromkeys(skills, "1")
    attributes = pd.Index(dict.fromkeys(skill for _, skills in lists for skill in skills))
    if attributes.empty or len(needs) < 2:
        return None
    if (order := number_order(attributes)) is not None:
        attributes = attributes[order]
    if len(needs) * len(attributes) <= MAX_ITEM_FILE_CELLS:
        return pd.DataFrame(needs.values(), pd.Index(needs), attributes, dtype=object).fillna("0")
    # So many items come with a practice log, and most of their table would be zeros.
    columns = attributes.get_indexer([*chain(*needs.values())])
    edges = np.cumsum([0, *map(len, needs.values())])
    entries = csr_array((np.ones(len(columns), np.int8), columns, edges))
    return pd.DataFrame.sparse.from_spmatrix(entries, pd.Index(needs), attributes)
