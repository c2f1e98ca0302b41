"""Growing a large classifier in little memory."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from qml.arguments import require_number
from qml.arrays import Floats, Integers
from qml.errors import InputError
from qml.forests.forest import Forest
from qml.parallel import fan_out

MAX_TREES = 100_000

# scikit-learn keeps a number for every class at every node, so only a few trees are held at once.
_BATCH = 5
_RESERVED = {"random_state", "n_jobs", "warm_start", "oob_score", "verbose"}


def check_forest_settings(settings: dict[str, Any], n_features: int) -> None:
    """Raise unless these are keywords that scikit-learn's random forest can be fitted with."""
    known = RandomForestClassifier().get_params().keys() - _RESERVED
    if unknown := sorted(settings.keys() - known):
        raise InputError(
            f"There is no forest setting {unknown[0]!r}. They are: {', '.join(sorted(known))}."
        )
    require_number("n_estimators", settings.get("n_estimators", 1), Integral, 1, MAX_TREES)
    trial = settings | {"n_estimators": 1}
    if isinstance(trial.get("max_samples"), int):
        trial["max_samples"] = min(trial["max_samples"], 100)
    try:
        RandomForestClassifier(**trial).fit(np.zeros((100, n_features)), np.arange(100) % 2)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error


def grow_classifier(
    rows: Floats,
    labels: Integers,
    n_classes: int,
    settings: dict[str, Any],
    seed: int,
    n_jobs: int | None = None,
    *,
    random_cuts: bool = False,
    weights: Floats | None = None,
) -> Forest:
    """A random forest with an output for each of the labels 0 to `n_classes` - 1, seen or not.

    With `random_cuts` the trees are extremely randomised, which gives smoother probabilities.
    """
    kind = ExtraTreesClassifier if random_cuts else RandomForestClassifier
    settings = {"bootstrap": not random_cuts or bool(settings.get("max_samples"))} | settings
    n_trees = RandomForestClassifier(**settings).n_estimators
    firsts = range(0, n_trees, _BATCH)
    seeds = np.random.SeedSequence(seed).generate_state(len(firsts)).tolist()
    batches = [
        settings | {"n_estimators": min(_BATCH, n_trees - first), "random_state": own, "n_jobs": 1}
        for first, own in zip(firsts, seeds, strict=True)
    ]
    grow = partial(_grow_batch, kind, rows, labels, weights, n_classes)
    return Forest.join(list(fan_out(grow, batches, n_jobs, label="Trees")))


def _grow_batch(
    kind: type,
    rows: Floats,
    labels: Integers,
    weights: Floats | None,
    n_classes: int,
    settings: dict[str, Any],
) -> Forest:
    fitted = kind(**settings).fit(rows, labels, weights)
    forest = Forest.from_scikit_learn(fitted)
    values = np.zeros((len(forest.values), n_classes), np.float32)
    values[:, fitted.classes_] = forest.values
    return replace(forest, values=values)
