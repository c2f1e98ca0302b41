"""Where the trained models and their grids are found."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs

_PACKAGE = Path(__file__).parents[1]


def shipped_folder(name: str) -> Path:
    """A top-level folder of the project: inside the package if installed, beside it if not."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


def user_folder() -> Path:
    """Where ``qml train`` puts models by default; the variable QML_MODELS names another place."""
    return Path(os.environ.get("QML_MODELS") or platformdirs.user_data_path("qml-cdm"))


def model_file_name(method: str, n_attributes: int) -> str:
    """The published forests each serve one number of attributes; the default serves any."""
    return "forest.skops" if method == "forest" else f"{method}-k{n_attributes}.skops"


def find_model(method: str, n_attributes: int) -> Any:
    """The shipped model for this method, else the user's own, else None."""
    for folder in (shipped_folder("trained_models"), user_folder()):
        path = folder / model_file_name(method, n_attributes)
        if path.is_file():
            return _load(path, path.stat().st_mtime_ns)
    return None


@lru_cache(maxsize=8)
def _load(path: Path, modified: int) -> Any:
    from qml.storage import load

    return load(path)
