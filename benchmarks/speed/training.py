"""How long retraining takes, and what a second worker adds.

python -m benchmarks speed.training [TESTS_IN_THE_STUDY]
"""

import subprocess
import sys
import tempfile
import time

import qml
from benchmarks.markdown import print_table

METHODS = ["gdi", "wald-xpd", "rf-r"]


def seconds_to_train(n_jobs: int) -> float:
    """The whole command, from a new process and an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["train", "published", "--out", folder, "--jobs", str(n_jobs)]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "qml", *arguments], check=True, capture_output=True)
        return time.perf_counter() - start


def seconds_to_study(n_tests: int, n_jobs: int) -> float:
    """With the workers already started, as they are for nearly all of a long run."""
    grid = qml.Grid.read("paper")
    qml.run_study(grid.replace(tests=8), METHODS, seed=1, n_jobs=n_jobs)
    start = time.perf_counter()
    qml.run_study(grid.replace(tests=n_tests), METHODS, n_jobs=n_jobs)
    return time.perf_counter() - start


def main(n_tests: int = 200) -> None:
    rows = {
        f"A study of {n_tests} tests with GDI, Wald-XPD and RF-R, workers already started": [
            seconds_to_study(n_tests, n_jobs) for n_jobs in (1, 2)
        ],
        "`qml train published`, start to finish": [seconds_to_train(n_jobs) for n_jobs in (1, 2)],
    }
    print_table(
        {
            "Job": job,
            "One worker": f"{one:.0f} s",
            "Two workers": f"{two:.0f} s",
            "Ratio": f"{one / two:.2f}",
        }
        for job, (one, two) in rows.items()
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
