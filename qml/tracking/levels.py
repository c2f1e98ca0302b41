"""From beliefs about skills to levels and verdicts, in the sense of `qml.PartialMastery`.

A level is the share of the points of a skill's items that the person would get now, with any other
skills of those items at the same height. The items' ease is taken as normal, so that the share has
a closed form however many items there are.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from qml.arrays import Floats, Integers
from qml.engine.levels.curves import two_class_cut
from qml.tracking.filter import PERSON, SKILL
from qml.tracking.fitting import TrackerEstimates
from qml.tracking.records import Records, beliefs
from qml.tracking.tags import Tags

_N_BINS, _BISECTIONS = 100, 12
# Equally likely points stand in for a normal belief: few for each person, many for a population.
_PERSON_POINTS, _POPULATION_POINTS = 7, 200


@dataclass(frozen=True, eq=False)
class LevelScale:
    """The level at θ is ``floor + height × Φ((θ + ease) / spread)``, for each attribute.

    The methods take the three rows of `qml.tracking.records.beliefs`, and the attribute of each
    column.
    """

    floor: float
    height: float
    leap: float
    ease: Floats
    spread: Floats

    @classmethod
    def of(cls, estimates: TrackerEstimates, tags: Tags) -> Self:
        """The scales of a fitted tracker."""
        own, shared = estimates.parameters, estimates.parameters[0]
        means, variances = estimates.ease(tags)
        # Items without answers count only where a skill has no others, so a new one moves nothing.
        members = (tags.weights.T > 0) * np.where(estimates.item_precisions > 0, 1, 1e-12)
        counts = members.sum(axis=1).clip(1e-12)
        ease = members @ means / counts
        variance = members @ (means**2 + variances) / counts - ease**2
        variance += own["noise"] ** 2 + shared["form_variance"] + shared["memory_variance"]
        height = 1 - shared["guess"] - shared["slip"]
        return cls(shared["guess"], height, shared["leap"], ease + shared["ease"], variance**0.5)

    def expected(self, beliefs: Floats, attributes: Any) -> Floats:
        """The mean level."""
        mean, variance, grasped = beliefs
        spread = np.sqrt(self.spread[attributes] ** 2 + variance)
        return self.floor + self.height * self._above(mean + self.ease[attributes], spread, grasped)

    def reaches(self, levels: Floats, beliefs: Floats, attributes: Any) -> Floats:
        """The probability that the level is at least this."""
        mean, variance, grasped = beliefs
        return self._above(mean - self.point(levels, attributes), np.sqrt(variance), grasped)

    def point(self, levels: Floats, attributes: Any) -> Floats:
        """The θ of these levels; infinite for one that guesses or slips put out of reach."""
        shares = np.clip((levels - self.floor) / self.height, 0, 1)
        return ndtri(shares) * self.spread[attributes] - self.ease[attributes]

    def quantile(self, share: float, beliefs: Floats, attributes: Any) -> Floats:
        """The level that has this share of the belief below it."""
        levels = np.full(beliefs.shape[1:], 0.5)
        for step in 0.25 / 2.0 ** np.arange(_BISECTIONS):
            levels += np.where(self.reaches(levels, beliefs, attributes) > 1 - share, step, -step)
        return levels

    def natural_cuts(self, records: Records, parameters: Floats) -> Floats:
        """The level of each attribute at which two classes lose least.

        The population moves, so those who have practised count as much as they did at the start.
        Otherwise a class that has all learnt a skill would still be split in two.
        """
        every = np.arange(len(parameters))
        first = beliefs(
            np.zeros(len(every), PERSON), np.zeros(len(every), SKILL), every, parameters
        )
        shares = self._histogram(first, every, _POPULATION_POINTS)
        now = records.practised(parameters)
        shares += self._histogram(now, records.skill_owners[1], _PERSON_POINTS)
        centres = (np.arange(_N_BINS) + 0.5) / _N_BINS
        return np.array([two_class_cut(centres, row + 1e-9) for row in shares])

    def _above(self, mean: Floats, spread: Floats, grasped: Floats) -> Floats:
        return grasped * ndtr(mean / spread) + (1 - grasped) * ndtr((mean - self.leap) / spread)

    def _histogram(self, beliefs: Floats, attributes: Integers, n_points: int) -> Floats:
        """The share of these beliefs in each bin of the level (attribute, bin)."""
        mean, variance, grasped = beliefs
        counts = np.zeros(len(self.ease) * _N_BINS)
        centre, spread = mean + self.ease[attributes], self.spread[attributes]
        for point in ndtri((np.arange(n_points) + 0.5) / n_points):
            for lacking, weights in (0, grasped), (self.leap, 1 - grasped):
                shares = ndtr((centre + point * np.sqrt(variance) - lacking) / spread)
                bins = (_N_BINS * (self.floor + self.height * shares)).astype(int)
                counts += np.bincount(attributes * _N_BINS + bins, weights, len(counts))
        table = counts.reshape(-1, _N_BINS)
        return table / table.sum(axis=1, keepdims=True).clip(1)
