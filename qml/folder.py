"""Files of results that can be written again without losing anything of the user's.

The record holds a hash of each file written, so a later run can tell its own files from others.
"""

import hashlib
import json
import shutil
import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import ExitStack, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any

from qml.errors import DataWarning, InputError
from qml.files import (
    FilePath,
    check_outputs,
    clear_drafts,
    drafting,
    locked,
    put_in_place,
    unwinding_when_terminated,
)
from qml.parallel import progress

HIDDEN_RECORD = ".qml-files.json"


class OwnFiles:
    """Settles where each file is to go, and refuses a folder that they cannot safely go to.

    A file is replaced only if qml wrote it and nobody has changed it. Otherwise the new one gets
    a number if it is `editable`, and is refused if not. A file that the user has `chosen` by its
    name is also replaced if the record does not know it.

    Attributes
    ----------
    names : dict
        The name that each file will have.
    """

    _related: Iterable[str] = ()
    """Files that other commands write to such a folder. Their abandoned drafts are cleared too."""

    def __init__(
        self,
        path: FilePath,
        names: Iterable[str],
        inputs: Iterable[FilePath | None] = (),
        editable: Container[str] = (),
        record: str = HIDDEN_RECORD,
        chosen: str | None = None,
    ) -> None:
        self.path, self._record, self._editable = Path(path), record, editable
        self._inputs = [Path(source) for source in inputs if source and Path(source).exists()]
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"The results go in a folder, but {nearest} is a file.")
        self._wanted, self._chosen = list(names), chosen
        # Amid another run's swap, files would seem edited. A folder yet to be made has no such run.
        with locked(self.path) if self.path.exists() else nullcontext():
            self._settle_all()

    def write(
        self, writers: Mapping[str, Callable[[Path], Any]], record: dict[str, Any] | None = None
    ) -> None:
        """Write all files or none: each stays a draft until the last is finished.

        A file that has no writer this time is removed, if an earlier run left it. Runs that write
        to one folder take turns.
        """
        with unwinding_when_terminated(), locked(self.path), ExitStack() as stack:
            self._settle_all()  # again, since the folder may have changed during the work
            clear_drafts(self.path, self._related)
            outdated = self._hashes.keys() & {self.names[n] for n in self.names.keys() - writers}
            kept = {name: digest for name, digest in self._hashes.items() if name not in outdated}
            drafts = {}
            for name in progress(writers, "Files", len(writers)):
                draft = stack.enter_context(drafting(self._target(self.names[name])))
                writers[name](draft)
                drafts[self.names[name]] = draft
            hashes = {name: _hash(draft) for name, draft in drafts.items()}
            # Should the run be killed among the files, the next one knows old and new alike.
            meanwhile = self._draft_record({"files": self._hashes, "unfinished": hashes}, stack)
            final = self._draft_record((record or {}) | {"files": kept | hashes}, stack)
            with ExitStack() as undo:
                for name, draft in [(self._record, meanwhile), *drafts.items()]:
                    self._keep_old(name, stack, undo)
                    self._replace(name, draft)
                for name in outdated:
                    self._keep_old(name, stack, undo)
                    self._replace(name, None)
                self._replace(self._record, final)
                undo.pop_all()
        for name, other in self.names.items():
            if other != name and name in writers:
                message = f"Your {self.path / name} was left as it is. The new one is {other}."
                warnings.warn(message, DataWarning, stacklevel=3)

    def _target(self, name: str) -> Path:
        return (self.path / name).resolve()

    def _keep_old(self, name: str, stack: ExitStack, undo: ExitStack) -> None:
        """Arrange for `undo` to leave this file as it is now."""
        target = self._target(name)
        copy = stack.enter_context(drafting(target))
        if target.exists():
            shutil.copy2(target, copy)
        undo.callback(_restore, copy, target)

    def _replace(self, name: str, draft: Path | None) -> None:
        """Put the draft in the file's place, or remove the file if there is no draft."""
        try:
            if draft is None:
                self._target(name).unlink(missing_ok=True)
            else:
                put_in_place(draft, self._target(name))
        except PermissionError:
            raise InputError(
                f"{self.path / name} cannot be replaced, so nothing was changed. If it is open in "
                "Excel or another program, close it and run again."
            ) from None

    def _draft_record(self, record: dict[str, Any], stack: ExitStack) -> Path:
        draft = stack.enter_context(drafting(self._target(self._record)))
        draft.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        return draft

    def _settle_all(self) -> None:
        self._hashes = self._read_hashes()
        self.names = {name: self._settle(name) for name in self._wanted}

    def _read_hashes(self) -> dict[str, str]:
        if not (self.path / self._record).exists():
            return {}
        try:
            record = json.loads((self.path / self._record).read_bytes())
            hashes, unfinished = dict(record["files"]), dict(record.get("unfinished", {}))
        except (ValueError, KeyError, TypeError):
            raise self._in_the_way(self._record) from None
        there = {
            name: _hash(self.path / name) for name in unfinished if (self.path / name).exists()
        }
        return hashes | dict(there.items() & unfinished.items())

    def _settle(self, name: str) -> str:
        if name in self._editable:
            others = (f"{Path(name).stem}_{number}{Path(name).suffix}" for number in count(2))
            return name if self._is_free(name) else next(filter(self._is_free, others))
        check_outputs([self.path / name], self._inputs)
        if not self._is_free(name):
            raise self._in_the_way(name)
        return name

    def _is_free(self, name: str) -> bool:
        path = self.path / name
        if not path.exists() or (name == self._chosen and name not in self._hashes):
            return True
        is_ours = path.is_file() and self._hashes.get(name) == _hash(path)
        return is_ours and not any(map(path.samefile, self._inputs))

    def _in_the_way(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name} was edited, or is not from an earlier run of qml, so it will not "
            "be replaced. Rename or delete it, or choose another folder."
        )


def write_file(path: Path, writer: Callable[[Path], Any], replace_unknown: bool = True) -> None:
    """Write a file that the user has named. If they edited the last one, this one gets a number."""
    # The file has a record of its own, since its folder is the user's rather than qml's.
    name, record = path.name, f".{path.name}.qml"
    files = OwnFiles(path.parent, [name], (), [name], record, name if replace_unknown else None)
    files.write({name: writer})


def _restore(copy: Path, target: Path) -> None:
    with suppress(OSError):  # the file that could not be replaced is still the old one
        if copy.exists():
            copy.replace(target)
        else:
            target.unlink()


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
