"""Training the default forest, which has one row for each entry of a Q-matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qml.arrays import Floats
from qml.errors import InputError
from qml.forests.growing import grow_classifier
from qml.revision.methods import forest
from qml.revision.task import Method, Revision, Task
from qml.revision.training.examples import Example, Trainer

# Leaves of several entries make the trees' votes into calibrated probabilities.
_DEFAULTS = {"criterion": "entropy", "min_samples_leaf": 15, "max_features": 0.8}


class EntryTrainer(Trainer):
    def __init__(self) -> None:
        self.name, self.feature_set = "forest", f"entries-{forest.FEATURE_VERSION}"

    def n_features(self, attribute_counts: set[int]) -> int:
        if 1 in attribute_counts:
            raise InputError("With one attribute there is nothing to revise, or to learn.")
        return len(forest.FEATURE_NAMES)

    def features(self, task: Task) -> Floats:
        return forest.entry_features(task)

    def fit(
        self, examples: Sequence[Example], settings: dict[str, Any], seed: int, n_jobs: int | None
    ) -> Method:
        features = np.concatenate([example.features for example in examples])
        wrong = np.concatenate([(example.q != example.truth).ravel() for example in examples])
        if not wrong.any():
            raise InputError("No training test has a wrong entry to learn from. Raise wrong.")
        columns = {name: features[:, forest.FEATURE_NAMES.index(name)] for name in forest.RANGED}
        ranges = {name: (float(each.min()), float(each.max())) for name, each in columns.items()}
        trees = grow_classifier(
            features, wrong.astype(int), 2, _DEFAULTS | settings, seed, n_jobs, random_cuts=True
        )
        return forest.EntryForest(trees, ranges)

    def decide(self, model: Any, examples: Sequence[Example]) -> list[Revision]:
        return [model.decide(example.features, example.q) for example in examples]
