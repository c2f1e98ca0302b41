"""The one fit of all diagnosis models. A subclass reads its Q-matrix and builds its measurement."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags

from qml.arguments import make_generator, require_choice, require_number, require_share
from qml.arrays import Floats, Integers, Table
from qml.data.groups import Groups
from qml.data.limits import check_limit
from qml.data.person_values import read_labels
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items, record_features
from qml.data.scales import Scale
from qml.engine.averaging import Draws
from qml.engine.em import Solution, run_em, run_starts
from qml.engine.information import Information
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.order import Order, order_items
from qml.engine.patterns import Patterns
from qml.engine.skipping import SkippingModel
from qml.engine.structures import STRUCTURES, AttributeStructure
from qml.engine.structures.mixture import StrategyMixture
from qml.models.diagnosis import DIAGNOSIS_OPTIONS, choose_diagnosis, explain
from qml.models.estimates import Estimates, ParameterTables
from qml.models.fitted import FittedModel, Skips, Specification
from qml.models.fitting import all_or_nothing, check_sample, warn
from qml.models.grouping import fit_groups
from qml.models.intervals import Spread, from_information, wald_interval
from qml.models.missing_answers import MISSING_OPTIONS, choose_skipping_model
from qml.models.options import read_prior, read_structures
from qml.models.predictions import Predictions

MAX_ITEM_CLASSES = 2**24

# n_init="auto" tries so many starts, unless each step has more profiles than this to weigh.
_AUTO_STARTS, _MOST_PROFILES_TO_RESTART = 6, 1024


class Known(NamedTuple):
    """What is known of each person's strategy."""

    groups: Integers | None = None
    strategies: Floats | None = None
    """1 for those that each group may be using, and otherwise 0."""


class Mode(NamedTuple):
    """Where EM ended, with items and attributes in the `order` of the fit."""

    problem: LatentModel
    solution: Solution
    order: Order
    skipping: tuple[SkippingModel, Floats] | None = None
    """If skips count, the joint model and all its parameters."""


