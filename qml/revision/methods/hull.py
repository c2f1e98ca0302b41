"""The Hull method (Nájera et al., 2021)."""

from itertools import pairwise

import numpy as np

from qml.arguments import require_choice
from qml.arrays import Booleans, Floats, Integers
from qml.revision.candidates import Candidates
from qml.revision.search import SearchMethod, best_by_size


class Hull(SearchMethod):
    """Give each item the q-vector at the sharpest bend of fit against number of parameters.

    Parameters
    ----------
    index : {"pvaf", "mcfadden"}
    iterate : {"test-attribute", "test", "item", None}
        As for `GDI`.
    max_rounds : int

    References
    ----------
    Nájera, P., Sorrel, M. A., de la Torre, J., & Abad, F. J. (2021). Balancing fit and parsimony
    to improve Q-matrix validation. *British Journal of Mathematical and Statistical Psychology*.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.Hull()).fit(test.responses)
    >>> int((reviser.q_matrix_ != test.true_q_matrix).sum().sum())  # of 8 wrong entries
    2
    """

    def __init__(
        self, index: str = "pvaf", iterate: str | None = "test-attribute", max_rounds: int = 100
    ) -> None:
        self.index = index
        self.iterate = iterate
        self.max_rounds = max_rounds

    def check_options(self) -> None:
        require_choice("index", self.index, ("pvaf", "mcfadden"))

    def choose(self, candidates: Candidates, allowed: Booleans) -> tuple[Integers, Integers]:
        best, fits = best_by_size(getattr(candidates, self.index), candidates.vectors, allowed)
        chosen, stops = np.empty(len(best), int), np.full_like(best, -1)
        for item, item_fits in enumerate(fits):
            sizes, bend = upper_hull(item_fits)
            chosen[item] = best[item, bend - 1]
            stops[item, sizes - 1] = best[item, sizes - 1]
        return chosen, stops


def upper_hull(fits: Floats) -> tuple[Integers, int]:
    """The sizes on the upper hull of one item's best fit by size, and the size at its bend."""
    points, slopes = [(0, 0, 0.0)], [np.inf]
    for size, fit in enumerate(fits.tolist(), start=1):
        if fit == -np.inf:
            continue
        while (slope := (fit - points[-1][2]) / (2**size - points[-1][1])) > slopes[-1]:
            del points[-1], slopes[-1]
        points.append((size, 2**size, fit))
        slopes.append(slope)
    sizes = np.array([size for size, _, _ in points[1:]])
    # McFadden's R² can fall a little with one more attribute, which is as flat as a little rise.
    bends = [before / abs(after) if after else np.inf for before, after in pairwise(slopes[1:])]
    return sizes, int(sizes[np.argmax(bends) if bends else -1])
