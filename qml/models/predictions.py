"""What every fitted diagnosis model says of persons."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from qml.arguments import make_generator, require_number
from qml.arrays import Floats, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.response_data import ResponseData
from qml.estimator import Estimator
from qml.models.fitting import warn
from qml.models.posterior import Posterior
from qml.profiles import most_probable, profile_labels


class Predictions(TransformerMixin, Estimator, ABC):
    """The methods of a fitted model that take responses.

    `X` and `administered` are as for `fit`, but may hold new persons. Labelled input gives labelled
    output. A person with no answers gets NaN, and nobody's result depends on the others in X.
    """

    @property
    @abstractmethod
    def fitted_(self) -> Posterior:
        """The posterior that every result of this model is read from."""

    def predict_proba(
        self, X: Table, *, administered: Table | None = None, groups: Any = None
    ) -> Table:
        """The posterior probability that each person has mastered each attribute.

        Parameters
        ----------
        X : DataFrame or array of shape (n_persons, n_items)
        administered : bool table of shape (n_persons, n_items), optional
        groups : array-like of shape (n_persons,), optional
            After a fit with groups, take each person's own as the prior. By default, the same
            answers get the same diagnosis in every group.

        Returns
        -------
        DataFrame or array of shape (n_persons, n_attributes)
            NaN for a person with no answers.
        """
        fitted = self.fitted_
        data = fitted.match(X, administered=administered, groups=groups)
        mastery = fitted.mastery(data) if groups is None else fitted.mastery_in_groups(data)
        return data.label(mastery, fitted.q.attributes)

    def predict(self, X: Table, *, administered: Table | None = None, groups: Any = None) -> Table:
        """1 where `predict_proba` is above one half, else 0 (person × attribute)."""
        fitted = self.fitted_
        data = fitted.match(X, administered=administered, groups=groups)
        mastery = fitted.mastery(data) if groups is None else fitted.mastery_in_groups(data)
        decisions = (mastery > 0.5).astype(int)
        if not data.answered.all():
            decisions = np.where(data.answered[:, None], decisions, np.nan)
        return data.label(decisions, fitted.q.attributes)

    def transform(self, X: Table) -> Table:
        """`predict_proba`, so that mastery can feed the next step of a Pipeline."""
        return self.predict_proba(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The attributes, which are the columns of `transform`."""
        return self.fitted_.q.attributes.to_numpy(dtype=object)

    def predict_responses(self, X: Table, *, administered: Table | None = None) -> Table:
        """Each person's probability of a right answer on every item, given all their answers.

        With partial credit, it is the expected share of the item's points.

        Returns
        -------
        DataFrame or array of shape (n_persons, n_items)
            In the Q-matrix's order. NaN for a person with no answers.
        """
        fitted = self.fitted_
        data = fitted.match(X, administered=administered)
        check_limit(len(data) * len(data.items), MAX_CELLS, "predictions", "Pass fewer persons.")
        return data.label(fitted.predicted_shares(data), fitted.q.items)

    def predict_profile_proba(self, X: Table, *, administered: Table | None = None) -> Table:
        """The posterior probability of each whole profile (person × profile)."""
        fitted = self.fitted_.over_profiles("profiles")
        data = fitted.match(X, administered=administered)
        values = fitted.summarize(data, lambda posterior: posterior.by_profile)
        return data.label(values, profile_labels(fitted.profiles))

    def predict_profile(self, X: Table, *, administered: Table | None = None) -> Table:
        """The most probable whole profile (person × attribute); of equals, the first in order."""
        fitted = self.fitted_.over_profiles("profiles")
        data, profiles = fitted.match(X, administered=administered), fitted.profiles.astype(int)
        best = fitted.summarize(data, lambda block: profiles[most_probable(block.by_profile)[0]])
        return data.label(best, fitted.q.attributes)

    def predict_ability(self, X: Table, *, administered: Table | None = None) -> Table:
        """Under a higher-order structure, each person's mean ability and its standard error."""
        fitted = self.fitted_
        data = fitted.match(X, administered=administered)
        mean, square = fitted.abilities(data).T
        columns = np.column_stack([mean, np.sqrt((square - mean**2).clip(0))])
        return data.label(columns, ["ability", "standard_error"])

    def score_samples(self, X: Table, *, groups: Any = None) -> Floats:
        """Each person's log-likelihood for the answers that they gave, in their group if given."""
        fitted = self.fitted_
        return fitted.log_likelihoods(fitted.match(X, groups=groups))

    def score(
        self, X: Table, y: None = None, sample_weight: Floats | None = None, *, groups: Any = None
    ) -> float:
        """The mean of `score_samples`. After an imputer, use `qml.held_out_score`."""
        if getattr(X, "attrs", {}).get("imputed"):
            warn(
                "This score counts imputed cells as answers, and so rewards filling fewer. Tune an "
                "imputer with scoring=qml.held_out_score."
            )
        fitted = self.fitted_
        data = fitted.match(X, sample_weight, groups=groups)
        return float(np.average(fitted.log_likelihoods(data), weights=data.weights))

    def sample(self, n_persons: int = 1000, random_state: Any = 0) -> tuple[Table, Table]:
        """Simulate new persons from the fitted model.

        Parameters
        ----------
        n_persons : int
        random_state : int or None

        Returns
        -------
        responses : person × item, with none missing
        profiles : person × attribute
            Both are DataFrames if the items have names, and otherwise arrays.
        """
        fitted = self.fitted_
        q = fitted.q
        require_number("n_persons", n_persons, Integral, 1)
        check_limit(n_persons * len(q.items), MAX_CELLS, "cells (persons × items)")
        scores, profiles = (
            part.astype(np.int64) for part in fitted.sample(n_persons, make_generator(random_state))
        )
        if fitted.scale is not None:
            scores = fitted.points[np.arange(len(q.items)), scores]
        if not q.named:
            return scores, profiles
        persons = pd.RangeIndex(1, n_persons + 1, name="person")
        return (
            pd.DataFrame(scores, persons, q.items, copy=False),
            pd.DataFrame(profiles, persons, q.attributes, copy=False),
        )

    @abstractmethod
    def refitted(self, data: ResponseData) -> Posterior:
        """The posterior of this model, fitted to other answers with their gaps ignored."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
