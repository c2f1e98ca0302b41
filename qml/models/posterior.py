"""The one posterior: all that the parts above `models` may know of any fitted model.

Whatever is said of persons, rates or items is read from here, so the tables of a run agree. Only
what is listed in `NEEDS_PROFILES` may ask for more, through `Posterior.over_profiles`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.answer_log import AnswerLog
from qml.data.groups import Groups
from qml.data.own_sample import OwnSample
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData, match_responses
from qml.data.scales import Scale, on_whole_points, reading_limit
from qml.engine.measurement.scoring import SequentialScoring, StepAnswers
from qml.errors import InputError, LimitError
from qml.profiles import MAX_PROFILE_ATTRIBUTES, profile_index

if TYPE_CHECKING:
    from qml.models.profile_posterior import ProfilePosterior

NEEDS_PROFILES = {
    "profiles": "A whole profile",
    "likelihood": "The likelihood",
    "m2": "M2",
    "standard errors": "The information matrix",
    "likelihood ratio": "A likelihood-ratio or Wald test",
    "structure": "A structure with prerequisites or with tied slopes",
    "informative skips": "A model of informative skips",
    "plug in": "A fit by EM, as diagnosis='plug_in' or a prior asks for,",
    "baselines": "Every revision method but the default",
    "simulation": "Simulating tests like this one",
    "imputer": "The forest imputer",
}
"""What truly needs a list of every profile, and how a refusal names it."""

BANK = f"an item bank (more than {MAX_PROFILE_ATTRIBUTES} attributes, or a log too large to widen)"

# So many simulated persons give a share to within about .005.
_SIMULATED_PERSONS = 10_000


def without_profiles(need: str, kind: str = BANK) -> LimitError:
    """The refusal of one of `NEEDS_PROFILES`, for this kind of model."""
    return LimitError(f"{NEEDS_PROFILES[need]} needs a list of every profile, which {kind} lacks.")


class PlausibleValues(NamedTuple):
    """One state for each person, drawn from their posterior."""

    mastered: Integers
    """0 or 1, by person and attribute."""
    skills: Floats
    """What the items respond to: `mastered` itself, or continuous skills."""
    passing: Callable[[Integers, Integers], Floats]
    """The probability that these persons pass these steps. The two indices are broadcast."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(ABC):
    """A view of a fitted estimator, which `as_fitted` gives.

    Every item is a run of binary *steps*, each for those who passed the one before. An item that
    is scored 0 or 1 has one. No result for a person depends on the other persons in `data`.

    Attributes
    ----------
    q : QMatrix
    n_persons : float
        The size of the sample that the model was fitted to.
    scale : Scale, or None if the categories are the points themselves
    kept : bool array, or None
        Which items of a longer test `q` has.
    weight_kind : {"sampling", "counts"}
        How a ``sample_weight`` is read.
    own_sample : OwnSample, or None
    groups : Groups, or None
        Those of the fit. They bear on no diagnosis unasked.
    retagged : bool array of shape (n_items, n_attributes), or None
        Entries that a revision added and nobody reviewed. No verdict rests on those alone.
    """

    q: QMatrix
    n_persons: float
    scale: Scale | None = None
    kept: Booleans | None = None
    weight_kind: str = "sampling"
    own_sample: OwnSample | None = None
    groups: Groups | None = None
    retagged: Booleans | None = None

    kind: ClassVar[str]
    """What a refusal calls the model."""
    lists_profiles: ClassVar[bool] = False
    """Whether `over_profiles` answers."""

    # What every kind of model supplies.

    @abstractmethod
    def mastery(self, data: ResponseData) -> Floats:
        """Each person's probability of each attribute; NaN for a person with no answers."""

    @property
    @abstractmethod
    def mastery_rates(self) -> Floats:
        """The share of the population that has each attribute: `mastery` before any answer."""

    @abstractmethod
    def predicted_shares(self, data: ResponseData) -> Floats:
        """The share of each item's points that each person expects, given all their answers."""

    @abstractmethod
    def plausible_values(
        self, data: ResponseData, n_draws: int, generator: np.random.Generator
    ) -> Iterator[PlausibleValues]:
        """Draws of everybody's state. A person with no answers is drawn from the population."""

    @abstractmethod
    def alternatives(self, data: ResponseData, n_draws: int) -> Sequence["Posterior"]:
        """About so many posteriors, each at other parameters that the fit leaves plausible.

        The spread of a statistic over them is what the estimation of the model adds to its error.
        A model that keeps no draws of its parameters finds them from `like_the_fits`.
        """

    # What a kind of model supplies if it can.

    @property
    def pair_rates(self) -> Floats:
        """The share that has both of two attributes, with `mastery_rates` on the diagonal."""
        mastered = self._population.mastered.astype(float)
        return mastered.T @ mastered / len(mastered)

    @property
    def disagreement(self) -> Floats:
        """For each attribute, the share of verdicts that differ between rival solutions."""
        return np.zeros(len(self.q.attributes))

    @property
    def has_ability(self) -> bool:
        """Whether one general ability lies behind the attributes."""
        return False

    def abilities(self, data: ResponseData) -> Floats:
        """If it `has_ability`, each person's mean ability and its mean square."""
        raise InputError("Only a model fitted with structure='higher_order' has abilities.")

    def mastery_in_groups(self, data: ResponseData) -> Floats:
        """`mastery`, with each person's own group as the prior."""
        raise InputError("This model was fitted without groups: pass groups to fit too.")

    @property
    def group_rates(self) -> Floats:
        """The `mastery_rates` that `mastery_in_groups` starts from (group, attribute)."""
        raise AttributeError("Only a model fitted with groups has rates by group.")

    def log_likelihoods(self, data: ResponseData) -> Floats:
        """Each person's, for the answers that they gave."""
        raise without_profiles("likelihood", self.kind)

    def over_profiles(self, need: str) -> "ProfilePosterior":
        """The same posterior with its list of every profile, or a refusal that names the `need`."""
        raise without_profiles(need, self.kind)

    # The items and their steps.

    @property
    def trusted_entries(self) -> Integers:
        """The Q-matrix without what is `retagged`: the items that entitle a person to a verdict."""
        return self.q.entries if self.retagged is None else self.q.entries * ~self.retagged

    @property
    def n_steps(self) -> Integers:
        """Of each item."""
        return np.ones(len(self.q.items), int) if self.scale is None else self.scale.n_steps

    @property
    def max_score(self) -> int:
        """The highest category of any item."""
        return int(self.n_steps.max())

    @property
    def most_points(self) -> int:
        """The `max_score` under which to read or clean responses for this model."""
        return self.max_score if self.scale is None else reading_limit(self.scale.max_scores)

    @cached_property
    def points(self) -> Floats:
        """The points of each item's categories (item, category); past its last, the last's."""
        categories = np.arange(self.max_score + 1).clip(max=self.n_steps[:, None])
        if self.scale is None:
            return categories.astype(float)
        return np.take_along_axis(self.scale.levels, categories, axis=1)

    @property
    def shares_of_points(self) -> Floats:
        """`points` on a scale from 0 to 1 for each item."""
        above_lowest = self.points - self.points[:, :1]
        return above_lowest / above_lowest[:, -1:]

    @cached_property
    def steps(self) -> SequentialScoring:
        """How the steps add up to the items' scores."""
        return SequentialScoring(self.n_steps)

    def step_answers(self, data: ResponseData) -> StepAnswers:
        """Every step that somebody reached, and whether they passed it."""
        log = AnswerLog.of(data.scores)
        return self.steps.step_answers(log.persons, log.items, log.scores)

    def scores_by_reduced_class(self, item: int) -> Floats:
        """The probability of each score (category, reduced class); NaN where nobody is."""
        values, needed = self._population, self.q.entries[item] == 1
        classes, size = profile_index(values.mastered[:, needed]), 2 ** int(needed.sum())
        counts = np.bincount(classes, minlength=size)
        sums = [np.bincount(classes, part, size) for part in self.score_probabilities(values, item)]
        return np.array(sums) / np.where(counts > 0, counts, np.nan)

    def by_reduced_class(self, item: int) -> Floats:
        """The share of an item's points that each of its reduced classes expects."""
        by_score = self.scores_by_reduced_class(item)
        return self.shares_of_points[item, : len(by_score)] @ by_score

    def score_probabilities(self, values: PlausibleValues, item: int) -> Floats:
        """The probability of each of an item's scores (category, person) in these states."""
        steps = np.flatnonzero(self.steps.step_items == item)[:, None]
        return scores_from_steps(values.passing(np.arange(len(values.mastered)), steps))

    # Persons, real and simulated.

    def match(
        self,
        X: Table,
        sample_weight: Any = None,
        administered: Table | None = None,
        groups: Any = None,
        clusters: Any = None,
    ) -> ResponseData:
        """X, and what goes with it, checked and matched to the model's items."""
        data = match_responses(
            X,
            self.q,
            sample_weight,
            administered,
            groups=groups,
            clusters=clusters,
            weight_kind=self.weight_kind,
            max_score=self.most_points,
            kept=self.kept,
        )
        if self.scale is not None:
            return self.scale.categories(data)
        return on_whole_points(data, self.n_steps) if self.max_score > 1 else data

    @property
    def answered_shares(self) -> Floats | None:
        """The share of the fit's persons who answered each item; None in an older file."""
        return None if self.own_sample is None else self.own_sample.shares_answering

    def is_own(self, data: ResponseData) -> bool:
        """Whether these are the responses that the model was fitted to."""
        return self.own_sample is not None and self.own_sample.is_same(data)

    def as_in_fit(self, data: ResponseData, *, groups: bool = True) -> ResponseData:
        """With the fit's weights, clusters, administration and `groups`, if this is its sample."""
        needed = ("weights", "clusters", "administered", *["groups"] * groups)
        return data if self.own_sample is None else self.own_sample.completing(data, needed)

    def unanswered(self, n_persons: int) -> ResponseData:
        """Persons of whom nothing is known, so that their posterior is the population."""
        scores = np.full((n_persons, len(self.q.items)), MISSING, np.int8)
        levels = None if self.scale is None else self.scale.levels
        columns = np.arange(len(self.q.items))
        return ResponseData(scores, None, columns, self.q.items, self.q.named, levels=levels)

    def population(self, n_persons: int, generator: np.random.Generator) -> PlausibleValues:
        """The states of new persons."""
        return next(self.plausible_values(self.unanswered(n_persons), 1, generator))

    def draw_scores(self, values: PlausibleValues, generator: np.random.Generator) -> Integers:
        """A category for each person and item, given these states."""
        n_persons = len(values.mastered)
        scores = np.empty((n_persons, len(self.q.items)), np.int8, order="F")
        for item in range(scores.shape[1]):
            at_most = self.score_probabilities(values, item)[:-1].cumsum(axis=0)
            scores[:, item] = (generator.random(n_persons) >= at_most).sum(axis=0)
        return scores

    def sample(self, n_persons: int, generator: np.random.Generator) -> tuple[Integers, Integers]:
        """New persons' categories and profiles."""
        values = self.population(n_persons, generator)
        return self.draw_scores(values, generator), values.mastered

    def like_the_fits(self, data: ResponseData) -> ResponseData:
        """`data` in an order of its own, and weighted to be as large as the fit's sample.

        If too few persons are at hand to show what the fit knew, simulated ones stand in.
        """
        if 2 * data.size < self.n_persons:
            size = min(round(self.n_persons), _SIMULATED_PERSONS)
            scores, _ = self.sample(size, np.random.default_rng(0))
            observed = np.resize(data.observed[data.frequencies > 0], scores.shape)
            scores = np.where(observed, scores, np.int8(MISSING))
            data = replace(self.unanswered(size), scores=scores)
        is_counted = data.clusters is None and not data.has_sampling_weights
        data = data.counted() if is_counted else data.take(data.own_order())
        return replace(data, weights=data.frequencies * (self.n_persons / data.size), groups=None)

    @cached_property
    def _population(self) -> PlausibleValues:
        return self.population(_SIMULATED_PERSONS, np.random.default_rng(0))


def scores_from_steps(passing: Floats) -> Floats:
    """The probability of each score of an item, from that of passing each step (axis 0)."""
    reaching = np.concatenate([np.ones_like(passing[:1]), passing.cumprod(axis=0)])
    return reaching - np.concatenate([reaching[1:], np.zeros_like(passing[:1])])


def as_fitted(model: Any) -> Posterior:
    """The posterior of whatever was passed as a fitted model, or a clear refusal."""
    if not hasattr(type(model), "fitted_"):
        raise InputError(
            "model must be a fitted qml.GDINA or another fitted diagnosis model; "
            f"received {type(model).__name__}."
        )
    return model.fitted_
