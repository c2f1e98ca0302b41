import numpy as np
import pandas as pd
import pytest

import qml
from qml.cleaning import cleaner
from qml.data import administration
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import match_responses

Q = validate_q_matrix(pd.DataFrame({"add": [1, 1, 1]}, ["x", "y", "z"]))
X = pd.DataFrame(
    {"z": [1, np.nan, np.nan], "name": list("LMN"), "x": [0, 1, np.nan], "y": [1, 0, np.nan]},
    ["a", "b", "c"],
)
GIVEN = pd.DataFrame({"y": True, "z": [True, False, True], "x": True}, X.index)


def test_everything_is_matched_and_taken_together():
    data = match_responses(X, Q, [2, 3, 4], GIVEN, groups=["f", "m", "f"], weight_kind="counts")
    assert data.scores.tolist() == [[0, 1, 1], [1, 0, -1], [-1, -1, -1]]
    assert (data.frequencies.tolist(), data.size) == ([2, 3, 0], 5)
    one = data.take(np.array([1]))
    assert (one.persons[0], one.weights[0], one.groups[0]) == ("b", 3, "m")
    assert one.administered.tolist() == [[True, True, False]]
    assert one.person_columns.to_dict() == {"name": {"b": "M"}}


def test_it_is_matched_again_only_for_other_items():
    data = match_responses(X, Q, [2, 3, 4], GIVEN, weight_kind="counts")
    assert match_responses(data, Q.with_entries(Q.entries)) is data
    other = match_responses(data, validate_q_matrix(Q.frame().loc[["z", "x"]]))
    assert other.scores[1].tolist() == [-1, 1]
    assert other.administered[1].tolist() == [False, True]
    assert other.weights.tolist() == [2, 3, 4]
    with pytest.raises(qml.InputError, match="must be 0, 1"):
        match_responses(match_responses(X.assign(x=2), Q, max_score=2), Q)
    with pytest.raises(qml.InputError, match=r"groups must have shape \(3,\)"):
        match_responses(data, Q, groups=["f"])


@pytest.mark.parametrize("as_arrays", [False, True])
def test_cleaned_data_fits_as_its_parts_do(as_arrays):
    test = qml.simulate(n_attributes=3, n_items=12, missing="mnar", missing_rate=0.3)
    X, q = test.responses.assign(Item1=1).fillna({"Item12": 7}), test.q_matrix
    X.iloc[:5, 2:] = np.nan
    X, q = (X.to_numpy(), q.to_numpy()) if as_arrays else (X, q)
    cleaned = qml.clean(X, q, not_administered_codes=[7])
    parts = {"sample_weight": cleaned.sample_weight, "administered": cleaned.administered}
    whole, apart = qml.GDINA(cleaned.q_matrix), qml.GDINA(cleaned.q_matrix)
    assert whole.fit(cleaned.data).missing_ == "informative"
    np.testing.assert_array_equal(
        whole.predict_proba(cleaned.data),
        apart.fit(cleaned.responses, **parts).predict_proba(
            cleaned.responses, administered=cleaned.administered
        ),
    )


def test_a_reviser_takes_the_cleaned_data():
    test = qml.simulate(n_attributes=3, n_items=9, n_persons=200, wrong=0.1)
    X, data = test.responses, qml.clean(test.responses, test.q_matrix).data
    whole, plain = (qml.QMatrixReviser(test.q_matrix, "gdi").fit(one) for one in (data, X))
    pd.testing.assert_frame_equal(whole.review(data, []), plain.review(X, []))
    pd.testing.assert_frame_equal(whole.compare(data), plain.compare(X))


def test_an_analysis_looks_for_booklets_once(monkeypatch):
    calls, find = [], administration.find_booklets
    for module in (administration, cleaner):
        monkeypatch.setattr(module, "find_booklets", lambda seen: calls.append(1) or find(seen))
    test = qml.simulate(n_attributes=3, n_items=12, n_persons=300, missing_rate=0.1)
    X = test.responses.copy()
    X.iloc[::2, 3:7] = np.nan
    analysis = qml.analyze(X, test.q_matrix, method=None)
    assert analysis.gaps.by_item["not_given_or_reached"].iloc[3:7].tolist() == [150] * 4
    assert len(calls) == 1
