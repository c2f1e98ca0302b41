"""A folder of results that can be written again without losing anything of the user's.

The record holds a hash of each file written, so a later run can tell its own files from others.
"""

import hashlib
import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

from qml.errors import DataWarning, InputError
from qml.files import FilePath, refuse_overwriting, replacing
from qml.parallel import progress

RECORD, REPORT, MODEL = "record.json", "report.html", "model.skops"
REVIEW_SHEET, WORKBOOK = "review_sheet.csv", "results.xlsx"
TABLES = (
    "review_sheet",
    "revised_q_matrix",
    "q_matrix_probabilities",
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


class Folder:
    """Settles where each file is to go, and refuses a folder that they cannot safely go to.

    Attributes
    ----------
    names : dict
        The name that each file will have. Only the review sheet's and the workbook's can differ.
    """

    def __init__(
        self, path: FilePath, names: Iterable[str], inputs: Iterable[FilePath | None] = ()
    ) -> None:
        self.path = Path(path)
        self._inputs = [Path(source) for source in inputs if source and Path(source).exists()]
        nearest = next(place for place in (self.path, *self.path.parents) if place.exists())
        if not nearest.is_dir():
            raise InputError(f"The results go in a folder, but {nearest} is a file.")
        self._hashes = self._read_hashes()
        self.names = {name: self._settle(name) for name in names}
        if REPORT in self._hashes and REPORT not in self.names and (self.path / REPORT).exists():
            raise InputError(
                f"{self.path} holds an analysis, whose report would no longer match its tables. "
                "Choose another folder."
            )

    def write(self, writers: Mapping[str, Callable[[Path], Any]], record: dict[str, Any]) -> None:
        """Write all files or none: each stays a draft until the last is finished."""
        with ExitStack() as drafts:
            record_draft = drafts.enter_context(replacing(self.path / RECORD))
            for name in progress(writers, "Files", len(writers)):
                draft = drafts.enter_context(replacing(self.path / self.names[name]))
                writers[name](draft)
                self._hashes[self.names[name]] = _hash(draft)
            text = json.dumps(record | {"files": self._hashes}, indent=2, ensure_ascii=False)
            record_draft.write_text(text + "\n", encoding="utf-8")
        for name, other in self.names.items():
            if other != name:
                message = f"Your {self.path / name} was left as it is. The new one is {other}."
                warnings.warn(message, DataWarning, stacklevel=3)

    def _read_hashes(self) -> dict[str, str]:
        if not (self.path / RECORD).exists():
            return {}
        try:
            return dict(json.loads((self.path / RECORD).read_bytes())["files"])
        except (ValueError, KeyError, TypeError):
            raise self._in_the_way(RECORD) from None

    def _settle(self, name: str) -> str:
        if name in (REVIEW_SHEET, WORKBOOK):  # made to be edited
            stem, suffix = name.split(".")
            others = (f"{stem}_{number}.{suffix}" for number in count(2))
            return name if self._is_free(name) else next(filter(self._is_free, others))
        refuse_overwriting(self.path / name, *self._inputs)
        if not self._is_free(name):
            raise self._in_the_way(name)
        return name

    def _is_free(self, name: str) -> bool:
        path = self.path / name
        if not path.exists():
            return True
        is_ours = path.is_file() and self._hashes.get(name) == _hash(path)
        return is_ours and not any(map(path.samefile, self._inputs))

    def _in_the_way(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name} was edited, or is not from an earlier run of qml, so it will not "
            "be replaced. Rename or delete it, or choose another folder."
        )


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
