"""What every fitted diagnosis model says of persons."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import make_generator, require_number
from qml.arrays import Floats, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.errors import InputError
from qml.models.fitted import FittedModel
from qml.models.fitting import warn
from qml.profiles import most_probable, profile_labels


class Predictions(ABC):
    """The methods of a fitted model that take responses.

    `X` and `administered` are as for `fit`, but may hold new persons. Labelled input gives labelled
    output. A person with no answers gets NaN, and nobody's result depends on the others in X.
    """

    @property
    @abstractmethod
    def fitted_(self) -> FittedModel:
        """The fitted model as the diagnostics see it."""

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

    def predict_profile_proba(self, X: Table, *, administered: Table | None = None) -> Table:
        """The posterior probability of each whole profile (person × profile)."""
        fitted = self.fitted_
        data = fitted.match(X, administered=administered)
        values = fitted.summarize(data, lambda posterior: posterior.by_profile)
        return data.label(values, profile_labels(fitted.profiles))

    def predict_profile(self, X: Table, *, administered: Table | None = None) -> Table:
        """The most probable whole profile (person × attribute); of equals, the first in order."""
        fitted = self.fitted_
        data, profiles = fitted.match(X, administered=administered), fitted.profiles.astype(int)
        best = fitted.summarize(data, lambda block: profiles[most_probable(block.by_profile)[0]])
        return data.label(best, fitted.q.attributes)

    def predict_ability(self, X: Table, *, administered: Table | None = None) -> Table:
        """Under a higher-order structure, each person's mean ability and its standard error."""
        fitted = self.fitted_
        if not fitted.has_ability:
            raise InputError("Only a model fitted with structure='higher_order' has abilities.")
        data = fitted.match(X, administered=administered)
        mean, square = fitted.abilities(data).T
        columns = np.column_stack([mean, np.sqrt((square - mean**2).clip(0))])
        return data.label(columns, ["ability", "standard_error"])

    def score_samples(self, X: Table) -> Floats:
        """Each person's log-likelihood for the answers that they gave."""
        fitted = self.fitted_
        return fitted.log_likelihoods(fitted.match(X))

    def score(self, X: Table, y: None = None, sample_weight: Floats | None = None) -> float:
        """The mean log-likelihood of a person. After an imputer, use `qml.held_out_score`."""
        if getattr(X, "attrs", {}).get("imputed"):
            warn(
                "This score counts imputed cells as answers, and so rewards filling fewer. Tune an "
                "imputer with scoring=qml.held_out_score."
            )
        fitted = self.fitted_
        data = fitted.match(X, sample_weight)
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
        q, proportions = fitted.q, fitted.proportions
        require_number("n_persons", n_persons, Integral, 1)
        check_limit(n_persons * len(q.items), MAX_CELLS, "cells (persons × items)")
        generator = make_generator(random_state)
        classes = generator.choice(len(proportions), n_persons, p=proportions / proportions.sum())
        scores = np.empty((n_persons, len(q.items)), np.int64, order="F")
        for item, at_most in enumerate(fitted.category_probabilities[:, :-1].cumsum(axis=1)):
            scores[:, item] = (generator.random(n_persons) >= at_most[:, classes]).sum(axis=0)
        if fitted.scale is not None:
            scores = fitted.scale.levels[np.arange(len(q.items)), scores]
        # A mixture lists the profiles once for each of its strategies.
        profiles = fitted.profiles[classes % len(fitted.profiles)].astype(np.int64)
        if not q.named:
            return scores, profiles
        persons = pd.RangeIndex(1, n_persons + 1, name="person")
        return (
            pd.DataFrame(scores, persons, q.items, copy=False),
            pd.DataFrame(profiles, persons, q.attributes, copy=False),
        )
