"""`qml.PartialMastery`: skills that come by degrees."""

from dataclasses import asdict, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from qml.arguments import make_generator, read_switch, require_choice, require_number, require_share
from qml.arrays import Booleans, Floats, Table
from qml.data.answer_log import AnswerLog
from qml.data.groups import Groups
from qml.data.names import listing
from qml.data.own_sample import OwnSample
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items, record_features
from qml.data.scales import Scale
from qml.data.weights import WEIGHT_KINDS
from qml.engine.levels.estimation import MAX_ITERATIONS, ROUGH, estimate
from qml.engine.levels.items import ItemLayout
from qml.engine.levels.outcomes import StepOutcomes
from qml.engine.levels.parameters import Parameters, SkillDistribution
from qml.engine.levels.uncertainty import standard_errors
from qml.engine.measurement.scoring import SequentialScoring
from qml.models.fitting import all_or_nothing, check_sample, warn
from qml.models.level_posterior import LevelPosterior, LevelSkips
from qml.models.level_skips import choose_skips
from qml.models.mastery_levels import read_mastery_levels
from qml.models.missing_answers import MISSING_OPTIONS
from qml.models.partial_credit import has_partial_credit, read_steps
from qml.models.posterior import Posterior
from qml.models.predictions import Predictions

_NEXT_TO_NOBODY = 0.001


