"""An order of persons, items and attributes that depends on the data and not on the files."""

import numpy as np

from qml.arrays import Booleans, Integers
from qml.data.q_matrix import QMatrix

_ROUNDS = 3
_BLOCK_ROWS = 2**14


def canonical_order(
    scores: Integers, q: QMatrix, locked: Booleans
) -> tuple[Integers, Integers, Integers]:
    """Orders for the persons, the items and the attributes.

    Each gets a fingerprint from the fingerprints of those that it is linked to, a few times over
    (colour refinement). Names only part those that the data cannot tell apart.
    """
    entries = (q.entries + 2 * locked + 1).astype(np.uint64)
    items = np.ones(len(entries), np.uint64)
    persons = np.empty(len(scores), np.uint64)
    for _ in range(_ROUNDS):
        attributes = _scramble(_scramble(items[:, None] * entries).sum(axis=0))
        totals = _scramble(attributes * entries).sum(axis=1)
        for first in range(0, len(scores), _BLOCK_ROWS):
            rows = slice(first, first + _BLOCK_ROWS)
            answers = np.array([1, 1009, 0], np.uint64)[scores[rows]]
            persons[rows] = _scramble(answers @ items)
            totals += persons[rows] @ answers
        items = _scramble(totals)
    return (
        np.argsort(persons, kind="stable"),
        np.lexsort((q.items.to_numpy(dtype=str), items)),
        np.lexsort((q.attributes.to_numpy(dtype=str), attributes)),
    )


def _scramble(numbers: Integers) -> Integers:
    """A multiply-and-shift hash, in wrapping 64-bit arithmetic."""
    for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        numbers = (numbers + np.uint64(1)) * np.uint64(multiplier)
        numbers ^= numbers >> np.uint64(32)
    return numbers
