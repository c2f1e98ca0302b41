"""Running a study."""

import warnings
from functools import partial
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd

from qml.errors import DataWarning, InputError
from qml.files import FilePath
from qml.parallel import cluster
from qml.revision.runs import Job, run_jobs
from qml.simulation.checkpoint import Checkpoint
from qml.simulation.condition import SETTINGS
from qml.simulation.grid import PlannedTest, as_grid
from qml.study.entrants import Entrant, Trial, fingerprint, label_methods, measure, measures_of
from qml.study.results import FILES, MEASURES, Study

CHECKPOINT = "checkpoint.sqlite"


def run_study(
    grid: Any,
    methods: Any = ("forest", "gdi"),
    out: FilePath | None = None,
    *,
    seed: int = 0,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
) -> Study:
    """Compare revision methods, diagnosis models or imputers on the simulated tests of a grid.

    Parameters
    ----------
    grid : Grid, dict, path, or the name of a grid that comes with qml
    methods : list, or mapping from label to method
        A reviser is whatever `QMatrixReviser` takes as its method. Leaving the Q-matrix alone is
        added beside revisers, as "unchanged". A model or an imputer is a scikit-learn estimator
        or Pipeline, whose ``q`` each test replaces; or the name of an item model, "npc", "gnpc"
        or "rfti". ``"file.py:Name"`` stands for a method in a script.
    out : path, optional
        A folder for the tables, the plot and the checkpoint. A later run with the same folder
        does only the tests and methods that are new or that failed.
    seed : int
    n_jobs : int or None
        Worker processes. No result but the time depends on it.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the tests.

    Returns
    -------
    Study
        With the ``results`` of each test, their ``summary()`` and a ``plot()``.

    Examples
    --------
    >>> study = qml.run_study({"tests": 2, "n_persons": 200}, ["gdi"], n_jobs=1)
    >>> study.summary()["tests"].to_dict()
    {'unchanged': 2, 'gdi': 2}
    >>> models = {"DINA": qml.GDINA(None, "dina"), "NPC": qml.NPC(None)}
    >>> qml.run_study({"tests": 2, "n_persons": 200}, models, n_jobs=1).measures
    ['pmr', 'mmr', 'stated', 'brier', 'ece', 'seconds']
    """
    tests, methods = as_grid(grid).plan(seed), label_methods(methods)
    attribute_counts = {test.n_attributes for test in tests}
    names = {label: fingerprint(method, attribute_counts) for label, method in methods.items()}
    jobs: dict[str, Job] = {names[label]: partial(measure, methods[label]) for label in methods}
    path = None if out is None else _checkpoint_path(Path(out))
    with cluster(scheduler), Checkpoint(path) as saved:
        run_jobs(tests, jobs, saved, n_jobs, lambda planned: (Trial(planned),))
        study = Study(_tidy(tests, methods, names, saved))
    if out is not None:
        study.write(out)
    for label, errors in study.failures.groupby("method", sort=False)["error"]:
        message = (
            f"{label} failed on {len(errors)} of {len(tests)} tests, first with {errors.iloc[0]}"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return study


def _checkpoint_path(folder: Path) -> Path:
    if not (folder / CHECKPOINT).exists():
        for path in (folder / name for name in FILES):
            if path.exists():
                raise InputError(f"{path} exists, and no study wrote it. Choose another folder.")
    return folder / CHECKPOINT


def _tidy(
    tests: list[PlannedTest], methods: dict[str, Entrant], names: dict[str, str], saved: Checkpoint
) -> pd.DataFrame:
    used = {setting for test in tests for setting in test.settings | test.shape}
    defaults = {name: setting.default for name, setting in SETTINGS.items() if name in used}
    taken = {name for method in methods.values() for name in measures_of(method)}
    measures, rows = [name for name in MEASURES if name in taken], []
    for test in tests:
        key, settings = test.key, defaults | test.settings | test.shape
        about = [test.block, test.number, *(settings[name] for name in defaults)]
        for label, name in names.items():
            arrays, error = saved.get(key, name) or ((), "not run")
            found = dict(zip(measures_of(methods[label]), *arrays, strict=True)) if arrays else {}
            rows.append([*about, label, *(found.get(name, nan) for name in measures), error])
    return pd.DataFrame(rows, columns=["block", "test", *defaults, "method", *measures, "error"])
