"""From a grid to trained forests and their cards."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import read_switch, require_choice, require_share
from qml.errors import DataWarning, InputError
from qml.files import FilePath
from qml.forests.growing import check_forest_settings
from qml.parallel import cluster
from qml.revision.methods.published import INDICES
from qml.revision.shipped import model_file_name
from qml.revision.task import Method
from qml.revision.training import cards
from qml.revision.training.entries import EntryTrainer
from qml.revision.training.examples import Example, Trainer, collect_examples
from qml.revision.training.items import ItemTrainer
from qml.simulation.grid import as_grid

_FAILURES_ON_CARD = 20


@dataclass(frozen=True, eq=False)
class Training:
    """What `train` made, by the name of the method.

    Attributes
    ----------
    models : dict of str to reviser object
    cards : dict of str to dict
    paths : dict of str to Path
        Empty if nothing was written.
    """

    models: dict[str, Method]
    cards: dict[str, dict[str, Any]]
    paths: dict[str, Path]

    @property
    def model(self) -> Method:
        """The one model, for ``QMatrixReviser(q, method=...)``."""
        if len(self.models) > 1:
            raise InputError(f"Choose from .models, which holds {', '.join(self.models)}.")
        return next(iter(self.models.values()))

    @property
    def verdicts(self) -> dict[str, str]:
        """For each model, in words, whether it is better than the shipped one."""
        return {name: card["held_out"]["verdict"] for name, card in self.cards.items()}

    @property
    def scores(self) -> pd.DataFrame:
        """The held-out scores of each model, of the shipped one, and of changing nothing."""
        rows: dict[str, Any] = {}
        for name, card in self.cards.items():
            scores = card["held_out"]
            rows |= {name: scores["model"], f"{name} (shipped)": scores["shipped"]}
        rows["unchanged"] = scores["unchanged"]
        table = pd.DataFrame({name: row for name, row in rows.items() if row}).T
        return table.drop(columns="qrr_by_block").astype(float)


def train(
    grid: Any,
    out: FilePath | None = None,
    *,
    checkpoint: FilePath | None = None,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    **training: Any,
) -> Training:
    """Train a forest on simulated tests.

    Parameters
    ----------
    grid : Grid, dict, path, or the name of a grid that comes with qml
    out : path, optional
        The model's file, or a folder for the three published forests. Cards go beside them.
    checkpoint : path, optional
        Where features are saved as they come; by default beside the model. A later run takes
        from it whatever tests it has, whatever the forest settings.
    n_jobs : int or None
        Worker processes. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then simulate the tests.
    **training
        These override the grid's ``training`` table: ``method`` ("forest", "rf-p", "rf-l", "rf-r",
        or "published" for all three), ``seed`` (0), the share of tests ``held_out`` (0.3),
        ``afresh`` (False: "forest" only adjusts the shipped model), and any settings of
        scikit-learn's ``RandomForestClassifier``.

    Returns
    -------
    Training
        With the ``model``, its held-out ``scores``, and ``verdicts`` on whether it is better.

    Examples
    --------
    >>> grid = qml.Grid(tests=4, n_attributes=2, n_items=8, n_persons=200, wrong=0.1)
    >>> qml.train(grid, n_estimators=5, n_jobs=1).scores.index.tolist()
    ['forest', 'forest (shipped)', 'unchanged']
    """
    grid = as_grid(grid)
    settings = grid.replace(training=grid.training | training).training
    method, seed = settings.pop("method", "forest"), settings.pop("seed", 0)
    held_out = settings.pop("held_out", 0.3)
    require_share("held_out", held_out)
    afresh = read_switch("afresh", settings.pop("afresh", False))
    trainers, planned = _trainers(method, afresh), grid.plan(seed)
    if len(planned) < 2:
        raise InputError("Training needs at least two tests, so that one can be held out.")
    attribute_counts = {test.n_attributes for test in planned}
    check_forest_settings(settings, trainers[0].n_features(attribute_counts))
    if method == "forest" and not any(test.settings.get("wrong") for test in planned):
        raise InputError("The default forest learns from wrong entries: set wrong in the grid.")
    paths = {} if out is None else _model_paths(Path(out), trainers, min(attribute_counts))
    if checkpoint is None and paths:
        checkpoint = paths[trainers[0].name].with_suffix(".checkpoint.sqlite")

    with cluster(scheduler):
        examples, failures = collect_examples(grid, trainers[0], seed, checkpoint, n_jobs)
    if failures:
        message = f"{len(failures)} of {len(planned)} tests failed, first with {failures[0][1]}"
        if len(examples) < 2:
            raise InputError(message)
        warnings.warn(message, DataWarning, stacklevel=2)
    learning, unseen = split_by_test(examples, float(held_out), seed)
    origin = {
        "grid": {key: value for key, value in grid.table.items() if key != "training"},
        "seed": int(seed),
        "forest_settings": settings,
        "afresh": afresh,
        "feature_version": trainers[0].feature_set,
        "libraries": cards.library_versions(),
        "tests": {"training": len(learning), "held_out": len(unseen), "failed": len(failures)},
        "first_failures": [
            {"block": test.block, "test": test.number, "error": error}
            for test, error in failures[:_FAILURES_ON_CARD]
        ],
    }
    result = Training({}, {}, paths)
    for trainer in trainers:
        model = result.models[trainer.name] = trainer.fit(learning, settings, seed, n_jobs)
        scores = cards.held_out_scores(trainer, model, unseen)
        card = result.cards[trainer.name] = {"method": trainer.name, **origin, "held_out": scores}
        if paths:
            cards.write_model(model, card, paths[trainer.name])
    return result


def split_by_test(
    examples: list[Example], held_out: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Those to learn from and those to score on. Rows of one test are alike, so stay together."""
    count = np.clip(round(held_out * len(examples)), 1, len(examples) - 1)
    order = np.random.default_rng(seed).permutation(len(examples))
    learning, unseen = np.sort(order[count:]), np.sort(order[:count])
    return [examples[index] for index in learning], [examples[index] for index in unseen]


def _trainers(method: Any, afresh: bool) -> list[Trainer]:
    require_choice("method", method, ["forest", "published", *INDICES])
    if method == "forest":
        return [EntryTrainer(afresh)]
    return [ItemTrainer(name) for name in INDICES if method in (name, "published")]


def _model_paths(out: Path, trainers: list[Trainer], n_attributes: int) -> dict[str, Path]:
    if len(trainers) > 1 and (out.suffix == ".skops" or out.is_file()):
        raise InputError(
            f"The published forests are three files, so {out} must be a folder. "
            f"For one file, choose one method: {', '.join(INDICES)}."
        )
    paths = {trainer.name: out for trainer in trainers}
    if len(trainers) > 1 or out.is_dir():
        paths = {name: out / model_file_name(name, n_attributes) for name in paths}
    for path in paths.values():
        cards.check_model_path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    return paths
