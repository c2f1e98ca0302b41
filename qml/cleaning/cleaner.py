"""Cleaning responses before a fit, and replaying that cleaning on the next cohort."""

import copy
import os
import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from qml.arguments import require_number
from qml.arrays import Booleans, Table
from qml.cleaning import item_checks, key_checks, person_checks
from qml.cleaning.cleaned import Cleaned, as_given
from qml.cleaning.recorded import Recorded, absent_items, score_recorded, unknown_items, with_items
from qml.data.answer_log import AnswerLog
from qml.data.as_arrays import as_responses
from qml.data.booklets import find_booklets, left_out_by_booklet
from qml.data.codes import CODE_OPTIONS, Coding, Meaning, several
from qml.data.limits import MAX_SCORE
from qml.data.log import Log
from qml.data.names import listing
from qml.data.numbering import UNORDERED
from qml.data.q_matrix import QMatrix, as_q_matrix, validate_q_matrix
from qml.data.response_data import ResponseData, record_features
from qml.data.tags import log_merged_tags
from qml.data.unreached import zero_runs
from qml.errors import DataWarning, InputError
from qml.estimator import Estimator
from qml.io.item_files import read_key
from qml.parallel import working

_UNSEEN = (Meaning.NOT_ADMINISTERED, Meaning.NOT_REACHED)


def clean(X: Table, q: Table, *, times: Table = None, **options: Any) -> Cleaned:
    """Check and clean responses against a Q-matrix, and log everything found.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_persons, n_columns)
    q : DataFrame or array-like of shape (n_items, n_attributes)
    times : str or array-like of shape (n_persons,) or (n_persons, n_items), optional
        Response times, in total or for each item, or the name of the column of X with totals.
    **options
        The parameters of `Cleaner`, such as ``missing_codes=[9]``.

    Returns
    -------
    Cleaned

    See Also
    --------
    Cleaner : The same as a step of a Pipeline.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12, n_persons=300, missing_rate=0.05)
    >>> X = test.responses.fillna(9).assign(Item1=1)
    >>> qml.clean(X, test.q_matrix, missing_codes=[9])
    Cleaned(300 persons, 0 set aside from the fit; 11 items kept; 2 log entries)
    """
    cleaner = Cleaner(q, **options)
    with working("Cleaning"):
        return cleaner._result(*cleaner._learn(X, times))


