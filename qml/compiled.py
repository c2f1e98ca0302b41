"""The one way in which loops are compiled, and their machine code is kept."""

import inspect
import logging
import re
from collections.abc import Callable
from functools import cache, wraps
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS: Any = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code where a folder allows."""
    loop: Any

    @wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        # A loop touches no file, so these errors come from the cache, before the loop has begun.
        nonlocal loop
        try:
            return loop(*arguments, **keywords)
        except (EOFError, UnpicklingError):  # a file was cut short, as by a power cut
            loop.recompile()
        except OSError:  # the disk is full
            loop = numba.njit(function, **_OPTIONS)
        return loop(*arguments, **keywords)

    # numba notices an edit only to the loop's own module, though it compiles in the helpers and
    # constants of others. It files the code under the loop's name, so that name must cover them.
    function.__qualname__ += "_" + _source_digest(inspect.getfile(function), function.__module__)
    try:
        loop = numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # numba found no folder that it can write to
        loop = numba.njit(function, **_OPTIONS)
    # Other compiled code may call the loop too, and takes it in as it does a helper.
    overload(run, jit_options=_OPTIONS, strict=False)(lambda *arguments, **keywords: function)
    return cast(Function, run)


def helper(function: Function) -> Function:
    """For a function that only compiled code calls: it is quicker to compile than `compiled`.

    It is optimised again within each caller, so the chains of calls are best kept short.
    """
    return register_jitable(**_OPTIONS)(function)


class _CompilingNotice(event.Listener):
    """Says once that qml is compiling, since the first run would otherwise seem to hang."""

    has_spoken = False

    def on_start(self, compiling: event.Event) -> None:
        module = str(compiling.data["dispatcher"].py_func.__module__)
        if module.startswith("qml.") and not self.has_spoken:
            self.has_spoken = True
            message = "Compiling qml's inner loops. Later runs will be quicker."
            logging.getLogger(__name__).warning(message)

    def on_end(self, compiling: event.Event) -> None:
        """There is nothing more to say."""


event.register("numba:compile", _CompilingNotice())


def _source_digest(file: str, module: str) -> str:
    """A digest of a module and of all that it imports from its package, directly or not."""
    digest, sources = sha256(), [file]
    package = Path(file).parents[module.count(".") - (Path(file).stem != "__init__")]
    for source in sources:  # the list grows as imports are found
        text, imported = _read_module(source, package)
        digest.update(text)
        sources += [path for path in imported if path not in sources]
    return digest.hexdigest()[:12]


@cache
def _read_module(file: str, package: Path) -> tuple[bytes, list[str]]:
    """Its source, and the files that it imports from the package in this folder."""
    text, found = Path(file).read_bytes(), []
    for origin, names in _IMPORT.findall(text):
        top, *parts = origin.decode().split(".")
        if top == package.name:
            imported = package.joinpath(*parts)
            members = re.findall(r"\w+", names.decode()) if imported.is_dir() else []
            for path in imported, *(imported / name for name in members):
                found += [path.with_suffix(".py"), path / "__init__.py"]
    return text, [str(path) for path in dict.fromkeys(found) if path.is_file()]
