"""What the models made of guesses and slips share: the fit, the posterior and standard errors."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from qml.arguments import require_share
from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.limits import check_limit
from qml.data.responses import Responses
from qml.engine.gates import uncertainty
from qml.engine.gates.binary import Gates
from qml.engine.information import MAX_PARAMETERS
from qml.engine.latent import LatentModel
from qml.engine.patterns import Patterns, binary_codes, posterior_blocks
from qml.engine.structures import STRUCTURES
from qml.engine.structures.base import AttributeStructure
from qml.engine.structures.mixture import StrategyMixture
from qml.models.base import MAX_ITEM_CLASSES, DiagnosisModel
from qml.models.fitting import (
    all_or_nothing,
    count_persons,
    fitting_order,
    unanswered_items,
    validate_weights,
    warn_of_constant_items,
    warn_of_small_weights,
)
from qml.models.options import read_structure
from qml.profiles import all_profiles

AUTOMATIC_STRUCTURES = ("uniform", "independent", "higher_order", "saturated")


class GateModel(DiagnosisModel):
    """A diagnosis model whose measurement is one of the engine's `Gates`.

    A subclass reads its Q-matrix in `_read`, builds its gates in `_gates`, and names its pairs of
    guess and slip in `_pairs`.
    """

    structure: Any

    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: Floats | None = None,
        *,
        administered: Table | None = None,
    ) -> Self:
        """Estimate the model from responses (person × item), with NaN for a missing answer.

        Gaps of every kind are ignored, so `administered` (see `GDINA.fit`) changes nothing.
        """
        return self._fit(X, sample_weight)

    @property
    def item_parameters_(self) -> pd.DataFrame:
        """The guesses, the slips, and the discrimination ``1 - slip - guess`` of each pair."""
        check_is_fitted(self)
        guess, slip = np.where(self._idle_pairs(), np.nan, self.guess_slip_.T)
        columns = {"guess": guess, "slip": slip, "discrimination": 1 - slip - guess}
        return pd.DataFrame(columns, index=self._pairs())

    def standard_errors(
        self, X: Table, *, sample_weight: Floats | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Every parameter's estimate, standard error and interval, from the complete information.

        A parameter that the data do not determine gets NaN.

        Parameters
        ----------
        X, sample_weight
            As given to `fit`.
        level : float
            The coverage of the interval from ``lower`` to ``upper``.
        """
        require_share("level", level)
        scores = self._align(X).scores
        patterns = Patterns(self._codes(scores), validate_weights(sample_weight, len(scores)))
        remedy = "Fit a structure with fewer of them, such as 'higher_order'."
        check_limit(self.n_parameters_, MAX_PARAMETERS, "parameters for standard errors", remedy)
        gates, errors = self._gates(), self.guess_slip_.ravel()
        information = uncertainty.cross_products(
            patterns, gates, errors, self._class_proportions(), self._differentiate
        )
        jacobian = self._classes(self._structure()).jacobian()
        spreads = np.sqrt(uncertainty.variances(information, gates, errors, jacobian))
        estimates, index = np.append(errors, self.structure_parameters_), self._parameter_index()
        bounds = estimates + np.outer([-1, 1], ndtri((1 + level) / 2) * spreads)
        shares = ~index.get_level_values(0).isin(["slope", "intercept"])
        bounds[:, shares] = uncertainty.score_intervals(estimates[shares], spreads[shares], level)
        return self._estimate_table(spreads, bounds)

    @abstractmethod
    def _read(self, X: Table) -> Responses:
        """Check the options and the Q-matrix, set `q_`, and match X to it."""

    @abstractmethod
    def _gates(self, order: Integers | slice = slice(None)) -> Gates:
        """The measurement model, with the items in this order."""

    def _pairs(self) -> pd.Index:
        """What each row of `guess_slip_` belongs to."""
        return self.q_.items

    def _idle_pairs(self) -> Booleans:
        """Which pairs belong to an item that nobody answered."""
        return self.unanswered_items_[self._gates().pair_items]

    def _codes(self, scores: Integers) -> Integers:
        return binary_codes(scores)

    def _structure(self) -> AttributeStructure:
        return STRUCTURES[self.structure_](self.profiles_)

    def _profile_structure(self) -> tuple[AttributeStructure, Floats]:
        """The distribution of profiles, and its parameters."""
        return self._structure(), self.structure_parameters_

    def _classes(self, structure: AttributeStructure) -> AttributeStructure | StrategyMixture:
        """The distribution over latent classes that has this one over profiles."""
        return structure

    def _evidence(self, responses: Responses, order: Integers, **known: Any) -> tuple[Any, Gates]:
        """The codes to fit, and the gates that explain them."""
        return self._codes(responses.scores[:, order]), self._gates(order)

    @all_or_nothing
    def _fit(self, X: Table, sample_weight: Floats | None, **known: Any) -> Self:
        responses = self._read(X)
        weights = validate_weights(sample_weight, len(responses.scores))
        warn_of_small_weights(weights)
        if responses.scores.max() <= 1:
            warn_of_constant_items(responses, self.q_)
        self.n_persons_ = count_persons(responses, weights)
        self.n_features_in_ = len(self.q_.items)
        self.profiles_ = next(iter(self._candidates().values())).profiles
        size = max(len(self.q_.items), len(self._pairs())) * len(self.profiles_)
        what = "items (or their steps or strategies) × profiles"
        check_limit(size, MAX_ITEM_CLASSES, what, "Split the test by content area.")
        order = fitting_order(responses, self.q_, weights, allow_unanswered=True)
        self.unanswered_items_ = unanswered_items(responses, weights)
        codes, gates = self._evidence(responses, order, **known)
        pairs = np.argsort(order[gates.pair_items], kind="stable")
        places = np.arange(gates.n_parameters).reshape(-1, 2)[pairs].ravel()

        parameters = self._learn(Patterns(codes, weights), gates, places)
        self.guess_slip_ = parameters[places].reshape(-1, 2)
        self.structure_parameters_ = parameters[len(places) :]
        classes = self._classes(self._structure())
        proportions = classes.proportions(self.structure_parameters_)
        self.class_proportions_ = proportions.reshape(-1, len(self.profiles_)).sum(axis=0)
        if (idle := self._idle_pairs()).any():  # one chance for all classes has no say
            guesses = gates.start(None)[places][::2][idle]
            self.guess_slip_[idle] = np.column_stack([guesses, 1 - guesses])
        self.n_parameters_ = 2 * int((~idle).sum()) + classes.n_parameters
        return self

    def _learn(self, patterns: Patterns, gates: Gates, places: Integers) -> Floats:
        """The estimates under the candidate structure with the lowest Hannan-Quinn criterion.

        `places` gives the order of the gates' parameters in `guess_slip_`.
        """
        # BIC keeps too simple a structure in large samples, and AIC chases noise in small ones.
        # Under 16 persons, the penalty would fall below AIC's.
        fits, price = [], 2 * np.log(np.log(max(self.n_persons_, 16)))
        for name, structure in self._candidates().items():
            solution = self._solve(LatentModel(patterns, gates, self._classes(structure)))
            fits.append((price * structure.n_parameters - 2 * solution.objective, name, solution))
        _, self.structure_, best = min(fits, key=lambda fit: fit[0])
        self.log_likelihood_ = best.objective
        self.converged_, self.n_iter_ = best.converged, best.n_steps
        return best.parameters

    def _candidates(self) -> dict[str, AttributeStructure]:
        if str(self.structure) != "auto":
            return dict([read_structure(self.structure, self.q_)])
        size = len(self.q_.attributes)
        built = {name: STRUCTURES[name](all_profiles(size)) for name in AUTOMATIC_STRUCTURES}
        return {name: one for name, one in built.items() if size >= one.fewest_attributes}

    def _structural_names(self) -> list[tuple[str, Any]]:
        return self._structure().names(self.q_.attributes)

    def _parameter_index(self) -> pd.MultiIndex:
        """The kind and the owner of each guess and slip, and then of each structural parameter."""
        pairs = self._pairs()
        owners = pairs if pairs.nlevels > 1 else [(owner,) for owner in pairs]
        rows = [(kind, *owner) for owner in owners for kind in ("guess", "slip")]
        rows += [(*name, *[""] * (pairs.nlevels - 1)) for name in self._structural_names()]
        return pd.MultiIndex.from_tuples(rows, names=["parameter", "of", *pairs.names[1:]])

    def _estimate_table(self, spreads: Floats, bounds: Floats) -> pd.DataFrame:
        estimates = np.append(self.guess_slip_, self.structure_parameters_)
        values = np.column_stack([estimates, spreads, *bounds])
        values[np.flatnonzero(self._idle_pairs().repeat(2))] = np.nan
        columns = ["estimate", "standard_error", "lower", "upper"]
        return pd.DataFrame(values, self._parameter_index(), columns)

    def _class_blocks(self, responses: Responses) -> Iterator[tuple[slice, Floats, Floats]]:
        """As `_posterior_blocks`, with a posterior of shape (person, strategy, profile)."""
        factors = self._gates().factors(self.guess_slip_.ravel())
        priors = self._class_proportions()[None]
        blocks = posterior_blocks(self._codes(responses.scores), factors, priors)
        for rows, posterior, log_likelihoods in blocks:
            yield rows, posterior.reshape(len(posterior), -1, len(self.profiles_)), log_likelihoods

    def _posterior_blocks(
        self, responses: Responses, administered: Table | None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        for rows, posterior, log_likelihoods in self._class_blocks(responses):
            yield rows, posterior.sum(axis=1), log_likelihoods

    def _score_chances(self) -> tuple[Floats, Floats]:
        return self._gates().factors(self.guess_slip_.ravel())[:, :-1], self._class_proportions()

    def _score_jacobian(self) -> csr_array:
        """The derivative of the expected score by (item and class, guess or slip)."""
        return uncertainty.expected_score_jacobian(self._gates(), self.guess_slip_.ravel())

    def _class_proportions(self) -> Floats:
        """The share of each class: a profile, or in a mixture a strategy and a profile."""
        return self._classes(self._structure()).proportions(self.structure_parameters_)

    def _differentiate(self, by_class: Floats) -> Floats:
        """Turn derivatives by each class's share (last axis) into ones by structural parameter."""
        return self._classes(self._structure()).differentiate(self.structure_parameters_, by_class)
