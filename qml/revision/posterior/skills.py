"""The posterior over the Q-matrix when skills come in degrees: a bifactor model of correlations.

Real skills are graded and share a general ability. An all-or-nothing model spends its attributes
on grading that ability, and they stop meaning what the expert meant. Here a general factor absorbs
it, and an attribute is only what its items share besides. Each item is regressed on the factors
as measured *without that item*.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import compiled
from qml.revision.posterior.correlations import Correlations
from qml.revision.posterior.expert import Expert, consult, count_bits, draw_expert_prior, log_prior
from qml.revision.posterior.loadings import (
    Factors,
    draw_loadings,
    learn_distinctness,
    regress,
    start_factors,
    vector_evidence,
    weigh,
)


class SkillChain(NamedTuple):
    """Posterior means from one chain."""

    probabilities: Floats
    """The chance that each entry is 1."""
    log_factors: Floats
    """For each entry, the log Bayes factor of a 1, given the item's other entries."""
    anchored_log_factors: Floats
    """The same, with every other entry as the expert wrote it."""
    loadings: Floats
    distinctness: Floats
    """For each attribute, the share of a pure item's strength that is not general ability."""


def run_skill_chain(
    correlations: Correlations, q: Integers, locked: Booleans, generator: np.random.Generator
) -> SkillChain:
    """Sample: first with the expert's Q-matrix held, and then free."""
    expert, factors = consult(q, locked, firmness=1.0), start_factors(q, correlations.strengths)

    def advance(n_sweeps: int, free: bool) -> Floats:
        sums, seed = np.zeros((4, *q.shape)), int(generator.integers(2**31))
        values, strengths, persons, _ = correlations
        _sweep(values, strengths, persons, factors, expert, n_sweeps, free, seed, sums)
        return sums / n_sweeps

    advance(10, False)
    anchored = advance(20, False)[1]
    advance(50, True)
    probabilities, log_factors, loadings, distinctness = advance(160, True)
    return SkillChain(probabilities, log_factors, anchored, loadings, distinctness[0])


@compiled
def _sweep(
    correlations: Floats,
    strengths: Floats,
    persons: Floats,
    factors: Factors,
    expert: Expert,
    n_sweeps: int,
    free: bool,
    seed: int,
    sums: Floats,
) -> None:
    """Add to `sums` the fields of `SkillChain` but the anchored one, by the expert's columns."""
    np.random.seed(seed)
    vectors, loadings, distinctness, _, _, _, _, work = factors
    _, _, meaning, log_odds, size_prior, _ = expert
    n_attributes = len(meaning)
    moments, lower = work[0], work[1]
    for _ in range(n_sweeps):
        draw_expert_prior(vectors, expert)
        for item in range(len(vectors)):
            weigh(item, 1.0, correlations, factors)
        for item in range(len(vectors)):
            weigh(item, 0.0, correlations, factors)
            regress(item, persons[item], factors)
            vector, strength = vectors[item], strengths[item]
            current = vector_evidence(vector, strength, distinctness, moments, lower)
            for move in range(2 * n_attributes):
                bit, trade = move // 2, move % 2
                flip = 1 << bit
                if trade:  # give up one attribute for another
                    flip ^= 1 << int(np.random.random() * n_attributes)
                    if count_bits(vector & flip) != 1:
                        continue
                other = vector_evidence(vector ^ flip, strength, distinctness, moments, lower)
                gain = other + log_prior(vector ^ flip, item, log_odds, size_prior)
                gain -= current + log_prior(vector, item, log_odds, size_prior)
                chance = free / (1 + np.exp(-gain))
                if not trade:
                    needed = vector >> bit & 1
                    sums[0, item, meaning[bit]] += abs(needed - chance)
                    sums[1, item, meaning[bit]] += (1 - 2 * needed) * (other - current)
                if np.random.random() < chance:
                    vector, current = vector ^ flip, other
            vectors[item] = vector
            vector_evidence(vector, strength, distinctness, moments, lower)
            draw_loadings(item, lower, loadings)
            weigh(item, 1.0, correlations, factors)
            for bit in range(n_attributes):
                sums[2, item, meaning[bit]] += loadings[item, bit] / strength
        learn_distinctness(vectors, loadings, strengths, distinctness)
        for bit in range(n_attributes):
            sums[3, 0, meaning[bit]] += distinctness[bit]
