"""Time NIDA, sequential DINA and MS-DINA beside R's GDINA and CDM, and Mix-DINA on its own.

Run as ``python -m benchmarks speed.other_models [ECPE_FOLDER]``, with Rscript on the path. The
folder holds responses.csv and q_matrix.csv.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table
from benchmarks.models._designs import mix_case
from benchmarks.timing import best_seconds, table_from_r
from qml.arrays import Integers
from qml.simulation import random_q_matrix
from qml.simulation.other_models import simulate_multi_strategy, simulate_nida, simulate_polytomous

ECPE = SHARED / "data" / "ecpe"

Test = tuple[str, Any, pd.DataFrame]
"""The name of a model, its estimator, and responses."""


def simulated_tests() -> Iterator[Test]:
    """Six attributes, 30 items and 2,000 persons, drawn from each model in turn."""
    generator = np.random.default_rng(0)
    q, other = (random_q_matrix(30, 6, generator, most_attributes=3) for _ in range(2))
    settings = {"n_persons": 2000, "errors": (0.1, 0.3), "distribution": "correlated"}
    yield "nida", qml.NIDA(q, "saturated"), simulate_nida(q, **settings).responses
    yield "sequential", qml.PolytomousDINA(q), simulate_polytomous(q, 3, **settings).responses
    responses = simulate_multi_strategy([q, other], **settings).responses
    yield "multi_strategy", qml.MultiStrategyDINA([q, other]), responses


def ecpe_tests(folder: Path) -> Iterator[Test]:
    """ECPE has binary items and one Q-matrix, so two of the tests are made from it."""
    responses = pd.read_csv(folder / "responses.csv", index_col=0)
    q = pd.read_csv(folder / "q_matrix.csv", index_col=0).to_numpy()
    yield "nida", qml.NIDA(q, "saturated"), responses
    # Items with one q-vector are summed, three at a time.
    kinds = np.unique(q, axis=0, return_inverse=True)[1]
    members = [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]
    bundles = [items[first : first + 3] for items in members for first in range(0, len(items), 3)]
    sums = pd.DataFrame(
        {f"sum{bundle[0]}": responses.iloc[:, bundle].sum(axis=1) for bundle in bundles}
    )
    yield "sequential", qml.PolytomousDINA(q[[bundle[0] for bundle in bundles]]), sums
    # An item that needs two attributes may also be solved with the next two.
    other = np.where(q.sum(axis=1, keepdims=True) > 1, np.roll(q, 1, axis=1), q)
    yield "multi_strategy", qml.MultiStrategyDINA([q, other]), responses


def numbered_q(name: str, model: Any) -> Integers:
    """A fitted model's Q-matrix as R takes it, after columns for the item and its part."""
    if name == "sequential":
        by_item = np.split(model.step_q_, np.cumsum(model.max_scores_)[:-1])
    else:
        by_item = model.strategy_q_ if name == "multi_strategy" else model.q_.entries[:, None]
        by_item = [np.unique(rows, axis=0) for rows in by_item]
    return np.array(
        [
            [item, part, *row]
            for item, rows in enumerate(by_item, start=1)
            for part, row in enumerate(rows, start=1)
        ]
    )


def fastest_in_r(name: str, q: Integers, responses: pd.DataFrame) -> pd.Series:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "responses.csv"), Path(folder, "q.csv")]
        responses.to_csv(files[0], index=False)
        pd.DataFrame(q).to_csv(files[1], index=False)
        return table_from_r(__file__, name, *files).sort_values("seconds").iloc[0]


def compare(label: str, name: str, model: Any, responses: pd.DataFrame) -> dict[str, Any]:
    once = clone(model).set_params(n_init=1)
    single, default = (
        best_seconds(partial(once.fit, responses), 7),
        best_seconds(partial(model.fit, responses), 3),
    )
    peer = fastest_in_r(name, numbered_q(name, once), responses)
    return {
        "Test": label,
        "Model": type(model).__name__,
        "Fastest in R": peer["function"],
        "R, ms": f"{1000 * peer.seconds:.0f}",
        "One start, ms": f"{1000 * single:.1f}",
        "Ratio": f"{peer.seconds / single:.0f}",
        "Default starts, ms": f"{1000 * default:.1f}",
        "Their ratio": f"{peer.seconds / default:.1f}",
        "Deviance less R's": f"{-2 * once.log_likelihood_ - peer.deviance:.2f}",
    }


def time_mix_dina() -> Iterator[dict[str, Any]]:
    case = mix_case("between", 0.5, seed=0)
    responses = case.test.responses
    yield {
        "Mix-DINA": "EM",
        "Seconds": f"{best_seconds(partial(qml.MixDINA(case.q).fit, responses), 2):.2f}",
    }
    model = qml.MixDINA(case.q, method="mcmc", n_chains=5, chain_length=8000)
    yield {
        "Mix-DINA": "5 chains of 8,000, one core",
        "Seconds": f"{best_seconds(partial(model.fit, responses), 1):.0f}",
    }


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ECPE
    tests = {"ecpe": ecpe_tests(folder)} if folder.is_dir() else {}
    tests["K=6, N=2000"] = simulated_tests()
    print_table(compare(label, *test) for label, some in tests.items() for test in some)
    print_table(time_mix_dina())


if __name__ == "__main__":
    main()
