import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, norm

import qml
from qml.simulation import misspecify, random_q_matrix
from qml.simulation.items import ITEM_SHAPES


@given(
    st.integers(2, 6),
    st.integers(0, 2),
    st.sampled_from([0, 0.15, 0.3]),
    st.sampled_from(["split", "anywhere", "uniform"]),
    st.integers(0, 1000),
)
def test_q_matrices_have_their_identities_and_errors(n_attributes, identities, wrong, rule, seed):
    generator = np.random.default_rng(seed)
    truth = random_q_matrix(20, n_attributes, generator, identities=identities)
    expert = misspecify(truth, wrong, generator, rule)
    assert (truth[truth.sum(axis=1) == 1].sum(axis=0) >= identities).all()
    assert (expert != truth).sum() == round(20 * n_attributes * wrong)
    for q in (truth, expert):
        assert q.any(axis=0).all() and q.any(axis=1).all()


def test_mvn_attributes_have_the_published_rates_and_correlation():
    profiles = qml.simulate(n_persons=40_000, n_items=4, distribution="mvn").profiles
    rates = profiles.mean().sort_values()
    np.testing.assert_allclose(rates, [0.2, 0.4, 0.6, 0.8], atol=0.01)
    both = multivariate_normal.cdf(norm.ppf([0.2, 0.4]), cov=[[1, 0.5], [0.5, 1]])
    assert profiles[rates.index[:2]].all(axis=1).mean() == pytest.approx(both, abs=0.01)


@pytest.mark.parametrize("item_model", ITEM_SHAPES)
def test_items_are_monotone_between_the_ends_of_their_quality(item_model):
    test = qml.simulate(q=np.ones((3, 3)), item_model=item_model, quality="low")
    by_profile = test.chances.groupby([column for _, column in test.profiles.items()]).first()
    cube = by_profile.to_numpy().reshape(2, 2, 2, 3)
    assert all((np.diff(cube, axis=axis) >= -1e-12).all() for axis in range(3))
    assert (abs(cube[0, 0, 0] - 0.3) <= 0.1).all() and (abs(cube[1, 1, 1] - 0.7) <= 0.1).all()


def test_guess_and_slip_are_the_means_of_the_items():
    chances = qml.simulate(n_items=200, n_persons=200, guess=0.45, slip=0.04).chances
    assert chances.min().mean() == pytest.approx(0.45, abs=0.015)
    assert chances.max().mean() == pytest.approx(0.96, abs=0.01)


def test_recovery_of_a_revision_worked_by_hand():
    truth, expert = [[1, 0], [0, 1], [1, 1]], [[1, 1], [0, 1], [1, 0]]
    rates = qml.q_recovery(truth, expert, [[1, 0], [1, 1], [1, 0]])
    expected = {"qrr": 4 / 6, "tpr": 3 / 4, "tnr": 1 / 2, "osr": 1 / 6, "usr": 1 / 6, "vrr": 1 / 3}
    assert rates.to_dict() == pytest.approx(expected)


def test_the_command_writes_what_the_function_draws(command, tmp_path):
    arguments = "--attributes", 3, "--persons", 50, "--wrong", 0.1, "--set", "missing_rate=.2"
    assert command("simulate", "--out", tmp_path, *arguments, "--seed", 4).status == 0
    test = qml.simulate(n_attributes=3, n_persons=50, wrong=0.1, missing_rate=0.2, random_state=4)
    np.testing.assert_array_equal(qml.read_responses(tmp_path / "responses.csv"), test.responses)
    for name in ("q_matrix", "true_q_matrix", "profiles"):
        written = pd.read_csv(tmp_path / f"{name}.csv", index_col=0)
        np.testing.assert_array_equal(written, getattr(test, name))


def test_the_command_never_writes_over_responses(command, tmp_path):
    (tmp_path / "responses.csv").write_text("mine")
    assert command("simulate", "--out", tmp_path).status == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("setting", ["quality=best", "q=3", "wrong", "n_items=2", "wrong=nan"])
def test_the_command_names_a_bad_setting(command, tmp_path, setting):
    result = command("simulate", "--out", tmp_path, "--set", setting)
    assert result.status == 2 and setting.split("=")[0] in result.err


def test_a_size_that_contradicts_the_q_matrix_is_refused():
    with pytest.raises(qml.InputError, match="n_items is 9, but q has 3"):
        qml.simulate(q=np.eye(3), n_items=9)
