"""The options of the commands that simulate: a grid, and settings given as NAME=VALUE."""

import tomllib
from typing import Annotated, Any

import typer

from qml.cli.options import option
from qml.errors import InputError

GridSource = Annotated[
    str, typer.Argument(metavar="GRID", help="A TOML file, or: default, paper, published.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]


GridChanges = Annotated[
    list[str] | None,
    option("NAME=VALUE", "Change the grid, such as tests=50. Repeatable.", "--set"),
]


def read_assignments(texts: list[str] | None, **options: Any) -> dict[str, Any]:
    """Values written as in TOML, where a word needs no quotes; then the `options` that are set."""
    values = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise InputError(f"Expected NAME=VALUE; got {text!r}.")
        try:
            values[name] = tomllib.loads(f"value = {value}")["value"]
        except ValueError:
            values[name] = _bare(value)
    return values | {name: value for name, value in options.items() if value is not None}


def _bare(text: str) -> Any:
    """What TOML refuses, but a person would type: high, [high,low], .15, None."""
    if text.startswith("[") and text.endswith("]"):
        return [read_assignments([f"level={part}"])["level"] for part in text[1:-1].split(",")]
    try:
        return float(text)
    except ValueError:
        return {"None": None, "True": True, "False": False}.get(text, text)
