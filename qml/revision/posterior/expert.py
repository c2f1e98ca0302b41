"""The expert as evidence: a prior over q-vectors that learns how often the expert errs."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import helper

_ERROR_PRIOR = (0.7, 5.0)
_USUAL_ERROR_RATE = 0.08
_SIZE_DECAY = 0.35
_CERTAIN = 1e7


class Expert(NamedTuple):
    """What the expert wrote, and the prior that a chain currently derives from it."""

    q: Integers
    locked: Booleans
    meaning: Integers
    """Which of the expert's columns each bit stands for: attributes can trade places."""
    log_odds: Floats
    """The evidence for a 1, by item and bit."""
    size_prior: Floats
    """The log-chance of any one q-vector of each size."""
    firmness: float
    """The weight of a usual expert's record, as a share of this test's entries."""


def consult(q: Integers, locked: Booleans, firmness: float = 0.0) -> Expert:
    """The state from which `draw_expert_prior` starts."""
    n_attributes = q.shape[1]
    sizes = np.zeros(n_attributes + 1)
    return Expert(q, locked, np.arange(n_attributes), np.zeros(q.shape), sizes, firmness)


@helper
def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@helper
def draw_share(first: float, second: float) -> float:
    """A Beta variate, kept off its bounds."""
    part = np.random.standard_gamma(first)
    return min(max(part / (part + np.random.standard_gamma(second)), 1e-3), 1 - 1e-3)


@helper
def draw_expert_prior(vectors: Integers, expert: Expert) -> None:
    """Given the current q-vectors, draw the expert's error rates, `meaning` and `size_prior`."""
    q, locked, meaning, log_odds, size_prior, firmness = expert
    n_items, n_attributes = q.shape
    added = _draw_error_rate(vectors, expert, False)
    omitted = _draw_error_rate(vectors, expert, True)
    against, in_favour = np.log(omitted / (1 - added)), np.log((1 - omitted) / added)
    for item in range(n_items):
        for bit in range(n_attributes):
            said = q[item, meaning[bit]]
            log_odds[item, bit] = in_favour if said else against
            if locked[item, meaning[bit]]:
                log_odds[item, bit] = _CERTAIN if said else -_CERTAIN

    # A swap leaves the likelihood as it was, so agreement with the expert alone decides it.
    for first in range(n_attributes):
        for second in range(first):
            gain = 0.0
            for item in range(n_items):
                difference = (vectors[item] >> first & 1) - (vectors[item] >> second & 1)
                gain += difference * (log_odds[item, second] - log_odds[item, first])
            if np.random.random() * (1 + np.exp(-gain)) < 1:
                meaning[first], meaning[second] = meaning[second], meaning[first]
                for item in range(n_items):
                    kept = log_odds[item, first]
                    log_odds[item, first], log_odds[item, second] = log_odds[item, second], kept

    size_prior[0], n_vectors, usual = -np.inf, 1.0, 1.0
    for size in range(1, n_attributes + 1):
        n_vectors *= (n_attributes - size + 1) / size
        count = min(1.5, 5 * usual) + firmness * n_items * usual * (1 - _SIZE_DECAY)
        for item in range(n_items):
            count += count_bits(vectors[item]) == size
        size_prior[size] = np.log((np.random.standard_gamma(count) + 1e-12) / n_vectors)
        usual *= _SIZE_DECAY


@helper
def _draw_error_rate(vectors: Integers, expert: Expert, needed: bool) -> float:
    """How often the expert gets an entry wrong whose truth is `needed`."""
    record = expert.firmness * expert.q.size
    wrong = _ERROR_PRIOR[0] + record * _USUAL_ERROR_RATE
    right = _ERROR_PRIOR[1] + record * (1 - _USUAL_ERROR_RATE)
    for item in range(len(vectors)):
        for bit in range(len(expert.meaning)):
            column = expert.meaning[bit]
            if vectors[item] >> bit & 1 == needed and not expert.locked[item, column]:
                wrong += expert.q[item, column] != needed
                right += expert.q[item, column] == needed
    return draw_share(wrong, right)


@helper
def log_prior(vector: int, item: int, log_odds: Floats, size_prior: Floats) -> float:
    """The log-prior of one item's q-vector, up to a constant."""
    total = size_prior[count_bits(vector)]
    for bit in range(log_odds.shape[1]):
        total += min(0.0, log_odds[item, bit] if vector >> bit & 1 else -log_odds[item, bit])
    return total
