import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qml
from qml.engine.measurement.nida import NoisyInputs
from qml.profiles import all_profiles
from qml.simulation.other_models import simulate_nida

Q = np.tile(all_profiles(3)[1:], (3, 1))


def test_probabilities_worked_by_hand():
    items = NoisyInputs(np.array([[1, 1], [0, 1]]), all_profiles(2))
    success = np.array([0.2, 0.9, 0.3, 0.75])
    by_class = [[0.2 * 0.3, 0.9 * 0.3, 0.2 * 0.75, 0.9 * 0.75], [0.3, 0.3, 0.75, 0.75]]
    np.testing.assert_allclose(items.category_probabilities(success)[:, 1], by_class)


@given(st.integers(0, 10_000), st.sampled_from([0.0, 0.5, 0.95]))
def test_the_m_step_never_goes_downhill(seed, emptiness):
    generator, items = np.random.default_rng(seed), NoisyInputs(Q[:7], all_profiles(3))
    counts = generator.gamma(0.5, 50, (7, 3, 8)) * (generator.random((7, 3, 8)) >= emptiness)
    success = generator.choice([1e-4, 0.2, 0.7, 1 - 1e-4], 6)
    log_likelihoods = []
    for _ in range(10):
        log_likelihoods.append((counts * np.log(items.category_probabilities(success))).sum())
        success = items.maximize(counts, success)
    assert np.diff(log_likelihoods).min() > -1e-6


def test_is_rrum_with_tied_parameters():
    responses = simulate_nida(Q, errors=(0.2, 0.3)).responses
    nida, rrum = qml.NIDA(Q, "saturated").fit(responses), qml.GDINA(Q, "rrum").fit(responses)
    assert (nida.n_parameters_, rrum.n_parameters_) == (6 + 7, 57 + 7)
    assert 0 < 2 * (rrum.log_likelihood_ - nida.log_likelihood_) < 88  # chi-square at .001


def test_faultless_answers_reach_the_bounds():
    test = simulate_nida(Q, errors=(0, 0), n_persons=200)
    model = qml.NIDA(Q).fit(test.responses)
    assert model.converged_
    np.testing.assert_allclose(model.guess_slip_, 1e-4, atol=1e-4)
    assert model.predict(test.responses).equals(test.profiles)


@pytest.mark.parametrize(
    ("distribution", "structure"), [("uniform", "uniform"), ("mvn", "higher_order")]
)
def test_the_structure_is_chosen_to_suit_the_profiles(distribution, structure):
    responses = simulate_nida(Q, distribution=distribution).responses
    assert qml.NIDA(Q).fit(responses).structure_ == structure
