"""The review sheet as a form: qml proposes changes, and the expert says which to accept."""

import os
import re
from itertools import product
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from qml.data.cells import cell_mark, code_key
from qml.data.formats import open_sheets
from qml.data.item_files import item_source
from qml.data.names import listing, name_key, name_keys, shown
from qml.data.q_matrix import validate_q_matrix
from qml.data.raw_table import find_table
from qml.errors import InputError
from qml.files import FilePath
from qml.report.q_views import entry_text
from qml.revision.entries import advice
from qml.revision.review import REASONS

Decisions = dict[tuple[Any, Any], bool]
"""For each (item, attribute), whether the expert's entry is to be flipped."""

COLUMNS = ["item", "attribute", "change", "accept"]
_CHANGES = ("add", "remove")  # of an entry that is 0, and of one that is 1
_STATUSES = dict(zip(REASONS, ("proposed", "doubtful", "fits better", "yours"), strict=True))
_ADVISED = {"merge": "merge", "add": "new attribute", "prerequisite": "prerequisite"}
_ENTRY = "entry"
# What a spreadsheet makes of a name such as 1-2, and the names that it does not save as typed.
_DATE = re.compile(r"\d{1,4}([-/.:月年]\w{1,4}){1,2}日?( 0?0:00(:00)?)?|[a-z]{3}[- ]\d+|\d{5}")
_ALTERED = re.compile(r"0\d+|[\d.,]+[.,]\d*0|\d+([-/:]\d+)+|(\d+\.){2}\d+|\d+e\d+|\d{12,}")
_ANSWERS = {
    "accept": 1.0,
    "accepted": 1.0,
    "接受": 1.0,
    "reject": 0.0,
    "rejected": 0.0,
    "拒绝": 0.0,
}


def review_form(
    evidence: pd.DataFrame | None, q: pd.DataFrame, decisions: Decisions | None
) -> pd.DataFrame:
    """`QMatrixReviser.review` with a column ``accept``, and any further entries decided on."""
    if evidence is None:
        evidence = pd.DataFrame(columns=["item", "attribute", "reason", "probability", "advice"])
    listed = list(zip(evidence["item"], evidence["attribute"], strict=True))
    status = dict(zip(listed, evidence["reason"].map(_STATUSES), strict=True))
    if decisions is None:
        decisions = {entry: status[entry] == "proposed" for entry in listed}
    own = [entry for entry, flip in decisions.items() if flip and entry not in status]
    rows = [
        (
            *entry,
            _CHANGES[q.loc[entry]],
            "yes" if decisions.get(entry) else "no",
            status.get(entry, "yours"),
        )
        for entry in listed + own
    ]
    form = pd.DataFrame(rows, columns=[*COLUMNS, "status"])
    form = form.join(evidence.drop(columns=[*form, "expert", "revised", "reason"], errors="ignore"))
    for place, (item, attribute) in enumerate(own, len(listed)):
        row = q.loc[item].to_numpy()
        form.loc[place, "advice"] = advice(item, q.columns, row, row ^ (q.columns == attribute))
    if any(_ALTERED.fullmatch(name) for axis in q.axes for name in name_keys(axis)):
        # A spreadsheet saves 1.10 as 1.1, but leaves this text as it is.
        form[_ENTRY] = [entry_text(*entry) for entry in listed + own]
    return form


def accepted(form: pd.DataFrame) -> Decisions:
    """The decisions in a sheet made by `review_form`."""
    return {(row.item, row.attribute): row.accept == "yes" for row in form.itertuples()}