class Cleaner(TransformerMixin, Estimator):
    """Learns a cleaning from one cohort and replays it on others; a step for a Pipeline.

    The output has a column for each of q's items, so that a model built on the same q can follow.
    An item that is set aside is all NaN. `fit_transform`, which feeds a fit, also blanks the
    persons who are set aside; `transform` keeps their answers, so that they can be diagnosed.

    Parameters
    ----------
    q : DataFrame or array-like of shape (n_items, n_attributes)
    missing_codes, wrong_codes, not_administered_codes, not_reached_codes, right_codes, key, recode
        As for `qml.read_responses`.
    min_answered : float
        The share of a person's items that must be answered. Booklet missing responses do not count.
    min_time : float, optional
        The least mean time for an answer. By default, a fifth of the median person's.
    max_score : int
        The highest score, for items with partial credit. Above 1, any number up to it is a score.
    trailing_zeros : int, optional
        Treat a person's last run of so many zeros or more as not reached.

    Attributes
    ----------
    log_ : DataFrame
        Its rows on persons are never saved.
    points_ : ndarray of shape (n_items,)
        What each item is worth, where the responses hold points in place of 1.
    q_matrix_ : DataFrame or ndarray
        Without what was set aside.
    kept_items_ : ndarray of bool, shape (n_items,)
    booklets_ : ndarray of bool, shape (n_booklets, n_items)
        The items that each recognised booklet leaves out.
    min_answered_, min_time_
        The bars that were used.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> test = qml.simulate(n_attributes=3, n_items=12, missing_rate=0.05)
    >>> X, q = test.responses.fillna(9), test.q_matrix
    >>> make_pipeline(qml.Cleaner(q, missing_codes=[9]), qml.GDINA(q)).fit(X).predict(X).shape
    (1000, 3)
    """

    def __init__(
        self,
        q: Table,
        *,
        missing_codes: Any = (),
        wrong_codes: Any = (),
        not_administered_codes: Any = (),
        not_reached_codes: Any = (),
        key: Any = None,
        min_answered: float = 0.5,
        min_time: float | None = None,
        max_score: int = 1,
        right_codes: Any = (),
        trailing_zeros: int | None = None,
        recode: Any = None,
    ) -> None:
        self.q = q
        self.missing_codes = missing_codes
        self.wrong_codes = wrong_codes
        self.not_administered_codes = not_administered_codes
        self.not_reached_codes = not_reached_codes
        self.key = key
        self.min_answered = min_answered
        self.min_time = min_time
        self.max_score = max_score
        self.right_codes = right_codes
        self.trailing_zeros = trailing_zeros
        self.recode = recode

    def __getstate__(self) -> dict[str, Any]:
        """What is saved or copied names no person."""
        state = dict(super().__getstate__())
        if "log_" in state:
            log = self.log_
            names_one = (log["subject"] == "person") | (log["gate"] == item_checks.STRAY_SCORES)
            state["log_"] = log[~names_one] if names_one.any() else log
        return state

    def fit(self, X: Table, y: None = None, *, times: Table = None) -> Self:
        """Find the items and persons to set aside; `times` is as for `clean`."""
        self._learn(X, times)
        return self

    def fit_transform(self, X: Table, y: None = None, *, times: Table = None) -> Table:
        """The scores to fit to, with NaN for the items and the persons set aside."""
        recorded, set_aside, _ = self._learn(X, times)
        return self._all_items(recorded, set_aside[:, None])

    def transform(self, X: Table) -> Table:
        """Everyone's scores, with NaN for the items set aside at `fit`."""
        return self._all_items(self._score(X, Log(), whole_test=True))

    def clean(self, X: Table, *, times: Table = None) -> Cleaned:
        """Clean another cohort, even of one person, by the items and bars found at `fit`.

        An item without a column, or without a line in a log, was not given.
        """
        log = Log()
        recorded = self._score(X, log)
        known = getattr(self, "feature_names_in_", ())
        if len(unknown := unknown_items(recorded, known, self.max_score)):
            message = f"The model has no item {listing(unknown)}, so those answers were not used."
            warnings.warn(message, DataWarning, stacklevel=2)
        reason = "It was set aside in the first cohort."
        log.add("constant items", "item", self.q_.items[~self.kept_items_], "set aside", reason)
        return self._result(recorded, self._screen(recorded, times, log), log.frame())

    def keep_everything(self) -> Self:
        """In place of `fit`: replay only the codes and the key, and set no item aside."""
        self.q_, self.key_ = validate_q_matrix(self.q), _as_key(self.key)
        self.q_matrix_ = self.q_.like_input(self.q_.entries)
        self.kept_items_ = np.ones(len(self.q_.items), dtype=bool)
        self.booklets_ = np.zeros((0, len(self.q_.items)), dtype=bool)
        self.points_ = np.ones(len(self.q_.items))
        self.min_answered_ = 0.0
        self.min_time_: float | None = 0.0
        return self

    def with_codes(self, key: Any = None, recode: Any = None, **codes: Any) -> Self:
        """A copy that also knows these codes, named as in the constructor, or has another key."""
        cleaner = copy.copy(self)
        for name, more in codes.items():
            if name not in CODE_OPTIONS:
                raise InputError(f"{name} is not one of key, recode, {', '.join(CODE_OPTIONS)}.")
            setattr(cleaner, name, [*several(getattr(self, name)), *several(more)])
        if key is not None:
            cleaner.key_ = _as_key(key)
        if recode is not None:
            cleaner.recode = self.coding().recode | Coding(recode=recode).recode
        return cleaner

    def coding(self) -> Coding:
        """The declared codes and the key."""
        codes = {name: getattr(self, name) for name in CODE_OPTIONS}
        return Coding(self.key_, self.recode, **codes)

    def get_feature_names_out(self, input_features: Any = None) -> Table:
        """The names of the Q-matrix's items."""
        check_is_fitted(self)
        return self.q_.items.to_numpy(dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn(self, X: Table, times: Table) -> tuple[Recorded, Booleans, pd.DataFrame]:
        self._check_options(times)
        log, q = Log(), validate_q_matrix(self.q)
        log_merged_tags(self.q, log)
        self.key_ = _as_key(self.key)
        recorded = score_recorded(as_responses(X), q, self.coding(), self.max_score, log)
        self.q_, self.points_ = recorded.q, recorded.points
        q, recorded = recorded.q, self._without_zero_runs(recorded, log)
        set_aside = self._screen(recorded, times, log, learn=True)
        if set_aside.all():
            reason = log.frame()["reason"].iloc[-1]
            raise InputError(f"Every person was set aside, so there is nothing to fit. {reason}")
        scores = recorded.data.scores[~set_aside]
        self.kept_items_ = kept = ~item_checks.constant_items(scores, q.items, log)
        measured = q.entries[kept].sum(axis=0) > 0
        reason = "All of its items were set aside."
        remedy = "Give it items that tell persons apart."
        log.add("constant items", "attribute", q.attributes[~measured], "set aside", reason, remedy)
        key_checks.log_rival_options(key_checks.rival_options(recorded, set_aside), log)
        if not isinstance(scores := scores.compress(kept, axis=1), AnswerLog):
            item_checks.stray_scores(recorded.data, log)
            item_checks.suspect_items(scores, q.items[kept], log)
            item_checks.trailing_zeros(scores, q.entries[kept][:, measured], log)
        item_checks.sample_size(len(scores), int(measured.sum()), log)
        self.q_matrix_ = _part(q, kept, measured)
        self.log_ = log.frame()
        record_features(self, X)
        return recorded, set_aside, self.log_

    def _check_options(self, times: Table) -> None:
        require_number("min_answered", self.min_answered, Real, 0, 1)
        require_number("max_score", self.max_score, Integral, 1, MAX_SCORE)
        if self.trailing_zeros is not None:
            require_number("trailing_zeros", self.trailing_zeros, Integral, 1)
        if self.min_time is not None:
            require_number("min_time", self.min_time, Real, 0)
            if times is None:
                raise InputError("min_time needs response times (--times, times=).")

    def _score(self, X: Table, log: Log, whole_test: bool = False) -> Recorded:
        check_is_fitted(self, "kept_items_")
        table, items = as_responses(X), self.q_.items
        absent = absent_items(table, self.q_) & ~(whole_test & self.kept_items_)
        is_log = not whole_test and UNORDERED in getattr(table, "attrs", ())
        table = with_items(table, items[absent])
        recorded = score_recorded(table, self.q_, self.coding(), self.max_score, log, self.points_)
        if len(lacking := items[absent & self.kept_items_]) and not is_log:
            message = f"The responses lack item {listing(lacking)}, which was taken as not given."
            warnings.warn(message, DataWarning, stacklevel=3)
        if not isinstance(recorded.data.scores, AnswerLog) and (is_log or len(lacking)):
            blank = table.iloc[:, recorded.data.columns].isna().to_numpy()
            not_given = blank & (~recorded.data.observed if is_log else absent)
            recorded = recorded.declaring(not_given, Meaning.NOT_ADMINISTERED)
        return self._without_zero_runs(recorded, log)

    def _without_zero_runs(self, recorded: Recorded, log: Log) -> Recorded:
        if self.trailing_zeros is None or isinstance(recorded.data.scores, AnswerLog):
            return recorded
        runs = zero_runs(recorded.data.scores, self.trailing_zeros)
        reason = f"The last zeros of {runs.any(axis=1).sum():,} persons were taken as not reached."
        log.remark("codes", "recoded", reason)
        return recorded.declaring(runs, Meaning.NOT_REACHED)

    def _screen(self, recorded: Recorded, times: Table, log: Log, learn: bool = False) -> Booleans:
        """The persons to set aside. Unless learning, none depends on the others in the table."""
        if isinstance(recorded.data.scores, AnswerLog):
            return self._screen_log(recorded.data, times, log, learn)
        persons, observed = recorded.data.index, recorded.data.observed
        person_checks.repeated_ids(persons, log)
        design = recorded.declared(Meaning.NOT_ADMINISTERED)
        if learn:
            self.booklets_ = find_booklets(observed if design is None else observed | design)
        design = left_out_by_booklet(observed, self.booklets_) | (
            False if design is None else design
        )
        answered, given = observed.sum(axis=1), (~design).sum(axis=1)
        pace = np.full(len(persons), np.nan)
        if times is not None:
            pace = person_checks.time_per_answer(times, recorded.table, self.q_.items, observed)
        if learn:
            person_checks.note_booklets(self.booklets_, observed, log)
            self.min_answered_ = person_checks.least_share(answered, given, self.min_answered, log)
            self.min_time_ = (
                person_checks.least_time(pace) if self.min_time is None else self.min_time
            )
        return (
            person_checks.too_few_answers(answered, given, self.min_answered_, persons, log)
            | person_checks.same_option(recorded.choices(), persons, log)
            | person_checks.too_fast(pace, self.min_time_ or 0, persons, log)
        )

    def _screen_log(self, data: ResponseData, times: Table, log: Log, learn: bool) -> Booleans:
        """A log does not say what was given, so only those without answers are set aside."""
        if times is not None or self.trailing_zeros:
            raise InputError("times and trailing_zeros need a wide table; this log is not widened.")
        if learn:
            self.booklets_ = np.zeros((0, len(data.items)), dtype=bool)
            self.min_answered_ = self.min_time_ = 0.0
            reason = (
                "The log was not widened, so reverse-keyed and duplicated items were not sought."
            )
            log.remark("alignment", "noted", reason)
        counts = data.answered.astype(int)
        return person_checks.too_few_answers(counts, counts, 0, data.index, log)

    def _all_items(self, recorded: Recorded, set_aside: Any = np.False_) -> Table:
        if recorded.by_position:
            warnings.warn(recorded.by_position, DataWarning, stacklevel=3)
        scores = np.where(self.kept_items_ & ~set_aside, recorded.data.points(), np.nan)
        return as_given(recorded.data, scores)

    def _result(self, recorded: Recorded, set_aside: Booleans, log: pd.DataFrame) -> Cleaned:
        kept, whole = self.kept_items_, recorded.data
        unseen = recorded.declared(*_UNSEEN)
        # A mask that came and went with the batch would make one person's result depend on others.
        has_codes = not set(recorded.coding.meanings.values()).isdisjoint(_UNSEEN)
        is_wide = not isinstance(whole.scores, AnswerLog)
        if unseen is None and is_wide and (has_codes or self.trailing_zeros):
            unseen = np.zeros(recorded.data.scores.shape, dtype=bool)
        items = whole.items[kept] if whole.named else as_q_matrix(self.q_matrix_).items
        booklets = self.booklets_[:, kept]
        # A copy to save with a model: it names no person, and needs no file of the key.
        replay = copy.copy(self)
        replay.key = self.key_
        data = replace(
            whole,
            scores=whole.scores.compress(kept, axis=1),
            columns=np.arange(len(items)),
            items=items,
            administered=None if unseen is None else ~unseen[:, kept],
            weights=(~set_aside).astype(float) if set_aside.any() else None,
            booklets=booklets[booklets.any(axis=1)],
            cleaner=replay,
            levels=None if whole.levels is None else whole.levels[kept],
        )
        return Cleaned(data, self.q_matrix_.copy(), log, set_aside, self, recorded)


def cleaner_of(fitted: Any, max_score: int = 1) -> Cleaner:
    """The cleaning that a model or an imputer was fitted after, or else one that keeps all."""
    return fitted.cleaner_ or Cleaner(fitted.q_, max_score=max_score).keep_everything()


def _as_key(key: Any) -> Any:
    return read_key(key) if isinstance(key, str | os.PathLike) else key


def _part(q: QMatrix, items: Booleans, attributes: Booleans) -> Table:
    if not q.labelled:
        return q.entries[np.ix_(items, attributes)]
    part = q.frame().loc[items, attributes]
    return part if q.named else part.reset_index(drop=True)
