"""The limited-information statistic M2 (Maydeu-Olivares & Joe, 2006; Liu, Tian & Xin, 2016).

With more than two scores an item, this is the ordinal form of Cai and Hansen (2013).
"""

import numpy as np
from scipy import linalg, special

from qml.arrays import Floats
from qml.diagnostics.moments import Moments, under_informative_skips, under_random_missingness
from qml.diagnostics.pairs import PairSums
from qml.diagnostics.sample import Sample, Undefined
from qml.errors import LimitError
from qml.models.profile_posterior import ProfilePosterior

# Dependent derivatives leave pivots of rounding size, near 1e-15 of the largest.
_RANK_TOLERANCE = 1e-11


def m2_statistic(sample: Sample, sums: PairSums) -> tuple[float, int]:
    """M2 and its degrees of freedom, or `Undefined`."""
    moments = Moments(sample, sums)
    sampling = under_informative_skips if sample.has_informative_skips else under_random_missingness
    shares, covariance = sampling(moments, sample)
    expected = np.einsum("mc,mc->m", shares, moments.by_class)
    derivatives = _derivatives(moments, sample.model, shares, expected)
    statistic, df = _unexplained(moments.observed - expected, derivatives, covariance)
    if df <= 0:
        raise Undefined(
            f"No degrees of freedom: the model's {sample.model.n_parameters:,} parameters can "
            f"match all {len(moments):,} proportions of items and item pairs. A model with fewer, "
            "such as DINA items under structure='higher_order', may be testable."
        )
    return statistic, df


def rmsea_interval(statistic: float, df: int, n_persons: float) -> tuple[float, float]:
    """The 90% interval of RMSEA2, from the noncentral chi-squared distribution."""

    def bound(percentile: float) -> float:
        if special.chdtr(df, statistic) <= percentile:
            return 0.0
        noncentrality = special.chndtrinc(statistic, df, percentile)
        return float(np.sqrt(noncentrality / (n_persons * df)))

    return bound(0.95), bound(0.05)


def _derivatives(
    moments: Moments, model: ProfilePosterior, shares: Floats, expected: Floats
) -> Floats:
    """The derivative of each moment by each parameter, scaled so that ranks can be compared."""
    try:
        scores = model.score_function("itemwise")
    except LimitError:
        raise Undefined("An item has too many parameters. Use SRMSR and pair_fit.") from None
    by_item = np.zeros((len(moments), scores.size))
    for item, columns, by_class in scores.expected_score_derivatives():
        indices, partners = moments.of_item(item)
        by_item[indices, columns] += (moments.means[partners] * shares[indices]) @ by_class
    # A parameter of a nearly empty class moves the moments little, but it is still free.
    lengths = np.linalg.norm(by_item, axis=0)
    by_item = by_item[:, lengths > 0] / lengths[lengths > 0]
    by_class = moments.by_class - expected[:, None]
    by_class *= shares / np.maximum(model.proportions, np.finfo(float).tiny)
    structural = model.structure.differentiate(model.structural, by_class)
    return np.hstack([by_item, structural / (np.linalg.norm(structural) or 1)])


def _unexplained(residuals: Floats, derivatives: Floats, covariance: Floats) -> tuple[float, int]:
    """The squared standardised residuals that no change of the parameters could absorb.

    Also returns their degrees of freedom: the number of moments less the derivatives' rank.
    """
    if derivatives.shape[1] > len(derivatives):  # fewer columns can span the same space
        _, triangle = linalg.qr(derivatives.T, mode="raw", overwrite_a=True, check_finite=False)
        derivatives = triangle.T
    try:
        root = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise Undefined(
            "The covariance of the item pairs is singular: under the model some items are "
            "constant or copies of each other."
        ) from None
    columns = np.column_stack([residuals, derivatives])
    standardised = linalg.solve_triangular(root, columns, lower=True, check_finite=False)
    left = standardised[:, 0]
    absorbed, triangle, _ = linalg.qr_multiply(standardised[:, 1:], left, pivoting=True)
    pivots = abs(np.diag(triangle))
    absorbed = absorbed[pivots > _RANK_TOLERANCE * pivots[0]]
    return max(float(left @ left - absorbed @ absorbed), 0.0), len(left) - len(absorbed)
