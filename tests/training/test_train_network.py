"""The script that makes the shipped networks."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import qml
from qml.revision.posterior.network import log_odds

jax = pytest.importorskip("jax")
script = runpy.run_path(str(Path(__file__).parents[2] / "training" / "train_network.py"))


@pytest.fixture(scope="module")
def shelves():
    grid = qml.Grid(
        tests=60, n_attributes=3, n_items=12, n_persons=400, quality="high", density=0.2,
        wrong=0.15, error_rule="anywhere",
    )  # fmt: skip
    return [script["fill_shelf"](grid.plan(seed)) for seed in range(2)]


@pytest.fixture(scope="module")
def weights(shelves):
    return script["train_network"](shelves[:1], 100, [0])


def test_a_short_training_finds_errors_in_unseen_tests(shelves, weights):
    *given, wrong = script["draw_batch"](shelves[1], np.random.default_rng(0))
    assert ((log_odds(weights, *given) > 0) != wrong).sum() < 0.6 * wrong.sum()


def test_numpy_computes_what_jax_trained(shelves, weights):
    *given, _ = script["draw_batch"](shelves[1], np.random.default_rng(0))
    np.testing.assert_allclose(
        log_odds(weights, *given), jax.jit(log_odds)(weights, *given), atol=1e-3
    )


def test_only_right_entries_are_locked(shelves):
    generator = np.random.default_rng(0)
    _, q, locked, wrong = zip(
        *(script["draw_batch"](shelves[0], generator) for _ in range(20)), strict=True
    )
    assert np.any(locked) and not np.logical_and(locked, wrong).any()
    assert np.any(q, axis=-1).all()
