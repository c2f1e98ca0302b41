"""Learn when the default reviser holds back. Run it after train_default.py."""

import json
import warnings

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import qml
from qml.arrays import Floats, Integers
from qml.parallel import fan_out
from qml.revision.evidence import entry_features
from qml.revision.methods.forest import shipped_forest
from qml.revision.prepared import PreparedTest
from qml.revision.restraint import warning_signs, weights_path
from qml.simulation import misspecify
from qml.simulation.grid import PlannedTest

SEED, RIDGE = 27, 0.003
MOST_LEANING = 0.12  # the share of items
# The kinds of test that the forests know stand for three each, so that they lose little.
BLOCK_WEIGHTS = dict.fromkeys(["dense", "varied", "weak", "graded"], 3)
LEAST_ERROR = 1 / 3  # holding back matters only for entries that might be changed


def with_idle_attributes(q: Integers, generator: np.random.Generator) -> Integers:
    """A Q-matrix that also lists what leaves no trace in the answers, as formats often do.

    It may keep only some of the attributes that do matter, or none.
    """
    n_items, n_attributes = q.shape
    while True:
        n_kept = generator.choice([n_attributes, generator.integers(n_attributes)])
        n_formats, n_processes = generator.choice([0, 2, 3]), generator.integers(3)
        formats = generator.integers(max(n_formats, 1), size=(n_items, 1)) == np.arange(n_formats)
        processes = generator.random((n_items, n_processes)) < generator.uniform(0.1, 0.5)
        listed = np.hstack([q[:, :n_kept], formats, processes])
        is_valid = listed.any(axis=1).all() and (listed.sum(axis=0) > 1).all()
        if is_valid and listed.shape[1] > max(n_kept, 1):
            return listed


def simulate(planned: PlannedTest) -> tuple[Floats, Integers, Integers]:
    """The responses, the expert's Q-matrix and the true one."""
    test, generator = planned.simulate(), planned.generator()
    expert, truth = test.q_matrix.to_numpy(), test.true_q_matrix.to_numpy()
    if planned.block.startswith("idle"):
        truth = with_idle_attributes(truth, generator)
    elif planned.block == "close":
        # Between skills so close, a slight lean makes an item behave like the other skill's.
        truth = misspecify(truth, generator.uniform(0, MOST_LEANING), generator, "mistag")
    else:
        return test.responses.to_numpy(), expert, truth
    expert = misspecify(truth, planned.settings["wrong"], generator, planned.settings["error_rule"])
    return test.responses.to_numpy(), expert, truth


def suspects(block: str, features: Floats, expert: Integers, truth: Integers) -> Floats:
    """By entry: whether it is wrong, its weight, the forests' probability, and the signs."""
    errors = expit(shipped_forest().log_odds(features)).reshape(expert.shape).clip(1e-4, 1 - 1e-4)
    weights = np.full(expert.shape, BLOCK_WEIGHTS.get(block, 1) / expert.size)
    signs = warning_signs(features, expert, errors).repeat(expert.shape[1], axis=1)
    rows = np.dstack([expert != truth, weights, errors, signs])
    return rows[errors > LEAST_ERROR]


def example(planned: PlannedTest) -> Floats:
    X, expert, truth = simulate(planned)
    with warnings.catch_warnings(action="ignore"):
        test = PreparedTest(X, expert, n_jobs=1)
        features = entry_features(test.task)
    return suspects(planned.block, features, test.task.q, test.arrange(truth))


def loss(weights: Floats, rows: Floats) -> float:
    errors = rows[:, 2] * np.exp(-rows[:, 3:] @ weights)
    likelihoods = np.where(rows[:, 0], errors, 1 - errors)
    return RIDGE * weights @ weights - rows[:, 1] @ np.log(likelihoods)


def learn(examples: list[Floats]) -> None:
    rows, start = np.vstack(examples), np.zeros(2)
    weights = minimize(loss, start, (rows,), bounds=[(0, None)] * 2).x.round(2)
    print(f"loss {loss(start, rows):.1f} → {loss(weights, rows):.1f}")
    card = {"tests": len(examples), "seed": SEED, "weights": weights.tolist()}
    weights_path().write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    learn(list(fan_out(example, qml.Grid.read("restraint").plan(SEED), -1, label="Tests")))
