import tracemalloc

import numpy as np
import pandas as pd
import pytest

import qml
from qml.diagnostics.accuracy import classification_accuracy
from qml.diagnostics.items import item_table
from qml.diagnostics.tables import attribute_table, person_table


def test_person_table_by_hand(by_hand):
    model, X = by_hand()
    X.loc["e"], X.loc["f"] = np.nan, [0, np.nan]
    table = person_table(model, X)
    assert table.index.equals(X.index)
    assert table.loc["b"].to_dict() == pytest.approx(
        {
            "n_answers": 2,
            "add_probability": 0.8,
            "carry_probability": 0.2,
            "add_band": "probably mastered",
            "carry_band": "not mastered",
            "add_mastered": 1,
            "carry_mastered": 0,
            "profile": "10",
            "profile_posterior": 0.64,
            "tie": False,
            "entropy": -2 * (0.8 * np.log(0.8) + 0.2 * np.log(0.2)),
            "remediation": "carry",
            "note": "",
            "add_n_answers": 1,
            "carry_n_answers": 1,
        }
    )
    assert table.loc["e"].dropna().tolist() == [0, "no answers, so no diagnosis", 0, 0]
    assert table.loc["f", ["tie", "remediation"]].tolist() == [True, "add"]
    ordered = person_table(model, X, prerequisites=[("carry", "add")])
    assert ordered.loc["a", "remediation"] == "carry > add"


def test_no_verdict_on_an_attribute_without_answers(by_hand):
    model, X = by_hand([0.49, 0.01, 0.01, 0.49])
    X.loc["e"] = 1, np.nan
    row = person_table(model, X).loc["e"]
    assert row["carry_probability"] == pytest.approx(0.8 * 0.98 + 0.2 * 0.02)
    assert row[["add_n_answers", "carry_n_answers", "add_mastered"]].tolist() == [1, 0, 1]
    assert row[["carry_band", "carry_mastered"]].isna().all()
    assert row["note"] == "No answers on carry: the probability is inferred from other attributes."
    counts = attribute_table(model, X).loc[:, "not_mastered":"not_tested"]
    assert counts["not_tested"].tolist() == [0, 1] and counts.sum(axis=1).tolist() == [5, 5]


def test_no_attribute_s_name_makes_a_column_twice():
    verdicts = ["profile", "tie", "entropy", "note"]
    test = qml.simulate(n_attributes=4, n_persons=100)
    model = qml.GDINA(test.q_matrix.set_axis(verdicts, axis=1)).fit(test.responses)
    assert person_table(model, test.responses).columns.is_unique


def test_a_person_s_row_does_not_depend_on_the_batch(fitted):
    model, X = fitted("simulated_gaps")
    X = X.set_axis(np.arange(len(X)) // 2)
    pd.testing.assert_frame_equal(
        person_table(model, X.iloc[[7]]), person_table(model, X).iloc[[7]]
    )
    assert person_table(model, X.iloc[:2] * np.nan)["n_answers"].tolist() == [0, 0]


def test_attribute_table_sums_up_the_persons(fitted):
    model, X = fitted("simulated_gaps")
    agreement = pd.Series([0.99, 0.8, 0.9], model.q_.attributes)
    table, persons = attribute_table(model, X, agreement=agreement[::-1]), person_table(model, X)
    np.testing.assert_allclose(table["mastery_rate"], model.predict_proba(X).mean())
    np.testing.assert_allclose(table["classified_rate"], persons.filter(like="_mastered").mean())
    assert (
        table["uncertain"].tolist() == (persons.filter(like="_band") == "uncertain").sum().tolist()
    )
    indices = classification_accuracy(model, X).iloc[:-1, :2]
    np.testing.assert_allclose(table[["accuracy", "consistency"]], indices)
    assert table["warnings"].tolist() == ["", "for reference only", ""]


def test_item_table_has_r_s_standard_errors(fitted, reference):
    table, known = item_table(*fitted("simulated")), reference("simulated")["GDINA"]
    ends = np.array([[values[0], values[-1]] for values in known["reduced_class_probabilities"]])
    np.testing.assert_allclose(table[["guess", "slip"]], abs(ends - [0, 1]), atol=1e-4)
    errors = [[values[0], values[-1]] for values in known["standard_errors"]["complete"]]
    np.testing.assert_allclose(table[["guess_se", "slip_se"]], errors, atol=1e-4)


def test_item_flags(by_hand):
    model, X = by_hand()
    model.item_probabilities_ = [np.array([0.35, 0.9]), np.array([0.6, 0.5])]
    assert item_table(model, X)["flags"].tolist() == [
        "not identified",
        "nearly uninformative; not identified",
    ]


def test_arrays_get_numbered_labels():
    test = qml.simulate(n_attributes=1, n_items=6, n_persons=100)
    X = test.responses.to_numpy()
    model = qml.GDINA(test.q_matrix.to_numpy(), n_init=1).fit(X)
    shapes = [len(table(model, X)) for table in (item_table, attribute_table, person_table)]
    assert shapes == [6, 1, 100]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("table", [attribute_table, person_table, classification_accuracy])
def test_the_posteriors_are_never_all_held(table, monkeypatch):
    monkeypatch.setattr("qml.engine.averaging._SWEEPS_A_DRAW", 2)  # they take time, not memory
    test = qml.simulate(n_attributes=11, n_items=12, n_persons=8000, most_attributes=2)
    model = qml.GDINA(test.q_matrix, "dina", n_init=1, max_iter=1).fit(test.responses[:50])
    tracemalloc.start()
    table(model, test.responses)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 2**11 * 8 / 2
