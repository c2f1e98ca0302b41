"""The answers as a list, for statistics that need no model and cost only what was answered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from qml.arrays import Booleans, Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.data.response_data import ResponseData

_ANSWERS_AN_ITEM = 200
# Two items count by the attributes that they share, plus the square of this for being in one test.
_GENERAL_LOADING = 0.5


@dataclass(frozen=True, eq=False)
class Answers:
    """For each answer its person, its item, and its share of the item's highest score.

    The items and `q` are in the order of their names. `columns` has their indices in the Q-matrix.
    """

    persons: Integers
    items: Integers
    shares: Floats
    person_weights: Floats
    q: Integers
    columns: Integers

    @cached_property
    def weights(self) -> Floats:
        return self.person_weights[self.persons]

    @cached_property
    def counts(self) -> Floats:
        """The answers to each item."""
        return np.bincount(self.items, self.weights, len(self.q))

    @cached_property
    def deviations(self) -> Floats:
        """Each answer less its item's mean."""
        return self.shares - self.item_means(self.shares)[self.items]

    @cached_property
    def loadings(self) -> sparse.csr_array:
        """The Q-matrix, and a last column for what all items may share."""
        return sparse.csr_array(np.column_stack([self.q, np.full(len(self.q), _GENERAL_LOADING)]))

    def item_means(self, values: Floats) -> Floats:
        """The mean over each item's answers; 0 without any."""
        totals = np.bincount(self.items, self.weights * values, len(self.q))
        return totals / np.where(self.counts > 0, self.counts, 1)

    def table(self, values: Floats, which: Booleans | slice = slice(None)) -> sparse.csr_array:
        """A value for each answer, or for each of `which`, by person and item."""
        shape = len(self.person_weights), len(self.q)
        return sparse.csr_array((values, (self.persons[which], self.items[which])), shape)

    def rest_correlations(self) -> Floats:
        """Each item's correlation with the others' sum, in which related items count for more."""
        own, loadings = self.deviations, self.loadings
        totals, cells = (self.table(own) @ loadings).toarray(), loadings[self.items].tocoo()
        others = totals[self.persons[cells.row], cells.col] - cells.data * own[cells.row]
        rest = np.bincount(cells.row, cells.data * others, len(own))
        rest -= self.item_means(rest)[self.items]
        spread = np.sqrt(self.item_means(own**2) * self.item_means(rest**2))
        correlations = self.item_means(own * rest) / np.where(spread > 1e-9, spread, np.nan)
        return correlations[np.argsort(self.columns)]


def list_answers(data: ResponseData, q: Integers, enough: int) -> Answers:
    """Those of all persons with any weight, or of so many as give `enough` answers.

    Persons and items are put in an order of their own, so that the order of a file changes nothing.
    """
    log = AnswerLog.of(data.scores)
    rows, columns = data.own_order(), np.argsort(data.items.to_numpy(dtype=str))
    share = max(enough, _ANSWERS_AN_ITEM * len(q)) / max(len(log.items), 1)
    if share < 1:
        rows = rows[np.arange(0, len(rows) - 0.5, 1 / share).astype(int)]
    log = log[rows].take(columns)
    shares = log.scores / log.max(axis=0).clip(1)[log.items]
    q = q[columns][:, np.lexsort(q[columns])]
    return Answers(log.persons, log.items, shares, data.frequencies[rows], q, columns)
