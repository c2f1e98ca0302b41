"""Writing files safely: never half of one, and never over an input."""

import hashlib
import os
import re
import signal
import sys
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from qml.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]

_LOCK = ".qml.lock"
_TERMINATIONS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_DRAFT = re.compile(r"\.[0-9a-f]{32}(\.\w+)?")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft path to write to; it takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    if _DRAFT.fullmatch(target.name):  # whoever made this draft sees to the rest
        yield target
        return
    with drafting(target) as draft:
        yield draft
        put_in_place(draft, target)


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, and remove it afterwards, with any from a killed run."""
    if target.is_dir():
        raise InputError(f"{target} is a folder; give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    mark = _mark(target.name)
    draft = target.with_name(f"{mark}{uuid.uuid4().hex[:20]}{target.suffix}")
    earlier = _drafts(target.parent, mark)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        # A draft that has changed meanwhile is another process's, and still being written.
        for path, _ in earlier & _drafts(target.parent, mark) if earlier else ():
            with suppress(OSError):
                path.unlink()


def put_in_place(draft: Path, target: Path) -> None:
    """Replace `target` in one step, keeping its permissions."""
    if target.exists():
        draft.chmod(target.stat().st_mode)
    draft.replace(target)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other run is writing to the folder, and keep others out during the block."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        try:
            yield
        finally:
            # A run that waits on the removed file makes a new one. On Windows, where an open file
            # cannot be removed, filelock removes it afterwards.
            with suppress(OSError):
                (folder / _LOCK).unlink()


@contextmanager
def unwinding_when_terminated() -> Iterator[None]:
    """Let `kill` or a closed terminal end the block with an exception, as Ctrl+C does.

    A handler that the program has set is left alone. Only the main thread can set one.
    """

    def stop(received: int, _: Any) -> None:
        for number in unhandled:  # a second signal must not cut the clearing up short
            signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + received)

    numbers = _TERMINATIONS if threading.current_thread() is threading.main_thread() else []
    unhandled = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in unhandled:
            signal.signal(number, stop)
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def clear_drafts(folder: Path, names: Iterable[str]) -> None:
    """Remove what killed runs left of the files with these names. The folder must be `locked`."""
    marks = tuple(map(_mark, names))
    for path, _ in _drafts(folder, "."):
        if path.name.startswith(marks):
            path.unlink(missing_ok=True)


def _mark(name: str) -> str:
    """How the name of every draft of this file begins."""
    return "." + hashlib.sha256(os.fsencode(name)).hexdigest()[:12]


def _drafts(folder: Path, start: str) -> set[tuple[Path, int]]:
    """The drafts whose names start so, each with the time of its last change."""
    found = set()
    for path in folder.glob(f"{start}*"):
        with suppress(OSError):
            if _DRAFT.fullmatch(path.name) and path.is_file():
                found.add((path, path.stat().st_mtime_ns))
    return found


def check_outputs(outputs: Iterable[FilePath | None], inputs: Sequence[FilePath]) -> None:
    """Raise unless each output is a file of its own: no folder, no input and no other output."""
    paths = [Path(output).resolve() for output in outputs if output]
    for path in paths:
        if path.exists() and any(Path(at).exists() and path.samefile(at) for at in inputs):
            raise InputError(f"The output {path} is one of the input files. Choose another.")
        if path.is_dir() or paths.count(path) > 1:
            raise InputError(f"Each output needs a file name of its own; received {path}.")
