"""Running jobs on every test of a grid, so that neither a failure nor a kill loses the run."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError

from qml.arrays import Integers
from qml.parallel import fan_out, one_blas_thread
from qml.revision.prepared import PreparedTest
from qml.simulation.checkpoint import Checkpoint, Outcome
from qml.simulation.grid import PlannedTest

Job = Callable[..., tuple[np.ndarray, ...]]
"""From what was prepared of a test, to the arrays that are to be kept."""
Preparation = Callable[[PlannedTest], tuple[Any, ...]]


def prepare_revision(planned: PlannedTest) -> tuple[PreparedTest, Integers]:
    """The simulated test as a reviser takes it, and its true Q-matrix."""
    test = planned.simulate()
    prepared = PreparedTest(test.responses, test.q_matrix, None, planned.generator(), 1)
    return prepared, test.true_q_matrix.to_numpy(np.int8)


def run_jobs(
    tests: Sequence[PlannedTest],
    jobs: Mapping[str, Job],
    saved: Checkpoint,
    n_jobs: int | None,
    prepare: Preparation = prepare_revision,
) -> None:
    """Do whatever the checkpoint lacks, and try again what failed. Jobs share each test's fits.

    A job's name must change whenever its results would.
    """
    finished = {name: saved.finished(name) for name in jobs}
    waiting = {}
    for test in tests:
        key = test.key
        if names := [name for name in jobs if key not in finished[name]]:
            waiting[key] = test, names
    work = partial(_run_test, jobs, prepare)
    # Also here, since threads that leave such a block out of turn restore the wrong state.
    with one_blas_thread(), warnings.catch_warnings(action="ignore"):
        while waiting:
            tasks = list(waiting.values())
            try:
                for key, outcomes in fan_out(work, tasks, n_jobs, label="Tests", ordered=False):
                    saved.put(key, outcomes)
                    del waiting[key]
            except TerminatedWorkerError:
                # The pool cannot say which test killed it: try the likely ones one at a time.
                for key in list(waiting)[: 2 * effective_n_jobs(n_jobs)]:
                    test, names = waiting.pop(key)
                    saved.put(key, {name: _run_alone(work, test, name, n_jobs) for name in names})


def _run_alone(
    work: Callable[[Any], Any], test: PlannedTest, name: str, n_jobs: int | None
) -> Outcome:
    try:
        [(_, outcomes)] = fan_out(work, [(test, [name])], n_jobs)
    except TerminatedWorkerError:
        return Outcome(error="The worker process died, perhaps for want of memory.")
    return outcomes[name]


def _run_test(
    jobs: Mapping[str, Job], prepare: Preparation, task: tuple[PlannedTest, list[str]]
) -> tuple[str, dict[str, Outcome]]:
    planned, names = task
    prepared = cache(partial(prepare, planned))

    def attempt(job: Job) -> Outcome:
        try:
            return Outcome(job(*prepared()))
        except Exception as error:  # a user's reviser can fail in any way
            return Outcome(error=f"{type(error).__name__}: {error}")

    with one_blas_thread(), warnings.catch_warnings(action="ignore"):
        return planned.key, {name: attempt(jobs[name]) for name in names}
