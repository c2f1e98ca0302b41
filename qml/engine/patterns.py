"""Response patterns, and the one E-step over them.

Answers are *codes* from 0 up. A model is a table of category probabilities (item, code, class),
whose product over a person's codes is their likelihood in each class. None is above 1, and that of
a missing response is 1. The posterior is ``P(c | x) = π_c prod_j P_j(x_j | c) / P(x)``.
"""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import MISSING, Floats, Integers
from qml.compiled import compiled
from qml.engine.blanks import BlankSkipper, booklet_order
from qml.engine.chunks import Chunks, pack
from qml.engine.kernels import SMALLEST_LIKELIHOOD
from qml.parallel import progress

WRONG, RIGHT, NO_ANSWER = 0, 1, 2

_BLOCK_CELLS, _MOST_CELLS = 2**20, 2**23
_FEWEST_ROWS = 96  # fewer would not repay the tables that each block needs


class Expectation(NamedTuple):
    """All that an M-step may know of the data."""

    log_likelihood: float
    counts: Floats
    """Expected persons by item, code and class."""
    class_counts: Floats
    """Expected persons by group and class."""


def binary_codes(scores: Integers) -> Integers:
    """Scores of 0, 1 and `MISSING` as `WRONG`, `RIGHT` and `NO_ANSWER`."""
    return scores + np.int8(NO_ANSWER - MISSING) * (scores == MISSING)


def binary_probabilities(right: Floats) -> Floats:
    """The category probabilities of `binary_codes`, from that of a right answer (item, class)."""
    probabilities = np.empty((len(right), 3, right.shape[1]))
    _fill_binary(np.ascontiguousarray(right, float), probabilities)
    return probabilities


@compiled
def _fill_binary(right: Floats, probabilities: Floats) -> None:
    for item in range(right.shape[0]):
        for member in range(right.shape[1]):
            probabilities[item, WRONG, member] = 1 - right[item, member]
            probabilities[item, RIGHT, member] = right[item, member]
            probabilities[item, NO_ANSWER, member] = 1.0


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
    An instance keeps its work space between E-steps, so each thread needs a copy.
    """

    _chunks: Chunks
    _ways: Integers
    _skipper: BlankSkipper | None

    def __init__(
        self, codes: Integers, weights: Floats | None = None, groups: Integers | None = None
    ) -> None:
        codes = np.ascontiguousarray(codes, dtype=np.int8)
        groups = np.zeros(len(codes), np.int64) if groups is None else groups.astype(np.int64)
        self.base = max(2, int(codes.max()) + 1)
        n_items, width = codes.shape[1], int(62 / np.log2(self.base))
        keys = pack(codes, self.base, np.array([*range(0, n_items, width), n_items]))
        if groups.any():
            keys = np.column_stack([keys, groups])
        order = np.lexsort(keys.T) if keys.shape[1] > 1 else np.argsort(keys[:, 0])
        keys = keys[order]
        is_first = np.ones(len(codes), bool)
        is_first[1:] = (keys[1:] != keys[:-1]).any(axis=1)
        self.inverse = np.empty(len(codes), np.int64)
        self.inverse[order] = np.cumsum(is_first) - 1
        firsts = order[is_first]
        self.codes, self.groups = codes.take(firsts, axis=0), groups[firsts]
        self.weights = np.bincount(self.inverse, weights).astype(float)
        self._n_groups = int(groups.max()) + 1
        self._laid_out = 0
        self._order = booklet_order(self.codes, self.base - 1) if self.base > NO_ANSWER else None

    def __copy__(self) -> "Patterns":
        """The same patterns, with a work space of their own."""
        twin = object.__new__(Patterns)
        vars(twin).update(vars(self))
        if self._laid_out:
            twin._chunks, twin._skipper = copy(self._chunks), copy(self._skipper)
        return twin

    def expect(self, probabilities: Floats, priors: Floats) -> Expectation:
        """The E-step, given probabilities (item, code, class) and priors (group, class)."""
        self._lay_out(probabilities, priors)
        given = probabilities, priors, self.weights
        if self._order is not None and probabilities[:, self.base - 1].min() == 1:
            rows = self.codes, self.groups, self.base, len(priors), self._order
            self._skipper = self._skipper or BlankSkipper(*rows)
            found = self._skipper.expect(*given)
        else:
            found = self._chunks.expect(self._ways, *given)
        return Expectation(*found) if found else self._expect_in_logs(probabilities, priors)

    def posterior_blocks(
        self, probabilities: Floats, priors: Floats
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield blocks of the distinct rows: their slice, posterior and log-likelihood."""
        self._lay_out(probabilities, priors)
        for rows in row_blocks(len(self.codes), max(probabilities.shape)):
            block = self._ways[rows], self.codes[rows], self.groups[rows]
            yield rows, *_posterior(self._chunks, *block, probabilities, priors)

    def _lay_out(self, probabilities: Floats, priors: Floats) -> None:
        n_rows, n_items = self.codes.shape
        _check_shapes(probabilities, priors, n_items, self.base, self._n_groups)
        if self._laid_out != len(priors):
            self._skipper = None
            self._chunks = Chunks(n_items, self.base, len(priors), n_rows)
            self._ways, self._laid_out = self._chunks.locate(self.codes, self.groups), len(priors)

    def _expect_in_logs(self, probabilities: Floats, priors: Floats) -> Expectation:
        """Tests of many hundreds of items come this way."""
        total, sums = 0.0, 0.0
        for rows in row_blocks(len(self.codes), max(probabilities.shape)):
            picks = _picks(self.codes[rows], self.groups[rows], probabilities, priors)
            posterior, log_likelihoods = _posterior_in_logs(picks, probabilities, priors)
            total += self.weights[rows] @ log_likelihoods
            sums += picks.T @ (posterior * self.weights[rows, None])
        counts, class_counts = np.split(np.asarray(sums), [-len(priors)])
        return Expectation(float(total), counts.reshape(probabilities.shape), class_counts)


