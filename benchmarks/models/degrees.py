"""Skills by degrees: hidden answers, halves, calibration, the verdict on one ability, and mirt.

    python -m benchmarks models.degrees STUDY [--persons N]

A study is one of `STUDIES`. A simulated one takes about so many persons for each row.
Times are processor seconds.
"""

import argparse
import tempfile
import time
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import qml
from benchmarks.inputs import REAL, SHARED, read_test, real_test, write_test
from benchmarks.markdown import print_table, rate
from benchmarks.timing import best_seconds, run_r
from qml.arrays import Floats, Integers
from qml.diagnostics.dimensions import ATTRIBUTES, ONE_ABILITY, TOO_FEW
from qml.engine.levels import items, population
from qml.simulation.recovery import calibration_error

Rows = Iterator[dict[str, Any]]
SEED = 7000  # the design used lower ones
LOGISTIC = 1.702  # a logistic slope over the normal ogive's that is nearest to it


def hide(model: Any, X: Floats, seed: int) -> tuple[float, float]:
    """The log loss and the AUC of a fifth of the answers, predicted from the rest."""
    hidden = (np.random.default_rng(seed).integers(5, size=X.shape) == 0) & ~np.isnan(X)
    known = np.where(hidden, np.nan, X)
    hidden &= ~np.isnan(known).all(axis=1, keepdims=True)
    stated, right = model.fit(known).predict_responses(known)[hidden], X[hidden]
    loss = -np.log(np.where(right == 1, stated, 1 - stated).clip(1e-4)).mean()
    return loss, roc_auc_score(right, stated)


def halves(model: Any, X: Floats, q: Integers) -> tuple[float, float]:
    """The shares of verdicts from two like halves that differ, and that are sure and opposite."""
    first = np.zeros(len(q), bool)
    first[np.lexsort((np.random.default_rng(1).random(len(q)), *q.T))[::2]] = True
    parts = np.where(first, X, np.nan), np.where(first, np.nan, X)
    tested = np.all([~np.isnan(part) @ q > 0 for part in parts], axis=0)
    low, high = np.sort([model.predict_proba(part)[tested] for part in parts], axis=0)
    return np.mean((low > 0.5) != (high > 0.5)), np.mean((high > 0.9) & (low < 0.1))


def real() -> Rows:
    """Hidden answers and halves. The floor is the gap between two samples of the model itself."""
    rows = {}
    for name in REAL:
        X, q = real_test(name)
        rivals = qml.PartialMastery(q), qml.PartialMastery(np.ones((len(q), 1)))
        model = qml.PartialMastery(q).fit(X)
        samples = (
            np.where(np.isnan(X), np.nan, model.sample(len(X), seed)[0]) for seed in range(3)
        )
        expected, *others = (halves(model, sample, q)[0] for sample in samples)
        differ, opposite = halves(model, X, q)
        rows[f"`{name}`"] = {
            "Log loss": hide(rivals[0], X, 0)[0],
            "One ability": hide(rivals[1], X, 0)[0],
            "Differ": differ,
            "Expected": expected,
            "Gap": abs(differ - expected),
            "Floor": np.mean(np.abs(np.subtract(others, expected))),
            "Opposite": opposite,
        }
    table = pd.DataFrame(rows).T
    for name, row in (*table.iterrows(), ("mean", table.mean())):
        yield {"Test": name, **row.map(rate)}


def auc() -> Rows:
    """Over five choices of the hidden answers."""
    for name in ("fractions", "math1"):
        X, q = real_test(name)
        found = [hide(qml.PartialMastery(q), X, seed)[1] for seed in range(5)]
        yield {"Test": f"`{name}`", "AUC": f"{np.mean(found):.4f}", "Lowest": rate(min(found))}


def priors() -> Rows:
    """The mean log loss on the real tests, with one constant changed at a time."""
    tests = [real_test(name) for name in REAL]
    for module, name, value in (
        (items, "_SHARING", items._SHARING),
        (items, "_SHARING", 0.5),
        (items, "_USUAL_MEANS", np.array([-1.5, -3.5, 0, 0.93])),
        (items, "_USUAL_MEANS", np.array([-2.2, -10, 0, 0.93])),
        (items, "_USUAL_SPREADS", 2 * items._USUAL_SPREADS),
        (items, "_SPREAD_WITHIN_STEP", 1.0),
        (population, "_PRIOR_PERSONS", 1),
        (population, "_PRIOR_PERSONS", 30),
    ):
        with patch.object(module, name, value):
            losses = [hide(qml.PartialMastery(q, missing="ignore"), X, 1)[0] for X, q in tests]
        yield {"Constant": f"`{name}`", "Value": value, "Log loss": f"{np.mean(losses):.4f}"}


class Simulated(NamedTuple):
    X: Floats
    q: Integers
    levels: Floats
    correlation: float


