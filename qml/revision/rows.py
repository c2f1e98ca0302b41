"""From the probability that each entry is wrong, to one decision for each item."""

import numpy as np

from qml.arrays import Floats, Integers

_WRONG_ROW = 0.5  # what a row that is not wholly right costs, on top of 1 for each wrong entry


def choose_rows(q: Integers, errors: Floats) -> Integers:
    """For each item, the row with the least expected cost. None is empty.

    A row's errors tend to come together, as the two of a swap do. So with its error probabilities
    sorted, e₁ ≥ e₂ ≥ …, just the first m entries are wrong with probability eₘ − eₘ₊₁. Entries of
    like probability are therefore changed together or not at all.
    """
    order = np.argsort(-errors, axis=1, kind="stable")
    ranked = np.take_along_axis(errors, order, axis=1)
    entries_gained = np.pad(np.cumsum(2 * ranked - 1, axis=1), [(0, 0), (1, 0)])
    wholly_right = -np.diff(ranked, prepend=1, append=0)
    # By item, number of entries flipped, and attribute
    rows = q[:, None] ^ (order.argsort(axis=1)[:, None] < np.arange(q.shape[1] + 1)[:, None])
    gains = np.where(rows.any(axis=2), entries_gained + _WRONG_ROW * wholly_right, -np.inf)
    return rows[np.arange(len(q)), gains.argmax(axis=1)].astype(np.int8)
