"""Do the answers follow a Q-matrix at all? A permutation test."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.revision.correlations import ItemCorrelations, closest_correlations

SIGNAL_LEVEL = 0.05
"""The answers count as following a Q-matrix when the overall p-value is at most this."""

_DISTINCT = 0.85  # the usual limit of discriminant validity for the heterotrait–monotrait ratio
_MOST_SHUFFLES, _FEWEST_SHUFFLES = 999, 199
_WORK = 2e9  # multiplications, beyond which there are fewer shuffles
_BLOCK_CELLS = 2**22


class Signal(NamedTuple):
    """Each field holds the overall figure, and then one for each attribute."""

    effects: Floats
    p_values: Floats
    standard_scores: Floats
    closest: Floats
    """The highest correlation with another attribute, as the items' correlations imply it."""

    @property
    def is_seen(self) -> Booleans:
        """The attributes that leave a trace in the answers, and not the same one as another."""
        has_trace = self.p_values <= SIGNAL_LEVEL
        return has_trace[0] & has_trace[1:] & (self.closest[1:] <= _DISTINCT)


def measure_signal(
    correlations: ItemCorrelations, q: Integers, generator: np.random.Generator
) -> Signal:
    """Set Σⱼₗ wⱼₗ rⱼₗ cⱼ·cₗ beside its values when the rows of `q` are shuffled.

    Here r is a residual correlation, w its precision, and c an item's row at unit length, centred.
    """
    (n_items, n_attributes), precision = q.shape, correlations.precision
    rows = q / np.sqrt(q.sum(axis=1, keepdims=True, dtype=float))
    rows -= rows.mean(axis=0)
    weighted = precision * correlations.residuals
    n_shuffles = int(np.clip(_WORK / (n_items * q.size), _FEWEST_SHUFFLES, _MOST_SHUFFLES))
    orders = np.tile(np.arange(n_items), (1 + n_shuffles, 1))
    orders[1:] = generator.permuted(orders[1:], axis=1)
    sums = []
    for block in np.array_split(orders, -(-len(orders) * q.size // _BLOCK_CELLS)):
        columns = rows[block.T].reshape(n_items, -1)
        sums.append((columns * (weighted @ columns)).sum(axis=0))
    by_attribute = np.concatenate(sums).reshape(-1, n_attributes)
    statistics = np.column_stack([by_attribute.sum(axis=1), by_attribute])
    observed, shuffled = statistics[0], statistics[1:]

    squares = (precision * (rows @ rows.T) ** 2).sum(), (rows**2 * (precision @ rows**2)).sum(0)
    scales = np.sqrt(np.append(*squares) * (weighted * correlations.residuals).sum())
    closest = closest_correlations(correlations, q)
    return Signal(
        effects=observed / (scales + 1e-9),
        p_values=(statistics >= observed - 1e-6).mean(axis=0),  # ties count against the matrix
        standard_scores=(observed - shuffled.mean(axis=0)) / (shuffled.std(axis=0) + 1e-6),
        closest=np.append(closest.max(), closest),
    )
