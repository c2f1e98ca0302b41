"""Derivatives of gate models, and the standard errors and intervals that follow from them."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import ndtri

from qml.arrays import Floats, Integers
from qml.engine.gates.binary import Gates
from qml.engine.patterns import Patterns, posterior_blocks

_BLOCK_CELLS = 2**21
_SINGULAR = 1e-10


def factor_slopes(gates: Gates, parameters: Floats) -> Iterator[tuple[int, int, Floats]]:
    """Yield a parameter, an item that it bears on, and the derivative of that item's factors.

    The factors are linear in each parameter, so a difference gives the derivative exactly.
    """
    factors = gates.factors(parameters)
    for parameter, value in enumerate(parameters):
        halved = parameters.copy()
        halved[parameter] = value / 2
        change = factors - gates.factors(halved)
        for item in np.flatnonzero(change.any(axis=(1, 2))).tolist():
            yield parameter, item, change[item] / (value / 2)


def expected_score_jacobian(gates: Gates, parameters: Floats) -> sparse.csr_array:
    """The derivative of the expected score by (item and class, parameter)."""
    columns, items, slopes = map(np.array, zip(*factor_slopes(gates, parameters), strict=True))
    _, n_codes, n_classes = slopes.shape
    rows = items[:, None] * n_classes + np.arange(n_classes)
    return sparse.csr_array(
        ((np.arange(n_codes) @ slopes).ravel(), (rows.ravel(), columns.repeat(n_classes))),
        shape=((items.max() + 1) * n_classes, len(parameters)),
    )


def cross_products(
    patterns: Patterns,
    gates: Gates,
    parameters: Floats,
    proportions: Floats,
    differentiate: Callable[[Floats], Floats],
) -> Floats:
    """The complete information matrix: the gates' parameters first, then the structure's.

    `differentiate` turns derivatives by class proportion into ones by structural parameter.
    """
    factors = gates.factors(parameters)
    owners, items, slopes = map(np.array, zip(*factor_slopes(gates, parameters), strict=True))
    ratios = np.divide(slopes, factors[items], out=np.zeros_like(slopes), where=factors[items] > 0)
    ratios = ratios.reshape(-1, len(proportions))
    first_codes = np.arange(len(items)) * factors.shape[1]
    firsts = np.searchsorted(owners, np.arange(len(parameters)))
    informed = np.isin(np.arange(len(parameters)), owners)

    def scores(codes: Integers, posterior: Floats) -> Floats:
        terms = np.take_along_axis(posterior @ ratios.T, first_codes + codes[:, items], axis=1)
        by_gate = np.zeros((len(codes), len(parameters)))
        by_gate[:, informed] = np.add.reduceat(terms, firsts[informed], axis=1)
        return np.hstack([by_gate, differentiate(posterior / proportions)])

    matrix, step = np.zeros(1), max(1, _BLOCK_CELLS // len(ratios))
    for first in range(0, len(patterns.codes), step):
        codes, weights = patterns.codes[first : first + step], patterns.weights[first:]
        for rows, posterior, _ in posterior_blocks(codes, factors, proportions[None]):
            block = scores(codes[rows], posterior)
            matrix = matrix + (block.T * weights[rows][: len(block)]) @ block
    return matrix


def variances(
    information: Floats, gates: Gates, parameters: Floats, structural_jacobian: Floats
) -> Floats:
    """The variance of each parameter, the gates' first; NaN where the data do not determine it.

    A parameter at a bound is taken as known to the others. Its scores do not average zero, and
    would pass for a trade-off with them.
    """
    jacobian, at_bound = gates.coordinates(parameters)
    change = block_diag(jacobian, np.eye(structural_jacobian.shape[1]))
    information, held = change.T @ information @ change, np.flatnonzero(at_bound)
    alone = information[held, held]
    information[held], information[:, held] = 0, 0
    information[held, held] = alone
    return _variances_of(block_diag(jacobian, structural_jacobian), information)


def _variances_of(contrasts: Floats, information: Floats) -> Floats:
    scale = np.sqrt(np.diag(information).clip(1e-12))
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    loadings, kept = ((contrasts / scale) @ vectors) ** 2, values > _SINGULAR * values[-1]
    open_ended = loadings[:, ~kept].sum(axis=1) > 1e-4 * loadings.sum(axis=1)
    return np.where(open_ended, np.nan, loadings[:, kept] @ (1 / values[kept]))


def score_intervals(estimates: Floats, errors: Floats, level: float) -> tuple[Floats, Floats]:
    """Wilson's interval for probabilities, at the sample size that gives these standard errors.

    Near 0 or 1 that size would vanish, so at least one success or failure is expected.
    """
    widening = ndtri((1 + level) / 2) ** 2 * errors**2
    widening /= np.maximum(estimates * (1 - estimates), errors)
    centre = estimates + widening / 2
    reach = np.sqrt(widening * estimates * (1 - estimates) + widening**2 / 4)
    return (centre - reach) / (1 + widening), (centre + reach) / (1 + widening)
