"""Processor time and peak memory of ``qml analyze`` on a real log, on ten times it, and at scale.

python -m benchmarks tracking.scale [1 | 10 | limit ...]

The tenfold log repeats the persons under new IDs. The largest is simulated: 20 million answers by
100,000 persons, to 100,000 items of 2,000 skills.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table

FOLDER = SHARED / "logs" / "assistments09"


def repeated(times: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    log, q = (pd.read_csv(FOLDER / name) for name in ("train.csv", "skills.csv"))
    return pd.concat(log.assign(user_id=log["user_id"] * times + n) for n in range(times)), q


def largest() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each person practises twenty skills, ten times each."""
    generator, n_items, n_skills, shape = np.random.default_rng(0), 100_000, 2000, (100_000, 20, 10)
    skills = generator.integers(n_skills, size=(*shape[:2], 1))
    items = skills + n_skills * generator.integers(n_items // n_skills, size=shape)
    heights = generator.normal(0, 0.6, (shape[0], 1, 1)) + generator.normal(0, 0.5, skills.shape)
    heights = heights + generator.normal(0, 0.5, n_items)[items] + 0.08 * np.arange(shape[2])
    columns = {
        "user_id": np.indices(shape)[0],
        "item_id": items,
        "correct": (generator.random(shape) < ndtr(heights)).astype(np.int8),
    }
    log = pd.DataFrame({name: column.ravel() for name, column in columns.items()})
    q = pd.DataFrame({"item_id": range(n_items)}).assign(skill=lambda q: q["item_id"] % n_skills)
    return log, q.assign(skill="s" + q["skill"].astype(str))


def write(size: str, folder: Path) -> None:
    log, q = largest() if size == "limit" else repeated(int(size))
    log.to_csv(folder / "log.csv", index=False)
    q.to_csv(folder / "q.csv", index=False)


def study(size: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so another process makes the files.
        subprocess.run([sys.executable, "-m", __spec__.name, "--write", size, folder], check=True)
        start, command = time.perf_counter(), [sys.executable, "-m", "qml", "analyze"]
        run = subprocess.Popen(
            [*command, "log.csv", "q.csv"], cwd=folder, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(run.pid, 0)
    return {
        "log": size,
        "status": os.waitstatus_to_exitcode(status),
        "seconds": f"{time.perf_counter() - start:.0f}",
        "processor seconds": f"{usage.ru_utime + usage.ru_stime:.0f}",
        "GB": f"{usage.ru_maxrss / 1e6:.2f}",
    }


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(sys.argv[2], Path(sys.argv[3]))
    else:
        print_table(map(study, sys.argv[1:] or ["1", "10"]))
