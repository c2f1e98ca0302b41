"""A test with partial credit made ready for revision: for each step, or for each item."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.answer_log import AnswerLog
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.engine.measurement.scoring import SequentialScoring
from qml.engine.patterns import NO_ANSWER
from qml.models.partial_credit import SteppedTest
from qml.models.q_layouts import by_step, has_steps, step_labels
from qml.revision.bank import PreparedBank
from qml.revision.cuts import cut_log, cut_scores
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
        locked = _locked_steps(locked, test, q)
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
        self.max_score, self.persons = test.scale.max_scores, self._cut.persons
        self.seed, self.n_jobs = self._cut.seed, n_jobs
        self._steps = steps = PreparedSteps(test, self.locked, random_state, n_jobs)
        self.task, self.items, self.attributes = steps.task, steps.items, steps.attributes
        answers = np.zeros(len(steps.owners))
        answers[steps.items] = (steps.task.scores != MISSING).sum(axis=0)
        votes = (steps.owners == np.arange(len(self.q.items))[:, None]) * answers
        self._votes = votes / votes.sum(axis=1, keepdims=True).clip(1)

    def revise(self, method: Any) -> Revision:
        if method is None or isinstance(method := as_method(method), EntryForest):
            return self._cut.revise(method)
        expert, (rows, probabilities, *_) = self.q.entries, self._steps.revise(method)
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


class PreparedScoredBank(PreparedBank):
    """A bank with partial credit: its steps if q has them, and else each item cut at its median."""

    def __init__(self, test: SteppedTest, by_steps: bool, locked: Any, random_state: Any) -> None:
        q, log = test.q, AnswerLog.of(test.data.scores)
        if by_steps:
            n_steps = test.scale.n_steps
            q, scoring = by_step(q, test.step_q, n_steps), SequentialScoring(n_steps)
            found = scoring.step_answers(log.persons, log.items, log.scores)
            cells = found.passed + np.int8(1), (found.persons, found.steps)
            log = AnswerLog(csr_array(cells, shape=(len(log), len(q.items))))
            locked = _locked_steps(locked, test, q)
        binary: Any = log if by_steps else cut_log(log)
        super().__init__(_binary(test.data, binary, q), q, locked, random_state)
        self.data, self.max_score = test.data, test.scale.max_scores


def _locked_steps(locked: Any, test: SteppedTest, steps: QMatrix) -> Any:
    """Locks for the `steps`, from locks by step or by item."""
    if has_steps(locked):
        return locked.set_axis(step_labels(locked.index))
    if isinstance(locked, pd.DataFrame) and locked.index.isin(steps.items).all():
        return locked
    return align_locks(locked, test.q).repeat(test.scale.n_steps, axis=0)


def _middle_cut(test: SteppedTest, locked: Any, random_state: Any, n_jobs: Any) -> PreparedTest:
    data = _binary(test.data, cut_scores(test.data.scores)[0], test.q)
    cut = PreparedTest(data, test.q, locked, random_state, n_jobs)
    cut.task.categories = test.data.scores[np.ix_(cut.persons, cut.items)]
    return cut


def _binary(data: ResponseData, scores: Integers, q: QMatrix) -> ResponseData:
    plain: dict[str, Any] = dict.fromkeys(["administered", "booklets", "cleaner", "levels"])
    return replace(data, scores=scores, items=q.items, columns=np.arange(len(q.items)), **plain)
