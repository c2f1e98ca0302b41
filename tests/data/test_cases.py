"""Invented files in the shape of real exports, each of which must give its clean file's result."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qml

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
CALLS = pd.read_csv(CASES / "cases.csv", keep_default_na=False).to_numpy().tolist()
REMEDIES = {
    "datashop_student_step": "--long 'Anon Student Id,Step Name,First Attempt' "
    "--right correct --wrong hint,incorrect",
    "items_in_rows": "--transposed",
}
WITHOUT_IDS = ("data.dat q.csv", "data_bare.dat q.csv")


@pytest.fixture
def fit(command, tmp_path_factory, monkeypatch):
    def fit(case, arguments, name="fit"):
        monkeypatch.chdir(CASES / case)
        out = tmp_path_factory.mktemp("out")
        result = command(name, *shlex.split(arguments), "--out", out)
        result.table = lambda name: pd.read_csv(out / f"{name}.csv", dtype=str, index_col=0)
        result.folder = out
        return result

    return fit


def chances(result):
    assert result.status == 0, result.err
    return result.table("mastery").filter(like="_probability").astype(float)


@pytest.mark.parametrize(("case", "arguments", "remedy"), CALLS)
def test_export_gives_the_diagnoses_of_the_clean_files(fit, case, arguments, remedy):
    expected = chances(fit(case, "clean_responses.csv clean_q_matrix.csv"))
    result = fit(case, arguments)
    if case in REMEDIES:
        assert result.status == 2 and remedy in result.err
        result = fit(case, f"{arguments} {REMEDIES[case]}")
    found = chances(result)
    assert len(found) == len(expected)
    found = found if arguments in WITHOUT_IDS else found.loc[expected.index]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "ids", "others"),
    [
        ("responses.csv q_matrix.csv", "Name", ["Class"]),
        ("google.csv q_matrix.csv", "Email Address", ["Name", "Timestamp", "Score"]),
        ("moodle.csv moodle_q.csv", "ID number", ["Last name", "First name", "Email address"]),
    ],
)
def test_names_go_with_their_persons(fit, arguments, ids, others):
    mastery = fit("names_lost", arguments).table("mastery")
    source = pd.read_csv(CASES / "names_lost" / arguments.split()[0], dtype=str, index_col=ids)
    pd.testing.assert_frame_equal(mastery[others], source[others])


def test_names_reach_the_workbook_and_the_report(fit):
    folder = fit("names_lost", "moodle.csv moodle_q.csv --method none", "analyze").folder
    row = pd.read_excel(folder / "results.xlsx", "mastery", dtype=str).iloc[199]
    page = (folder / "report.html").read_text("utf-8")
    for text in ("9199", "Fam49", "Name199", "s199@x.org"):
        assert text in row.tolist() and f'"{text}"' in page


def test_row_of_points_is_no_pupil(fit):
    assert len(chances(fit("points_row", "responses.csv q_matrix.csv"))) == 200


@pytest.mark.parametrize("arguments", ["item_texts.csv q_ticks.csv", "qualtrics.csv q_matrix.csv"])
def test_rows_of_item_texts_are_no_pupils(fit, arguments):
    expected = chances(fit("names_lost", "responses.csv q_matrix.csv"))
    np.testing.assert_allclose(chances(fit("extra_header_rows", arguments)), expected, atol=1e-6)


def test_sheet_for_each_class(fit):
    mastery = fit("sheet_per_class", "classes.xlsx q_matrix.csv").table("mastery")
    assert mastery["sheet"].tolist() == ["7A"] * 100 + ["7B"] * 100
    assert len(chances(fit("sheet_per_class", "classes.xlsx q_matrix.csv --sheet 7B"))) == 100


def read(case, responses="responses.csv", q="q.csv"):
    return qml.read_responses(CASES / case / responses), qml.read_q_matrix(CASES / case / q)


def warnings_of(analysis):
    return " ".join(str(found) for found in analysis.findings if found.level == "warning")


def test_items_that_the_q_matrix_lacks_are_a_finding():
    analysis = qml.analyze(*read("short_q", q="q_matrix.csv"), method=None)
    assert "lacks what looks like 5 items: 'I11'" in warnings_of(analysis)


def test_none_as_the_right_answer():
    folder = CASES / "key_none"
    expected = pd.read_csv(folder / "responses.csv", keep_default_na=False)["I02"] == "None"
    scored = qml.read_responses(folder / "responses.csv", key=folder / "key.csv")
    cleaned = qml.clean(*read("key_none", q="q_matrix.csv"), key=folder / "key.csv")
    assert scored["I02"].tolist() == cleaned.responses["I02"].tolist() == expected.tolist()


def test_trailing_zeros_are_found_and_can_be_taken_as_not_reached(fit):
    X, q = read("trailing_zeros")
    assert "--trailing-zeros 4" in warnings_of(qml.analyze(X, q, method=None))
    cleaned = qml.clean(X, q, trailing_zeros=4)
    unreached = read("trailing_zeros", "clean_responses.csv")[0].isna()[X.any(axis=1)]
    assert not cleaned.administered.loc[unreached.index].to_numpy()[unreached].any()
    assert cleaned.responses.sum().equals(X.sum()) and "last items" not in set(cleaned.log["gate"])
    assert "Warning: " in fit("trailing_zeros", "responses.csv q.csv").out
    assert "zeros" not in fit("trailing_zeros", "responses.csv q.csv --trailing-zeros 4").out


def test_last_person_without_answers_or_id_keeps_a_row(fit):
    found = chances(fit("last_row_empty", "responses.csv q.csv"))
    expected = chances(fit("last_row_empty", "clean_responses.csv clean_q_matrix.csv"))
    pd.testing.assert_frame_equal(found, expected, check_names=False)


def test_pairs_that_never_meet_are_counted(fit):
    seen = read("pairs_left_out")[0].notna().to_numpy(dtype=int)
    statistics = fit("pairs_left_out", "responses.csv q.csv").table("fit_statistics")["value"]
    assert float(statistics["pairs_left_out"]) == (seen.T @ seen == 0).sum() / 2 == 16


def test_blank_wald_tests_have_their_reason(fit):
    options = "--model wald --prerequisite ratio,angle --prerequisite angle,graph"
    choice = fit("wald_blank_cells", f"responses.csv q.csv {options}").table("item_choice")
    blanks = choice.drop(columns="reason").isna().stack()
    assert blanks.any()
    assert all(model in choice.loc[item, "reason"] for item, model in blanks.index[blanks])
