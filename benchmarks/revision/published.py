"""The study of Qin & Guo (2023), beside their figures and R's.

    qml study paper --methods rf-p,rf-l,rf-r,gdi,wald-ic,wald-xpd,hull,mlr-b --out FOLDER
    python -m benchmarks revision.published FOLDER [R_CASES.csv]

R's results are for one other test of each condition. Without their file, those rows are left out.
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table, rate

R_CASES = SHARED / "benchmark" / "cases.csv"
R_COLUMNS = {
    "unchanged": "unchanged",
    "gdi": "gdi",
    "gdi-predicted": "gdi_predicted_cutoff",
    "gdi-iterated": "gdi_iterated",
    "wald-ic": "wald_ic",
    "wald-xpd": "wald_xpd",
    "hull": "hull_iterated",
    "mlr-b": "mlr_b",
}
SUBSETS = {
    "No identity": "identities == 0",
    "One": "identities == 1",
    "Two": "identities == 2",
    "Two, 30% wrong": "identities == 2 and wrong == 0.3",
}
HEADINGS = ["Method", "Source", "Tests", "QRR (SE)", *SUBSETS, "USR", "OSR"]
# The overall QRR is the mean of the paper's three figures by the number of identities.
PUBLISHED = {
    "wald-xpd": (0.809, 0.775, 0.805, 0.847, 0.802, 0.132, 0.056),
    "rf-p": (0.825, 0.808, 0.821, 0.845, 0.785, 0.069, 0.108),
    "rf-l": (0.818, 0.801, 0.815, 0.839, 0.779, 0.078, 0.106),
    "rf-r": (0.828, 0.812, 0.825, 0.848, 0.790, 0.073, 0.104),
}


def cells(results: pd.DataFrame) -> list[str]:
    qrr = results["qrr"]
    return [
        f"{qrr.count():,}",
        f"{rate(qrr.mean())} ({rate(qrr.sem())})",
        *(rate(results.query(subset)["qrr"].mean()) for subset in SUBSETS.values()),
        *(rate(results[name].mean()) if name in results else "" for name in ("usr", "osr")),
    ]


def read_r(path: Path) -> dict[str, pd.DataFrame]:
    if not path.is_file():
        return {}
    cases = pd.read_csv(path).query("suite == 'paper'")
    pattern = r"identities=(?P<identities>\d).*wrong=(?P<wrong>[\d.]+)"
    design = cases["condition"].str.extract(pattern).astype(float)
    return {method: design.assign(qrr=cases[column]) for method, column in R_COLUMNS.items()}


def main(folder: Path, r_cases: Path = R_CASES) -> None:
    in_r, rows = read_r(r_cases), []
    for method, results in pd.read_csv(folder / "results.csv").groupby("method", sort=False):
        rows.append([f"`{method}`", "**qml**", *cells(results)])
        if method in PUBLISHED:
            rows.append(["", "paper", "32,400", *map(rate, PUBLISHED[method])])
        if method in in_r:
            rows.append(["", "R", *cells(in_r[method])])
    print_table(dict(zip(HEADINGS, row, strict=True)) for row in rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
