import csv
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

import qml
from qml.errors import InputError
from qml.io.writing import print_table, write_table, write_workbook

NAMES = ["=1+1", "+x", "-2", "@a", "'=b", "'c", "<script>", '语法, "一"', "007", "#REF!"]
NAMES += ["a;=1+1;", "b;'=1", "c\t@d", 'e;"=1";']
TABLE = pd.DataFrame(np.eye(len(NAMES)), pd.Index(NAMES, name="person"), NAMES).replace(0, np.nan)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_names_read_back(tmp_path, suffix):
    write_table(TABLE, path := tmp_path / f"table.{suffix}")
    pd.testing.assert_frame_equal(qml.read_responses(path), TABLE)


def test_csv_opens_in_excel_and_runs_nothing(tmp_path):
    table = pd.DataFrame({"=a": [1.0, np.nan], "note": ["@b", "语法"], "change": [-0.5, 2]})
    write_table(table, path := tmp_path / "table.csv")
    assert path.read_bytes() == "\ufeff'=a,note,change\r\n1,'@b,-0.5\r\n,语法,2.0\r\n".encode()


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_under_any_separator(tmp_path, separator):
    write_table(TABLE, path := tmp_path / "table.csv")
    rows = csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.lstrip('"').startswith(tuple("=+-@"))]


@pytest.mark.parametrize("dtype", ["int64", "Int64", "object"])
def test_long_ids_stay_whole_in_a_workbook(tmp_path, dtype):
    ids = pd.Index([110101199003074518, 202300010001, 7], dtype, name="id")
    write_table(pd.DataFrame({"a": 1}, ids), path := tmp_path / "table.xlsx")
    cells = [cell.value for cell in openpyxl.load_workbook(path).active["A"]]
    assert cells == ["id", "110101199003074518", "202300010001", 7]


def test_workbook_holds_no_formula(tmp_path):
    mixed = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": ["\x01", (1, 2)], "c": np.inf})
    write_workbook({"a/b": TABLE, "mixed": mixed}, path := tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(path)
    assert {cell.data_type for row in book["a b"] for cell in row} == {"s", "n"}
    assert list(book["mixed"].values)[1:] == [(1, "\ufffd", "inf"), (None, "(1, 2)", "inf")]


def test_failed_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / "table.csv").write_text("old")
    with pytest.raises(UnicodeError):
        write_table(pd.DataFrame({"a": ["\ud800"]}, dtype=object), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match="xlsx"):
        write_table(TABLE, tmp_path / "table.xls")


def test_print(capsys):
    print_table(pd.DataFrame({"语法": [1]}, pd.Index(["=E1"], name="item")))
    assert capsys.readouterr().out == "item,语法\n'=E1,1\n"


NOON = pd.Timestamp("2024-03-01 12:00")


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (pd.Interval(0, 5), "(0, 5]"),
        (NOON.tz_localize("Asia/Shanghai"), "2024-03-01 12:00:00+08:00"),
        (pd.Period("2024Q1"), "2024Q1"),
        (pd.Timedelta(minutes=90), "0 days 01:30:00"),
        (pd.Timestamp("1850-01-01"), "1850-01-01 00:00:00"),
        (NOON, NOON),
        (pd.NaT, None),
        (np.float32("inf"), "inf"),
        (np.True_, True),
        (Decimal("2.5"), 2.5),
        (Decimal("110101199003074518"), "110101199003074518"),
        ("<r><t>a</t></r>", "<r><t>a</t></r>"),
        ("字" * 32_767, "字" * 32_767),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_workbook_holds_any_value(tmp_path, value, cell):
    write_table(pd.DataFrame({"a": [value], "b": 1}), path := tmp_path / "table.xlsx")
    assert openpyxl.load_workbook(path).active["A2"].value == cell


@pytest.mark.parametrize("text", ["a" * 32_768, "𠀀" * 16_384], ids=["letters", "rare characters"])
def test_a_text_too_long_for_a_cell_is_never_cut_silently(tmp_path, text):
    table, path = pd.DataFrame({"essay": [text]}), tmp_path / "table.xlsx"
    with pytest.raises(InputError, match=r"32,767 characters.*Write CSV"):
        write_table(table, path)
    write_workbook({"mastery": table}, path)
    assert openpyxl.load_workbook(path).active["A2"].value.endswith("is in mastery.csv.)")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("most_cells_held", [0, 1000])
@pytest.mark.parametrize("full", ["zipfile.ZipFile.open", "pathlib.Path.write_bytes"])
def test_a_full_disk_is_named(tmp_path, monkeypatch, most_cells_held, full):
    def refuse(*_, **__):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "table.xlsx").write_text("old")
    monkeypatch.setattr("qml.io.writing._MOST_CELLS_HELD", most_cells_held)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(full, refuse)
    with pytest.raises(OSError, match="No space"):
        write_table(TABLE, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
