"""The steps' parameters under a prior that is learned from the test, and their scoring step.

Each step has unbounded *coordinates*: the logits of its guess and slip, its intercept, and for each
skill a number whose softplus is the slope. Each of these four kinds is normal over the steps. The
test itself sets the four means, and the spreads of intercepts and slopes. So the items of a small
class borrow from one another, and a test on which nobody guesses gets no guesses.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from qml.arrays import Floats, Integers
from qml.engine.levels.parameters import Parameters, list_entries, make_steps
from qml.engine.levels.propagation import Steps, Sums

# For guesses, slips, intercepts and slopes. The study models.degrees shows how little they matter.
_USUAL_MEANS, _PRECISIONS_OF_MEANS = np.array([-2.2, -3.5, 0, 0.93]), np.array([1, 1, 0.5, 2])
_USUAL_SPREADS, _STEPS_BEHIND_SPREADS = np.array([1.2, 1, 1, 0.4]), 4
_SPREAD_WITHIN_STEP = 0.5
# An item with n skills has slopes about n^-0.75 times as steep: correlated skills add up.
_SHARING = 0.75
_FREE_SLOPE_SPREAD = 1.2
_LONGEST_MOVE = 0.7


class ItemEstimates(NamedTuple):
    """The coordinates (step, coordinate), and the prior's mean and log spread of each kind."""

    coordinates: Floats
    means: Floats
    log_spreads: Floats


