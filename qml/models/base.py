"""The one fit of all diagnosis models. A subclass reads its Q-matrix and builds its measurement."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from qml.arguments import make_generator, require_choice, require_number
from qml.arrays import Floats, Integers, Table
from qml.data.groups import Groups
from qml.data.limits import check_limit
from qml.data.own_sample import OwnSample
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items, record_features
from qml.data.weights import WEIGHT_KINDS
from qml.engine.averaging import Draws
from qml.engine.em import Solution, run_em, run_starts
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.order import Order, order_items
from qml.engine.patterns import Patterns
from qml.engine.skipping import SkippingModel
from qml.engine.structures import AttributeStructure
from qml.errors import LimitError
from qml.models.diagnosis import DIAGNOSIS_OPTIONS, choose_diagnosis
from qml.models.estimated import EstimatedModel
from qml.models.fitting import all_or_nothing, check_sample, warn
from qml.models.grouping import fit_groups, shift_classes
from qml.models.missing_answers import MISSING_OPTIONS, choose_skipping_model
from qml.models.options import read_prior, read_structures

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

    def to_sample(self) -> LatentModel:
        """The problem with any skips as evidence, or without them if they are too many."""
        if self.skipping:
            with suppress(LimitError):  # skips then count in the diagnosis, but not in the draws
                return self.skipping[0].given_skips(self.skipping[1])
        return self.problem


class DiagnosisModel(EstimatedModel):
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
    weight_kind: str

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
            Sampling weights, whose scale is immaterial; or counts of persons, if the model's
            `weight_kind` says so.
        administered : bool table of shape (n_persons, n_items), optional
            False where an item was not presented, so that its missing response is no skip.
        groups : array-like of shape (n_persons,), optional
            Each group gets its own distribution of profiles. Like `sample_weight`, this may be a
            Series, which is matched by its index, or the name of a column of X.

        Returns
        -------
        self
        """
        self._fit_all(self._read_all(X, sample_weight, administered, groups), Known())
        record_features(self, X)
        return self

    # What a subclass supplies.

    def _read(self, X: Table, sample_weight: Any, administered: Table | None) -> ResponseData:
        """Check the Q-matrix and the subclass's own options, set `q_`, and match X to it."""
        self.q_ = name_items(validate_q_matrix(self.q), X)
        return self._match(X, sample_weight, administered)

    @abstractmethod
    def _sampler_load(self, problem: LatentModel) -> tuple[int, int]:
        """The classes that a sweep of the sampler would weigh, and the most that it can."""

    @abstractmethod
    def _sampling(self, mode: Mode, data: ResponseData, seed: int) -> Callable[[], Draws]:
        """What will draw the parameters from their posterior."""

    def _count_steps(self) -> int:
        """The probabilities that a profile has, one for each step of each item and strategy."""
        return len(self.q_.items) * max(1, len(self._mixed_strategies()))

    def _holds_items(self) -> bool:
        """Whether the items rest on more than the answers' likelihood, which groups would refit."""
        return self.missing_ == "informative" or len(self._mixed_strategies()) > 0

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

    def _read_all(
        self, X: Table, sample_weight: Any, administered: Table | None, groups: Any
    ) -> ResponseData:
        require_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        return self._read(X, sample_weight, administered).given(groups=groups)

    def _match(
        self, X: Table, sample_weight: Any, administered: Table | None, max_score: int = 1
    ) -> ResponseData:
        given = X, self.q_, sample_weight, administered
        return match_responses(*given, weight_kind=self.weight_kind, max_score=max_score)

    def _fit_all(self, data: ResponseData, known: Known) -> None:
        """Fit everybody as one sample, and go on from there if there are groups."""
        require_choice("diagnosis", self.diagnosis, DIAGNOSIS_OPTIONS)
        require_choice("missing", self.missing, MISSING_OPTIONS)
        rows = [] if data.groups is None else data.group_rows()
        self.n_persons_, self.unanswered_items_ = data.size, data.unanswered_items
        self.cleaner_, self._own_sample = data.cleaner, OwnSample.of(data)
        self.groups_ = self._group_shifts = self.retagged_ = None
        self._fit(data, known)
        if rows:
            self._fit_groups(data, [*map(data.part, rows)])

    def _fit_groups(self, data: ResponseData, parts: list[ResponseData]) -> None:
        settings = self.tol, self.max_iter, self._holds_items()
        fitted, solution = fit_groups(self._listed(), data, parts, *settings)
        if solution is not None:
            self.converged_ = self._checked(solution).converged
            self.n_iter_ += solution.n_steps
            self._keep(fitted.items, fitted.probabilities, fitted.structural)
        self.groups_ = fitted.groups
        self.n_parameters_ += cast(Groups, fitted.groups).n_parameters
        self.log_likelihood_ = float(data.frequencies @ fitted.log_likelihoods(data))
        if self._draws is not None:
            # The groups of an averaged diagnosis come from its own draws, whatever EM found.
            whole = self._listed()
            self._group_shifts = cache(lambda: shift_classes(whole, parts)[0])

    def _fit(self, data: ResponseData, known: Known) -> Mode:
        structures = read_structures(self.structure, self.q_)
        self.prior_ = read_prior(self.prior)
        self.profiles_ = next(iter(structures.values())).profiles
        size = self._count_steps() * len(self.profiles_)
        what = "items × profiles (steps and strategies count as items)"
        check_limit(size, MAX_ITEM_CLASSES, what, "Split the test by content area.")
        check_sample(data, self.q_)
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
        by_item = items.indices_in(mode.problem.measurement, mode.order)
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
        self.structure_parameters_ = structural
        structure = self._classes(self.structure_, self.profiles_)
        proportions = structure.proportions(self.structure_parameters_)
        self.class_proportions_ = proportions.reshape(-1, len(self.profiles_)).sum(axis=0)
        self.n_parameters_ = int(items.count_parameters() @ ~uninformed) + structure.n_parameters
