"""What all diagnosis models share: restarts, and turning posteriors into output."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qml.arguments import make_generator, require_number
from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.q_matrix import QMatrix
from qml.data.responses import Responses, align_mask, align_responses
from qml.engine.em import Check, Problem, Solution, run_starts
from qml.engine.structures import AttributeStructure, HigherOrder
from qml.errors import InputError
from qml.models.fitting import validate_weights
from qml.profiles import most_probable, profile_labels

MAX_ITEM_CLASSES = 2**24

# n_init="auto" tries so many starts, unless each step has more profiles than this to weigh.
_AUTO_STARTS, _MOST_PROFILES_TO_RESTART = 6, 1024


class DiagnosisModel(BaseEstimator, ABC):
    """A model with a posterior over attribute profiles.

    A subclass's `fit` sets `q_` and `profiles_`, and its `_posterior_blocks` gives the posterior.
    A person with no answers gets NaN in every output.
    """

    n_init: int | str
    tol: float
    max_iter: int
    random_state: Any
    q_: QMatrix
    profiles_: Integers

    def predict_proba(self, X: Table, *, administered: Table | None = None) -> Table:
        """The chance that each person has mastered each attribute (person × attribute)."""
        return self._summarize(X, administered, self._mastery, self._attributes())

    def predict(self, X: Table, *, administered: Table | None = None) -> Table:
        """1 where mastery is more likely than not, else 0 (person × attribute)."""
        return self._summarize(
            X, administered, lambda posterior: self._mastery(posterior) > 0.5, self._attributes()
        )

    def predict_profile_proba(self, X: Table, *, administered: Table | None = None) -> Table:
        """The chance of each whole profile (person × profile)."""
        check_is_fitted(self)
        return self._summarize(X, administered, np.asarray, profile_labels(self.profiles_))

    def predict_profile(self, X: Table, *, administered: Table | None = None) -> Table:
        """The most probable whole profile (person × attribute); of equals, the first in order."""

        def best(posterior: Floats) -> Integers:
            return self.profiles_[most_probable(posterior)[0]]

        return self._summarize(X, administered, best, self._attributes())

    def predict_ability(self, X: Table, *, administered: Table | None = None) -> Table:
        """Under a higher-order structure, each person's mean ability and its standard error."""
        check_is_fitted(self)
        structure, parameters = self._profile_structure()
        if not isinstance(structure, HigherOrder):
            raise InputError("Only a model fitted with structure='higher_order' has abilities.")
        moments = structure.abilities(parameters)

        def ability(posterior: Floats) -> Floats:
            mean, square = (posterior @ moments).T
            return np.column_stack([mean, np.sqrt(square - mean**2)])

        return self._summarize(X, administered, ability, ["ability", "standard_error"])

    def score_samples(self, X: Table) -> Floats:
        """Each person's log-likelihood for the answers that they gave."""
        blocks = self._posterior_blocks(self._align(X), None)
        return np.concatenate([log_likelihoods for _, _, log_likelihoods in blocks])

    def score(self, X: Table, y: None = None, sample_weight: Floats | None = None) -> float:
        """The mean log-likelihood of a person."""
        log_likelihoods = self.score_samples(X)
        weights = validate_weights(sample_weight, len(log_likelihoods))
        return float(np.average(log_likelihoods, weights=weights))

    def sample(self, n_persons: int = 1000, random_state: Any = 0) -> tuple[Table, Table]:
        """Simulate new persons from the fitted model.

        Returns
        -------
        responses : person × item, without gaps
        profiles : person × attribute
            Both are DataFrames if the items have names, and otherwise arrays.
        """
        check_is_fitted(self)
        require_number("n_persons", n_persons, Integral, 1)
        check_limit(n_persons * len(self.q_.items), MAX_CELLS, "cells (persons × items)")
        generator = make_generator(random_state)
        chances, proportions = self._score_chances()
        classes = generator.choice(len(proportions), n_persons, p=proportions / proportions.sum())
        scores = np.empty((n_persons, len(chances)), np.int64, order="F")
        for item, at_most in enumerate(chances[:, :-1].cumsum(axis=1)):
            scores[:, item] = (generator.random(n_persons) >= at_most[:, classes]).sum(axis=0)
        # A mixture lists the profiles once for each of its strategies.
        profiles = self.profiles_[classes % len(self.profiles_)].astype(np.int64)
        if not self.q_.named:
            return scores, profiles
        persons = pd.RangeIndex(1, n_persons + 1, name="person")
        return (
            pd.DataFrame(scores, persons, self.q_.items, copy=False),
            pd.DataFrame(profiles, persons, self.q_.attributes, copy=False),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _posterior_blocks(
        self, responses: Responses, administered: Table | None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield blocks of persons: their slice, posterior over `profiles_`, and log-likelihood."""

    @abstractmethod
    def _score_chances(self) -> tuple[Floats, Floats]:
        """The chance of each score (item, score, class), and the share of each class."""

    @abstractmethod
    def _profile_structure(self) -> tuple[AttributeStructure, Floats]:
        """The distribution of profiles, and its parameters."""

    def _align(self, X: Table) -> Responses:
        check_is_fitted(self)
        return self._align_up_to(X, 1)

    def _align_up_to(self, X: Table, max_score: int) -> Responses:
        # The model of an analysis carries its cleaning, which may have set items aside.
        kept = self.cleaner_.kept_items_ if hasattr(self, "cleaner_") else None
        return align_responses(X, self.q_, max_score=max_score, kept=kept)

    def _attributes(self) -> Sequence[Any]:
        check_is_fitted(self)
        return self.q_.attributes

    def _mastery(self, posterior: Floats) -> Floats:
        return np.minimum(posterior @ self.profiles_.astype(float), 1)

    def _summarize(
        self,
        X: Table,
        administered: Table | None,
        summary: Callable[[Floats], Floats],
        columns: Sequence[Any],
    ) -> Table:
        """One row for each person from their posterior, without holding all the posteriors."""
        responses = self._align(X)
        administered = align_mask(administered, X, responses)
        values = np.concatenate(
            [summary(block) for _, block, _ in self._posterior_blocks(responses, administered)]
        )
        silent = (responses.scores == MISSING).all(axis=1)
        if silent.any():
            values = np.where(silent[:, None], np.nan, values)
        return responses.label(values if values.dtype.kind == "f" else values.astype(int), columns)

    def _solve(self, problem: Problem, acceptable: Check | None = None) -> Solution:
        """Run EM from every start, record how the best run ended, and warn if it was cut short."""
        n_init: Any = self.n_init
        if is_auto := isinstance(n_init, str) and n_init == "auto":
            n_init = _AUTO_STARTS if len(self.profiles_) <= _MOST_PROFILES_TO_RESTART else 1
        require_number("n_init", n_init, Integral, 1)
        require_number("max_iter", self.max_iter, Integral, 1)
        require_number("tol", self.tol, Real, 0)
        generator = make_generator(self.random_state)
        solution = run_starts(
            problem, n_init, self.tol, self.max_iter, generator, acceptable, stop_early=is_auto
        )
        self.converged_, self.n_iter_ = solution.converged, solution.n_steps
        if not solution.converged:
            warnings.warn(
                f"EM stopped at max_iter={self.max_iter} before its steps fell below "
                f"tol={self.tol}. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return solution