def posterior_blocks(
    codes: Integers, probabilities: Floats, priors: Floats, groups: Integers | None = None
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield blocks of rows: their slice, posterior (row, class) and log-likelihood.

    The chunks depend on the model alone, so a row's result never depends on the other rows.
    """
    groups = np.zeros(len(codes), np.int64) if groups is None else groups.astype(np.int64)
    n_codes, n_groups = int(codes.max(initial=0)) + 1, groups.max(initial=0) + 1
    _check_shapes(probabilities, priors, codes.shape[1], n_codes, n_groups)
    n_items, base, n_classes = probabilities.shape
    chunks = Chunks(n_items, base, len(priors), min(1000, _block_size(n_classes)))
    for rows in row_blocks(len(codes), max(probabilities.shape)):
        block = chunks.locate(codes[rows], groups[rows]), codes[rows], groups[rows]
        yield rows, *_posterior(chunks, *block, probabilities, priors)


def class_posterior(codes: Integers, probabilities: Floats, proportions: Floats) -> Floats:
    """The whole posterior (row, class), for callers that need it all at once."""
    posterior = np.empty((len(codes), len(proportions)))
    for rows, block, _ in posterior_blocks(codes, probabilities, proportions[None]):
        posterior[rows] = block
    return posterior


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that are small enough for a table of this `width`."""
    size = _block_size(width)
    blocks = [slice(first, first + size) for first in range(0, n_rows, size)]
    return progress(blocks, "Persons", len(blocks)) if len(blocks) > 1 else iter(blocks)


def _block_size(width: int) -> int:
    return max(min(_FEWEST_ROWS, _MOST_CELLS // width), _BLOCK_CELLS // width, 1)


def _posterior(
    chunks: Chunks,
    ways: Integers,
    codes: Integers,
    groups: Integers,
    probabilities: Floats,
    priors: Floats,
) -> tuple[Floats, Floats]:
    """The posterior and the log-likelihoods."""
    joint, likelihoods = chunks.joint(ways, probabilities, priors)
    lost = np.flatnonzero(likelihoods < SMALLEST_LIKELIHOOD)
    likelihoods[lost] = 1.0
    posterior, log_likelihoods = np.ascontiguousarray(joint), np.log(likelihoods)
    posterior *= (1 / likelihoods)[:, None]  # in place: fresh pages would cost more than the sums
    if len(lost):
        picks = _picks(codes[lost], groups[lost], probabilities, priors)
        posterior[lost], log_likelihoods[lost] = _posterior_in_logs(picks, probabilities, priors)
    return posterior, log_likelihoods


def _picks(codes: Integers, groups: Integers, probabilities: Floats, priors: Floats) -> csr_array:
    """A 1 for each probability that a row takes, with the priors following the items."""
    n_items, n_codes, _ = probabilities.shape
    indices = np.column_stack([codes, groups]) + np.arange(n_items + 1) * n_codes
    return csr_array(
        (np.ones(indices.size), indices.ravel(), np.arange(len(codes) + 1) * (n_items + 1)),
        shape=(len(codes), n_items * n_codes + len(priors)),
    )


def _posterior_in_logs(
    picks: csr_array, probabilities: Floats, priors: Floats
) -> tuple[Floats, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = picks @ np.log(np.vstack([probabilities.reshape(-1, priors.shape[1]), priors]))
        highest = logs.max(axis=1, keepdims=True)
        joint = np.exp(logs - highest)
    totals = joint.sum(axis=1, keepdims=True)
    return joint / totals, (highest + np.log(totals))[:, 0]


def _check_shapes(
    probabilities: Floats, priors: Floats, n_items: int, base: int, n_groups: int
) -> None:
    """Compiled loops do not check their indices."""
    items, codes, classes = probabilities.shape
    if items != n_items or codes < base or priors.shape[1] != classes or len(priors) < n_groups:
        raise ValueError(
            f"Probabilities {probabilities.shape} and priors {priors.shape} do not fit "
            f"{n_items} items, {base} codes and {n_groups} groups."
        )
