"""`qml analyze` from a cold command, on each test in a folder and on 100,000 simulated persons.

Run as ``python -m benchmarks.analyze_speed [FOLDER] [--only NAME ...]``. Each subfolder holds
responses.csv and q_matrix.csv. Tests with over ten attributes take minutes, and run only if named.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import qml

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
LARGE, FIRST = "large", "first"
QUICK_ATTRIBUTES = 10


def write_large(folder: Path) -> Path:
    test = qml.simulate(n_persons=100_000, n_items=30, wrong=0.05, missing_rate=0.05)
    qml.write_table(test.responses, folder / "responses.csv")
    qml.write_table(test.q_matrix, folder / "q_matrix.csv")
    return folder


def measure(name: str, folder: Path, environment: dict[str, str] | None = None) -> str:
    """One row of the table, from a new process."""
    files = folder / "responses.csv", folder / "q_matrix.csv"
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "qml", "analyze", *files, "--out", out]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        seconds = time.perf_counter() - start
        megabytes = Path(out, "report.html").stat().st_size / 1e6
    n_persons, (n_items, n_attributes) = len(qml.read_responses(files[0])), shape(folder)
    size = f"{n_persons:,} × {n_items}, {n_attributes}"
    return f"| {name} | {size} | {seconds:.1f} s | {megabytes:.1f} MB |"


def shape(folder: Path) -> tuple[int, int]:
    return qml.read_q_matrix(folder / "q_matrix.csv").shape


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FIXTURES)
    parser.add_argument("--only", nargs="+", help=f"names of subfolders, {LARGE} or {FIRST}")
    options = parser.parse_args()
    tests = {
        path.parent.name: path.parent for path in sorted(options.folder.glob("*/q_matrix.csv"))
    }
    quick = [name for name, folder in tests.items() if shape(folder)[1] <= QUICK_ATTRIBUTES]
    first = next(iter(tests))

    print("| Test | Persons × items, attributes | Time | report.html |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        # The first run fills an empty cache of compiled code, which the others then use.
        names = options.only or [FIRST, *quick, LARGE]
        environment = os.environ | {"NUMBA_CACHE_DIR": scratch} if FIRST in names else None
        for name in names:
            if name == FIRST:
                row = measure(f"{first}, first run after installing", tests[first], environment)
            elif name == LARGE:
                row = measure("simulated, 5% missing", write_large(Path(scratch)), environment)
            else:
                row = measure(name, tests[name], environment)
            print(row, flush=True)


if __name__ == "__main__":
    main()
