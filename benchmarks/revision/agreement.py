"""The baselines' share of Q entries right (QRR), beside R's on the very same tests.

Run as ``python -m benchmarks revision.agreement [FOLDER]``. The folder holds the tests in
paper.npz, and in cases.csv the QRR of each R method on each, with at most 20 rounds.
"""

import sys
from pathlib import Path

import pandas as pd

import qml
from benchmarks.inputs import SHARED, read_suite
from benchmarks.markdown import print_table
from qml.revision.prepared import PreparedTest

# Each method, and its peer's column.
METHODS = {
    "`gdi`": ("gdi", "gdi"),
    "`gdi-predicted`": ("gdi-predicted", "gdi_predicted_cutoff"),
    "`gdi-iterated`": (qml.GDI("predicted", "test-attribute", 20), "gdi_iterated"),
    "`wald-ic`": ("wald-ic", "wald_ic"),
    "`wald-xpd`": ("wald-xpd", "wald_xpd"),
    "`hull`": (qml.Hull(max_rounds=20), "hull_iterated"),
    '`Hull(iterate="test")`': (qml.Hull(iterate="test", max_rounds=20), "hull_iterated"),
    "`mlr-b`": ("mlr-b", "mlr_b"),
}


def main(folder: Path) -> None:
    in_r = pd.read_csv(folder / "cases.csv").query("suite == 'paper'").set_index("case")
    results = []
    for X, q, truth in read_suite(folder / "paper.npz", 1):
        test = PreparedTest(X, q)
        results.append([(test.revise(method).q == truth).mean() for method, _ in METHODS.values()])
    own, rows = pd.DataFrame(results, columns=list(METHODS)), []
    for name, (_, peer) in METHODS.items():
        gaps = (own[name] - in_r[peer]).dropna()
        rows.append(
            {
                "Method": name,
                "QRR": f"{own[name][gaps.index].mean():.3f}",
                "R's": f"{in_r[peer].mean():.3f}",
                "Difference (SE)": f"{gaps.mean():+.4f} ({gaps.sem():.4f})",
                "Tests with the same QRR": f"{(gaps.abs() < 1e-3).mean():.0%}",
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SHARED / "benchmark")
