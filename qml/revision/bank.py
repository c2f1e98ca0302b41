"""An item bank made ready for revision, with nothing that needs its profiles or its empty cells."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import hstack

from qml.arguments import make_generator
from qml.arrays import Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.models.bank import BankPosterior, check_bank, sample_bank
from qml.models.fitting import check_unanswered_items
from qml.models.posterior import without_profiles
from qml.revision.correlations import correlate_items
from qml.revision.locks import align_locks, enforce
from qml.revision.methods import as_method
from qml.revision.methods.forest import EntryForest
from qml.revision.permutation import Signal, measure_signal
from qml.revision.posterior.nearby_rows import weigh_nearby_rows
from qml.revision.prepared import PreparedTest, unweighted_rows
from qml.revision.task import Revision

_MOST_SIGNAL_ITEMS = 1200  # the test of a signal holds several tables of their pairs
_SWEEPS = 300  # the revision needs the items only roughly, and not chains that agree on each person


class PreparedBank(PreparedTest):
    """A `PreparedTest` without a task. Its one method is `weigh_nearby_rows`."""

    def __init__(self, data: ResponseData, q: QMatrix, locked: Any, random_state: Any) -> None:
        check_bank(q, data)
        self.q, self.data, self._binary, self._random_state = q, data, data, random_state
        self.seed, self.n_jobs = int(make_generator(random_state).integers(2**32)), None
        self.persons = unweighted_rows(data)
        self._log = AnswerLog.of(data.scores)[data.frequencies > 0]
        varies = (self._log.count(axis=0, score=0) > 0) & (self._log.count(axis=0, score=1) > 0)
        self.locked = align_locks(locked, q) | ~varies[:, None]

    def __getattr__(self, name: str) -> Any:
        if name in ("task", "items", "attributes"):
            raise without_profiles("simulation")
        raise AttributeError(name)

    @cached_property
    def _posterior(self) -> BankPosterior:
        """Of the answers as right or wrong, under the expert's Q-matrix."""
        q, data, n_rows = self.q, self._binary, len(self.q.items)
        check_unanswered_items(data, q)
        model = q, q.entries, np.ones(n_rows, int), data, ["gdina"] * n_rows, "higher_order"
        draws = sample_bank(*model, make_generator(self._random_state), _SWEEPS)
        return BankPosterior(q=q, n_persons=data.size, step_q=q.entries, draws=draws)

    def revise(self, method: Any) -> Revision:
        expert = self.q.entries
        if method is None:
            return Revision(expert.copy())
        if not isinstance(method := as_method(method), EntryForest) or method.forest is not None:
            raise without_profiles("baselines")
        revised, errors, factors = weigh_nearby_rows(self._posterior, self._log, self.locked)
        revised = enforce(revised, expert, self.locked)
        probabilities = self._siding_with(revised, abs(expert - errors))
        return Revision(revised, probabilities, self._where_seen(factors))

    @cached_property
    def signal(self) -> Signal:
        """On all the items or, of very many, on each attribute's most answered."""
        q, counts = self.q.entries, self._log.count(axis=0)
        order = np.lexsort((self.q.items.to_numpy(dtype=str), -counts))
        turns = np.where(q[order], q[order].cumsum(axis=0), len(q)).min(axis=1)
        items = order[np.argsort(turns, kind="stable")[:_MOST_SIGNAL_ITEMS]]
        cells = self._log.take(items).cells
        correlations = correlate_items(hstack([cells == 1, cells == 2], dtype=np.float32))
        return measure_signal(correlations, q[items], make_generator(self._random_state))

    def pvaf(self, items: Integers, rows: Integers) -> Floats:
        return np.full(len(items), np.nan)
