"""Skipped items as evidence: a conditional likelihood for which items a person left out.

A class's log-odds of skipping an item are the item's own effect, plus shared slopes times the
class's *deficits* on the item. Given how many items a person skipped, the probability of that very
set is the product of its odds, over the sum of such products for all sets of its size. How
readily the person skips cancels out, so it is never held against them::

    P(S | c, |S| = n) = prod(o_jc, j in S) / e_n(o_c),    log o_jc = effect_j + slopes · deficits_jc

where e_n is the elementary symmetric function of order n over the items presented.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from qml.arrays import Booleans, Floats, distinct_rows
from qml.data.limits import check_limit
from qml.engine.em import Problem
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns
from qml.engine.skip_sets import SkipSets
from qml.errors import LimitError

MAX_PRIOR_CELLS = 2**25

# A normal prior with a spread near 3 keeps log-odds finite where nobody, or everybody, skips.
_RIDGE = 0.1
# The E-step multiplies odds: these bounds on the log-odds ratio of one skip, and of all of a
# person's, keep the products within the range of a float.
_WIDEST_RATIO, _WIDEST_SUM = 9.0, 500.0
_NULL_STEPS, _NULL_TOLERANCE = 50, 0.005


def deficits(items: ItemSet, parameters: Floats) -> Floats:
    """How far each class is from answering each item, of shape (4, n_items, n_classes).

    They are whether it lacks any of the item's attributes, the share that it lacks, whether it
    lacks them all, and the share of the item's points that it is expected to lose. The slopes find
    the mix that suits the item models.
    """
    tops = items.scoring.max_scores
    lacking = np.add.reduceat(items.lacking, tops.cumsum() - tops) / tops[:, None]
    lost = 1 - items.expected_scores(parameters) / tops[:, None]
    return np.array([lacking > 0, lacking, lacking == 1, lost])


def weigh_skips(
    posterior: Floats, skipped: Booleans, presented: Booleans, log_odds: Floats
) -> Floats:
    """Update a `posterior` (person, class) from answers alone with the items that were skipped."""
    sets = SkipSets(skipped, presented)
    with np.errstate(divide="ignore"):
        logs = np.log(posterior)
    logs = logs + (skipped @ log_odds - sets.log_totals(np.exp(log_odds))[sets.groups])
    joint = np.exp(logs - logs.max(axis=1, keepdims=True))
    return joint / joint.sum(axis=1, keepdims=True)


class SkippingTest(NamedTuple):
    """A score test that skips have nothing to do with mastery."""

    statistic: float
    """At most chi-square with four degrees of freedom: it takes the classes as known."""
    effect: float
    """One step towards the log-odds ratio between having none and all of an item's attributes."""