@dataclass(frozen=True, eq=False)
class ItemLayout:
    """Which parameters the steps have.

    Attributes
    ----------
    q : array of shape (n_steps, n_skills)
    guessing : bool
        Whether there are guesses and slips.
    exploratory : bool
        Whether slopes are their own coordinates, of either sign and with a fixed prior.
    """

    q: Integers
    guessing: bool = True
    exploratory: bool = False

    def first_guess(self, counts: Floats) -> ItemEstimates:
        """From the `counts` of failures and passes of each step."""
        coordinates, shares = self._kinds @ _USUAL_MEANS, (counts[1] + 1) / (counts.sum(axis=0) + 2)
        coordinates[:, 2] = 1.35 * ndtri(((shares - 0.08) / 0.9).clip(0.03, 0.97))
        return ItemEstimates(coordinates, _USUAL_MEANS, np.log(_USUAL_SPREADS))

    def resume(self, found: Parameters) -> ItemEstimates:
        """From parameters that were found before."""
        slopes = np.take_along_axis(found.slopes, self._entries[0], axis=1)
        if not self.exploratory:
            slopes = np.log(np.expm1((2 * slopes / self._units).clip(1e-3, 50))) / 2
        ends = logit(np.column_stack([found.guesses, found.slips]).clip(1e-4))
        ends = ends if self.guessing else np.broadcast_to(_USUAL_MEANS[:2], ends.shape)
        coordinates = np.column_stack([ends, found.intercepts, slopes * self._present])
        by_kind = np.einsum("jc,jck->jk", coordinates, self._averaging)
        spreads = np.append(_USUAL_SPREADS[:2], np.hypot(by_kind[:, 2:].std(axis=0), 0.15))
        return ItemEstimates(coordinates, by_kind.mean(axis=0), np.log(spreads))

    def steps(self, coordinates: Floats) -> Steps:
        """What the coordinates stand for, as the compiled loops read it."""
        return make_steps(*self._values(coordinates), *self._entries)

    def parameters(self, coordinates: Floats, correlations: Floats) -> Parameters:
        """What the coordinates stand for."""
        guesses, slips, intercepts, by_entry = self._values(coordinates)
        slopes = np.zeros(self.q.shape)
        np.put_along_axis(slopes, self._entries[0], by_entry, axis=1)
        return Parameters(guesses, slips, intercepts, slopes, correlations)

    def improve(self, items: ItemEstimates, sums: Sums) -> tuple[ItemEstimates, float]:
        """A scoring step for the coordinates and their prior, and its length in standard errors."""
        coordinates, means, log_spreads = items
        kinds, jacobian = self._kinds, self._jacobian(coordinates)
        prior = self._prior_precision(np.exp(log_spreads))
        information = _information(sums, jacobian) + prior
        covariance = np.linalg.inv(information)
        gradient = np.vecmat(sums.step_gradients, jacobian)
        move = np.matvec(covariance, gradient - np.matvec(prior, coordinates - kinds @ means))

        # The means move as far as they would if every step then followed them.
        pulls = prior @ kinds
        following = covariance @ pulls
        curvature = (pulls.mT @ (kinds - following)).sum(axis=0) + np.diag(_PRECISIONS_OF_MEANS)
        pull = np.vecmat(coordinates + move - kinds @ means, pulls).sum(axis=0)
        shift = np.linalg.solve(curvature, pull - _PRECISIONS_OF_MEANS * (means - _USUAL_MEANS))
        move += following @ shift
        move /= (abs(move).max(axis=1, keepdims=True) / _LONGEST_MOVE).clip(1)
        coordinates, means = coordinates + move, means + shift

        # A spread counts each step by how well the answers determine it (MacKay, 1992).
        squares = (np.vecmat(coordinates - kinds @ means, self._averaging) ** 2).sum(axis=0)
        doubts = ((covariance @ self._averaging) * self._averaging).sum(axis=1)
        determined = (1 - doubts * np.exp(-2 * log_spreads)).sum(axis=0) + _STEPS_BEHIND_SPREADS
        variances = (squares + _STEPS_BEHIND_SPREADS * _USUAL_SPREADS**2) / determined.clip(1)
        is_learned = np.array([False, False, True, not self.exploratory])
        log_spreads = np.where(is_learned, np.log(variances) / 2, log_spreads)
        length = np.sqrt((move * np.matvec(information, move)).sum(axis=1).mean())
        return ItemEstimates(coordinates, means, log_spreads), float(length)

    def curvature(self, found: Parameters, sums: Sums) -> tuple[Floats, Floats]:
        """That of the log-posterior in each step's coordinates, and the `_jacobian` there."""
        coordinates, _, log_spreads = self.resume(found)
        jacobian = self._jacobian(coordinates)
        return _information(sums, jacobian) + self._prior_precision(np.exp(log_spreads)), jacobian

    def _values(self, coordinates: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        guesses, slips = expit(coordinates[:, :2].T) * self.guessing
        slopes = coordinates[:, 3:]
        if not self.exploratory:
            slopes = np.logaddexp(0, 2 * slopes) / 2 * self._units
        return guesses, slips, coordinates[:, 2], slopes * self._present

    def _jacobian(self, coordinates: Floats) -> Floats:
        """The derivatives of each step's guess, span, intercept and slopes by its coordinates."""
        guesses, slips, *_ = self._values(coordinates)
        spans, width = (1 - guesses) * (1 - slips), coordinates.shape[1]
        by_slope = 1 if self.exploratory else expit(2 * coordinates[:, 3:]) * self._units
        own = guesses * (1 - guesses), -spans * slips, np.ones(len(spans)), by_slope * self._present
        jacobian = np.column_stack(own)[:, None] * np.eye(width)
        jacobian[:, 1, 0] = -spans * guesses
        return jacobian

    def _prior_precision(self, spreads: Floats) -> Floats:
        """The mean of a step's slope coordinates is like other steps'; each is near that mean."""
        averaging, width = self._averaging, self._kinds.shape[1]
        if self.exploratory:
            return np.diag(np.append(spreads[:3], [_FREE_SLOPE_SPREAD] * (width - 3)) ** -2.0)
        contrasts = np.eye(width) - self._kinds @ averaging.mT
        return averaging / spreads**2 @ averaging.mT + contrasts / _SPREAD_WITHIN_STEP**2

    @cached_property
    def _entries(self) -> tuple[Integers, Integers]:
        return list_entries(self.q)

    @cached_property
    def _present(self) -> Floats:
        """Which of the slope coordinates (step, entry) are in use."""
        skills, sizes = self._entries
        return (np.arange(skills.shape[1]) < sizes[:, None]).astype(float)

    @cached_property
    def _units(self) -> Floats:
        return self._entries[1][:, None] ** -_SHARING

    @cached_property
    def _kinds(self) -> Floats:
        """1 where a coordinate is of a kind (step, coordinate, kind)."""
        kinds = np.zeros((len(self.q), 3 + self._present.shape[1], 4))
        kinds[:, :3, :3], kinds[:, 3:, 3] = np.eye(3), self._present * (not self.exploratory)
        return kinds

    @cached_property
    def _averaging(self) -> Floats:
        """What takes the mean of a step's coordinates of each kind."""
        return self._kinds / self._kinds.sum(axis=1, keepdims=True).clip(1)


def _information(sums: Sums, jacobian: Floats) -> Floats:
    """What the answers say of each step's coordinates."""
    whole = sums.step_information + np.tril(sums.step_information, -1).mT
    return jacobian.mT @ whole @ jacobian
