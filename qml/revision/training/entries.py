"""Training the default forest, which has one row for each entry of a Q-matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qml.arrays import Floats
from qml.errors import InputError
from qml.revision.methods import forest
from qml.revision.task import Method, Revision, Task
from qml.revision.training.examples import Example, Trainer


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
        tests = np.repeat(np.arange(len(examples)), [example.q.size for example in examples])
        return forest.fit_entry_forest(features, wrong, tests, settings, seed, n_jobs)

    def decide(self, model: Any, examples: Sequence[Example]) -> list[Revision]:
        return [model.decide(example.features, example.q) for example in examples]
