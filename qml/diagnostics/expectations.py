"""What a model expects of items and of pairs of items, beside what the persons did.

A model that lists its profiles is summed over them, at the estimates. Any other is averaged over
plausible values of the very persons who answered, which also allows for who was given which item.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import MISSING, Floats, Integers
from qml.data.answer_log import AnswerLog, count_answers
from qml.diagnostics.pairs import BLOCK_ROWS, NOBODY, Pairs, PairSums, answer_sums
from qml.diagnostics.sample import Sample
from qml.models.posterior import PlausibleValues, scores_from_steps

_NEGLIGIBLE = 1e-6
# Past these sizes, some of the persons stand for all. Each draw costs as much as the answers.
_MOST_ANSWERS, _MOST_SPARSE_PAIRS = 1_000_000, 20_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 4, 12
_SPARSE = 0.1  # of the cells hold an answer
_N_CLASSES = 9


class Expectations(ABC):
    """All that item fit, pair fit and the SRMSR are made from."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @property
    @abstractmethod
    def observed(self) -> PairSums:
        """Of the scores."""

    @property
    @abstractmethod
    def expected(self) -> PairSums:
        """What the model expects of distinct items, up to the number of persons."""

    @property
    @abstractmethod
    def residuals(self) -> PairSums:
        """Of each score less what its person expects. Their correlation is Yen's (1984) Q3."""

    @property
    @abstractmethod
    def score_shares(self) -> Floats:
        """The expected share of each category (item, category)."""

    @property
    @abstractmethod
    def rmsea(self) -> Floats:
        """Each item's root mean square, over classes, of observed less expected shares."""

    @cached_property
    def pairs(self) -> Pairs:
        return self.observed.pairs()

    @cached_property
    def counts(self) -> Floats:
        """The persons who answered both items of each of the `pairs`."""
        return self.observed.counts[self.pairs] if len(self.pairs[0]) else np.empty(0)

    @cached_property
    def correlations(self) -> tuple[Floats, Floats]:
        """Of the `pairs`, as observed and as expected."""
        return self.observed.correlations(self.pairs), self.expected.correlations(self.pairs)


def expectations(sample: Sample) -> Expectations:
    """By the most exact way that the model allows."""
    return (OverProfiles if sample.posterior.lists_profiles else OverPlausibleValues)(sample)


class OverProfiles(Expectations):
    """Under informative skips, those who answer a pair are no random sample.

    As in the R package CDM, their own posteriors then take the place of the class proportions.
    """

    @cached_property
    def observed(self) -> PairSums:
        return answer_sums(self.sample.data)

    @cached_property
    def expected(self) -> PairSums:
        sample, sums = self.sample, NOBODY
        means, variances = sample.model.means.T, sample.model.variances.T
        if not sample.has_informative_skips:
            return PairSums.of(means, np.array(True), sample.model.proportions, variances).whole()
        for block in sample.posteriors():
            rows, posterior = block.rows, block.by_class
            seen, weighted = sample.scores[rows] != MISSING, posterior * sample.weights[rows, None]
            # Each person enters once for every class that they could be in.
            cases = np.argwhere(posterior > _NEGLIGIBLE / posterior.shape[1])
            for first in range(0, len(cases), BLOCK_ROWS):
                persons, classes = cases[first : first + BLOCK_ROWS].T
                weights = weighted[persons, classes]
                sums += PairSums.of(means[classes], seen[persons], weights, variances[classes])
        return sums.whole()

    @cached_property
    def residuals(self) -> PairSums:
        sample, sums = self.sample, NOBODY
        for block in sample.posteriors():
            scores, weights = sample.scores[block.rows], sample.weights[block.rows]
            left = scores - block.by_class @ sample.model.means.T
            sums += PairSums.of(left, scores != MISSING, weights)
        return sums.whole()

    @property
    def score_shares(self) -> Floats:
        model = self.sample.model
        if not self.sample.has_informative_skips:
            return model.category_probabilities @ model.proportions
        persons = self._persons.sum(axis=1)
        shares = _ratio(persons, persons.sum(axis=1, keepdims=True))
        return np.einsum("jsc,jc->js", model.category_probabilities, shares)

    @property
    def rmsea(self) -> Floats:
        model, totals = self.sample.model, self._persons.sum(axis=1, keepdims=True)
        gaps = _ratio(self._persons - totals * model.category_probabilities, totals)
        return np.sqrt((gaps**2).sum(axis=1) @ model.proportions)

    @cached_property
    def _persons(self) -> Floats:
        """The expected persons by item, category and class."""
        sample = self.sample
        n_items, n_scores, n_classes = sample.model.category_probabilities.shape
        counts = np.zeros((n_items * n_scores, n_classes))
        for block in sample.posteriors():
            rows, posterior = block.rows, block.by_class
            given = sample.scores[rows, :, None] == np.arange(n_scores)
            counts += (given.reshape(len(posterior), -1).T * sample.weights[rows]) @ posterior
        return counts.reshape(n_items, n_scores, n_classes)


