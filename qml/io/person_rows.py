"""Which rows of a table of responses are persons, and which column says who they are."""

import re
import warnings
from math import isfinite, isnan

import numpy as np
import pandas as pd

from qml.arrays import Booleans
from qml.data.cells import NOT_A_QUANTITY, UNREADABLE, cell_number, code_key, to_numbers
from qml.data.codes import Coding
from qml.data.headings import is_heading
from qml.data.names import name_key
from qml.data.numbering import split_name
from qml.data.undeclared import is_missing_code
from qml.errors import DataWarning
from qml.files import FilePath
from qml.io.raw_table import RawTable, warn_left_out

_MOMENT = re.compile(r"\d+[-/.年]\d+[-/.月]\d+|\d:\d\d")
_ALSO_NAMES = {"key", "sum", "max", "mean", "mark", "marks", "count"}
_TOP_ROWS, _BOTTOM_ROWS = 4, 6
_SAMPLE_ROWS = 200
_MOST_EMPTY_ROWS = 5  # more at the end are a spreadsheet's padding


def find_ids(raw: RawTable, coding: Coding) -> int:
    """The column of person IDs, or -1. It tells persons apart, and has the surest heading."""
    header = raw.header or []
    headed = [at for kind in ("person", "e-mail", "name") for at in raw.headed(kind)]
    counts = {at: raw.count(at) for at in headed}
    # Not "subject" if it holds mathematics and English, nor a surname beside a full name.
    least = max(0.9 * max(counts.values(), default=0), len(raw.codes) / 4)
    if headed := [at for at in headed if counts[at] >= least]:
        numbered = [at for at in headed if re.search(r"\d", raw.text(at)[-len(raw.codes) // 2])]
        return (numbered or headed)[0]
    if header and is_heading(header[0], "counter"):
        return 0
    stems = [re.sub(r"\d+", "0", name) for name in header]
    leading = []
    for at in range(raw.codes.shape[1] - 1):
        if (header and stems[at] == stems[at + 1] != "Unnamed: 0") or at > _TOP_ROWS:  # E1, E2
            break
        leading.append(at)
    found = [at for at in leading if holds_ids(raw, at, coding)]
    # Past the first column, only one without repeats: it could hold answers in the pupils' words.
    found = [at for at in found if at == 0 or raw.count(at) == len(raw.codes) >= 2 * _BOTTOM_ROWS]
    return max(found, key=raw.count) if found else next(iter(raw.headed("person")), -1)


def holds_ids(raw: RawTable, column: int, coding: Coding) -> bool:
    """Whether a column's cells mostly differ, and are neither answers, totals nor dates."""

    def is_answer(text: str) -> bool:
        number = cell_number(text)
        if isfinite(number) and not NOT_A_QUANTITY.fullmatch(text):
            return number in (0, 1) or number in coding.meanings
        return (
            isnan(number) or code_key(text) in coding.meanings or (text.isascii() and not text[1:])
        )

    spellings, heading = raw.distinct(column)[1], raw.header[column] if raw.header else "x"
    if is_heading(heading, "order", "points", "summary") or _MOMENT.search(spellings[-1]):
        return False
    is_item = column > 0 and bool(raw.header) and split_name(heading) and "Unnamed" not in heading
    return 2 * len(spellings) > len(raw.codes) and not (is_item or all(map(is_answer, spellings)))


def keep_silent_persons(raw: RawTable, path: FilePath) -> RawTable:
    """Without IDs, a row of empty cells may be a person, and dropping it would lose their place."""
    filled = raw.codes.max(axis=1) > 0
    keep = np.arange(len(filled)) <= np.flatnonzero(filled)[-1]
    keep |= (~keep).sum() <= max(_MOST_EMPTY_ROWS, (keep & ~filled).sum())
    if not filled.all():
        warnings.warn(
            f"{path} has no person IDs and has empty rows: {(keep & ~filled).sum():,} were kept "
            f"as persons without answers, {(~keep).sum():,} below the table left out.",
            DataWarning,
            stacklevel=4,
        )
    return raw.rows(keep)


def persons_only(
    raw: RawTable, ids: int, coding: Coding, path: FilePath
) -> tuple[RawTable, list[str] | None]:
    """The table without full marks, averages, item texts and the key; and the key's row, if any."""
    described = raw.headed("person", "e-mail", "name", "group")
    labels = sorted({max(ids, 0), *described, *range(min(ids, 1))})
    keep, key = ~_holds_no_answers(raw, coding), None
    n_rows = len(keep)
    for row in sorted({*range(n_rows)[:_TOP_ROWS], *range(n_rows)[-_BOTTOM_ROWS:]}):
        kind = _kind_of_row(raw, row, labels)
        if kind and keep.sum() > 1:
            keep[row] = False
            key = raw.spellings[raw.codes[row]].tolist() if kind == "key" else key
    for row in np.flatnonzero(~keep)[: 2 * _BOTTOM_ROWS]:
        cells = raw.spellings[raw.codes[row]].tolist()
        kind = "the answer key" if cells == key else "a summary or a heading"
        warn_left_out(raw.lines[row], next(filter(None, cells)), kind, path)
    return raw.rows(keep), key


def _kind_of_row(raw: RawTable, row: int, labels: list[int]) -> str:
    """A row's kind by its `labels`, the columns that say who it is: key, summary, or none."""
    cells = raw.spellings[raw.codes[row]]
    words = [word for word in dict.fromkeys(cells[labels]) if word.strip("0")]
    values = {cell_number(cell) for cell in np.delete(cells, labels) if cell}
    values = {value for value in values if not isnan(value)}
    for word in words:
        is_key = is_heading(word, "key") or name_key(word) in ("answer", "answers")
        if not (is_key or is_heading(word, "points", "summary")):
            continue
        # Max is a pupil if he has an ID or a class too, or has got something wrong.
        has_answers = values == {0, 1} or (values & {0, UNREADABLE} and not is_key)
        may_be_name = name_key(word) in _ALSO_NAMES and (word, row) != ("KEY", 0)
        if not (may_be_name and (len(words) > 1 or has_answers)):
            return "key" if is_key else "summary"
    # Under any other name: a first row that lacks what tells persons apart, and has no 0.
    is_nobody = len(words) < min(2, int(np.count_nonzero(raw.codes[-1, labels])))
    is_uniform = len(set(np.delete(cells, labels)) - {""}) == 1 and 0 not in values
    if row == 0 and is_nobody and is_uniform and raw.headed("person", "name"):
        return "summary" if len(cells) > _BOTTOM_ROWS else ""
    return ""


def _holds_no_answers(raw: RawTable, coding: Coding) -> Booleans:
    """Rows that are unlike all the others in most items: averages, totals or the items' texts."""
    n_rows = len(raw.codes)
    sample = raw.codes[:: max(n_rows // _SAMPLE_ROWS, 1)]
    strange, items = np.zeros(n_rows, dtype=np.int32), []
    for column in range(sample.shape[1]) if n_rows >= 2 * _BOTTOM_ROWS else ():
        codes, counts = np.unique(sample[:, column], return_counts=True)
        usual = codes[(counts > 2) | (codes == 0)]
        numbers = to_numbers(raw.spellings[usual])
        is_scored = 0 in numbers or 1 in numbers
        is_brief = all(len(text) <= 2 for text in raw.spellings[usual])
        if (counts <= 2).sum() > max(_TOP_ROWS, len(sample) / 25) or not (is_scored or is_brief):
            continue
        items.append(column)
        if not len(rows := np.flatnonzero(~np.isin(raw.codes[:, column], usual))):
            continue
        texts = pd.Series(raw.spellings[raw.codes[rows, column]], dtype=object)
        values = to_numbers(texts.to_numpy())
        # Lower whole numbers could be a top pupil's partial credit, but for full marks on top.
        least = np.where((rows == 0) & (np.nanmax(numbers, initial=0) <= 1), 1, 9)
        is_figure = (np.floor(values) < values) | ((values > least) & np.isfinite(values))
        is_text = (texts.str.len() > 2).to_numpy() & np.isinf(values)
        strange[rows[(is_figure & is_scored) | is_text]] += 1
    found = 2 * strange > max(len(items), 4)
    for row in np.flatnonzero(found):
        # A person who was absent has one word throughout, or codes for missing answers.
        cells = set(raw.spellings[raw.codes[row, items]])
        unknown = [cell_number(cell) for cell in cells if not coding.knows(code_key(cell))]
        found[row] = sum(n > 0 and n != 1 and not is_missing_code(n) for n in unknown) > 1
    return found
