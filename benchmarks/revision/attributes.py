"""Advice on attributes, Q-matrices from the answers alone, and four baselines, beside R.

    python -m benchmarks revision.attributes STUDY [--every N] [--tests N] [--cache DIR]

A study is one of `STUDIES`. R runs on every Nth test of a suite, and its results are kept in the
cache. Times are processor seconds on one thread.
"""

import argparse
import json
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED, Tests, read_suite, read_test, write_suite
from benchmarks.markdown import print_table, rate
from benchmarks.revision.planted import CLEAR, cases
from benchmarks.revision.suites import SUITES
from benchmarks.timing import run_r
from qml.attributes.mastery import pair_off
from qml.revision.prepared import PreparedTest

Rows = Iterator[dict[str, Any]]
SEED = 7000  # the design used lower ones
STEPS = dict(
    zip(SUITES, (17, 11, 7, 2, 7), strict=True)
)  # a sample of each suite, for the baselines


def suite(name: str, every: int = 1) -> Tests:
    return read_suite(SHARED / "benchmark" / f"{name}.npz", every)


def in_r(method: str, name: str, tests: Tests, places: range) -> tuple[list[Any], float]:
    """The results of `attributes.R`, with None where it failed, and its mean time."""
    folder = OPTIONS.cache / name
    if not folder.is_dir():
        folder.mkdir(parents=True)
        write_suite([(np.nan_to_num(X, nan=-1), *qs) for X, *qs in tests], folder)
    files = [folder / f"{place}_{method}.json" for place in places]
    if not all(file.exists() for file in files):
        run_r(__file__, folder, method, *places)
    runs = [json.loads(file.read_text()) for file in files]
    results = [None if isinstance(run["result"][0], str) else run["result"] for run in runs]
    return results, float(np.mean([run["seconds"] for run in runs]))


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def share_right(q: Any, truth: Any) -> float:
    """With the columns in their best order."""
    return float((np.array(q)[:, pair_off(truth, np.array(q))] == truth).mean())


def given() -> Rows:
    """Entries right when the number of attributes is given."""
    clear = [
        (case.responses, case.expert, case.published)
        for case in cases(SHARED / "data", 0)
        if case.kind == "published" and case.test in CLEAR.split()
    ]
    qml.QMatrixEstimator(2).fit(clear[0][0])  # loads the compiled code
    for name, tests, every in (("varied", suite("varied"), OPTIONS.every), ("clear", clear, 1)):
        runs = [timed(qml.QMatrixEstimator(q.shape[1]).fit, X) for X, _, q in tests]
        own = np.array(
            [
                (share_right(found.q_matrix_, test[2]), seconds)
                for (found, seconds), test in zip(runs, tests, strict=True)
            ]
        )
        claimed = np.mean([np.mean(0.5 + np.abs(found.probabilities_ - 0.5)) for found, _ in runs])
        for method, step in (("estQ", 1), ("estQ-valQ", every), ("estQ-bagged", 3 * every)):
            places = range(0, len(tests), step)
            results, seconds = in_r(method, name, tests, places)
            done = [(at, q) for at, q in zip(places, results, strict=True) if q is not None]
            right, own_seconds = own[[at for at, _ in done]].mean(axis=0)
            yield {
                "Tests": f"`{name}`, {len(done)} of {len(places)}",
                "cdmTools": method,
                "Its entries right": rate(
                    np.mean([share_right(q, tests[at][2]) for at, q in done])
                ),
                "qml's": rate(right),
                "qml expects, on all": rate(claimed),
                "Its seconds": f"{seconds:.2f}",
                "qml's seconds": f"{own_seconds:.2f}",
            }


def number() -> Rows:
    """How often the number of attributes is right."""
    tests = suite("varied")
    places = range(0, len(tests), OPTIONS.every)
    sizes = np.array([tests[at][2].shape[1] for at in places])
    runs = [timed(qml.QMatrixEstimator().fit, tests[at][0]) for at in places]
    rules = {"qml": ([found.n_attributes_ for found, _ in runs], np.mean([s for _, s in runs]))}
    for method in ("paK", "modelcompK"):
        results, seconds = in_r(method, "varied", tests, places)
        rules[method] = [0 if result is None else result[0][0] for result in results], seconds
    for rule, (found, seconds) in rules.items():
        counts = np.bincount(np.sign(found - sizes) + 1, minlength=3)
        columns = dict(zip(("Too few", "Right", "Too many"), counts, strict=True))
        yield {"Rule": rule, **columns, "Seconds": f"{seconds:.1f}"}


def one_ability() -> Rows:
    """How often a test of one continuous ability is recognised."""
    recognised = []
    for seed in range(SEED, SEED + OPTIONS.tests):
        draw = np.random.default_rng(seed)
        test = qml.simulate(
            n_attributes=1,
            n_items=int(draw.choice([15, 25, 40])),
            n_persons=int(draw.choice([300, 1000, 2000])),
            softness=draw.uniform(0.4, 1.2),
            demand_spread=draw.uniform(0.5, 1.1),
            quality=str(draw.choice(["open", "guessable", "medium"])),
            random_state=seed,
        )
        recognised.append(qml.QMatrixEstimator().fit(test.responses).one_ability_)
    yield {"Tests": len(recognised), "Recognised": sum(recognised)}


