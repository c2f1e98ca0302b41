import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import qml


@pytest.fixture
def files(dataset, tmp_path):
    X, q = dataset("simulated")
    messy = X.iloc[:, ::-1].rename(columns=str.lower).assign(班级="一班", i01=1)
    messy.iloc[0, :3], messy.iloc[1, :15] = [9, -1, 99], 9
    messy.to_csv(tmp_path / "responses.csv", sep=";", encoding="gbk")
    q.T.replace({0: "", 1: "x"}).to_excel(tmp_path / "q.xlsx")
    return tmp_path / "responses.csv", tmp_path / "q.xlsx"


CODES = ["--missing", "9,99", "--wrong", "-1"]


def test_undeclared_codes_end_with_the_option_to_use(command, files):
    result = command("check", *files)
    assert (result.status, result.out) == (2, "")
    assert "--missing 9" in result.err


def test_check_prints_and_writes(command, files, dataset, tmp_path):
    X, q = dataset("simulated")
    q.assign(A1=q["A1"].mask(q.index == "I02", 0)).to_csv(rater := tmp_path / "rater.csv")
    result = command("check", *files, *CODES, "--second-rater", rater, "--out", tmp_path / "out")
    assert result.status == 0
    for expected in ("1 set aside", "column '班级'", "item 'I01'", "person 'P0002'", "Item 'I02'"):
        assert expected in result.out
    cleaned = qml.read_responses(tmp_path / "out" / "cleaned_responses.csv")
    np.testing.assert_array_equal(cleaned[2:], X.iloc[2:, 1:])
    pd.testing.assert_frame_equal(qml.read_q_matrix(tmp_path / "out/cleaned_q_matrix.csv"), q[1:])


def test_inputs_are_never_overwritten(command, files, tmp_path):
    responses = files[0].rename(tmp_path / "cleaned_responses.csv")
    before = responses.read_bytes()
    assert command("check", responses, files[1], *CODES, "--out", tmp_path).status == 2
    assert responses.read_bytes() == before


def test_an_edited_result_is_not_replaced(command, files, tmp_path):
    for _ in range(2):
        assert command("check", *files, *CODES, "--out", tmp_path).status == 0
    (tmp_path / "cleaned_q_matrix.csv").write_text("edited")
    assert command("check", *files, *CODES, "--out", tmp_path).status == 2
    assert (tmp_path / "cleaned_q_matrix.csv").read_text() == "edited"


def test_long_raw_choices_with_key_and_times_in_one_workbook(command, dataset, tmp_path):
    X, q = dataset("simulated")
    raw = X[:60].replace({1: "A", 0: "B"}).reset_index().melt("person")
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        q.to_excel(writer, sheet_name="Q")
        raw.to_excel(writer, sheet_name="raw", index=False)
    pd.Series("A", q.index, name="key").to_csv(key := tmp_path / "key.csv")
    pd.Series(range(60), X.index[:60], name="minutes").clip(0, 1).to_csv(tmp_path / "times.csv")
    options = ["--sheet", "raw", "--q-sheet", "Q", "--long", "person,variable,value", "--key", key]
    result = command(
        "check", book, book, *options, "--times", tmp_path / "times.csv", "--out", tmp_path
    )
    assert "person 'P0001': Too fast" in result.out
    np.testing.assert_array_equal(qml.read_responses(tmp_path / "cleaned_responses.csv"), X[:60])


def test_options_import_nothing_heavy():
    code = "import sys, qml.cli.commands.check; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
