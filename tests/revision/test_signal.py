"""The permutation test of a Q-matrix, and the correlations behind it."""

import numpy as np
import pandas as pd
import pytest

import qml
from qml.revision.correlations import correlate_items
from qml.revision.sample import sample_answers

TEST = qml.simulate(n_attributes=3, n_items=18, density=0.2, distribution="correlated")
X, Q = TEST.responses, TEST.q_matrix
CLEAR = "balance_scale bfi25 icar16 npi40 pie_pilot r_motivation roar_pa sat_subjects ecpe"


def overall(X, q):
    return qml.q_matrix_signal(X, q).loc["overall", "p_value"]


def shuffled(q, seed):
    return q.sample(frac=1, random_state=seed).set_axis(q.index)


@pytest.mark.parametrize("correlation", [-0.4, 0, 0.3, 0.7])
def test_tetrachorics_recover_the_correlation_of_cut_normals(correlation):
    cov = [[1, correlation], [correlation, 1]]
    right = np.random.default_rng(0).multivariate_normal([0.3, -0.6], cov, 30_000) > 0
    found = correlate_items(np.hstack([~right, right], dtype=np.float32))
    assert found.tetrachoric[0, 1] == pytest.approx(correlation, abs=0.04)  # a closed form
    np.testing.assert_allclose(found.ease, [0.3, -0.6], atol=0.02)


def test_each_attribute_that_the_answers_follow_has_a_signal():
    unrelated = np.random.default_rng(0).random(len(Q)) < 0.4
    signal = qml.q_matrix_signal(X, Q.assign(Idle=unrelated.astype(int)))
    assert signal.index.tolist() == ["overall", "A1", "A2", "A3", "Idle"]
    assert signal.columns.tolist() == ["effect", "p_value"]
    assert (signal["p_value"] <= 0.01).tolist() == [True, True, True, True, False]
    assert signal["effect"].abs().max() <= 1


@pytest.mark.parametrize("missing", ["mnar", "booklets"])
def test_it_has_power_and_keeps_its_size_with_missing_answers(missing):
    test = qml.simulate(q=Q, n_persons=600, missing=missing, missing_rate=0.5)
    assert overall(test.responses, Q) <= 0.01
    p_values = np.array([overall(test.responses, shuffled(Q, seed)) for seed in range(100)])
    assert (p_values <= 0.05).mean() <= 0.1 and 0.4 < p_values.mean() < 0.6


def test_the_order_of_the_files_does_not_matter():
    other = qml.q_matrix_signal(X.iloc[::-1, ::-1], Q.iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(other.loc[["overall", *Q.columns]], qml.q_matrix_signal(X, Q))


def test_rows_that_are_all_alike_have_no_signal():
    signal = qml.q_matrix_signal(X.to_numpy(), np.ones((18, 1), int))
    assert signal.to_numpy().tolist() == [[0, 1], [0, 1]]


def test_reverse_keyed_items_are_read_the_right_way_round():
    scores = qml.simulate(q=Q, distribution="correlated", missing_rate=0.1).responses.to_numpy()
    reverse = np.where(np.arange(18) < 2, 1 - scores, scores)
    first, second = (
        sample_answers(np.nan_to_num(each, nan=-1).astype(np.int8), np.random.default_rng(0))
        for each in (scores, reverse)
    )
    np.testing.assert_array_equal(first.codes, second.codes)


@pytest.mark.parametrize("name", CLEAR.split())
def test_real_tests_with_plain_skills_have_a_signal(dataset, name):
    X, q = dataset(name)
    assert overall(X, q) <= 0.01
