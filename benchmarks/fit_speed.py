"""The time of `fit_statistics` beside R's, and of the diagnostics on large tests.

Run as ``python -m benchmarks.fit_speed [FOLDER ...]``, where each folder holds one more test as
responses.csv and q_matrix.csv. The comparison needs Rscript with the packages GDINA and CDM.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import qml
from qml.diagnostics.tables import attribute_table, item_table, person_table

BESIDE_R = [
    {"n_persons": 1000, "n_items": 20, "n_attributes": 4},
    {"n_persons": 2000, "n_items": 40, "n_attributes": 6, "most_attributes": 3},
]
ALONE = [
    {"n_persons": 2000, "n_items": 60},
    {"n_persons": 2000, "n_items": 120},
    {"n_persons": 1000, "n_items": 1300},
    {"n_persons": 1_000_000, "n_items": 30},
    {"n_persons": 1_000_000, "n_items": 30, "missing_rate": 0.25},
    {"n_persons": 10_000, "n_items": 25, "n_attributes": 15, "most_attributes": 3},
]
DIAGNOSTICS = (qml.fit_statistics, item_table, attribute_table, person_table)


def seconds(function: Callable, *arguments: object) -> float:
    """The best of up to five runs, stopping once a second has been spent."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1:
        began = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - began)
    return min(times)


def seconds_in_r(X: pd.DataFrame, q: pd.DataFrame) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "responses.csv"), Path(folder, "q_matrix.csv")]
        X.to_csv(files[0])
        q.to_csv(files[1])
        command = ["Rscript", Path(__file__).with_suffix(".R"), *files]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(word) for word in output.split()[-2:]]


def describe(X: pd.DataFrame, q: pd.DataFrame) -> str:
    gaps = X.isna().mean(axis=None)
    return f"{len(X):,} × {len(q):,}, K={q.shape[1]}" + (f", {gaps:.0%} missing" if gaps else "")


def compare_with_r(folders: list[str]) -> None:
    tests = [qml.simulate(**settings) for settings in BESIDE_R]
    cases = [("Simulated", test.responses, test.q_matrix) for test in tests]
    for folder in map(Path, folders):
        X, q = (
            qml.read_responses(folder / "responses.csv"),
            qml.read_q_matrix(folder / "q_matrix.csv"),
        )
        cases.append((folder.name, X, q))
    print("| Test | `fit_statistics` | GDINA `modelfit` | CDM `IRT.modelfit` (no M2) |")
    print("|---|--:|--:|--:|")
    for name, X, q in cases:
        ours = seconds(qml.fit_statistics, qml.GDINA(q).fit(X), X)
        theirs = " | ".join(f"{one:.2f} s ({one / ours:,.0f}×)" for one in seconds_in_r(X, q))
        print(f"| {name}, {describe(X, q)} | {ours:.4f} s | {theirs} |", flush=True)


def time_large_tests() -> None:
    print("| Test |", " | ".join(f"`{one.__name__}`" for one in DIAGNOSTICS), "|")
    print("|---|" + "--:|" * len(DIAGNOSTICS))
    for settings in ALONE:
        test = qml.simulate(**settings)
        X, q = test.responses, test.q_matrix
        # The quality of the estimates does not change the time of the diagnostics.
        model = qml.GDINA(q, missing="ignore", n_init=1, tol=0.02).fit(X.head(1000))
        cells = " | ".join(f"{seconds(one, model, X):.2f} s" for one in DIAGNOSTICS)
        print(f"| {describe(X, q)} | {cells} |", flush=True)


if __name__ == "__main__":
    if shutil.which("Rscript"):
        compare_with_r(sys.argv[1:])
    else:
        print("Rscript was not found, so R is not timed.")
    print()
    time_large_tests()
