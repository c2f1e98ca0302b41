"""The G-DINA family as a scikit-learn estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from qml.arguments import make_generator, read_switch
from qml.arrays import Floats, Integers, Table
from qml.data.groups import Groups, GroupShifts
from qml.data.response_data import ResponseData
from qml.engine.averaging import ParameterDraws
from qml.engine.em import Solution
from qml.engine.family import FamilyModel
from qml.engine.information import Information
from qml.engine.item_choice import CHOICE_RULES, TrialFit, choose_item_models
from qml.engine.items import ITEM_MODELS
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.measurement.scoring import SequentialScoring
from qml.engine.order import Order
from qml.engine.patterns import Patterns
from qml.engine.sampling import MAX_REDUCED_CLASSES, draw_parameters
from qml.engine.structures import AttributeStructure
from qml.models.bank import BankPosterior, check_bank, is_bank, sample_bank
from qml.models.base import DiagnosisModel, Known, Mode
from qml.models.diagnosis import rival_maxima
from qml.models.fitting import check_unanswered_items
from qml.models.grouping import shift_bank
from qml.models.options import read_item_models
from qml.models.partial_credit import has_partial_credit, read_steps
from qml.models.posterior import Posterior, without_profiles
from qml.models.profile_posterior import Specification
from qml.models.q_layouts import has_steps, step_labels, step_numbers, within_items
from qml.profiles import all_profiles, profile_index, profile_labels

_SMALLEST_FALL = 1e-6
# With more persons, a chain may keep to one mode for good, so some chains set out from those of EM.
_PERSONS_TO_HOLD_A_MODE = 500
_MOST_DISAGREEMENT = 0.05  # of an attribute's verdicts, between the two chains of a bank
_BANK_STRUCTURES = {"independent": "independent", "uniform": "uniform"} | dict.fromkeys(
    ["saturated", "auto", "higher_order"], "higher_order"
)
_NOT_IN_A_BANK = (
    *("profiles_", "class_proportions_", "structure_parameters_", "n_parameters_", "n_iter_"),
    *("item_choice_", "prior_", "skip_log_odds_", "design_"),
)


class GDINA(DiagnosisModel):
    """The generalised DINA model (de la Torre, 2011) and its special cases, fitted by EM.

    Each combination of an item's attributes has its own probability of a right answer::

        link(P_j(α)) = δ_0 + sum_k δ_k α_k + sum_(k<l) δ_kl α_k α_l + ...

    The item models fix the link, and set some of the δ to zero or equal to each other.

    An *item bank*, with 17 to 200 attributes or a log too large to widen, has no list of profiles.
    It is sampled under a higher-order structure, and has no likelihood or fit statistics.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    item_model : str, list of str, or mapping from item to str
        "gdina", "lcdm", "dina", "dino", "acdm", "llm" or "rrum"; or a rule that chooses for each
        item: "auto", "bic" or "wald". Items that a mapping leaves out are "gdina".
    structure : str, or list of pairs (prerequisite, attribute)
        "saturated", "independent", "higher_order", "higher_order_1pl", "higher_order_rasch" or
        "uniform"; or "auto", for the lowest Hannan-Quinn criterion of "uniform", "independent",
        "higher_order" and "saturated".
    monotone : bool
        Whether mastering one more attribute may never lower the probability of a right answer.
    missing : {"auto", "ignore", "informative"}
        Whether skipped items count as evidence about mastery.
    n_init : int or "auto"
        The number of starts. The first is fixed and the others are random. "auto" is six, or
        three if those reach the same mode, or one if there are more than 1,024 profiles.
    tol : float
        EM has converged when no probability moves this far in one plain step.
    max_iter : int
        The most EM steps from one start.
    random_state : int or None
    prior : pair of floats, optional
        The shapes of a Beta prior on guesses and slips, such as (2, 2), for small samples.
    diagnosis : {"auto", "posterior", "plug_in"}
        Whether what is said of persons averages over the uncertainty of the parameters, or takes
        the estimates as exact, as R does. "auto" averages if the sample is thin, or if maxima of
        like height disagree. The estimates and the fit statistics are the same either way.
    max_score : number, one for each item, mapping from item, or a column of q, optional
        The highest valid score, for partial credit in whole or half points. Each score that
        somebody has is then a *step* of the sequential model (Ma & de la Torre, 2016): a binary
        item for those who passed the one before. A q indexed by item and step gives each its own
        q-vector. What is said below of an item's parameters then holds for each step.
    weight_kind : {"sampling", "counts"}
        What a ``sample_weight`` is, here and in every diagnostic of this model: a survey's weight,
        whose scale is immaterial, or the number of persons who gave a row's answers.

    Attributes
    ----------
    log_likelihood_ : float
        Of the answers, without any prior.
    n_parameters_ : int
    n_persons_ : float
        The total weight of the persons who answered something; under sampling weights, the
        effective sample size.
    converged_ : bool
        Whether EM converged or, in a bank, the chains agree.
    n_iter_ : int
    item_models_ : list of str
    item_choice_ : DataFrame (item × model), or None
        The criterion of each item whose model was chosen by a rule.
    item_probabilities_ : list of arrays
        For each item, the probability of a right answer in each of its reduced classes; NaN in a
        class that prerequisites rule out.
    unanswered_items_ : bool array of shape (n_items,)
        Items that nobody answered. Their probability is one half in every class.
    scale_, step_q_ : Scale and array of shape (n_steps, n_attributes), or None for a binary test
        ``scale_.levels`` has the points that each item's steps lead to.
    profiles_ : array of shape (n_profiles, n_attributes)
    class_proportions_ : array of shape (n_profiles,)
    groups_ : Groups, or None
        After a fit with groups, their ``labels``, class ``proportions`` and whether those are
        ``shrunk``. `group_mastery_` has them by attribute.
    structure_ : str
    structure_parameters_ : array
        Class proportions, mastery rates, or slopes and then intercepts.
    missing_ : {"ignore", "informative"}
        Which treatment was used.
    missing_reason_ : str
        Why, in a sentence.
    diagnosis_ : {"posterior", "plug_in"}
        Which was used. The posterior is sampled when the model first diagnoses, or is saved.
    diagnosis_reason_ : str
        Why, in a sentence.
    skip_log_odds_ : array of shape (n_items, n_profiles), or None if skips were ignored
        The log-odds that a person with the profile skips the item, up to a constant.
    design_ : AdministrationDesign, or None if skips were ignored
        The booklets and the test's order, which tell a new person's skips from items not presented.
    retagged_ : bool array of shape (n_items, n_attributes), or None
        In the model of `analyze`, entries that it added unreviewed. No verdict rests on them alone.
    cleaner_ : Cleaner, or None
        After a fit to `Cleaned.data`, the cleaning that `diagnose` replays on new persons.
    n_features_in_, feature_names_in_
        The number of columns given to `fit`, and their names if all are text.

    See Also
    --------
    NIDA, PolytomousDINA, MultiStrategyDINA, MixDINA : The other diagnosis models.
    fit_statistics : How well a fitted model describes the answers.

    References
    ----------
    de la Torre, J. (2011). The generalized DINA model framework. Psychometrika, 76, 179-199.

    Ma, W., & de la Torre, J. (2016). A sequential cognitive diagnosis model for polytomous
    responses. British Journal of Mathematical and Statistical Psychology, 69, 253-275.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12, item_model="dina")
    >>> model = qml.GDINA(test.q_matrix, "dina").fit(test.responses)
    >>> model.n_parameters_  # 12 guesses, 12 slips and 7 free proportions
    31
    >>> model.predict_proba(test.responses).columns.tolist()
    ['A1', 'A2', 'A3']
    """

    item_models_: list[str]
    step_q_: Integers | None = None

    def __init__(
        self,
        q: Table,
        item_model: str | Sequence[str] | Mapping[Any, str] = "gdina",
        structure: str | Sequence[tuple[Any, Any]] = "saturated",
        monotone: bool = False,
        missing: str = "auto",
        n_init: int | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        prior: tuple[float, float] | None = None,
        diagnosis: str = "auto",
        max_score: Any = None,
        weight_kind: str = "sampling",
    ) -> None:
        self.q = q
        self.item_model = item_model
        self.structure = structure
        self.monotone = monotone
        self.missing = missing
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.prior = prior
        self.diagnosis = diagnosis
        self.max_score = max_score
        self.weight_kind = weight_kind

    @property
    def fitted_(self) -> Posterior:
        return self._bank() if self._is_bank() else self._listed()

    @property
    def item_parameters_(self) -> pd.DataFrame:
        """Each item's model, guess, slip and discrimination; in a bank, with posterior SDs."""
        if self._is_bank():
            table = self._bank().guesses_and_slips().set_axis(self._pseudo_items())
        else:
            table = super().item_parameters_
        table.insert(0, "model", self.item_models_)
        return table

    @property
    def monotonicity_violations_(self) -> pd.DataFrame:
        """Every case in which one more attribute lowers the probability of a right answer."""
        q, rows = self.fitted_.q, []
        owners = self._pseudo_items() if self.scale_ is None else step_labels(self._pseudo_items())
        for item, entries, right in zip(
            owners, self._rows(), self.item_probabilities_, strict=True
        ):
            classes = all_profiles(int(entries.sum()))
            labels = profile_labels(classes)
            for index, attribute in enumerate(compress(q.attributes, entries)):
                raised = profile_index(classes | (np.arange(classes.shape[1]) == index))
                for lower in np.flatnonzero(right - right[raised] > _SMALLEST_FALL):
                    upper = raised[lower]
                    pair = labels[lower], labels[upper], right[lower], right[upper]
                    rows.append((item, attribute, *pair, right[lower] - right[upper]))
        columns = ["item", "attribute", "class_without", "class_with"]
        return pd.DataFrame(rows, columns=[*columns, "chance_without", "chance_with", "fall"])

    def standard_errors(
        self, X: Table, information: Information = "complete", sample_weight: Floats | None = None
    ) -> pd.DataFrame:
        """The probability of each item's reduced classes, and its standard error.

        The arguments are those of `parameter_tables`.
        """
        table = self._estimates(X, information, sample_weight, 0.95).probabilities()
        return table.rename(columns={"estimate": "probability"})[["probability", "standard_error"]]

    def for_refit(self, **changes: Any) -> Self:
        # Another sample may have other steps.
        kept = {"item_model": self.item_models_} if self.scale_ is None else {}
        return super().for_refit(**kept | changes)

    def _fit(self, data: ResponseData, known: Known) -> Any:
        return self._fit_bank(data) if is_bank(self.q_, data) else super()._fit(data, known)

    def _sampler_load(self, problem: LatentModel) -> tuple[int, int]:
        return int(problem.measurement.edges[-1]), MAX_REDUCED_CLASSES

    def _sampling(self, mode: Mode, data: ResponseData, seed: int) -> Callable[[], ParameterDraws]:
        # A rule's choice of item models is uncertain too, so those items may take any shape.
        asked, order = self._asked_models(), self._by_step(mode.order)
        names = [asked[step] for step in order.items]
        return partial(_draw, mode._replace(order=order), names, self.structure_, seed)

    def _fit_bank(self, data: ResponseData) -> None:
        """Posterior means take the place of the estimates, and there is no likelihood."""
        check_bank(self.q_, data)
        if self.diagnosis == "plug_in" or self.prior is not None:
            raise without_profiles("plug in")
        if self.missing == "informative":
            raise without_profiles("informative skips")
        if str(self.structure) not in _BANK_STRUCTURES:
            raise without_profiles("structure")
        check_unanswered_items(data, self.q_)
        self.structure_ = _BANK_STRUCTURES[str(self.structure)]
        self.item_models_ = _before_choice(self.item_models_)
        n_steps = self.scale_.n_steps if self.scale_ else np.ones(len(self.q_.items), int)
        model = self.item_models_, self.structure_, make_generator(self.random_state)
        self._draws = draws = sample_bank(self.q_, self._rows(), n_steps, data, *model)
        self.diagnosis_, self._why = "posterior", "as that of an item bank always does"
        self.missing_, self.missing_reason_ = "ignore", "Gaps are ignored, as in any item bank."
        for name in _NOT_IN_A_BANK:
            setattr(self, name, None)
        self.log_likelihood_ = np.nan
        self.converged_ = bool(cast(Floats, draws.disagreement).max() <= _MOST_DISAGREEMENT)
        self.item_probabilities_ = self._bank().step_probabilities()

    def _fit_groups(self, data: ResponseData, parts: list[ResponseData]) -> None:
        if not self._is_bank():
            return super()._fit_groups(data, parts)
        self._group_shifts, n_parameters = shift_bank(self._bank(), parts)
        self.groups_ = Groups(data.groups.categories, np.empty((len(parts), 0)), n_parameters, True)

    def _is_bank(self) -> bool:
        return getattr(self, "profiles_", ()) is None

    def _bank(self) -> BankPosterior:
        return BankPosterior(
            **self._shared(),
            step_q=self._rows(),
            draws=cast(ParameterDraws, self._draws),
            shifts=cast(GroupShifts | None, self._group_shifts),
            is_higher_order=self.structure_ == "higher_order",
        )

    def _read(self, X: Table, sample_weight: Any, administered: Table | None) -> ResponseData:
        self.scale_ = self.step_q_ = None
        if has_partial_credit(self.q, self.max_score):
            given = sample_weight, administered
            test = read_steps(X, self.q, self.max_score, *given, weight_kind=self.weight_kind)
            self.q_, data, self.scale_, self.step_q_ = test
            if test.is_binary and not has_steps(self.q):
                data, self.scale_, self.step_q_ = replace(data, levels=None), None, None
        else:
            data = super()._read(X, sample_weight, administered)
        self.item_models_ = self._asked_models()
        read_switch("monotone", self.monotone)
        return data

    def _measurement_in(self, order: Order, profiles: Integers) -> ItemSet:
        names, steps = _before_choice(self.item_models_), self._by_step(order)
        scoring = SequentialScoring(self.scale_.n_steps[order.items]) if self.scale_ else None
        names, entries = [names[step] for step in steps.items.tolist()], steps.of_q(self._rows())
        return ItemSet(entries, profiles, names, self.monotone, self.prior_, scoring)

    def _rows(self) -> Integers:
        """The q-vector of each pseudo-item."""
        return self.q_.entries if self.step_q_ is None else self.step_q_

    def _by_step(self, order: Order) -> Order:
        return order.by_step(self.scale_.n_steps) if self.scale_ else order

    def _asked_models(self) -> list[str]:
        names = read_item_models(self.item_model, self.q_)
        return np.repeat(names, self.scale_.n_steps).tolist() if self.scale_ else names

    def _count_steps(self) -> int:
        return len(self._rows())

    def _pseudo_items(self) -> pd.Index:
        if self.scale_ is None:
            return self.q_.items
        n_steps = self.scale_.n_steps
        return within_items(self.q_.items, n_steps, step_numbers(n_steps), "step")

    def _specification(self) -> Specification:
        if self.scale_ is not None:
            steps = "steps", self._rows().tolist(), self.item_models_, self.monotone
            return Specification(self.structure_, constraints=steps)
        return Specification(self.structure_, self.item_models_, monotone=self.monotone)

    def _attribute_order(self, items: Integers) -> Integers:
        return np.lexsort([self.q_.attributes.to_numpy(dtype=str), *self.q_.entries[items]])

    def _pose(
        self, patterns: Patterns, items: ItemSet, structure: AttributeStructure, known: Known
    ) -> FamilyModel:
        return FamilyModel(patterns, items, structure)

    def _refine(self, mode: Mode) -> Mode:
        """Let rules choose their items' models, and refill the classes that EM passed over."""
        problem, solution, order, _ = mode

        def refilled(names: list[str], problem: LatentModel, solution: Solution) -> TrialFit:
            solution = cast(FamilyModel, problem).refill(solution, self.tol, self.max_iter)
            return TrialFit(names, problem, solution)

        def fit(names: list[str]) -> TrialFit:
            q, structure = problem.measurement.q, problem.structure
            options = self.monotone, self.prior_, problem.measurement.scoring
            items = ItemSet(q, structure.profiles, names, *options)
            other = FamilyModel(problem.patterns, items, structure)
            return refilled(names, other, self._solve(other))

        steps = self._by_step(order).items
        names, self.item_choice_ = [self.item_models_[step] for step in steps], None
        best = refilled(_before_choice(names), problem, solution)
        if best.item_models != names:
            best, criteria = choose_item_models(best, names, fit)
            indices = np.argsort(steps)
            self.item_models_ = [best.item_models[index] for index in indices]
            table = pd.DataFrame(criteria[indices], self._pseudo_items(), list(ITEM_MODELS))
            self.item_choice_ = table.dropna(how="all")
            self._checked(best.solution)
        return Mode(best.problem, best.solution, order)


def _before_choice(names: Sequence[str]) -> list[str]:
    """Until its rule has chosen, an item is saturated."""
    return ["gdina" if name in CHOICE_RULES else name for name in names]


def _draw(mode: Mode, item_models: Sequence[str], structure: str, seed: int) -> ParameterDraws:
    problem, solution, maxima = mode.problem, mode.solution, []
    if solution.rivals and problem.patterns.weights.sum() > _PERSONS_TO_HOLD_A_MODE:
        maxima = [solution.parameters, next(rival_maxima(problem, solution), solution.parameters)]
    return draw_parameters(mode.to_sample(), maxima, mode.order, item_models, structure, seed)
