"""From a skill's normal scale to its *level*, and to the cut that counts as mastery.

The level at θ is the share of the points of the skill's items that persons at θ get, with their
other skills as they tend to be there.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from qml.arrays import Floats, Integers
from qml.engine.levels.parameters import Parameters

GRID = np.linspace(-6, 6, 241)

# However large the sample, guesses and slips leave a level this uncertain (study models.degrees).
_LEAST_ERROR = 0.01


@dataclass(frozen=True, eq=False)
class LevelCurves:
    """Each skill's level at each point of `GRID`."""

    levels: Floats

    @classmethod
    def of(cls, parameters: Parameters, q: Integers, gains: Floats) -> Self:
        """Over the items that `q` (item, skill) gives each skill. See `expected_shares`."""
        ties = parameters.slopes @ parameters.correlations
        variances = parameters.steepness**2
        n_steps, levels = np.count_nonzero(gains, axis=1), []
        for tie, items in zip(ties.T, q.T == 1, strict=True):
            steps = items.repeat(n_steps)
            own = parameters.take(steps)
            means = own.intercepts + GRID[:, None] * tie[steps]
            left = (variances - tie**2)[steps]
            levels.append(own.expected_shares(means, left, gains[items]).mean(axis=1))
        # A skill that runs against the others could make its curve fall, and no level have one θ.
        return cls(np.maximum.accumulate(levels, axis=1) + 1e-10 * GRID)

    def at(self, skills: Floats) -> Floats:
        """The levels at these points (..., skill)."""
        found = [np.interp(skills[..., k], GRID, curve) for k, curve in enumerate(self.levels)]
        return np.stack(found, axis=-1)

    def points_at(self, levels: Floats) -> Floats:
        """Where each skill reaches its one of the `levels`, or the nearer end of its scale."""
        pairs = zip(levels, self.levels, strict=True)
        return np.array([np.interp(level, curve, GRID) for level, curve in pairs])

    def natural_cuts(self) -> Floats:
        """The level of each skill at which two classes lose least."""
        return np.array([two_class_cut(curve, np.exp(-(GRID**2) / 2)) for curve in self.levels])

    def expected(self, means: Floats, variances: Floats) -> Floats:
        """The mean level of persons (person, skill) whose skills are normal."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        levels = self.at(means + nodes[:, None, None] * np.sqrt(variances))
        return sum(map(np.multiply, weights / weights.sum(), levels), np.zeros(means.shape))

    def quantile(self, means: Floats, variances: Floats, share: float, counts: Floats) -> Floats:
        """Their level that has this `share` below it, if the curves rest on `counts` answers."""
        z = ndtri(share)
        skills = means + z * np.sqrt(variances)
        median, level = self.at(means), self.at(skills)
        # A curve is about as sure as a regression line: least so, far from the mean.
        curve_variance = level * (1 - level) * (1 + skills**2) / counts + _LEAST_ERROR**2
        distance = np.sqrt((level - median) ** 2 + z**2 * curve_variance)
        return (median + np.sign(z) * distance).clip(0, 1)


def two_class_cut(levels: Floats, weights: Floats) -> float:
    """Where to split rising `levels`, so that two classes keep the most of their variance."""
    shares = weights / weights.sum()
    below, above = shares.cumsum()[:-1], shares[::-1].cumsum()[-2::-1]
    kept = ((levels - levels @ shares) * shares).cumsum()[:-1] ** 2 / (below * above)
    best, offset = int(kept.argmax()), 0.0
    if 0 < best < len(kept) - 1:
        # The top of a parabola through the best three splits, so that the cut moves smoothly.
        before, top, after = kept[best - 1 : best + 2]
        offset = (after - before) / (2 * (2 * top - before - after))
    return float(np.interp(best + 0.5 + offset, np.arange(len(levels)), levels))
