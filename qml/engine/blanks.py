"""An E-step for tests in booklets, which passes over the chunks that a person left blank."""

from copy import copy

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.chunks import Chunks
from qml.engine.kernels import FEWEST_CHUNKS

_FEWEST_ITEMS, _MOST_ITEMS, _LEAST_BLANK = 40, 1000, 0.6
_ROWS_TO_COMPARE = 300


def booklet_order(codes: Integers, blank: int) -> Integers | None:
    """The items, with those side by side that are answered together; None if that saves little."""
    if not _FEWEST_ITEMS <= codes.shape[1] <= _MOST_ITEMS or (codes == blank).mean() < _LEAST_BLANK:
        return None
    from scipy.cluster.hierarchy import leaves_list, linkage

    some = codes[:: -(-len(codes) // _ROWS_TO_COMPARE)]
    return leaves_list(linkage(blank == some.T, "average"))


class BlankSkipper:
    """`Chunks.expect` of some rows, for models that give the last code a probability of 1."""

    def __init__(
        self, codes: Integers, groups: Integers, base: int, n_groups: int, order: Integers
    ) -> None:
        self._order, self._indices, self._blank = order, np.argsort(order), base - 1
        self._chunks = Chunks(len(order), base, n_groups, len(codes) // 4)
        ways = self._chunks.locate(codes.take(order, axis=1), groups)
        is_blank = ways == self._chunks.locate(np.full_like(codes[:1], base - 1), groups[:1])
        is_blank[:, 0] = False  # it holds the prior
        width = max(FEWEST_CHUNKS, (~is_blank).sum(axis=1).max())
        kept = np.argsort(is_blank, axis=1, kind="stable")[:, :width]
        self._ways = np.ascontiguousarray(np.take_along_axis(ways, kept, axis=1))

    def __copy__(self) -> "BlankSkipper":
        twin = object.__new__(BlankSkipper)
        vars(twin).update(vars(self), _chunks=copy(self._chunks))
        return twin

    def expect(
        self, probabilities: Floats, priors: Floats, weights: Floats
    ) -> tuple[float, Floats, Floats] | None:
        found = self._chunks.expect(self._ways, probabilities[self._order], priors, weights)
        if found is None:
            return None
        log_likelihood, counts, class_counts = found
        answers = counts[:, : self._blank].sum(axis=1)
        counts[:, self._blank] = (class_counts.sum(axis=0) - answers).clip(0)
        return log_likelihood, counts[self._indices], class_counts