def simulate(n_persons: int, seed: int, correlation: float | None = None) -> Simulated:
    """Three to five skills, with four to eight items each that are logistic, unlike the model's."""
    draw = np.random.default_rng([seed, n_persons])
    size = int(draw.integers(3, 6))
    q = np.tile(np.eye(size, dtype=int), (draw.integers(4, 9), 1))
    double = size + np.flatnonzero(draw.random(len(q) - size) < 0.35)
    q[double, draw.integers(size, size=len(double))] = 1
    correlation = draw.uniform(0.3, 0.85) if correlation is None else correlation
    slopes = q * draw.uniform(1, 2.4, q.shape) * draw.uniform(0.7, 1.4) / np.sqrt(q.sum(1))[:, None]
    intercepts = draw.normal(draw.uniform(-0.5, 1.2), 1.3, len(q))
    guesses = draw.uniform(0, 0.25, len(q)) * (draw.random() < 0.7)
    covariance = correlation + (1 - correlation) * np.eye(size)
    skills = draw.multivariate_normal(np.zeros(size), covariance, n_persons)
    right = guesses + (1 - guesses) * expit(intercepts + skills @ slopes.T)

    ties, levels = slopes @ covariance, np.empty(skills.shape)
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    line = np.linspace(-5, 5, 101)
    for skill, (tie, own) in enumerate(zip(ties.T, q.T == 1, strict=True)):
        spreads = np.sqrt(((ties * slopes).sum(axis=1) - tie**2).clip(0))
        rise = expit(intercepts + line[:, None, None] * tie + nodes[:, None] * spreads)
        curve = guesses + (1 - guesses) * (weights @ rise) / weights.sum()
        levels[:, skill] = np.interp(skills[:, skill], line, curve[:, own].mean(axis=1))
    return Simulated((draw.random(right.shape) < right) * 1.0, q, levels, correlation)


