"""Time `QMatrixReviser(q, method).fit(X)` beside R's GDINA and Qval, or on large tests.

    python -m benchmarks speed.revision [--suite SUITE.npz] [--every N]
    python -m benchmarks speed.revision --large [--data FOLDER]

The first needs Rscript on the path, and also times the loading of each shipped forest. The suite
holds ``<case>_responses``, ``<case>_expert_q`` and ``<case>_true_q`` for cases 0, 1, ... The
second times the default method, and may take several minutes. Its folder holds the tests
``fractions`` and ``timss07``, each as responses.csv and q_matrix.csv.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import qml
from benchmarks.inputs import PAPER_SUITE, SHARED, Tests, read_suite, read_test, write_suite
from benchmarks.markdown import print_table
from benchmarks.timing import best_seconds, run_r
from qml.revision.shipped import shipped_folder

# The reviser's options, and the method of the R script that is its peer.
CONTESTS: dict[str, tuple[dict[str, Any], str]] = {
    "`forest`": ({}, "hull"),
    "`hull`": ({"method": qml.Hull(max_rounds=20)}, "hull"),
    "`wald-xpd`": ({"method": "wald-xpd"}, "wald-xpd"),
    "`gdi`": ({"method": "gdi"}, "gdi"),
}
PEERS = {
    "hull": "Qval, iterated Hull",
    "wald-xpd": "GDINA, Wald-XPD",
    "gdi": "GDINA, GDI",
}


def run_qml(tests: Tests, options: dict[str, Any]) -> pd.Series:
    """Mean seconds on the wall clock and on the processor, and mean QRR."""
    qml.QMatrixReviser(tests[0][1], **options).fit(tests[0][0])  # loading code is not counted
    rows = []
    for X, q, truth in tests:
        wall, processor = time.perf_counter(), time.process_time()
        revised = qml.QMatrixReviser(q, **options).fit(X).q_matrix_
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        rows.append({"wall": wall, "processor": processor, "qrr": (revised == truth).mean()})
    return pd.DataFrame(rows).mean()


def times_in_r(tests: Tests) -> pd.DataFrame:
    """The same for each of R's methods."""
    with tempfile.TemporaryDirectory() as folder:
        write_suite(tests, Path(folder))
        run_r(__file__, folder, len(tests))
        return pd.read_csv(Path(folder, "times.csv")).groupby("method").mean()


def beside_r(tests: Tests) -> Iterator[dict[str, str]]:
    in_r = times_in_r(tests)
    for name, (options, peer) in CONTESTS.items():
        ours, theirs = run_qml(tests, options), in_r.loc[peer]
        yield {
            f"Method ({len(tests)} tests)": name,
            "Mean, ms": f"{1000 * ours['wall']:,.0f}",
            "Peer in R": PEERS[peer],
            "Its mean, ms": f"{1000 * theirs['wall']:,.0f}",
            "Times as fast": f"{theirs['wall'] / ours['wall']:.1f}",
            "In processor time": f"{theirs['processor'] / ours['processor']:.1f}",
            "QRR, qml / R": f"{ours['qrr']:.3f} / {theirs['qrr']:.3f}",
        }


def loading() -> Iterator[dict[str, str]]:
    """The first load of each file, once the modules are imported."""
    for path in sorted(shipped_folder("trained_models").glob("*.skops")):
        yield {
            "Shipped forest": path.stem,
            "Size, MB": f"{path.stat().st_size / 1e6:.1f}",
            "Load, s": f"{best_seconds(partial(qml.load, path)):.2f}",
        }


def large_tests(data: Path) -> Iterator[dict[str, str]]:
    simulated = qml.simulate(n_persons=100_000, n_items=30, n_attributes=5, wrong=0.1)
    tests = {"Simulated": (simulated.responses, simulated.q_matrix)}
    for name in ("fractions", "timss07"):
        tests[name] = read_test(data / name)
    qml.QMatrixReviser(simulated.q_matrix).fit(simulated.responses.head(500))  # loads the code
    for name, (X, q) in tests.items():
        reviser = qml.QMatrixReviser(q)
        row = {"Test": name, "Persons × items, K": f"{len(X):,} × {len(q)}, {q.shape[1]}"}
        for step in (reviser.fit, reviser.review, reviser.compare):
            row[f"`{step.__name__}`, s"] = f"{best_seconds(partial(step, X)):.1f}"
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, default=PAPER_SUITE)
    parser.add_argument("--every", type=int, default=5, help="take every Nth test")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    arguments = parser.parse_args()
    if arguments.large:
        print_table(large_tests(arguments.data))
    else:
        print_table(beside_r(read_suite(arguments.suite, arguments.every)))
        print_table(loading())


if __name__ == "__main__":
    main()