def faulty_test(fault: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, Any]:
    """1,500 persons and 28 items, with a Q-matrix of about four attributes that has this fault."""
    draw = np.random.default_rng(seed)
    settings = {
        "n_attributes": 4 - (fault == "split") * (seed % 2),
        "distribution": str(draw.choice(["uniform", "mvn", "higher_order", "correlated"])),
        "quality": str(draw.choice(["good", "medium", "wide"])),
        "item_model": str(draw.choice(["gdina", "mixed"])),
        "density": float(draw.choice([0.3, 0.5])),
    }
    settings |= {
        "wrong entries": {"wrong": 0.12},
        "hierarchy": {"distribution": "hierarchy", "identities": 2},
    }.get(fault, {})
    test = qml.simulate(
        n_items=28, n_persons=1500, most_attributes=3, random_state=seed, **settings
    )
    q, truth = test.q_matrix.copy(), None
    if fault == "split":
        q["B"] = np.isin(np.arange(28), draw.permutation(np.flatnonzero(q["A1"]))[::2]).astype(int)
        q["A1"] -= q["B"]
    elif fault == "omitted":
        truth = q.pop("A2")
        for item in np.flatnonzero(q.sum(axis=1) == 0):
            q.iloc[item, draw.integers(3)] = 1
    elif fault == "hierarchy":
        truth = test.profiles
    return test.responses, q, truth


def is_right(fault: str, row: Any, truth: Any) -> bool:
    if row.suggestion == "merge":
        return fault == "split" and {row.attribute, row.other} == {"A1", "B"}
    if row.suggestion == "add":
        return fault == "omitted" and (truth.index.isin(row.items) == truth).mean() >= 0.8
    return fault == "hierarchy" and (truth[row.attribute] >= truth[row.other]).all()


def advice() -> Rows:
    """How often the fault is found, and how often any advice is false."""
    seeds = range(SEED, SEED + OPTIONS.tests)
    faults = "split", "omitted", "hierarchy", "none", "wrong entries"
    designs = {fault: [faulty_test(fault, seed) for seed in seeds] for fault in faults}
    designs["`graded`, the true Q"] = [(X, q, None) for X, _, q in suite("graded")]
    designs["`graded`, the expert's"] = [(X, q, None) for X, q, _ in suite("graded")]
    for fault, tests in designs.items():
        verdicts = []
        for X, q, truth in tests:
            table = qml.check_attributes(qml.GDINA(q, n_init=1, tol=1e-3).fit(X), X)
            verdicts.append([is_right(fault, row, truth) for row in table.itertuples()])
        found, false = sum(map(any, verdicts)), sum(not all(each) for each in verdicts)
        yield {"Fault": fault, "Tests": len(tests), "Found": found, "With false advice": false}


def real() -> Rows:
    """The advice on some real tests, and its time."""
    for name in ("simulated", "ecpe", "timss07", "fractions", "bfi25", "pisa12_deu"):
        X, q = read_test(SHARED / "data" / name)
        table, seconds = timed(qml.check_attributes, qml.GDINA(q, n_init=1).fit(X), X)
        yield {"Test": name, "Seconds": f"{seconds:.2f}", "Advice": " ".join(table["reason"])}


def coverage() -> Rows:
    """Of the 95% intervals, where every tetrachoric correlation is .6."""
    for n_persons, missing_rate in ((300, 0), (1500, 0), (1500, 0.4)):
        tables = []
        for seed in range(SEED, SEED + OPTIONS.tests):
            test = qml.simulate(
                **{"n_items": 28, "density": 0.3, "distribution": "correlated", "correlation": 0.6},
                **{"n_persons": n_persons, "missing": "booklets", "missing_rate": missing_rate},
                random_state=seed,
            )
            model = qml.GDINA(test.q_matrix, n_init=1).fit(test.responses)
            tables.append(qml.attribute_correlations(model))
        table = pd.concat(tables)
        yield {
            "Persons": n_persons,
            "Missing": missing_rate,
            "Mean": rate(table["correlation"].mean()),
            "Coverage": rate(((table["lower"] < 0.6) & (table["upper"] > 0.6)).mean()),
        }


def baselines() -> Rows:
    """Entries right after revision."""
    methods = "delta", "rss", "beta", "lasso", "forest"
    for name in SUITES:
        tests, rates = suite(name, STEPS[name]), []
        for X, expert, truth in tests:
            prepared = PreparedTest(X, expert)
            rates.append(
                [(prepared.revise(method).q == truth).mean() for method in (None, *methods)]
            )
        means = map(rate, np.mean(rates, axis=0))
        columns = dict(zip(("Leave Q alone", *methods), means, strict=True))
        yield {"Suite": f"`{name}`", "Tests": len(tests), **columns}


def agreement() -> Rows:
    """The share of entries on which a baseline and R's agree."""
    settings = {"n_attributes": 3, "n_items": 12, "n_persons": 500, "quality": "good"}
    simulated = (
        qml.simulate(**settings, wrong=0.12, item_model=("dina", "gdina")[n % 2], random_state=n)
        for n in range(4)
    )
    small = [(t.responses, t.q_matrix, t.true_q_matrix) for t in simulated]
    for in_qml, method, name, tests, places in (
        ("delta", "delta", "varied", suite("varied"), range(0, 108, OPTIONS.every)),
        ("beta", "beta", "small", small, range(4)),
        (qml.Beta("beta"), "beta-search", "small", small, range(1)),
    ):
        results, _ = in_r(method, name, tests, places)
        same = [
            (PreparedTest(*tests[at][:2]).revise(in_qml).q == q).mean()
            for at, q in zip(places, results, strict=True)
        ]
        identical, entries = same.count(1), rate(np.mean(same))
        yield {"Method": method, "Tests": len(same), "Identical": identical, "Entries": entries}


STUDIES = given, number, one_ability, advice, real, coverage, baselines, agreement

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=[study.__name__ for study in STUDIES])
    parser.add_argument("--every", type=int, default=5)
    parser.add_argument("--tests", type=int, default=60, help="of each simulated design")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "qml-attributes"))
    OPTIONS = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        print_table(globals()[OPTIONS.study]())
