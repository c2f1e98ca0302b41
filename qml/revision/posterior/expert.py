"""The expert as evidence: a prior over q-vectors that learns how, and how often, the expert errs.

With probability μ an item is misfiled, and gets some usual row whatever it needs. Otherwise each
needed attribute is forgotten with probability o, and each other one is added with probability a:

    P(written | true) = μ f(written) + (1 − μ) ∏ₖ P(writtenₖ | trueₖ, o, a)
"""

from typing import NamedTuple

import numpy as np
from scipy.special import comb

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import helper

RULED_OUT = -1e7
_FLIP_PRIOR, _MISFILING_PRIOR = (0.7, 5.0), (0.4, 6.0)
_SIZE_DECAY = 0.35
_NEW_ROWS = 3  # how many items' weight f gives to rows that the expert has not used elsewhere


class Expert(NamedTuple):
    """What the expert wrote, and the prior that a chain currently derives from it."""

    written: Integers
    locked: Integers
    labels: Integers
    """Which of the expert's columns each bit stands for: attributes can trade places."""
    row_frequencies: Floats
    """The frequency f of each item's written row among the other items."""
    flip_log_odds: Floats
    """The log-probability of an added attribute, and of a forgotten one, against a right entry."""
    misfiling_log_odds: Floats
    """Of each item being misfiled, against its being right in every entry."""
    size_prior: Floats
    """The log-probability of any one q-vector of each size."""


def initial_prior(q: Integers, locked: Booleans) -> Expert:
    """The state from which a chain starts."""
    (n_items, n_attributes), sizes = q.shape, q.sum(axis=1)
    flags = 1 << np.arange(n_attributes)
    _, kinds, counts = np.unique(q @ flags, return_inverse=True, return_counts=True)
    new = _NEW_ROWS * np.bincount(sizes)[sizes] / n_items / comb(n_attributes, sizes)
    return Expert(
        written=q @ flags,
        locked=locked @ flags,
        labels=np.arange(n_attributes),
        row_frequencies=(counts[kinds] - 1 + new) / (n_items - 1 + _NEW_ROWS),
        flip_log_odds=np.zeros(2),
        misfiling_log_odds=np.full(n_items, -np.inf),
        size_prior=np.zeros(n_attributes + 1),
    )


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
def log_agreement(vector: int, written: int, locked: int, flips: Floats, misfiling: float) -> float:
    """log P(written | true = `vector`), up to a constant."""
    if (vector ^ written) & locked:
        return RULED_OUT
    flipped = count_bits(written & ~vector) * flips[0] + count_bits(vector & ~written) * flips[1]
    return max(flipped, misfiling) + np.log(1 + np.exp(-abs(flipped - misfiling)))


@helper
def draw_size_prior(vectors: Integers, size_prior: Floats) -> None:
    """Draw how common the q-vectors of each size are."""
    n_attributes = len(size_prior) - 1
    size_prior[0], n_vectors, usual = -np.inf, 1.0, 1.0
    for size in range(1, n_attributes + 1):
        n_vectors *= (n_attributes - size + 1) / size
        count = min(1.5, 5 * usual)
        for vector in vectors:
            count += count_bits(vector) == size
        size_prior[size] = np.log((np.random.standard_gamma(count) + 1e-12) / n_vectors)
        usual *= _SIZE_DECAY


@helper
def draw_error_rates(vectors: Integers, expert: Expert) -> None:
    """Draw which items are misfiled; then μ from those, and a and o from the others."""
    flips, misfiling = expert.flip_log_odds, expert.misfiling_log_odds
    every_bit = (1 << len(expert.labels)) - 1
    n_misfiled = n_filed = n_added = n_unneeded = n_forgotten = n_needed = 0
    for item in range(len(vectors)):
        vector, written, free = vectors[item], expert.written[item], every_bit ^ expert.locked[item]
        either = log_agreement(vector, written, 0, flips, misfiling[item])
        if free and np.random.random() < np.exp(misfiling[item] - either):
            n_misfiled += 1
        elif free:
            n_filed += 1
            n_added += count_bits(written & ~vector)
            n_unneeded += count_bits(free & ~vector)
            n_forgotten += count_bits(vector & ~written)
            n_needed += count_bits(free & vector)
    misfiled = draw_share(_MISFILING_PRIOR[0] + n_misfiled, _MISFILING_PRIOR[1] + n_filed)
    added = draw_share(_FLIP_PRIOR[0] + n_added, _FLIP_PRIOR[1] + n_unneeded - n_added)
    forgotten = draw_share(_FLIP_PRIOR[0] + n_forgotten, _FLIP_PRIOR[1] + n_needed - n_forgotten)
    flips[0], flips[1] = np.log(added / (1 - forgotten)), np.log(forgotten / (1 - added))
    odds, log_kept, log_left = misfiled / (1 - misfiled), np.log1p(-forgotten), np.log1p(-added)
    for item in range(len(vectors)):
        written, free = expert.written[item], every_bit ^ expert.locked[item]
        agreement = count_bits(free & written) * log_kept + count_bits(free & ~written) * log_left
        misfiling[item] = np.log(odds * expert.row_frequencies[item]) - agreement


@helper
def draw_labels(vectors: Integers, expert: Expert) -> None:
    """Exchanging two attributes leaves the likelihood as it was, so the expert alone decides it."""
    written, locked, labels = expert.written, expert.locked, expert.labels
    flips, misfiling = expert.flip_log_odds, expert.misfiling_log_odds
    for first in range(len(labels)):
        for second in range(first):
            pair, gain = 1 << first | 1 << second, 0.0
            for item in range(len(vectors)):
                vector, other = vectors[item], _exchanged(vectors[item], pair)
                if other != vector:
                    row = written[item], locked[item], flips, misfiling[item]
                    gain += log_agreement(other, *row) - log_agreement(vector, *row)
            if np.random.random() * (1 + np.exp(-gain)) < 1:
                labels[first], labels[second] = labels[second], labels[first]
                for item in range(len(vectors)):
                    written[item] = _exchanged(written[item], pair)
                    locked[item] = _exchanged(locked[item], pair)


@helper
def _exchanged(bits: int, pair: int) -> int:
    return bits ^ pair * (count_bits(bits & pair) == 1)
