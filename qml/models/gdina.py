"""The G-DINA family as a scikit-learn estimator."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from qml.arguments import read_switch, require_choice, require_share
from qml.arrays import Floats, Table
from qml.data.limits import check_limit
from qml.data.q_matrix import validate_q_matrix
from qml.data.responses import Responses, align_mask, align_responses
from qml.engine.family import FamilyModel
from qml.engine.information import Information, Scores
from qml.engine.item_choice import CHOICE_RULES, choose_item_models
from qml.engine.item_set import ItemSet
from qml.engine.patterns import Patterns, binary_codes, binary_factors, posterior_blocks
from qml.engine.structures import STRUCTURES, AttributeStructure
from qml.errors import InputError
from qml.models import gdina_tables
from qml.models.base import MAX_ITEM_CLASSES
from qml.models.fitting import (
    all_or_nothing,
    count_persons,
    fitting_order,
    unanswered_items,
    validate_weights,
    warn_of_constant_items,
    warn_of_small_weights,
)
from qml.models.missing_answers import MISSING_OPTIONS, MissingAnswersModel
from qml.models.options import read_item_models, read_prior, read_structure
from qml.profiles import profile_index


class GDINA(MissingAnswersModel):
    """The generalised DINA model (de la Torre, 2011) and its special cases, fitted by EM.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    item_model : str, list of str, or mapping from item to str
        "gdina", "dina", "dino", "acdm", "llm" or "rrum"; or a rule that chooses among them for
        each item: "auto", "bic" or "wald". Items that a mapping leaves out are "gdina".
    structure : str, or list of pairs (prerequisite, attribute)
        "saturated", "independent", "higher_order", "higher_order_1pl", "higher_order_rasch" or
        "uniform".
    monotone : bool
        Whether mastering one more attribute may never lower the chance of a right answer.
    missing : {"auto", "ignore", "informative"}
        Whether skipped items count as evidence about mastery.
    n_init : int or "auto"
        The number of starts. The first is fixed and the others are random. "auto" is six, or
        three if those climb the same hill, or one if there are more than 1,024 profiles.
    tol : float
        EM has converged when no probability moves this far in one plain step.
    max_iter : int
        The most EM steps from one start.
    random_state : int or None
    prior : pair of floats, optional
        The shapes of a Beta prior on guesses and slips, such as (2, 2), for small samples.

    Attributes
    ----------
    log_likelihood_ : float
        Of the answers, without any prior.
    n_parameters_ : int
    n_persons_ : float
        The total weight of the persons who answered something.
    converged_ : bool
    n_iter_ : int
    item_models_ : list of str
    item_choice_ : DataFrame (item × model), or None
        The criterion of each item whose model was chosen by a rule.
    item_probabilities_ : list of arrays
        For each item, the chance of a right answer in each of its reduced classes; NaN in a
        class that prerequisites rule out.
    unanswered_items_ : bool array of shape (n_items,)
        Items that nobody answered. Their chance is one half in every class, so they have no say.
    profiles_ : array of shape (n_profiles, n_attributes)
    class_proportions_ : array of shape (n_profiles,)
    structure_ : str
    structure_parameters_ : array
        Class proportions, mastery rates, or slopes and then intercepts.
    """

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

    @all_or_nothing
    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: Floats | None = None,
        *,
        administered: Table | None = None,
    ) -> Self:
        """Estimate the model from responses (person × item) of 0, 1 and NaN.

        `administered` (person × item) is False where an item was not given to a person.
        """
        q = self.q_ = validate_q_matrix(self.q).named_after(X)
        wanted = read_item_models(self.item_model, q)
        self.structure_, structure = read_structure(self.structure, q)
        monotone, self.prior_ = read_switch("monotone", self.monotone), read_prior(self.prior)
        require_choice("missing", self.missing, MISSING_OPTIONS)
        size = len(q.items) * len(structure.profiles)
        check_limit(size, MAX_ITEM_CLASSES, "items × profiles", "Split the test by content area.")
        responses = align_responses(X, q)
        given = align_mask(administered, X, responses)
        weights = validate_weights(sample_weight, len(responses.scores))
        unanswered = unanswered_items(responses, weights)
        warn_of_constant_items(responses, q)
        warn_of_small_weights(weights)

        # Items and classes are taken in an order that does not depend on how the files list them.
        order = fitting_order(responses, q, weights, allow_unanswered=True)
        columns = np.lexsort([q.attributes.to_numpy(dtype=str), *q.entries[order]])
        classes = np.argsort(profile_index(structure.profiles[:, columns]))
        profiles = self.profiles_ = structure.profiles[classes]
        structure = STRUCTURES[self.structure_](profiles[:, columns])
        patterns = Patterns(binary_codes(responses.scores[:, order]), weights)

        def pose(names: list[str]) -> FamilyModel:
            entries = q.entries[order][:, columns]
            items = ItemSet(entries, structure.profiles, names, monotone, self.prior_)
            return FamilyModel(patterns, items, structure)

        names, places = [wanted[item] for item in order], np.argsort(order)
        problem = pose(["gdina" if name in CHOICE_RULES else name for name in names])
        solution, self.item_choice_ = self._solve(problem, problem.keeps_meaning), None
        if not CHOICE_RULES.keys().isdisjoint(names):
            names, criteria = choose_item_models(problem, solution.parameters, names)
            self.item_choice_ = (
                pd.DataFrame(criteria, q.items[order]).iloc[places].dropna(how="all")
            )
            problem = pose(names)
            solution = self._solve(problem, problem.keeps_meaning)
        solution = problem.refill(solution, self.tol, self.max_iter)
        self.n_iter_ = solution.n_steps
        solution = self._model_skips(problem, solution, responses, order, weights, given)

        probabilities, structural = problem.split(solution.parameters)
        self.log_likelihood_ = problem.expect(solution.parameters).log_likelihood
        by_item = problem.measurement.count_parameters()[places]
        self.n_parameters_ = int(by_item[~unanswered].sum()) + structure.n_parameters
        self.unanswered_items_ = unanswered
        self.item_models_ = [names[place] for place in places]
        self.structure_parameters_ = structure.reorder(structural, np.argsort(columns))
        chances = probabilities[problem.measurement.cells[places]]
        chances[unanswered] = 0.5
        self._store_classes(chances, structure.proportions(structural))
        self.n_persons_ = count_persons(responses, weights)
        self.n_features_in_ = len(q.items)
        return self

    @property
    def class_item_probabilities_(self) -> Floats:
        """The chance of a right answer, of shape (n_items, n_profiles)."""
        return np.concatenate(self.item_probabilities_)[self._item_set().cells]

    @property
    def item_parameters_(self) -> pd.DataFrame:
        """Each item's model, guess, slip and discrimination."""
        check_is_fitted(self)
        ends = np.array([values[[0, -1]] for values in self.item_probabilities_])
        guess, top = np.where(self.unanswered_items_, np.nan, ends.T)
        columns = {"guess": guess, "slip": 1 - top, "discrimination": top - guess}
        return pd.DataFrame({"model": self.item_models_, **columns}, index=self.q_.items)

    @property
    def monotonicity_violations_(self) -> pd.DataFrame:
        """Every case in which mastering one more attribute lowers the chance of a right answer."""
        check_is_fitted(self)
        return gdina_tables.monotonicity_violations(self.q_, self.item_probabilities_)

    def parameter_tables(
        self,
        X: Table,
        information: Information = "complete",
        sample_weight: Floats | None = None,
        level: float = 0.95,
    ) -> gdina_tables.ParameterTables:
        """Every estimate with its standard error and interval, in four tables.

        Parameters
        ----------
        X, sample_weight
            As given to `fit`.
        information : {"complete", "incomplete", "itemwise"}
            Which parameters are treated as estimated together: all, all the items', or one item's.
        level : float
            The confidence of the intervals.
        """
        require_share("level", level)
        scores = self._align(X).scores
        patterns = Patterns(binary_codes(scores), validate_weights(sample_weight, len(scores)))
        return gdina_tables.parameter_tables(self.q_, self.scores(information), patterns, level)

    def standard_errors(
        self, X: Table, information: Information = "complete", sample_weight: Floats | None = None
    ) -> pd.DataFrame:
        """The probability of each item's reduced classes, and its standard error."""
        table = self.parameter_tables(X, information, sample_weight).probabilities
        return table.rename(columns={"estimate": "probability"})[["probability", "standard_error"]]

    def scores(self, information: Information) -> Scores:
        """The derivatives of the log-likelihood, from which information matrices are made."""
        check_is_fitted(self)
        # Nobody is in a class that prerequisites rule out, so any probability will do for it.
        probabilities = np.nan_to_num(np.concatenate(self.item_probabilities_), nan=0.5)
        return Scores(self._item_set(), probabilities, *self._profile_structure(), information)

    def _store_classes(self, chances: Floats, proportions: Floats) -> None:
        """Keep what was estimated by class, with the classes back in the standard order."""
        classes = np.argsort(profile_index(self.profiles_))
        self.profiles_, self.class_proportions_ = self.profiles_[classes], proportions[classes]
        if self.skip_log_odds_ is not None:
            self.skip_log_odds_ = self.skip_log_odds_[:, classes]
        items = self._item_set()
        probabilities = np.full(items.edges[-1], np.nan)
        probabilities[items.cells] = chances[:, classes]
        self.item_probabilities_ = items.by_item(probabilities)

    def _item_set(self) -> ItemSet:
        return ItemSet(self.q_.entries, self.profiles_, self.item_models_, prior=self.prior_)

    def _profile_structure(self) -> tuple[AttributeStructure, Floats]:
        return STRUCTURES[self.structure_](self.profiles_), self.structure_parameters_

    def _score_chances(self) -> tuple[Floats, Floats]:
        chances = self.class_item_probabilities_
        return np.stack([1 - chances, chances], axis=1), self.class_proportions_

    def _posterior_blocks(
        self, responses: Responses, administered: Table | None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        codes, priors = binary_codes(responses.scores), self.class_proportions_[None]
        blocks = posterior_blocks(codes, binary_factors(self.class_item_probabilities_), priors)
        return self._weigh_skips(blocks, responses, administered)


def require_fitted_gdina(model: Any) -> None:
    """Raise unless `model` is one."""
    if not isinstance(model, GDINA):
        raise InputError(f"model must be a fitted qml.GDINA; received {type(model).__name__}.")
    check_is_fitted(model)
