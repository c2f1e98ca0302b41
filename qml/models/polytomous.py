"""DINA for items scored 0, 1, 2, ..."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from qml.arguments import require_choice, require_number
from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.limits import MAX_SCORE
from qml.data.names import listing, shown
from qml.data.q_matrix import validate_q_matrix
from qml.data.responses import Responses, align_responses
from qml.engine.gates.binary import Gates, equipped_classes
from qml.engine.gates.polytomous import CumulativeSteps, SequentialSteps
from qml.errors import InputError
from qml.models.gate_model import GateModel
from qml.models.options import find_places
from qml.models.q_layouts import has_steps, step_numbers, validate_steps, within_items

FORMS = {"sequential": SequentialSteps, "cumulative": CumulativeSteps}


class PolytomousDINA(GateModel):
    """DINA with a guess and a slip for each step from one score to the next, fitted by EM.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
        In the sequential form it may instead have a row for each step, in a DataFrame whose index
        has the two levels item and step (1, 2, ...).
    form : {"sequential", "cumulative"}
        Whether a step's chance is that of passing it once reached (Ma & de la Torre, 2016), or that
        of scoring at least so high (Tu et al., 2010). With a row of `q` for each item, the two
        are one model in different parameters.
    max_score : int or mapping from item to int, optional
        A number is the highest valid score in the test, and a mapping gives items' own highest
        scores. Where it is not given, an item's is the highest in the data; if the data then skip
        a score, they are refused, because a code such as 9 would pass for one.
    structure : str, or list of pairs (prerequisite, attribute)
        As in `NIDA`.
    n_init, tol, max_iter, random_state
        As in `GDINA`.

    Attributes
    ----------
    item_parameters_ : DataFrame
        Indexed by item and step.
    guess_slip_ : array of shape (n_steps, 2)
    max_scores_ : array of shape (n_items,)
    step_q_ : array of shape (n_steps, n_attributes)
    structure_ : str
    structure_parameters_ : array
    log_likelihood_, n_parameters_, n_persons_, converged_, n_iter_, profiles_, class_proportions_
        As in `GDINA`.
    """

    def __init__(
        self,
        q: Table,
        form: str = "sequential",
        max_score: int | Mapping[Any, int] | None = None,
        structure: Any = "saturated",
        n_init: int = 2,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
    ) -> None:
        self.q = q
        self.form = form
        self.max_score = max_score
        self.structure = structure
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    @property
    def score_probabilities_(self) -> Floats:
        """The chance of each score, of shape (n_items, highest score + 1, n_profiles)."""
        check_is_fitted(self)
        return self._score_chances()[0]

    def _read(self, X: Table) -> Responses:
        require_choice("form", self.form, FORMS)
        self.form_ = self.form
        if has_steps(self.q):
            if self.form != "sequential":
                raise InputError("A Q-matrix with a row for each step needs form='sequential'.")
            self.q_, self.step_q_, self.max_scores_ = validate_steps(self.q)
            return self._align(X)
        self.q_ = validate_q_matrix(self.q).named_after(X)
        ceiling, declared = _declared_scores(self.max_score, self.q_.items)
        responses = align_responses(X, self.q_, max_score=ceiling or MAX_SCORE)
        highest = responses.scores.max(axis=0).astype(int)
        if not ceiling:
            _refuse_skipped_scores(responses.scores, self.q_.items, np.flatnonzero(declared == 0))
        self.max_scores_ = np.where(declared, declared, highest.clip(1))
        self.step_q_ = self.q_.entries.repeat(self.max_scores_, axis=0)
        return self._within_scale(responses)

    def _align(self, X: Table) -> Responses:
        check_is_fitted(self)
        return self._within_scale(self._align_up_to(X, self.max_scores_.max()))

    def _within_scale(self, responses: Responses) -> Responses:
        highest = responses.scores.max(axis=0)
        if (too_high := highest > self.max_scores_).any():
            item = too_high.argmax()
            raise InputError(
                f"Item {shown(self.q_.items[item])} is scored 0 to {self.max_scores_[item]}, but "
                f"the responses hold {highest[item]}. If that is a score, fit again with it in "
                "the item's max_score or steps; if a code, declare it in missing_codes."
            )
        return responses

    def _codes(self, scores: Integers) -> Integers:
        return scores + np.int8(self.max_scores_.max() + 1 - MISSING) * (scores == MISSING)

    def _gates(self, order: Integers | slice = slice(None)) -> Gates:
        ranks = np.argsort(np.arange(len(self.max_scores_))[order])
        steps = np.argsort(ranks.repeat(self.max_scores_), kind="stable")
        equipped = equipped_classes(self.step_q_[steps], self.profiles_)
        return FORMS[self.form_](equipped, self.max_scores_[order])

    def _pairs(self) -> pd.Index:
        return within_items(self.q_.items, self.max_scores_, step_numbers(self.max_scores_), "step")


def _declared_scores(max_score: Any, items: pd.Index) -> tuple[int, Integers]:
    """The highest score of the test and that of each item, with 0 where none is declared."""
    declared = np.zeros(len(items), dtype=int)
    if max_score is None:
        return 0, declared
    if not isinstance(max_score, Mapping | pd.Series):
        return _highest_score(max_score), declared
    given = dict(max_score.items())
    places = find_places(given, items, "max_score", "item")
    declared[places] = [_highest_score(score) for score in given.values()]
    return 0, declared


def _highest_score(score: Any) -> int:
    require_number("max_score", score, Integral, 1, MAX_SCORE)
    return int(score)


def _refuse_skipped_scores(scores: Integers, items: pd.Index, undeclared: Integers) -> None:
    for item in undeclared:
        seen = np.flatnonzero(np.bincount(scores[:, item] - MISSING)[1:])
        if len(seen) and seen[-1] > seen.astype(bool).sum():
            raise InputError(
                f"Item {shown(items[item])} has the scores {listing(seen.tolist(), 12)} and none "
                f"between. If {seen[-1]} is a code, say so with missing_codes=[{seen[-1]}] in "
                f"read_responses; if it is a score, with max_score={scores.max()}."
            )
