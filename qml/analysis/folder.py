"""The folder that `qml analyze`, `qml fit` and `qml check` write."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from qml.errors import InputError
from qml.files import FilePath, clear_drafts
from qml.folder import OwnFiles

RECORD, REPORT, MODEL = "record.json", "report.html", "model.skops"
REVIEW_SHEET, WORKBOOK = "review_sheet.csv", "results.xlsx"
TABLES = (
    "review_sheet",
    "revised_q_matrix",
    "q_matrix_probabilities",
    "q_matrix_verdicts",
    "q_matrix_signal",
    "fit_comparison",
    "mastery",
    "items",
    "attributes",
    "profiles",
    "parameters",
    "gaps_by_item",
    "gap_sensitivity",
    "q_matrix_checks",
    "cleaning_log",
)
FILES = (*(f"{name}.csv" for name in TABLES), WORKBOOK, MODEL, REPORT)


class Folder(OwnFiles):
    """A folder of results. The review sheet and the workbook are made to be edited."""

    def __init__(
        self, path: FilePath, names: Iterable[str], inputs: Iterable[FilePath | None] = ()
    ) -> None:
        super().__init__(path, names, inputs, (REVIEW_SHEET, WORKBOOK), RECORD)
        if REPORT in self._hashes and REPORT not in self.names and (self.path / REPORT).exists():
            raise InputError(
                f"{self.path} holds an analysis, whose report would no longer match its tables. "
                "Choose another folder."
            )

    def write(
        self, writers: Mapping[str, Callable[[Path], Any]], record: dict[str, Any] | None = None
    ) -> None:
        clear_drafts(self.path)  # also those of another command
        super().write(writers, record)
