"""Training the default forest, which has one row for each entry of a Q-matrix."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor

from qml.arrays import Booleans, Floats
from qml.errors import InputError
from qml.forests.forest import Forest
from qml.forests.growing import grow_classifier
from qml.revision.evidence import FEATURE_NAMES, FEATURE_VERSION, entry_features
from qml.revision.methods import forest
from qml.revision.task import Method, Revision, Task
from qml.revision.training.examples import Example, Trainer

_DEFAULTS = {"criterion": "entropy", "max_features": 0.9}
_LEAF_WEIGHT = 10  # in total surprise; smaller leaves bias the odds downwards
_LEAST_WEIGHT = 0.2
_WEIGHT_RIDGE = 0.2
_HALF_STRENGTH = 300  # the number of tests from which half of an adjustment is made


class EntryTrainer(Trainer):
    """Adjusts the shipped model or, `afresh`, makes one in its place."""

    def __init__(self, afresh: bool = False) -> None:
        self.name, self.feature_set, self.afresh = "forest", f"entries-{FEATURE_VERSION}", afresh

    def n_features(self, attribute_counts: set[int]) -> int:
        if 1 in attribute_counts:
            raise InputError("With one attribute there is nothing to revise, or to learn.")
        return len(forest.COLUMNS)

    def features(self, task: Task) -> Floats:
        return entry_features(task)

    def fit(
        self, examples: Sequence[Example], settings: dict[str, Any], seed: int, n_jobs: int | None
    ) -> Method:
        wrong = np.concatenate([_wrong(example) for example in examples])
        if not wrong.any():
            raise InputError("No training test has a wrong entry to learn from. Raise wrong.")
        tables = [example.features for example in examples]
        stacking, strength = None, len(examples) / (len(examples) + _HALF_STRENGTH)
        if self.afresh:
            (stacking, weights), strength = _learn_stacking(examples, seed), 1
            log_odds = np.concatenate(list(map(forest.stack, tables, weights)))
        else:
            log_odds = np.concatenate(list(map(forest.shipped_forest().log_odds, tables)))
        rows = forest.with_judgement(np.concatenate(tables), log_odds)
        columns = {name: rows[:, FEATURE_NAMES.index(name)] for name in forest.RANGED}
        ranges = {name: (float(each.min()), float(each.max())) for name, each in columns.items()}
        trees = _learn_corrections(rows, wrong, expit(log_odds), settings, seed, n_jobs)
        return forest.EntryForest(trees, stacking, ranges, strength=strength)

    def decide(self, model: Any, examples: Sequence[Example]) -> list[Revision]:
        return [model.decide(example.features, example.q) for example in examples]


def _wrong(example: Example) -> Booleans:
    return (example.q != example.truth).ravel()


def _learn_corrections(
    rows: Floats,
    wrong: Booleans,
    errors: Floats,
    settings: dict[str, Any],
    seed: int,
    n_jobs: int | None,
) -> Forest:
    """Trees whose odds are the factor by which the odds of `errors` are off.

    Each entry weighs as much as it surprises, |y − p|. A leaf's odds are then Σ y(1 − p) over
    Σ (1 − y)p, the Mantel–Haenszel estimate of that factor, and 1 where there is nothing to learn.
    """
    surprise = np.abs(wrong - errors)
    # Most entries are no surprise, and a few of them can stand for the rest.
    kept = np.random.default_rng(seed).random(len(rows)) < surprise / _LEAST_WEIGHT
    kept[[wrong.argmin(), wrong.argmax()]] = True
    weights = surprise[kept].clip(_LEAST_WEIGHT)
    leaves = {"min_weight_fraction_leaf": min(0.5, _LEAF_WEIGHT / weights.sum())}
    return grow_classifier(
        rows[kept],
        wrong[kept].astype(int),
        2,
        _DEFAULTS | leaves | settings,
        seed,
        n_jobs,
        random_cuts=True,
        weights=weights,
    )


def _learn_stacking(examples: Sequence[Example], seed: int) -> tuple[Forest, Floats]:
    """A forest that weighs a test's posteriors, and its weights for these tests when unseen."""
    summaries = np.array([example.features.mean(axis=0) for example in examples])
    regressor = ExtraTreesRegressor(
        min_samples_leaf=3, bootstrap=True, oob_score=True, random_state=seed % 2**32
    )
    with warnings.catch_warnings(action="ignore"):  # a lone test is never out of the bag
        regressor.fit(summaries, [_best_weights(example) for example in examples])
    return Forest.from_scikit_learn(regressor), regressor.oob_prediction_


def _best_weights(example: Example) -> Floats:
    """The weights under which the posteriors come closest to marking the wrong entries."""
    ridge = _WEIGHT_RIDGE * np.eye(len(forest.ERRORS))
    errors = np.vstack([example.features[:, forest.ERRORS], ridge])
    return nnls(errors, np.append(_wrong(example), np.zeros(len(ridge))))[0]
