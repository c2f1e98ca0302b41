"""The review sheet as a form: qml proposes changes, and the expert says which to accept."""

import os
from typing import Any

import pandas as pd

from qml.data.cells import cell_mark
from qml.data.limits import MAX_ITEM_FILE_CELLS
from qml.data.names import listing, name_key, name_keys, shown
from qml.data.q_matrix import validate_q_matrix
from qml.data.raw_table import read_raw_table
from qml.errors import InputError
from qml.files import FilePath

Decisions = dict[tuple[Any, Any], bool]
"""For each (item, attribute), whether the expert's entry is to be flipped."""

COLUMNS = ["item", "attribute", "change", "accept"]
_CHANGES = ("add", "remove")  # of an entry that is 0, and of one that is 1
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
        evidence = pd.DataFrame(columns=["item", "attribute", "expert", "revised", "probability"])
    listed = list(zip(evidence["item"], evidence["attribute"], strict=True))
    proposed = dict(zip(listed, evidence["expert"] != evidence["revised"], strict=True))
    decisions = proposed if decisions is None else decisions
    own = [entry for entry, flip in decisions.items() if flip and entry not in proposed]
    rows = [
        (
            *entry,
            _CHANGES[q.loc[entry]],
            "yes" if decisions.get(entry) else "no",
            "yours" if entry in own else "proposed" if proposed[entry] else "doubtful",
        )
        for entry in listed + own
    ]
    form = pd.DataFrame(rows, columns=[*COLUMNS, "status"])
    return form.join(evidence.drop(columns=["item", "attribute", "expert", "revised"]))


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


def read_decisions(review: pd.DataFrame | FilePath, q: pd.DataFrame) -> Decisions:
    """The decisions in an edited review sheet, checked against the expert's Q-matrix."""
    sheet = _read_sheet(review) if isinstance(review, str | os.PathLike) else review
    if not isinstance(sheet, pd.DataFrame):
        raise InputError(f"review must be a review sheet or its path; got {type(sheet).__name__}.")
    headings = name_keys(sheet.columns)
    if absent := [name for name in COLUMNS if headings.count(name) != 1]:
        raise InputError(
            f"The review sheet needs one column {listing(absent)}; its headings are "
            f"{listing(sheet.columns)}. Edit the review_sheet.csv that qml analyze wrote."
        )
    items, attributes = (dict(zip(name_keys(axis), axis, strict=True)) for axis in q.axes)
    changes = {name: present for present, name in enumerate(_CHANGES)}
    decisions: Decisions = {}
    for row in sheet.iloc[:, list(map(headings.index, COLUMNS))].to_numpy():
        item, attribute, change, answer = row
        place = f"The review sheet's row for {shown(item)} and {shown(attribute)}"
        entry = _one_of(item, items, place), _one_of(attribute, attributes, place)
        # A change that the Q-matrix already has is not undone.
        flip = _is_yes(answer, place) & (_one_of(change, changes, place) == q.loc[entry])
        if decisions.setdefault(entry, bool(flip)) != flip:
            raise InputError(f"{place} stands twice, with different answers.")
    return decisions


def _read_sheet(path: FilePath) -> pd.DataFrame:
    # The review sheet is the first in the workbook of results.
    sheet = 1 if str(path).lower().endswith(".xlsx") else None
    raw = read_raw_table(path, sheet, max_cells=MAX_ITEM_FILE_CELLS, allow_no_rows=True).filled()
    return pd.DataFrame(raw.spellings[raw.codes], columns=raw.header)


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
