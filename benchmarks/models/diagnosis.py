"""How often a diagnosis is right, and whether its probabilities mean what they say.

python -m benchmarks models.diagnosis [classes] [sizes] [seeds] [subsamples] [others]

``classes`` needs Rscript with cdmTools.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

import qml
from benchmarks.inputs import SHARED, read_test
from benchmarks.markdown import print_table, rate
from benchmarks.timing import run_r
from qml.simulation.recovery import calibration_error
from qml.simulation.simulate import SimulatedTest

Rows = Iterator[dict[str, Any]]

FIRST_SEED = 1000
DISTRIBUTIONS = ("uniform", "higher_order", "uneven", "hierarchy")


def judge(tests: list[SimulatedTest], diagnosis: str) -> tuple[float, float, float]:
    """The share right and the calibration error over all the tests, and the seconds for one."""
    started, found = time.process_time(), []
    for test in tests:
        model = qml.GDINA(test.q_matrix, diagnosis=diagnosis).fit(test.responses)
        found.append(model.predict_proba(test.responses))
    seconds = (time.process_time() - started) / len(tests)
    stated, truth = np.vstack(found), np.vstack([test.profiles for test in tests])
    answered = ~np.isnan(stated[:, 0])
    stated, truth = stated[answered], truth[answered]
    return np.mean((stated > 0.5) == truth), calibration_error(stated, truth), seconds


def in_r(tests: list[SimulatedTest]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        for case, test in enumerate(tests):
            parts = {"responses": test.responses, "q": test.q_matrix, "profiles": test.profiles}
            for name, table in parts.items():
                np.savetxt(f"{folder}/{case}_{name}", table, "%d")
        return list(map(float, run_r(__file__, folder, len(tests)).split()))


def classes() -> Rows:
    design = {"n_attributes": 4, "n_items": 16, "item_model": "mixed", "quality": "good"}
    judge([qml.simulate(n_persons=30, **design)], "auto")  # loads the compiled code
    for n_persons, n_tests in ((30, 100), (100, 50), (300, 30)):
        seeds = range(FIRST_SEED, FIRST_SEED + n_tests)
        tests = [qml.simulate(n_persons=n_persons, random_state=seed, **design) for seed in seeds]
        row: dict[str, Any] = {"Persons": n_persons, "Tests": n_tests}
        for diagnosis in ("plug_in", "auto"):
            right, error, seconds = judge(tests, diagnosis)
            row[f'`"{diagnosis}"`'] = f"{rate(right)} / {rate(error)}"
        found = [qml.GNPC(t.q_matrix).fit(t.responses).predict(t.responses) for t in tests]
        row["`GNPC`"] = rate(np.mean(np.vstack(found) == np.vstack([t.profiles for t in tests])))
        row["R's GNPC"], row["R's RDINA"] = map(rate, in_r(tests))
        yield row | {'Seconds, `"auto"`': f"{seconds:.2f}"}


def sizes() -> Rows:
    """How far the stated share of right verdicts lies above the true one."""
    design = {"most_attributes": 3, "item_model": "mixed", "missing_rate": [0, 0.25]}
    models = {way: qml.GDINA(None, diagnosis=way) for way in ("plug_in", "auto")}
    for n_persons in (15, 60, 250, 1000, 5000):
        row = {"Persons": f"{n_persons:,}"}
        for size in (2, 4, 8):
            shape = {"n_persons": n_persons, "n_attributes": size, "n_items": 4 * size + 4}
            repeats = max(1, 1500 // (n_persons * size))
            grid = qml.Grid(**design, **shape, distribution=DISTRIBUTIONS, replications=repeats)
            means = qml.run_study(grid, models, seed=FIRST_SEED).summary()
            before, after = map(rate, means["stated"] - means["mmr"])
            row[f"{size} attributes"] = f"{before} → {after} ({len(grid)})"
        yield row


def seeds() -> Rows:
    X, q = read_test(SHARED / "data" / "fractions")
    for diagnosis in ("plug_in", "auto"):
        started = time.process_time()
        fits = [(X, seed) for seed in range(10, 14)] + [(X.iloc[1:], 10)]
        models = [qml.GDINA(q, diagnosis=diagnosis, random_state=seed).fit(x) for x, seed in fits]
        *by_seed, without = (model.predict_proba(X).to_numpy() for model in models)
        moved = [np.mean(abs(a - b).max(axis=1) > 0.3) for a, b in combinations(by_seed, 2)]
        yield {
            "`diagnosis`": f'`"{diagnosis}"`',
            "Another seed": f"{min(moved):.1%} to {max(moved):.1%}",
            "One person left out": f"{np.mean(abs(without - by_seed[0]).max(axis=1) > 0.3):.1%}",
            "Seconds": f"{(time.process_time() - started) / len(fits):.1f}",
        }


def subsamples() -> Rows:
    """The verdicts on 30 persons fitted alone that agree with the whole's, plug-in and default."""
    for name in "ecpe", "fractions", "probability", "icar16", "roar_pa", "mcmi":
        X, q = read_test(SHARED / "data" / name)
        X, row = X.dropna(how="all"), {"Test": f"`{name}`"}
        parts = [X.sample(30, random_state=seed) for seed in range(10)]
        wholes = [qml.GDINA(q, diagnosis=way).fit(X).predict(X) for way in ("plug_in", "auto")]
        for way in "plug_in", "auto":
            found = [qml.GDINA(q, diagnosis=way).fit(part).predict(part) for part in parts]
            shares = (np.mean([one == whole.loc[one.index] for one in found]) for whole in wholes)
            row[f'`"{way}"`'] = " / ".join(map(rate, shares))
        yield row


def others() -> Rows:
    """Classes of 30 under the other models."""
    q = qml.simulate(n_attributes=3, n_items=12).q_matrix
    both = [q, q.set_axis(np.roll(q.index, 4))[np.roll(q.columns, 1)].loc[q.index, q.columns]]
    for model, simulate in (
        (qml.NIDA(q), qml.simulate_nida),
        (qml.PolytomousDINA(q, max_score=3), qml.simulate_polytomous),
        (qml.MultiStrategyDINA(both), qml.simulate_multi_strategy),
        (qml.MixDINA(both), qml.simulate_mix_dina),
    ):
        tests = [simulate(model.q, n_persons=30, random_state=seed) for seed in range(40)]
        row, truth = {"Model": f"`{type(model).__name__}`"}, np.vstack([t.profiles for t in tests])
        for way in "plug_in", "auto":
            model.set_params(diagnosis=way)
            stated = np.vstack([model.fit(t.responses).predict_proba(t.responses) for t in tests])
            right, error = np.mean((stated > 0.5) == truth), calibration_error(stated, truth)
            row[f'`"{way}"`'] = f"{rate(right)} / {rate(error)}"
        yield row


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for study in (classes, sizes, seeds, subsamples, others):
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            print_table(study())
