"""Writing files safely: never half of one, and never over an input."""

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from qml.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft path to write to; it takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def refuse_overwriting(output: FilePath | None, *inputs: FilePath | None) -> None:
    """Raise if `output` is one of the input files, under any name."""
    if output is None or not Path(output).exists():
        return
    for source in inputs:
        if source is not None and Path(source).exists() and Path(output).samefile(source):
            raise InputError(f"The output {output} is one of the input files. Choose another.")


def check_outputs(outputs: Iterable[FilePath | None], inputs: Sequence[FilePath | None]) -> None:
    """Raise unless each output is a file of its own: no folder, no input and no other output."""
    paths = [Path(output).resolve() for output in outputs if output]
    for path in paths:
        refuse_overwriting(path, *inputs)
        if path.is_dir() or paths.count(path) > 1:
            raise InputError(f"Each output needs a file name of its own; received {path}.")
