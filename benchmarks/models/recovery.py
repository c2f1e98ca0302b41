"""How well the G-DINA family recovers known parameters, and how often its intervals cover them.

Run as ``python -m benchmarks models.recovery``.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.markdown import print_table
from qml.profiles import all_profiles
from qml.simulation import random_q_matrix
from qml.simulation.items import ITEM_SHAPES

N_TESTS = 100
COVERAGE_CASES: list[tuple[str, dict[str, Any], float]] = [
    *((name, {"item_model": name}, 0) for name in ITEM_SHAPES),
    ("gdina, 20% missing", {}, 0.2),
    ("dina, independent", {"item_model": "dina", "structure": "independent"}, 0),
    ("dina, higher_order", {"item_model": "dina", "structure": "higher_order"}, 0),
    ("gdina, A1 before A2", {"structure": [("A1", "A2")]}, 0),
]


def dina_errors(generator: np.random.Generator) -> dict[str, float]:
    """K=4, 20 items, 1,000 persons, guesses and slips from .05 to .20, mastery rates of .6."""
    q = random_q_matrix(20, 4, generator, most_attributes=3)
    guess, slip = generator.uniform(0.05, 0.2, (2, 20))
    profiles = generator.random((1000, 4)) < 0.6
    chances = np.where(profiles @ q.T == q.sum(axis=1), 1 - slip, guess)
    model = qml.GDINA(q, "dina").fit(generator.random(chances.shape) < chances)
    return {
        "Guess": np.abs(model.item_parameters_["guess"] - guess).mean(),
        "Slip": np.abs(model.item_parameters_["slip"] - slip).mean(),
        "Mastery rate": np.abs(model.class_proportions_ @ all_profiles(4) - 0.6).mean(),
    }


def coverage(options: dict[str, Any], missing_rate: float) -> dict[str, str]:
    """The truth is a model fitted to a large simulated test; each sample has 2,000 persons."""
    design = {"n_persons": 20_000, "most_attributes": 3, "identities": 2}
    item_model = options.get("item_model", "gdina")
    test = qml.simulate(item_model=item_model, distribution="higher_order", **design)
    truth = qml.GDINA(test.q_matrix, **options).fit(test.responses)
    true_tables = truth.parameter_tables(test.responses)
    generator, covered = np.random.default_rng(1), []
    for _ in range(N_TESTS):
        X, _ = truth.sample(2000, generator)
        X = X.mask(generator.random(X.shape) < missing_rate)
        tables = qml.GDINA(test.q_matrix, **options).fit(X).parameter_tables(X)
        pairs = zip(true_tables, tables, strict=True)
        covered.append(
            [true["estimate"].between(own["lower"], own["upper"]).mean() for true, own in pairs]
        )
    rates = zip(true_tables._fields, np.mean(covered, axis=0), strict=True)
    return {name: f"{rate:.1%}" for name, rate in rates}


def choices(n_persons: int) -> Iterator[dict[str, Any]]:
    """The share of items with two or three attributes for which a rule names the true model."""
    for rule in ("bic", "wald"):
        row: dict[str, Any] = {"Persons": f"{n_persons:,}", "Rule": rule}
        for name in ITEM_SHAPES:
            right = []
            for seed in range(10):
                settings = {"n_persons": n_persons, "most_attributes": 3, "quality": "good"}
                test = qml.simulate(item_model=name, random_state=seed, **settings)
                chosen = np.array(qml.GDINA(test.q_matrix, rule).fit(test.responses).item_models_)
                right.extend(chosen[test.q_matrix.sum(axis=1) > 1] == name)
            row[name] = f"{np.mean(right):.0%}"
        yield row


def main() -> None:
    generator = np.random.default_rng(0)
    errors = pd.DataFrame([dina_errors(generator) for _ in range(N_TESTS)])
    summaries = errors.agg(["mean", "max"]).map("{:.3f}".format)
    print_table(summaries.reset_index(names="Absolute error").to_dict("records"))
    print_table([{"Model": name, **coverage(*case)} for name, *case in COVERAGE_CASES])
    print_table([row for n_persons in (500, 2000) for row in choices(n_persons)])


if __name__ == "__main__":
    main()
