"""Revision of real tests, whose true Q-matrix nobody knows.

Run as ``python -m benchmarks.real_tests [FOLDER]``. The folder has one for each of `TESTS`, with
responses.csv and q_matrix.csv. The first table shows how much the default method changes, and
whether it comes back to its own answer, and to the published one, when a tenth of the published
entries are flipped. The second shows every method on the probability test.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table, rate
from qml.parallel import fan_out
from qml.revision.prepared import PreparedTest
from qml.simulation import misspecify

TESTS = ("ecpe", "probability", "fractions", "timss07")
METHODS = ("forest", "rf-p", "rf-l", "rf-r", "wald-xpd", "hull")
N_FLIPPINGS = 30


def read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    return qml.read_responses(folder / "responses.csv"), qml.read_q_matrix(folder / "q_matrix.csv")


def revise(X: pd.DataFrame, q: pd.DataFrame) -> np.ndarray:
    return PreparedTest(X, q).revise("forest").q


def stability_row(folder: Path) -> dict:
    X, q = read(folder)
    own = revise(X, q)
    row = {
        "Test": f"`{folder.name}`",
        "Persons × items, K": f"{len(X):,} × {len(q)}, {q.shape[1]}",
        "Entries changed": f"{(own != q).sum().sum()} of {q.size}",
    }
    for rule in ("uniform", "anywhere"):
        flipped = [
            pd.DataFrame(misspecify(q, 0.1, generator, rule), q.index, q.columns)
            for generator in np.random.default_rng(0).spawn(N_FLIPPINGS)
        ]
        answers = np.array(list(fan_out(partial(revise, X), flipped, -1)))
        agreement = pd.Series((answers == own).mean(axis=(1, 2)))
        row[f"`{rule}`: own (SE)"] = f"{rate(agreement.mean())} ({rate(agreement.sem())})"
        row[f"`{rule}`: published"] = rate((answers == q.to_numpy()).mean())
    return row


def fit_row(X: pd.DataFrame, q: pd.DataFrame, method: str | None) -> dict:
    model = qml.QMatrixReviser(q, method).fit(X).model_ if method else qml.GDINA(q).fit(X)
    fit = qml.fit_statistics(model, X)
    return {
        "Q-matrix": f"`{method}`" if method else "the expert's",
        "Entries changed": (model.q_.entries != q).sum().sum(),
        "AIC": f"{fit['aic']:.1f}",
        "BIC": f"{fit['bic']:.1f}",
        "SRMSR": rate(fit["srmsr"]),
        "Item 11": "".join(map(str, model.q_.entries[10])),
    }


if __name__ == "__main__":
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else SHARED / "data"
    print_table(stability_row(data / name) for name in TESTS)
    print_table(map(partial(fit_row, *read(data / "probability")), (None, *METHODS)))
