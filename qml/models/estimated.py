"""What a fitted diagnosis model holds, and its views: the posterior, and tables of estimates."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from qml.arguments import require_share
from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.groups import Groups, GroupShifts
from qml.data.own_sample import OwnSample
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.data.scales import Scale
from qml.engine.averaging import Draws
from qml.engine.information import Information
from qml.engine.measurement.item_set import ItemSet
from qml.engine.order import Order
from qml.engine.structures import STRUCTURES, AttributeStructure
from qml.engine.structures.mixture import StrategyMixture
from qml.models.diagnosis import explain
from qml.models.estimates import Estimates, ParameterTables
from qml.models.intervals import Spread, from_information, wald_interval
from qml.models.posterior import Posterior
from qml.models.predictions import Predictions
from qml.models.profile_posterior import ProfilePosterior, Skips, Specification


class EstimatedModel(Predictions):
    """A measurement model under an attribute structure, once `DiagnosisModel` has fitted it."""

    weight_kind: str
    q_: QMatrix
    profiles_: Integers
    item_probabilities_: list[Floats]
    structure_: str
    structure_parameters_: Floats
    unanswered_items_: Booleans
    n_persons_: float
    n_parameters_: int
    log_likelihood_: float
    prior_: tuple[float, float] | None
    diagnosis_: str
    _why: str
    missing_: str
    skip_log_odds_: Any
    design_: Any
    cleaner_: Any = None
    _draws: Draws | Callable[[], Draws] | None
    _group_shifts: GroupShifts | Callable[[], GroupShifts] | None = None
    _own_sample: OwnSample | None = None
    groups_: Groups | None = None
    retagged_: Booleans | None = None
    scale_: Scale | None = None

    _interval = staticmethod(wald_interval)
    _pseudo_item = "item"

    @property
    def fitted_(self) -> Posterior:
        return self._listed()

    @property
    def group_mastery_(self) -> pd.DataFrame:
        """The rates (group × attribute) that `predict_proba` takes as each group's prior.

        Those of small groups are shrunk. To report or compare groups, use `qml.mastery_rates`.
        """
        rates, labels = self.fitted_.group_rates, cast(Groups, self.groups_).labels
        return pd.DataFrame(rates, labels.rename("group"), self.q_.attributes)

    @property
    def class_item_probabilities_(self) -> Floats:
        """The probability of a right answer, or the expected share of points (item, profile)."""
        return self.fitted_.over_profiles("profiles").expected_shares

    @property
    def item_parameters_(self) -> pd.DataFrame:
        """Each guess and slip, and the discrimination ``1 - slip - guess``."""
        fitted = self._listed()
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
        check_is_fitted(self)
        return explain(self.diagnosis_ == "posterior", self._why)

    def for_refit(self, **changes: Any) -> Self:
        """An unfitted copy that keeps what this fit chose for each item, with these `changes`."""
        return clone(self).set_params(**changes)

    def refitted(self, data: ResponseData) -> Posterior:
        return self.for_refit(missing="ignore").fit(data).fitted_

    def __getstate__(self) -> dict[str, Any]:
        """With the draws, in place of the answers that they would be sampled from."""
        state = dict(super().__getstate__())
        for name in ("_draws", "_group_shifts"):
            if callable(state.get(name)):
                state[name] = state[name]()
        return state

    # What a subclass supplies.

    @abstractmethod
    def _measurement_in(self, order: Order, profiles: Integers) -> ItemSet:
        """The measurement model in this `order`, which the `profiles` already have."""

    @abstractmethod
    def _specification(self) -> Specification:
        """What decides whether this model is nested in another."""

    def _pseudo_items(self) -> pd.Index:
        """What each row of `item_parameters_` belongs to."""
        return self.q_.items

    def _mixed_strategies(self) -> Sequence[Any]:
        """The strategies that persons keep to, each with classes of its own."""
        return ()

    def _has_prior(self) -> bool:
        return self.prior_ is not None

    # The parts of the views.

    def _shared(self) -> dict[str, Any]:
        """The fields that every `Posterior` has."""
        if not hasattr(self, "converged_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return {
            "q": self.q_,
            "n_persons": self.n_persons_,
            "scale": self.scale_,
            "kept": None if self.cleaner_ is None else self.cleaner_.kept_items_,
            "weight_kind": self.weight_kind,
            "own_sample": self._own_sample,
            "groups": self.groups_,
            "retagged": self.retagged_,
        }

    def _listed(self) -> ProfilePosterior:
        shared = self._shared()
        skips = None
        if self.missing_ == "informative":
            skips = Skips(self.skip_log_odds_, self.design_)
        probabilities = np.concatenate(self.item_probabilities_)
        # Nobody is in a class that prerequisites rule out, so any probability will do for it.
        probabilities[np.isnan(probabilities)] = 0.5
        return ProfilePosterior(
            **shared,
            items=self._measurement(),
            probabilities=probabilities,
            structure=self._classes(self.structure_, self.profiles_),
            structural=self.structure_parameters_,
            n_parameters=self.n_parameters_ - (self.groups_.n_parameters if self.groups_ else 0),
            log_likelihood=self.log_likelihood_,
            specification=self._specification(),
            has_prior=self._has_prior(),
            skips=skips,
            draws=_on_demand(getattr(self, "_draws", None)),
            strategies=self._mixed_strategies(),
            group_shifts=_on_demand(self._group_shifts),
        )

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
        fitted = self.fitted_.over_profiles("standard errors")
        data = fitted.as_in_fit(fitted.match(X, sample_weight), groups=False)
        spreads = from_information(fitted, data, information)
        return self._tabulate(fitted, spreads, level)

    def _tabulate(self, fitted: ProfilePosterior, spreads: list[Spread], level: float) -> Estimates:
        owners = self._pseudo_items()
        labels = owners, tuple(owners.names) if owners.nlevels > 1 else (self._pseudo_item,)
        return Estimates(fitted, *labels, spreads, level, self._interval)


def _on_demand(value: Any) -> Callable[[], Any] | None:
    """What gives a value that a fit works out when first asked, and that a saved model holds."""
    return value if value is None or callable(value) else lambda: value
