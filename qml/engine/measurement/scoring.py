"""How steps that are passed or failed add up to an item's score.

An item's codes are its scores. A missing response is the code after the test's highest score.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import MISSING, Floats, Integers
from qml.compiled import compiled
from qml.engine.patterns import NO_ANSWER, RIGHT, WRONG, binary_probabilities


class StepAnswers(NamedTuple):
    """For each step that somebody reached: who, which step, and 1 if they passed it."""

    persons: Integers
    steps: Integers
    passed: Integers


class Scoring:
    """Binary items: each is a single step.

    Attributes
    ----------
    max_scores : int array of shape (n_items,)
    step_items : int array of shape (n_steps,)
        The item of each step: the first item's steps, then the second's, and so on.
    no_answer : int
        The code of a missing response.
    """

    def __init__(self, max_scores: Integers) -> None:
        self.max_scores, self.no_answer = max_scores, int(max_scores.max()) + 1
        self.step_items = np.arange(len(max_scores)).repeat(max_scores)

    def codes(self, scores: Integers) -> Integers:
        """Scores and `MISSING` as codes."""
        return scores + np.int8(self.no_answer - MISSING) * (scores == MISSING)

    def step_answers(self, persons: Integers, items: Integers, scores: Integers) -> StepAnswers:
        """A list of answers as steps: those that each score passed, and the one that it failed."""
        if self.no_answer == NO_ANSWER:
            return StepAnswers(persons, items, scores)
        reached = np.minimum(scores + 1, self.max_scores[items])
        answers = np.arange(len(items)).repeat(reached)
        before = np.arange(len(answers)) - (reached.cumsum() - reached)[answers]
        steps = (self.max_scores.cumsum() - self.max_scores)[items[answers]] + before
        return StepAnswers(persons[answers], steps, (before < scores[answers]).astype(np.int8))

    def category_probabilities(self, passing: Floats) -> Floats:
        """By item, code and class, from the probability of passing each step in each class."""
        return binary_probabilities(passing)

    def step_counts(self, counts: Floats) -> Floats:
        """Counts by step, `WRONG` or `RIGHT`, and class, from counts by item, code and class."""
        return counts

    def step_codes(self, codes: Integers) -> Integers:
        """Each row's outcome on each step, from its code on each item."""
        return codes

    def score_slopes(self, passing: Floats) -> Floats:
        """The derivative of the item's expected score by each of `passing` (step, class)."""
        return np.ones_like(passing)


class SequentialScoring(Scoring):
    """Each step is a binary item for those who passed the one before (Ma & de la Torre, 2016).

    With S_h the probability of passing step h, ``P(X = c) = (1 - S_(c+1)) * prod(S_h, h <= c)``.
    """

    def __init__(self, max_scores: Integers) -> None:
        super().__init__(max_scores)
        self._present = np.arange(self.no_answer) < max_scores[:, None]
        self._steps_before = np.nonzero(self._present)[1]
        self._later = np.flatnonzero(self._steps_before)

    def reaching(self, passing: Floats) -> Floats:
        """The probability of passing each step and all before it, shaped as `passing`."""
        return self._padded(passing).cumprod(axis=1)[self._present]

    def passing(self, reaching: Floats) -> Floats:
        """The reverse of `reaching`."""
        passing = reaching.copy()
        passing[self._later] /= reaching[self._later - 1]
        return passing

    def from_reaching(self, reaching: Floats) -> Floats:
        """`category_probabilities`, from the probabilities of scoring at least so high."""
        return _differences(self._padded(reaching))

    def category_probabilities(self, passing: Floats) -> Floats:
        return _differences(self._padded(passing).cumprod(axis=1))

    def step_counts(self, counts: Floats) -> Floats:
        by_step = np.zeros((len(self.step_items), 2, counts.shape[2]))
        _count_steps(np.ascontiguousarray(counts), self.step_items, self._steps_before, by_step)
        return by_step

    def step_codes(self, codes: Integers) -> Integers:
        scores, before = codes[:, self.step_items], self._steps_before
        is_unseen = (scores < before) | (scores == self.no_answer)
        return np.where(is_unseen, np.int8(NO_ANSWER), scores > before)

    def score_slopes(self, passing: Floats) -> Floats:
        reaching = self._padded(passing).cumprod(axis=1)
        return reaching[:, ::-1].cumsum(axis=1)[:, ::-1][self._present] / passing

    def _padded(self, by_step: Floats) -> Floats:
        """Values by step as an array (item, score that the step leaves, ...), else zero."""
        padded = np.zeros(self._present.shape + by_step.shape[1:])
        padded[self._present] = by_step
        return padded


def _differences(exceeding: Floats) -> Floats:
    """The probability of each score, then 1 for no answer, from that of doing better (axis 1)."""
    probabilities = np.ones((len(exceeding), exceeding.shape[1] + 1, exceeding.shape[2]))
    probabilities[:, 1:-1] = exceeding[:, :-1]
    probabilities[:, :-1] -= exceeding
    return probabilities


@compiled
def _count_steps(counts: Floats, items: Integers, scores: Integers, by_step: Floats) -> None:
    """Those who stopped at the score that a step leaves failed it, and all above passed."""
    for step in range(len(items)):
        for score in range(scores[step], counts.shape[1] - 1):
            outcome = WRONG if score == scores[step] else RIGHT
            for member in range(counts.shape[2]):
                by_step[step, outcome, member] += counts[items[step], score, member]
