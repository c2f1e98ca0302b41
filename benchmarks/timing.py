"""Timing a call, and running a benchmark's peer in R."""

import io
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
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def table_from_r(benchmark: str, *arguments: object) -> pd.DataFrame:
    """`run_r`, for a script that prints CSV."""
    return pd.read_csv(io.StringIO(run_r(benchmark, *arguments)))
