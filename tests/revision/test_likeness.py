"""The likeness posterior, against direct calculation and cases that are plain to see."""

import numpy as np
import pytest
from scipy.stats import norm

from qml.profiles import all_profiles
from qml.revision.posterior import likeness
from qml.revision.posterior.correlations import beyond_ability

SIMPLE = np.repeat(np.eye(3, dtype=np.int8), 8, axis=0)


def weigh(q, locked=None, skill=0.1):
    """On the noisy correlations of a test whose true Q-matrix is `SIMPLE`."""
    generator = np.random.default_rng(0)
    noise = generator.normal(0, 0.015, (24, 24))
    residuals = beyond_ability(0.3 + skill * SIMPLE @ SIMPLE.T + noise + noise.T)
    locked = np.zeros(q.shape, bool) if locked is None else locked
    return likeness.weigh_likeness(residuals, generator.normal(size=24), q, locked)


def with_errors():
    q = SIMPLE.copy()
    q[0], q[9], q[20] = [1, 1, 0], [0, 0, 1], [1, 0, 1]
    return q


def test_one_general_factor_leaves_nothing():
    loadings = np.linspace(0.3, 0.8, 12)
    np.testing.assert_allclose(beyond_ability(np.outer(loadings, loadings)), 0, atol=1e-3)


def test_items_take_the_rows_of_those_that_they_are_like():
    found = weigh(with_errors())
    assert ((found.probabilities > 0.5) == SIMPLE).all()
    assert found.suspicion > 0 > weigh(SIMPLE).suspicion


def test_correlations_that_are_only_noise_change_nothing():
    found = weigh(SIMPLE, skill=0)
    assert ((found.probabilities > 0.5) == SIMPLE).all()
    assert found.support < 0.2 < 1 < weigh(SIMPLE).support


def test_a_locked_entry_stays():
    locked = np.zeros(SIMPLE.shape, bool)
    locked[0, 1] = True
    assert weigh(with_errors(), locked).probabilities[0, 1] == pytest.approx(1)


def test_an_item_is_predicted_by_a_ridge_regression_on_the_others():
    generator = np.random.default_rng(0)
    rows = generator.integers(2, size=(10, 3)).astype(float)
    values = generator.normal(size=10)
    found = likeness._log_fits(rows[:, None], rows, values[:, None], np.array([0.5]))[0, 0]

    centred = rows - rows.mean(axis=0)
    covariance = np.eye(10) + 0.5 * centred @ centred.T
    inverse = np.linalg.inv(covariance[1:, 1:])
    noise = (values[1:] @ inverse @ values[1:] + 2) / 11
    mean = covariance[0, 1:] @ inverse @ values[1:]
    variance = noise * (covariance[0, 0] - covariance[0, 1:] @ inverse @ covariance[0, 1:])
    assert found == pytest.approx(norm(mean, variance**0.5).logpdf(values[0]) - norm.logpdf(0))


def test_the_prior_has_the_weight_of_the_other_rows_and_of_the_fresh_ones():
    chances = np.random.default_rng(0).dirichlet(np.ones(16), 9)
    vectors, kinds = np.tile(all_profiles(4) * 1.0, (9, 1, 1)), np.tile(np.arange(16), (9, 1))
    priors = likeness._log_priors(vectors, kinds, chances, chances @ all_profiles(4))
    np.testing.assert_allclose(np.exp(priors).sum(axis=1), 8 + likeness._FRESH_ROWS)
