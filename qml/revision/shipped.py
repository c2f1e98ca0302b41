"""Where the trained models are found."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs

from qml.simulation.resources import shipped_folder


def user_folder() -> Path:
    """Where ``qml train`` puts models by default; the variable QML_MODELS names another place."""
    return Path(os.environ.get("QML_MODELS") or platformdirs.user_data_path("qml-cdm"))


def model_file_name(method: str, n_attributes: int) -> str:
    """The published forests each serve one number of attributes; the default serves any."""
    return "forest.skops" if method == "forest" else f"{method}-k{n_attributes}.skops"


def model_path(method: str, n_attributes: int) -> Path | None:
    """The file of the shipped model for this method, else of the user's own, else None."""
    folders = shipped_folder("trained_models"), user_folder()
    paths = (folder / model_file_name(method, n_attributes) for folder in folders)
    return next(filter(Path.is_file, paths), None)


def find_model(method: str, n_attributes: int) -> Any:
    """The model at `model_path`, or None."""
    path = model_path(method, n_attributes)
    return path and _load(path, path.stat().st_mtime_ns)


def shipped_model(method: str, n_attributes: int) -> Any:
    """The model that comes with qml, or None."""
    path = shipped_folder("trained_models") / model_file_name(method, n_attributes)
    return find_model(method, n_attributes) if path.is_file() else None


@lru_cache(maxsize=8)
def _load(path: Path, modified: int) -> Any:
    from qml.storage import load, load_shipped

    return load_shipped(path) if path.parent == shipped_folder("trained_models") else load(path)
