"""The posterior of skills that come by degrees."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from qml.arrays import Floats, Integers
from qml.data.administration import AdministrationDesign
from qml.data.response_data import ResponseData
from qml.engine.levels.curves import LevelCurves
from qml.engine.levels.items import ItemLayout
from qml.engine.levels.outcomes import SkillBeliefs, StepOutcomes
from qml.engine.levels.parameters import Parameters, SkillDistribution
from qml.engine.levels.skips import add_attempts, skill_mixes, with_attempts
from qml.engine.levels.uncertainty import plausible_parameters
from qml.errors import InputError
from qml.models.posterior import PlausibleValues, Posterior

_MOST_DRAWN_AT_ONCE = 2**24


class LevelSkips(NamedTuple):
    """Skipped items as evidence; see `qml.engine.levels.skips`."""

    effects: Floats
    slope: float
    design: AdministrationDesign


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelPosterior(Posterior):
    """Each person's skills are normal, and a skill is mastered above its cut.

    Attributes
    ----------
    item_model : ItemLayout
    parameters : Parameters
    correlation_errors : array of shape (n_attributes, n_attributes)
    mastery_levels : array of shape (n_attributes,)
        The level that counts as mastery.
    item_counts : array of shape (n_items,)
        How many answers each item had in the fit.
    group_population : SkillDistribution
        The distribution of skills in each of the `groups`.
    skips : LevelSkips, or None if missing responses are ignored
    """

    item_model: ItemLayout
    parameters: Parameters
    correlation_errors: Floats
    mastery_levels: Floats
    item_counts: Floats
    group_population: SkillDistribution
    skips: LevelSkips | None = None

    kind: ClassVar[str] = "a model of skills by degrees"

    # Mastery

    def mastery(self, data: ResponseData) -> Floats:
        return self._of_answered(data, self._above_cuts)

    def mastery_in_groups(self, data: ResponseData) -> Floats:
        return self._of_answered(data, self._above_cuts, in_groups=True)

    @property
    def mastery_rates(self) -> Floats:
        return ndtr(-self.cuts / np.sqrt(1 + self._origin_variance))

    @property
    def group_rates(self) -> Floats:
        if self.groups is None:
            return super().group_rates
        return self._above_cuts(SkillBeliefs(slice(None), *self.group_population, np.empty(0)))

    @cached_property
    def cuts(self) -> Floats:
        """The `mastery_levels` on the skills' own scale."""
        return self.curves.points_at(self.mastery_levels)

    # Levels

    @cached_property
    def curves(self) -> LevelCurves:
        """An item that nobody answered has no say in them."""
        answered = self.q.entries * (self.item_counts > 0)[:, None]
        return LevelCurves.of(self.parameters, answered, self._gains)

    def levels(self, data: ResponseData, *, in_groups: bool = False) -> Floats:
        """Each person's expected level in each attribute; NaN for a person with no answers."""
        return self._of_answered(
            data, lambda block: self.curves.expected(block.means, block.variances), in_groups
        )

    def level_intervals(
        self, data: ResponseData, coverage: float, *, in_groups: bool = False
    ) -> list[Floats]:
        """The `levels`, and the lower and upper ends of the central interval of each."""
        counts = self.item_counts @ self.q.entries

        def interval(block: SkillBeliefs) -> Floats:
            known = block.means, block.variances + self._origin_variance
            ends = (1 - coverage) / 2, (1 + coverage) / 2
            bounds = (self.curves.quantile(*known, end, counts) for end in ends)
            return np.hstack([self.curves.expected(block.means, block.variances), *bounds])

        return np.hsplit(self._of_answered(data, interval, in_groups), 3)

    @property
    def has_ability(self) -> bool:
        return len(self.q.attributes) == 1

    def abilities(self, data: ResponseData) -> Floats:
        if not self.has_ability:
            raise InputError("This model has several skills, not one ability: use predict_level.")
        return self._of_answered(
            data, lambda block: np.hstack([block.means, block.means**2 + block.variances])
        )

    # Answers

    def predicted_shares(self, data: ResponseData) -> Floats:
        def shares(block: SkillBeliefs) -> Floats:
            moments = self.parameters.z_moments(block.means, block.covariances)
            return self.parameters.expected_shares(*moments, self._gains)

        return self._of_answered(data, shares)

    def log_likelihoods(self, data: ResponseData) -> Floats:
        in_groups = self.groups is not None and data.groups is not None
        answers_alone = replace(self, skips=None)
        return answers_alone.summarize(data, lambda block: block.log_likelihoods, in_groups)

    # Draws

    def plausible_values(
        self,
        data: ResponseData,
        n_draws: int,
        generator: np.random.Generator,
        *,
        in_groups: bool = False,
    ) -> Iterator[PlausibleValues]:
        shape = len(data), len(self.q.attributes)
        at_once = max(1, _MOST_DRAWN_AT_ONCE // (shape[0] * shape[1]))
        for done in range(0, n_draws, at_once):
            noise = generator.standard_normal((*shape, min(at_once, n_draws - done)))
            drawn = self.summarize(data, partial(_drawn, noise), in_groups)
            yield from (self._states(skills, generator) for skills in np.moveaxis(drawn, 2, 0))

    def population(self, n_persons: int, generator: np.random.Generator) -> PlausibleValues:
        root = np.linalg.cholesky(self.parameters.correlations)
        return self._states(generator.standard_normal((n_persons, len(root))) @ root.T, generator)

    def alternatives(self, data: ResponseData, n_draws: int) -> Sequence[Self]:
        answers = self.answers(self.like_the_fits(data))
        draws = plausible_parameters(
            self.parameters, self.item_model, answers, np.random.default_rng(0)
        )
        return [replace(self, parameters=drawn) for drawn in islice(draws, n_draws)]

    # The persons' normal posteriors, from which all of the above follows.

    def answers(self, data: ResponseData, groups: Integers | None = None) -> StepOutcomes:
        """`data` as the engine reads it."""
        return StepOutcomes.of(self.step_answers(data), self.item_model.q, data.frequencies, groups)

    def summarize(
        self, data: ResponseData, summary: Callable[[SkillBeliefs], Floats], in_groups: bool = False
    ) -> Floats:
        """A row for each person, with the whole or with each person's own group as the prior."""
        parameters, population, groups = self.parameters, self.parameters.population, None
        if in_groups:
            if self.groups is None:
                raise InputError("This model was fitted without groups: pass groups to fit too.")
            population, groups = self.group_population, self.groups.indices(data.groups)
        answers = self.answers(data, groups)
        if self.skips is None:
            return answers.summarize(parameters.steps, population, summary)
        effects, slope, design = self.skips
        parameters, population = with_attempts(parameters, population, self.mixes, effects, slope)
        presented = data.presented(design)
        answers = add_attempts(answers, parameters.slopes != 0, presented, data.observed)

        def without_readiness(block: SkillBeliefs) -> Floats:
            means, covariances = block.means[:, :-1], block.covariances[:, :-1, :-1]
            return summary(block._replace(means=means, covariances=covariances))

        return answers.summarize(parameters.steps, population, without_readiness)

    @cached_property
    def mixes(self) -> Floats:
        """The mix of skills (item, attribute) that each item's first step needs."""
        return skill_mixes(self.parameters.take(self.n_steps.cumsum() - self.n_steps))

    def _of_answered(
        self, data: ResponseData, summary: Callable[[SkillBeliefs], Floats], in_groups: bool = False
    ) -> Floats:
        values = self.summarize(data, summary, in_groups)
        values[~data.answered] = np.nan
        return values

    def _above_cuts(self, block: SkillBeliefs) -> Floats:
        return ndtr((block.means - self.cuts) / np.sqrt(block.variances + self._origin_variance))

    def _states(self, skills: Floats, generator: np.random.Generator) -> PlausibleValues:
        cuts = generator.normal(self.cuts, np.sqrt(self._origin_variance), skills.shape)
        mastered = (skills > cuts).astype(np.int8)
        return PlausibleValues(mastered, skills, partial(self.parameters.passing, skills))

    @property
    def _origin_variance(self) -> float:
        """The sample's mean fixes the origin of each scale, and so the cut, only this well."""
        return 1 / self.n_persons

    @cached_property
    def _gains(self) -> Floats:
        return np.diff(self.shares_of_points, axis=1)


def _drawn(noise: Floats, block: SkillBeliefs) -> Floats:
    return block.means[..., None] + np.linalg.cholesky(block.covariances) @ noise[block.rows]
