"""The wording of the items, where the file of a Q-matrix has a column for it."""

from itertools import zip_longest

import pandas as pd

from qml.data.cells import UNREADABLE, cell_mark, unescape_formula
from qml.data.headings import is_heading

ITEM_TEXTS = "item_texts"
"""The key in a Q-matrix's ``attrs`` that holds each item's text by its name."""

_TOP_ROWS = 10  # among which the headings stand


def with_texts(table: pd.DataFrame, rows: list[list[str]]) -> pd.DataFrame:
    """The table that was read from these rows, with any texts in its ``attrs``."""
    columns = zip_longest(*rows, fillvalue="")
    cells = [[unescape_formula(cell.strip()) for cell in column] for column in columns]
    items = set(table.index)
    names = max(cells, key=lambda column: len(items.intersection(column)), default=[])
    for column in cells:
        headings = [at for at, cell in enumerate(column[:_TOP_ROWS]) if is_heading(cell, "text")]
        if headings and column is not names and column[headings[0]] not in table.columns:
            pairs = zip(names, column, strict=True)
            texts = {n: text for n, text in pairs if n in items and cell_mark(text) == UNREADABLE}
            if texts:
                table.attrs[ITEM_TEXTS] = texts
                break
    return table
