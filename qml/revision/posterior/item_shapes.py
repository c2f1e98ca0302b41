"""How an item's probability of a right answer may rise with mastery, and how well each shape fits.

A group of persons who hold some of an item's attributes has a Beta prior, centred part of the way
from the probability with none of them to that with all. Counts of answers are held by profile in
arrays of shape (2, 2^K): wrong, then right.
"""

import numpy as np
from scipy.special import gammaln

from qml.arrays import Floats, Integers
from qml.compiled import helper
from qml.revision.posterior.expert import count_bits, draw_share

N_SHAPES = 4
_DINA, _DINO, _ADDITIVE, _CONCAVE = range(N_SHAPES)
_CONCAVE_CENTRES = (0.0, 0.5, 0.83, 0.96)
_CONCAVE_SPREADS = (0.0, 0.29, 0.15, 0.05)

# Beta parameters are counted in eighths, so that the log-gamma function is a table.
EIGHTHS = 8
STRONGEST_PRIOR = 400


def log_gamma_table(n_persons: int) -> Floats:
    """The log-gamma function at every number of eighths that can arise."""
    return gammaln(np.arange(EIGHTHS * (n_persons + STRONGEST_PRIOR + 2)) / EIGHTHS)


@helper
def _pool_of(group: int, vector: int, shape: int) -> int:
    """0 if a group answers as if with no attribute, 1 if as with all, and otherwise -1."""
    if group == vector or (group != 0 and shape == _DINO):
        return 1
    return 0 if group == 0 or shape == _DINA else -1


@helper
def _group_prior(held: int, size: int, shape: int, low: float, high: float) -> tuple[int, int]:
    """The Beta prior, in eighths, of a group that holds `held` of `size` attributes."""
    centre, spread = held / size, 0.18
    if shape == _CONCAVE:
        centre, spread = _CONCAVE_CENTRES[min(held, 3)], _CONCAVE_SPREADS[min(held, 3)]
    mean = low + centre * (high - low)
    deviation = spread * (high - low)
    variance = deviation * deviation + 4e-4
    strength = EIGHTHS * min(max(mean * (1 - mean) / variance - 1, 1.0), STRONGEST_PRIOR)
    return int((1 - mean) * strength) + 1, int(mean * strength) + 1


@helper
def _log_marginal(
    prior_wrong: int, prior_right: int, wrong: int, right: int, log_gamma: Floats
) -> float:
    after = _log_beta(prior_wrong + EIGHTHS * wrong, prior_right + EIGHTHS * right, log_gamma)
    return after - _log_beta(prior_wrong, prior_right, log_gamma)


@helper
def _log_beta(wrong: int, right: int, log_gamma: Floats) -> float:
    first, second = np.uint64(wrong), np.uint64(right)  # these need no check for wrapping round
    return log_gamma[first] + log_gamma[second] - log_gamma[first + second]


@helper
def _pooled(counts: Integers, vector: int, shape: int) -> tuple[int, int, int, int]:
    """The wrong and right answers of the lower pool, then of the upper."""
    low_wrong = low_right = high_wrong = high_right = 0
    group = vector
    while True:
        pool = _pool_of(group, vector, shape)
        low_wrong += (pool == 0) * counts[0, group]
        low_right += (pool == 0) * counts[1, group]
        high_wrong += (pool == 1) * counts[0, group]
        high_right += (pool == 1) * counts[1, group]
        if group == 0:
            return low_wrong, low_right, high_wrong, high_right
        group = (group - 1) & vector


