"""Plain arguments are checked alike wherever they are taken."""

from numbers import Integral, Real

import numpy as np
import pytest

import qml
from qml.arguments import require_choice, require_jobs, require_number, require_share

TEST = qml.simulate(n_attributes=2, n_items=8, n_persons=200, missing="booklets", missing_rate=0.2)
X, Q = TEST.responses, TEST.q_matrix

# A check, the values that it takes, and those that it refuses.
CHECKS = {
    "whole": (
        lambda value: require_number("n", value, Integral, 1, 5),
        [1, np.int8(5)],
        [0, 6, 2.0],
    ),
    "real": (lambda value: require_number("n", value, Real, 0), [0, 1e300], [-0.1, np.inf, None]),
    "share": (lambda value: require_share("n", value), [np.float32(0.5)], [0, 1, None]),
    "capped share": (lambda value: require_share("n", value, highest=0.5), [0.5], [0, 0.51]),
    "choice": (lambda value: require_choice("n", value, ["a", None]), ["a", None], ["A", 0]),
    "jobs": (require_jobs, [None, -1, 2], [0, 1.5]),
}

SEEDED = {
    "simulate": lambda seed: qml.simulate(n_persons=20, random_state=seed).responses,
    "simulate_nida": lambda seed: qml.simulate_nida(Q, n_persons=20, random_state=seed).responses,
    "sample": lambda seed: qml.GDINA(Q).fit(X).sample(20, seed)[0],
    "bootstrap": lambda seed: qml.bootstrap_consistency(
        qml.GDINA(Q).fit(X), X, 2, random_state=seed
    ),
}


@pytest.mark.parametrize(("check", "good", "bad"), CHECKS.values(), ids=CHECKS)
def test_each_check_takes_its_range_and_nothing_else(check, good, bad):
    for value in good:
        check(value)
    for value in [*bad, True, np.nan, "1", ["a"], np.ones(2)]:
        with pytest.raises(qml.InputError, match=r"^n\w* must be"):
            check(value)


@pytest.mark.parametrize("draw", SEEDED.values(), ids=SEEDED)
def test_a_random_state_is_taken_as_in_scikit_learn_or_named(draw):
    assert draw(np.random.RandomState(1)).equals(draw(np.random.RandomState(1)))
    for seed in (-1, "one", 0.5):
        with pytest.raises(qml.InputError, match="random_state"):
            draw(seed)


@pytest.mark.parametrize(
    "model",
    [
        qml.GDINA(Q),
        qml.NIDA(Q, "saturated"),
        qml.PolytomousDINA(Q),
        qml.MultiStrategyDINA([Q, Q.assign(A1=1)]),
        qml.MixDINA([Q, Q.assign(A1=1)], "saturated", n_init=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_model_takes_the_items_administered(model):
    model.fit(X, administered=X.notna())
    declared = qml.bootstrap_consistency(model, X, 1, administered=X.notna())
    np.testing.assert_allclose(declared, qml.bootstrap_consistency(model, X, 1))