class PartialMastery(Predictions):
    """Correlated continuous skills under the Q-matrix, with guesses and slips.

    ::

        P(right | θ) = guess + (1 − guess) (1 − slip) Φ(intercept + slopes · θ),   θ ~ N(0, R)

    An item has a positive slope on each of its attributes, and none on the others. A person's
    *level* in an attribute is the share of its items that persons at that point get right.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
        With a single column of ones, this is the model of one ability.
    mastery_level : "auto", float, or floats by attribute
        The level that counts as mastery. "auto" is where two classes lose least of the levels.
    max_score : int, one for each item, or the name of a column of `q`, optional
        Partial credit, as for `GDINA`: each step is an item for those who passed the one before.
    guessing : bool
        False leaves out guesses and slips, which gives the two-parameter normal ogive.
    missing : {"auto", "ignore", "informative"}
        Whether the items that a person skipped are evidence. "auto" decides by a test.
    weight_kind : {"sampling", "counts"}
        How ``sample_weight`` is read.
    max_iter : int

    Attributes
    ----------
    mastery_level_ : Series
        The level that counts as mastery of each attribute.
    item_parameters_ : DataFrame
    correlations_ : DataFrame
        Of the skills.
    missing_, missing_reason_ : str
        "ignore" or "informative", and why.
    log_likelihood_ : float
    n_parameters_, n_iter_ : int
    n_persons_ : float
    converged_ : bool

    See Also
    --------
    GDINA : Skills that a person either has or lacks.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> model = qml.PartialMastery(test.q_matrix, mastery_level=0.6).fit(test.responses)
    >>> model.predict_level(test.responses).columns.tolist()
    ['A1', 'A2', 'A3']
    >>> model.mastery_level_.tolist()
    [0.6, 0.6, 0.6]
    """

    def __init__(
        self,
        q: Table,
        mastery_level: Any = "auto",
        max_score: Any = None,
        *,
        guessing: bool = True,
        missing: str = "auto",
        weight_kind: str = "sampling",
        max_iter: int = MAX_ITERATIONS,
    ) -> None:
        self.q = q
        self.mastery_level = mastery_level
        self.max_score = max_score
        self.guessing = guessing
        self.missing = missing
        self.weight_kind = weight_kind
        self.max_iter = max_iter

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
        """Estimate the model. The arguments are those of `GDINA.fit`.

        Each of the `groups` gets its own mean of every skill.
        """
        require_choice("missing", self.missing, MISSING_OPTIONS)
        require_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        require_number("max_iter", self.max_iter, Integral, 1)
        data = self._read(X, sample_weight, administered).given(groups=groups)
        standards = read_mastery_levels(self.mastery_level, self.q_.attributes)
        check_sample(data, self.q_)
        self.n_persons_, self.unanswered_items_ = data.size, data.unanswered_items
        self.cleaner_, self._own_sample = data.cleaner, OwnSample.of(data)
        self.retagged_: Booleans | None = None
        self._estimate(data)
        self._set_cuts(standards)
        skips, self.missing_reason_ = choose_skips(self.missing, self.fitted_, data)
        self.missing_ = "ignore" if skips is None else "informative"
        self._skips: list[Any] | None = None if skips is None else list(skips)
        self.log_likelihood_ = float(data.frequencies @ self.fitted_.log_likelihoods(data))
        record_features(self, X)
        return self

    @property
    def fitted_(self) -> LevelPosterior:
        if not hasattr(self, "converged_"):
            raise NotFittedError("This PartialMastery is not fitted yet: call fit first.")
        return LevelPosterior(
            q=self.q_,
            n_persons=self.n_persons_,
            scale=self.scale_,
            kept=None if self.cleaner_ is None else self.cleaner_.kept_items_,
            weight_kind=self.weight_kind,
            own_sample=self._own_sample,
            groups=self.groups_,
            retagged=self.retagged_,
            item_model=ItemLayout(self.step_q_, bool(self._parameters["guesses"].any())),
            parameters=Parameters(**self._parameters),
            correlation_errors=self._correlation_errors,
            mastery_levels=self._mastery_levels,
            item_counts=self._item_counts,
            group_population=SkillDistribution(*self._group_population),
            skips=None if self._skips is None else LevelSkips(*self._skips),
        )

    def predict_level(
        self, X: Table, *, administered: Table | None = None, groups: Any = None
    ) -> Table:
        """Each person's expected level in each attribute, from 0 to 1.

        The arguments and the shape of the result are those of `predict_proba`.
        """
        fitted = self.fitted_
        data = fitted.match(X, administered=administered, groups=groups)
        return data.label(fitted.levels(data, in_groups=groups is not None), fitted.q.attributes)

    def predict_level_interval(
        self,
        X: Table,
        coverage: float = 0.9,
        *,
        administered: Table | None = None,
        groups: Any = None,
    ) -> tuple[Table, Table]:
        """The lower and the upper end of each level's interval, as two tables like `predict_level`.

        The interval allows for the error of the items' estimates too.
        """
        require_share("coverage", coverage)
        fitted = self.fitted_
        data = fitted.match(X, administered=administered, groups=groups)
        _, lower, upper = fitted.level_intervals(data, coverage, in_groups=groups is not None)
        return data.label(lower, fitted.q.attributes), data.label(upper, fitted.q.attributes)

    def plausible_levels(
        self,
        X: Table,
        n_draws: int = 5,
        random_state: Any = 0,
        *,
        administered: Table | None = None,
        groups: Any = None,
    ) -> list[Table]:
        """Plausible values: `n_draws` tables like `predict_level`, drawn from each posterior.

        Expected levels vary less than true ones, and these do not. Run a secondary analysis on each
        table, and pool the results. To compare groups, pass `groups` to `fit` and here.
        """
        require_number("n_draws", n_draws, Integral, 1)
        fitted, generator = self.fitted_, make_generator(random_state)
        data = fitted.match(X, administered=administered, groups=groups)
        draws = fitted.plausible_values(data, n_draws, generator, in_groups=groups is not None)
        blank = np.where(data.answered, 0, np.nan)[:, None]
        return [
            data.label(fitted.curves.at(one.skills) + blank, self.q_.attributes) for one in draws
        ]

    @property
    def mastery_level_(self) -> pd.Series:
        """The level that counts as mastery of each attribute."""
        return pd.Series(self.fitted_.mastery_levels, self.q_.attributes, name="mastery_level")

    @property
    def correlations_(self) -> pd.DataFrame:
        """The correlations of the skills, on their normal scales."""
        correlations = self.fitted_.parameters.correlations
        return pd.DataFrame(correlations, self.q_.attributes, self.q_.attributes)

    @property
    def group_mastery_(self) -> pd.DataFrame:
        """The rates (group × attribute) that `predict_proba` takes as each group's prior."""
        rates, groups = self.fitted_.group_rates, self.groups_
        return pd.DataFrame(rates, groups and groups.labels.rename("group"), self.q_.attributes)

    @property
    def item_parameters_(self) -> pd.DataFrame:
        """A row for each item or, with partial credit, for each step.

        ``guess`` and ``slip`` are the errors of the very weakest and strongest. ``slope`` is on the
        item's own mix of skills, in probits for one standard deviation, and ``difficulty`` is where
        on that mix the curve is half way up. Each has its ``_se``. ``intercept`` and
        ``slope_on_<attribute>`` are as in the formula. Logistic slopes are 1.7 times these.
        """
        fitted = self.fitted_
        found, items = fitted.parameters, fitted.steps.step_items
        estimates = {
            "guess": found.guesses,
            "slip": (1 - found.guesses) * found.slips,
            "slope": found.steepness,
            "difficulty": -found.intercepts / found.steepness,
        }
        columns: dict[str, Floats] = {}
        for (name, values), errors in zip(estimates.items(), self._item_errors, strict=True):
            columns |= {name: values, f"{name}_se": errors}
        columns["intercept"] = found.intercepts
        columns |= dict(
            zip(map("slope_on_{}".format, self.q_.attributes), found.slopes.T, strict=True)
        )
        index = self.q_.items[items]
        if self.scale_ is not None:
            steps = np.arange(len(items)) - items.searchsorted(items) + 1
            index = pd.MultiIndex.from_arrays([index, steps], names=["item", "step"])
        table = pd.DataFrame(columns, index)
        table[self.unanswered_items_[items]] = np.nan
        return table

    def refitted(self, data: ResponseData) -> LevelPosterior:
        """It sets out from these estimates, and the same levels count as mastery."""
        fitted = self.fitted_
        found = estimate(fitted.answers(data), fitted.item_model, fitted.parameters, ROUGH)
        return replace(fitted, parameters=found.parameters, skips=None)

    def _read(self, X: Table, sample_weight: Any, administered: Table | None) -> ResponseData:
        self.q_: QMatrix
        self.scale_: Scale | None = None
        given = sample_weight, administered
        if has_partial_credit(self.q, self.max_score):
            test = read_steps(X, self.q, self.max_score, *given, weight_kind=self.weight_kind)
            self.q_, data, self.scale_, self.step_q_ = test
            return data
        self.q_ = name_items(validate_q_matrix(self.q), X)
        self.step_q_ = self.q_.entries
        return match_responses(X, self.q_, *given, weight_kind=self.weight_kind)

    def _estimate(self, data: ResponseData) -> None:
        guessing, size = read_switch("guessing", self.guessing), len(self.q_.attributes)
        self.groups_, codes, n_means = None, None, 0
        if data.groups is not None:
            n_groups, codes = len(data.group_rows()), data.groups.codes
            n_means = (n_groups - 1) * size
            self.groups_ = Groups(data.groups.categories, np.empty((n_groups, 0)), n_means, True)
        n_steps = np.ones(len(data.items), int) if self.scale_ is None else self.scale_.n_steps
        log = AnswerLog.of(data.scores)
        listed = SequentialScoring(n_steps).step_answers(log.persons, log.items, log.scores)
        answers = StepOutcomes.of(listed, self.step_q_, data.frequencies, codes)
        layout = ItemLayout(self.step_q_, guessing)
        found = estimate(answers, layout, max_iterations=self.max_iter)
        if not found.converged:
            warn(f"The fit stopped at max_iter={self.max_iter}. Raise it.", ConvergenceWarning)
        self.converged_, self.n_iter_ = found.converged, found.n_iterations
        self._parameters, self._group_population = asdict(found.parameters), list(found.groups)
        self._correlation_errors = found.correlation_errors
        self._item_errors = standard_errors(found.parameters, layout, found.sums, data.size)
        counts = answers.counts.sum(axis=0)
        self._item_counts, self._skips = counts[n_steps.cumsum() - n_steps], None
        by_step = (self.step_q_.sum(axis=1) + 1 + 2 * guessing) @ (counts > 0)
        self.n_parameters_ = int(by_step) + size * (size - 1) // 2 + n_means

    def _set_cuts(self, standards: Floats) -> None:
        self._mastery_levels = standards
        natural = self.fitted_.curves.natural_cuts()
        self._mastery_levels = np.where(np.isnan(standards), natural, standards)
        rates = self.fitted_.mastery_rates
        for who, share in (("Next to nobody", rates), ("Next to everybody", 1 - rates)):
            if (extreme := (share < _NEXT_TO_NOBODY) & ~np.isnan(standards)).any():
                names = listing(self.q_.attributes[extreme])
                warn(f"{who} reaches the mastery level of {names}. See the persons' levels.")


def one_ability_model(fitted: Posterior, *, guessing: bool = True) -> PartialMastery:
    """The model of one ability for the items and scores of another model, not yet fitted."""
    q = fitted.q
    ones = QMatrix(np.ones_like(q.entries[:, :1]), q.items, pd.Index(["ability"]), True, q.named)
    tops = fitted.scale.max_scores if fitted.scale else fitted.n_steps
    max_score = tops.tolist() if fitted.scale or fitted.max_score > 1 else None
    return PartialMastery(
        ones, "auto", max_score, guessing=guessing, weight_kind=fitted.weight_kind
    )
