"""Each item's highest score as it is typed on the command line, or stands in the user's files."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Table
from qml.data.cells import cell_number, to_numbers
from qml.data.codes import Coding
from qml.data.limits import MAX_ITEMS
from qml.data.matching import points_beside
from qml.data.names import name_key, name_keys, shown
from qml.data.numbering import find_items, heading_points
from qml.data.q_matrix import as_q_matrix
from qml.errors import InputError
from qml.io.formats import Source, open_sheets

_NEAR = 10  # rows


def find_max_scores(
    text: str, X: pd.DataFrame, q: Any, sources: Sequence[Source]
) -> tuple[pd.DataFrame, Any, Any]:
    """The `max_score` that `text` gives or names, after X and q without its row or column.

    Reading may have dropped that line already, as full marks are no person and no attribute. So it
    is sought in the files themselves, beside the line that names the items.
    """
    numbers = [cell_number(part) for part in text.split(",")]
    if all(map(isfinite, numbers)):
        tops = [number if number % 1 else int(number) for number in numbers]
        return X, q, tops if tops[1:] else tops[0]
    key, table = name_key(text), q if isinstance(q, pd.DataFrame) else q[0]
    items = table.index.get_level_values(0).unique()
    for lines in chain.from_iterable(map(_rows_and_columns, sources)):
        keys = [list(map(name_key, line)) for line in lines]
        names = next((line for line in keys if set(name_keys(items)) <= set(line)), None)
        points = next((line for line in keys if key in line[:3] and line is not names), None)
        if names and points:
            by_name = dict(zip(names, map(cell_number, points), strict=False))
            tops = pd.Series([by_name.get(name) for name in name_keys(items)], items, float)
            q = q.loc[:, pd.Index(name_keys(q.columns)) != key] if q is table else q
            return X[pd.Index(name_keys(X.index)) != key], q, tops
    raise InputError(
        f"--max-score takes numbers, or the name of a row or column; no file has a line "
        f"{shown(text)} beside the names of the items."
    )


def max_scores_in_headings(X: Table, q: pd.DataFrame, coding: Coding) -> list[float] | None:
    """The points in the items' headings, as in "Q1 (2 pts)", if anybody has a part of them."""
    if not isinstance(X, pd.DataFrame) or not any(map(heading_points, X.columns)):
        return None
    items = as_q_matrix(q).named_after(X).items
    if (columns := find_items(items, X.columns)) is None:
        return None
    tops = np.array([heading_points(heading) or 1 for heading in X.columns[columns]])
    cells = (X.iloc[:, column].to_numpy() for column in points_beside(X, columns))
    scores = np.column_stack([to_numbers(coding.decode(column, "")[0]) for column in cells])
    # Options numbered from 1 may stand under such headings too, but they hold no 0.
    is_partial = (scores == 0).any() and ((scores > 0) & (scores < tops)).any()
    is_scored = np.isin(scores[~np.isnan(scores)], (0, 1)).all()
    return tops.tolist() if is_partial and not is_scored else None


def _rows_and_columns(source: Source) -> Iterator[list[Any]]:
    """Of each sheet. Full marks stand near the top or the bottom of a table of any length."""
    for sheet in open_sheets(source):
        rows = list(islice(sheet.rows, MAX_ITEMS))
        if len(rows) < MAX_ITEMS:
            yield list(zip_longest(*rows, fillvalue=""))
        yield [*rows[:_NEAR], *deque(chain(rows, sheet.rows), _NEAR)]
