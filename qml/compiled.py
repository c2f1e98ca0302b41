"""The one way in which loops are compiled, and their machine code is kept."""

import inspect
import logging
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import register_jitable

from qml.files import replacing

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Function, **options: Any) -> Function:
    """Compile on first call, without the GIL, and keep the machine code where a folder allows."""
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # numba found no folder that it can write to
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def in_place(function: Function) -> Function:
    """`compiled`, if neither it nor its helpers make an array. That is quicker to compile."""
    return compiled(function, _nrt=False, no_rewrites=True)


def helper(function: Function) -> Function:
    """For a function that only compiled code calls: it is quicker to compile than `compiled`.

    It is optimised again within each caller, so the chains of calls are best kept short.
    """
    return register_jitable(**_OPTIONS)(function)


class _Cache(FunctionCache):
    """numba's cache, in files of our own.

    numba's files notice an edit only to the entry point's module, although helpers and constants
    from other modules are compiled in, and a file that is cut short stops the program.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _MachineCode(
            Path(self.cache_path, self._impl.filename_base),
            _source_digest(Path(inspect.getfile(function)), function.__module__),
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, of which kept code needs only the runtime.
        rtsys.initialize(target_context)
        kept = self._load_overload(sig, target_context)
        if kept is None:
            _announce_compiling()
        return kept

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs a recompile in the next process, no more
            super().save_overload(sig, data)


class _MachineCode:
    """One file for each signature. Its checksum covers the sources, so stale counts as damaged."""

    def __init__(self, stem: Path, sources: bytes) -> None:
        self.stem, self.sources = stem, sources

    def load(self, key: tuple[Any, ...]) -> Any:
        with suppress(OSError):
            checksum, _, code = self._path(key).read_bytes().partition(b"\n")
            if checksum == self._checksum(code):
                return pickle.loads(code)
        return None

    def save(self, key: tuple[Any, ...], data: Any) -> None:
        code = dumps(data)
        with replacing(self._path(key)) as draft:
            draft.write_bytes(self._checksum(code) + b"\n" + code)

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature_and_processor = str(key[:2]).encode()
        return Path(f"{self.stem}.{sha256(signature_and_processor).hexdigest()[:16]}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        return sha256(numba.__version__.encode() + self.sources + code).hexdigest().encode()


@cache
def _announce_compiling() -> None:
    logging.getLogger(__name__).warning("Compiling qml's inner loops. Later runs will be quicker.")


@cache
def _source_digest(file: Path, module: str) -> bytes:
    """A digest of a module and of all that it imports from its package, directly or not."""
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    digest, files = sha256(), [file]
    for source in files:  # grows as imports are found
        digest.update(text := source.read_bytes())
        for origin, names in _IMPORT.findall(text):
            if origin.decode().split(".")[0] == module.split(".")[0]:
                place = root.joinpath(*origin.decode().split("."))
                for name in ["", *re.findall(r"\w+", names.decode())]:
                    found = (place / name).with_suffix(".py"), place / name / "__init__.py"
                    files += [path for path in found if path not in files and path.is_file()]
    return digest.digest()
