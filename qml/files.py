"""Writing files safely: never half of one, and never over an input."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from qml.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]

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
    mark = "." + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]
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


def clear_drafts(folder: Path) -> None:
    """Remove every draft in a folder that no other run is writing to."""
    for path, _ in _drafts(folder, "."):
        path.unlink(missing_ok=True)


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
