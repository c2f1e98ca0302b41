"""Can these data support a revision? Mistakes planted in the user's own test answer that."""

import warnings
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from qml.arguments import require_number, require_share
from qml.arrays import MISSING, Floats, Integers
from qml.errors import DataWarning
from qml.models.gdina import GDINA
from qml.parallel import fan_out
from qml.revision.locks import enforce
from qml.revision.prepared import PreparedTest
from qml.revision.task import Task
from qml.simulation.mistakes import spoil_entries


def estimate_support(
    test: PreparedTest, revised: Integers, method: Any, wrong: float, n_tests: int
) -> pd.Series:
    """What a method does on this test, as means over `n_tests` trials; see `QMatrixReviser`."""
    require_number("n_tests", n_tests, Integral, 1)
    require_share("wrong", wrong, highest=0.5)
    test = test.binary
    model = test.task.candidates(test.arrange(revised)).model
    trial = partial(_trial, model, test.task, method, wrong)
    seeds = np.random.SeedSequence(test.task.seed).spawn(n_tests)
    with warnings.catch_warnings():
        # Whatever is odd about the test was said when it was revised.
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        counts = list(fan_out(trial, seeds, test.task.n_jobs, prefer="threads", label="Planting"))
    false_changes, planted, found, spoiled = np.mean(counts, axis=0)
    size = model.q_.entries.size
    return pd.Series(
        {
            "false_changes": false_changes,
            "errors_planted": planted,
            "share_of_errors_found": found / planted if planted else np.nan,
            "false_changes_among_errors": spoiled,
            "qrr_before": 1 - planted / size,
            "qrr_after": 1 - (planted - found + spoiled) / size,
        }
    )


def _trial(
    model: GDINA, task: Task, method: Any, wrong: float, seed: np.random.SeedSequence
) -> Floats:
    generator, truth = np.random.default_rng(seed), model.q_.entries
    # Only simulated answers have a Q-matrix that is known to be right.
    simulated = np.where(
        task.scores == MISSING, np.nan, model.sample(len(task.scores), generator)[0]
    )
    spoiled = truth if truth.shape[1] == 1 else spoil_entries(truth, wrong, generator)
    spoiled = enforce(spoiled, truth, task.locked)
    from_truth, from_spoiled = (
        PreparedTest(responses, q, task.locked, generator).revise(method).q != truth
        for responses, q in ((simulated, truth), (task.responses, spoiled))
    )
    planted = spoiled != truth
    found, new = planted & ~from_spoiled, ~planted & from_spoiled
    return np.array([from_truth.sum(), planted.sum(), found.sum(), new.sum()])
