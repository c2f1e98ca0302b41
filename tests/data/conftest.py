import numpy as np
import openpyxl
import pandas as pd
import pytest


@pytest.fixture
def q():
    rows = [[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 2 + [[1, 1, 0], [1, 0, 1], [0, 1, 1]] * 2
    items = pd.Index([f"Q{n}" for n in range(1, 13)], name="item")
    return pd.DataFrame(rows, items, ["add", "borrow", "carry"])


@pytest.fixture
def X(q):
    scores = np.random.default_rng(0).integers(0, 2, (40, 12))
    return pd.DataFrame(scores, pd.Index([f"p{n:02}" for n in range(40)], name="id"), list(q.index))


@pytest.fixture
def save(tmp_path):
    """Write text, or a workbook from each sheet's rows."""

    def save(content, name="table.csv", encoding="utf-8", merged=()):
        if isinstance(content, str):
            (tmp_path / name).write_text(content, encoding)
            return tmp_path / name
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in content.items():
            sheet = book.create_sheet(title)
            if isinstance(rows, pd.DataFrame):
                rows = [[rows.index.name, *rows], *rows.reset_index().to_numpy().tolist()]
            for row in rows:
                sheet.append(row)
        for area in merged:
            sheet.merge_cells(area)
        book.save(path := (tmp_path / name).with_suffix(".xlsx"))
        return path

    return save
