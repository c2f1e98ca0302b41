"""Sums over every set of items that a person could have skipped.

The sum, over all sets of one size, of the product of their items' odds is an elementary symmetric
function. It is built up an item at a time as the *ratio* of each size's sum to the last size's,
which cannot overflow however long the test.
"""

import numpy as np

from qml.arrays import Booleans, Floats, Integers, distinct_rows
from qml.compiled import compiled

_WORK_CELLS = 2**16


class SkipSets:
    """Persons grouped by the items presented to them, and by how many of those they skipped.

    Parameters
    ----------
    skipped, presented : bool arrays of shape (n_persons, n_items)

    Attributes
    ----------
    groups : int array of shape (n_persons,)
    sizes : int array of shape (n_groups,)
        How many items each group skipped.
    """

    def __init__(self, skipped: Booleans, presented: Booleans) -> None:
        n_items, counts = skipped.shape[1], skipped.sum(axis=1)
        presented = presented & (counts > 0)[:, None]  # with no skips, the form makes no difference
        firsts, forms = distinct_rows(np.packbits(presented, axis=1))
        keys, self.groups = np.unique(forms * (n_items + 1) + counts, return_inverse=True)
        self.sizes = keys % (n_items + 1)
        self._forms = np.ascontiguousarray(presented[firsts])
        self._edges = np.searchsorted(keys // (n_items + 1), np.arange(len(firsts) + 1))

    def log_totals(self, odds: Floats) -> Floats:
        """The logarithm of the sum (group, class), given the odds (item, class)."""
        return self._run(odds, np.empty((0, odds.shape[1])))[0]

    def expected_skips(self, odds: Floats, persons: Floats) -> Floats:
        """How many would skip each item (item, class), of these `persons` (group, class)."""
        return self._run(odds, persons)[1]

    def persons_presented(self, persons: Floats) -> Floats:
        """How many of the `persons` (group, class) who skip had each item (item, class)."""
        return self._forms.T @ np.add.reduceat(persons, self._edges[:-1])

    def _run(self, odds: Floats, persons: Floats) -> tuple[Floats, Floats]:
        log_totals, expected = np.zeros((len(self.sizes), odds.shape[1])), np.zeros(odds.shape)
        width = max(8, _WORK_CELLS // (len(odds) * (self.sizes.max() + 1)))
        for first in range(0, odds.shape[1], width):
            block = np.s_[:, first : first + width]
            arrays = np.ascontiguousarray(odds[block]), np.ascontiguousarray(persons[block])
            log_totals[block], expected[block] = _sum_over_sets(
                *arrays, self._forms, self._edges, self.sizes
            )
        return log_totals, expected


@compiled
def _sum_over_sets(
    odds: Floats, persons: Floats, forms: Booleans, edges: Integers, sizes: Integers
) -> tuple[Floats, Floats]:
    """The logarithms of the sums and, if there are `persons`, their expected skips."""
    n_items, n_classes = odds.shape
    log_totals, expected = np.zeros((len(sizes), n_classes)), np.zeros(odds.shape)
    for form in range(len(forms)):
        most = sizes[edges[form + 1] - 1]
        # skipping[item, size]: that the item is skipped, if `size` of the items up to it are.
        skipping = np.empty((n_items, most + 1, n_classes))
        ratios, kept = np.zeros((most + 1, n_classes)), np.empty(n_classes)
        for item in range(n_items):
            if forms[form, item]:
                for member in range(n_classes):
                    kept[member] = 1.0
                for size in range(1, most + 1):
                    for member in range(n_classes):
                        ratio, own = ratios[size, member], odds[item, member]
                        scale = 1 / (ratio + own)
                        ratios[size, member] = (ratio + own) * kept[member]
                        skipping[item, size, member], kept[member] = own * scale, ratio * scale
        logs, waiting = np.zeros((most + 1, n_classes)), np.zeros((most + 1, n_classes))
        for size in range(1, 1 if len(persons) else most + 1):
            for member in range(n_classes):
                logs[size, member] = logs[size - 1, member] + np.log(ratios[size, member])
        for group in range(edges[form], edges[form + 1]):
            for member in range(n_classes):
                log_totals[group, member] = logs[sizes[group], member]
                if len(persons):
                    waiting[sizes[group], member] = persons[group, member]
        # From the last item back, persons wait by how many of their skips are still to be placed.
        for item in range(n_items - 1, -1, -1):
            if forms[form, item] and len(persons):
                for size in range(1, most + 1):
                    for member in range(n_classes):
                        placed = waiting[size, member] * skipping[item, size, member]
                        expected[item, member] += placed
                        waiting[size, member] -= placed
                        waiting[size - 1, member] += placed
    return log_totals, expected
