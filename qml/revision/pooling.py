"""What the default method has learned from simulated tests with partial credit.

The forest was trained on binary tests, so a logistic regression corrects its log-odds. An item's
several cuts are partly independent evidence, and so say more than their mean. Steps say less than
they seem to: few weak persons reach the later ones, which distorts their correlations.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from qml.arrays import Floats
from qml.revision.task import Task
from qml.simulation.resources import shipped_folder


def correction_terms(task: Task, log_odds: Floats, mastery: Floats) -> Floats:
    """By entry, from the forest's and the mastery posterior's log-odds of an error (cut, entry).

    They vanish as the share of partial credit in the test does.
    """
    mean = log_odds.mean(axis=0)
    terms = np.column_stack(
        [np.ones(len(mean)), mean, mastery.mean(axis=0) - mean, log_odds.std(axis=0)]
    )
    if task.categories is not None:
        return terms * np.mean(task.categories.max(axis=0) > 1)
    owners = np.arange(len(task.q)) if task.owners is None else task.owners
    return terms * np.mean(np.bincount(owners)[owners] > 1)


def pool(task: Task, log_odds: Floats, mastery: Floats) -> Floats:
    """The log-odds that each entry is wrong."""
    weights = _weights()["items" if task.owners is None else "steps"]
    return log_odds.mean(axis=0) + correction_terms(task, log_odds, mastery) @ weights


def weights_path() -> Path:
    return shipped_folder("trained_models") / "partial_credit.json"


@cache
def _weights() -> dict[str, list[float]]:
    return json.loads(weights_path().read_text(encoding="utf-8"))
