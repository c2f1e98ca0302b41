"""Simulated persons, items and errors follow the rules that their settings name."""

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

import qml
from qml.profiles import all_profiles
from qml.simulation import misspecify, random_q_matrix
from qml.simulation.items import ITEM_SHAPES


def profiles(distribution, **settings):
    test = qml.simulate(n_persons=30_000, n_items=4, distribution=distribution, **settings)
    return test.profiles.to_numpy()


def by_class(item_model):
    """The chances at 00, 10, 01 and 11."""
    return ITEM_SHAPES[item_model](all_profiles(2), 0.2, 0.9, np.random.default_rng(0))


def test_uniform_profiles_are_equally_common():
    shares = np.bincount(profiles("uniform") @ [1, 2, 4, 8]) / 30_000
    np.testing.assert_allclose(shares, np.full(16, 1 / 16), atol=0.005)


def test_higher_order_rates_and_pairs_equal_their_integrals():
    abilities = norm.ppf((np.arange(2000) + 0.5) / 2000)[:, None]
    chances = expit(1.5 * abilities + [-1.5, -0.5, 0.5, 1.5])
    expected = chances.T @ chances / 2000
    np.fill_diagonal(expected, chances.mean(axis=0))
    mastery = profiles("higher_order")
    mastery = mastery[:, mastery.mean(axis=0).argsort()]
    np.testing.assert_allclose(mastery.T @ mastery / 30_000, expected, atol=0.01)


def test_correlated_attributes_agree_as_often_as_two_normals_share_a_sign():
    mastery = profiles("correlated", correlation=0.8)
    agreement = (mastery[:, 0] == mastery[:, 1]).mean()
    assert agreement == pytest.approx(0.5 + np.arcsin(0.8) / np.pi, abs=0.01)


def test_in_a_hierarchy_one_attribute_comes_before_all():
    mastery = profiles("hierarchy")
    assert (mastery[:, [mastery.mean(axis=0).argmax()]] >= mastery).all()


def test_dina_and_dino_by_hand():
    assert by_class("dina").tolist() == [0.2, 0.2, 0.2, 0.9]
    assert by_class("dino").tolist() == [0.2, 0.9, 0.9, 0.9]


@pytest.mark.parametrize(("item_model", "link"), [("acdm", abs), ("llm", logit), ("rrum", np.log)])
def test_additive_items_have_no_interaction_on_their_link(item_model, link):
    assert link(by_class(item_model)) @ [1, -1, -1, 1] == pytest.approx(0, abs=1e-12)


def test_answers_follow_the_true_q_matrix_and_their_chances():
    test = qml.simulate(n_persons=20_000, n_items=8, item_model="dina", wrong=0.2)
    for item, needed in test.true_q_matrix.iterrows():
        able = (test.profiles >= needed).all(axis=1)
        chances = test.chances[item].groupby(able)
        assert chances.nunique().tolist() == [1, 1]
        np.testing.assert_allclose(
            test.responses[item].groupby(able).mean(), chances.min(), atol=0.04
        )


@pytest.mark.parametrize(
    "misfit",
    [
        *("softness", "general_ability", "dependence", "hidden_attribute"),
        *("nuisance", "leakage", "careless"),
    ],
)
def test_misfit_parts_persons_with_the_same_profile(misfit):
    def spread(**settings):
        test = qml.simulate(n_attributes=2, n_items=10, n_persons=400, **settings)
        return test.chances.groupby(test.profiles @ [1, 2]).std().to_numpy().mean()

    assert spread() < 1e-9 and spread(**{misfit: 0.5}) > 0.03


def test_random_rows_are_drawn_from_all_vectors_alike_or_within_the_cap():
    generator = np.random.default_rng(0)
    q = random_q_matrix(15_000, 4, generator, identities=0)
    shares = np.bincount(q @ [1, 2, 4, 8]) / len(q)
    np.testing.assert_allclose(shares, [0] + [1 / 15] * 15, atol=0.007)
    assert random_q_matrix(200, 8, generator, most_attributes=2).sum(axis=1).max() == 2


def test_repetition_is_the_share_of_rows_that_are_not_new():
    generator = np.random.default_rng(0)
    q = random_q_matrix(400, 16, generator, identities=0, most_attributes=16, repetition=0.7)
    assert len(np.unique(q, axis=0)) / 400 == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("facets", [1, 2])
