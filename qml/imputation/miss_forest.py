"""missForest (Stekhoven & Bühlmann, 2012) on answers of 0 and 1, taken as numbers."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers, distinct_rows
from qml.forests.forest import Forest
from qml.forests.proportions import grow_forest
from qml.parallel import side_by_side

_MOST_SWEEPS = 10
_ENOUGH_SWEEPS = 3  # later ones change the probabilities by no more than the forests' own noise


@dataclass(frozen=True)
class Grower:
    """How to grow one forest for each item, which predicts it from all the others.

    Attributes
    ----------
    n_trees : int
    max_samples : int
        The most persons drawn for one tree.
    literal : bool
        Sweep with whole forests, up to ten times. Otherwise the throw-away forests, which only fill
        in the predictors, have a tenth of the trees and sweep three times.
    n_jobs : int or None
    """

    n_trees: int
    max_samples: int
    literal: bool = False
    n_jobs: int | None = None

    def grow(self, scores: Integers, means: Floats, generator: np.random.Generator) -> list[Forest]:
        """The items' forests, from `scores` whose missing cells start at the items' `means`."""
        values = np.where(scores == MISSING, means, scores).astype(np.float32)
        missing = scores == MISSING
        missing[:, missing.all(axis=0)] = False  # an item that nobody answered stays at its mean
        values = self._sweep(values, missing, generator)

        def grow_one(task: tuple[int, np.random.Generator]) -> Forest:
            item, stream = task
            return self._forest(values[~missing[:, item]], item, self.n_trees, stream)

        tasks = list(enumerate(generator.spawn(scores.shape[1])))
        return side_by_side(grow_one, tasks, self.n_jobs, "Forests")

    def _sweep(self, values: Floats, missing: Booleans, generator: np.random.Generator) -> Floats:
        """Refill item by item, until a sweep changes more than the one before it."""
        last_change = np.inf
        n_trees = self.n_trees if self.literal else -(-self.n_trees // 10)
        for _ in range(_MOST_SWEEPS if self.literal else _ENOUGH_SWEEPS):
            before = values.copy()
            for item in np.flatnonzero(missing.any(axis=0)).tolist():
                forest = self._forest(values[~missing[:, item]], item, n_trees, generator)
                _refill(values, missing[:, item], item, forest)
            change = np.square(values - before).sum(dtype=float)
            if change >= last_change:
                return before
            last_change = change
        return values

    def _forest(
        self, values: Floats, item: int, n_trees: int, generator: np.random.Generator
    ) -> Forest:
        """Trees on bootstrap samples."""
        draws = generator.integers(len(values), size=(n_trees, min(len(values), self.max_samples)))
        settings = isqrt(values.shape[1]), generator
        return grow_forest(np.delete(values, item, axis=1), values[:, item], draws, *settings)


def missing_probabilities(scores: Integers, means: Floats, forests: list[Forest]) -> Floats:
    """`scores` with each missing cell's probability of a 1. Rows do not affect one another."""
    firsts, inverse = distinct_rows(scores)
    missing = scores[firsts] == MISSING
    values = np.where(missing, means, scores[firsts]).astype(np.float32)
    for _ in range(_ENOUGH_SWEEPS):
        for item in np.flatnonzero(missing.any(axis=0)).tolist():
            _refill(values, missing[:, item], item, forests[item])
        missing &= (missing.sum(axis=1) > 1)[:, None]  # a lone one has nothing more to learn
    return values[inverse]


def _refill(values: Floats, rows: Booleans, item: int, forest: Forest) -> None:
    values[rows, item] = forest.predict(np.delete(values[rows], item, axis=1))[:, 0]
