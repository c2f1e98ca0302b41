"""Where the grids, and the models trained on them, are shipped."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped_folder(name: str) -> Path:
    """A top-level folder of the project: inside the package if installed, beside it if not."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name
