"""The review sheet as a form: qml proposes changes, and the expert says which to accept."""

import os
import re
from itertools import product
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from qml.data.cells import cell_mark, code_key
from qml.data.names import listing, name_key, name_keys, shown
from qml.data.q_matrix import validate_q_matrix
from qml.errors import InputError
from qml.files import FilePath
from qml.io.formats import open_sheets
from qml.io.item_files import item_source
from qml.io.raw_table import find_table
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
    reviewed = decisions or {}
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
    for line, (item, attribute) in enumerate(own, len(listed)):
        row = q.loc[item].to_numpy()
        form.loc[line, "advice"] = advice(item, q.columns, row, row ^ (q.columns == attribute))
    form["reviewed"] = ["yes" if entry in reviewed else "no" for entry in listed + own]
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


def with_advice(form: pd.DataFrame, decided: pd.DataFrame, advice: pd.DataFrame) -> pd.DataFrame:
    """The sheet below a row for each piece of advice: that which was accepted, and the rest."""
    reviewed = set(map(_advice_key, decided.itertuples()))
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
            "held_back": "",
            "reviewed": "yes" if _advice_key(row) in reviewed else "no",
            "held_out_gain": getattr(row, "held_out_gain", nan),
            "held_out_gain_error": getattr(row, "standard_error", nan),
        }
        for table, accept in ((accepted_advice(decided), "yes"), (advice, "no"))
        for row in table.itertuples()
    ]
    if not rows:
        return form
    above = pd.DataFrame(rows).dropna(axis=1, how="all").filter(form.columns)
    return pd.concat([above, form] if len(form) else [above], ignore_index=True).reindex(
        columns=form.columns
    )


def accepted_advice(decided: pd.DataFrame) -> pd.DataFrame:
    """Of the advice on a sheet, that which was accepted."""
    if decided.empty:
        return decided.drop(columns="accept", errors="ignore")
    return decided[decided["accept"].astype(bool)].drop(columns="accept").reset_index(drop=True)


def _advice_key(row: Any) -> tuple[Any, ...]:
    """What a piece of advice is about. A new attribute may have been given any name."""
    names = row.items if row.suggestion == "add" else (row.attribute, row.other)
    return row.suggestion, *sorted(map(name_key, names))


def split_sheet(review: pd.DataFrame | FilePath) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An edited review sheet's rows on entries, and its advice, with whether to ``accept`` it."""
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
        where = f"The review sheet's row {shown(change)} for {shown(attribute)}"
        suggestion, accept = suggestions[name_key(change)], _is_yes(answer, where)
        try:
            rows.append((suggestion, *_advice_names(suggestion, items, attribute, where), accept))
        except InputError:
            if accept:  # a rejected row need not be legible
                raise
    columns = ["suggestion", "attribute", "other", "items", "accept"]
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
        where = f"The review sheet's row for {shown(item)} and {shown(attribute)}"
        entry = _find_entry(item, attribute, text, q, where)
        flip = _is_yes(answer, where)
        if _one_of(change, changes, where) != q.loc[entry]:
            raise InputError(
                f"{where} would {name_key(change)} that attribute, but this Q-matrix already has "
                "the change. A review sheet goes with the expert's original Q-matrix, not with the "
                "revised one, in which a rejected change would stay."
            )
        if decisions.setdefault(entry, flip) != flip:
            raise InputError(f"{where} stands twice, with different answers.")
    return decisions


def _advice_names(suggestion: str, items: Any, attribute: Any, where: str) -> tuple[Any, ...]:
    """The attribute, the other attribute and the items that a row of advice names."""
    if suggestion == "add":
        return attribute, None, _bracketed(items, where)
    if len(pair := _bracketed(attribute, where)) != 2:
        raise InputError(f"{where} must name two attributes, as in {entry_text('A', 'B')}.")
    return *pair, ()


def _bracketed(cell: Any, where: str) -> tuple[str, ...]:
    """The names in an `entry_text`."""
    if not (found := re.fullmatch(r"\s*\[(.*)\]\s*", str(cell), re.DOTALL)):
        raise InputError(f"{where} must put each name in brackets, as in {entry_text('A', 'B')}.")
    return tuple(re.split(r"\]\s*\[", found[1]))


def _read_sheet(path: FilePath) -> pd.DataFrame:
    # The review sheet is the first in the workbook of results.
    source = item_source(path, None, None)
    raw = find_table(open_sheets(source)[0], source, allow_no_rows=True).filled()
    return pd.DataFrame(raw.spellings[raw.codes], columns=raw.header)


def _find_entry(item: Any, attribute: Any, text: Any, q: pd.DataFrame, where: str) -> Any:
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
                f"{where} could mean {listing(found)}, which a spreadsheet saves alike. Say which "
                f"in a column {_ENTRY}, in the form {entry_text(item, attribute)}."
            )
        known = dict(zip(name_keys(names), names, strict=True))
        named.append(found[0] if len(found) == 1 else _one_of(cell, known, where))
    return tuple(named)


def _names_like(cell: Any, names: pd.Index) -> list[Any]:
    """Those that a spreadsheet may have saved as this. A bank's can differ in letter case alone."""
    key = code_key(cell)
    if isinstance(key, str) and cell in names:
        return [cell]
    return [name for name in names if code_key(name) == key]


def _one_of(cell: Any, known: dict[str, Any], where: str) -> Any:
    if name_key(cell) not in known:
        raise InputError(f"{where} holds {shown(cell)}, which is not one of {listing(known)}.")
    return known[name_key(cell)]


def _is_yes(cell: Any, where: str) -> bool:
    answer = _ANSWERS.get(name_key(cell), cell_mark(cell))
    # A cross means yes to some people and no to others.
    if name_key(cell) == "x" or not (answer in (0, 1) or pd.isna(answer)):
        raise InputError(f"{where} has {shown(cell)} under accept. Write yes or no.")
    return answer == 1
