"""The loadings of the bifactor model: each item regressed on the factors that the others measure.

Only correlations enter, so a sweep costs the same for any number of persons. The general factor
comes last in every array. The small matrices are worked in loops, which allocate nothing.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import helper
from qml.revision.posterior.expert import count_bits

# Prior spreads of a loading, as shares of the item's strength.
_NEEDED_SPREAD, _UNNEEDED_SPREAD, _GENERAL_SPREAD = 0.12, 0.02, 0.12
# Each attribute's loading falls with this power of the number that the item needs.
_DILUTION = 0.8
# Left free, an attribute that the data barely show would fade, and its entries would drift.
_LEAST_DISTINCTNESS = 0.35
_DISTINCTNESS_SPREAD = 0.4


class Factors(NamedTuple):
    """A chain's state, and the sums over items from which factors are scored."""

    vectors: Integers
    loadings: Floats
    distinctness: Floats
    weights: Floats
    """Loadings over unique variances."""
    precision: Floats
    """Of the factors, given the items."""
    crosses: Floats
    """The covariances of the weighted sums with each item."""
    squares: Floats
    """Their covariances with each other."""
    work: Floats


def start_factors(q: Integers, strengths: Floats) -> Factors:
    """Loadings that follow `q`, with most of each item's strength on the general factor."""
    n_items, n_attributes = q.shape
    n_factors = n_attributes + 1
    shares = np.column_stack([0.5 * q / q.sum(axis=1, keepdims=True), np.full(n_items, 0.85)])
    return Factors(
        vectors=q @ (1 << np.arange(n_attributes)),
        loadings=strengths[:, None] * shares,
        distinctness=np.full(n_attributes, 0.5),
        weights=np.zeros((n_items, n_factors)),
        precision=np.eye(n_factors),
        crosses=np.zeros((n_factors, n_items)),
        squares=np.zeros((n_factors, n_factors)),
        work=np.zeros((4, n_factors + 1, n_factors)),
    )


@helper
def weigh(item: int, share: float, correlations: Floats, factors: Factors) -> None:
    """Put an item into the sums from which factors are scored (`share` 1), or take it out (0)."""
    _, loadings, _, weights, precision, crosses, squares, work = factors
    change, unique = work[2, 0], 1.0
    for row in range(len(precision)):
        unique -= loadings[item, row] ** 2
    for row in range(len(precision)):
        change[row] = share * loadings[item, row] / unique - weights[item, row]
        weights[item, row] += change[row]
    for row in range(len(precision)):
        for column in range(len(precision)):
            precision[row, column] += change[row] * loadings[item, column]
            squares[row, column] += change[row] * (change[column] + crosses[column, item])
            squares[row, column] += crosses[row, item] * change[column]
    for row in range(len(precision)):
        for other in range(len(correlations)):
            crosses[row, other] += change[row] * correlations[item, other]


@helper
def regress(item: int, persons: float, factors: Factors) -> None:
    """Leave in ``work[0]`` the factor scores' sums of squares, and below them those with the item.

    They are scaled by the item's residual variance, so that they add to a prior's precision.
    """
    _, loadings, _, _, precision, crosses, squares, work = factors
    moments, inverse, half, size = work[0], work[2], work[3], len(precision)
    for row in range(size):
        for column in range(size):
            inverse[row, column] = precision[row, column]
    for pivot in range(size):
        scale, inverse[pivot, pivot] = 1 / inverse[pivot, pivot], 1.0
        for column in range(size):
            inverse[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                multiple, inverse[row, pivot] = inverse[row, pivot], 0.0
                for column in range(size):
                    inverse[row, column] -= multiple * inverse[pivot, column]
    for row in range(size):
        half[size, row] = crosses[row, item]
        for column in range(size):
            half[row, column] = _dot(inverse, row, squares, column)
    residual = 1.0
    for row in range(size + 1):
        for column in range(size):
            moments[row, column] = _dot(half, row, inverse, column)
            part = -2.0 if row == size else loadings[item, row]
            residual += part * moments[row, column] * loadings[item, column]
    for row in range(size + 1):
        for column in range(size):
            moments[row, column] *= persons / max(residual, 0.1)


@helper
def _dot(left: Floats, row: int, right: Floats, other_row: int) -> float:
    total = 0.0
    for column in range(left.shape[1]):
        total += left[row, column] * right[other_row, column]
    return total


@helper
def vector_evidence(
    vector: int, strength: float, distinctness: Floats, moments: Floats, lower: Floats
) -> float:
    """The log-likelihood of an item's regression under a q-vector, loadings integrated out.

    Leaves in `lower` the Cholesky factor of the loadings' posterior precision, and below it their
    posterior mean times that factor.
    """
    general, last = len(distinctness), len(distinctness) + 1
    share = max(1, count_bits(vector)) ** -_DILUTION
    total, scale, left = 0.0, 1.0, 1.0
    for row in range(last):
        centre, spread = 0.0, _UNNEEDED_SPREAD
        if row == general:
            centre, spread = np.sqrt(max(left, 0.05)), _GENERAL_SPREAD
        elif vector >> row & 1:
            centre, spread = distinctness[row] * share, _NEEDED_SPREAD * np.sqrt(share)
        left -= centre**2
        centre, precision = centre * strength, 1 / (spread * strength) ** 2
        rest = moments[last, row] + precision * centre
        for column in range(row + 1):
            cell = moments[row, column]
            for inner in range(column):
                cell -= lower[row, inner] * lower[column, inner]
            if column < row:
                lower[row, column] = cell / lower[column, column]
                rest -= lower[row, column] * lower[last, column]
            else:
                cell = max(cell, 0.0) + precision
                lower[row, row], scale = np.sqrt(cell), scale * precision / cell
        lower[last, row] = rest / lower[row, row]
        total += lower[last, row] ** 2 - precision * centre**2
    return (total + np.log(scale)) / 2


@helper
def draw_loadings(item: int, lower: Floats, loadings: Floats) -> None:
    last, common = loadings.shape[1], 0.0
    for row in range(last - 1, -1, -1):
        rest = lower[last, row] + np.random.standard_normal()
        for column in range(row + 1, last):
            rest -= lower[column, row] * loadings[item, column]
        loadings[item, row] = rest / lower[row, row]
        common += loadings[item, row] ** 2
    for row in range(last if common > 0.9 else 0):
        loadings[item, row] *= np.sqrt(0.9 / common)


@helper
def learn_distinctness(
    vectors: Integers, loadings: Floats, strengths: Floats, distinctness: Floats
) -> None:
    """Set each attribute's distinctness from its loadings, shrunk toward the attributes' mean."""
    mean = 0.0
    for bit in range(len(distinctness)):
        mean += distinctness[bit] / len(distinctness)
    for bit in range(len(distinctness)):
        precision = 1 / (_DISTINCTNESS_SPREAD * mean) ** 2
        total = precision * mean
        for item in range(len(vectors)):
            if vectors[item] >> bit & 1:
                precision += count_bits(vectors[item]) ** -_DILUTION / _NEEDED_SPREAD**2
                total += loadings[item, bit] / strengths[item] / _NEEDED_SPREAD**2
        distinctness[bit] = min(max(total / precision, _LEAST_DISTINCTNESS), 0.95)