class OverPlausibleValues(Expectations):
    """The work follows the answers, and not the cells of persons by items.

    An item's classes are the persons with none, some or all of its attributes, in each third of the
    sample by all their skills.
    """

    def __init__(self, sample: Sample) -> None:
        lengths = count_answers(sample.scores, axis=1).astype(float)
        self._is_sparse = lengths.mean() < _SPARSE * len(sample.data.items)
        most = _MOST_ANSWERS / lengths.mean()
        if self._is_sparse:
            most = min(most, _MOST_SPARSE_PAIRS / (lengths**2).mean())
        super().__init__(sample.part(int(most) + 1))
        log = AnswerLog.of(self.sample.scores)
        self._log, self._persons = log, log.persons
        self._weights = self.sample.weights[self._persons]
        self._given = log.scores == np.arange(sample.posterior.max_score + 1)[:, None]

    @cached_property
    def observed(self) -> PairSums:
        return self._sums(self._log.scores.astype(float))

    @cached_property
    def expected(self) -> PairSums:
        categories = np.arange(len(self._given))
        by_draw = (categories @ probabilities for probabilities, _ in self._draws)
        products = sum(self._cross(means, means) for means in by_draw) / len(self._draws)
        ones = np.ones(len(self._persons))
        sums, squares = (self._cross(categories**power @ self._mean, ones) for power in (1, 2))
        return PairSums(self.observed.counts, sums, squares, products)

    @cached_property
    def residuals(self) -> PairSums:
        return self._sums(self._log.scores - np.arange(len(self._given)) @ self._mean)

    @property
    def score_shares(self) -> Floats:
        totals = self._totals(self._log.items, self._mean, self._log.shape[1]).T
        return _ratio(totals, totals.sum(axis=1, keepdims=True))

    @property
    def rmsea(self) -> Floats:
        size, first = self._log.shape[1] * _N_CLASSES, self._log.items * _N_CLASSES
        by_draw = (
            [self._totals(first + classes, shares, size) for shares in (self._given, probabilities)]
            for probabilities, classes in self._draws
        )
        given, expected = np.sum([*by_draw], axis=0)
        persons = given.sum(axis=0).reshape(-1, _N_CLASSES)
        squares = _ratio(((given - expected) ** 2).sum(axis=0).reshape(persons.shape), persons)
        return np.sqrt(_ratio(squares.sum(axis=1), persons.sum(axis=1)))

    @cached_property
    def _draws(self) -> list[tuple[Floats, Integers]]:
        """In each draw, the probabilities (category, answer) and the class behind each answer."""
        n_draws = int(np.clip(_MOST_ANSWERS // len(self._persons), _FEWEST_DRAWS, _MOST_DRAWS))
        generator = np.random.default_rng(0)
        draws = self.sample.posterior.plausible_values(self.sample.data, n_draws, generator)
        return [(self._probabilities(values), self._classes(values)) for values in draws]

    @cached_property
    def _mean(self) -> Floats:
        return np.mean([probabilities for probabilities, _ in self._draws], axis=0)

    def _probabilities(self, values: PlausibleValues) -> Floats:
        n_steps, items = self.sample.posterior.n_steps, self._log.items
        firsts, passing = n_steps.cumsum() - n_steps, np.zeros((n_steps.max(), len(items)))
        for step, row in enumerate(passing):
            own = n_steps[items] > step
            row[own] = values.passing(self._persons[own], firsts[items[own]] + step)
        return scores_from_steps(passing)

    def _classes(self, values: PlausibleValues) -> Integers:
        needed = self._needed
        mastered = values.mastered[self._persons[needed.row], needed.col]
        has, lacks = (np.bincount(needed.row, at) > 0 for at in (mastered, 1 - mastered))
        standing = values.skills.mean(axis=1)
        thirds = np.quantile(standing, [1 / 3, 2 / 3]).searchsorted(standing).astype(np.int8)
        return 3 * thirds[self._persons] + has + ~lacks

    @cached_property
    def _needed(self) -> Any:
        """The attributes of each answer's item."""
        return csr_array(self.sample.posterior.q.entries)[self._log.items].tocoo()

    def _totals(self, cells: Integers, by_category: Floats, size: int) -> Floats:
        return np.array([np.bincount(cells, self._weights * row, size) for row in by_category])

    def _sums(self, values: Floats) -> PairSums:
        ones = np.ones(len(values))
        sides = (ones, ones), (values, ones), (values**2, ones), (values, values)
        return PairSums(*(self._cross(*pair) for pair in sides))

    def _cross(self, first: Floats, second: Floats) -> Any:
        """For each pair of items, the sum of one's `first` value times the other's `second`."""
        cells = self._log.cells
        left, right = (
            csr_array((values, cells.indices, cells.indptr), cells.shape)
            for values in (self._weights * first, second)
        )
        if self._is_sparse:
            return (left.T @ right).tocsr().sorted_indices()
        return left.toarray().T @ right.toarray()


def _ratio(totals: Floats, counts: Floats) -> Floats:
    """0 where there is nobody."""
    return totals / np.where(counts > 0, counts, 1)