class SkippingModel(Problem):
    """The `Problem` of fitting answers and skips together.

    Its parameters are those of the answers' model, then the items' effects, then the slopes.

    Parameters
    ----------
    answers : LatentModel
        The model that ignores missing responses.
    solved : array
        The estimates of that model, from which this one starts.
    presented : bool array of shape (n_persons, n_items)
        A missing response is a skip where this is true.
    weights : array of shape (n_persons,), optional
    """

    def __init__(
        self,
        answers: LatentModel,
        solved: Floats,
        presented: Booleans,
        weights: Floats | None = None,
    ) -> None:
        self.answers, self.solved = answers, solved
        self.deficits = deficits(answers.measurement, answers.split(solved)[0])
        # A skip keeps the code of a missing response, so a test without booklets needs no other.
        self._skipped = answers.measurement.scoring.no_answer
        codes = answers.patterns.codes[answers.patterns.inverse]
        weights = np.ones(len(codes)) if weights is None else weights
        self._sets = SkipSets(presented & (codes == self._skipped), presented)
        n_groups, n_classes = len(self._sets.sizes), self.deficits.shape[2]
        if n_groups * n_classes > MAX_PRIOR_CELLS:
            raise LimitError(
                f"Skips can be modelled for at most {MAX_PRIOR_CELLS // n_classes:,} combinations "
                f"of items presented and number skipped with {n_classes:,} profiles; "
                f"received {n_groups:,}."
            )
        codes[~presented] = self._skipped + 1
        # The groups of the E-step cross those of the skips with those of the answers' model.
        known, n_known = answers.patterns.groups[answers.patterns.inverse], len(answers.evidence)
        pairs, groups = np.unique(self._sets.groups * n_known + known, return_inverse=True)
        self._set_of_group, self._evidence = pairs // n_known, answers.evidence[pairs % n_known]
        self._first_groups = np.searchsorted(self._set_of_group, np.arange(n_groups))
        self._patterns = Patterns(codes, weights, groups)
        skipped = self._patterns.codes == self._skipped
        self._skips = np.einsum("i,ij->j", self._patterns.weights, skipped)
        self._persons = np.bincount(self._sets.groups, weights)[:, None]
        self._ridge = _RIDGE * min(1, weights[weights > 0].mean())
        self._design_effect = weights @ weights / weights.sum()
        self._widest = min(_WIDEST_RATIO, _WIDEST_SUM / max(1, self._sets.sizes.max()))
        self._null_effects = self._fit_item_effects()

    def split(self, parameters: Floats) -> list[Floats]:
        """The parameters of the answers' model, the items' effects, and the slopes."""
        return np.split(parameters, np.cumsum([len(self.solved), len(self._skips)]))

    def log_odds(self, parameters: Floats) -> Floats:
        """The log-odds of a skip (item, class), up to a constant."""
        _, effects, slopes = self.split(parameters)
        return effects[:, None] + self._shifts(slopes)

    def start(self, generator: np.random.Generator | None) -> Floats:
        # Classes that were emptied while skips were ignored would take long to fill again.
        items, _ = self.answers.split(self.solved)
        return self._without_slopes(np.concatenate([items, self.answers.structure.start(None)]))

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        answering, effects, slopes = self.split(parameters)
        items, classes = self.answers.split(answering)
        log_likelihood, counts, class_counts, odds = self._expect(parameters)
        newton = self._newton(counts[:, self._skipped], class_counts, odds, effects, slopes)
        # The quadratic is trusted for one unit of log-odds.
        move = newton.slope_move / max(1, np.abs(newton.slope_move).max())
        new_slopes = self._bounded(slopes + move)
        updated = (
            self.answers.measurement.maximize(counts[:, :-1], items),
            self.answers.structure.maximize(class_counts.sum(axis=0), classes),
            effects + (newton.effect_move - (new_slopes - slopes) @ newton.overlap).clip(-1, 1),
            new_slopes,
        )
        penalty = self._ridge * (effects @ effects + slopes @ slopes) / 2
        log_prior = self.answers.measurement.log_prior(items) - penalty
        return np.concatenate(updated), log_likelihood + log_prior

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        _, effects, slopes = self.split(proposal.clip(anchor - 2, anchor + 2))
        answering = self.answers.project(self.split(proposal)[0], self.split(anchor)[0])
        return np.concatenate([answering, effects, self._bounded(slopes)])

    def test(self) -> SkippingTest:
        """Test the slopes against zero, at the cost of one E-step."""
        start = self._without_slopes(self.solved)
        _, counts, class_counts, odds = self._expect(start)
        newton = self._newton(counts[:, self._skipped], class_counts, odds, *self.split(start)[1:])
        shifts = self._shifts(newton.slope_move)
        return SkippingTest(
            float(newton.score @ newton.slope_move / self._design_effect),
            float((shifts[:, 0] - shifts[:, -1]).mean()),
        )

    def given_skips(self, parameters: Floats) -> LatentModel:
        """The answers' model with the skips as evidence, at these log-odds: for a sampler."""
        codes, groups = self._patterns.codes, self._patterns.groups
        firsts, kinds = distinct_rows(np.column_stack([codes.clip(self._skipped - 1), groups]))
        log_odds, distinct = self.log_odds(parameters), codes[firsts]
        size = len(firsts) * log_odds.shape[1]
        check_limit(size, MAX_PRIOR_CELLS, "patterns of skips × profiles in MCMC")
        known, presented = self._evidence[groups[firsts]], distinct <= self._skipped
        evidence = weigh_skips(known, distinct == self._skipped, presented, log_odds)
        patterns = Patterns(codes.clip(max=self._skipped), self._patterns.weights, kinds)
        return LatentModel(patterns, self.answers.measurement, self.answers.structure, evidence)

    def _without_slopes(self, answering: Floats) -> Floats:
        return np.concatenate([answering, self._null_effects, np.zeros(len(self.deficits))])

    def _shifts(self, slopes: Floats) -> Floats:
        return np.einsum("s,sic->ic", slopes, self.deficits)

    def _bounded(self, slopes: Floats) -> Floats:
        return slopes / max(1, np.ptp(self._shifts(slopes), axis=1).max() / self._widest)

    def _expect(self, parameters: Floats) -> tuple[float, Floats, Floats, Floats]:
        """The log-likelihood, the expected counts by item and by group, and the odds."""
        items, classes = self.answers.split(self.split(parameters)[0])
        log_odds = self.log_odds(parameters)
        odds, highest = np.exp(log_odds), log_odds.max(axis=1)
        probabilities = self.answers.measurement.category_probabilities(items)
        probabilities = np.concatenate([probabilities, probabilities[:, -1:]], axis=1)
        probabilities[:, self._skipped] = odds / np.exp(highest)[:, None]
        # The sum over sets is the same for a whole group, so it goes into the group's prior.
        totals = self._sets.log_totals(odds)
        lowest = totals.min(axis=1, keepdims=True)
        priors = self.answers.structure.proportions(classes) * np.exp(lowest - totals)
        if len(self.answers.evidence) > 1:
            priors = priors[self._set_of_group] * self._evidence
        scaled, counts, class_counts = self._patterns.expect(probabilities, priors)
        if len(self.answers.evidence) > 1:
            class_counts = np.add.reduceat(class_counts, self._first_groups)
        log_likelihood = scaled + self._skips @ highest - (self._persons * lowest).sum()
        return float(log_likelihood), counts, class_counts, odds

    def _residuals(self, skips: Floats, persons: Floats, odds: Floats) -> tuple[Floats, Floats]:
        """Skips less those expected (item, class), and a binomial bound on their variance."""
        expected = self._sets.expected_skips(odds, persons)
        presented = self._sets.persons_presented(persons) + 1e-12
        return skips - expected, (expected * (1 - expected / presented)).clip(1e-12)

    def _newton(
        self, skips: Floats, persons: Floats, odds: Floats, effects: Floats, slopes: Floats
    ) -> "_Newton":
        """A Newton step, with the information that Hájek (1964) gives for sets of a fixed size."""
        residuals, variances = self._residuals(skips, persons, odds)
        means = np.einsum("sic,ic->sc", self.deficits, variances) / variances.sum(axis=0)
        centred = self.deficits - means[:, None]
        weighted = centred * variances
        by_item, cross = variances.sum(axis=1) + self._ridge, weighted.sum(axis=2)
        effect_move = (residuals.sum(axis=1) - self._ridge * effects) / by_item
        overlap = cross / by_item
        n_slopes = len(slopes)
        information = weighted.reshape(n_slopes, -1) @ centred.reshape(n_slopes, -1).T
        information += self._ridge * np.eye(n_slopes) - overlap @ cross.T
        score = centred.reshape(n_slopes, -1) @ residuals.ravel()
        score -= self._ridge * slopes + cross @ effect_move
        return _Newton(score, np.linalg.solve(information, score), effect_move, overlap)

    def _fit_item_effects(self) -> Floats:
        """The items' effects if all classes skip alike."""
        presented = self._sets.persons_presented(self._persons)[:, 0]
        effects = logit((self._skips + self._ridge) / (presented + 2 * self._ridge))
        for _ in range(_NULL_STEPS):
            effects -= effects.mean()
            odds = np.exp(effects)[:, None]
            residuals, variances = self._residuals(self._skips[:, None], self._persons, odds)
            move = (residuals[:, 0] - self._ridge * effects) / (variances[:, 0] + self._ridge)
            effects += move.clip(-1, 1)
            if np.abs(move).max() < _NULL_TOLERANCE:
                break
        return effects


class _Newton(NamedTuple):
    score: Floats
    """Of the slopes, with the items' effects allowed for."""
    slope_move: Floats
    effect_move: Floats
    """If the slopes stay where they are."""
    overlap: Floats
    """How far each item's effect gives way to a unit of each slope."""
