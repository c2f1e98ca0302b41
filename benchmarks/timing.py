"""Timing a call, and running a benchmark's peer in R."""

import io
import os
import subprocess
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import pandas as pd


def best_seconds(
    job: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of so many runs."""
    return min(timeit.repeat(job, timer=clock, number=1, repeat=repeats))


def run_r(benchmark: str, *arguments: object) -> str:
    """What the R script that stands beside this Python file prints."""
    command = ["Rscript", Path(benchmark).with_suffix(".R"), *map(str, arguments)]
    # A second BLAS thread saves R nothing here, and its spinning would count as R's processor time.
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.check_output(command, env=variables, text=True)


def table_from_r(benchmark: str, *arguments: object) -> pd.DataFrame:
    """`run_r`, for a script that prints CSV."""
    return pd.read_csv(io.StringIO(run_r(benchmark, *arguments)))
