"""The model, and what it predicts for skills that are known up to a normal distribution.

::

    P(pass | θ) = guess + (1 - guess) (1 - slip) Φ(intercept + slopes · θ),    θ ~ N(0, R)
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from qml.arrays import Booleans, Floats, Integers
from qml.engine.levels.propagation import Steps

# No answer is quite impossible, even without guesses and slips.
_LEAST_PROBABILITY = 1e-7
_N_NODES = 21


class SkillDistribution(NamedTuple):
    """The normal distribution of the skills in each group."""

    means: Floats
    covariances: Floats


@dataclass(frozen=True, eq=False)
class Parameters:
    """Each step's guess, slip and intercept, its slopes (step, skill), and R."""

    guesses: Floats
    slips: Floats
    intercepts: Floats
    slopes: Floats
    correlations: Floats

    @property
    def population(self) -> SkillDistribution:
        """Everybody as one group."""
        return SkillDistribution(np.zeros((1, len(self.correlations))), self.correlations[None])

    @cached_property
    def steps(self) -> Steps:
        """The steps as the compiled loops read them."""
        skills, sizes = list_entries(self.slopes != 0)
        slopes = np.take_along_axis(self.slopes, skills, axis=1)
        return make_steps(self.guesses, self.slips, self.intercepts, slopes, skills, sizes)

    @cached_property
    def steepness(self) -> Floats:
        """Each step's slope on its own mix of skills, in probits for one standard deviation."""
        return np.sqrt((self.slopes @ self.correlations * self.slopes).sum(axis=1))

    def take(self, steps: Booleans | Integers) -> "Parameters":
        """These steps alone."""
        by_step = self.guesses[steps], self.slips[steps], self.intercepts[steps], self.slopes[steps]
        return Parameters(*by_step, self.correlations)

    def passing(self, skills: Floats, persons: Integers, steps: Integers) -> Floats:
        """The probability that these `persons` pass these `steps`, given everybody's `skills`."""
        z = self.intercepts[steps]
        for entry, slopes in zip(self.steps.skills.T, self.steps.slopes.T, strict=True):
            z = z + slopes[steps] * skills[persons, entry[steps]]
        return self.ogive(z, steps)

    def ogive(self, z: Floats, steps: Integers | slice = slice(None)) -> Floats:
        """The probability of passing, from ``z = intercept + slopes · θ``."""
        return self.steps.guesses[steps] + self.steps.spans[steps] * ndtr(z)

    def z_moments(self, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of z (person, step), from those of each person's skills."""
        skills, slopes = self.steps.skills, self.steps.slopes
        variances = np.zeros((len(means), len(skills)))
        for first, second in zip(*np.triu_indices(skills.shape[1]), strict=True):
            steps = np.flatnonzero(self.steps.sizes > second)
            products = slopes[steps, first] * slopes[steps, second] * (1 + (first != second))
            shared = covariances[:, skills[steps, first], skills[steps, second]]
            variances[:, steps] += products * shared
        return self.intercepts + means @ self.slopes.T, variances

    def expected_shares(self, means: Floats, variances: Floats, gains: Floats) -> Floats:
        """The share of each item's points (..., item), from the moments of z (..., step).

        `gains` (item, step of the item) holds the share that each step adds, and then zeros.
        """
        n_steps = np.count_nonzero(gains, axis=1)
        firsts = n_steps.cumsum() - n_steps
        z = means[..., firsts] / np.sqrt(1 + variances[..., firsts])
        shares = gains[:, 0] * self.ogive(z, firsts)
        # The steps of an item rest on the same skills, so they rise and fall together.
        nodes, weights = np.polynomial.hermite_e.hermegauss(_N_NODES)
        for item in np.flatnonzero(n_steps > 1):
            steps = firsts[item] + np.arange(n_steps[item])
            spreads = np.sqrt(variances[..., None, steps].clip(0))
            passing = self.ogive(means[..., None, steps] + nodes[:, None] * spreads, steps)
            later = passing.cumprod(axis=-1)[..., 1:] @ gains[item, 1 : len(steps)]
            shares[..., item] += later @ weights / weights.sum()
        return shares.clip(0, 1)


def list_entries(q: Integers) -> tuple[Integers, Integers]:
    """Each step's skills, filled up with others to the longest row, and how many it has."""
    sizes = np.count_nonzero(q, axis=1)
    skills = np.argsort(q == 0, axis=1, kind="stable")[:, : sizes.max()]
    return skills.astype(np.uint32), sizes.astype(np.uint32)


def make_steps(
    guesses: Floats,
    slips: Floats,
    intercepts: Floats,
    slopes: Floats,
    skills: Integers,
    sizes: Integers,
) -> Steps:
    """`Steps`, always in arrays of one kind, so that the loops are compiled once."""
    spans = (1 - guesses) * (1 - slips) * (1 - 2 * _LEAST_PROBABILITY)
    lowest = guesses + (1 - 2 * guesses) * _LEAST_PROBABILITY
    arrays = lowest, spans, intercepts, slopes, skills, sizes
    return Steps(*(np.array(values, order="C") for values in arrays))
