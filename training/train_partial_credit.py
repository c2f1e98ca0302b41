"""Learn how the default reviser pools its cuts of partial credit. Run it after train_default.py."""

import json
import warnings

import numpy as np
from scipy.optimize import minimize

import qml
from qml.parallel import fan_out
from qml.revision.cuts import pooling_terms, weights_path
from qml.revision.evidence import entry_features
from qml.revision.methods.forest import shipped_forest
from qml.revision.preparing import prepare

N_TESTS, SEED, RIDGE = 160, 16, 20.0


def example(seed: np.random.SeedSequence) -> np.ndarray:
    """For each entry of a simulated test: whether it is wrong, its mean log-odds, and the terms."""
    generator = np.random.default_rng(seed)

    def one_of(*values):
        return values[generator.integers(len(values))]

    n_attributes = one_of(3, 4, 5)
    n_items = n_attributes * one_of(4, 5, 6)
    test = qml.simulate(
        n_attributes=n_attributes,
        n_items=n_items,
        n_persons=one_of(150, 300, 600, 1200),
        item_model="mixed",
        quality=one_of("low", "medium", "good"),
        distribution=one_of("uniform", "higher_order"),
        softness=one_of(0, 0, 0.5),
        general_ability=one_of(0, 0, 0.6),
        wrong=one_of(0, 0, 0.05, 0.1, 0.2),
        error_rule=one_of("mixed", "mistag", "uniform"),
        max_score=generator.integers(one_of(1, 2), 6, n_items),
        scoring=one_of("sequential", "graded"),
        random_state=generator,
    )
    prepared = prepare(test.responses, test.q_matrix, max_score=5).binary
    with warnings.catch_warnings(action="ignore"):
        tables = map(entry_features, prepared.task.cuts())
        log_odds = np.array(list(map(shipped_forest().log_odds, tables)))
    wrong = prepared.arrange(test.q_matrix != test.true_q_matrix).ravel()
    terms = pooling_terms(log_odds, prepared.task.categories)
    return np.column_stack([wrong, log_odds.mean(axis=0), terms])


def loss(weights: np.ndarray, rows: np.ndarray) -> float:
    log_odds = rows[:, 1] + rows[:, 2:] @ weights
    return np.sum(np.logaddexp(0, log_odds) - rows[:, 0] * log_odds) + RIDGE * weights @ weights


if __name__ == "__main__":
    seeds = np.random.SeedSequence(SEED).spawn(N_TESTS)
    rows = np.vstack(list(fan_out(example, seeds, label="Tests")))
    weights = minimize(loss, np.zeros(3), (rows,)).x.round(3)
    card = {"weights": weights.tolist(), "tests": N_TESTS, "entries": len(rows), "seed": SEED}
    weights_path().write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")
    print(card, loss(0 * weights, rows), loss(weights, rows))
