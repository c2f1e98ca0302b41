"""The conditional likelihood of skips, against sums over every set written out."""

from itertools import combinations
from math import comb, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

import qml
from qml.engine.em import run_em
from qml.engine.family import FamilyModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns, binary_codes
from qml.engine.skip_sets import SkipSets
from qml.engine.skipping import SkippingModel, weigh_skips
from qml.engine.structures.saturated import Saturated
from qml.profiles import all_profiles


def weights_of_sets(odds, presented, size):
    sets = combinations(np.flatnonzero(presented), size)
    return {chosen: odds[list(chosen)].prod(axis=0) for chosen in sets}


@given(st.integers(0, 1000), st.integers(1, 7))
def test_sums_and_expected_skips_equal_those_over_every_set(seed, n_items):
    generator = np.random.default_rng(seed)
    presented = generator.random((12, n_items)) < 0.8
    skipped = presented & (generator.random(presented.shape) < 0.5)
    odds = np.exp(3 * generator.normal(size=(n_items, 3)))
    posterior = generator.random((12, 3))
    sets = SkipSets(skipped, presented)
    persons, expected = np.zeros((len(sets.sizes), 3)), np.zeros(odds.shape)
    np.add.at(persons, sets.groups, posterior)
    for person, group in enumerate(sets.groups):
        weights = weights_of_sets(odds, presented[person], skipped[person].sum())
        total = sum(weights.values())
        assert sets.log_totals(odds)[group] == pytest.approx(np.log(total), abs=1e-9)
        for chosen, weight in weights.items():
            expected[list(chosen)] += posterior[person] * weight / total
    assert sets.expected_skips(odds, persons) == pytest.approx(expected, abs=1e-9)


def test_sums_beyond_the_range_of_a_float():
    skipped = (np.arange(1200) < 600)[None]
    totals = SkipSets(skipped, np.ones_like(skipped)).log_totals(np.full((1200, 1), np.e**4))
    assert totals[0, 0] == pytest.approx(log(comb(1200, 600)) + 4 * 600)


def test_a_skip_worked_by_hand():
    # The first class skips the first item at odds of 4 to 1, so with chance .8; the second, .5.
    log_odds = np.log([[4.0, 1.0], [1.0, 1.0]])
    skipped = np.array([[True, False], [False, False], [True, False]])
    presented = np.array([[True, True], [True, True], [True, False]])
    posterior = weigh_skips(np.full((3, 2), 0.5), skipped, presented, log_odds)
    assert posterior[:, 0] == pytest.approx([0.8 / 1.3, 0.5, 0.5])


@pytest.fixture(scope="module")
def fitted():
    settings = {"n_attributes": 2, "n_items": 6, "n_persons": 150, "item_model": "dina"}
    test = qml.simulate(**settings, missing="mixed", missing_rate=0.4)
    scores, q = test.responses.fillna(-1).to_numpy(np.int8, copy=True), test.q_matrix.to_numpy()
    presented = np.ones(scores.shape, dtype=bool)
    presented[:40, 0], scores[:40, 0] = False, -1
    profiles = all_profiles(2)
    items = ItemSet(q, profiles, ["dina"] * 6)
    answers = FamilyModel(Patterns(binary_codes(scores)), items, Saturated(profiles))
    start = answers.start(None)
    joint = SkippingModel(answers, start, presented)
    return joint, run_em(joint, joint.start(None), 1e-8, 5000), scores, presented


def test_the_objective_is_the_likelihood_written_out(fitted):
    joint, solution, scores, presented = fitted
    answering, effects, slopes = joint.split(solution.parameters)
    items, proportions = joint.answers.split(answering)
    factors = joint.answers.measurement.category_probabilities(items)
    odds, total = np.exp(joint.log_odds(solution.parameters)), 0.0
    for row, offer in zip(scores, presented, strict=True):
        skips = tuple(np.flatnonzero(offer & (row < 0)))
        weights = weights_of_sets(odds, offer, len(skips))
        answers = factors[np.arange(6), binary_codes(row)].prod(axis=0)
        total += np.log(proportions @ (answers * weights[skips] / sum(weights.values())))
    assert solution.objective == pytest.approx(total - 0.05 * (effects @ effects + slopes @ slopes))


def test_em_ends_where_the_objective_is_flat_in_effects_and_slopes(fitted):
    joint, solution, *_ = fitted
    answering, *skipping = joint.split(solution.parameters)
    gradient = approx_fprime(
        np.concatenate(skipping), lambda values: joint.step(np.r_[answering, values])[1], 1e-6
    )
    assert solution.converged
    assert np.abs(gradient).max() < 1e-3


def test_a_sampler_is_given_the_joint_models_posterior(fitted):
    joint, solution, *_ = fitted
    answering = joint.split(solution.parameters)[0]
    moved = joint.given_skips(solution.parameters).step(answering)[0]
    np.testing.assert_allclose(moved, answering, atol=1e-6)
    assert abs(joint.answers.step(answering)[0] - answering).max() > 0.01
