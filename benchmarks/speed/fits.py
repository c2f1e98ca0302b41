"""Time every model of the G-DINA family beside the faster of R's GDINA and CDM.

python -m benchmarks speed.fits [EVERY]

On every so many tests of the ``paper`` suite, and on ``ecpe``. Needs Rscript.
A step that shares a factor with 6 falls in with the suite's conditions. Times are processor time.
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
from benchmarks.inputs import PAPER_SUITE, SHARED, read_suite, read_test, write_test
from benchmarks.markdown import print_table
from benchmarks.timing import best_seconds, table_from_r
from qml.parallel import side_by_side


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


def compare(X: pd.DataFrame, q: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """For each model, the seconds of the fastest in R and of qml, and how the deviances differ."""
    with tempfile.TemporaryDirectory() as folder:
        runs = table_from_r(__file__, *write_test(X, q, Path(folder)), *models(q))
    for name, options in models(q).items():
        peers = runs[runs["model"] == name]
        row = {"model": name, "r": peers["seconds"].min()}
        for label, starts in ("one", {"n_init": 1}), ("default", {}):
            model = qml.GDINA(q, **options, **starts)
            row[label] = best_seconds(partial(model.fit, X), 2, time.thread_time)
        yield row | {"excess": -2 * model.log_likelihood_ - peers["deviance"].iloc[0]}


def main(every: int) -> None:
    tests = [(pd.DataFrame(X), pd.DataFrame(q)) for X, _, q in read_suite(PAPER_SUITE, every)]
    tests = [(X.add_prefix("I"), q.add_prefix("I", axis=0).add_prefix("A")) for X, q in tests]
    every_test = [read_test(SHARED / "data" / "ecpe"), *tests]
    with threadpool_limits(1):  # on each core R and qml take turns, so both meet the same load
        found = side_by_side(lambda test: pd.DataFrame(compare(*test)), every_test, label="Tests")
    ecpe, rows = found[0].set_index("model"), pd.concat(found[1:])
    print_table(
        {
            f"Model ({len(tests)} tests)": name,
            "R, ms": f"{1e3 * own['r'].mean():,.0f}",
            "Times R's speed": f"{own['r'].sum() / own['default'].sum():.0f}",
            "From one start": f"{own['r'].sum() / own['one'].sum():.0f}",
            "On `ecpe`": f"{ecpe.at[name, 'r'] / ecpe.at[name, 'default']:.0f}",
            "Deviance over R's by 0.1": f"{(own['excess'] > 0.1).mean():.0%}",
        }
        for name, own in rows.groupby("model", sort=False)
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
