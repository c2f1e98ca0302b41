"""The limited-information statistic M2 (Maydeu-Olivares & Joe, 2006; Liu, Tian & Xin, 2016).

A *moment* is the mean of the product of two items' scores. A single item is paired with a last,
constant item that everyone gets right, so that one formula serves both kinds. With more than two
scores this is the ordinal form of Cai and Hansen (2013).
"""

import numpy as np
from scipy import linalg, optimize, special

from qml.arrays import MISSING, Floats, Integers
from qml.diagnostics.classes import LatentClasses
from qml.diagnostics.pairs import PairSums
from qml.diagnostics.sample import Sample
from qml.engine.patterns import Patterns
from qml.errors import LimitError

MAX_MOMENTS = 7_260  # 120 items that all meet; their covariance takes 420 MB
MAX_MOMENT_CELLS = 2**26  # moments × classes
MAX_OVERLAP_WORK = 10**12  # moments² × distinct patterns of gaps

# Dependent derivatives leave singular values near 1e-15 of the largest; weak ones, above 1e-8.
_RANK_TOLERANCE = 1e-11
_BLOCK_ROWS = 4096


class Undefined(Exception):
    """A statistic has no value here. The message says why."""


class Moments:
    """The moments that somebody shows.

    Attributes
    ----------
    first, second : int arrays of shape (n_moments,)
        The two items. A single item's `second` is `n_items`.
    counts, observed : arrays of shape (n_moments,)
        The persons who answered both items, and their mean product.
    """

    def __init__(self, sums: PairSums) -> None:
        counts = np.column_stack([sums.counts, np.diag(sums.counts)])
        products = np.column_stack([sums.products, np.diag(sums.sums)])
        self.first, self.second = np.nonzero(np.triu(counts, 1))
        self.counts = counts[self.first, self.second]
        self.observed = products[self.first, self.second] / self.counts

    def __len__(self) -> int:
        return len(self.counts)

    def of_item(self, item: int) -> tuple[Integers, Integers]:
        """The moments that hold this item, and the other item of each."""
        places = np.flatnonzero((self.first == item) | (self.second == item))
        return places, self.first[places] + self.second[places] - item


def m2_statistic(sample: Sample, sums: PairSums) -> tuple[float, int]:
    """M2 and its degrees of freedom, or `Undefined`."""
    classes, moments = sample.classes, Moments(sums)
    _check_size(len(moments), len(classes.proportions))
    overlap = _overlap(moments, sample)
    means = np.vstack([classes.means, np.ones_like(classes.proportions)])
    by_class = means[moments.first]
    by_class *= means[moments.second]
    absorbed = _column_space(_derivatives(moments, classes, means, by_class))
    df = len(moments) - absorbed.shape[1]
    if df <= 0:
        raise Undefined(
            f"No degrees of freedom: the model's {sample.model.n_parameters_:,} parameters can "  # type: ignore[attr-defined]
            f"match all {len(moments):,} proportions of items and item pairs. A model with fewer, "
            "such as DINA items under structure='higher_order', may be testable."
        )
    expected = by_class @ classes.proportions
    by_class -= expected[:, None]
    covariance = _covariance(moments, classes, means, by_class)
    covariance *= overlap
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


def _check_size(n_moments: int, n_classes: int) -> None:
    if n_moments > MAX_MOMENTS:
        raise Undefined(
            f"Too many items: M2 takes at most {MAX_MOMENTS:,} items and item pairs (120 items "
            f"that all meet), and this test has {n_moments:,}. Use SRMSR and pair_fit."
        )
    if n_moments * n_classes > MAX_MOMENT_CELLS:
        raise Undefined(
            f"Too many profiles for this many items: M2 takes at most {MAX_MOMENT_CELLS:,} item "
            f"pairs × profiles, and this test has {n_moments * n_classes:,}. Use SRMSR."
        )


def _overlap(moments: Moments, sample: Sample) -> Floats | float:
    """What turns one person's covariance into that of the observed moments: n_ab / (n_a n_b)."""
    seen = sample.scores != MISSING
    if seen[sample.weights > 0].all():
        return 1 / sample.size
    patterns = Patterns(seen, sample.weights)
    if len(patterns.codes) * len(moments) ** 2 > MAX_OVERLAP_WORK:
        raise Undefined(
            f"Too many patterns of gaps: for this many items M2 takes at most "
            f"{MAX_OVERLAP_WORK // len(moments) ** 2:,}, and these responses have "
            f"{len(patterns.codes):,}. Pass a random sample of that many persons."
        )
    answered = np.vstack([patterns.codes.T, np.ones(len(patterns.codes), np.int8)])
    shared = np.zeros((len(moments), len(moments)))
    for first in range(0, len(patterns.codes), _BLOCK_ROWS):
        rows = slice(first, first + _BLOCK_ROWS)
        shown = answered[moments.first, rows] & answered[moments.second, rows]
        rooted = shown * np.sqrt(patterns.weights[rows])
        shared += rooted @ rooted.T
    shared /= moments.counts
    shared /= moments.counts[:, None]
    return shared


def _covariance(moments: Moments, classes: LatentClasses, means: Floats, centred: Floats) -> Floats:
    """One person's covariance of the moments: that between classes plus that within them.

    Within a class, moments covary only through an item that they share. `centred` is overwritten.
    """
    centred *= np.sqrt(classes.proportions)
    covariance = centred @ centred.T
    for item, variances in enumerate(classes.variances * classes.proportions):
        places, partners = moments.of_item(item)
        covariance[np.ix_(places, places)] += (means[partners] * variances) @ means[partners].T
    both = np.pad((classes.variances * classes.proportions) @ classes.variances.T, (0, 1))
    covariance[np.diag_indices(len(moments))] += both[moments.first, moments.second]
    return covariance


def _derivatives(
    moments: Moments, classes: LatentClasses, means: Floats, by_class: Floats
) -> Floats:
    """The derivative of each moment by each parameter, scaled so that ranks can be compared."""
    try:
        jacobian, differentiate = classes.derivatives()
    except LimitError:
        raise Undefined("Too many item parameters to differentiate. Use SRMSR.") from None
    n_classes = len(classes.proportions)
    by_item = np.zeros((len(moments), jacobian.shape[1]))
    for item in range(len(classes.means)):
        places, partners = moments.of_item(item)
        own = jacobian[item * n_classes : (item + 1) * n_classes]
        by_item[places] += (means[partners] * classes.proportions) @ own
    # A parameter of a nearly empty class moves the moments little, but it is still free.
    lengths = np.linalg.norm(by_item, axis=0)
    by_item = by_item[:, lengths > 0] / lengths[lengths > 0]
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
