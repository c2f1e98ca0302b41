"""Fitting the tracker, so that it predicts each next answer best.

The parameters move by Fisher scoring, in turn with the items' ease, which is a random effect about
that of their skills. While fitting, a line is predicted from the *other* persons' answers to its
item. Most items of a real log have few answers, and the filter would otherwise learn to trust their
ease too much.

A fit ends with a normal posterior, which is the prior for the next day's log.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import hstack
from scipy.sparse.linalg import lsqr
from scipy.special import xlogy

from qml.arrays import Floats
from qml.parallel import side_by_side
from qml.tracking.log import PracticeLog
from qml.tracking.parameters import DOUBTS, N_BY_SKILL, PARAMETERS, SPREADS, TYPICAL, by_skill
from qml.tracking.records import Records
from qml.tracking.tags import Tags

# More lines than these change the parameters little. The items' ease is found from all lines.
_ENOUGH_LINES = 500_000
# The derivatives cost a pass for each parameter, so a round takes several steps with the same ones.
_MOST_ROUNDS, _STEPS_IN_ROUND = 15, 3
# A step that promises less log likelihood than this, for each line or in all, is the last.
_TOLERANCE_BY_LINE, _TOLERANCE = 1e-4, 1.0
_DAMPING, _STEP_LENGTH, _DIFFERENCE = 3.0, 0.8, 1e-5
# The prior of the ease: its spread among skills, and its variance among a skill's items, which
# weighs as much as so many items.
_SKILL_EASE_SPREAD, _EASE_VARIANCE, _EASE_VARIANCE_ITEMS = 0.5, 0.3, 2.0


@dataclass(frozen=True, eq=False)
class TrackerEstimates:
    """A normal posterior of the parameters, on the scales of their links, and of the items' ease.

    Attributes
    ----------
    common : array (parameter)
    deviations : array (attribute, parameter that differs among skills)
    precision, skill_precisions, cross_precisions : arrays
        The blocks of the precision matrix. Two skills' deviations have none between them.
    item_precisions, item_sums : arrays (item)
        What the answers say of each item's ease beyond the common one: a precision, and that
        times a mean.
    skill_ease : array (attribute)
    ease_variance : float
        Of the items about their skills' ease.
    """

    common: Floats
    deviations: Floats
    precision: Floats
    skill_precisions: Floats
    cross_precisions: Floats
    item_precisions: Floats
    item_sums: Floats
    skill_ease: Floats
    ease_variance: float

    @classmethod
    def prior(cls, tags: Tags, typical_pause: float = 1.0) -> Self:
        """Before any answers. `typical_pause` is in the unit of the log's clock."""
        common, n_attributes = TYPICAL.copy(), len(tags.attributes)
        common[list(PARAMETERS).index("forgetting_delay")] += np.log(typical_pause)
        return cls(
            common,
            np.zeros((n_attributes, N_BY_SKILL)),
            np.diag(DOUBTS**-2),
            np.tile(np.diag(SPREADS**-2), (n_attributes, 1, 1)),
            np.zeros((n_attributes, N_BY_SKILL, len(common))),
            np.zeros(len(tags.items)),
            np.zeros(len(tags.items)),
            np.zeros(n_attributes),
            _EASE_VARIANCE,
        )

    @cached_property
    def parameters(self) -> Floats:
        """As the filter reads them."""
        return by_skill(self.common, self.deviations)

    def ease(self, tags: Tags) -> tuple[Floats, Floats]:
        """Each item's mean and variance. An item without answers has its skills' ease."""
        variance = 1 / (1 / self.ease_variance + self.item_precisions)
        expected = tags.weights @ self.skill_ease
        return variance * (expected / self.ease_variance + self.item_sums), variance

    def with_items(self, n_items: int) -> Self:
        """With room for new items."""
        more = 0, n_items - len(self.item_sums)
        precisions, sums = np.pad(self.item_precisions, more), np.pad(self.item_sums, more)
        return replace(self, item_precisions=precisions, item_sums=sums)


@dataclass(frozen=True)
class TrackerFit:
    """The `estimates`, and the log likelihood of each answer given only what came before it."""

    estimates: TrackerEstimates
    log_likelihood: float
    converged: bool


