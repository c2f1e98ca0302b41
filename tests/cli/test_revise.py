"""`qml revise`."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml

TEST = qml.simulate(n_attributes=3, n_items=12, n_persons=400, quality="high", wrong=0.12)
X, Q = TEST.responses, TEST.q_matrix.rename_axis("item")
REVISE = "revise", "x.csv", "q.csv"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_csv("x.csv")
    Q.to_csv("q.csv")


def printed(result):
    assert result.status == 0, result.err
    return pd.read_csv(io.StringIO(result.out), index_col=0)


def test_the_q_matrix_goes_to_standard_output_and_the_changes_to_standard_error(command):
    result, expected = command(*REVISE, "--probabilities", "p.csv"), qml.QMatrixReviser(Q).fit(X)
    assert_frame_equal(printed(result), expected.q_matrix_)
    assert f"{len(expected.changes_)} of 36 entries changed" in result.err
    assert len(expected.changes_) and all(item in result.err for item in expected.changes_["item"])
    np.testing.assert_allclose(pd.read_csv("p.csv", index_col=0), expected.probabilities_)


@pytest.mark.parametrize("name", ["new/revised.csv", "revised.xlsx"])
def test_out_writes_a_file_that_reads_back(command, name):
    result = command(*REVISE, "--method", "Hull", "--out", name)
    assert (result.status, result.out) == (0, "")
    assert_frame_equal(qml.read_q_matrix(name), qml.QMatrixReviser(Q, "hull").fit(X).q_matrix_)


def test_what_cleaning_sets_aside_keeps_its_place(command):
    responses = X.assign(Item12=1, Extra=0, sex="f")
    responses.iloc[0, :10] = 9
    q = pd.concat([Q.assign(A4=0), pd.DataFrame([[0, 0, 0, 1]], ["Extra"], [*Q.columns, "A4"])])
    responses.to_csv("x.csv")
    q.to_csv("q.csv")
    Path("locked.csv").write_text("item,A1,A4\nItem12,x,\nExtra,,x\n")
    result = command(*REVISE, "--method", "gdi", "--missing", "9", "--locked", "locked.csv")
    expected = q.copy()
    expected.iloc[:11, :3] = qml.QMatrixReviser(Q[:11], "gdi").fit(X[1:]).q_matrix_
    assert_frame_equal(printed(result), expected, check_names=False)
    assert "'Item12', 'Extra'" in result.err and "Persons set aside: 1." in result.err


def test_a_file_locks_entries(command):
    changed = printed(command(*REVISE, "--method", "gdi")) != Q
    item = changed.any(axis=1).idxmax()
    Path("locked.csv").write_text(f"item,A3,A2,A1\n{item.upper()},x,1,x\n")
    revised = printed(command(*REVISE, "--method", "gdi", "--locked", "locked.csv"))
    assert revised.loc[item].equals(Q.loc[item]) and not revised.equals(Q)


def test_the_review_sheet_and_support(command):
    result = command(*REVISE, "--method", "gdi", "--write-review", "sheet.csv", "--support")
    reviser, sheet = qml.QMatrixReviser(Q, "gdi").fit(X), pd.read_csv("sheet.csv")
    assert_frame_equal(printed(result), reviser.q_matrix_)
    columns = ["item", "attribute", "baselines_agreeing", "bic_change"]
    assert_frame_equal(sheet[columns], reviser.review(X)[columns], check_dtype=False)
    assert f"BIC: {reviser.compare(X).loc['bic', 'expert']:,.1f}" in result.err
    assert f"{reviser.support(X)['share_of_errors_found']:.0%} are found" in result.err


def test_names_stay_text(command):
    names = {f"Item{number}": f"={number}+甲" for number in range(1, 13)}
    X.rename(columns=names).to_csv("x.csv")
    Q.rename(names).to_csv("q.csv")
    assert (
        command(*REVISE, "--method", "gdi", "--out", "o.csv", "--write-review", "r.csv").status == 0
    )
    assert qml.read_q_matrix("o.csv").index.tolist() == list(names.values())
    for name in ("o.csv", "r.csv"):
        assert not pd.read_csv(name)["item"].str.startswith("=").any()


def test_one_attribute(command):
    Q.assign(A1=1)[["A1"]].to_csv("q.csv")
    result = command(*REVISE, "--write-review", "sheet.csv", "--support")
    assert printed(result)["A1"].all() and "nothing to revise" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out q.csv", "one of the input files"),
        ("--write-review x.csv", "one of the input files"),
        ("--locked locked.csv --probabilities locked.csv", "one of the input files"),
        ("--out o.csv --write-review ./o.csv", "name of its own"),
        ("--out .", "name of its own"),
        ("--out o.json", ".csv, .tsv or .xlsx"),
        ("--out o.csv --method best", "method must be one of"),
        ("--out o.csv --method q.csv", "cannot be opened as a qml model"),
        ("--out o.csv --method rf-r", "qml train"),
        ("--out o.csv --method gdi --probabilities p.csv", "no probabilities"),
        ("--out o.csv --locked locked.csv", "'Item99', but the Q-matrix has no such item"),
        ("--out o.csv --locked absent.csv", "absent.csv"),
        ("--out o.csv --jobs 0", "n_jobs"),
    ],
)
def test_bad_input_gets_one_message_and_touches_no_file(command, arguments, message, monkeypatch):
    monkeypatch.setenv("QML_MODELS", "no_models")
    Path("locked.csv").write_text("item,A1,A2\nItem99,1,0\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command(*REVISE, *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err and result.err.count("Error:") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_review_sheet_passed_as_to_analyze_is_not_overwritten(command):
    Path("edited.csv").write_text("item,attribute,change,accept\n")
    assert command(*REVISE, "--method", "gdi", "--review", "edited.csv").status == 2
    assert Path("edited.csv").read_text() == "item,attribute,change,accept\n"


def test_without_any_names_the_rows_after_an_item_set_aside_keep_their_places(command):
    X.assign(Item5=1).astype(int).to_csv("x.csv", header=False, index=False)
    Q.to_csv("q.csv", header=False, index=False)
    assert command(*REVISE, "--method", "gdi", "--out", "new.csv").status == 0
    expected = Q.copy()
    expected.update(qml.QMatrixReviser(Q.drop("Item5"), "gdi").fit(X).q_matrix_)
    np.testing.assert_array_equal(qml.read_q_matrix("new.csv"), expected)


def test_edited_review_sheet_is_left_as_it_is(command):
    call = *REVISE, "--method", "gdi", "--write-review", "sheet.csv"
    assert command(*call).status == command(*call).status == 0
    assert not Path("sheet_2.csv").exists()
    written = Path("sheet.csv").read_bytes()
    Path("sheet.csv").write_bytes(written + b"Item1,A1,add,yes\r\n")
    assert "The new one is sheet_2.csv" in command(*call).err
    assert Path("sheet.csv").read_bytes().endswith(b"add,yes\r\n")
    assert Path("sheet_2.csv").read_bytes() == written


@pytest.mark.parametrize("name", ["check", "fit", "revise"])
def test_a_short_command_does_without_the_slowest_imports(name):
    line = [sys.executable, "-X", "importtime", "-m", "qml", name, "x.csv", "q.csv"]
    lines = subprocess.run(line, capture_output=True, check=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "sklearn.base" in imported
    assert not imported & {"skops", "matplotlib"}
