import zipfile

import numpy as np
import pandas as pd
import pytest

import qml
from qml.data import limits
from qml.errors import LimitError
from qml.io import formats


def test_attributes_and_items(tmp_path):
    assert len(qml.check_q_matrix(np.tile(np.eye(16), (3, 1))))
    pd.DataFrame(np.eye(201)).add_prefix("A").to_csv(tmp_path / "q.csv")
    with pytest.raises(LimitError, match="at most 200 attributes; received 201"):
        qml.read_q_matrix(tmp_path / "q.csv")
    with pytest.raises(LimitError, match="5,000 items"):
        qml.check_q_matrix(np.ones((5001, 1)))


def test_cells():
    with pytest.raises(LimitError, match="200,000,000 cells"):
        qml.clean(np.broadcast_to(1, (10**8, 3)), np.eye(3))


def test_long_test_passes():
    generator = np.random.default_rng(0)
    X = generator.random((100, 1300)) < generator.random((100, 1))
    assert qml.clean(X, np.tile(np.eye(4), (325, 1))).responses.shape == (100, 1300)


def test_file_size(tmp_path):
    with (path := tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(LimitError, match="bytes in a file"):
        qml.read_responses(path)
    path.unlink()


def test_columns(tmp_path):
    (path := tmp_path / "wide.csv").write_text("1," * 20_000)
    with pytest.raises(LimitError, match="16,384 columns"):
        qml.read_responses(path)


def test_unpacked_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 10_000)
    with zipfile.ZipFile(path := tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    with pytest.raises(LimitError, match="unpacked"):
        qml.read_responses(path)


@pytest.mark.parametrize("text", [("1," * 999 + "1\n") * 1001, "1," * 999 + "1\n" * 1001], ids=len)
def test_cells_in_a_file(tmp_path, text):
    (path := tmp_path / "q.csv").write_text(text)
    with pytest.raises(LimitError, match="at most 1,000,000 cells"):
        qml.read_q_matrix(path)


def test_long_table_too_wide_to_hold_if_blanks_are_a_code(tmp_path):
    rows = "".join(f"P{n},E{n},1\n" for n in range(15_000))
    (path := tmp_path / "long.csv").write_text("person,item,score\n" + rows)
    with pytest.raises(LimitError, match="received 225,000,000"):
        qml.read_responses(path, wrong_codes=["blank"])