class DiagnosisModel(Predictions, BaseEstimator):
    """A measurement model under an attribute structure, fitted by marginal maximum likelihood.

    `GDINA` documents the options and the attributes that all subclasses have.
    """

    q: Any
    structure: Any
    missing: str
    diagnosis: str
    prior: tuple[float, float] | None
    n_init: int | str
    tol: float
    max_iter: int
    random_state: Any
    missing_: str
    skip_log_odds_: Any
    design_: Any
    cleaner_: Any = None
    _draws: Draws | Callable[[], Draws] | None
    groups_: Groups | None = None
    scale_: Scale | None = None

    _interval = staticmethod(wald_interval)
    _pseudo_item = "item"
    _admits_ignorance = False  # true from `fit` on; files of version 1 answer as they did

    @all_or_nothing
    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: Floats | None = None,
        *,
        administered: Table | None = None,
        groups: Any = None,
    ) -> Self:
        """Estimate the model.

        Parameters
        ----------
        X : DataFrame or array of shape (n_persons, n_items)
            Scores, and NaN for a missing response. Columns are matched to the items by name.
        y : None
            Ignored.
        sample_weight : array of shape (n_persons,), optional
            Whole numbers count persons. Any others are sampling weights, whose scale is immaterial.
        administered : bool table of shape (n_persons, n_items), optional
            False where an item was not presented, so that its missing response is no skip.
        groups : array-like of shape (n_persons,), optional
            Each group gets its own distribution of profiles. Like `sample_weight`, this may be a
            Series, which is matched by its index, or the name of a column of X.

        Returns
        -------
        self
        """
        self._fit_all(self._read(X, sample_weight, administered), Known(), groups)
        record_features(self, X)
        return self

    @property
    def fitted_(self) -> FittedModel:
        if not hasattr(self, "item_probabilities_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        skips = None
        if self.missing_ == "informative":
            skips = Skips(self.skip_log_odds_, self.design_)
        probabilities = np.concatenate(self.item_probabilities_)
        # Nobody is in a class that prerequisites rule out, so any probability will do for it.
        probabilities[np.isnan(probabilities)] = 0.5
        return FittedModel(
            q=self.q_,
            items=self._measurement(),
            probabilities=probabilities,
            structure=self._classes(self.structure_, self.profiles_),
            structural=self.structure_parameters_,
            n_parameters=self.n_parameters_ - (self.groups_.n_parameters if self.groups_ else 0),
            log_likelihood=self.log_likelihood_,
            specification=self._specification(),
            has_prior=self._has_prior(),
            skips=skips,
            draws=self._averaged_over(),
            strategies=self._mixed_strategies(),
            kept=None if self.cleaner_ is None else self.cleaner_.kept_items_,
            groups=self.groups_,
            scale=self.scale_,
            admits_ignorance=self._admits_ignorance,
        )

    @property
    def group_mastery_(self) -> pd.DataFrame:
        """The rates (group × attribute) that `predict_proba` takes as each group's prior.

        Those of small groups are shrunk. To report or compare groups, use `qml.mastery_rates`.
        """
        fitted = self.fitted_
        if fitted.groups is None:
            raise AttributeError("Only a model fitted with groups has rates by group.")
        rates = fitted.groups.proportions @ fitted.class_profiles
        return pd.DataFrame(rates, fitted.groups.labels.rename("group"), fitted.q.attributes)

    @property
    def class_item_probabilities_(self) -> Floats:
        """The probability of a right answer, or the expected share of points (item, profile)."""
        return self.fitted_.expected_shares

    @property
    def item_parameters_(self) -> pd.DataFrame:
        """Each guess and slip, and the discrimination ``1 - slip - guess``."""
        fitted = self.fitted_
        ends = np.transpose([values[[0, -1]] for values in self.item_probabilities_])
        guess, top = np.where(fitted.items.uninformed(self.unanswered_items_), np.nan, ends)
        columns = {"guess": guess, "slip": 1 - top, "discrimination": top - guess}
        return pd.DataFrame(columns, self._pseudo_items())

    def parameter_tables(
        self,
        X: Table,
        information: Information = "complete",
        sample_weight: Floats | None = None,
        level: float = 0.95,
    ) -> ParameterTables:
        """Every estimate with its standard error and interval, in four tables.

        The covariance is the inverse of the cross-product of the persons' scores. After MCMC, the
        tables hold the posterior's mean, standard deviation and central interval instead.

        Parameters
        ----------
        X, sample_weight
            As given to `fit`.
        information : {"complete", "incomplete", "itemwise"}
            Which parameters are treated as estimated together: all, all the items', or one item's.
        level : float
            The coverage of the intervals.

        Returns
        -------
        ParameterTables
            With the tables ``items``, ``probabilities``, ``deltas`` and ``structure``.
        """
        return self._estimates(X, information, sample_weight, level).tables()

    @property
    def diagnosis_reason_(self) -> str:
        """Whether a diagnosis averages over the uncertainty of the parameters, and why."""
        return explain(self.fitted_.draws is not None, self._why)

    def for_refit(self, **changes: Any) -> Self:
        """An unfitted copy that keeps what this fit chose for each item, with these `changes`."""
        return clone(self).set_params(**changes)

    def __getstate__(self) -> dict[str, Any]:
        """With the draws, in place of the answers that they would be sampled from."""
        state = dict(super().__getstate__())
        if callable(draws := state.get("_draws")):
            state["_draws"] = draws()
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    # What a subclass supplies.

    def _read(self, X: Table, sample_weight: Any, administered: Table | None) -> ResponseData:
        """Check the Q-matrix and the subclass's own options, set `q_`, and match X to it."""
        self.q_: QMatrix = name_items(validate_q_matrix(self.q), X)
        return match_responses(X, self.q_, sample_weight, administered)

    @abstractmethod
    def _measurement_in(self, order: Order, profiles: Integers) -> ItemSet:
        """The measurement model in this `order`, which the `profiles` already have."""

    @abstractmethod
    def _specification(self) -> Specification:
        """What decides whether this model is nested in another."""

    @abstractmethod
    def _sampler_load(self, problem: LatentModel) -> tuple[int, int]:
        """The classes that a sweep of the sampler would weigh, and the most that it can."""

    @abstractmethod
    def _sampling(self, mode: Mode, data: ResponseData, seed: int) -> Callable[[], Draws]:
        """What will draw the parameters from their posterior."""

    def _pseudo_items(self) -> pd.Index:
        """What each row of `item_parameters_` belongs to."""
        return self.q_.items

    def _count_steps(self) -> int:
        """The probabilities that a profile has, one for each step of each item and strategy."""
        return len(self.q_.items) * max(1, len(self._mixed_strategies()))

    def _mixed_strategies(self) -> Sequence[Any]:
        """The strategies that persons keep to, each with classes of its own."""
        return ()

    def _holds_items(self) -> bool:
        """Whether the items rest on more than the answers' likelihood, which groups would refit."""
        return self.missing_ == "informative" or len(self._mixed_strategies()) > 0

    def _has_prior(self) -> bool:
        return self.prior_ is not None

    def _averaged_over(self) -> Callable[[], Draws] | None:
        """What gives the draws that a diagnosis averages over, if it does."""
        draws = getattr(self, "_draws", None)
        return (lambda: draws) if isinstance(draws, Draws) else draws

    def _attribute_order(self, items: Integers) -> Integers:
        return np.arange(len(self.q_.attributes))

    def _pose(
        self, patterns: Patterns, items: ItemSet, structure: AttributeStructure, known: Known
    ) -> LatentModel:
        if known.strategies is None:
            return LatentModel(patterns, items, structure)
        evidence = known.strategies.repeat(len(structure.profiles), axis=1)
        return LatentModel(patterns, items, structure, evidence)

    def _refine(self, mode: Mode) -> Mode:
        """Whatever follows the starts, with missing responses still ignored."""
        return mode

    # The fit.

    def _fit_all(self, data: ResponseData, known: Known, groups: Any) -> None:
        """Fit everybody as one sample, and go on from there if there are groups."""
        if groups is not None:
            data = replace(data, groups=read_labels("groups", data.by_person("groups", groups)))
        rows = [] if data.groups is None else data.group_rows()
        self.groups_ = None
        self._fit(data, known)
        if rows:
            self._fit_groups(data, [*map(data.part, rows)])

    def _fit_groups(self, data: ResponseData, parts: list[ResponseData]) -> None:
        settings = self.tol, self.max_iter, self._holds_items()
        fitted, solution = fit_groups(self.fitted_, data, parts, *settings)
        if solution is not None:
            self.converged_ = self._checked(solution).converged
            self.n_iter_ += solution.n_steps
            self._keep(fitted.items, fitted.probabilities, fitted.structural)
        self.groups_ = fitted.groups
        self.n_parameters_ += cast(Groups, fitted.groups).n_parameters
        self.log_likelihood_ = float(data.frequencies @ fitted.log_likelihoods(data))

    def _fit(self, data: ResponseData, known: Known) -> Mode:
        require_choice("diagnosis", self.diagnosis, DIAGNOSIS_OPTIONS)
        structures = read_structures(self.structure, self.q_)
        self.prior_ = read_prior(self.prior)
        require_choice("missing", self.missing, MISSING_OPTIONS)
        self.profiles_: Integers = next(iter(structures.values())).profiles
        size = self._count_steps() * len(self.profiles_)
        what = "items × profiles (steps and strategies count as items)"
        check_limit(size, MAX_ITEM_CLASSES, what, "Split the test by content area.")
        check_sample(data, self.q_)
        self._admits_ignorance = True
        self.n_persons_, self.unanswered_items_ = data.size, data.unanswered_items
        self.cleaner_ = data.cleaner
        mode = self._model_skips(self._refine(self._maximize(data, known, [*structures])), data)
        self.converged_, self.n_iter_ = mode.solution.converged, mode.solution.n_steps
        self._store(mode, mode.solution.parameters, mode.problem.log_likelihood(mode.solution))
        found = mode.problem, mode.solution, *self._sampler_load(mode.problem)
        self.diagnosis_, self._why = choose_diagnosis(self.diagnosis, *found)
        self._draws = None
        if self.diagnosis_ == "posterior":
            # Many fits never diagnose, so sampling waits until one does.
            seed = int(make_generator(self.random_state).integers(2**63))
            self._draws = cache(self._sampling(mode, data, seed))
        return mode

    def _maximize(self, data: ResponseData, known: Known, structures: list[str]) -> Mode:
        """The fit under that one of the `structures` with the lowest Hannan-Quinn criterion."""
        items = order_items(data.scores, data.weights, self.q_.items.to_numpy())
        order = Order.of(items, self._attribute_order(items), self.profiles_)
        profiles = order.of_profiles(self.profiles_)
        measurement = self._measurement_in(order, profiles)
        codes = measurement.scoring.codes(data.scores[:, items])
        patterns = Patterns(codes, data.weights, known.groups)
        # BIC keeps too simple a structure in large samples, and AIC chases noise in small ones.
        # Under 16 persons, the penalty would fall below AIC's.
        fits, penalty = [], 2 * np.log(np.log(max(data.size, 16)))
        for name in structures:
            problem = self._pose(patterns, measurement, self._classes(name, profiles), known)
            solution = self._checked(self._solve(problem))
            criterion = penalty * problem.structure.n_parameters - 2 * solution.objective
            fits.append((criterion, name, Mode(problem, solution, order)))
        _, self.structure_, best = min(fits, key=lambda fit: fit[0])
        return best

    def _solve(self, problem: LatentModel) -> Solution:
        """Run EM from every start."""
        n_init: Any = self.n_init
        if is_auto := isinstance(n_init, str) and n_init == "auto":
            n_init = _AUTO_STARTS if len(self.profiles_) <= _MOST_PROFILES_TO_RESTART else 1
        require_number("n_init", n_init, Integral, 1)
        require_number("max_iter", self.max_iter, Integral, 1)
        require_number("tol", self.tol, Real, 0)
        settings = n_init, self.tol, self.max_iter, make_generator(self.random_state)
        return run_starts(problem, *settings, problem.keeps_labels, stop_early=is_auto)

    def _checked(self, solution: Solution) -> Solution:
        """Warn if the run was cut short."""
        if not solution.converged:
            message = f"EM stopped at max_iter={self.max_iter} before its steps fell below "
            warn(f"{message}tol={self.tol}. Raise max_iter.", ConvergenceWarning)
        return solution

    def _model_skips(self, mode: Mode, data: ResponseData) -> Mode:
        """Fit answers and skips together, if `missing` calls for it."""
        problem, solution, order, _ = mode
        joint, reason = choose_skipping_model(
            self.missing, problem, solution.parameters, data, order.items
        )
        self.missing_, self.missing_reason_ = "ignore", f"Gaps are ignored, {reason}."
        self.skip_log_odds_ = self.design_ = None
        if joint is None:
            return mode
        both = run_em(joint, joint.start(None), self.tol, self.max_iter)
        if solution.converged and not both.converged:
            message = f"The model of skipping stopped at max_iter={self.max_iter}. Raise max_iter."
            warn(message, ConvergenceWarning)
        self.missing_, self.design_ = "informative", data.design
        self.missing_reason_ = f"Skipped items count as evidence, {reason}."
        log_odds = joint.log_odds(both.parameters)[np.argsort(order.items)]
        self.skip_log_odds_ = log_odds[:, np.argsort(order.of_classes(log_odds.shape[1]))]
        parameters = joint.split(both.parameters)[0]
        solution = both._replace(
            parameters=parameters, objective=problem.step(parameters)[1], rivals=solution.rivals
        )
        return Mode(problem, solution, order, (joint, both.parameters))

    def _store(self, mode: Mode, parameters: Floats, log_likelihood: float) -> Integers:
        """Keep the estimates in the Q-matrix's order, and say where each was in the fit's."""
        items, (_, structural) = self._measurement(), mode.problem.split(np.arange(len(parameters)))
        by_item = items.places_in(mode.problem.measurement, mode.order)
        structural = mode.problem.structure.reorder(structural, np.argsort(mode.order.attributes))
        self._keep(items, parameters[by_item], parameters[structural])
        self.log_likelihood_ = log_likelihood
        return np.concatenate([by_item, structural])

    def _keep(self, items: ItemSet, probabilities: Floats, structural: Floats) -> None:
        uninformed = items.uninformed(self.unanswered_items_)
        # With one probability for all classes, an item that nobody answered has no say.
        idle = uninformed.repeat(2**items.sizes)
        probabilities = np.where(idle, items.coin_flips(), probabilities)
        self.item_probabilities_ = items.split(np.where(items.possible, probabilities, np.nan))
        self.structure_parameters_: Floats = structural
        structure = self._classes(self.structure_, self.profiles_)
        proportions = structure.proportions(self.structure_parameters_)
        self.class_proportions_ = proportions.reshape(-1, len(self.profiles_)).sum(axis=0)
        self.n_parameters_ = int(items.count_parameters() @ ~uninformed) + structure.n_parameters

    def _measurement(self) -> ItemSet:
        sizes = *self.q_.entries.shape, len(self.profiles_)
        return self._measurement_in(Order(*map(np.arange, sizes)), self.profiles_)

    def _classes(self, structure: str, profiles: Integers) -> AttributeStructure:
        """The distribution over the latent classes."""
        shared, strategies = STRUCTURES[structure](profiles), self._mixed_strategies()
        return StrategyMixture(shared, strategies) if len(strategies) else shared

    def _estimates(
        self, X: Table, information: Information, sample_weight: Any, level: float
    ) -> Estimates:
        require_share("level", level)
        fitted = self.fitted_
        spreads = from_information(fitted, fitted.match(X, sample_weight), information)
        return self._tabulate(fitted, spreads, level)

    def _tabulate(self, fitted: FittedModel, spreads: list[Spread], level: float) -> Estimates:
        owners = self._pseudo_items()
        labels = owners, tuple(owners.names) if owners.nlevels > 1 else (self._pseudo_item,)
        return Estimates(fitted, *labels, spreads, level, self._interval, self._admits_ignorance)
