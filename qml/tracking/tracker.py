"""`qml.MasteryTracker`: what each person knows now, from a practice log."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from qml.arguments import require_number
from qml.arrays import Floats
from qml.errors import InputError
from qml.estimator import Estimator
from qml.models.mastery_levels import read_mastery_levels
from qml.parallel import one_blas_thread, working
from qml.tracking.fitting import TrackerEstimates, TrackerFit, fit_log
from qml.tracking.log import PracticeLog
from qml.tracking.records import Records
from qml.tracking.states import State, answer, beliefs_of, new_state, states_of
from qml.tracking.tags import Tags
from qml.tracking.tracing import Tracing

# The log likelihood by which elapsed time must predict better than the count of answers.
_CLEAR_GAIN = 3.0
# Until a log is this long, it is kept and fitted anew with each day's lines. A posterior from a few
# short days is too far from normal to stand in for them (study tracking.learners).
_KEPT_LINES = 200_000


class MasteryTracker(Estimator):
    """Follows each person's skills through a practice log, in which they learn and forget.

    A *log* is a DataFrame with a line for each answer, and the columns ``user_id``, ``item_id`` and
    ``correct``. Each person's lines are in order of time, unless a column such as ``timestamp``
    gives the order. Items may repeat. A *state* holds one person's part of the same computation as
    plain values, for a service that takes one answer at a time.

    Parameters
    ----------
    q : DataFrame or mapping
        A Q-matrix; a table of pairs with the columns ``item_id`` and ``skill``; or a mapping from
        each item to its skills. The last two suit a large bank.
    mastery_level : "auto", float, or one for each attribute
        The level that counts as mastery, as in `PartialMastery`.
    max_score : number, one for each item, or a mapping from item to number, optional
        The points for a right answer; 1 by default. A score counts as its share of them.

    Attributes
    ----------
    mastery_level_ : Series
    parameters_ : DataFrame (attribute × parameter)
    item_ease_ : DataFrame
        Each item's ``ease`` on the probit scale, and its ``standard_error``.
    uses_time_ : bool
        Whether skills fade with elapsed time, which later answers must then have. `fit` chooses
        that if it predicts better than fading with the number of other answers.
    converged_ : bool
    codes_ : dict
        The codes and key with which `analyze` read its log, for `diagnose` to use again.

    See Also
    --------
    next_items : What to ask next.

    Examples
    --------
    >>> practice = qml.simulate_practice(n_persons=100, n_attributes=2)
    >>> tracker = qml.MasteryTracker(practice.q_matrix).fit(practice.log)
    >>> tracker.predict_level(practice.log).shape
    (100, 2)
    >>> state = tracker.update(tracker.new_state(), "Item1", correct=1)
    >>> list(tracker.read(state)["probability"])
    ['A1', 'A2']
    """

    def __init__(self, q: Any, mastery_level: Any = "auto", max_score: Any = None) -> None:
        self.q = q
        self.mastery_level = mastery_level
        self.max_score = max_score

    @working("Fitting")
    def fit(self, log: pd.DataFrame, y: None = None) -> Self:
        """Learn the items and the course of learning from a log, and keep each person's state."""
        tags = Tags.read(self.q)
        cuts = read_mastery_levels(self.mastery_level, tags.attributes)
        max_scores = read_max_scores(self.max_score, tags)
        lines = _answered(PracticeLog.read(log, tags, max_scores))
        self.codes_: dict[str, Any] = {}
        with one_blas_thread():
            fit, clock = fit_log(lines, tags, TrackerEstimates.prior(tags), Records(), False), None
            if lines.time_kind and (pause := lines.mean_pause()):
                timed = fit_log(lines, tags, TrackerEstimates.prior(tags, pause), Records(), True)
                if timed.log_likelihood > fit.log_likelihood + _CLEAR_GAIN:
                    fit, clock = timed, lines.time_kind
        return self._finish(
            Tracing(tags, fit.estimates, Records(), max_scores, clock, cuts), fit, lines, True
        )

    @working("Fitting")
    def partial_fit(self, log: pd.DataFrame, y: None = None) -> Self:
        """Go on with the next day's lines alone. Known persons continue from their states."""
        if not self.__sklearn_is_fitted__():
            return self.fit(log)
        before = self.tracing_
        if not len(lines := before.read(log, resume=True).answered()):
            return self
        is_timed, prior = before.clock is not None, before.estimates
        if is_whole := before.history is not None:
            lines, before = before.history.then(lines), replace(before, records=Records())
            prior = TrackerEstimates.prior(before.tags, lines.mean_pause() if is_timed else 1)
        with one_blas_thread():
            fit = fit_log(lines, before.tags, prior, before.records, is_timed)
        cuts = read_mastery_levels(self.mastery_level, before.tags.attributes)
        return self._finish(
            replace(before, estimates=fit.estimates, cuts=cuts), fit, lines, is_whole
        )

    def add_items(self, q: Any, max_score: Any = None) -> Self:
        """Take new items, given as to the constructor. Each starts from the ease of its skills."""
        before, more = self.tracing_, Tags.read(q)
        tags, n_known = before.tags.extended(more), len(before.tags.items)
        max_scores = np.empty(len(tags.items))
        if max_score is None and isinstance(self.max_score, Real):
            max_score = self.max_score
        max_scores[tags.find(more.items.tolist())] = read_max_scores(max_score, more)
        max_scores[:n_known] = before.max_scores
        estimates = before.estimates.with_items(len(tags.items))
        return self._keep(replace(before, tags=tags, estimates=estimates, max_scores=max_scores))

    def drop_persons(self) -> Self:
        """Discard the persons' IDs, states and answers, as before sharing the model."""
        return self._keep(replace(self.tracing_, records=Records(), history=None))

    def predict_log(self, log: pd.DataFrame, *, resume: bool = False) -> pd.Series:
        """The share of the points that each line expects, from that person's earlier lines only.

        A line without a score is predicted too. With `resume`, the persons of the fit continue
        from their states; otherwise everybody starts from the population.
        """
        tracing = self.tracing_
        lines, predicted = tracing.read(log, resume), np.empty(len(log))
        predicted[lines.rows] = tracing.follow(lines, tracing.records if resume else Records())[1]
        return pd.Series(predicted, log.index, name="probability")

    def predict_proba(self, log: pd.DataFrame | None = None) -> pd.DataFrame:
        """The probability of mastery (person × attribute), as of each person's last answer.

        Without a log, it is that of the persons in the fit. A skill that a person has not
        practised is inferred from their other skills.
        """
        tracing = self.tracing_
        records = _records(tracing, log)
        return _table(tracing.mastery(tracing.beliefs(records)), records, tracing)

    def predict_level(self, log: pd.DataFrame | None = None) -> pd.DataFrame:
        """The share of each skill's points that each person would get, as for `predict_proba`."""
        tracing = self.tracing_
        records = _records(tracing, log)
        levels = tracing.scale.expected(tracing.beliefs(records), slice(None))
        return _table(levels, records, tracing)

    def predict(self, log: pd.DataFrame | None = None) -> pd.DataFrame:
        """1 where `predict_proba` is above a half, and else 0. NaN for a person with no answers."""
        probabilities = self.predict_proba(log)
        return (probabilities > 0.5).astype(int).mask(probabilities.isna())

    def transform(self, log: pd.DataFrame | None = None) -> pd.DataFrame:
        """As `predict_proba`."""
        return self.predict_proba(log)

    def new_state(self) -> State:
        """The state of a new person, who starts from the population."""
        return new_state(self.tracing_)

    def states(self, log: pd.DataFrame | None = None) -> dict[Hashable, State]:
        """Each person's state after this log, or else after those of the fit."""
        tracing = self.tracing_
        return states_of(_records(tracing, log), tracing)

    def update(
        self, state: State, item: Hashable, correct: float | None, time: Any = None
    ) -> State:
        """A new state, after one more answer. Neither `state` nor the tracker is changed."""
        return answer(self.tracing_, state, item, correct, time)[0]

    def predict_answer(self, state: State, item: Hashable, time: Any = None) -> float:
        """The share of this item's points that the person expects, as in `predict_log`."""
        return answer(self.tracing_, state, item, None, time)[1]

    def read(self, state: State) -> dict[str, dict[Hashable, float]]:
        """The ``probability`` of mastery and the ``level``, each by attribute, as plain values."""
        tracing = self.tracing_
        beliefs, names = beliefs_of(tracing, state), tracing.tags.attributes.tolist()
        mastery, levels = tracing.mastery(beliefs), tracing.scale.expected(beliefs, slice(None))
        return {
            "probability": dict(zip(names, mastery.tolist(), strict=True)),
            "level": dict(zip(names, levels.tolist(), strict=True)),
        }

    @cached_property
    def tracing_(self) -> Tracing:
        """All that was fitted, as one value. A later fit replaces it whole."""
        check_is_fitted(self)
        return Tracing.restore(self._stored)

    @property
    def mastery_level_(self) -> pd.Series:
        return pd.Series(self.tracing_.cuts, self.tracing_.tags.attributes, name="mastery_level")

    @property
    def parameters_(self) -> pd.DataFrame:
        tracing = self.tracing_
        table = pd.DataFrame(tracing.estimates.parameters, tracing.tags.attributes)
        return table.assign(ease=table["ease"] + tracing.estimates.skill_ease)

    @property
    def item_ease_(self) -> pd.DataFrame:
        tracing = self.tracing_
        ease, variance = tracing.ease[0] + tracing.estimates.parameters["ease"][0], tracing.ease[1]
        return pd.DataFrame({"ease": ease, "standard_error": variance**0.5}, tracing.tags.items)

    @property
    def uses_time_(self) -> bool:
        return self.tracing_.clock is not None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stored")

    def _finish(
        self, tracing: Tracing, fit: TrackerFit, lines: PracticeLog, is_whole: bool
    ) -> Self:
        """Bring the persons up to date, and find the cuts that were left to the tracker."""
        records, _ = tracing.follow(lines, tracing.records)
        natural = tracing.scale.natural_cuts(records, fit.estimates.parameters)
        cuts = np.where(np.isnan(tracing.cuts), natural, tracing.cuts)
        self.converged_ = fit.converged
        if not fit.converged:
            message = "The tracker's parameters had not settled when the fit stopped."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        history = lines if is_whole and len(lines) < _KEPT_LINES else None
        return self._keep(replace(tracing, records=records, cuts=cuts, history=history))

    def _keep(self, tracing: Tracing) -> Self:
        self._stored, self.tracing_ = tracing.stored(), tracing
        return self


def read_max_scores(max_score: Any, tags: Tags) -> Floats:
    """Each item's points: from one number, one for each item, or those of some items by name."""
    scores, items = np.ones(len(tags.items)), np.arange(len(tags.items))
    if isinstance(max_score, Mapping | pd.Series):
        named = dict(max_score.items())
        items, max_score = tags.find(list(named)), list(named.values())
    given = np.ravel(1 if max_score is None else max_score).tolist()
    if len(given) not in (1, len(items)):
        raise InputError(f"max_score has {len(given)} values for {len(items)} items.")
    for score in set(given):
        require_number("max_score", score, Real, 0.01)
    scores[items] = given
    return scores


def _answered(log: PracticeLog) -> PracticeLog:
    if not len(answered := log.answered()):
        raise InputError("The log has no answers.")
    return answered


def _records(tracing: Tracing, log: pd.DataFrame | None) -> Records:
    return tracing.records if log is None else tracing.follow(tracing.read(log), Records())[0]


def _table(values: Floats, records: Records, tracing: Tracing) -> pd.DataFrame:
    values[records.persons["n_answers"] == 0] = np.nan
    return pd.DataFrame(values, records.names, tracing.tags.attributes)
