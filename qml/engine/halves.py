"""An E-step for very many profiles, if the items fall into two halves that each need far fewer.

With s the attributes that both halves need, and a and b those of only one, a person's likelihood is
``sum_s sum_a sum_b P(x_1 | s, a) π(s, a, b) P(x_2 | s, b)``. For each s, that is a matrix product.
"""

from typing import Self

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.chunks import Chunks
from qml.engine.kernels import SMALLEST_LIKELIHOOD
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Expectation, Patterns, row_blocks
from qml.profiles import in_binary

# The halves must have this many times fewer classes between them than the whole test.
_LEAST_SAVING = 8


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
        self.items, self._patterns = items.on_classes(np.concatenate(classes)), patterns
        in_first, boundary = _needs(items) & ~first == 0, len(classes[0])
        self._places = np.s_[in_first, :, :boundary], np.s_[~in_first, :, boundary:]
        self._halves = []
        for members in (in_first, ~in_first):
            codes = patterns.codes[:, members]
            chunks = Chunks(codes.shape[1], patterns.base, 1, len(codes))
            self._halves.append((chunks, chunks.locate(codes, patterns.groups), codes))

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
        tables, priors = [probabilities[at] for at in self._places], proportions[self._classes]
        total, counts, pairs = 0.0, np.zeros(probabilities.shape), np.zeros(priors.shape)
        _, n_codes, n_classes = probabilities.shape
        for rows in row_blocks(len(self._patterns.codes), 4 * n_classes):
            first, second = (
                chunks.joint(ways[rows], table, np.ones((1, table.shape[2])))[0]
                .reshape(len(ways[rows]), len(priors), -1)
                .swapaxes(0, 1)
                for (chunks, ways, _), table in zip(self._halves, tables, strict=True)
            )
            joints = second @ priors.mT * first, first @ priors * second
            likelihoods, weights = joints[0].sum(axis=0).sum(axis=1), self._patterns.weights[rows]
            if likelihoods.min() < SMALLEST_LIKELIHOOD:
                return None
            total, scales = total + weights @ np.log(likelihoods), weights / likelihoods
            pairs += (first * scales[:, None]).mT @ second
            for at, joint, (_, _, codes) in zip(self._places, joints, self._halves, strict=True):
                given = codes[rows].T[:, None] == np.arange(n_codes)[:, None]
                sums = (given * scales).reshape(-1, len(scales)) @ joint
                counts[at] += sums.swapaxes(0, 1).reshape(len(given), n_codes, -1)
        class_counts = np.empty((1, len(proportions)))
        class_counts[0, self._classes] = pairs * priors
        return Expectation(float(total), counts, class_counts)


def _needs(items: ItemSet) -> Integers:
    """Each item's attributes in binary, over all its steps."""
    needs = np.zeros(len(items.scoring.max_scores), np.int64)
    np.bitwise_or.at(needs, items.scoring.step_items, in_binary(items.q))
    return needs
