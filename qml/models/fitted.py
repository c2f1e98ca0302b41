"""All that diagnostics, imputation, revision and the report may know of a fitted model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.administration import AdministrationDesign
from qml.data.groups import Groups
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData, match_responses
from qml.data.scales import Scale, on_whole_points, reading_limit
from qml.engine.averaging import Draws
from qml.engine.information import Information, ScoreFunction
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import posterior_blocks
from qml.engine.skipping import weigh_skips
from qml.engine.structures import AttributeStructure
from qml.errors import InputError
from qml.profiles import reduced_classes

# An averaged diagnosis takes no class as empty, so a group's odds of a class against the whole's
# are smoothed by this share of an even spread.
_SMOOTHING = 0.1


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
class Posterior:
    """What is known of one block of persons."""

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


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A view of a fitted estimator, which `as_fitted` gives.

    Ask for `mastery` and `mastery_rates` where they will do: they need no list of the profiles.
    The rest sees latent *classes*, within which items are independent. Those are the `profiles`,
    repeated for each of the `strategies` of a mixture.

    Attributes
    ----------
    q : QMatrix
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
    kept : bool array, or None
        Which items of a longer test `q` has.
    groups : Groups, or None
        They bear on the `posteriors` of persons whose group is known, but on no diagnosis unasked.
    admits_ignorance : bool
        False for a model from a file of version 1, which gives a verdict even without an answer.
    scale : Scale, or None if the categories are the points themselves
    """

    q: QMatrix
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
    kept: Booleans | None
    groups: Groups | None = None
    admits_ignorance: bool = True
    scale: Scale | None = None

    lists_profiles: ClassVar[bool] = True
    """If not, as for an item bank, whatever needs the classes raises `LimitError`."""

    def match(
        self,
        X: Table,
        sample_weight: Any = None,
        administered: Table | None = None,
        groups: Any = None,
    ) -> ResponseData:
        """X, and what goes with it, checked and matched to the model's items."""
        given = X, self.q, sample_weight, administered
        data = match_responses(*given, groups=groups, max_score=self.most_points, kept=self.kept)
        if self.scale is not None:
            return self.scale.categories(data)
        return on_whole_points(data, self.items.scoring.max_scores) if self.max_score > 1 else data

    def mastery(self, data: ResponseData) -> Floats:
        """Each person's marginal probability of each attribute; NaN without any answer."""
        return self.summarize(data, lambda posterior: posterior.mastery)

    def mastery_in_groups(self, data: ResponseData) -> Floats:
        """`mastery`, with each person's own group as the prior."""
        if self.groups is None:
            raise InputError("This model was fitted without groups: pass groups to fit too.")
        slack = 0 if self.draws is None else _SMOOTHING / len(self.proportions)
        odds = (self.groups.proportions + slack) / (self.proportions + slack)
        places = self.groups.places(data.groups)

        def mastery(block: Posterior) -> Floats:
            joint = block.by_class * odds[places[block.rows]]
            return np.minimum(joint @ self.class_profiles / joint.sum(axis=1, keepdims=True), 1)

        return self.summarize(data, mastery)

    @property
    def mastery_rates(self) -> Floats:
        """The share of the population that has each attribute."""
        return self.joint_proportions.sum(axis=0) @ self.profiles

    @property
    def max_score(self) -> int:
        """The highest category of any item."""
        return self.items.scoring.no_answer - 1

    @property
    def most_points(self) -> int:
        """The `max_score` under which to read or clean responses for this model."""
        return self.max_score if self.scale is None else reading_limit(self.scale.max_scores)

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
        """Whether the structure is higher-order."""
        return self.structure.abilities(self.structural) is not None

    def abilities(self, data: ResponseData) -> Floats:
        """If it `has_ability`, each person's mean ability and its mean square."""
        moments: Any = self.structure.abilities(self.structural)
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
        """The share of each item's highest score that each profile expects (item, profile)."""
        points = np.arange(self.max_score + 1) / self.items.scoring.max_scores[:, None]
        if self.scale is not None:
            points = np.nan_to_num(self.scale.levels - self.scale.levels[:, :1], posinf=0)
            points /= points.max(axis=1, keepdims=True)
        by_profile = np.einsum("js,jsc->jc", points, self.category_probabilities)
        joint = self.joint_proportions
        if len(joint) > 1:
            by_profile = joint.sum(axis=1) @ by_profile.reshape(-1, *joint.shape)
        return by_profile

    def by_reduced_class(self, item: int) -> Floats:
        """One item's `expected_shares` by its own attributes; NaN where no profile has those."""
        row = self.q.entries[[item]]
        shares = np.full(2 ** int(row.sum()), np.nan)
        shares[reduced_classes(row, self.profiles)[0]] = self.expected_shares[item]
        return shares

    def posteriors(self, data: ResponseData, prior: Floats | None = None) -> Iterator[Posterior]:
        """Yield a block of persons at a time, at the estimates, as fit statistics need them.

        Under another `prior`, skips are no evidence.
        """
        skips, priors, places = self.skips, self.proportions[None], None
        if prior is not None:
            skips, priors = None, prior[None]
        elif self.groups is not None and data.groups is not None:
            priors, places = self.groups.proportions, self.groups.places(data.groups)
        codes = self.items.scoring.codes(data.scores)
        blocks = posterior_blocks(codes, self._by_code, priors, places)
        for rows, posterior, log_likelihoods in blocks:
            posterior = _with_skips(posterior, data, rows, skips)
            yield Posterior(rows, posterior, log_likelihoods, self.profiles)

    def diagnoses(self, data: ResponseData) -> Iterator[Posterior]:
        """The `posteriors` for all that is said of persons: averaged over the `draws`, if any."""
        if self.draws is None:
            yield from self.posteriors(data if data.groups is None else replace(data, groups=None))
            return
        codes = self.items.scoring.codes(data.scores)
        for rows, posterior in self.draws().posterior_blocks(codes, self.items, self.profiles):
            posterior = _with_skips(posterior, data, rows, self.skips)
            yield Posterior(rows, posterior, np.full(len(posterior), np.nan), self.profiles)

    def log_likelihoods(self, data: ResponseData) -> Floats:
        """Each person's, for the answers that they gave."""
        blocks = replace(self, skips=None).posteriors(data)
        return np.concatenate([block.log_likelihoods for block in blocks])

    def summarize(self, data: ResponseData, summary: Callable[[Posterior], Floats]) -> Floats:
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


def _with_skips(posterior: Floats, data: ResponseData, rows: slice, skips: Skips | None) -> Floats:
    if skips is None:
        return posterior
    observed = data.scores[rows] != MISSING
    administered = None if data.administered is None else data.administered[rows]
    presented = skips.design.presented(observed, administered)
    return weigh_skips(posterior, presented & ~observed, presented, skips.log_odds)


def as_fitted(model: Any) -> FittedModel:
    """The view of whatever was passed as a fitted model, or a clear refusal."""
    if not hasattr(type(model), "fitted_"):
        raise InputError(
            "model must be a fitted qml.GDINA or another fitted diagnosis model; "
            f"received {type(model).__name__}."
        )
    return model.fitted_
