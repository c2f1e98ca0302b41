"""The time of RFTI's whole search beside one run of R's missForest, and the cost of "auto".

    python -m benchmarks speed.imputation [N_TESTS | large]

Needs Rscript with the package missForest. `large` measures only the search of a large test, with
its peak memory as Linux reports it.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, product
from pathlib import Path

import pandas as pd

import qml
from benchmarks.markdown import print_frame
from benchmarks.missing.treatments import published_design
from benchmarks.timing import run_r
from qml.simulation import SimulatedTest


def timed(job: Callable[[], object], repeats: int = 1) -> tuple[float, float]:
    """The least wall and CPU seconds."""
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(times)


def time_r(X: pd.DataFrame) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "responses.csv"
        X.to_csv(path)
        output = run_r(__file__, path)
    return [float(word) for word in output.split()]


def search(test: SimulatedTest) -> Callable[[], object]:
    return partial(qml.RFTIImputer(test.q_matrix).fit_transform, test.responses)


def compare_times(n_tests: int) -> None:
    warm_up = published_design("mnar", 30, 0, n_persons=200)
    qml.RFTIImputer(warm_up.q_matrix, n_trees=1).fit(warm_up.responses)

    conditions = cycle(product([10, 30, 50], ["mcar", "mar", "mnar", "mixed"]))
    rows = []
    for number, (rate, mechanism) in zip(range(n_tests), conditions, strict=False):
        test = published_design(mechanism, rate, number)
        rows.append([*timed(search(test)), *time_r(test.responses)])
    means = pd.DataFrame(rows).mean().to_numpy().reshape(2, 2)
    table = pd.DataFrame(
        [*means, means[1] / means[0]],
        ["RFTI's search", "missForest", "Ratio"],
        ["Clock", "Processor"],
    )
    print_frame(table.rename_axis(f"Seconds, {n_tests} tests").map("{:.1f}".format))

    fits = {}
    for mechanism, rate in [("mcar", 0), ("booklets", 33), ("mcar", 30), ("mnar", 30)]:
        test = published_design(mechanism, rate, 0)
        models = {way: qml.GDINA(test.q_matrix, "dina", missing=way) for way in ("ignore", "auto")}
        fits[f"{mechanism} {rate}%" if rate else "complete"] = {
            f'`"{way}"`': f"{1000 * timed(partial(model.fit, test.responses), 15)[0]:.0f}"
            for way, model in models.items()
        }
    print_frame(pd.DataFrame(fits).T.rename_axis("Milliseconds for a DINA fit"))


def measure_large() -> None:
    """Ten times the persons and twice the items."""
    test = published_design("mnar", 50, 0, n_persons=10_000, n_items=60)
    wall, cpu = timed(search(test))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"10,000 × 60, mnar 50%: {wall:.0f} s, {cpu:.0f} s of CPU, a peak of {peak:.0f} MB.")


if __name__ == "__main__":
    measure_large() if sys.argv[1:] == ["large"] else compare_times(int(*sys.argv[1:] or [50]))
