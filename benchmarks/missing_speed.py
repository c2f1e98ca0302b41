"""The time of RFTI's whole search beside one run of R's missForest, and the cost of "auto".

    python -m benchmarks.missing_speed

Needs Rscript with the package missForest. Peak memory is read as Linux reports it.
"""

import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

import qml
from benchmarks.missing_study import print_markdown, published_design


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
        output = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), path])
    return [float(word) for word in output.split()]


def main() -> None:
    warm_up = published_design("mnar", 30, 0, n_persons=200)
    qml.RFTIImputer(warm_up.q_matrix, n_trees=1).fit(warm_up.responses)

    searches = {}
    for mechanism, rate in [("mcar", 10), ("mnar", 30), ("mixed", 50)]:
        test = published_design(mechanism, rate, 0)
        search = partial(qml.RFTIImputer(test.q_matrix).fit_transform, test.responses)
        searches[f"{mechanism} {rate}%"] = [*timed(search), *time_r(test.responses)]
    columns = ["search, wall", "search, CPU", "missForest, wall", "missForest, CPU"]
    table = pd.DataFrame(searches, columns).T.rename_axis("1000 × 30")
    print_markdown("Seconds for 50 thresholds, and for one run in R", table)

    fits = {}
    for mechanism, rate in [("mcar", 0), ("booklets", 33), ("mcar", 30), ("mnar", 30)]:
        test = published_design(mechanism, rate, 0)
        models = {way: qml.GDINA(test.q_matrix, "dina", missing=way) for way in ("ignore", "auto")}
        fits[f"{mechanism} {rate}%" if rate else "complete"] = {
            way: timed(partial(model.fit, test.responses), 15)[0] for way, model in models.items()
        }
    print_markdown("Seconds for a DINA fit", pd.DataFrame(fits).T.rename_axis("1000 × 30"))

    large = published_design("mnar", 50, 0, n_persons=10_000, n_items=60)
    seconds, _ = timed(partial(qml.RFTIImputer(large.q_matrix).fit_transform, large.responses))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\n10,000 × 60, mnar 50%: the search takes {seconds:.0f} s; the peak is {peak:.0f} MB.")


if __name__ == "__main__":
    main()
