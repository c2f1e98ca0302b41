"""Item banks: how right and how quick a fit is, and what the default reviser repairs.

python -m benchmarks models.banks
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.markdown import print_table, rate
from qml.simulation.bank import simulate_bank

SIZES = (2000, 900, 60, 90), (500, 120, 24, 120)


def mistag(q: pd.DataFrame, share: float, generator: np.random.Generator) -> pd.DataFrame:
    """In this share of the items, one attribute is exchanged for another."""
    entries = q.to_numpy().copy()
    for row in entries:
        if generator.random() < share:
            row[[generator.choice(np.flatnonzero(row == value)) for value in (0, 1)]] ^= 1
    return pd.DataFrame(entries, q.index, q.columns)


def banks() -> Iterator[dict[str, Any]]:
    qml.GDINA((first := simulate_bank(50, 40, 20, 20, 0))[1]).fit(first[0]).predict(first[0])
    for size in SIZES:
        for domains in 0.0, 1.5:
            X, q, truth = simulate_bank(*size, seed=100, domains=domains)
            started = time.process_time()
            stated = qml.GDINA(q).fit(X).predict_proba(X).to_numpy()
            seconds = time.process_time() - started
            expert = mistag(q, 0.1, np.random.default_rng(100))
            left = (qml.QMatrixReviser(expert).fit(X).q_matrix_ != q).sum().sum()
            yield {
                "Persons × items × attributes; answers": "{:,} × {} × {}; {}".format(*size),
                "Domains": "yes" if domains else "no",
                "Right": rate(np.mean((stated > 0.5) == truth)),
                "Stated": rate(np.maximum(stated, 1 - stated).mean()),
                "Seconds": f"{seconds:.1f}",
                "Changes to the right Q": len(qml.QMatrixReviser(q).fit(X).changes_),
                "Wrong entries, before → after": f"{(expert != q).sum().sum()} → {left}",
            }


if __name__ == "__main__":
    print_table(banks())
