"""Reading and cleaning large files, and refusing input past each limit.

Run as ``python -m benchmarks speed.reading``. Each case runs in a process of its own; times
leave out imports. The memory cap and the peak memory need Linux.
"""

import multiprocessing
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.markdown import print_table
from qml.cleaning.cleaner import clean
from qml.data import limits
from qml.errors import LimitError
from qml.io.reading import read_q_matrix, read_responses
from qml.storage import load

N_ITEMS = 40
HEADROOM = 300 * 2**20  # the memory that a refusal may add to the imports
Q = pd.DataFrame(np.tile(np.eye(4), (N_ITEMS // 4, 1)), [f"E{n}" for n in range(N_ITEMS)])


def write_responses(path: Path, n_persons: int) -> None:
    """A CSV file with IDs, in which 5% of the answers have the code 9."""
    generator = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(",".join(["person", *Q.index]).encode() + b"\n")
        for start in range(0, n_persons, 10_000):
            scores = generator.random((10_000, N_ITEMS)) < generator.random((10_000, 1))
            text = np.full((10_000, 2 * N_ITEMS), ord(","), dtype=np.uint8)
            text[:, 1::2] = np.where(generator.random(scores.shape) < 0.05, 9, scores) + ord("0")
            file.writelines(b"P%d%b\n" % (n, row.tobytes()) for n, row in enumerate(text, start))


def memory(field: str) -> int:
    """A figure from this process's status, in bytes."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


def read_and_clean(path: Path) -> dict[str, str]:
    start = time.perf_counter()
    X = read_responses(path)
    middle = time.perf_counter()
    clean(X, Q, missing_codes=[9])
    return {
        "CSV file": f"{len(X):,} × {N_ITEMS}",
        "Read": f"{middle - start:.2f} s",
        "Clean": f"{time.perf_counter() - middle:.2f} s",
        "Peak memory": f"{memory('VmHWM') / 1e6:,.0f} MB",
    }


def refuse(case: str, reader: Callable[[Path], Any], path: Path) -> dict[str, str]:
    cap = memory("VmSize") + HEADROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    start = time.perf_counter()
    try:
        reader(path)
    except LimitError:
        return {"Input": case, "Refused in": f"{time.perf_counter() - start:.2f} s"}
    raise AssertionError(f"{case} was not refused")


def past_the_limits(path: Path) -> Iterator[tuple[str, Callable[[Path], Any]]]:
    """Write each oversized file to `path` in turn."""
    pd.DataFrame(np.eye(201, dtype=int)).add_prefix("A").to_csv(path)
    yield "201 attributes", read_q_matrix
    path.write_text("item,a,b\n" + "".join(f"E{n},1,0\n" for n in range(100_000)))
    yield "100,000 items", read_q_matrix
    write_responses(path, 1_000_000)
    yield "1,000,000 persons' responses given as the Q-matrix", read_q_matrix
    path.write_text("1," * 40_000_000)
    yield "40,000,000 columns", read_responses
    with path.open("w") as file:
        file.writelines(("1," * 99 + "1\n") * 10_000 for _ in range(201))
    yield "201,000,000 cells", read_responses
    with path.open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    yield "a file of over 1 GB", read_responses
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as entry,
    ):
        entry.writelines(b" " * 10**6 for _ in range(1001))
    yield "a workbook that unpacks to over 1 GB", read_responses
    yield "a model file that unpacks to over 1 GB", load


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input.csv"
        rows = []
        for n_persons in (10_000, 100_000, 1_000_000):
            write_responses(path, n_persons)
            rows.append(in_own_process(read_and_clean, path))
        print_table(rows)
        print_table(in_own_process(refuse, *case, path) for case in past_the_limits(path))


if __name__ == "__main__":
    main()
