"""What an analysis says of its own run: the settings, versions and warnings."""

import json
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

import qml
from qml.bars import on_terminal
from qml.data.log import Log
from qml.errors import DataWarning
from qml.files import FilePath

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "skops", "matplotlib")


@dataclass
class Origin:
    """The files behind a job, and what was found in reading them and along the way."""

    paths: list[FilePath] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)
    log: Log = field(default_factory=Log)
    warnings: list[str] = field(default_factory=list)


def make_record(settings: dict[str, Any], seed: int) -> dict[str, Any]:
    """The settings, seed and versions, as values that JSON can hold."""
    versions = {"qml": qml.__version__, "python": platform.python_version()}
    return {
        "settings": json.loads(json.dumps(_with_text_keys(settings), default=_plain)),
        "seed": seed,
        "versions": versions | {name: version(name) for name in _LIBRARIES},
    }


def settings_of(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters, less its Q-matrix."""
    return {name: value for name, value in estimator.get_params(deep=False).items() if name != "q"}


@contextmanager
def noting_warnings(notes: list[str]) -> Iterator[None]:
    """Add what the block's `DataWarning`s say to `notes`. Each is then raised as usual, once."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
    finally:
        for text, warning in {str(warning.message): warning for warning in caught}.items():
            notes += [text] * issubclass(warning.category, DataWarning)
            warnings.warn_explicit(text, warning.category, warning.filename, warning.lineno)


def announce(step: str) -> None:
    """Name the step that begins, on a terminal. Its loops show their own bars."""
    if on_terminal():
        print(f"{step}...", file=sys.stderr)


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series):
        value = value.to_dict()
    if isinstance(value, dict):
        return {str(key): _with_text_keys(member) for key, member in value.items()}
    return None if isinstance(value, float) and np.isnan(value) else value


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
