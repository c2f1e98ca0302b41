"""Fit and classify 100,000 and 1,000,000 persons on 40 items and 5 attributes.

Run as ``python -m benchmarks speed.scale``. Each size runs in a fresh process, which loads its
responses as a table of 8-byte floats, so that the peak memory is all that a user's process would
need.
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import qml
from benchmarks.markdown import print_table

SIZES = (100_000, 1_000_000)


def write_test(file: Path, n_persons: int, missing_rate: float) -> None:
    """Persons drawn from the model fitted to a small simulated test."""
    test = qml.simulate(n_attributes=5, n_items=40, n_persons=5000, distribution="correlated")
    X = qml.GDINA(test.q_matrix).fit(test.responses).sample(n_persons)[0].to_numpy(np.float16)
    gaps = np.random.default_rng(1).random(X.shape, np.float32) < missing_rate
    np.savez(file, X=np.where(gaps, np.nan, X), q=test.q_matrix)


def measure(file: Path) -> tuple[float, float, int, float]:
    """Processor seconds to fit and to classify, steps from the best start, and peak gigabytes."""
    with np.load(file) as arrays:
        X, q = pd.DataFrame(arrays["X"].astype(float, order="F"), copy=False), arrays["q"]
    threadpool_limits(1)
    qml.GDINA(q).fit(X.head(1000)).predict(X.head(1000))  # loads the compiled code
    began = time.process_time()
    model = qml.GDINA(q).fit(X)
    fitted = time.process_time()
    model.predict(X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # kibibytes on Linux
    return fitted - began, time.process_time() - fitted, model.n_iter_, peak


def main() -> None:
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        file = Path(folder) / "test.npz"
        for missing_rate in (0, 0.2):
            totals = []
            for n_persons in SIZES:
                pool.apply(write_test, (file, n_persons, missing_rate))
                fit, classify, n_steps, peak = pool.apply(measure, (file,))
                totals.append(fit + classify)
                rows.append(
                    {
                        "Persons": f"{n_persons:,}",
                        "Missing": f"{missing_rate:.0%}",
                        "Fit, s": f"{fit:.2f}",
                        "Steps": n_steps,
                        "Classify, s": f"{classify:.2f}",
                        "Times the first": f"{totals[-1] / totals[0]:.1f}",
                        "Peak memory, GB": f"{peak:.2f}",
                    }
                )
    print_table(rows)


if __name__ == "__main__":
    main()
