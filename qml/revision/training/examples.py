"""What a forest learns from: the features and the truth of each test of a grid."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.files import FilePath
from qml.revision.prepared import PreparedTest
from qml.revision.runs import run_jobs
from qml.revision.task import Method, Revision, Task
from qml.simulation.checkpoint import Checkpoint
from qml.simulation.grid import Grid, PlannedTest

# A study takes stream 0, so it never meets the tests that a forest was trained on.
_TRAINING_STREAM = 1


class Example(NamedTuple):
    """One test. The features, the expert's `q` and the `truth` share the task's order."""

    test: PlannedTest
    features: Floats
    q: Integers
    truth: Integers


class Trainer(ABC):
    """How one kind of forest is made.

    Attributes
    ----------
    name : str
        The method that it makes.
    feature_set : str
        Names the features and their version. Trainers with the same one share saved features.
    """

    name: str
    feature_set: str

    @abstractmethod
    def n_features(self, attribute_counts: set[int]) -> int:
        """The width of a row; raises if it cannot serve tests with these numbers of attributes."""

    @abstractmethod
    def features(self, task: Task) -> Floats: ...

    @abstractmethod
    def fit(
        self, examples: Sequence[Example], settings: dict[str, Any], seed: int, n_jobs: int | None
    ) -> Method: ...

    @abstractmethod
    def decide(self, model: Any, examples: Sequence[Example]) -> list[Revision]:
        """A model's revisions, from saved features."""

    def scores(self, examples: Sequence[Example], revisions: list[Revision]) -> dict[str, float]:
        """Held-out scores beyond those that every method has."""
        return {}


def collect_examples(
    grid: Grid,
    trainer: Trainer,
    seed: int = 0,
    checkpoint: FilePath | None = None,
    n_jobs: int | None = None,
) -> tuple[list[Example], list[tuple[PlannedTest, str]]]:
    """The examples of a grid, and the tests that failed with their errors."""
    tests, examples, failures = grid.plan(seed, _TRAINING_STREAM), [], []
    with Checkpoint(checkpoint) as saved:
        run_jobs(tests, {trainer.feature_set: partial(_extract, trainer)}, saved, n_jobs)
        for test in tests:
            outcome = saved.get(test.key, trainer.feature_set)
            assert outcome is not None  # every job has left its result or its error
            if outcome.error:
                failures.append((test, outcome.error))
            else:
                examples.append(Example(test, *outcome.arrays))
    return examples, failures


def _extract(trainer: Trainer, test: PreparedTest, truth: Integers) -> tuple[np.ndarray, ...]:
    features = trainer.features(test.task).astype(np.float32)
    if not np.isfinite(features).all():
        raise FloatingPointError("a feature is not finite")
    return features, test.task.q, test.arrange(truth)
