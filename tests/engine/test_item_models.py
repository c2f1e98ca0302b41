"""Each item model's M-step, against a general optimiser and cases worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from qml.engine.bounds import BOUND, within_bounds
from qml.engine.items import ITEM_MODELS
from qml.profiles import all_profiles


def maximize(name, right, total, monotone=False, start=None):
    size = len(right).bit_length() - 1
    start = np.full(len(right), 0.5) if start is None else start
    model = ITEM_MODELS[name](np.array([size]), monotone)
    return within_bounds(model.maximize(np.array(right, float), np.array(total, float), start))


def rises(size):
    """One row for each pair of classes that differ in one attribute: upper less lower."""
    classes, identity = all_profiles(size), np.eye(2**size)
    difference = classes[:, None] - classes[None]
    upper, lower = np.nonzero((difference.min(axis=2) >= 0) & (difference.sum(axis=2) == 1))
    return identity[upper] - identity[lower]


@pytest.mark.parametrize(
    ("name", "monotone", "right", "expected"),
    [
        ("gdina", False, [4, 2, 6, 9], [0.4, 0.2, 0.6, 0.9]),
        ("gdina", True, [4, 2, 6, 9], [0.3, 0.3, 0.6, 0.9]),
        ("gdina", True, [5, 2, 9, 7], [0.35, 0.35, 0.8, 0.8]),
        ("dina", False, [4, 2, 6, 9], [0.4, 0.4, 0.4, 0.9]),
        ("dina", True, [4, 5, 6, 1], [0.4, 0.4, 0.4, 0.4]),
        ("dino", False, [4, 3, 6, 9], [0.4, 0.6, 0.6, 0.6]),
        ("acdm", False, [1, 3, 6, 8], [0.1, 0.3, 0.6, 0.8]),
        ("acdm", False, [3, 1, 8, 6], [0.3, 0.1, 0.8, 0.6]),
        ("acdm", True, [3, 1, 8, 6], [0.2, 0.2, 0.7, 0.7]),
        ("llm", False, [2, 5, 5, 8], [0.2, 0.5, 0.5, 0.8]),
        ("rrum", False, [1, 2, 4, 8], [0.1, 0.2, 0.4, 0.8]),
    ],
)
def test_m_step_worked_by_hand(name, monotone, right, expected):
    assert maximize(name, right, [10] * 4, monotone) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("name", ITEM_MODELS)
@given(seed=st.integers(0, 10**6), size=st.integers(1, 5), extreme=st.booleans())
def test_no_feasible_direction_improves_the_m_step(name, monotone, seed, size, extreme):
    generator, model = np.random.default_rng(seed), ITEM_MODELS[name]
    total = generator.gamma(0.5, 100, 2**size) + 1e-3
    rates = generator.random(2**size)
    if extreme:
        rates = np.clip(2 * all_profiles(size).mean(axis=1) - rates, 0, 1)
    start = generator.uniform(0.01, 0.99, 2**size)
    fitted = maximize(name, rates * total, total, monotone, start)

    design, linked = model.design(size), model.link(fitted)
    assert design @ np.linalg.lstsq(design, linked)[0] == pytest.approx(linked, abs=1e-7)
    assert not monotone or (rises(size) @ fitted).min() > -1e-12
    # The likelihood is concave, so its tangent plane bounds what any valid item could gain.
    slope = total * (rates - fitted) / (fitted * (1 - fitted)) * model.link_slope(fitted)
    lowest, highest = model.link(np.array([BOUND, 1 - BOUND]))
    rows = np.vstack([design, -design, -rises(size) @ design * monotone])
    limits = np.r_[[highest] * 2**size, [-lowest] * 2**size, [0] * len(rises(size))]
    best = linprog(-slope @ design, rows, limits, bounds=(None, None))
    assert -best.fun - slope @ linked < 1e-4 * total.sum()


@pytest.mark.parametrize("name", ITEM_MODELS)
def test_jacobian_spans_the_design(name):
    model, probabilities = ITEM_MODELS[name], np.linspace(0.2, 0.9, 8)
    jacobian = model.jacobian(probabilities)
    both = np.hstack([jacobian, model.link_slope(probabilities)[:, None] * model.design(3)])
    assert jacobian.shape[1] == model.count_parameters(3) == np.linalg.matrix_rank(both)
