import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

import qml
from qml.diagnostics.accuracy import classification_accuracy
from qml.diagnostics.bootstrap import bootstrap_consistency
from qml.diagnostics.classification import classify
from qml.diagnostics.mastery import check_mastery_rates, mastery_bands, remediation_order
from qml.engine import patterns
from qml.errors import DataWarning


def test_the_three_methods_by_hand(by_hand):
    # For a person with both right, the posterior of 00, 10, 01, 11 is in the ratio 20:18:14:16.
    model, X = by_hand(np.array([20, 4.5, 3.5, 1]) / 29)
    verdicts = {method: classify(model, X, method).loc["d"].tolist() for method in ("map", "mle")}
    assert verdicts == {"map": [0, 0, False], "mle": [1, 1, False]}
    assert classify(model, X).loc["d", ["carry", "tie"]].tolist() == [0, True]  # 34 of 68 for add


@pytest.mark.parametrize("method", ["marginal", "map", "mle"])
def test_ties_are_flagged_and_silence_gets_no_diagnosis(by_hand, method):
    X = pd.DataFrame({"x": [1, 1, np.nan], "y": [1, np.nan, np.nan]}, index=["z", "z", "a"])
    table = classify(by_hand()[0], X, method)
    assert table.index.equals(X.index)
    assert table["tie"].tolist() == [False, True, False]
    np.testing.assert_array_equal(table[["add", "carry"]], [[1, 1], [1, 0], [np.nan, np.nan]])


def test_classify_agrees_with_the_estimator(fitted):
    model, X = fitted("simulated")
    pd.testing.assert_frame_equal(classify(model, X).iloc[:, :-1], model.predict(X))
    pd.testing.assert_frame_equal(classify(model, X, "map").iloc[:, :-1], model.predict_profile(X))
    with pytest.raises(qml.InputError, match="'eap'"):
        classify(model, X, "eap")


@pytest.mark.parametrize("name", ["ecpe", "probability", "simulated"])
@pytest.mark.parametrize("item_model", ["gdina", "dina"])
def test_accuracy_agrees_with_r_gdina(fitted, reference, name, item_model):
    known = reference(name)[item_model.upper()]["accuracy"]
    table = classification_accuracy(*fitted(name, item_model), "map")
    assert table["accuracy"].tolist() == pytest.approx(
        [*known["attribute"], known["pattern"]], abs=1e-4
    )


@pytest.mark.parametrize("block_cells", [2**20, 100])
def test_indices_agree_with_r_cdm_in_blocks_of_any_size(fitted, monkeypatch, block_cells):
    # R also counts the one person who answered no item of an attribute.
    monkeypatch.setattr("qml.diagnostics.sample.answers_by_attribute", lambda X, q: X * 0 @ q + 1)
    monkeypatch.setattr(patterns, "_BLOCK_CELLS", block_cells)
    model, X = fitted("simulated_gaps", "dina")
    known = {  # CDM 8.3.14, cdm.est.class.accuracy
        "map": [[0.916405, 0.841978, 0.909651, 0.708961], [0.847478, 0.739918, 0.83598, 0.534315]],
        "mle": [[0.916356, 0.840694, 0.909648, 0.707023], [0.846836, 0.733937, 0.836021, 0.52678]],
    }
    for method, values in known.items():
        table = classification_accuracy(model, X, method)
        np.testing.assert_allclose(table[["accuracy", "consistency"]].T, values, atol=1e-5)


def test_indices_by_hand(by_hand):
    table = classification_accuracy(*by_hand())
    certainty = 1 + 0.8 * np.log2(0.8) + 0.2 * np.log2(0.2)
    np.testing.assert_allclose(table.loc["add"], [0.8, 0.68, certainty])
    np.testing.assert_allclose(table.loc["whole profile"], [0.8**2, 0.68**2, certainty])


