"""Training the default forest, which has one row for each entry of a Q-matrix."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesRegressor

from qml.arrays import Booleans, Floats
from qml.errors import InputError
from qml.forests.forest import Forest
from qml.forests.growing import grow_classifier
from qml.revision.methods import forest
from qml.revision.task import Method, Revision, Task
from qml.revision.training.examples import Example, Trainer

# Leaves of several entries make the trees' votes into calibrated probabilities.
_DEFAULTS = {"criterion": "entropy", "min_samples_leaf": 15, "max_features": 0.8}
_WEIGHT_RIDGE = 0.2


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
        wrong = np.concatenate([_wrong(example) for example in examples])
        if not wrong.any():
            raise InputError("No training test has a wrong entry to learn from. Raise wrong.")
        trust, weights = _learn_trust(examples, seed)
        features = np.concatenate(
            [
                forest.with_blend(example.features, own)
                for example, own in zip(examples, weights, strict=True)
            ]
        )
        columns = {name: features[:, forest.FEATURE_NAMES.index(name)] for name in forest.RANGED}
        ranges = {name: (float(each.min()), float(each.max())) for name, each in columns.items()}
        trees = grow_classifier(
            features, wrong.astype(int), 2, _DEFAULTS | settings, seed, n_jobs, random_cuts=True
        )
        return forest.EntryForest(trees, trust, ranges)

    def decide(self, model: Any, examples: Sequence[Example]) -> list[Revision]:
        return [model.decide(example.features, example.q) for example in examples]


def _wrong(example: Example) -> Booleans:
    return (example.q != example.truth).ravel()


def _learn_trust(examples: Sequence[Example], seed: int) -> tuple[Forest, Floats]:
    """A forest that weighs a test's posteriors, and its weights for these tests when unseen."""
    summaries = np.array([example.features.mean(axis=0) for example in examples])
    regressor = ExtraTreesRegressor(
        min_samples_leaf=3, bootstrap=True, oob_score=True, random_state=seed % 2**32
    )
    with warnings.catch_warnings(action="ignore"):  # a lone test is never out of the bag
        regressor.fit(summaries, [_best_weights(example) for example in examples])
    return Forest.from_scikit_learn(regressor), regressor.oob_prediction_


def _best_weights(example: Example) -> Floats:
    """The weights under which the posteriors' doubts come closest to marking the wrong entries."""
    ridge = _WEIGHT_RIDGE * np.eye(len(forest.DOUBTS))
    doubts = np.vstack([example.features[:, forest.DOUBTS], ridge])
    return nnls(doubts, np.append(_wrong(example), np.zeros(len(ridge))))[0]
