"""`qml train`: train a forest on the simulated tests of a grid."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from qml.cli import grid_options, options
from qml.errors import InputError


def run(
    grid: grid_options.GridSource,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="The model's file, or a folder. Without it, published forests go where "
            "rf-p, rf-l and rf-r find them.",
        ),
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="forest, rf-p, rf-l, rf-r, or published for those three.")
    ] = None,
    attributes: Annotated[
        int | None, typer.Option(metavar="K", help="The number of attributes, in every test.")
    ] = None,
    changes: grid_options.GridChanges = None,
    forest: Annotated[
        list[str] | None,
        options.option(
            "NAME=VALUE", "A scikit-learn setting, such as max_depth=12. Repeatable.", "--forest"
        ),
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Saved features; beside MODEL by default.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="In place of the grid's seed.")] = None,
    n_jobs: options.Jobs = -1,
    scheduler: grid_options.Scheduler = None,
) -> None:
    """Train a revision forest on simulated tests. Run it again to resume."""
    import qml
    from qml.revision.shipped import model_path, user_folder

    tests = qml.Grid.read(grid).replace(
        **grid_options.read_assignments(changes, n_attributes=attributes)
    )
    training = tests.training | grid_options.read_assignments(forest, method=method, seed=seed)
    tests = tests.replace(training=training)
    if out is None:
        if training.get("method", "forest") == "forest":
            raise InputError("Say where the model goes, such as --out forest.skops.")
        user_folder().mkdir(parents=True, exist_ok=True)
    result = qml.train(
        tests, out or user_folder(), checkpoint=checkpoint, n_jobs=n_jobs, scheduler=scheduler
    )

    print(result.scores.dropna(axis=1, how="all").to_string(float_format="%.3f", na_rep=""))
    for name, verdict in result.verdicts.items():
        print(f"{name}: {verdict}")
    n_attributes = tests.plan()[0].n_attributes
    for name, path in result.paths.items():
        found = model_path(name, n_attributes)
        use = name if found and found.samefile(path) else path
        print(f"Wrote {path} and its card. Use it with --method {use}", file=sys.stderr)