def test_bands_at_their_edges():
    bands = mastery_bands([[0.399, 0.4, 0.599, 0.6, 0.85, 0.851, np.nan]]).iloc[0]
    middle = ["uncertain"] * 2 + ["probably mastered"] * 2
    assert bands.iloc[:-1].tolist() == ["not mastered", *middle, "mastered"]
    assert pd.isna(bands.iloc[-1])


@pytest.mark.parametrize("mastery", [[[55, 80]], [["high"]], [0.2, 0.3], np.empty((0, 2))])
def test_only_a_table_of_probabilities_has_bands(mastery):
    with pytest.raises(qml.InputError, match="probabilities"):
        mastery_bands(mastery)


def test_remediation_by_hand():
    mastery = pd.DataFrame(
        [[0.1, 0.5, 0.3, 0.7], [0.9] * 4, [np.nan] * 4, [0.1, 0.9, 0.5, 0.3]], columns=list("abcd")
    )
    plans = remediation_order(mastery).fillna("none")
    assert plans.tolist() == ["a > c > b", "", "none", "a > d > c"]
    plans = remediation_order(mastery, [("b", "a"), ("C", "d")])
    assert plans[[0, 3]].tolist() == ["b > a > c", "a > c > d"]
    assert remediation_order([[0.9] * 299 + [0.1]]).tolist() == ["A300"]


@given(
    st.lists(st.floats(0, 1), min_size=5, max_size=5),
    st.lists(st.sets(st.integers(1, 5), min_size=2, max_size=2), max_size=6),
)
def test_remediation_holds_what_needs_work_with_prerequisites_first(mastery, links):
    pairs = [(f"A{max(link)}", f"A{min(link)}") for link in links]
    plan = remediation_order([mastery], pairs)[0].replace(">", "").split()
    assert sorted(plan) == [f"A{place}" for place, value in enumerate(mastery, 1) if value < 0.6]
    assert all(
        plan.index(one) < plan.index(other) for one, other in pairs if {one, other} <= set(plan)
    )


@pytest.mark.parametrize(
    ("pairs", "words"),
    [([("A1", "A2"), ("A2", "A1")], "circle"), ([("A1", "A9")], "A9"), (("A1", "A2"), "pair")],
)
def test_bad_prerequisites_are_named(pairs, words):
    with pytest.raises(qml.InputError, match=words):
        remediation_order([[0.1, 0.2]], pairs)


def test_extreme_mastery_rates(by_hand):
    assert check_mastery_rates(by_hand()[0]).empty
    found = check_mastery_rates(by_hand([0.03, 0.94, 0.01, 0.02])[0])
    assert found["mastery_rate"].to_dict() == pytest.approx({"add": 0.96, "carry": 0.03})
    assert "3.0%" in found.loc["carry", "reason"]


def test_bootstrap_is_seeded_and_tells_firm_from_shaky():
    def agreement(n_jobs=None, **settings):
        test = qml.simulate(n_attributes=3, n_items=12, **settings)
        model = qml.GDINA(test.q_matrix, n_init=1).fit(test.responses)
        with parallel_config(backend="threading"):
            return bootstrap_consistency(model, test.responses, 5, n_jobs=n_jobs)

    firm, shaky = agreement(quality="high"), agreement(quality="low", n_persons=100)
    assert firm.min() > 0.93 and shaky["whole profile"] < 0.85
    pd.testing.assert_series_equal(firm, agreement(2, quality="high"))


@pytest.mark.filterwarnings("error")
def test_bootstrap_survives_a_rarely_answered_item():
    test = qml.simulate(n_attributes=2, n_items=10, n_persons=200)
    X = test.responses.copy()
    X.iloc[1:, -1] = np.nan
    with pytest.warns(DataWarning, match="are the same"):
        model = qml.GDINA(test.q_matrix, n_init=1, missing="ignore").fit(X)
    assert bootstrap_consistency(model, X, 8).between(0.7, 1).all()
