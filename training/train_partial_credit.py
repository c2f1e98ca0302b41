"""Learn how the default reviser is corrected for partial credit. Run it after train_default.py."""

import json
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import qml
from qml.parallel import fan_out
from qml.revision.evidence import entry_features
from qml.revision.methods.forest import shipped_forest
from qml.revision.pooling import correction_terms, weights_path
from qml.revision.preparing import prepare

N_TESTS, SEED, RIDGE = 120, 16, 20.0


def in_steps(test, generator):
    """The items of a binary test as steps, up to four in a row, of which a failure ends the run."""
    owners = np.arange(len(test.q_matrix)).repeat(generator.integers(1, 5, len(test.q_matrix)))
    owners = pd.Series(owners[: len(test.q_matrix)] + 1)
    steps = pd.MultiIndex.from_arrays([owners, owners.groupby(owners).cumcount() + 1])
    passed = test.responses.set_axis(steps, axis=1).T.groupby(level=0).cumprod()
    return passed.groupby(level=0).sum().T, test.q_matrix.set_axis(steps)


def example(by_step: bool, seed: np.random.SeedSequence) -> np.ndarray:
    """For each entry of a simulated test: whether it is wrong, its mean log-odds, and the terms."""
    generator = np.random.default_rng(seed)

    def one_of(*values):
        return values[generator.integers(len(values))]

    n_attributes = one_of(3, 4, 5)
    n_items = n_attributes * one_of(4, 5, 6) * (2 if by_step else 1)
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
        max_score=1 if by_step else generator.integers(one_of(1, 2), 6, n_items),
        scoring=one_of("sequential", "graded"),
        random_state=generator,
    )
    X, q = in_steps(test, generator) if by_step else (test.responses, test.q_matrix)
    prepared = prepare(X, q, max_score=5).binary
    with warnings.catch_warnings(action="ignore"):
        log_odds, mastery = shipped_forest().by_cut(list(map(entry_features, prepared.task.cuts())))
    wrong = prepared.arrange(test.q_matrix != test.true_q_matrix).ravel()
    terms = correction_terms(prepared.task, log_odds, mastery)
    return np.column_stack([wrong, log_odds.mean(axis=0), terms])


def loss(weights: np.ndarray, rows: np.ndarray) -> float:
    log_odds = rows[:, 1] + rows[:, 2:] @ weights
    return np.sum(np.logaddexp(0, log_odds) - rows[:, 0] * log_odds) + RIDGE * weights @ weights


if __name__ == "__main__":
    card = {"tests_each": N_TESTS, "seed": SEED}
    for kind, seed in zip(("items", "steps"), np.random.SeedSequence(SEED).spawn(2), strict=True):
        examples = fan_out(partial(example, kind == "steps"), seed.spawn(N_TESTS), label="Tests")
        rows = np.vstack(list(examples))
        weights = minimize(loss, np.zeros(4), (rows,)).x.round(3)
        card[kind] = weights.tolist()
        print(f"{kind}: loss {loss(0 * weights, rows):.0f} → {loss(weights, rows):.0f}")
    weights_path().write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")
