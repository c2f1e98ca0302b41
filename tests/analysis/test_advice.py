"""Advice on the list of attributes, and its way through the review sheet."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml
from qml.errors import InputError

QUICK = {"n_init": 1, "diagnosis": "plug_in"}


def sheet_of(*rows):
    return pd.DataFrame(rows, columns=["item", "attribute", "change", "accept"])


@pytest.fixture(scope="module")
def split():
    """The expert has split A3 in two, and wrongly left A1 out of an item."""
    test = qml.simulate(n_attributes=3, n_items=18, identities=2, quality="high")
    truth = test.q_matrix
    q = truth.assign(B=truth["A3"] * ([0, 1] * 9))
    q["A3"] -= q["B"]
    item = q.index[(q["A1"] == 1) & (q["A2"] == 1)][0]
    q.loc[item, "A1"] = 0
    return test.responses, q, truth, qml.analyze(test.responses, q, method="gdi", **QUICK)


def test_advice_comes_first_and_only_the_changes_that_stem_from_it_wait(split):
    _, q, truth, analysis = split
    sheet = analysis.revised.review_sheet
    assert sheet.iloc[0, :5].tolist() == ["", "[A3] [B]", "merge", "no", "advice"]
    used = analysis.model.q_.frame()
    assert_frame_equal(used[["A3", "B"]], q[["A3", "B"]])
    assert used["A1"].equals(truth["A1"])
    assert set(sheet.query("status == 'waiting'")["accept"]) == {"no"}
    assert repr(analysis).index("A3 and B behave as one") < repr(analysis).index("also needs A1")
    highest = analysis.attribute_correlations.nlargest(1, "correlation").iloc[0]
    assert (highest["attribute"], highest["other"]) == ("A3", "B")


def test_a_missing_attribute_is_not_made_up_for_with_other_entries():
    test = qml.simulate(n_attributes=3, n_items=18, quality="high", hidden_attribute=0.4)
    analysis = qml.analyze(test.responses, test.q_matrix, method="wald-ic", **QUICK)
    [items] = analysis.revised.advice.query("suggestion == 'add'")["items"]
    sheet = analysis.revised.review_sheet
    assert (sheet["status"] == "waiting").any()
    assert "Nothing was changed there: decide on the list of skills first." in repr(analysis)
    assert not sheet.query("accept == 'yes'")["item"].isin(items).any()


def test_accepted_advice_lasts_through_the_next_review(split, tmp_path):
    X, q, truth, analysis = split
    sheet = analysis.revised.review_sheet.copy()
    sheet.loc[0, "accept"] = "yes"
    merged = analysis.revised.q_matrix[["A1", "A2"]].assign(**{"A3+B": truth["A3"]})
    for _ in range(2):
        qml.write_table(sheet, tmp_path / "sheet.csv")
        reviewed = qml.analyze(X, q, method=None, review=tmp_path / "sheet.csv", **QUICK)
        assert_frame_equal(reviewed.model.q_.frame(), merged)
        sheet = reviewed.revised.review_sheet
    assert reviewed.revised.advice.empty and "Merge A3 and B" in reviewed.report()


def test_the_expert_s_own_advice_and_entries_under_either_name(split):
    X, q, truth, _ = split
    first, second = truth.index[truth["A3"] == 0][:2]
    sheet = sheet_of(
        ["", "[a3] [B]", "merge", "yes"],
        ["", "[A1] [A3+B]", "prerequisite", "yes"],
        ["[Item1] [Item2] [Item9]", "Reading", "new attribute", "yes"],
        ["", "[A1] [A2]", "merge", "no"],
        [first, "B", "add", "yes"],
        [second, "A3+B", "add", "yes"],
    )
    options = {"locked": [("Item3", "B")], "second_rater": q, "method": None}
    model = qml.analyze(X, q, review=sheet, **options, **QUICK).model
    assert model.structure == [("A1", "A3+B")]
    assert model.q.index[model.q["Reading"] == 1].tolist() == ["Item1", "Item2", "Item9"]
    assert truth.index[model.q["A3+B"] != truth["A3"]].tolist() == [first, second]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["", "A and B", "merge", "yes"], "in brackets"),
        (["", "[A]", "merge", "yes"], "two attributes"),
        (["", "[A] [C]", "merge", "yes"], "'C'"),
        (["[I1] [I99]", "C", "new attribute", "yes"], "I99"),
        (["[I1] [I2]", "B", "new attribute", "yes"], "already has"),
    ],
)
def test_bad_advice_is_refused(X, q, row, message):
    with pytest.raises(InputError, match=message):
        qml.analyze(X, q, review=sheet_of(row))
