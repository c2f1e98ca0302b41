"""The time of `fit_statistics` beside R's, and of the diagnostics on large tests.

Run as ``python -m benchmarks speed.statistics [FOLDER ...]``, where each folder holds one more test
as responses.csv and q_matrix.csv. The comparison needs Rscript with the packages GDINA and CDM.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import qml
from benchmarks.inputs import read_test, write_test
from benchmarks.markdown import print_table
from benchmarks.timing import best_seconds, run_r

BESIDE_R = [
    {"n_persons": 1000, "n_items": 20, "n_attributes": 4},
    {"n_persons": 2000, "n_items": 40, "n_attributes": 6, "most_attributes": 3},
]
ALONE = [
    {"n_persons": 2000, "n_items": 60},
    {"n_persons": 2000, "n_items": 120},
    {"n_persons": 2000, "n_items": 400},
    {"n_persons": 100_000, "n_items": 30, "missing_rate": 0.25},
    {"n_persons": 1_000_000, "n_items": 30},
    {"n_persons": 1000, "n_items": 25, "n_attributes": 15, "most_attributes": 3},
]
DIAGNOSTICS = (qml.fit_statistics, qml.item_table, qml.attribute_table, qml.person_table)


def seconds(function: Callable, *arguments: object) -> float:
    """The best of five runs, or one run if that is slow."""
    first = best_seconds(partial(function, *arguments))
    return first if first > 0.5 else min(first, best_seconds(partial(function, *arguments), 4))


def seconds_in_r(X: pd.DataFrame, q: pd.DataFrame) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        output = run_r(__file__, *write_test(X, q, Path(folder)))
    return [float(word) for word in output.split()[-2:]]


def describe(X: pd.DataFrame, q: pd.DataFrame) -> str:
    gaps = X.isna().mean(axis=None)
    return f"{len(X):,} × {len(q):,}, K={q.shape[1]}" + (f", {gaps:.0%} missing" if gaps else "")


def compare_with_r(folders: list[Path]) -> Iterator[dict[str, str]]:
    tests = [qml.simulate(**settings) for settings in BESIDE_R]
    cases = [("Simulated", test.responses, test.q_matrix) for test in tests]
    cases += [(folder.name, *read_test(folder)) for folder in folders]
    for name, X, q in cases:
        ours = seconds(qml.fit_statistics, qml.GDINA(q).fit(X), X)
        gdina, cdm = (f"{one:.2f} s ({one / ours:,.0f}×)" for one in seconds_in_r(X, q))
        yield {
            "Test": f"{name}, {describe(X, q)}",
            "`fit_statistics`": f"{ours:.4f} s",
            "GDINA `modelfit`": gdina,
            "CDM `IRT.modelfit` (no M2)": cdm,
        }


def time_large_tests() -> Iterator[dict[str, str]]:
    for settings in ALONE:
        test = qml.simulate(**settings)
        X, q = test.responses, test.q_matrix
        # The quality of the estimates does not change the time of the diagnostics.
        model = qml.GDINA(q, missing="ignore", n_init=1, tol=0.02).fit(X.head(1000))
        times = {f"`{one.__name__}`": f"{seconds(one, model, X):.2f} s" for one in DIAGNOSTICS}
        yield {"Test": describe(X, q), **times}


if __name__ == "__main__":
    if shutil.which("Rscript"):
        print_table(compare_with_r([Path(folder) for folder in sys.argv[1:]]))
    else:
        print("Rscript was not found, so R is not timed.", file=sys.stderr)
    print_table(time_large_tests())
