"""The limited-information statistic M2 (Maydeu-Olivares & Joe, 2006; Liu, Tian & Xin, 2016).

With more than two scores an item, this is the ordinal form of Cai and Hansen (2013).
"""

import numpy as np
from scipy import linalg, optimize, special

from qml.arrays import Floats
from qml.diagnostics.classes import LatentClasses
from qml.diagnostics.moments import Moments, under_informative_gaps, under_random_gaps
from qml.diagnostics.pairs import PairSums
from qml.diagnostics.sample import Sample, Undefined
from qml.errors import LimitError

# Dependent derivatives leave singular values near 1e-16 of the largest; weak ones, above 1e-8.
_RANK_TOLERANCE = 1e-11


def m2_statistic(sample: Sample, sums: PairSums) -> tuple[float, int]:
    """M2 and its degrees of freedom, or `Undefined`."""
    moments = Moments(sample, sums)
    sampling = under_informative_gaps if sample.has_informative_gaps else under_random_gaps
    shares, covariance = sampling(moments, sample)
    expected = np.einsum("mc,mc->m", shares, moments.by_class)
    absorbed = _column_space(_derivatives(moments, sample.classes, shares, expected))
    df = len(moments) - absorbed.shape[1]
    if df <= 0:
        raise Undefined(
            f"No degrees of freedom: the model's {sample.n_parameters:,} parameters can match all "
            f"{len(moments):,} proportions of items and item pairs. A model with fewer, such as "
            "DINA items under structure='higher_order', may be testable."
        )
    return _unexplained(moments.observed - expected, absorbed, covariance), df


def rmsea_interval(statistic: float, df: int, n_persons: float) -> tuple[float, float]:
    """The 90% interval of RMSEA2, from the noncentral chi-squared distribution."""

    def bound(percentile: float) -> float:
        if special.chdtr(df, statistic) <= percentile:
            return 0.0
        noncentrality = optimize.brentq(
            lambda value: special.chndtr(statistic, df, value) - percentile,
            0,
            (np.sqrt(statistic) + 4) ** 2,
        )
        return float(np.sqrt(noncentrality / (n_persons * df)))

    return bound(0.95), bound(0.05)


def _derivatives(
    moments: Moments, classes: LatentClasses, shares: Floats, expected: Floats
) -> Floats:
    """The derivative of each moment by each parameter, scaled so that ranks can be compared."""
    try:
        jacobian, differentiate = classes.derivatives()
    except LimitError:
        raise Undefined("An item has too many parameters. Use SRMSR and pair_fit.") from None
    n_classes = len(classes.proportions)
    by_item = np.zeros((len(moments), jacobian.shape[1]))
    for item in range(len(classes.means)):
        places, partners = moments.of_item(item)
        own = jacobian[item * n_classes : (item + 1) * n_classes]
        by_item[places] += (moments.means[partners] * shares[places]) @ own
    # A parameter of a nearly empty class moves the moments little, but it is still free.
    lengths = np.linalg.norm(by_item, axis=0)
    by_item = by_item[:, lengths > 0] / lengths[lengths > 0]
    by_class = moments.by_class - expected[:, None]
    by_class *= shares / np.maximum(classes.proportions, np.finfo(float).tiny)
    structural = differentiate(by_class)
    return np.hstack([by_item, structural / (np.linalg.norm(structural) or 1)])


def _column_space(matrix: Floats) -> Floats:
    """An orthonormal basis, with as many columns as the matrix's rank."""
    if matrix.shape[1] > len(matrix):
        matrix = linalg.qr(matrix.T, mode="raw", overwrite_a=True, check_finite=False)[1].T
    return linalg.orth(matrix, _RANK_TOLERANCE)


def _unexplained(residuals: Floats, absorbed: Floats, covariance: Floats) -> float:
    """The squared standardised residuals, less what a change of the parameters could absorb."""
    try:
        root = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise Undefined(
            "The covariance of the item pairs is singular: under the model some items are "
            "constant or copies of each other."
        ) from None
    columns = np.column_stack([absorbed, residuals])
    standardised = linalg.solve_triangular(root, columns, lower=True, check_finite=False)
    return float(linalg.qr(standardised, mode="raw")[1][-1, -1] ** 2)
