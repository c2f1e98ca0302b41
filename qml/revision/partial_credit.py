"""A test with partial credit made ready for revision: for each step, or for each item."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.engine.measurement.scoring import SequentialScoring
from qml.engine.patterns import NO_ANSWER
from qml.models.partial_credit import SteppedTest
from qml.models.q_layouts import by_step, has_steps, step_labels
from qml.revision.cuts import cut_scores
from qml.revision.locks import align_locks, enforce
from qml.revision.methods import as_method
from qml.revision.methods.forest import EntryForest
from qml.revision.permutation import Signal
from qml.revision.prepared import PreparedTest
from qml.revision.task import Revision


class PreparedSteps(PreparedTest):
    """Each step is a binary item, with gaps for those who never reached it, and a row of `q`."""

    def __init__(self, test: SteppedTest, locked: Any, random_state: Any, n_jobs: Any) -> None:
        q = by_step(test.q, test.step_q, test.scale.n_steps)
        scoring, self.max_score = SequentialScoring(test.scale.n_steps), test.scale.max_scores
        codes = scoring.step_codes(scoring.codes(test.data.scores))
        passed = np.where(codes == NO_ANSWER, np.int8(MISSING), codes)
        if has_steps(locked):
            locked = locked.set_axis(step_labels(locked.index))
        elif not (isinstance(locked, pd.DataFrame) and locked.index.isin(q.items).all()):
            locked = align_locks(locked, test.q)[scoring.step_items]
        super().__init__(_binary(test.data, passed, q), q, locked, random_state, n_jobs)
        self.data, self.owners, self._test = test.data, scoring.step_items, test
        self._random_state, self.task.owners = random_state, self.owners[self.items]

    @cached_property
    def signal(self) -> Signal:
        """Of the items, since the steps of one cannot be shuffled apart."""
        return _middle_cut(self._test, None, self._random_state, None).signal


class PreparedScores(PreparedTest):
    """One q-vector serves all of an item's steps.

    The default method pools several cuts of the scores. Any other runs on the steps, which then
    vote by their numbers of answers. The `task`, from which fits are made, is that of the steps.
    """

    def __init__(self, test: SteppedTest, locked: Any, random_state: Any, n_jobs: Any) -> None:
        self._cut = _middle_cut(test, locked, random_state, n_jobs)
        self.q, self.data, self.locked = test.q, test.data, self._cut.locked
        self.max_score = test.scale.max_scores
        self._steps = steps = PreparedSteps(test, self.locked, random_state, n_jobs)
        self.task, self.items, self.attributes = steps.task, steps.items, steps.attributes
        answers = np.zeros(len(steps.owners))
        answers[steps.items] = (steps.task.scores != MISSING).sum(axis=0)
        votes = (steps.owners == np.arange(len(self.q.items))[:, None]) * answers
        self._votes = votes / votes.sum(axis=1, keepdims=True).clip(1)

    def revise(self, method: Any) -> Revision:
        if method is None or isinstance(method := as_method(method), EntryForest):
            return self._cut.revise(method)
        expert, (rows, probabilities, _) = self.q.entries, self._steps.revise(method)
        shares = self._votes @ (rows if probabilities is None else probabilities)
        voted = np.where(np.isclose(shares, 0.5), expert, shares > 0.5)
        revised = enforce(voted, expert, self.locked)
        if probabilities is None:
            return Revision(revised)
        return Revision(revised, self._siding_with(revised, shares))

    @property
    def signal(self) -> Signal:
        return self._cut.signal

    @property
    def binary(self) -> PreparedTest:
        return self._cut

    def arrange(self, by_entry: Table) -> Floats:
        return self._steps.arrange(np.asarray(by_entry)[self._steps.owners])

    def restore(self, by_entry: Table) -> Floats:
        return (self._votes > 0) @ self._steps.restore(by_entry)

    def pvaf(self, items: Integers, rows: Integers) -> Floats:
        asked, steps = np.nonzero(self._votes[items])
        parts = self._votes[items[asked], steps] * self._steps.pvaf(steps, rows[asked])
        return np.where(
            self._votes[items].any(axis=1), np.bincount(asked, parts, len(items)), np.nan
        )

    def every_pvaf(self) -> Floats:
        pvaf = self._votes @ np.nan_to_num(self._steps.every_pvaf())
        return np.where(self._votes.any(axis=1, keepdims=True), pvaf, np.nan)


def _middle_cut(test: SteppedTest, locked: Any, random_state: Any, n_jobs: Any) -> PreparedTest:
    data = _binary(test.data, cut_scores(test.data.scores)[0], test.q)
    cut = PreparedTest(data, test.q, locked, random_state, n_jobs)
    cut.task.categories = test.data.scores[np.ix_(cut.persons, cut.items)]
    return cut


def _binary(data: ResponseData, scores: Integers, q: QMatrix) -> ResponseData:
    plain: dict[str, Any] = dict.fromkeys(["administered", "booklets", "cleaner", "levels"])
    return replace(data, scores=scores, items=q.items, columns=np.arange(len(q.items)), **plain)
