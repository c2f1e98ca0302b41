"""Skipped items as evidence: a person is likelier to leave out the items of their weaker skills.

::

    P(attempts item j) = Φ(effect_j + readiness + slope · the item's own mix of skills)

A person's readiness to answer is one more skill. It is unrelated to the others and has an almost
flat prior, so how many items a person skipped is never held against them: only which ones.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from qml.arrays import Booleans, Floats
from qml.engine.levels.outcomes import FAILED, PASSED, StepOutcomes
from qml.engine.levels.parameters import Parameters, SkillDistribution

_READINESS_SPREAD, _EFFECT_SPREAD = 6.0, 2.0
_N_ITERATIONS = 6


class SkipFit(NamedTuple):
    """Each item's effect, the shared slope, and the slope's Wald statistic."""

    effects: Floats
    slope: float
    statistic: float


def skill_mixes(first_steps: Parameters) -> Floats:
    """Each item's slopes (item, skill), scaled so that the mix of skills has variance 1."""
    return first_steps.slopes / first_steps.steepness[:, None]


def fit_skips(
    presented: Booleans, attempted: Booleans, strengths: Floats, weights: Floats
) -> SkipFit:
    """A probit regression with an effect for each person and each item.

    The tables (person, item) are of persons who skipped something. Their `strengths` are the means
    of each item's mix of skills, given the answers alone.
    """
    persons, items = np.nonzero(presented)
    attempts, strength, weight = attempted[presented], strengths[presented], weights[persons]
    readiness = ndtri((attempted.sum(axis=1) + 0.5) / (presented.sum(axis=1) + 1))
    effects, slope, information = np.zeros(presented.shape[1]), 0.0, 0.0
    for _ in range(_N_ITERATIONS):
        z = (readiness[persons] + effects[items] + slope * strength).clip(-5, 5)
        probability, density = ndtr(z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        residual = (attempts - probability) / density
        precision = weight * density**2 / (probability * (1 - probability))
        # Take out of the residual and of the strength what persons and then items account for.
        by_person = np.bincount(persons, precision) + weights / _READINESS_SPREAD**2
        by_item = np.bincount(items, precision, len(effects)) + _EFFECT_SPREAD**-2
        parts = []
        for values, pull in ((residual, effects / _EFFECT_SPREAD**2), (strength, 0)):
            own = np.bincount(persons, precision * values) / by_person
            rest = values - own[persons]
            shared = (np.bincount(items, precision * rest, len(effects)) - pull) / by_item
            parts.append((own, shared, rest - shared[items]))
        (own, shared, rest), (own_strength, shared_strength, contrast) = parts
        information = precision @ contrast**2
        move = (precision @ (contrast * rest) - slope) / (information + 1)
        readiness = readiness + (own - move * own_strength).clip(-1, 1)
        effects, slope = effects + (shared - move * shared_strength).clip(-1, 1), slope + move
    centre = np.average(readiness, weights=weights)
    return SkipFit(effects + centre, float(slope), float(slope**2 * information))


def with_attempts(
    parameters: Parameters,
    population: SkillDistribution,
    mixes: Floats,
    effects: Floats,
    slope: float,
) -> tuple[Parameters, SkillDistribution]:
    """The model with a further step for attempting each item, and readiness as the last skill."""
    nothing, readiness = np.zeros(len(mixes)), np.full(len(mixes), _READINESS_SPREAD)
    answering = np.pad(parameters.slopes, [(0, 0), (0, 1)])
    wider = Parameters(
        np.append(parameters.guesses, nothing),
        np.append(parameters.slips, nothing),
        np.append(parameters.intercepts, effects),
        np.vstack([answering, np.column_stack([slope * mixes, readiness])]),
        _widened(parameters.correlations[None])[0],
    )
    means = np.pad(population.means, [(0, 0), (0, 1)])
    return wider, SkillDistribution(means, _widened(population.covariances))


def add_attempts(
    answers: StepOutcomes, q: Booleans, presented: Booleans, attempted: Booleans
) -> StepOutcomes:
    """The outcomes of `with_attempts`, whose slopes are not 0 where `q` is true."""
    # Those who skipped nothing would only show that they are very ready.
    counts = presented & (presented & ~attempted).any(axis=1, keepdims=True)
    attempts = sparse.csr_array(counts * np.where(attempted, PASSED, FAILED).astype(np.int8))
    return replace(answers, table=sparse.hstack([answers.table, attempts], "csr"), q=q)


def _widened(covariances: Floats) -> Floats:
    wider = np.pad(covariances, [(0, 0), (0, 1), (0, 1)])
    wider[:, -1, -1] = 1
    return wider
