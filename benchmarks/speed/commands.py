"""Whole commands in a new process, by the clock, beside scripts in R.

python -m benchmarks speed.commands [WORD ...]    # only the tests with such a word in their name

A unit is the time to import NumPy, pandas, numba, scikit-learn's base and skops. Needs Rscript with
the package GDINA, and Linux for the peak memory.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import qml
from benchmarks.inputs import FILES, SHARED, write_test
from benchmarks.markdown import print_table

UNIT = sys.executable, "-c", "import numpy, pandas, numba, sklearn.base, skops.io"
QUICK, REPEATS = 3.5, 3  # a command of fewer seconds runs so many times


def once(command: list[Any], **variables: str) -> tuple[float, float]:
    """Seconds, and gigabytes at the peak."""
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=os.environ | variables)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def measure(command: list[Any]) -> tuple[float, float]:
    """`once`, or the median of several."""
    first = once(command)
    more = [once(command) for _ in range(REPEATS - 1 if first[0] < QUICK else 0)]
    return statistics.median_low([first, *more])


def jobs(scratch: Path) -> Iterator[tuple[str, str, list[Any]]]:
    def real(name: str, X: str = FILES[0], q: str = FILES[1]) -> list[Path]:
        return [SHARED / "data" / name / file for file in (X, q)]

    for command in "revise", "fit", "analyze":
        yield command, "`ecpe`", real("ecpe")
    scores = real("math1", "scores.csv", "q_matrix_scores.csv")
    yield "analyze", "`math1`'s scores", [*scores, "--max-score", "20"]
    persons = SHARED / "data" / "timss11_g4_aut" / "persons.csv"
    design = "--persons", persons, "--group", "female", "--weight", "TOTWGT"
    yield "analyze", "`timss11_g4_aut`, groups and weights", [*real("timss11_g4_aut"), *design]
    yield "analyze", "`timss07_g8_rus`, topics", real("timss07_g8_rus", q="q_matrix_topic.csv")
    for name in sorted(path.parent.name for path in SHARED.glob(f"data/*/{FILES[0]}")):
        occasions = ["--occasion", "occasion"] * (name == "probability_prepost")
        if name != "ecpe":
            yield "analyze", f"`{name}`", [*real(name), *occasions]
    for n_persons, n_items in (50, 1000), (30, 5000), (100_000, 30):
        test = qml.simulate(n_persons=n_persons, n_items=n_items, wrong=0.05)
        files = write_test(test.responses, test.q_matrix, scratch)
        yield "analyze", f"{n_persons:,} persons × {n_items:,} items", files


def rows(scratch: Path) -> Iterator[dict[str, str]]:
    unit, _ = measure(list(UNIT))

    def row(work: str, seconds: float, peak: float, in_r: str = "") -> dict[str, str]:
        figures = {"Seconds": f"{seconds:.2f}", f"Units of {unit:.2f} s": f"{seconds / unit:.1f}"}
        return {"Work": work, **figures, "Peak, GB": f"{peak:.2f}", "R, seconds": in_r}

    for number, (command, test, files) in enumerate(jobs(scratch)):
        if sys.argv[1:] and not any(word in test for word in sys.argv[1:]):
            continue
        out, in_r = scratch / f"{number}{'.csv' if command == 'revise' else ''}", ""
        line = [sys.executable, "-m", "qml", command, *files, "--out", out]
        if command != "analyze":
            script = ["Rscript", Path(__file__).with_suffix(".R"), command, *files, scratch / "r"]
            in_r = f"{measure(script)[0]:.2f}"
        yield row(f"`qml {command}` on {test}", *measure(line), in_r)
        if (command, test) == ("analyze", "`ecpe`"):
            cold = once(line, NUMBA_CACHE_DIR=str(scratch / "compiled"))
            yield row("the same, the first time after installing", *cold)


if __name__ == "__main__":
    compileall.compile_dir(Path(qml.__file__).parent, quiet=1)  # as pip does when it installs
    with tempfile.TemporaryDirectory() as folder:
        print_table(rows(Path(folder)))