def test_each_facet_gives_nearly_every_row_one_attribute(facets):
    for generator in np.random.default_rng(0).spawn(10):
        q = random_q_matrix(300, 6, generator, identities=0, facets=facets)
        groups = all_profiles(6)[all_profiles(6).sum(axis=1) > 1]
        best = (q @ groups.T == 1).mean(axis=0).max()
        assert best > 0.7  # independent attributes reach about a half


def test_affinity_is_the_spread_of_the_log_odds_ratio():
    ratios = []
    for generator in np.random.default_rng(0).spawn(150):
        q = random_q_matrix(4000, 3, generator, identities=0, affinity=0.8)
        counts = np.bincount(q[q[:, 2] == 1, :2] @ [1, 2], minlength=4) + 0.5
        ratios.append(np.log(counts) @ [1, -1, -1, 1])
    assert np.std(ratios) == pytest.approx(0.8, rel=0.15)


def test_proficiency_is_the_probit_of_the_share_of_masters():
    assert profiles("uniform", proficiency=0.7).mean() == pytest.approx(norm.cdf(0.7), abs=0.01)


@pytest.mark.parametrize("relief", [0, 0.5])
def test_graded_items_without_spread_have_the_ease_that_their_relief_gives(relief):
    test = qml.simulate(
        q=[[1, 0], [0, 1], [1, 1]], n_persons=30_000, item_model="dina", guess=0, slip=0,
        softness=1, demand_spread=0, relief=relief,
    )  # fmt: skip
    both = norm.cdf(relief / np.sqrt(2)) ** 2
    np.testing.assert_allclose(test.chances.mean(), [0.5, 0.5, both], atol=0.01)


def test_burden_takes_a_toll_for_each_attribute_from_an_items_logit():
    plain, burdened = (qml.simulate(n_attributes=16, n_items=60, burden=at) for at in (0, 0.5))
    drops = (logit(plain.chances) - logit(burdened.chances)).mean()
    needs = plain.true_q_matrix - plain.true_q_matrix.mean()
    tolls = np.linalg.lstsq(needs, drops)[0]
    np.testing.assert_allclose(needs @ tolls, drops, atol=1e-6)
    assert tolls.min() > 0 and tolls.mean() == pytest.approx(0.5, abs=0.3)


def test_leakage_is_the_spread_that_it_adds_to_a_logit():
    plain, leaky = (qml.simulate(n_items=300, n_persons=500, leakage=at) for at in (0, 0.8))
    added = logit(leaky.chances) - logit(plain.chances)
    assert added.var().mean() == pytest.approx(0.8**2, rel=0.15)


def test_nuisance_is_the_spread_that_it_adds_to_a_logit():
    test = qml.simulate(n_attributes=1, n_items=300, n_persons=500, nuisance=0.8)
    masters = logit(test.chances[test.profiles.iloc[:, 0] == 1])
    assert masters.var().mean() == pytest.approx(0.8**2, rel=0.15)


@pytest.mark.parametrize(
    ("rule", "share_lost"), [("split", 0.5), ("anywhere", 0.25), ("uniform", 0.24)]
)
def test_each_error_rule_takes_its_share_of_ones(rule, share_lost):
    generator, q = np.random.default_rng(0), np.tile(np.eye(4, dtype=int), (4, 2))
    lost = [(misspecify(q, 0.1, generator, rule) < q).sum() for _ in range(200)]
    assert np.mean(lost) / 12 == pytest.approx(share_lost, abs=0.05)


def test_uniform_errors_pass_over_a_one_that_cannot_be_spared():
    generator, q = np.random.default_rng(0), np.array([[1, 0], [0, 1], [1, 1]])
    flipped = np.mean([misspecify(q, 1 / 6, generator, "uniform") != q for _ in range(2000)], 0)
    np.testing.assert_allclose(flipped, [[0, 0.25], [0.25, 0], [0.25, 0.25]], atol=0.03)


def test_the_seed_decides_the_test():
    first, again, other = (qml.simulate(n_persons=20, wrong=0.1, random_state=s) for s in (1, 1, 2))
    assert all(table.equals(getattr(again, name)) for name, table in vars(first).items())
    assert not first.responses.equals(other.responses)
