"""Methods that choose among each item's best vector of each size, in one pass or iterated."""

from abc import abstractmethod
from itertools import pairwise
from numbers import Integral

import numpy as np

from qml.arguments import require_choice, require_number
from qml.arrays import Booleans, Floats, Integers
from qml.data.limits import check_limit
from qml.parallel import progress
from qml.revision.candidates import Candidates
from qml.revision.task import Method, Revision, Task

ITERATIONS = (None, "test", "test-attribute", "item")
MAX_ITERATED_ATTRIBUTES = 12


class SearchMethod(Method):
    """The iteration schemes of Nájera et al. (2020), around a subclass's `choose`."""

    iterate: str | None
    max_rounds: int

    def check_options(self) -> None:
        """Raise unless the subclass's own options are valid."""

    @abstractmethod
    def choose(self, candidates: Candidates, allowed: Booleans) -> tuple[Integers, Integers]:
        """Each item's suggested candidate, and its stops on the way there.

        The stops (item, size) are the best candidate of each size, or -1 to pass over that size.
        """

    def revise(self, task: Task) -> Revision:
        require_choice("iterate", self.iterate, ITERATIONS)
        require_number("max_rounds", self.max_rounds, Integral, 1)
        self.check_options()
        if self.iterate is not None:
            what = "attributes in a method that refits in every round"
            remedy = "Use one pass, as 'gdi' and 'hull-once' do, or the default method, 'forest'."
            check_limit(task.q.shape[1], MAX_ITERATED_ATTRIBUTES, what, remedy)
        q, seen = task.q, {task.q.tobytes()}
        for _ in progress(range(self.max_rounds), "Rounds", None):
            candidates = task.candidates(q)
            chosen, stops = self.choose(candidates, task.allowed)
            suggested = candidates.vectors[chosen]
            if self.iterate is None:
                return Revision(suggested)
            if self.iterate == "item":
                suggested = _one_item(q, suggested, candidates)
            elif self.iterate == "test-attribute":
                suggested = _one_size(q, suggested, stops, candidates.vectors)
            if suggested.tobytes() in seen or not suggested.any(axis=0).all():
                break
            q = suggested
            seen.add(q.tobytes())
        return Revision(q)


def best_by_size(index: Floats, vectors: Integers, allowed: Booleans) -> tuple[Integers, Floats]:
    """For each item and size, the allowed candidate with the highest index, and that index.

    A size with no allowed candidate has -1 and minus infinity.
    """
    index = np.where(allowed, index, -np.inf)
    sizes = vectors.sum(axis=1)
    edges = np.searchsorted(sizes, np.arange(1, sizes[-1] + 2))
    best = np.column_stack(
        [first + index[:, first:last].argmax(axis=1) for first, last in pairwise(edges)]
    )
    values = np.take_along_axis(index, best, axis=1)
    return np.where(values > -np.inf, best, -1), values


def _one_item(q: Integers, suggested: Integers, candidates: Candidates) -> Integers:
    """Change only the item whose PVAF would move most."""
    gaps = np.abs(candidates.pvaf_at(suggested) - candidates.pvaf_at(q))
    item = np.where((q != suggested).any(axis=1), gaps, -1).argmax()
    updated = q.copy()
    updated[item] = suggested[item]
    return updated


def _one_size(q: Integers, suggested: Integers, stops: Integers, vectors: Integers) -> Integers:
    """Move each item to its next stop in the direction of the suggestion."""
    updated = suggested.copy()
    for item, (size, target) in enumerate(zip(q.sum(axis=1), suggested.sum(axis=1), strict=True)):
        direction = 1 if target > size else -1
        for between in range(size + direction, target, direction):
            if stops[item, between - 1] >= 0:
                updated[item] = vectors[stops[item, between - 1]]
                break
    return updated
