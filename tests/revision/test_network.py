"""The posterior that the shipped networks give."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import qml
from qml.revision.correlations import correlate_items
from qml.revision.posterior.ability import fit_one_ability
from qml.revision.posterior.network import weigh_by_networks
from qml.simulation.recovery import calibration_error

GRADED = {
    "distribution": "correlated", "softness": 0.5, "item_model": "dina", "quality": "open",
    "density": 0.25, "most_attributes": 2, "error_rule": "anywhere", "wrong": 0.1,
}  # fmt: skip


def arrays(test):
    scores = test.responses.fillna(-1).to_numpy(np.int8)
    return scores, test.q_matrix.to_numpy(), test.true_q_matrix.to_numpy()


def weigh(scores, q, locked=False):
    answers, locked = (
        np.hstack([scores == 0, scores == 1], dtype="f"),
        np.broadcast_to(locked, q.shape),
    )
    log_odds, _ = weigh_by_networks(correlate_items(answers), fit_one_ability(answers), q, locked)
    return np.abs(q - expit(log_odds) * ~locked)


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000), n_attributes=st.integers(2, 9))
def test_the_order_of_items_and_attributes_does_not_matter(seed, n_attributes):
    scores, q, _ = arrays(qml.simulate(n_attributes=n_attributes, random_state=seed, **GRADED))
    items, attributes = map(np.random.default_rng(seed).permutation, q.shape)
    shuffled = np.ix_(items, attributes)
    np.testing.assert_allclose(
        weigh(scores[:, items], q[shuffled]), weigh(scores, q)[shuffled], atol=1e-3
    )


@pytest.mark.parametrize("n_items", [30, 200, 300])
def test_it_finds_errors_from_the_answers_in_tests_of_any_length(n_items):
    scores, q, truth = arrays(qml.simulate(n_items=n_items, n_persons=2000, **GRADED))
    before = (q != truth).sum()
    assert ((weigh(scores, q) > 0.5) != truth).sum() < before / 3
    assert ((weigh(np.roll(scores, 7, axis=1), q) > 0.5) != truth).sum() > before / 2


def test_its_chances_are_calibrated_on_new_tests():
    chances, truths = [], []
    for test in qml.Grid.read("network").replace(tests=25).plan(seed=1):
        scores, q, truth = arrays(test.simulate())
        chances += weigh(scores, q).ravel().tolist()
        truths += truth.ravel().tolist()
    assert calibration_error(np.array(chances), np.array(truths)) < 0.02


def test_locked_rows_shed_light_on_the_others():
    losses = np.zeros(2)
    for seed in range(20):
        test = qml.simulate(n_items=16, n_persons=500, random_state=seed, **GRADED | {"wrong": 0.2})
        scores, q, truth = arrays(test)
        locked = np.arange(16)[:, None] % 2 == 0
        q = np.where(locked, truth, q)
        free, held = weigh(scores, q), weigh(scores, q, locked)
        losses += [((each - truth)[1::2] ** 2).sum() for each in (free, held)]
    assert losses[1] < losses[0]
