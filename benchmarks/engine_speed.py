"""Time the saturated G-DINA fit beside R's GDINA and the PyPI package mirt.

Run as ``python -m benchmarks.engine_speed [SUITE.npz] [--every N]``, with Rscript on the path and
mirt installed. The file holds ``<case>_responses`` and ``<case>_expert_q`` for cases 0, 1, ...
All times are processor time on one thread, and every peer runs with its own defaults.
"""

import argparse
import io
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mirt.models import fit_gdina
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

import qml
from benchmarks.markdown import print_table
from qml.arrays import Floats, Integers

SUITE = Path(__file__).parents[2] / "shared" / "benchmark" / "paper.npz"
PARTS = ("responses", "expert_q")

Tests = list[tuple[Integers, ...]]
Estimates = tuple[Floats, Floats]
"""The chance of a right answer (item, class), and the class proportions."""


def with_qml(X: Integers, q: Integers, **options: Any) -> Estimates:
    model = qml.GDINA(q, **options).fit(X)
    return model.class_item_probabilities_, model.class_proportions_


def with_mirt(X: Integers, q: Integers) -> Estimates:
    model, proportions = fit_gdina(X.astype(int), q.astype(int))
    return model.probability(model.attribute_patterns).T.clip(1e-10, 1 - 1e-10), proportions


def deviance(X: Integers, chances: Floats, proportions: Floats) -> float:
    """Written out, so that no package's own account of its likelihood is taken on trust."""
    logs = X @ np.log(chances) + (1 - X) @ np.log1p(-chances) + np.log(proportions)
    return -2 * logsumexp(logs, axis=1).sum()


def run_python(fit: Callable[..., Estimates], tests: Tests) -> pd.DataFrame:
    """Each test's seconds and deviance."""
    fit(*tests[0])  # so that loading code is not counted
    rows = []
    for X, q in tests:
        began = time.process_time()
        estimates = fit(X, q)
        rows.append((time.process_time() - began, deviance(X, *estimates)))
    return pd.DataFrame(rows, columns=["seconds", "deviance"])


def run_r(tests: Tests) -> pd.DataFrame:
    """Each test's seconds and deviance."""
    with tempfile.TemporaryDirectory() as folder:
        for case, test in enumerate(tests):
            for part, table in zip(PARTS, test, strict=True):
                np.savetxt(Path(folder) / f"{case}_{part}", table, "%d")
        script = Path(__file__).with_suffix(".R")
        command = ["Rscript", str(script), folder, *map(str, range(len(tests)))]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return pd.read_csv(io.StringIO(output))


def summary(name: str, own: pd.DataFrame, in_r: pd.DataFrame) -> dict[str, str]:
    gaps = own["deviance"] - in_r["deviance"]
    return {
        f"Fit ({len(own)} tests)": name,
        "Mean, ms": f"{1000 * own['seconds'].mean():,.1f}",
        "Times R's speed": f"{in_r['seconds'].sum() / own['seconds'].sum():.1f}",
        "Mean deviance less R's": f"{gaps.mean():+.2f}",
        "Lower by over 0.1": f"{(gaps < -0.1).mean():.0%}",
        "Higher by over 0.1": f"{(gaps > 0.1).mean():.0%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", type=Path, default=SUITE)
    parser.add_argument("--every", type=int, default=5, help="take every Nth test")
    arguments = parser.parse_args()
    with np.load(arguments.suite) as arrays:
        n_cases = sum(name.endswith(PARTS[0]) for name in arrays)
        cases = range(0, n_cases, arguments.every)
        tests = [tuple(arrays[f"{case}_{part}"] for part in PARTS) for case in cases]
    with threadpool_limits(1):
        in_r = run_r(tests)
        results = {
            "qml, one start": run_python(partial(with_qml, n_init=1), tests),
            "qml, default starts": run_python(with_qml, tests),
            "R's GDINA": in_r,
            "mirt": run_python(with_mirt, tests),
        }
    print_table(summary(name, own, in_r) for name, own in results.items())


if __name__ == "__main__":
    main()
