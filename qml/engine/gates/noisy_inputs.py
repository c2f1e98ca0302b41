"""NIDA (Junker & Sijtsma, 2001): a right answer takes a success on each attribute of the item."""

from functools import cached_property

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.gates.binary import Gates, flip_slips
from qml.engine.latent import BOUND

_LOWEST, _HIGHEST = np.log(BOUND), np.log1p(-BOUND)
_HALVINGS = 30


class NoisyInputs(Gates):
    """One guess and one slip for each attribute, shared by all the items that need it.

    A cell is a q-vector together with a reduced class, so items with one q-vector share theirs.

    Parameters
    ----------
    q : int array of shape (n_items, n_attributes)
    profiles : int array of shape (n_classes, n_attributes)
    """

    def __init__(self, q: Integers, profiles: Integers) -> None:
        places = 3 ** np.arange(q.shape[1])
        # In base 3, an attribute's digit is 0 if not needed, 1 if lacking and 2 if mastered.
        keys, cells = np.unique((q * places) @ (1 + profiles.T), return_inverse=True)
        super().__init__(cells.reshape(len(q), -1), np.zeros(q.shape[1], dtype=int))
        digits = keys[:, None] // places % 3
        self.design = (digits[:, :, None] == [1, 2]).reshape(len(keys), -1).astype(float)
        self.n_cells = len(keys)

    def chances(self, parameters: Floats) -> Floats:
        return np.exp(self.design @ np.log(flip_slips(parameters)))

    @cached_property
    def governed_cells(self) -> tuple[Integers, Integers]:
        parameters, cells = np.nonzero(self.design.T)
        return np.searchsorted(parameters, np.arange(self.n_parameters + 1)), cells.copy()

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        logs = climb(self.design, *self.outcomes(counts), np.log(flip_slips(parameters)))
        return flip_slips(np.exp(logs))


def climb(design: Floats, right: Floats, wrong: Floats, logs: Floats) -> Floats:
    """One uphill Newton step of a binomial regression with a log link, within the bounds.

    EM needs an improvement rather than the maximum, and near the end one step all but reaches it.
    """
    successes, chances = right @ design, np.exp(design @ logs)
    misses = 1 - chances
    pull = wrong * chances / misses
    gradient = successes - pull @ design
    held = np.where(gradient > 0, logs >= _HIGHEST - 1e-9, logs <= _LOWEST + 1e-9)
    curvature = (design.T * (pull / misses)) @ design
    # The small term keeps a parameter that nobody informs in place; the large one, a held one.
    curvature.flat[:: len(logs) + 1] += 1e-9 * (1 + successes) + 1e30 * held
    move = np.linalg.solve(curvature, gradient)
    height = successes @ logs + wrong @ np.log(misses)
    for _ in range(_HALVINGS):
        # Steps off a bound are short, so no step goes more than nine tenths of the way to one.
        proposal = np.minimum(np.maximum(logs + move, logs - np.log(10)), logs / 10)
        proposal = np.minimum(np.maximum(proposal, _LOWEST), _HIGHEST)
        if successes @ proposal + wrong @ np.log1p(-np.exp(design @ proposal)) >= height:
            return proposal
        move /= 2
    return logs
