"""`qml study`: compare revisers, diagnosis models or imputers on the simulated tests of a grid."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from qml.cli import grid_options, options


def run(
    grid: grid_options.GridSource,
    more_methods: Annotated[list[str] | None, typer.Argument(metavar="", hidden=True)] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...",
            help="Names of revisers or models (such as hull, dina, npc or rfti), files from "
            "qml train, or FILE.py:CLASS for your own. [default: forest,gdi]",
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the tables, the plot and the checkpoint.")
    ] = Path("study"),
    changes: grid_options.GridChanges = None,
    seed: options.Seed = 0,
    n_jobs: options.Jobs = -1,
    scheduler: grid_options.Scheduler = None,
) -> None:
    """Compare revisers, models or imputers on simulated tests. Run it again to resume."""
    import qml

    tests = qml.Grid.read(grid).replace(**grid_options.read_assignments(changes))
    # After --methods, names may be parted by spaces as well as by commas.
    given = [*(methods or ()), *(more_methods or ())] or ["forest,gdi"]
    names = [name.strip() for text in given for name in text.split(",") if name.strip()]
    study = qml.run_study(tests, names, out, seed=seed, n_jobs=n_jobs, scheduler=scheduler)

    print(study)
    print(f"The tables and the plot are in {out}.", file=sys.stderr)
