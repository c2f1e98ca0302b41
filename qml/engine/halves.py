"""An E-step for very many profiles, if the items fall into two halves that each need far fewer.

With s the attributes that both halves need, and a and b those of only one, a person's likelihood is
``sum_s sum_a sum_b P(x_1 | s, a) π(s, a, b) P(x_2 | s, b)``. For each s, that is a matrix product.
Many persons answer a half alike, and its terms are found once for them all.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import Floats, Integers, distinct_rows
from qml.engine.chunks import Chunks
from qml.engine.kernels import SMALLEST_LIKELIHOOD
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Expectation, Patterns, row_blocks
from qml.profiles import in_binary

# The halves must have this many times fewer classes between them than the whole test.
_LEAST_SAVING = 8


class _Half(NamedTuple):
    """The distinct answers to one half, among a block of patterns."""

    chunks: Chunks
    codes: Integers
    ways: Integers
    inverse: Integers
    """Which of them each pattern has."""

    @classmethod
    def of(cls, chunks: Chunks, codes: Integers) -> "_Half":
        firsts, inverse = distinct_rows(codes)
        ways = chunks.locate(codes[firsts], np.zeros_like(firsts))
        return cls(chunks, codes[firsts], ways, inverse)

    def likelihoods(self, probabilities: Floats) -> Floats:
        """By row and class."""
        return self.chunks.joint(self.ways, probabilities, np.ones_like(probabilities[0, :1]))[0]

    def tally(self, persons: Floats, n_codes: int) -> Floats:
        """Expected persons by item, code and class, from those by row and class."""
        given = self.codes.T[:, None] == np.arange(n_codes)[:, None]
        return (1.0 * given.reshape(-1, len(persons)) @ persons).reshape(len(given), n_codes, -1)


class Halves:
    """The split of a test, and the work space of its E-step.

    Attributes
    ----------
    items : ItemSet
        On the classes of the first half, and then those of the second.
    """

    def __init__(self, patterns: Patterns, items: ItemSet, first: int, second: int) -> None:
        """`first` and `second` are each half's attributes, in binary."""
        every, binary = np.arange(len(items.profiles)), in_binary(items.profiles)
        shared, *own = (
            every[every & ~part == 0] for part in (first & second, first & ~second, second & ~first)
        )
        self._classes = np.argsort(binary)[shared[:, None, None] | own[0][:, None] | own[1]]
        classes = self._classes[:, :, 0].ravel(), self._classes[:, 0].ravel()
        self.items = items.on_classes(np.concatenate(classes))
        in_first, boundary = _needs(items) & ~first == 0, len(classes[0])
        self._indices = np.s_[in_first, :, :boundary], np.s_[~in_first, :, boundary:]
        codes = patterns.codes[:, in_first], patterns.codes[:, ~in_first]
        blocks = [*row_blocks(len(patterns.codes), self.items.cells.shape[1])]
        chunks = [Chunks(own.shape[1], patterns.base, 1, len(own[blocks[0]])) for own in codes]
        self._blocks = [
            (patterns.weights[rows], [*map(_Half.of, chunks, (own[rows] for own in codes))])
            for rows in blocks
        ]

    @classmethod
    def of(cls, patterns: Patterns, items: ItemSet) -> Self | None:
        """The split with the fewest classes, if it is worth making."""
        n_profiles, n_attributes = items.profiles.shape
        if n_profiles < 2**n_attributes:
            return None
        firsts = np.arange(n_profiles)
        seconds = firsts[::-1].copy()
        for needed in np.unique(_needs(items)):
            seconds[needed & ~firsts > 0] |= needed
        sizes = (2.0 ** np.bitwise_count([firsts, seconds])).sum(axis=0)
        if _LEAST_SAVING * sizes.min() > n_profiles:
            return None
        return cls(patterns, items, sizes.argmin(), seconds[sizes.argmin()])

    def expect(self, parameters: Floats, proportions: Floats) -> Expectation | None:
        """With counts on the classes of `items`; or None if a likelihood underflows."""
        probabilities = self.items.category_probabilities(parameters)
        tables, priors = [probabilities[at] for at in self._indices], proportions[self._classes]
        total, counts, pairs = 0.0, np.zeros(probabilities.shape), np.zeros(priors.shape)
        n_codes = probabilities.shape[1]
        for weights, (one, other) in self._blocks:
            first, second = one.likelihoods(tables[0]), other.likelihoods(tables[1])
            beside = _times(second, priors.mT)  # on the first half's classes
            likelihoods = np.einsum("ij,ij->i", first[one.inverse], beside[other.inverse])
            if likelihoods.min() < SMALLEST_LIKELIHOOD:
                return None
            total += weights @ np.log(likelihoods)
            scales = csr_array((weights / likelihoods, (one.inverse, other.inverse)))
            pooled = scales.T @ first  # by the second half's rows
            pairs += _by_shared(pooled, len(priors)).mT @ _by_shared(second, len(priors))
            counts[self._indices[0]] += one.tally(first * (scales @ beside), n_codes)
            counts[self._indices[1]] += other.tally(second * _times(pooled, priors), n_codes)
        class_counts = np.empty((1, len(proportions)))
        class_counts[0, self._classes] = pairs * priors
        return Expectation(float(total), counts, class_counts)


def _by_shared(terms: Floats, n_shared: int) -> Floats:
    """Terms (row, class) as a matrix (row, own attributes) for each profile of the shared ones."""
    return terms.reshape(len(terms), n_shared, -1).swapaxes(0, 1)


def _times(terms: Floats, priors: Floats) -> Floats:
    """Terms (row, class) of one half, summed under the priors onto the other half's classes."""
    return (_by_shared(terms, len(priors)) @ priors).swapaxes(0, 1).reshape(len(terms), -1)


def _needs(items: ItemSet) -> Integers:
    """Each item's attributes in binary, over all its steps."""
    needs = np.zeros(len(items.scoring.max_scores), np.int64)
    np.bitwise_or.at(needs, items.scoring.step_items, in_binary(items.q))
    return needs
