"""The posterior of a model that lists every profile."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from qml.arrays import MISSING, Floats, Integers
from qml.data.administration import AdministrationDesign
from qml.data.groups import GroupShifts
from qml.data.response_data import ResponseData
from qml.engine.averaging import MOST_PROFILES_TO_SUM, Draws, ParameterDraws, spread_evenly
from qml.engine.em import run_em
from qml.engine.information import Information, ScoreFunction
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns, posterior_blocks
from qml.engine.skipping import weigh_skips
from qml.engine.structures import AttributeStructure
from qml.errors import InputError
from qml.models.bank import BankPosterior
from qml.models.posterior import PlausibleValues, Posterior
from qml.parallel import side_by_side
from qml.profiles import reduced_classes

# A refit only has to show how far the estimates move, so it stops early.
_REFIT_TOLERANCE, _REFIT_STEPS = 1e-3, 100
# EM never leaves a bound that it starts on, so a refit starts this far towards the middle.
_SHRINKAGE = 0.04


class Specification(NamedTuple):
    """What a model assumes, as far as that decides whether another is a special case of it."""

    structure: str
    item_models: Sequence[str] = ()
    """For each item, the model of the G-DINA family that it is a case of, if there is one."""
    constraints: tuple[Any, ...] = ()
    """What fixes the items besides, in plain values. Nothing for the G-DINA family itself."""
    monotone: bool = False


class Skips(NamedTuple):
    """Skipped items as evidence."""

    log_odds: Floats
    """By item and class."""
    design: AdministrationDesign


@dataclass(frozen=True, eq=False)
class ClassPosteriors:
    """The probability of each latent class, for one block of persons."""

    rows: slice
    by_class: Floats
    log_likelihoods: Floats
    """Of the answers alone; NaN in a diagnosis that is averaged."""
    profiles: Integers

    @cached_property
    def by_profile(self) -> Floats:
        """Of shape (n_rows, n_profiles)."""
        is_mixture = self.by_class.shape[1] > len(self.profiles)
        return self.by_strategy_and_profile.sum(axis=1) if is_mixture else self.by_class

    @property
    def by_strategy_and_profile(self) -> Floats:
        return self.by_class.reshape(len(self.by_class), -1, len(self.profiles))

    @cached_property
    def mastery(self) -> Floats:
        """``P(α_k = 1 | x) = sum_c α_ck P(c | x)``, of shape (n_rows, n_attributes)."""
        return np.minimum(self.by_profile @ self.profiles.astype(float), 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProfilePosterior(Posterior):
    """A `Posterior` over latent *classes*, within which items are independent.

    The classes are the `profiles`, repeated for each of the `strategies` of a mixture. Besides the
    `diagnoses`, it holds the estimates, at which the likelihood and the fit statistics are taken.

    Attributes
    ----------
    items, probabilities
        The measurement model and its parameters.
    structure, structural
        The distribution of classes and its parameters.
    n_parameters, log_likelihood
        As the estimator's `n_parameters_`, less those of any `groups`, and `log_likelihood_`.
    specification : Specification
    has_prior : bool
        Whether the estimates are posterior modes or means.
    skips : Skips, or None if missing responses are ignored
    draws : function, or None if a diagnosis takes the estimates as exact
        Gives the draws of the parameters that it averages over. The first call samples them.
    strategies : sequence
        Their names in a mixture, and otherwise none.
    group_shifts : function, or None
        With `draws` and `groups`, gives the `GroupShifts`.
    """

    items: ItemSet
    probabilities: Floats
    structure: AttributeStructure
    structural: Floats
    n_parameters: int
    log_likelihood: float
    specification: Specification
    has_prior: bool
    skips: Skips | None
    draws: Callable[[], Draws] | None
    strategies: Sequence[Any]
    group_shifts: Callable[[], GroupShifts] | None = None

    kind, lists_profiles = "this model", True

    def over_profiles(self, need: str) -> Self:
        return self

    def mastery(self, data: ResponseData) -> Floats:
        return self.summarize(data, lambda block: block.mastery)

    def mastery_in_groups(self, data: ResponseData) -> Floats:
        if self.groups is None:
            return super().mastery_in_groups(data)
        indices = self.groups.indices(data.groups)
        if self.draws is None or self.group_shifts is None:
            odds = self.groups.proportions / self.proportions
        else:
            odds = np.exp(self.group_shifts().log_odds)

        def mastery(block: ClassPosteriors) -> Floats:
            joint = block.by_class * odds[indices[block.rows]]
            return np.minimum(joint @ self.class_profiles / joint.sum(axis=1, keepdims=True), 1)

        return self.summarize(data, mastery)

    @property
    def mastery_rates(self) -> Floats:
        return self.prior @ self.class_profiles

    @property
    def pair_rates(self) -> Floats:
        return self.class_profiles.T * self.prior @ self.class_profiles

    @property
    def group_rates(self) -> Floats:
        if self.groups is None:
            return super().group_rates
        if self.draws is None or self.group_shifts is None:
            return self.groups.proportions @ self.class_profiles
        return self.group_shifts().rates

    @property
    def disagreement(self) -> Floats:
        found = None if self.draws is None else self.draws().disagreement
        return super().disagreement if found is None else found

    def predicted_shares(self, data: ResponseData) -> Floats:
        by_class = np.einsum("js,jsc->cj", self.shares_of_points, self._scores_by_class)
        return self.summarize(data, lambda block: block.by_class @ by_class)

    def plausible_values(
        self, data: ResponseData, n_draws: int, generator: np.random.Generator
    ) -> Iterator[PlausibleValues]:
        classes = np.empty((len(data), n_draws), np.int32)
        for block in self.diagnoses(data):
            # With each row raised by its number, one search serves all the rows.
            rows = np.arange(len(block.by_class))[:, None]
            bounds = (block.by_class.cumsum(axis=1).clip(max=1) + rows).ravel()
            drawn = bounds.searchsorted(generator.random((len(rows), n_draws)) + rows)
            classes[block.rows] = (drawn - rows * len(self.prior)).clip(0, len(self.prior) - 1)
        return map(self._in_classes, classes.T)

    def population(self, n_persons: int, generator: np.random.Generator) -> PlausibleValues:
        classes = generator.choice(len(self.prior), n_persons, p=self.prior / self.prior.sum())
        return self._in_classes(classes)

    def sample(self, n_persons: int, generator: np.random.Generator) -> tuple[Integers, Integers]:
        """At the estimates, as a parametric bootstrap needs."""
        at_estimates = replace(self, draws=None)
        values = at_estimates.population(n_persons, generator)
        return at_estimates.draw_scores(values, generator), values.mastered

    def alternatives(self, data: ResponseData, n_draws: int) -> Sequence[Posterior]:
        if self.draws is None:
            resamples = _resamples(self.like_the_fits(data), n_draws)
            return side_by_side(self.refit, [*resamples], label="Refitting")
        draws = self.draws()
        is_unrestricted = len(self.profiles) == 2 ** len(self.q.attributes)
        is_large = is_unrestricted and len(self.profiles) > MOST_PROFILES_TO_SUM
        if is_large and isinstance(draws, ParameterDraws):  # propagation is then far quicker
            shared = {field.name: getattr(self, field.name) for field in fields(Posterior)}
            bank = BankPosterior(**shared, step_q=self.items.q, draws=draws)
            return bank.alternatives(data, n_draws)
        chosen = spread_evenly(len(draws), n_draws)
        return [replace(self, draws=partial(draws.take, [draw])) for draw in chosen]

    def refit(self, data: ResponseData) -> Self:
        """At the estimates for other persons or weights, found roughly and from these."""
        patterns = Patterns(self.items.scoring.codes(data.scores), data.frequencies)
        problem = LatentModel(patterns, self.items, self.structure)
        shares = self.proportions + _SHRINKAGE / len(self.proportions)
        start = (
            self.probabilities + _SHRINKAGE * (0.5 - self.probabilities),
            self.structure.maximize(shares, self.structural),
        )
        solution = run_em(problem, np.concatenate(start), _REFIT_TOLERANCE, _REFIT_STEPS)
        probabilities, structural = problem.split(solution.parameters)
        return replace(self, probabilities=probabilities, structural=structural, draws=None)

    def scores_by_reduced_class(self, item: int) -> Floats:
        row, n_scores = self.q.entries[[item]], self.n_steps[item] + 1
        by_score = np.full((n_scores, 2 ** int(row.sum())), np.nan)
        by_class = self._scores_by_class[item, :n_scores]
        by_score[:, reduced_classes(row, self.profiles)[0]] = self._over_strategies(by_class)
        return by_score

    @property
    def n_steps(self) -> Integers:
        return self.items.scoring.max_scores

    @cached_property
    def prior(self) -> Floats:
        """The share of each class that the `diagnoses` start from."""
        if self.draws is None:
            return self.proportions
        return self.draws().class_shares(self.profiles)

    @cached_property
    def passing(self) -> Floats:
        """The probability of passing each step (step, class) behind the `diagnoses`."""
        if self.draws is None:
            return self.items.cell_probabilities(self.probabilities)[self.items.cells]
        return self.draws().passing(self.items, self.profiles)

    @property
    def profiles(self) -> Integers:
        """Of shape (n_profiles, n_attributes)."""
        return self.structure.profiles

    @cached_property
    def class_profiles(self) -> Floats:
        """The profile of each class, of shape (n_classes, n_attributes)."""
        return np.tile(self.profiles.astype(float), (len(self.joint_proportions), 1))

    @cached_property
    def proportions(self) -> Floats:
        """The share of persons in each class."""
        return self.structure.proportions(self.structural)

    @property
    def joint_proportions(self) -> Floats:
        """The same by strategy and profile, with one row unless the model is a mixture."""
        return self.proportions.reshape(-1, len(self.profiles))

    @property
    def has_ability(self) -> bool:
        return self.structure.abilities(self.structural) is not None

    def abilities(self, data: ResponseData) -> Floats:
        if (moments := self.structure.abilities(self.structural)) is None:
            return super().abilities(data)
        return self.summarize(data, lambda posterior: posterior.by_profile @ moments)

    @property
    def category_probabilities(self) -> Floats:
        """The probability of each score, of shape (n_items, max_score + 1, n_classes)."""
        return self._by_code[:, :-1]

    @cached_property
    def means(self) -> Floats:
        """The expected score, of shape (n_items, n_classes)."""
        return np.arange(self.max_score + 1) @ self.category_probabilities

    @cached_property
    def variances(self) -> Floats:
        """The variance of the score, of shape (n_items, n_classes)."""
        return np.arange(self.max_score + 1) ** 2 @ self.category_probabilities - self.means**2

    @property
    def expected_shares(self) -> Floats:
        """The share of each item's points that each profile expects at the estimates."""
        by_class = np.einsum("js,jsc->jc", self.shares_of_points, self.category_probabilities)
        return self._over_strategies(by_class)

    def posteriors(
        self, data: ResponseData, prior: Floats | None = None
    ) -> Iterator[ClassPosteriors]:
        """Yield a block of persons at a time, at the estimates, as fit statistics need them.

        Under another `prior`, skips are no evidence.
        """
        skips, priors, indices = self.skips, self.proportions[None], None
        if prior is not None:
            skips, priors = None, prior[None]
        elif self.groups is not None and data.groups is not None:
            priors, indices = self.groups.proportions, self.groups.indices(data.groups)
        codes = self.items.scoring.codes(data.scores)
        blocks = posterior_blocks(codes, self._by_code, priors, indices)
        for rows, posterior, log_likelihoods in blocks:
            posterior = _with_skips(posterior, data, rows, skips)
            yield ClassPosteriors(rows, posterior, log_likelihoods, self.profiles)

    def diagnoses(self, data: ResponseData) -> Iterator[ClassPosteriors]:
        """The `posteriors` for all that is said of persons: averaged over the `draws`, if any."""
        if self.draws is None:
            yield from self.posteriors(data if data.groups is None else replace(data, groups=None))
            return
        codes = self.items.scoring.codes(data.scores)
        for rows, posterior in self.draws().posterior_blocks(codes, self.items, self.profiles):
            posterior = _with_skips(posterior, data, rows, self.skips)
            yield ClassPosteriors(rows, posterior, np.full(len(posterior), np.nan), self.profiles)

    def log_likelihoods(self, data: ResponseData) -> Floats:
        blocks = replace(self, skips=None).posteriors(data)
        return np.concatenate([block.log_likelihoods for block in blocks])

    def summarize(self, data: ResponseData, summary: Callable[[ClassPosteriors], Floats]) -> Floats:
        """A row for each person from their diagnosis, and NaN for one with no answers."""
        values = np.concatenate([summary(posterior) for posterior in self.diagnoses(data)])
        return values if data.answered.all() else np.where(data.answered[:, None], values, np.nan)

    def score_function(self, information: Information) -> ScoreFunction:
        """The gradient of the log-likelihood, from which information matrices are made."""
        parameters = self.items, self.probabilities, self.structure, self.structural
        return ScoreFunction(*parameters, information)

    def require_binary(self, what: str, *, one_strategy: bool = False) -> None:
        """Raise unless every item is scored 0 or 1 and, if asked, classes are just profiles."""
        if self.max_score > 1:
            raise InputError(f"{what} needs items scored 0 or 1; this model has partial credit.")
        if one_strategy and len(self.strategies):
            raise InputError(f"{what} needs one Q-matrix; this model is a mixture of strategies.")

    @cached_property
    def _by_code(self) -> Floats:
        return self.items.category_probabilities(self.probabilities)

    @cached_property
    def _scores_by_class(self) -> Floats:
        """`category_probabilities` behind the `diagnoses`."""
        return self.items.scoring.category_probabilities(self.passing)[:, :-1]

    def _over_strategies(self, by_class: Floats) -> Floats:
        """Values (..., class) as values (..., profile), averaged over a mixture's strategies."""
        joint = self.joint_proportions
        if len(joint) == 1:
            return by_class
        return joint.sum(axis=1) @ by_class.reshape(-1, *joint.shape)

    def _in_classes(self, classes: Integers) -> PlausibleValues:
        # A mixture lists the profiles once for each of its strategies.
        mastered = self.profiles[classes % len(self.profiles)]
        return PlausibleValues(
            mastered, mastered, lambda persons, steps: self.passing[steps, classes[persons]]
        )


def _resamples(data: ResponseData, n_draws: int) -> Iterator[ResponseData]:
    """The Bayesian bootstrap of the rows, or of their clusters."""
    generator, units = np.random.default_rng(0), np.arange(len(data))
    if data.clusters is not None and len(np.unique(data.clusters.codes)) > 1:
        units = np.unique(data.clusters.codes, return_inverse=True)[1]
    # A multiplier varies less where it stands for more of the fit's persons.
    is_counted = data.clusters is None and data.weight_kind == "counts"
    shapes = data.frequencies if is_counted else np.ones(units.max() + 1)
    for _ in range(n_draws):
        multipliers = generator.gamma(shapes.round(6)) / shapes
        yield replace(data, weights=data.frequencies * multipliers[units], weight_kind="counts")


def _with_skips(posterior: Floats, data: ResponseData, rows: slice, skips: Skips | None) -> Floats:
    if skips is None:
        return posterior
    observed = data.scores[rows] != MISSING
    administered = None if data.administered is None else data.administered[rows]
    presented = skips.design.presented(observed, administered)
    return weigh_skips(posterior, presented & ~observed, presented, skips.log_odds)
