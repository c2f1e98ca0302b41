"""The share of Q entries right (QRR) after revision, on tests with a known Q-matrix.

    python -m benchmarks revision.suites [FOLDER]   the five stored suites, beside R's methods
    python -m benchmarks revision.suites --own      the same designs from qml's simulator
    python -m benchmarks revision.suites --mistags  a suite of mistagged items, from the same
    python -m benchmarks revision.suites --gaps     every method, with 30% of the answers deleted
    python -m benchmarks revision.suites --paper    the published methods on their own design

The folder holds <suite>.npz, and in cases.csv each case's condition and the QRR of R's methods.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED, Tests, read_suite
from benchmarks.markdown import print_table, rate
from qml.arrays import Integers
from qml.parallel import fan_out
from qml.revision.prepared import PreparedTest
from qml.revision.task import Revision
from qml.simulation.recovery import calibration_error

SUITES = ("paper", "correct", "varied", "weak", "graded")
BASELINES = ("gdi", "gdi-predicted", "gdi-iterated", "wald-ic", "wald-xpd", "hull", "mlr-b")
PUBLISHED = ("rf-p", "rf-l", "rf-r")
FACTORS = r"K=(?P<K>\d+) J=\d+ N=(?P<N>\d+) .*?(?P<quality>\w+) wrong=(?P<wrong>[\d.]+)"


def revise(methods: tuple[str, ...], test: tuple[Integers, ...]) -> list[Revision]:
    with warnings.catch_warnings(action="ignore"):
        prepared = PreparedTest(*test[:2])
        return [prepared.revise(method) for method in methods]


def score(tests: Tests, methods: tuple[str, ...]) -> tuple[pd.DataFrame, float]:
    """QRR by test and method, and the calibration error of the first method."""
    revisions = list(fan_out(partial(revise, methods), tests, -1, label="Tests"))
    rates = [
        [(q == truth).mean() for q in (expert, *(revision.q for revision in each))]
        for (_, expert, truth), each in zip(tests, revisions, strict=True)
    ]
    chances = np.concatenate([each[0].probabilities.ravel() for each in revisions])
    error = calibration_error(chances, np.concatenate([test[2].ravel() for test in tests]))
    return pd.DataFrame(rates, columns=["unchanged", *methods]), error


def suite_row(name: str, tests: Tests, factors: pd.DataFrame, in_r: pd.Series | None) -> dict:
    rates, error = score(tests, ("forest",))
    gains = rates["forest"] - rates["unchanged"]
    by_level = pd.concat({factor: gains.groupby(factors[factor]).mean() for factor in factors})
    return {
        "Suite": f"`{name}`",
        "Tests": len(tests),
        "Leave Q alone": rate(rates["unchanged"].mean()),
        **({} if in_r is None else {"Best R method": rate(in_r.max())}),
        "`forest` (SE)": f"**{rates['forest'].mean():.4f}** ({rates['forest'].sem():.4f})",
        "Least gain at any level": "{:+.3f} ({} {})".format(by_level.min(), *by_level.idxmin()),
        "Calibration error": rate(error),
    }


def stored_row(folder: Path, name: str) -> dict:
    cases = pd.read_csv(folder / "cases.csv").query("suite == @name").set_index("case")
    factors = cases["condition"].str.extract(FACTORS)
    in_r = cases.drop(columns=["suite", "condition", "unchanged"]).mean()
    return suite_row(name, read_suite(folder / f"{name}.npz", 1), factors, in_r)


def own_tests(name: str) -> tuple[Tests, pd.DataFrame]:
    """A suite from qml's simulator, and each test's factors."""
    grid = qml.Grid.read(Path(__file__).with_name("suites.toml"))
    planned = [test for test in grid.plan(2027) if test.block == name]
    tests = [
        tuple(part.to_numpy() for part in (each.responses, each.q_matrix, each.true_q_matrix))
        for each in (test.simulate() for test in planned)
    ]
    settings = pd.DataFrame([test.settings for test in planned])
    return tests, settings.filter(["n_attributes", "n_persons", "quality", "wrong"])


def own_row(name: str) -> dict:
    return suite_row(name, *own_tests(name), None)


def gaps_row(folder: Path, name: str) -> dict:
    generator = np.random.default_rng(0)
    tests = [
        (np.where(generator.random(X.shape) < 0.3, np.nan, X), expert, truth)
        for X, expert, truth in read_suite(folder / f"{name}.npz", 1 if name == "weak" else 5)
    ]
    methods = ("forest", *BASELINES, *(PUBLISHED if name == "paper" else ()))
    means = score(tests, methods)[0].mean()
    best = means.drop(["forest", "unchanged"]).idxmax()
    return {
        "Suite": f"`{name}`",
        "Tests": len(tests),
        "Leave Q alone": rate(means["unchanged"]),
        "Best other method": f"{rate(means[best])} (`{best}`)",
        "`forest`": f"**{rate(means['forest'])}**",
    }


def paper_row(folder: Path) -> dict:
    means = score(read_suite(folder / "paper.npz", 1), (*PUBLISHED, "wald-xpd"))[0].mean()
    return {"QRR": "qml"} | {f"`{method}`": rate(mean) for method, mean in means.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED / "benchmark")
    parser.add_argument("--own", action="store_true")
    parser.add_argument("--mistags", action="store_true")
    parser.add_argument("--gaps", action="store_true")
    parser.add_argument("--paper", action="store_true")
    arguments = parser.parse_args()
    if arguments.paper:
        print_table([paper_row(arguments.folder)])
    elif arguments.mistags or arguments.own:
        print_table(map(own_row, SUITES if arguments.own else ["mistagged"]))
    else:
        row = partial(gaps_row if arguments.gaps else stored_row, arguments.folder)
        print_table(map(row, SUITES))