def fit_log(
    log: PracticeLog, tags: Tags, prior: TrackerEstimates, records: Records, is_timed: bool
) -> TrackerFit:
    """Fit to answered lines, which continue these `records`."""
    sample = log.sample(_ENOUGH_LINES)
    scoring = _Scoring(sample, tags, prior, records, is_timed, prior)
    tolerance = max(_TOLERANCE, _TOLERANCE_BY_LINE * len(sample))
    scoring.refit_items()
    converged = any(scoring.round() < tolerance for _ in range(_MOST_ROUNDS))
    if sample is not log:
        scoring = _Scoring(log, tags, prior, records, is_timed, scoring.estimates)
        scoring.refit_items()
        scoring.refit_items()
    log_likelihood = scoring.refit_items()
    return TrackerFit(scoring.estimates, log_likelihood, converged)


class _Scoring:
    """One log, and the `estimates` so far."""

    def __init__(
        self,
        log: PracticeLog,
        tags: Tags,
        prior: TrackerEstimates,
        records: Records,
        is_timed: bool,
        start: TrackerEstimates,
    ) -> None:
        self.items, self.tags, self.prior, self.estimates = log.items, tags, prior, start
        self.records, self.lines = records.prepare(log, tags, is_timed)
        # What each line's person has added to the estimate of its item.
        self.own_precisions: Floats = np.zeros(len(log))
        self.own_sums: Floats = np.zeros(len(log))

    def refit_items(self) -> float:
        """Improve the items' ease alone, and return the log likelihood from before."""
        ease = self._ease_from_others()
        (predicted, slopes, residuals), shares = self._standardised(ease), self.lines.shares
        self._store_items(ease[0], slopes, residuals)
        return float((xlogy(shares, predicted) + xlogy(1 - shares, 1 - predicted)).sum())

    def round(self) -> float:
        """Improve everything, and return the log likelihood that the last step promised."""
        now, ease = self.estimates, self._ease_from_others()
        predicted, _ = self._predict(ease, now.parameters)
        scale = _DIFFERENCE * np.sqrt(predicted * (1 - predicted))

        def derivative(nudge: Floats) -> Floats:
            nudged, _ = self._predict(ease, by_skill(now.common + nudge, now.deviations))
            return (nudged - predicted) / scale

        # A parameter is nudged for all skills at once. The change in a line is put down to the
        # line's own skills, so one pass gives the derivatives by every skill's deviation too.
        nudges = _DIFFERENCE * np.eye(len(now.common))
        jacobian = np.ascontiguousarray(np.transpose(side_by_side(derivative, list(nudges))))
        skills, prior = self.tags.weights[self.items], self.prior
        by_line = [skills.T * column for column in jacobian.T[:N_BY_SKILL]]
        skillwise = np.stack([each @ jacobian for each in by_line], axis=1)
        self.estimates = replace(
            now,
            precision=prior.precision + jacobian.T @ jacobian,
            skill_precisions=prior.skill_precisions + skillwise[..., :N_BY_SKILL],
            cross_precisions=prior.cross_precisions + skillwise,
        )
        for _ in range(_STEPS_IN_ROUND):
            now, ease = self.estimates, self._ease_from_others()
            _, slopes, residuals = self._standardised(ease)
            gradients = np.column_stack([each @ residuals for each in by_line])
            self.estimates, promise = _scoring_step(now, prior, residuals @ jacobian, gradients)
            changes = skills @ (self.estimates.deviations - now.deviations)
            residuals -= jacobian @ (self.estimates.common - now.common)
            residuals -= np.einsum("lp,lp->l", changes, jacobian[:, :N_BY_SKILL])
            self._store_items(ease[0], slopes, residuals)
        return promise

    def _standardised(self, ease: tuple[Floats, Floats]) -> tuple[Floats, Floats, Floats]:
        """The predictions; and their slopes by the ease and their residuals, in standard units."""
        predicted, slopes = self._predict(ease, self.estimates.parameters)
        spread = np.sqrt(predicted * (1 - predicted))
        return predicted, slopes / spread, (self.lines.shares - predicted) / spread

    def _predict(self, ease: tuple[Floats, Floats], parameters: Floats) -> tuple[Floats, Floats]:
        return self.records.follow(self.lines, *ease, parameters)[1:]

    def _ease_from_others(self) -> tuple[Floats, Floats]:
        """The mean and variance of each line's ease, without its own person's answers."""
        mean, variance = self.estimates.ease(self.tags)
        others = 1 / ((1 / variance)[self.items] - self.own_precisions)
        return others * ((mean / variance)[self.items] - self.own_sums), others

    def _by_item(self, values: Floats) -> Floats:
        return np.bincount(self.items, values, len(self.tags.items))

    def _store_items(self, ease: Floats, slopes: Floats, residuals: Floats) -> None:
        """Take each answer as a normal observation of its item's ease."""
        precisions, pairs = slopes**2, self.lines.memories
        sums = precisions * ease + slopes * residuals
        all_precisions = self.prior.item_precisions + self._by_item(precisions)
        all_sums = self.prior.item_sums + self._by_item(sums)
        variance = self.estimates.ease_variance
        # What all items have in common is left to the parameter "ease".
        common, skill_ease = _regress_on_skills(all_precisions, all_sums, variance, self.tags)
        all_sums -= common * all_precisions
        self.own_precisions = np.bincount(pairs, precisions)[pairs]
        self.own_sums = np.bincount(pairs, sums - common * precisions)[pairs]
        excess = all_sums - all_precisions * (self.tags.weights @ skill_ease)
        self.estimates = replace(
            self.estimates,
            item_precisions=all_precisions,
            item_sums=all_sums,
            skill_ease=skill_ease,
            ease_variance=_ease_variance(all_precisions, excess, variance),
        )


