import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")


def with_row(table, label, cells, at):
    row = pd.DataFrame([cells], [label], list(table)[-12:], dtype=object)
    return pd.concat([table[:at].astype(object), row, table[at:].astype(object)]).rename_axis(
        table.index.name
    )


@pytest.mark.parametrize("at", [0, 40])
@pytest.mark.parametrize("label", ["Points Possible", "Max", "Out of", "Full marks", "满分"])
def test_full_marks_are_no_person(X, save, label, at):
    with pytest.warns(DataWarning, match=label):
        assert qml.read_responses(save(with_row(X, label, [1] * 12, at).to_csv())).shape == X.shape


@pytest.mark.parametrize("at", [0, 20, 40])
@pytest.mark.parametrize("label", ["Klassenschnitt", ""])
@pytest.mark.parametrize(
    "cells", [lambda X: X.mean().round(2), lambda X: X.sum(), lambda X: "What is " + X.columns]
)
@pytest.mark.parametrize("has_ids", [True, False])
def test_rows_are_known_by_what_they_hold(X, save, cells, label, at, has_ids):
    text = with_row(X, label, list(cells(X)), at).to_csv(index=has_ids)
    with pytest.warns(DataWarning, match="left out"):
        np.testing.assert_array_equal(qml.read_responses(save(text)), X)


@pytest.mark.parametrize(("label", "cells"), [("Wert", [2, 3] * 6), ("", ["Response"] * 12)])
def test_first_row_of_points_or_units_is_no_person(X, save, label, cells):
    with pytest.warns(DataWarning, match="left out"):
        assert qml.read_responses(save(with_row(X, label, cells, 0).to_csv())).shape == X.shape


def test_full_marks_above_the_header(X, save):
    np.testing.assert_array_equal(
        qml.read_responses(save("Max" + ",1" * 12 + "\n" + X.to_csv())), X
    )


def test_top_pupil_with_rare_partial_credit_is_a_person(X, save):
    assert len(qml.read_responses(save(with_row(X, "p99", [2, 3] * 6, 40).to_csv()))) == 41


def test_full_marks_under_any_name_lack_what_persons_have(X, save):
    table = with_row(X.assign(name="Li")[["name", *X]], "Punktzahl", [1] * 12, 0)
    with pytest.warns(DataWarning, match="Punktzahl"):
        assert qml.read_responses(save(table.to_csv())).index.equals(X.index)


@pytest.mark.parametrize("name", ["Max", "Key", "Mark", "Nan"])
def test_perfect_pupil_of_such_a_name_is_a_person(X, save, name):
    X.iloc[0] = 1
    table = X.assign(name=[name, *"N" + X.index[1:]])[["name", *X]]
    assert qml.read_responses(save(table.to_csv()))["name"].equals(table["name"])


@pytest.mark.parametrize("code", ["absent", 99])
def test_absent_pupil_is_a_person(X, q, save, code):
    table = qml.read_responses(save(with_row(X, "p99", [code] * 12, 40).to_csv()))
    with pytest.raises(InputError, match=f"--missing {code}"):
        qml.clean(table, q)


@pytest.mark.parametrize(
    ("headings", "ids"),
    [
        (["Surname", "Timestamp", "E-mail"], "E-mail"),
        (["Class", "Zeit", "Schüler"], "Schüler"),
        (["Subject", "序号", "您的学号："], "您的学号："),
    ],
)
def test_the_id_is_a_column_that_identifies(X, save, headings, ids):
    second = range(1, 41) if "序号" in headings else [f"3/4/2025 10:{n:02}" for n in range(40)]
    own = pd.DataFrame(dict(zip(headings, (["Li", "Wu"] * 20, second, X.index), strict=True)))
    table = qml.read_responses(save(own.join(X.reset_index(drop=True)).to_csv(index=False)))
    assert table.index.name == ids and table.index.tolist() == X.index.tolist()


def test_declared_codes_leave_a_class_alone(X, save):
    table = qml.read_responses(save(X.assign(**{"class": 9}).to_csv()), missing_codes=[9])
    assert set(table["class"]) == {9}


def test_other_columns_reach_new_diagnoses_under_names_of_their_own(X, q):
    model = qml.GDINA(q, "dina").fit(X)
    table = qml.diagnose(model, X.assign(sex="f", note="late").set_axis(["same"] * 40))
    assert table.columns[-2] == "sex" and set(table["note (input)"]) == {"late"}


def test_sheets_with_the_same_persons_ask_which(X, save):
    path = save({"before": X, "after": 1 - X})
    with pytest.raises(InputError, match="--sheet NAME"):
        qml.read_responses(path)
    with pytest.warns(DataWarning, match="repeated"):
        assert len(qml.read_responses(path, sheet="all")) == 80


def test_padding_below_a_table_without_ids_is_no_persons(X, save):
    with pytest.warns(DataWarning, match="50 below the table left out"):
        assert len(qml.read_responses(save(X.to_csv(index=False) + ("," * 11 + "\n") * 50))) == 40
