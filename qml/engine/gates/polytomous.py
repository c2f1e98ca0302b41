"""Items scored 0, 1, 2, ...: one gate for each step from a score to the next.

The codes are the scores, and a gap is the code after the highest score of any item.
"""

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.engine.gates.binary import Gates, flip_slips
from qml.engine.latent import INERTIA, short_of_the_edge, within_bounds

# A score's chance is a difference of two parameters, which rounding must not bring to zero.
_LEAST_SHARE = 1e-13


class SequentialSteps(Gates):
    """Each step is a DINA item for those who passed the one before (Ma & de la Torre, 2016).

    Parameters
    ----------
    equipped : bool array of shape (n_steps, n_classes)
        The first item's steps, then the second's, and so on.
    max_scores : int array of shape (n_items,)
    """

    def __init__(self, equipped: Booleans, max_scores: Integers) -> None:
        self._present = np.arange(max_scores.max() + 1) < max_scores[:, None]
        super().__init__(
            2 * np.arange(len(equipped))[:, None] + equipped, np.nonzero(self._present)[0]
        )

    def factors(self, parameters: Floats) -> Floats:
        passing = self._padded(self.chances(parameters)[self.cells])
        return _score_factors(passing.cumprod(axis=1))

    def outcomes(self, counts: Floats) -> tuple[Floats, Floats]:
        stopped = counts[:, :-1]
        return self.pool(_above(stopped)[self._present]), self.pool(stopped[self._present])

    def _padded(self, by_step: Floats) -> Floats:
        """Values by step as an array (item, score that the step leaves, ...), else zero."""
        padded = np.zeros(self._present.shape + by_step.shape[1:])
        padded[self._present] = by_step
        return padded


class CumulativeSteps(SequentialSteps):
    """Reaching each score or more is a DINA item for everyone (Tu et al., 2010).

    An item's steps must share their equipped classes. The M-step takes the shares of each score
    among the equipped and among the rest, so guesses fall and slips rise from step to step.
    """

    def __init__(self, equipped: Booleans, max_scores: Integers) -> None:
        super().__init__(equipped, max_scores)
        last_steps = np.cumsum(max_scores) - 1
        self._steps_left = 1 + last_steps[self.pair_items] - np.arange(len(equipped))
        self._pools = np.stack([~equipped[last_steps], equipped[last_steps]], axis=2).astype(float)

    def start(self, generator: np.random.Generator | None) -> Floats:
        return self._from_passing(flip_slips(super().start(generator)).reshape(-1, 2))

    def factors(self, parameters: Floats) -> Floats:
        return _score_factors(self._padded(self.chances(parameters)[self.cells]))

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        return self._from_shares(counts[:, :-1] @ self._pools + INERTIA * self._shares(parameters))

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return self._from_shares(short_of_the_edge(self._shares(proposal), self._shares(anchor)))

    def coordinates(self, parameters: Floats) -> tuple[Floats, Booleans]:
        passing = self._passing(self._shares(parameters)).ravel()
        chains = (2 * self.pair_items[:, None] + np.arange(2)).ravel()
        leads_to = np.tril(chains[:, None] == chains)
        return leads_to * flip_slips(parameters)[:, None] / passing, super().coordinates(passing)[1]

    def _shares(self, parameters: Floats) -> Floats:
        """The chance of each score, of shape (item, score, 2): unequipped, then equipped."""
        return _score_factors(self._padded(flip_slips(parameters).reshape(-1, 2)))[:, :-1]

    def _from_shares(self, shares: Floats) -> Floats:
        """The reverse of `_shares`, within the bounds that the sequential form has."""
        return self._from_passing(self._passing(shares))

    def _passing(self, shares: Floats) -> Floats:
        """The chances (step, 2) of passing each step once it is reached."""
        above = _above(shares)[self._present]
        return within_bounds(above / (above + shares[self._present]))

    def _from_passing(self, passing: Floats) -> Floats:
        reaching = self._padded(passing).cumprod(axis=1)[self._present]
        return flip_slips((reaching + _LEAST_SHARE * self._steps_left[:, None]).ravel())


def _score_factors(above: Floats) -> Floats:
    """The chance of each score, then 1 for a gap, from the chances of doing better (axis 1)."""
    factors = np.ones((len(above), above.shape[1] + 1, above.shape[2]))
    factors[:, 1:-1] = above[:, :-1]
    factors[:, :-1] -= above
    return factors


def _above(by_score: Floats) -> Floats:
    """The sum over all higher scores (axis 1)."""
    above = np.zeros_like(by_score)
    above[:, -2::-1] = by_score[:, :0:-1].cumsum(axis=1)
    return above
