"""NIDA (Junker & Sijtsma, 2001): a right answer takes a success on each attribute of the item."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.engine.bounds import BOUND, LEAST_PRIOR_STRENGTH
from qml.engine.measurement.dina import DINAItems
from qml.engine.measurement.item_set import Derivative, ItemSet, shares_lacking
from qml.engine.measurement.scoring import Scoring
from qml.engine.order import Order

_LOWEST, _HIGHEST = np.log(BOUND), np.log1p(-BOUND)
_HALVINGS = 30


class NoisyInputs(DINAItems):
    """The pseudo-items are attributes: ``P_j = prod_k [g_k^(1 - α_k) (1 - s_k)^α_k]^q_jk``.

    The first cells are the parameters themselves, which carry the prior. Each other cell is a
    q-vector together with a reduced class, so items with one q-vector share theirs.

    Parameters
    ----------
    q : int array of shape (n_items, n_attributes)
    profiles : int array of shape (n_classes, n_attributes)
    prior : pair of floats, optional
    """

    def __init__(
        self, q: Integers, profiles: Integers, prior: Sequence[float] | None = None
    ) -> None:
        size = q.shape[1]
        super().__init__(1.0 - profiles.T, prior)
        self.scoring, self.lacking = Scoring(np.ones(len(q), int)), shares_lacking(q, profiles)
        indices = 3 ** np.arange(size)
        # In base 3, an attribute's digit is 0 if not needed, 1 if lacking and 2 if mastered.
        keys, cells = np.unique((q * indices) @ (1 + profiles.T), return_inverse=True)
        takes = (keys[:, None] // indices % 3)[:, :, None] == [1, 2]
        self.design = np.vstack([np.eye(2 * size), takes.reshape(len(keys), -1)])
        self.cells = 2 * size + cells.reshape(len(q), -1)
        self._least_total = np.full(len(self.design), LEAST_PRIOR_STRENGTH)

    @cached_property
    def governed_cells(self) -> tuple[Integers, Integers]:
        parameters, cells = np.nonzero(self.design.T)
        return np.searchsorted(parameters, np.arange(self.edges[-1] + 1)), cells.copy()

    def cell_probabilities(self, parameters: Floats) -> Floats:
        return np.exp(self.design @ np.log(parameters))

    def fit(self, right: Floats, total: Floats, current: Floats) -> Floats:
        return np.exp(_newton_step(self.design, right, total - right, np.log(current)))

    def step_derivatives(self, parameters: Floats) -> list[tuple[Integers, Derivative]]:
        probabilities, derivatives = self.cell_probabilities(parameters), []
        jacobian = self.design * probabilities[:, None] / parameters
        for cells in self.cells:
            own = np.bincount(cells).nonzero()[0]
            derivative = Derivative(probabilities[own], slice(0, len(parameters)), jacobian[own])
            derivatives.append((own.searchsorted(cells), derivative))
        return derivatives

    def uninformed(self, unanswered: Booleans) -> Booleans:
        return np.zeros(len(self.sizes), bool)

    def indices_in(self, other: ItemSet, order: Order) -> Integers:
        return (2 * np.argsort(order.attributes)[:, None] + [0, 1]).ravel()


def _newton_step(design: Floats, right: Floats, wrong: Floats, logs: Floats) -> Floats:
    """One uphill Newton step of a binomial regression with a log link, within the bounds.

    EM needs an improvement rather than the maximum, and near the end one step all but reaches it.
    """
    successes, probabilities = right @ design, np.exp(design @ logs)
    misses = 1 - probabilities
    weighted_odds = wrong * probabilities / misses
    gradient = successes - weighted_odds @ design
    held = np.where(gradient > 0, logs >= _HIGHEST - 1e-9, logs <= _LOWEST + 1e-9)
    information = (design.T * (weighted_odds / misses)) @ design
    # The small term keeps a parameter that nobody informs in place; the large one, a held one.
    information.flat[:: len(logs) + 1] += 1e-9 * (1 + successes) + 1e30 * held
    move = np.linalg.solve(information, gradient)
    log_likelihood = successes @ logs + wrong @ np.log(misses)
    for _ in range(_HALVINGS):
        # Steps off a bound are short, so no step goes more than nine tenths of the way to one.
        proposal = np.minimum(np.maximum(logs + move, logs - np.log(10)), logs / 10)
        proposal = np.minimum(np.maximum(proposal, _LOWEST), _HIGHEST)
        if successes @ proposal + wrong @ np.log1p(-np.exp(design @ proposal)) >= log_likelihood:
            return proposal
        move /= 2
    return logs
