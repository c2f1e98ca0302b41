"""Undoing misclassification: values for each person whose mean is that of their true mastery.

A posterior is drawn towards the whole, so its mean in a group is too. A *pseudo-value* stretches it
by as much as it was shrunk, as in the method of Bolck, Croon and Hagenaars (2004). Let a group be
the whole with its standardized skills z tilted by β, and let m be a person's probabilities of
mastery α. To the first order, the group's mean of m moves by Cov(m, z) β, and its rates by
Cov(α - m, z) β more. So the one gives β, and β gives what the mean of m leaves out::

    pseudo-value = m + Cov(α - m, z) Cov(m, z)⁻¹ (m - the whole's rates)

The covariances are measured on simulated *twins* of the persons, who were given the same items.
Since the stretch is linear, the groups' rates average to the rate of the whole.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.data.response_data import ResponseData
from qml.models.posterior import Posterior
from qml.parallel import side_by_side

# Fewer alternatives widen the intervals a little, and more take time. Their number falls from the
# most to the fewest as their work, in answers times attributes, passes this.
_FEWEST_ALTERNATIVES, _MOST_ALTERNATIVES, _WORK = 10, 30, 2_000_000
# Under each alternative. With so many twins, the stretch adds little to the sample's own error.
_PERSONS_A_TWIN, _FEWEST_TWINS, _TWINS_AN_ATTRIBUTE, _MOST_TWINS = 4, 100, 10, 5000
# A group has twins of its own if it gave this much more or fewer answers on some attribute.
_OTHER_COVERAGE = 0.2
# A single item cannot tell the share of masters from its own guesses and slips.
_FEWEST_ITEMS = 2


class PseudoValues:
    """Of the persons in some groups, given as the rows of their `members`.

    Attributes
    ----------
    mastery, values : arrays of shape (n_rows, n_attributes)
        The probabilities of mastery, and the pseudo-values.
    answers : array of shape (n_groups, n_items)
        How many each group gave.
    has_evidence : bool array of shape (n_groups, n_attributes)
        False where the answers cannot show a rate.
    unresolved : array of shape (n_groups, n_attributes)
        The variance of what the stretch leaves out, where the items say too little to find β.
    error_covariances : array of shape (n_groups, n_attributes, n_attributes)
        Those of α - m.
    """

    def __init__(self, posterior: Posterior, data: ResponseData, members: list[Integers]) -> None:
        self._data, self._members = data, members
        log, weights = AnswerLog.of(data.scores), data.frequencies
        affordable = _WORK // (len(log.items) * len(posterior.q.attributes))
        n_alternatives = min(max(affordable, _FEWEST_ALTERNATIVES), _MOST_ALTERNATIVES)
        self._alternatives = posterior.alternatives(data, n_alternatives)
        sizes = np.array([weights[rows].sum() for rows in members])
        self.answers = np.array([weights[rows] @ (log.cells[rows] > 0) for rows in members])
        is_measured = posterior.trusted_entries.sum(axis=0) >= _FEWEST_ITEMS
        self.has_evidence = (self.answers @ posterior.trusted_entries > 0) & is_measured

        designs = _designs(self.answers @ posterior.q.entries, sizes)
        row_designs, order = np.full(len(data), -1), data.own_order()
        for rows, design in zip(members, designs, strict=True):
            row_designs[rows] = design
        originals = [order[row_designs[order] == design] for design in range(designs.max() + 1)]
        moments = _twins_moments(self._alternatives, log, originals, data.size)
        mean_sizes = np.bincount(designs, sizes) / np.bincount(designs)
        self._stretches, self.unresolved, self.error_covariances = (
            np.array(part)[designs]
            for part in zip(*map(_stretch, moments, mean_sizes), strict=True)
        )

        self.mastery = np.nan_to_num(posterior.mastery(data))
        # The fit's own persons are the whole, so their mean is not stretched.
        is_own = posterior.is_own(data)
        whole = weights @ self.mastery / data.size if is_own else posterior.mastery_rates
        self.values = self._stretched(self.mastery, whole)

    def deviations(self, statistic: Callable[[Floats], Floats]) -> Floats:
        """How a statistic of the `values` varies with the model's parameters.

        Along the first axis are terms whose cross-product is that part of its covariance.
        """

        def under(other: Posterior) -> Floats:
            mastery = np.nan_to_num(other.mastery(self._data))
            return statistic(self._stretched(mastery, other.mastery_rates))

        found = np.array(side_by_side(under, self._alternatives))
        return (found - found.mean(axis=0)) / np.sqrt(max(len(found) - 1, 1))

    def _stretched(self, mastery: Floats, whole: Floats) -> Floats:
        values = mastery.copy()
        for rows, stretch in zip(self._members, self._stretches, strict=True):
            values[rows] += (mastery[rows] - whole) @ stretch.T
        return values


def _designs(answers: Floats, sizes: Floats) -> Integers:
    """A number for each group, which it shares with those that took about the same items.

    Such groups share their twins, and so their stretch. `answers` are by group and attribute.
    """
    coverage, usual = answers / sizes[:, None], answers.sum(axis=0) / sizes.sum()
    is_apart = (abs(coverage - usual) > _OTHER_COVERAGE * usual).any(axis=1)
    return np.unique(is_apart * np.arange(1, len(sizes) + 1), return_inverse=True)[1]


def _twins_moments(
    alternatives: Sequence[Posterior], log: AnswerLog, originals: list[Integers], n_persons: float
) -> Floats:
    """The covariance of (m, α - m, z) among the twins of each set of rows in `originals`."""
    fewest = max(_FEWEST_TWINS, _TWINS_AN_ATTRIBUTE * len(alternatives[0].q.attributes))
    n_twins = max(fewest, min(round(n_persons / len(originals) / _PERSONS_A_TWIN), _MOST_TWINS))

    def under(turn: int) -> Floats:
        posterior, generator = alternatives[turn], np.random.default_rng(turn)
        truth = posterior.population(n_twins, generator)
        scores, moments = posterior.draw_scores(truth, generator), []
        for rows in originals:
            given: Booleans = log.cells[generator.choice(rows, n_twins)].toarray() > 0
            seen = np.where(given, scores, np.int8(MISSING))
            twins = replace(posterior.unanswered(n_twins), scores=seen, administered=given)
            mastery = posterior.mastery(twins)
            moments.append(np.cov(np.hstack([mastery, truth.mastered - mastery, truth.skills]).T))
        return np.array(moments)

    return np.mean(side_by_side(under, range(len(alternatives))), axis=0)


def _stretch(moments: Floats, size: float) -> tuple[Floats, Floats, Floats]:
    """The matrix that stretches, the variance that it leaves, and the covariance of α - m.

    β has a standard normal prior, which a group of this `size` outweighs wherever its items bear.
    """
    mastery, errors, skills = np.split(np.arange(len(moments)), 3)
    spreads = np.sqrt(np.diag(moments)[skills]).clip(1e-6)
    seen, unseen = (moments[np.ix_(part, skills)] / spreads for part in (mastery, errors))
    noise = moments[np.ix_(mastery, mastery)] / size
    stretch = unseen @ seen.T @ np.linalg.pinv(seen @ seen.T + noise, 1e-10, hermitian=True)
    return stretch, ((unseen - stretch @ seen) ** 2).sum(axis=1), moments[np.ix_(errors, errors)]
