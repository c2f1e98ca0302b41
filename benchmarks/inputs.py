"""The tests that benchmarks run on, and where the stored ones are looked for by default."""

from pathlib import Path

import numpy as np
import pandas as pd

import qml
from qml.arrays import Floats, Integers

SHARED = Path(__file__).parents[2] / "shared"
PAPER_SUITE = SHARED / "benchmark" / "paper.npz"
PARTS = ("responses", "expert_q", "true_q")
FILES = ("responses.csv", "q_matrix.csv")
REAL = (
    *("balance_scale", "bfi25", "icar16", "npi40", "pie_pilot", "r_motivation", "roar_pa"),
    *("sat_subjects", "aced", "chess", "ecpe", "fractions", "mars_calibration", "mathexam14w"),
    *("mcmi", "pisa12_deu", "pks_fraction17", "probability", "spatial_rotation"),
    *("timss11_g4_aut", "transitive12", "transitive16", "zareki"),
)

Tests = list[tuple[Integers, ...]]


def read_suite(path: Path, every: int) -> Tests:
    """Every so many tests of a file with ``<case>_<part>`` for cases 0, 1, ... and `PARTS`."""
    with np.load(path) as arrays:
        cases = range(0, len(arrays) // len(PARTS), every)
        return [tuple(arrays[f"{case}_{part}"] for part in PARTS) for case in cases]


def write_suite(tests: Tests, folder: Path) -> None:
    """The same parts as text files, for R."""
    for case, test in enumerate(tests):
        for part, table in zip(PARTS, test, strict=True):
            np.savetxt(folder / f"{case}_{part}", table, "%d")


def read_test(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The responses and the Q-matrix in a folder."""
    return qml.read_responses(folder / FILES[0]), qml.read_q_matrix(folder / FILES[1])


def real_test(name: str) -> tuple[Floats, Integers]:
    """One of the `REAL` tests, without constant items, and with at most 3,000 persons."""
    X, q = read_test(SHARED / "data" / name)
    X = X[q.index].astype(float)
    usable = ((X.std() > 0) & (X.count() >= 20)).to_numpy()
    X, q = X.loc[:, usable].dropna(how="all"), q[usable]
    X = X.sample(min(len(X), 3000), random_state=0)
    return X.to_numpy(), q.loc[:, q.sum() > 0].to_numpy(int)


def write_test(X: pd.DataFrame, q: pd.DataFrame, folder: Path) -> list[Path]:
    """The reverse of `read_test`; gives the two files."""
    files = [folder / name for name in FILES]
    for table, file in zip((X, q), files, strict=True):
        table.to_csv(file)
    return files