def apply_decisions(q: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """q with the accepted entries flipped; those of items that it lacks are passed over."""
    revised = q.copy()
    for (item, attribute), flip in decisions.items():
        if flip and item in q.index and attribute in q.columns:
            revised.loc[item, attribute] ^= 1
    try:
        validate_q_matrix(revised)
    except InputError as error:
        raise InputError(f"The review sheet accepts too many removals. {error}") from None
    return revised


def with_advice(form: pd.DataFrame, followed: pd.DataFrame, advice: pd.DataFrame) -> pd.DataFrame:
    """The sheet below a row for each piece of advice on the attributes, accepted or new."""
    rows = [
        {
            "item": entry_text(*row.items),
            "attribute": row.attribute
            if row.suggestion == "add"
            else entry_text(row.attribute, row.other),
            "change": _ADVISED[row.suggestion],
            "accept": accept,
            "status": "advice",
            "advice": getattr(row, "reason", ""),
            "held_out_gain": getattr(row, "held_out_gain", nan),
            "held_out_gain_error": getattr(row, "standard_error", nan),
        }
        for table, accept in ((followed, "yes"), (advice, "no"))
        for row in table.itertuples()
    ]
    if not rows:
        return form
    above = pd.DataFrame(rows).dropna(axis=1, how="all").filter(form.columns)
    return pd.concat([above, form] if len(form) else [above], ignore_index=True).reindex(
        columns=form.columns
    )


def split_sheet(review: pd.DataFrame | FilePath) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An edited review sheet's rows on entries, and the advice that it accepts."""
    sheet = _read_sheet(review) if isinstance(review, str | os.PathLike) else review
    if not isinstance(sheet, pd.DataFrame):
        raise InputError(f"review must be a review sheet or its path; got {type(sheet).__name__}.")
    headings = name_keys(sheet.columns)
    if absent := [name for name in COLUMNS if headings.count(name) != 1]:
        raise InputError(
            f"The review sheet needs one column {listing(absent)}; its headings are "
            f"{listing(sheet.columns)}. Edit the review_sheet.csv that qml analyze wrote."
        )
    cells = sheet.iloc[:, list(map(headings.index, COLUMNS))].to_numpy()
    suggestions = {change: suggestion for suggestion, change in _ADVISED.items()}
    is_advice = np.array([name_key(change) in suggestions for change in cells[:, 2]], bool)
    rows: list[tuple[Any, ...]] = []
    for items, attribute, change, answer in cells[is_advice]:
        place = f"The review sheet's row {shown(change)} for {shown(attribute)}"
        if _is_yes(answer, place):
            suggestion = suggestions[name_key(change)]
            if suggestion == "add":
                rows.append((suggestion, attribute, None, _bracketed(items, place)))
            elif len(pair := _bracketed(attribute, place)) == 2:
                rows.append((suggestion, *pair, ()))
            else:
                raise InputError(f"{place} must name two attributes, as in {entry_text('A', 'B')}.")
    columns = ["suggestion", "attribute", "other", "items"]
    return sheet[~is_advice], pd.DataFrame(rows, columns=columns, dtype=object)


def read_decisions(review: pd.DataFrame | FilePath, q: pd.DataFrame) -> Decisions:
    """The decisions on entries in a review sheet, checked against the expert's Q-matrix."""
    sheet, _ = split_sheet(review)
    headings = name_keys(sheet.columns)
    changes = {name: present for present, name in enumerate(_CHANGES)}
    written = sheet.iloc[:, headings.index(_ENTRY)] if _ENTRY in headings else [""] * len(sheet)
    decisions: Decisions = {}
    rows = sheet.iloc[:, list(map(headings.index, COLUMNS))].to_numpy()
    for (item, attribute, change, answer), text in zip(rows, written, strict=True):
        place = f"The review sheet's row for {shown(item)} and {shown(attribute)}"
        entry = _find_entry(item, attribute, text, q, place)
        flip = _is_yes(answer, place)
        if _one_of(change, changes, place) != q.loc[entry]:
            raise InputError(
                f"{place} would {name_key(change)} that attribute, but this Q-matrix already has "
                "the change. A review sheet goes with the expert's original Q-matrix, not with the "
                "revised one, in which a rejected change would stay."
            )
        if decisions.setdefault(entry, flip) != flip:
            raise InputError(f"{place} stands twice, with different answers.")
    return decisions


def _bracketed(cell: Any, place: str) -> tuple[str, ...]:
    """The names in an `entry_text`."""
    if not (found := re.fullmatch(r"\s*\[(.*)\]\s*", str(cell), re.DOTALL)):
        raise InputError(f"{place} must put each name in brackets, as in {entry_text('A', 'B')}.")
    return tuple(re.split(r"\]\s*\[", found[1]))


def _read_sheet(path: FilePath) -> pd.DataFrame:
    # The review sheet is the first in the workbook of results.
    source = item_source(path, None, None)
    raw = find_table(open_sheets(source)[0], source, allow_no_rows=True).filled()
    return pd.DataFrame(raw.spellings[raw.codes], columns=raw.header)


def _find_entry(item: Any, attribute: Any, text: Any, q: pd.DataFrame, place: str) -> Any:
    """The entry that a row names, though a spreadsheet took the names for numbers or dates."""
    cells = list(zip((item, attribute), q.axes, strict=True))
    alike = [_names_like(cell, names) for cell, names in cells]
    possible = [
        found or (list(names) if _DATE.fullmatch(name_key(cell)) else [])
        for found, (cell, names) in zip(alike, cells, strict=True)
    ]
    for entry in product(*possible):
        if name_key(entry_text(*entry)) == name_key(text):
            return entry
    named = []
    for found, (cell, names) in zip(alike, cells, strict=True):
        if len(found) > 1 and not _ALTERED.fullmatch(name_key(cell)):
            raise InputError(
                f"{place} could mean {listing(found)}, which a spreadsheet saves alike. Say which "
                f"in a column {_ENTRY}, in the form {entry_text(item, attribute)}."
            )
        known = dict(zip(name_keys(names), names, strict=True))
        named.append(found[0] if len(found) == 1 else _one_of(cell, known, place))
    return tuple(named)


def _names_like(cell: Any, names: pd.Index) -> list[Any]:
    """Those that a spreadsheet may have saved as this. A bank's can differ in letter case alone."""
    key = code_key(cell)
    if isinstance(key, str) and cell in names:
        return [cell]
    return [name for name in names if code_key(name) == key]


def _one_of(cell: Any, known: dict[str, Any], place: str) -> Any:
    if name_key(cell) not in known:
        raise InputError(f"{place} holds {shown(cell)}, which is not one of {listing(known)}.")
    return known[name_key(cell)]


def _is_yes(cell: Any, place: str) -> bool:
    answer = _ANSWERS.get(name_key(cell), cell_mark(cell))
    # A cross means yes to some people and no to others.
    if name_key(cell) == "x" or not (answer in (0, 1) or pd.isna(answer)):
        raise InputError(f"{place} has {shown(cell)} under accept. Write yes or no.")
    return answer == 1
