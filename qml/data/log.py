"""The cleaning log: one row for each thing found, with what was done and what to do."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from qml.errors import DataWarning

COLUMNS = ["gate", "subject", "name", "action", "reason", "remedy"]


class ReadingNote(DataWarning):
    """What reading a file had to settle. A command puts it in the cleaning log."""


def note(text: str) -> None:
    """Issue a `ReadingNote`."""
    warnings.warn(text, ReadingNote, stacklevel=3)


class Log:
    """Collects the rows of a cleaning log."""

    def __init__(self) -> None:
        self._rows: list[tuple[Any, ...]] = []

    def add(
        self, check: str, subject: str, names: Any, action: str, reasons: Any, remedy: str = ""
    ) -> None:
        """Add a row for each of `names`, with one reason for all or a reason for each."""
        reasons = [reasons] * len(names) if isinstance(reasons, str) else reasons
        self._rows += [
            (check, subject, str(name), action, reason, remedy)
            for name, reason in zip(names, reasons, strict=True)
        ]

    def remark(self, check: str, action: str, reason: str, remedy: str = "") -> None:
        """Add a row about the test as a whole."""
        self.add(check, "test", [""], action, reason, remedy)

    @contextmanager
    def taking_notes(self) -> Iterator[None]:
        """Log each `ReadingNote` of the block once. Other warnings are then raised as usual."""
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                yield
        finally:
            for warning in caught:
                text = str(warning.message)
                if warning.category is not ReadingNote:
                    warnings.warn_explicit(text, warning.category, warning.filename, warning.lineno)
                elif not any(text in row for row in self._rows):
                    self.remark("alignment", "noted", text)

    def frame(self) -> pd.DataFrame:
        """The log as a table."""
        return pd.DataFrame(self._rows, columns=COLUMNS)

    def after(self, earlier: pd.DataFrame) -> pd.DataFrame:
        """Another log's table, with these rows below its own."""
        return pd.concat([earlier, self.frame()], ignore_index=True) if self._rows else earlier