def _regress_on_skills(
    precisions: Floats, sums: Floats, variance: float, tags: Tags
) -> tuple[float, Floats]:
    """The intercept and the skills' effects in a ridge regression of the items' ease."""
    weights = np.sqrt(precisions / (1 + variance * precisions))
    observed = np.divide(sums, precisions, out=np.zeros_like(sums), where=precisions > 0)
    design = hstack([np.ones((len(sums), 1)), _SKILL_EASE_SPREAD * tags.weights])
    effects = lsqr(design * weights[:, None], weights * observed, damp=1)[0]
    return effects[0], _SKILL_EASE_SPREAD * effects[1:]


def _ease_variance(precisions: Floats, excess: Floats, variance: float) -> float:
    """MacKay's (1992) fixed point for the variance of a random effect, with a weak prior."""
    for _ in range(5):
        posterior = 1 / (1 / variance + precisions)
        squares = ((excess * posterior) ** 2).sum() + _EASE_VARIANCE_ITEMS * _EASE_VARIANCE
        variance = float(squares / ((precisions * posterior).sum() + _EASE_VARIANCE_ITEMS))
    return variance


def _scoring_step(
    now: TrackerEstimates, prior: TrackerEstimates, gradient: Floats, gradients: Floats
) -> tuple[TrackerEstimates, float]:
    """A damped step and what it promises, from the likelihood's gradient in all and by skill."""
    away, skills_away = now.common - prior.common, now.deviations - prior.deviations
    gradient = gradient - prior.precision @ away
    gradient -= np.einsum("kab,ka->b", prior.cross_precisions, skills_away)
    gradients = gradients - prior.cross_precisions @ away
    gradients -= np.einsum("kab,kb->ka", prior.skill_precisions, skills_away)

    # The skills are eliminated first, so that the time grows with their number and not its cube.
    inverses = np.linalg.inv(now.skill_precisions + _DAMPING * np.eye(N_BY_SKILL))
    following = inverses @ now.cross_precisions
    reduced = now.precision + _DAMPING * np.eye(len(away))
    reduced -= np.einsum("kab,kac->bc", now.cross_precisions, following)
    step = np.linalg.solve(reduced, gradient - np.einsum("kab,ka->b", following, gradients))
    steps = np.einsum("kab,kb->ka", inverses, gradients) - following @ step
    length = _STEP_LENGTH / max(1, np.abs(step).max())
    moved = replace(
        now,
        common=now.common + length * step,
        deviations=now.deviations + length * steps.clip(-1, 1),
    )
    return moved, float(gradient @ step + (gradients * steps).sum()) / 2
