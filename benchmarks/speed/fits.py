"""Time every model of the G-DINA family beside the faster of R's GDINA and CDM.

Run as ``python -m benchmarks speed.fits [DATA_FOLDER]``, with Rscript on the path. The folder
holds the tests ``ecpe`` and ``fractions``, each as responses.csv and q_matrix.csv.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

import qml
from benchmarks.inputs import FILES, SHARED, write_test
from benchmarks.markdown import print_table
from benchmarks.timing import best_seconds, table_from_r


def models(q: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """The options for each model, under the name that the R script knows it by."""
    return {
        "gdina": {},
        "monotone": {"monotone": True},
        **{name: {"item_model": name} for name in ("dina", "dino", "acdm", "llm", "rrum")},
        "independent": {"item_model": "dina", "structure": "independent"},
        "higher_order": {"item_model": "dina", "structure": "higher_order"},
        "prerequisites": {"item_model": "dina", "structure": [(q.columns[1], q.columns[0])]},
    }


def compare(folder: Path) -> Iterator[dict[str, Any]]:
    """One row for each model on the test in this folder."""
    X, q = (pd.read_csv(folder / file, index_col=0) for file in FILES)
    # Each R function's processor seconds by model, and its deviance unless it was stopped.
    runs = table_from_r(__file__, *(folder / file for file in FILES), *models(q))
    for name, options in models(q).items():
        peers = runs[runs["model"] == name].set_index("function")
        fastest = peers["seconds"].idxmin()
        theirs, bound = peers.at[fastest, "seconds"], ">" * pd.isna(peers.at[fastest, "deviance"])
        row = {"Model": name, "Faster in R": fastest, "R, ms": f"{bound}{1e3 * theirs:,.0f}"}
        gaps = []
        for label, starts in (("One start", {"n_init": 1}), ("Default", {})):
            model = qml.GDINA(q, **options, **starts)
            ours = best_seconds(partial(model.fit, X), 5, time.process_time)
            row[f"{label}, ms"] = f"{1e3 * ours:.1f} ({bound}{theirs / ours:.0f}×)"
            gaps.append(-2 * model.log_likelihood_ - peers.at["GDINA::GDINA", "deviance"])
        yield row | {"Deviance less GDINA's": "{:+.2f} / {:+.2f}".format(*gaps)}


def main(data: Path) -> None:
    test = qml.simulate(n_attributes=6, n_persons=2000, n_items=30, random_state=1)
    with tempfile.TemporaryDirectory() as simulated, threadpool_limits(1):
        write_test(test.responses, test.q_matrix, Path(simulated))
        folders = {"ecpe": data / "ecpe", "K=6, N=2000": simulated, "fractions": data / "fractions"}
        for title, folder in folders.items():
            print(f"**{title}**\n")
            print_table(compare(Path(folder)))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SHARED / "data")
