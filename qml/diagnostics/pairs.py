"""Sums over pairs of items, each pair on the persons who answered both."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.data.response_data import ResponseData

Pairs: TypeAlias = tuple[Integers, Integers]
"""The first and the second item of each pair."""

BLOCK_ROWS = 4096
_NO_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class PairSums:
    """Weighted sums of shape (n_items, n_items), over the persons seen on both row and column.

    They are of 1, the row's value, its square, and the row's value times the column's. Where few
    items meet, they are sparse arrays.
    """

    counts: Any
    sums: Any
    squares: Any
    products: Any

    @classmethod
    def of(cls, values: Floats, seen: Booleans, weights: Floats, variances: Any = 0) -> Self:
        """From values (person, item), which are ignored where not `seen`.

        If the values are expected scores, their `variances` add to the squares.
        """
        roots = np.sqrt(weights)[:, None]
        # Without a gap, every column of a sum is the same, so one will do.
        present = roots if seen.all() else seen * roots
        rooted, squared = values * present, (values**2 + variances) * present
        return cls(present.T @ present, rooted.T @ present, squared.T @ present, rooted.T @ rooted)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(vars(self)[name] + vars(other)[name] for name in vars(self)))

    def whole(self) -> Self:
        """With every column written out."""
        return type(self)(*(np.broadcast_to(at, self.products.shape) for at in vars(self).values()))

    def pairs(self) -> Pairs:
        """The pairs of distinct items that somebody answered, in the order of the items."""
        first, second = self.counts.nonzero()
        cells = np.sort((first.astype(int) * self.counts.shape[0] + second)[first < second])
        return np.divmod(cells, self.counts.shape[0])

    def correlations(self, pairs: Pairs) -> Floats:
        """Pearson correlations; NaN where either item is constant on the pair's persons."""
        if not len(pairs[0]):
            return np.empty(0)
        counts = self.counts[pairs]
        shared = counts * self.products[pairs] - self.sums[pairs] * self.sums[pairs[::-1]]
        for side in (pairs, pairs[::-1]):
            spread = counts * self.squares[side] - self.sums[side] ** 2
            shared /= np.sqrt(np.where(spread > _NO_VARIANCE * counts**2, spread, np.nan))
        return shared.clip(-1, 1, out=shared)

    def cells(self, pairs: Pairs) -> Floats:
        """The persons with 11, 00, 10 and 01 on each pair of binary items."""
        first, second, both = self.sums[pairs], self.sums[pairs[::-1]], self.products[pairs]
        neither = self.counts[pairs] - first - second + both
        return np.stack([both, neither, first - both, second - both])


NOBODY = PairSums(0.0, 0.0, 0.0, 0.0)


def answer_sums(data: ResponseData) -> PairSums:
    """The pair sums of the scores."""
    sums = NOBODY
    for first in range(0, len(data), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        sums += PairSums.of(data.scores[rows], data.scores[rows] != MISSING, data.frequencies[rows])
    return sums.whole()
