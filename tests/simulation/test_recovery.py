"""The recovery rates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qml


@given(st.integers(0, 1000))
def test_the_rates_add_up(seed):
    truth, expert, revised = np.random.default_rng(seed).integers(2, size=(3, 12, 4))
    rates, wrong = qml.q_recovery(truth, expert, revised), (truth != expert).mean()
    assert rates["qrr"] == pytest.approx(1 - rates["osr"] - rates["usr"])
    assert rates["qrr"] == pytest.approx((1 - wrong) * rates["tpr"] + wrong * rates["tnr"])
    assert rates["vrr"] <= rates["qrr"]


def test_too_many_ones_are_told_from_too_few():
    truth = np.eye(2)
    rates = qml.q_recovery(truth, truth, [[1, 1], [0, 1]])
    assert rates.drop("tnr").tolist() == [0.75, 0.75, 0.25, 0, 0.5]
    assert np.isnan(rates["tnr"])


def test_labelled_tables_are_matched_by_name():
    test = qml.simulate(n_persons=10, wrong=0.25)
    rates = qml.q_recovery(test.true_q_matrix, test.q_matrix[::-1], test.q_matrix.iloc[:, ::-1])
    assert rates[["qrr", "tpr", "tnr"]].tolist() == [0.75, 1, 0]


def test_profiles_by_hand_where_no_diagnosis_is_not_right():
    truth = pd.DataFrame([[1, 0], [1, 1], [0, 0], [0, 1]], list("abcd"))
    diagnosis = pd.DataFrame([[1, 0], [1, 0], [0, 0], [np.nan, np.nan]], list("abcd"))
    assert qml.profile_recovery(truth, diagnosis[::-1]).to_dict() == {"pmr": 0.5, "mmr": 5 / 8}


def test_another_shape_is_refused():
    with pytest.raises(qml.InputError, match=r"shape \(2, 2\)"):
        qml.q_recovery(np.eye(2), np.eye(2), np.ones((1, 2)))


def test_names_match_as_they_do_in_a_fit():
    test = qml.simulate(n_persons=30)
    q, profiles = test.q_matrix, test.profiles
    respelled = q.rename(index=str.lower, columns=str.lower).iloc[::-1, ::-1]
    assert qml.q_recovery(q, q, respelled)["qrr"] == 1
    assert qml.profile_recovery(profiles, profiles.rename(index=str)[::-1])["pmr"] == 1
