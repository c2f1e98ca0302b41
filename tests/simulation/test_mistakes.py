"""Mistakes in whole items."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qml
from qml.simulation import misspecify

Q = np.tile([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [1, 1, 0, 1]], (5, 1))
SEEDS = st.integers(0, 1000)


def wrong_rows(rule, seed):
    expert = misspecify(Q, 0.15, np.random.default_rng(seed), rule)
    wrong = (expert != Q).any(axis=1)
    assert wrong.sum() == 3
    return Q[wrong], expert[wrong]


@given(SEEDS)
def test_a_mistagged_item_has_another_items_row(seed):
    assert all(row.tolist() in Q.tolist() for row in wrong_rows("mistag", seed)[1])


@pytest.mark.parametrize(("rule", "n_added"), [("swap", 1), ("forget", 0)])
@given(seed=SEEDS)
def test_one_attribute_is_lost(rule, n_added, seed):
    truth, expert = wrong_rows(rule, seed)
    assert ((expert < truth).sum(axis=1) == 1).all()
    assert ((expert > truth).sum(axis=1) == n_added).all()


@given(SEEDS, st.sampled_from(["mistag", "swap", "forget", "mixed"]), st.integers(4, 8))
def test_no_row_or_column_is_emptied(seed, rule, n_items):
    settings = {"n_items": n_items, "n_persons": 1, "density": 0.1, "wrong": 0.4}
    q = qml.simulate(error_rule=rule, random_state=seed, **settings).q_matrix
    assert q.any(axis=0).all() and q.any(axis=1).all()


@pytest.mark.parametrize("rule", ["mistag", "mixed"])
def test_nothing_is_wrong_unless_asked(rule):
    test = qml.simulate(error_rule=rule, n_persons=1)
    assert test.q_matrix.equals(test.true_q_matrix)


def test_a_blueprint_has_subtests_of_equal_length():
    q = qml.simulate(n_attributes=3, n_items=18, balance=1, n_persons=1).true_q_matrix
    assert q.sum().tolist() == [6, 6, 6] and (q.sum(axis=1) == 1).all()
