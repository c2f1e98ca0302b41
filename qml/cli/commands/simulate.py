"""`qml simulate`: write one simulated test and the truth behind it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from qml.cli import grid_options, options
from qml.errors import InputError

_TABLES = ("responses", "q_matrix", "true_q_matrix", "profiles")


def run(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    attributes: Annotated[int | None, typer.Option(metavar="K", help="[default: 4]")] = None,
    items: Annotated[int | None, typer.Option(metavar="J", help="[default: 20]")] = None,
    persons: Annotated[int | None, typer.Option(metavar="N", help="[default: 1000]")] = None,
    wrong: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of the entries of q_matrix.csv.")
    ] = None,
    q_matrix: Annotated[
        Path | None, typer.Option("--q", metavar="FILE", help="The true Q-matrix; else random.")
    ] = None,
    others: Annotated[
        list[str] | None,
        options.option(
            "NAME=VALUE", "Any other setting, such as quality=low. Repeatable.", "--set"
        ),
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Simulate a test: responses, an expert's Q-matrix, the true one, and true profiles."""
    import qml
    from qml.simulation.condition import check_setting

    paths = {name: out / f"{name}.csv" for name in _TABLES}
    for path in paths.values():
        if path.exists():
            raise InputError(f"{path} exists. Choose another folder, or remove it first.")
    settings = grid_options.read_assignments(
        others, n_attributes=attributes, n_items=items, n_persons=persons, wrong=wrong
    )
    for name, value in settings.items():
        check_setting(name, value)
    q = qml.read_q_matrix(q_matrix) if q_matrix else None
    test = qml.simulate(q=q, random_state=seed, **settings)
    for name, path in paths.items():
        qml.write_table(getattr(test, name), path)
    print(f"Wrote {', '.join(path.name for path in paths.values())} in {out}.", file=sys.stderr)
