"""Time the saturated G-DINA fit beside R's GDINA and the PyPI package mirt.

Run as ``python -m benchmarks.engine_speed [SUITE.npz] [--every N]``, with Rscript on the path and
mirt installed. The file is as `benchmarks.inputs.read_suite` describes.
All times are processor time on one thread, and every peer runs with its own defaults.
"""

import argparse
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
from benchmarks.inputs import PAPER_SUITE, Tests, read_suite, write_suite
from benchmarks.markdown import print_table
from benchmarks.timing import table_from_r
from qml.arrays import Floats, Integers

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
    fit(*tests[0][:2])  # so that loading code is not counted
    rows = []
    for X, q, _ in tests:
        began = time.process_time()
        estimates = fit(X, q)
        rows.append((time.process_time() - began, deviance(X, *estimates)))
    return pd.DataFrame(rows, columns=["seconds", "deviance"])


def run_gdina(tests: Tests) -> pd.DataFrame:
    """Each test's seconds and deviance."""
    with tempfile.TemporaryDirectory() as folder:
        write_suite(tests, Path(folder))
        return table_from_r(__file__, folder, *range(len(tests)))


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
    parser.add_argument("suite", nargs="?", type=Path, default=PAPER_SUITE)
    parser.add_argument("--every", type=int, default=5, help="take every Nth test")
    arguments = parser.parse_args()
    tests = read_suite(arguments.suite, arguments.every)
    with threadpool_limits(1):
        in_r = run_gdina(tests)
        results = {
            "qml, one start": run_python(partial(with_qml, n_init=1), tests),
            "qml, default starts": run_python(with_qml, tests),
            "R's GDINA": in_r,
            "mirt": run_python(with_mirt, tests),
        }
    print_table(summary(name, own, in_r) for name, own in results.items())


if __name__ == "__main__":
    main()
