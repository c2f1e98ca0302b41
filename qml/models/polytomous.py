"""DINA for items scored 0, 1, 2, ..."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import require_choice, require_number
from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.limits import MAX_SCORE
from qml.data.names import listing, shown
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import ResponseData, name_items
from qml.data.scales import on_whole_points
from qml.engine.measurement.dina import CumulativeDINA, DINAItems
from qml.engine.measurement.item_set import shares_lacking
from qml.engine.measurement.scoring import SequentialScoring
from qml.engine.order import Order
from qml.errors import InputError
from qml.models.guess_slip import GuessSlipModel
from qml.models.options import find_indices
from qml.models.profile_posterior import Specification
from qml.models.q_layouts import has_steps, step_numbers, validate_steps, within_items

FORMS = {"sequential": DINAItems, "cumulative": CumulativeDINA}


class PolytomousDINA(GuessSlipModel):
    """DINA with a guess and a slip for each step from one score to the next, fitted by EM.

    With S_h the probability of passing step h once it is reached, which is DINA's::

        P(X = c) = (1 - S_(c+1)) prod(S_h, h <= c)

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
        In the sequential form it may instead have a row for each step, in a DataFrame whose index
        has the two levels item and step (1, 2, ...).
    form : {"sequential", "cumulative"}
        Whether a step's probability is that of passing it once reached (Ma & de la Torre, 2016), or
        that of scoring at least so high (Tu et al., 2010). With a row of `q` for each item, the two
        are one model in different parameters.
    max_score : int or mapping from item to int, optional
        A number is the highest valid score in the test, and a mapping gives items' own highest
        scores. Where it is not given, an item's is the highest in the data; if the data then skip
        a score, they are refused, because a code such as 9 would pass for one.
    structure : str, or list of pairs (prerequisite, attribute)
        As in `GDINA`.
    n_init, tol, max_iter, random_state
        As in `GDINA`.
    missing : {"ignore", "auto", "informative"}
    prior : pair of floats, optional
    diagnosis : {"auto", "posterior", "plug_in"}
    weight_kind : {"sampling", "counts"}
        All as in `GDINA`, except that missing responses are ignored by default.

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

    References
    ----------
    Ma, W., & de la Torre, J. (2016). A sequential cognitive diagnosis model for polytomous
    responses. British Journal of Mathematical and Statistical Psychology, 69, 253-275.

    Examples
    --------
    >>> import qml
    >>> q = qml.simulate(n_attributes=3, n_items=12).q_matrix
    >>> model = qml.PolytomousDINA(q).fit(qml.simulate_polytomous(q, max_score=2).responses)
    >>> model.score_probabilities_.shape  # items, scores, profiles
    (12, 3, 8)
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
        missing: str = "ignore",
        prior: tuple[float, float] | None = None,
        diagnosis: str = "auto",
        weight_kind: str = "sampling",
    ) -> None:
        self.q = q
        self.form = form
        self.max_score = max_score
        self.structure = structure
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.missing = missing
        self.prior = prior
        self.diagnosis = diagnosis
        self.weight_kind = weight_kind

    @property
    def score_probabilities_(self) -> Floats:
        """The probability of each score, of shape (n_items, highest score + 1, n_profiles)."""
        return self._listed().category_probabilities

    def _read(self, X: Table, sample_weight: Any, administered: Table | None) -> ResponseData:
        require_choice("form", self.form, FORMS)
        self.form_ = self.form
        if has_steps(self.q):
            if self.form != "sequential":
                raise InputError("A Q-matrix with a row for each step needs form='sequential'.")
            self.q_, self.step_q_, self.max_scores_ = validate_steps(self.q)
            top = self.max_scores_.max()
            data = self._match(X, sample_weight, administered, max_score=top)
        else:
            self.q_ = name_items(validate_q_matrix(self.q), X)
            ceiling, declared = _declared_scores(self.max_score, self.q_.items)
            top = ceiling or MAX_SCORE
            data = self._match(X, sample_weight, administered, max_score=top)
            data = on_whole_points(data)
            if not ceiling:
                _refuse_skipped_scores(data.scores, self.q_.items, np.flatnonzero(declared == 0))
            self.max_scores_ = np.where(declared, declared, data.scores.max(axis=0).clip(1))
            self.step_q_ = self.q_.entries.repeat(self.max_scores_, axis=0)
        return on_whole_points(data, self.max_scores_)

    def _measurement_in(self, order: Order, profiles: Integers) -> DINAItems:
        lacking = shares_lacking(order.by_step(self.max_scores_).of_q(self.step_q_), profiles)
        scoring = SequentialScoring(self.max_scores_[order.items])
        return FORMS[self.form_](lacking, self.prior_, scoring)

    def _specification(self) -> Specification:
        return Specification(self.structure_, constraints=("steps", self.step_q_.tolist()))

    def _count_steps(self) -> int:
        return len(self.step_q_)

    def _pseudo_items(self) -> pd.Index:
        return within_items(self.q_.items, self.max_scores_, step_numbers(self.max_scores_), "step")


def _declared_scores(max_score: Any, items: pd.Index) -> tuple[int, Integers]:
    """The highest score of the test and that of each item, with 0 where none is declared."""
    declared = np.zeros(len(items), dtype=int)
    if max_score is None:
        return 0, declared
    if not isinstance(max_score, Mapping | pd.Series):
        return _highest_score(max_score), declared
    given = dict(max_score.items())
    indices = find_indices(given, items, "max_score", "item")
    declared[indices] = [_highest_score(score) for score in given.values()]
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
