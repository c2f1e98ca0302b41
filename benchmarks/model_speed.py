"""Time every model of the G-DINA family beside the faster of R's GDINA and CDM.

Run as ``python -m benchmarks.model_speed [DATA_FOLDER]``, with Rscript on the path. The folder
holds the tests ``ecpe`` and ``fractions``, each as responses.csv and q_matrix.csv.
"""

import io
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

import qml
from benchmarks.other_models_designs import print_table

DATA = Path(__file__).parents[2] / "shared" / "data"
FILES = ("responses.csv", "q_matrix.csv")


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


def fastest_in_r(folder: Path, names: list[str]) -> pd.DataFrame:
    """By model: the fastest function that finished, its seconds and its deviance."""
    script = Path(__file__).with_suffix(".R")
    command = ["Rscript", script, *(folder / file for file in FILES), *names]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout  # type: ignore[arg-type]
    runs = pd.read_csv(io.StringIO(output))
    # If all were stopped, the longest wait is a lower bound on their times.
    runs["rank"] = runs["seconds"].where(runs["deviance"].notna(), 1e6 - runs["seconds"])
    return runs.sort_values("rank").drop_duplicates("model").set_index("model")


def compare(folder: Path) -> Iterator[dict[str, Any]]:
    """One row for each model on the test in this folder."""
    X, q = (pd.read_csv(folder / file, index_col=0) for file in FILES)
    peers = fastest_in_r(folder, list(models(q)))
    for name, options in models(q).items():
        function, theirs, deviance, _ = peers.loc[name]
        stopped = pd.isna(deviance)
        row = {"Model": name, "Faster in R": "none finished" if stopped else function}
        row["R, ms"] = f"{'>' * stopped}{1000 * theirs:,.0f}"
        gaps = []
        for label, starts in (("One start", {"n_init": 1}), ("Default", {})):
            model = qml.GDINA(q, **options, **starts).fit(X)
            ours = min(timeit.repeat(lambda model=model: model.fit(X), number=1, repeat=3))  # type: ignore[misc]
            row[f"{label}, ms"] = f"{1000 * ours:.1f} ({'>' * stopped}{theirs / ours:.0f}×)"
            gaps.append("" if stopped else f"{-2 * model.log_likelihood_ - deviance:+.1f}")
        yield row | {"Deviance less R's: one start": gaps[0], "default": gaps[1]}


def main(data: Path) -> None:
    test = qml.simulate(n_attributes=6, n_persons=2000, n_items=30, random_state=1)
    with tempfile.TemporaryDirectory() as simulated, threadpool_limits(1):
        for table, file in zip((test.responses, test.q_matrix), FILES, strict=True):
            table.to_csv(Path(simulated) / file)
        folders = {"ecpe": data / "ecpe", "K=6, N=2000": simulated, "fractions": data / "fractions"}
        for title, folder in folders.items():
            print(f"**{title}**\n")
            print_table(list(compare(Path(folder))))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DATA)
