"""The results of a long run, saved test by test."""

import io
import sqlite3
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from qml.errors import InputError
from qml.files import FilePath

_APPLICATION_ID = int.from_bytes(b"qml1")


class Outcome(NamedTuple):
    """What one job made of one test: some arrays, or why it failed."""

    arrays: tuple[np.ndarray, ...] = ()
    error: str | None = None


class Checkpoint:
    """An SQLite file with at most one outcome for each test and job; in memory without a path."""

    def __init__(self, path: FilePath | None) -> None:
        self.path = path
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        try:
            self._database = sqlite3.connect(self.path or ":memory:", timeout=60)
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._claim()
            on_failure.pop_all()
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._database.close()
        if isinstance(error, sqlite3.DatabaseError):
            raise self._unusable(error) from error

    def finished(self, job: str) -> set[str]:
        """The tests on which the job succeeded."""
        query = "SELECT test FROM outcomes WHERE job = ? AND error IS NULL"
        return {test for (test,) in self._database.execute(query, [job])}

    def put(self, test: str, outcomes: dict[str, Outcome]) -> None:
        """Save the outcomes of some jobs on one test: all of them or, after a kill, none."""
        rows = [(job, test, error, _pack(arrays)) for job, (arrays, error) in outcomes.items()]
        with self._database:
            self._database.executemany("REPLACE INTO outcomes VALUES (?, ?, ?, ?)", rows)

    def get(self, test: str, job: str) -> Outcome | None:
        query = "SELECT arrays, error FROM outcomes WHERE job = ? AND test = ?"
        row = self._database.execute(query, [job, test]).fetchone()
        return row and Outcome(_unpack(row[0]), row[1])

    def _claim(self) -> None:
        (owner,) = self._database.execute("PRAGMA application_id").fetchone()
        if owner != _APPLICATION_ID:
            if self._database.execute("SELECT * FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it is another program's database")
            self._database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS outcomes(job, test, error, arrays, PRIMARY KEY(job, test))"
        )

    def _unusable(self, error: BaseException) -> InputError:
        return InputError(f"{self.path} cannot be used as a checkpoint: {error}.")


def _pack(arrays: tuple[np.ndarray, ...]) -> bytes:
    buffer = io.BytesIO()
    for array in arrays:
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _unpack(packed: bytes) -> tuple[np.ndarray, ...]:
    buffer, arrays = io.BytesIO(packed), []
    while buffer.tell() < len(packed):
        arrays.append(np.load(buffer))
    return tuple(arrays)
