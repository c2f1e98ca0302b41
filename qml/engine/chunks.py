"""How a test's items are split into chunks, and the E-step's work space for that split."""

from functools import lru_cache
from math import ceil, isnan, log

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine import kernels
from qml.engine.lanes import LANES, aligned_zeros

# Past this many rows, the table and its tallies leave the processor's second cache, and every
# look-up slows down.
_TABLE_ROWS = 10_000
_NO_JOINT = np.empty((0, 0))


class Chunks:
    """The compiled loops' view of a test. Each thread needs a copy.

    Parameters
    ----------
    n_items, base, n_groups : int
        The number of items, of codes, and of rows in the priors.
    n_rows : int
        About how many rows will be weighed at a time. More rows repay wider chunks.
    """

    def __init__(self, n_items: int, base: int, n_groups: int, n_rows: int) -> None:
        self._sizes = n_items, base, n_groups, n_rows
        self._edges, self._offsets, size = _plan(*self._sizes)
        self._base, self._n_groups = base, n_groups
        self._table, self._tallies = aligned_zeros(2 * size).reshape(2, -1)

    def __copy__(self) -> "Chunks":
        """The same split, with a work space of its own."""
        return Chunks(*self._sizes)

    @property
    def layout(self) -> tuple[int, Integers, Floats]:
        """The base, edges and table that the compiled loops take."""
        return self._base, self._edges, self._table

    def locate(self, codes: Integers, groups: Integers) -> Integers:
        """The *ways* (row, chunk): where in the table each row's answers to each chunk stand."""
        ways = pack(codes, self._base, self._edges)
        ways[:, 0] = ways[:, 0] * self._n_groups + groups
        ways += self._offsets
        return ways.astype(np.int32)

    def joint(self, ways: Integers, probabilities: Floats, priors: Floats) -> tuple[Floats, Floats]:
        """The probability of each row together with each class, and each row's likelihood."""
        model = self._model(probabilities, priors)
        likelihoods, joint = np.zeros(len(ways)), np.empty((len(ways), model[1].shape[1]))
        kernels.weigh(ways, *model, likelihoods, joint)
        return joint[:, : priors.shape[1]], likelihoods

    def expect(
        self, ways: Integers, probabilities: Floats, priors: Floats, weights: Floats
    ) -> tuple[float, Floats, Floats] | None:
        """The log-likelihood, and expected counts by item and by group; None if it underflows."""
        model, n_classes = self._model(probabilities, priors), priors.shape[1]
        likelihoods = np.zeros(len(ways))
        kernels.weigh(ways, *model, likelihoods, _NO_JOINT)
        counts, class_counts = np.zeros(model[0].shape), np.zeros(model[1].shape)
        total = kernels.count(
            ways, *model, weights, likelihoods, self._tallies, counts, class_counts
        )
        if isnan(total):
            return None
        if n_classes < LANES:
            return total, counts[:, :, :n_classes].copy(), class_counts[:, :n_classes].copy()
        return total, counts, class_counts

    def _model(
        self, probabilities: Floats, priors: Floats
    ) -> tuple[Floats, Floats, int, Integers, Floats]:
        return _a_block_or_more(probabilities), _a_block_or_more(priors), *self.layout


@lru_cache
def _plan(n_items: int, base: int, n_groups: int, n_rows: int) -> tuple[Integers, Integers, int]:
    """Where the chunks begin among the items and in the table, and the table's rows."""
    # The first chunk holds the groups, in the place of some items.
    length = n_items + ceil(log(n_groups, base))

    def cost(n_chunks: int) -> float:
        width, n_wider = divmod(length, n_chunks)
        table_rows = base**width * (n_chunks + (base - 1) * n_wider)
        return (n_chunks * n_rows + 2 * table_rows) * max(1, table_rows / _TABLE_ROWS) ** 0.3

    counts = {max(kernels.FEWEST_CHUNKS, ceil(length / width)) for width in range(1, 12)}
    n_chunks = min(sorted(counts), key=cost)
    edges = np.maximum(n_items - np.arange(n_chunks, -1, -1) * length // n_chunks, 0)
    sizes = base ** np.diff(edges)
    sizes[0] *= n_groups
    return edges, sizes.cumsum() - sizes, int(sizes.sum())


def pack(codes: Integers, base: int, edges: Integers) -> Integers:
    """The codes between each two `edges` as one number in `base`, for each row."""
    packed = np.empty((len(codes), len(edges) - 1), np.int64)
    kernels.pack(np.ascontiguousarray(codes, np.int8), base, edges, packed)
    return packed


def _a_block_or_more(by_class: Floats) -> Floats:
    """A contiguous array, with zeros after the classes if they would not fill a block."""
    n_classes = by_class.shape[-1]
    if n_classes >= LANES:
        return np.ascontiguousarray(by_class, float)
    padded = np.zeros((*by_class.shape[:-1], LANES))
    padded[..., :n_classes] = by_class
    return padded
