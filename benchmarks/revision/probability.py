"""Every revision method on the probability test, beside Qin & Guo (2023).

Run as ``python -m benchmarks revision.probability [FOLDER]``; the folder holds ``probability``.
"""

import sys
from functools import partial
from pathlib import Path

import pandas as pd

import qml
from benchmarks.inputs import SHARED, read_test
from benchmarks.markdown import print_table, rate

METHODS = ("forest", "rf-p", "rf-l", "rf-r", "wald-xpd", "hull")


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
    print_table(map(partial(fit_row, *read_test(data / "probability")), (None, *METHODS)))
