import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")


def listed(q, line, between, header=""):
    skills = {item: between.join(q.columns[row == 1]) for item, row in q.iterrows()}
    return header + "".join(line.format(*pair) + "\n" for pair in skills.items())


@pytest.mark.parametrize(
    ("line", "between", "header"),
    [
        ("{}: {}", ", ", ""),
        ("{}：{}", "、", "Form B\n"),
        ("{},{}", ",", ""),
        ("{},{}", ";", "item,skills\n"),
        ("{},{}", "/", "item,skills\n"),
        ("{},{}", " ", "item,skills\n"),
        ("{},{}", "|", "Aufgabe,Fertigkeit\n"),
        ('{},"{}"', ", ", ""),
        ("{}\t{}", "~~", "Problem\tKC (Default)\n"),
        ("{0},What is {0}?,{1},2", ";", "题号,题目内容,知识点,分值\n"),
        ("{},\"['{}']\"", "', '", "item_id,tags\n"),
    ],
)
def test_lists_of_skills(q, save, line, between, header):
    pd.testing.assert_frame_equal(qml.read_q_matrix(save(listed(q, line, between, header))), q)


@pytest.mark.parametrize("header", [False, ["item", "skill"], ["Aufgabe", "Fertigkeit"]])
@pytest.mark.parametrize("names", [["add", "borrow, twice", "carry"], ["0", "1", "2"]])
def test_pairs_of_item_and_skill(q, save, header, names):
    q.columns = names
    entries = q.stack()
    text = entries.index[entries == 1].to_frame().to_csv(index=False, header=header)
    pd.testing.assert_frame_equal(qml.read_q_matrix(save(text)), q)


def test_skill_codes_come_in_order_of_number(save):
    q = qml.read_q_matrix(save("item,skill\nQ1,10\nQ2,2 10\nQ3,1\nQ4,2\n"))
    assert list(q) == ["1", "2", "10"] and q.loc["Q2"].tolist() == [0, 1, 1]


def test_unknown_entries_are_no_list_of_skills(q, save):
    with pytest.raises(InputError, match="must hold only 0 and 1"):
        qml.read_q_matrix(save(q.replace({0: "F", 1: "T"}).to_csv()))


@pytest.mark.parametrize(
    "column",
    [
        {"Points": 1},
        {"分值": [1, 2] * 6},
        {"Punkte": [2, 3] * 6},
        {"Key": "A"},
        {"p": 0.4},
        {"volume": ""},
    ],
    ids=str,
)
@pytest.mark.parametrize("zero", [0, ""])
def test_column_that_is_no_attribute_is_left_out(q, save, column, zero):
    with pytest.warns(DataWarning, match=f"{next(iter(column))}.* left out"):
        found = qml.read_q_matrix(save(q.replace(0, zero).assign(**column).to_csv()))
    pd.testing.assert_frame_equal(found, q)


def test_attribute_called_points_is_kept(q, save):
    q = q.rename(columns={"carry": "Points"})
    pd.testing.assert_frame_equal(qml.read_q_matrix(save(q.to_csv())), q)


@pytest.mark.parametrize("row", ["Total,6,6,6", "Anzahl,6,6,6", ",Adds up,Borrows,Carries"])
def test_row_that_is_no_item_is_left_out(q, save, row):
    with pytest.warns(DataWarning, match="left out"):
        pd.testing.assert_frame_equal(qml.read_q_matrix(save(f"{q.to_csv()}{row}\n")), q)


def test_row_for_every_entry(q, save):
    text = q.rename_axis(columns="skill").stack().rename("needed").to_csv()
    pd.testing.assert_frame_equal(qml.read_q_matrix(save(text)), q)


def test_column_of_q_vectors(q, save):
    text = q.astype(str).sum(axis=1).rename("q").to_csv()
    np.testing.assert_array_equal(qml.read_q_matrix(save(text)), q)


def test_q_matrix_is_found_among_other_sheets(X, q, save):
    path = save({"Sheet1": [["By", "two teachers"], ["Date", "May"]], "Answers": X, "Tags": q})
    with pytest.warns(DataWarning, match="'Tags' was read"):
        pd.testing.assert_frame_equal(qml.read_q_matrix(path, items=X.columns), q)
    with pytest.warns(DataWarning, match="'Answers' was read"):
        np.testing.assert_array_equal(qml.read_responses(path), X)


def test_merged_ticks_count_in_every_cell(save):
    rows = [["Form B"], ["item", "a", "b", "c"], ["E1", "x"], ["E2"], ["E3", None, "x"]]
    q = qml.read_q_matrix(save({"Q": rows}, merged=["A1:D1", "B3:B4", "C5:D5"]))
    assert q.to_numpy().tolist() == [[1, 0, 0], [1, 0, 0], [0, 1, 1]]


def test_tick_by_a_formula_without_a_result_is_not_a_blank(save):
    with pytest.raises(InputError, match="formula"):
        qml.read_q_matrix(save({"Q": [["item", "a", "b"], ["E1", "x", "=B2"], ["E2", None, "x"]]}))
