"""Sums over pairs of items, each pair on the persons who answered both."""

from typing import NamedTuple

import numpy as np

from qml.arrays import MISSING, Booleans, Floats
from qml.diagnostics.sample import Sample

_BLOCK_ROWS = 4096
_NO_VARIANCE = 1e-12
_NEGLIGIBLE = 1e-6


class PairSums:
    """Weighted sums of shape (n_items, n_items), over the persons seen on both row and column.

    Attributes
    ----------
    counts, sums, products
        Of 1, the row's value, and the row's value times the column's.
    """

    def __init__(self, n_items: int) -> None:
        self.products = np.zeros((n_items, n_items))
        # Until there is a gap, every column of these is the same, so one will do.
        self._counts, self._sums, self._squares = np.zeros((3, 1, 1))

    counts = property(lambda self: np.broadcast_to(self._counts, self.products.shape))
    sums = property(lambda self: np.broadcast_to(self._sums, self.products.shape))

    def add(self, values: Floats, seen: Booleans, weights: Floats) -> None:
        """Add persons, given their values (person, item), which are ignored where not `seen`."""
        roots = np.sqrt(weights)[:, None]
        present = roots if seen.all() else seen * roots
        rooted = values * present
        self.products += rooted.T @ rooted
        self._counts = self._counts + present.T @ present
        self._sums = self._sums + rooted.T @ present
        self.add_squares((rooted * values).T @ present)

    def add_squares(self, squares: Floats) -> None:
        self._squares = self._squares + squares

    def correlations(self) -> Floats:
        """Pearson correlations; NaN where either item is constant on the pair's persons."""
        spread = self._counts * self._squares - self._sums**2
        spread[spread <= _NO_VARIANCE * self._counts**2] = np.nan
        shared = self._counts * self.products - self._sums * self._sums.T
        roots = np.sqrt(spread)
        shared /= roots  # in place, as a long test's matrices are large
        shared /= roots.T
        return shared.clip(-1, 1, out=shared)


class Residuals(NamedTuple):
    """What is left of the answers once each person's posterior has explained them."""

    log_likelihood: float
    correlations: Floats
    """Yen's (1984) Q3, of shape (n_items, n_items)."""


def answer_sums(sample: Sample) -> PairSums:
    """The pair sums of the scores."""
    sums = PairSums(sample.scores.shape[1])
    for first in range(0, len(sample.scores), _BLOCK_ROWS):
        rows = slice(first, first + _BLOCK_ROWS)
        sums.add(sample.scores[rows], sample.scores[rows] != MISSING, sample.weights[rows])
    return sums


def residuals(sample: Sample) -> Residuals:
    """The log-likelihood and the residual correlations, in one pass over the posteriors."""
    sums, log_likelihood = PairSums(sample.scores.shape[1]), 0.0
    for block in sample.posteriors():
        scores, weights = sample.scores[block.rows], sample.weights[block.rows]
        sums.add(scores - block.by_class @ sample.model.means.T, scores != MISSING, weights)
        log_likelihood += float(weights @ block.log_likelihoods)
    return Residuals(log_likelihood, sums.correlations())


def expected_sums(sample: Sample) -> PairSums:
    """The pair sums that the model expects of distinct items, up to the number of persons.

    Under informative skips those who answer a pair are no random sample. As in the R package CDM,
    their own posteriors then take the place of the class proportions.
    """
    model, sums = sample.model, PairSums(sample.scores.shape[1])
    if not sample.has_informative_skips:
        sums.add(model.means.T, np.ones(model.means.T.shape, bool), model.proportions)
        sums.add_squares(model.variances @ model.proportions[:, None])
        return sums
    for block in sample.posteriors():
        rows, posterior = block.rows, block.by_class
        seen, weighted = sample.scores[rows] != MISSING, posterior * sample.weights[rows, None]
        sums.add_squares((weighted @ model.variances.T * seen).T @ seen)
        # Each person enters once for every class that they could be in.
        cases = np.argwhere(posterior > _NEGLIGIBLE / posterior.shape[1])
        for first in range(0, len(cases), _BLOCK_ROWS):
            persons, members = cases[first : first + _BLOCK_ROWS].T
            sums.add(model.means.T[members], seen[persons], weighted[persons, members])
    return sums
