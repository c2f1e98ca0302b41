"""Response patterns, and the one E-step over them.

Answers are *codes* from 0 up. A model is a table of *factors* (item, code, class), whose product
over a person's codes is their likelihood in each class. A gap is a code with the factor 1.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qml.arrays import MISSING, Floats, Integers
from qml.engine import kernels

WRONG, RIGHT, GAP = 0, 1, 2

_TABLE_CELLS = 2**18
_BLOCK_CELLS = 2**20


class Expectation(NamedTuple):
    """All that an M-step may know of the data."""

    log_likelihood: float
    counts: Floats
    """Expected persons by item, code and class."""
    class_counts: Floats
    """Expected persons by group and class."""


def binary_codes(scores: Integers) -> Integers:
    """Scores of 0, 1 and `MISSING` as `WRONG`, `RIGHT` and `GAP`."""
    return scores + np.int8(GAP - MISSING) * (scores == MISSING)


def binary_factors(probabilities: Floats) -> Floats:
    """The factors of `binary_codes`, from the chance of a right answer by item and class."""
    factors = np.ones((len(probabilities), 3, probabilities.shape[1]))
    factors[:, WRONG] -= probabilities
    factors[:, RIGHT] = probabilities
    return factors


class Patterns:
    """The distinct rows of a table of codes, each weighted by the persons who gave it.

    Parameters
    ----------
    codes : int8 array of shape (n_persons, n_items)
    weights : array of shape (n_persons,), optional
    groups : int array of shape (n_persons,), optional
        Which row of the priors each person takes.

    Notes
    -----
    An instance keeps its work space between E-steps, so threads must not share one.
    """

    def __init__(
        self, codes: Integers, weights: Floats | None = None, groups: Integers | None = None
    ) -> None:
        codes = np.ascontiguousarray(codes, dtype=np.int8)
        groups = np.zeros(len(codes), np.int64) if groups is None else groups.astype(np.int64)
        self.base = max(2, int(codes.max()) + 1)
        keys = kernels.pack(codes, self.base, int(62 / np.log2(self.base)))
        if groups.any():
            keys = np.column_stack([keys, groups])
        order = np.lexsort(keys.T) if keys.shape[1] > 1 else np.argsort(keys[:, 0])
        keys = keys[order]
        is_first = np.ones(len(codes), bool)
        is_first[1:] = (keys[1:] != keys[:-1]).any(axis=1)
        self.inverse = np.empty(len(codes), np.int64)
        self.inverse[order] = np.cumsum(is_first) - 1
        self.codes = codes[order[is_first]]
        self.groups = groups[order[is_first]]
        self.weights = np.bincount(self.inverse, weights).astype(float)
        self._n_groups = int(groups.max()) + 1
        self._n_classes = 0

    def expect(self, factors: Floats, priors: Floats) -> Expectation:
        """The E-step, given factors (item, code, class) and priors (group, class)."""
        _check_shapes(factors, priors, self.codes.shape[1], self.base, self._n_groups)
        if factors.shape[2] != self._n_classes:
            self._prepare(factors.shape[2])
        work_space = self._width, self._table, self._tallies
        return Expectation(
            *kernels.expect(
                self._ways, self.groups, self.weights, factors, priors, self.base, *work_space
            )
        )

    def posterior_blocks(
        self, factors: Floats, priors: Floats
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield blocks of the distinct rows: their slice, posterior and log-likelihood."""
        return posterior_blocks(self.codes, factors, priors, self.groups)

    def _prepare(self, n_classes: int) -> None:
        """Choose the chunk width: wider chunks cost less for each row, and more to tabulate."""
        n_rows, n_items = self.codes.shape

        def cost(width: int) -> float:
            table_rows = -(-n_items // width) * self.base**width
            if width > 2 and table_rows * n_classes > _TABLE_CELLS:
                return np.inf
            return -(-n_items // width) * n_rows + 2 * table_rows

        self._n_classes, self._width = n_classes, min(range(1, 13), key=cost)
        self._ways = kernels.pack(self.codes, self.base, self._width)
        self._table = np.empty((self._ways.shape[1], self.base**self._width, n_classes))
        self._tallies = np.zeros_like(self._table)


def posterior_blocks(
    codes: Integers, factors: Floats, priors: Floats, groups: Integers | None = None
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield blocks of rows: their slice, posterior (row, class) and log-likelihood.

    The chunks depend on the model alone, so a row's result never depends on the other rows.
    """
    groups = np.zeros(len(codes), np.int64) if groups is None else groups.astype(np.int64)
    factors, priors = np.ascontiguousarray(factors, float), np.ascontiguousarray(priors, float)
    _check_shapes(
        factors, priors, codes.shape[1], int(codes.max(initial=0)) + 1, groups.max(initial=0) + 1
    )
    n_items, base, n_classes = factors.shape
    width = 3 if n_items * base**3 * n_classes <= 3 * _TABLE_CELLS else 1
    table = np.empty((-(-n_items // width), base**width, n_classes))
    kernels.tabulate(factors, base, width, table)
    block = max(1, _BLOCK_CELLS // max(n_classes, n_items))
    for first in range(0, len(codes), block):
        rows = slice(first, first + block)
        ways = kernels.pack(np.ascontiguousarray(codes[rows], dtype=np.int8), base, width)
        posterior, log_likelihoods = np.empty((len(ways), n_classes)), np.empty(len(ways))
        kernels.weigh_classes(ways, groups[rows], table, width, priors, posterior, log_likelihoods)
        yield rows, posterior, log_likelihoods


def class_posterior(codes: Integers, factors: Floats, proportions: Floats) -> Floats:
    """The whole posterior (row, class), for callers that need it all at once."""
    posterior = np.empty((len(codes), len(proportions)))
    for rows, block, _ in posterior_blocks(codes, factors, proportions[None]):
        posterior[rows] = block
    return posterior


def _check_shapes(factors: Floats, priors: Floats, n_items: int, base: int, n_groups: int) -> None:
    """Compiled loops do not check their indices."""
    items, codes, classes = factors.shape
    if items != n_items or codes < base or priors.shape[1] != classes or len(priors) < n_groups:
        raise ValueError(
            f"Factors {factors.shape} and priors {priors.shape} do not fit "
            f"{n_items} items, {base} codes and {n_groups} groups."
        )
