"""A user's test made ready for any number of methods, and their answers put back in its order."""

from functools import cached_property
from typing import Any

import numpy as np

from qml.arguments import make_generator, require_jobs
from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.names import listing
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items
from qml.errors import InputError
from qml.parallel import one_blas_thread, thread_limit
from qml.profiles import profile_index
from qml.revision.locks import align_locks, enforce
from qml.revision.methods import as_method
from qml.revision.ordering import canonical_order
from qml.revision.permutation import Signal
from qml.revision.task import Revision, Task
from qml.wording.joining import join_evidence
from qml.wording.likeness import Wording
from qml.wording.weighing import siding_with

_MARGIN = 1e-6
_MOST_COPIES = 200_000


class PreparedTest:
    """Checked input in canonical order, so that no method can depend on the order of the files.

    The `task` leaves out persons without answers or weight, and items whose answers never vary.
    A reviser takes one in the place of X, and its methods then share the task's fits.

    Parameters
    ----------
    X, q, locked, random_state, n_jobs
        As for `QMatrixReviser`. Weights and groups come within X, as `prepare` passes it.

    Attributes
    ----------
    data : ResponseData
    task : Task
    persons, items, attributes : int arrays
        The index in the user's tables of each of the task's persons, items and attributes.
    max_score : array, or None for a binary test
    wording : Wording, or None
    seed : int
    n_jobs : int or None
    """

    max_score: Floats | None = None
    wording: Wording | None = None

    def __init__(
        self,
        X: Table,
        q: Table,
        locked: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        require_jobs(n_jobs)
        self.q = name_items(validate_q_matrix(q), X)
        self.data = match_responses(X, self.q)
        self.seed, self.n_jobs = int(make_generator(random_state).integers(2**32)), n_jobs
        rows = unweighted_rows(self.data)
        scores = self.data.scores[rows]
        wrong, right = (scores == 0).any(axis=0), (scores == 1).any(axis=0)
        # The answers to an item with one outcome say nothing of what it needs.
        self.locked = align_locks(locked, self.q) | ~(wrong & right)[:, None]
        persons, items, self.attributes = canonical_order(scores, self.q, self.locked)
        self.persons = rows[persons]
        self.items = items[_items_to_fit(self.q, wrong | right, wrong & right)[items]]
        self.task = Task(
            scores.take(persons, axis=0).take(self.items, axis=1),
            self.arrange(self.q.entries),
            self.arrange(self.locked),
            self.seed,
            n_jobs,
        )

    def search(self, method: Any) -> Revision:
        """`revise`, joined with the `wording` if that helps and the method gives probabilities."""
        revision = self.revise(method)
        if self.wording is None or revision.probabilities is None:
            return revision
        answers = revision.probabilities, self.locked, self.signal.effects[0]
        joined = join_evidence(self.wording, self.q.entries, *answers)
        return revision if joined is None else revision._replace(**joined._asdict())

    def revise(self, method: Any) -> Revision:
        """One method's revision from the answers, in the user's order. Nothing is left empty.

        Any probabilities are above one half exactly where the revised entry is 1.
        """
        task, expert = self.task, self.q.entries
        if method is None:
            return Revision(expert.copy())
        method = as_method(method)
        if expert.shape[1] == 1 or self.locked.all():
            return Revision(expert.copy(), expert.astype(float), np.zeros(expert.shape))
        suggested, probabilities, factors, _ = _checked_revision(method, task)
        if probabilities is not None:
            probabilities = np.where(task.locked, task.q, probabilities)
            empty = ~np.where(task.locked, task.q, suggested).any(axis=1)
            suggested[empty, np.where(task.locked, -1, probabilities)[empty].argmax(axis=1)] = 1
        revised = enforce(suggested, task.q, task.locked)
        if probabilities is not None:
            probabilities = self._siding_with(self.restore(revised), self.restore(probabilities))
        if factors is not None:
            factors = self._where_seen(self.restore(factors))
        return Revision(
            np.where(self.locked, expert, self.restore(revised)), probabilities, factors
        )

    @cached_property
    def signal(self) -> Signal:
        """The task's, in the user's order."""
        order = np.append(0, 1 + np.argsort(self.attributes))
        return Signal(*(at[order] for at in self.task.signal))

    @property
    def binary(self) -> "PreparedTest":
        """The test whose task has an item for each row of `q`."""
        return self

    def arrange(self, by_entry: Table) -> Floats:
        """An item × attribute table in the task's order."""
        return np.ascontiguousarray(np.asarray(by_entry)[np.ix_(self.items, self.attributes)])

    def restore(self, by_entry: Table) -> Floats:
        """An item × attribute table of the task in the user's order; 0 for items left out."""
        return self._by_item(np.asarray(by_entry)[:, np.argsort(self.attributes)], 0)

    def pvaf(self, items: Integers, rows: Integers) -> Floats:
        """These items' PVAF at these rows, judged from the fit under the expert's Q-matrix."""
        if not len(items):
            return np.empty(0)
        in_task = self._by_item(np.arange(len(self.items)), -1)[items]
        pvaf = self.task.candidates().pvaf_at(rows[:, self.attributes], in_task)
        return np.where(in_task < 0, np.nan, pvaf)

    def every_pvaf(self) -> Floats:
        """PVAF by item and candidate q-vector, both in the user's order, judged likewise."""
        candidates = self.task.candidates()
        order = profile_index(candidates.vectors[:, self.attributes]) - 1
        return self._by_item(candidates.pvaf[:, order], np.nan)

    def _siding_with(self, revised: Integers, probabilities: Floats) -> Floats:
        return np.where(self.locked, self.q.entries, siding_with(revised, probabilities))

    def _where_seen(self, log_bayes_factors: Floats) -> Floats:
        """The answers speak neither for nor against an attribute that they cannot see."""
        return np.where(self.signal.is_seen & ~self.locked, log_bayes_factors, 0)

    def _by_item(self, values: Floats, absent: float) -> Floats:
        table = np.full((len(self.q.items), *values.shape[1:]), absent, values.dtype)
        table[self.items] = values
        return table


def unweighted_rows(data: ResponseData) -> Integers:
    """Rows that stand for the weighted sample, since the methods take no weights.

    A count repeats its row. Under sampling weights a row is kept in proportion to its weight, but
    at most once, since a copy would pass for more evidence.
    """
    # Cleaning sets a person aside by a weight of 0.
    rows, weights = np.flatnonzero(data.frequencies), data.frequencies
    if (weights[rows] == 1).all():
        return rows
    rows = data.own_order()
    copies = weights[rows].clip(max=1 if data.has_sampling_weights else np.inf)
    copies *= min(1, max(_MOST_COPIES, len(rows)) / copies.sum())
    counts = np.diff(np.floor(copies.cumsum() + 0.5), prepend=0).astype(int)  # systematic sampling
    return rows.repeat(counts)


def _items_to_fit(q: QMatrix, answered: Booleans, varied: Booleans) -> Booleans:
    """The items that vary, and any others without which an attribute would have no item."""
    if (unmeasured := ~q.entries[answered].any(axis=0)).any():
        raise InputError(
            f"Nobody answered any item of attribute {listing(q.attributes[unmeasured])}. "
            "Remove such items and attributes, as qml.clean does."
        )
    bare = ~q.entries[varied].any(axis=0)
    return varied | (answered & q.entries[:, bare].any(axis=1))


def _checked_revision(method: Any, task: Task) -> Revision:
    """What a method returns, which may be a bare table if the method is the user's own."""
    with one_blas_thread(), thread_limit(task.n_jobs):
        answer = method.revise(task)
    revision = answer if isinstance(answer, Revision) else Revision(answer)
    suggested, probabilities, factors, _ = revision
    if np.shape(suggested) != task.q.shape or not np.isin(suggested, (0, 1)).all():
        raise InputError(f"{method!r} did not return a {task.q.shape} table of 0 and 1.")
    if probabilities is not None:
        probabilities = np.asarray(probabilities, dtype=float)
        if (
            probabilities.shape != task.q.shape
            or not (np.abs(probabilities - 0.5) <= 0.5 + _MARGIN).all()
        ):
            raise InputError(f"{method!r} did not return {task.q.shape} probabilities.")
        probabilities = probabilities.clip(0, 1)
    return Revision(np.asarray(suggested).astype(np.int8), probabilities, factors)