@helper
def shape_evidence(
    counts: Integers, vector: int, ends: Integers, log_gamma: Floats
) -> tuple[float, float, float, float]:
    """In each shape, the log-likelihood of an item's answers with its probabilities integrated out.

    `ends` holds the Beta priors, in eighths, of the probabilities with no attribute and with all.
    """
    low_wrong, low_right = counts[0, 0], counts[1, 0]
    high_wrong, high_right = counts[0, vector], counts[1, vector]
    lowest = _log_marginal(ends[0, 0], ends[0, 1], low_wrong, low_right, log_gamma)
    highest = _log_marginal(ends[1, 0], ends[1, 1], high_wrong, high_right, log_gamma)
    low = (ends[0, 1] + EIGHTHS * low_right) / (
        ends[0, 0] + ends[0, 1] + EIGHTHS * (low_wrong + low_right)
    )
    high = (ends[1, 1] + EIGHTHS * high_right) / (
        ends[1, 0] + ends[1, 1] + EIGHTHS * (high_wrong + high_right)
    )
    additive = concave = lowest + highest
    size, group = count_bits(vector), (vector - 1) & vector
    while group:
        held, wrong, right = count_bits(group), counts[0, group], counts[1, group]
        prior_wrong, prior_right = _group_prior(held, size, _ADDITIVE, low, high)
        additive += _log_marginal(prior_wrong, prior_right, wrong, right, log_gamma)
        prior_wrong, prior_right = _group_prior(held, size, _CONCAVE, low, high)
        concave += _log_marginal(prior_wrong, prior_right, wrong, right, log_gamma)
        # DINA pools the groups between with the lowest, and DINO with the highest.
        low_wrong, low_right = low_wrong + wrong, low_right + right
        high_wrong, high_right = high_wrong + wrong, high_right + right
        group = (group - 1) & vector
    dina = highest + _log_marginal(ends[0, 0], ends[0, 1], low_wrong, low_right, log_gamma)
    dino = lowest + _log_marginal(ends[1, 0], ends[1, 1], high_wrong, high_right, log_gamma)
    return dina, dino, additive, concave


@helper
def _draw_probability(prior_wrong: int, prior_right: int, wrong: int, right: int) -> float:
    return draw_share(prior_right / EIGHTHS + right, prior_wrong / EIGHTHS + wrong)


@helper
def draw_probabilities(
    counts: Integers, vector: int, shape: int, ends: Integers, probabilities: Floats
) -> None:
    """Draw the probability of a right answer in each of an item's groups."""
    low_wrong, low_right, high_wrong, high_right = _pooled(counts, vector, shape)
    low = _draw_probability(ends[0, 0], ends[0, 1], low_wrong, low_right)
    high = _draw_probability(ends[1, 0], ends[1, 1], high_wrong, high_right)
    probabilities[0], size, group = low, count_bits(vector), vector
    while group:
        pool = _pool_of(group, vector, shape)
        probabilities[group] = high if pool else low
        if pool < 0:
            prior_wrong, prior_right = _group_prior(count_bits(group), size, shape, low, high)
            probabilities[group] = _draw_probability(
                prior_wrong, prior_right, counts[0, group], counts[1, group]
            )
        group = (group - 1) & vector


@helper
def draw_ends(probabilities: Floats, vectors: Integers, ends: Integers, log_gamma: Floats) -> None:
    """Learn the two Beta priors in `ends` from the items' probabilities, by Metropolis steps."""
    for end in range(2):
        log_wrong = log_right = 0.0
        for item in range(len(vectors)):
            log_wrong += np.log(1 - probabilities[item, end * vectors[item]])
            log_right += np.log(probabilities[item, end * vectors[item]])
        density = -np.inf
        for attempt in range(6):
            scale = np.exp(min(attempt, 1) * 0.6 * (np.random.random() - 0.5))
            tilt = np.exp(min(attempt, 1) * 0.3 * (np.random.random() - 0.5))
            wrong = int(ends[end, 0] * scale * tilt + np.random.random())
            right = int(ends[end, 1] * scale / tilt + np.random.random())
            if min(wrong, right) < EIGHTHS // 2 or wrong + right > EIGHTHS * 150:
                continue
            proposed = (wrong * log_wrong + right * log_right) / EIGHTHS
            proposed += len(vectors) * (
                log_gamma[wrong + right] - log_gamma[wrong] - log_gamma[right]
            )
            if np.log(np.random.random()) < proposed - density:
                ends[end, 0], ends[end, 1], density = wrong, right, proposed
