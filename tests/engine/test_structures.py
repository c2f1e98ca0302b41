"""Every attribute structure, against its own proportions."""

import numpy as np
import pytest

from qml.engine.structures import STRUCTURES
from qml.engine.structures.prerequisites import permitted_profiles
from qml.profiles import all_profiles, profile_index, profile_labels

PROFILES = all_profiles(4)


@pytest.fixture(params=STRUCTURES)
def structure(request):
    return STRUCTURES[request.param](PROFILES)


@pytest.fixture
def truth(structure):
    return structure.start(np.random.default_rng(0))


def test_m_steps_recover_the_parameters_from_their_proportions(structure, truth):
    shares, parameters = structure.proportions(truth), structure.start(None)
    assert shares.sum() == pytest.approx(1)
    for _ in range(12):
        parameters = structure.maximize(500 * shares, parameters)
    np.testing.assert_allclose(parameters, truth, atol=1e-6)


def test_derivatives_equal_differences(structure, truth):
    derivatives = structure.differentiate(truth, np.eye(len(PROFILES)))
    assert derivatives.shape == (len(PROFILES), structure.n_parameters)
    assert len(structure.names(list("abcd"))) == len(truth)
    for move, derivative in zip(1e-6 * structure.jacobian().T, derivatives.T, strict=True):
        difference = structure.proportions(truth + move) - structure.proportions(truth - move)
        np.testing.assert_allclose(difference / 2e-6, derivative, atol=1e-7)


def test_reordering_attributes_keeps_the_distribution(structure, truth):
    columns = np.array([2, 0, 3, 1])
    shares = structure.proportions(structure.reorder(truth, columns))
    expected = structure.proportions(truth)
    np.testing.assert_allclose(shares[profile_index(PROFILES[:, columns])], expected)


def test_slopes_stop_at_their_bound():
    structure = STRUCTURES["higher_order"](PROFILES)
    parameters, all_or_none = structure.start(None), np.ptp(PROFILES, axis=1) == 0
    for _ in range(20):
        parameters = structure.maximize(100.0 * all_or_none, parameters)
    np.testing.assert_allclose(parameters, [5] * 4 + [0] * 4, atol=1e-6)


def test_permitted_profiles_worked_by_hand():
    profiles = permitted_profiles(3, np.array([[0, 1], [0, 2]]))
    assert profile_labels(profiles) == ["000", "100", "110", "101", "111"]


def test_a_sample_of_many_classes_steers_to_the_same_curves():
    structure = STRUCTURES["higher_order"](all_profiles(14))
    truth, parameters = structure.start(np.random.default_rng(0)), structure.start(None)
    for _ in range(15):
        parameters = structure.maximize(500 * structure.proportions(truth), parameters)
    np.testing.assert_allclose(parameters, truth, atol=1e-5)