def calibration() -> Rows:
    """Of levels, of mastery at the natural cut and at a level of .6, and of correlations."""
    for n_persons in (30, 100, 300, 1500):
        found: dict[str, list[Floats]] = {name: [] for name in ("in", "auto", "fixed", "pairs")}
        n_tests = max(20, OPTIONS.persons // n_persons)
        for seed in range(SEED, SEED + n_tests):
            X, q, levels, correlation = simulate(n_persons, seed)
            for name, standard in (("auto", "auto"), ("fixed", 0.6)):
                model = qml.PartialMastery(q, standard).fit(X)
                truth = levels > model.mastery_level_.to_numpy()
                found[name].append(np.array([model.predict_proba(X).ravel(), truth.ravel()]))
            lower, upper = model.predict_level_interval(X)
            found["in"].append(((lower < levels) & (levels < upper)).ravel())
            pairs = qml.attribute_correlations(model)
            found["pairs"].append((pairs["lower"] < correlation) & (correlation < pairs["upper"]))
        joined = {name: np.hstack(parts) for name, parts in found.items()}
        yield {
            "Persons": n_persons,
            "Tests": n_tests,
            "90% intervals of levels": rate(joined["in"].mean()),
            "Calibration error": rate(calibration_error(*joined["auto"])),
            "The same at .6": rate(calibration_error(*joined["fixed"])),
            "95% intervals of correlations": rate(joined["pairs"].mean()),
        }


def rates() -> Rows:
    """The 95% intervals of the share above a level of .6: in the whole, and between two groups."""
    for n_persons in (30, 100, 300, 1500):
        whole, gaps, everybody = [], [], 20_000
        for seed in range(SEED, SEED + OPTIONS.persons // 200):
            X, q, levels, _ = simulate(everybody, seed)
            chance = np.random.default_rng(seed).normal(0, 0.3, everybody)
            is_strong = levels.mean(axis=1) + chance > levels.mean()
            masters, X, groups = levels > 0.6, X[:n_persons], is_strong[:n_persons]
            model = qml.PartialMastery(q, 0.6).fit(X)
            table = qml.attribute_table(model, X)
            truth = pd.Series(masters.mean(axis=0), table.index)
            whole.extend(truth.between(table["rate_lower"], table["rate_upper"]))
            table = qml.mastery_differences(model, X, groups, reference=False)
            truth = pd.Series(masters[is_strong].mean(axis=0) - masters[~is_strong].mean(axis=0))
            gaps.extend(truth.between(table["lower"], table["upper"]))
        yield {
            "Persons": n_persons,
            "Rates": rate(np.mean(whole)),
            "Differences": rate(np.mean(gaps)),
        }


def verdict() -> Rows:
    """What `dimensionality` says of 40 tests of each kind."""
    designs = {
        "three attributes": lambda n, seed: qml.simulate(
            n_attributes=3, n_items=18, n_persons=n, distribution="correlated", random_state=seed
        ),
        "skills correlated .5": lambda n, seed: simulate(n, seed, 0.5),
        "one ability": lambda n, seed: simulate(n, seed, 1.0),
    }
    for name, design in designs.items():
        for n_persons in (30, 80, 300, 1000):
            tests = (design(n_persons, seed) for seed in range(SEED, SEED + 40))
            pairs = (
                t[:2] if isinstance(t, Simulated) else (t.responses, t.q_matrix) for t in tests
            )
            counts = Counter(qml.dimensionality(*pair).attrs["verdict"] for pair in pairs)
            said = {each: counts[each] for each in (ATTRIBUTES, ONE_ABILITY, TOO_FEW)}
            yield {"Truth": name, "Persons": n_persons, **said}


def flags() -> Rows:
    """The items flagged as published; and those found when a tenth are reversed or made random."""
    for name in ("ecpe", "pisa12_deu", "timss11_g4_aut"):
        X, q = read_test(SHARED / "data" / name)
        X, found = X[q.index].astype(float), {"Reversed": [], "Random": []}

        def flagged(X: pd.DataFrame, q: pd.DataFrame = q) -> pd.Series:
            return qml.item_table(qml.PartialMastery(q).fit(X), X)["flags"] != ""

        for seed in range(SEED, SEED + 5):
            draw = np.random.default_rng(seed)
            turned, random = np.array_split(draw.permutation(q.index)[: 2 * -(-len(q) // 20)], 2)
            spoiled = X.copy()
            spoiled[turned] = 1 - X[turned]
            spoiled[random] = 0 * X[random] + (
                draw.random(X[random].shape) < X[random].mean().values
            )
            is_flagged = flagged(spoiled)
            found["Reversed"].extend(is_flagged[turned])
            found["Random"].extend(is_flagged[random])
        shares = {"Flagged": flagged(X)} | found
        yield {"Test": f"`{name}`"} | {at: rate(np.mean(values)) for at, values in shares.items()}


def mirt() -> Rows:
    """Without guessing, beside mirt's logistic model of ECPE, on the logistic scale."""
    X, q = read_test(SHARED / "data" / "ecpe")
    model = qml.PartialMastery(q, guessing=False).fit(X)
    with tempfile.TemporaryDirectory() as name:
        write_test(X, q, Path(name))
        r_seconds = float(run_r(__file__, name))
        found, correlations, skills = (
            pd.read_csv(Path(name, f"{part}.csv"), index_col=0).to_numpy()
            for part in ("items", "correlations", "skills")
        )
    fitted, size, needed = model.fitted_, q.shape[1], q.to_numpy() == 1
    own, pairs = fitted.parameters, np.triu_indices(size, 1)
    for what, ours, theirs in (
        ("intercepts", LOGISTIC * own.intercepts, found[:, size]),
        ("slopes", LOGISTIC * own.slopes[needed], found[:, :size][needed]),
        ("an item's sum of slopes", LOGISTIC * own.slopes.sum(1), found[:, :size].sum(axis=1)),
        ("correlations", own.correlations[pairs], correlations[pairs]),
        ("persons' skills", fitted.summarize(fitted.match(X), lambda b: b.means), skills),
    ):
        yield {
            "Estimates": what,
            "Correlation": rate(np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]),
            "Mean distance": rate(np.abs(ours - theirs).mean()),
        }
    seconds = best_seconds(lambda: model.fit(X), 3, time.process_time)
    print(
        f"\nmirt takes {r_seconds:.1f} s and qml {seconds:.3f} s: {r_seconds / seconds:.0f} times."
    )


def scale() -> Rows:
    """A fit, a diagnosis of everybody, and the most memory that either takes."""
    for n_persons, n_items, size, share in (
        (10_000, 28, 3, 1),
        (100_000, 28, 3, 1),
        (1_000_000, 28, 3, 1),
        (5000, 200, 40, 0.3),
        (5000, 1000, 200, 0.03),
    ):
        draw = np.random.default_rng(SEED)
        q = np.eye(size, dtype=np.int8)[np.arange(n_items) % size]
        skills = 0.8 * draw.normal(size=(n_persons, 1)) + 0.6 * draw.normal(size=(n_persons, size))
        X = draw.normal(draw.normal(0, 0.7, n_items), size=(n_persons, n_items)) < skills @ q.T
        X = X if share == 1 else np.where(draw.random(X.shape) < share, X, np.nan)
        model = qml.PartialMastery(q, missing="ignore").fit(X[:300])
        tracemalloc.start()
        calls = model.fit, model.predict_proba
        times = [best_seconds(lambda: call(X), clock=time.process_time) for call in calls]  # noqa: B023
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield {
            "Persons": f"{n_persons:,}",
            "Attributes": size,
            "Answers": f"{round(n_persons * n_items * share):,}",
            "Fit": f"{times[0]:.1f}",
            "Diagnosis": f"{times[1]:.1f}",
            "MB": round(peak / 1e6),
        }


STUDIES = real, auc, priors, calibration, rates, verdict, flags, mirt, scale

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=[study.__name__ for study in STUDIES])
    parser.add_argument("--persons", type=int, default=12_000)
    OPTIONS = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        print_table(globals()[OPTIONS.study]())
