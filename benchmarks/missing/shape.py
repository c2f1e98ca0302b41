"""How imputation moves item means and correlations, with a fifth of real answers hidden at random.

    python -m benchmarks missing.shape [MOST_ITEMS]

The draws run on every test. RFTI and R's missForest run on those with at most so many items.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import REAL, real_test
from benchmarks.markdown import print_frame
from benchmarks.timing import table_from_r
from qml.arrays import Floats, Integers


def imputations(known: Floats, q: Integers, is_short: bool) -> Iterator[tuple[str, list[Floats]]]:
    for name, kind in (("`PartialMastery`", qml.PartialMastery), ("`GDINA`", qml.GDINA)):
        yield f"five draws from {name}", qml.impute_draws(kind(q).fit(known), known, 5)
    if is_short:
        yield "RFTI", [qml.RFTIImputer(q, fill_unseen=True).fit_transform(known)]
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(known).to_csv(path := Path(folder, "responses.csv"))
            yield "missForest", [table_from_r(__file__, path).to_numpy()]


def shifts(whole: Floats, tables: list[Floats]) -> dict[str, float]:
    """From the complete answers to the mean of the tables, over the cells that were answered."""
    pairs = np.triu_indices(whole.shape[1], 1)

    def shape(table: Floats) -> Floats:
        frame = pd.DataFrame(np.where(np.isnan(whole), np.nan, table))
        return np.append(frame.mean(), frame.corr(min_periods=30).to_numpy()[pairs])

    moves = np.mean([*map(shape, tables)], axis=0) - shape(whole)
    means, correlations = np.split(moves, [whole.shape[1]])
    return {
        "Item means, either way": abs(means).mean(),
        "Item means, signed": means.mean(),
        "Correlations, signed": np.nanmean(correlations),
    }


def main(most_items: int) -> None:
    rows = []
    for name in REAL:
        whole, q = real_test(name)
        known = np.where(np.random.default_rng(0).random(whole.shape) < 0.2, np.nan, whole)
        about = {"test": name, "is_short": len(q) <= most_items, "is_large": len(whole) >= 1000}
        for method, tables in imputations(known, q, about["is_short"]):
            rows.append(about | {"Method": method} | shifts(whole, tables))
    table = pd.DataFrame(rows)
    drawn = table[table["Method"].str.contains("draws")]
    parts = {"short": table[table["is_short"]], "all": drawn, "large": drawn[drawn["is_large"]]}
    for name, part in parts.items():
        means = part.drop(columns=list(about)).groupby("Method", sort=False).mean()
        print_frame(means.map("{:.4f}".format), f"{name}: {part['test'].nunique()} tests")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(int(*sys.argv[1:] or [20]))
