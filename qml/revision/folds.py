"""Whether a revision helps persons who had no part in it: neither in the search, nor in the fit.

Changes that were found in all the answers seem to gain on any part of them, even on a part that is
held out of the fit. So the search itself is repeated without each fold.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.base import clone

from qml.arrays import MISSING, Floats, Integers
from qml.data.answer_log import count_answers
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.models.bank import is_bank
from qml.parallel import progress, side_by_side
from qml.revision.prepared import PreparedTest
from qml.revision.preparing import prepare
from qml.revision.sample import MAX_ANSWERS_PER_ITEM
from qml.revision.task import Revision

N_FOLDS = 3

_HIDDEN_SHARE = 0.3
_MOST_PREDICTIONS = 5_000_000  # persons × items, in one fold of a bank


class Gain(NamedTuple):
    """In the log-likelihood of held-out persons, with its standard error."""

    total: float
    error: float

    @classmethod
    def of(cls, gains: Floats, units: Integers) -> Self:
        """From each person's gain and cluster."""
        sums = np.bincount(pd.factorize(units)[0], gains)
        return cls(float(sums.sum()), float(sums.std() * np.sqrt(len(sums))))


def deal_persons(test: PreparedTest, most: int) -> tuple[Integers, Integers]:
    """Up to `most` of `test.persons`, by index, and the unit of each. Unit u is in fold u mod 3.

    A unit is a cluster if there are enough of them, and else a person with all their occasions.
    """
    data, generator = test.data, np.random.default_rng(test.seed)
    labels: Any = np.arange(len(test.persons))
    if data.clusters is not None and data.clusters[test.persons].unique().size >= N_FOLDS:
        labels = data.clusters.codes[test.persons]
    elif data.occasions is not None:
        labels = data.index[test.persons]
    codes, distinct = pd.factorize(labels)
    units = generator.permutation(len(distinct)).argsort()[codes]
    chosen = np.sort(generator.permutation(len(units))[:most])
    return chosen, units[chosen]


class Folds:
    """The persons of a test in three parts, each of which is held out in turn."""

    def __init__(self, test: PreparedTest) -> None:
        data = test.data
        n_answers = count_answers(data.scores, axis=1)[test.persons].mean()
        # With more persons than these, the search on two of the parts would read only a sample.
        most = round(1.5 * MAX_ANSWERS_PER_ITEM * len(data.items) / n_answers)
        chosen, self._units = deal_persons(test, most)
        # These rows stand for the weighted sample already.
        self._data = replace(data, weights=None, groups=None).take(test.persons[chosen])
        self._test, self._folds = test, self._units % N_FOLDS

    def search(self, method: Any) -> Iterator[Revision]:
        """What the method finds without each fold, in turn, since each takes much memory."""
        for fold in progress(range(N_FOLDS), "Repeating the search", N_FOLDS):
            with _quietly():
                found = self._search(method, fold)
            yield found

    def gain(self, model: Any, matrices: Sequence[Integers]) -> Gain:
        """What each fold gains if a model like this has that fold's Q-matrix, not the expert's."""
        work, label = partial(self._gains, model, matrices), "Judging the changes"
        with _quietly():
            gains = side_by_side(work, range(N_FOLDS), self._test.n_jobs, label)
        return Gain.of(np.sum(gains, axis=0), self._units)

    def _search(self, method: Any, fold: int) -> Revision:
        test, seen = self._test, self._data.take(self._folds != fold)
        settings = test.q.as_argument(), test.q.frame(test.locked), test.seed, test.n_jobs
        try:
            part = prepare(seen, *settings, max_score=test.max_score)
        except InputError:  # only the persons who are held out have met some attribute
            return Revision(test.q.entries)
        part.wording = test.wording
        return part.search(method)

    def _gains(self, model: Any, matrices: Sequence[Integers], fold: int) -> Floats:
        """By person; 0 outside the fold."""
        q, gains = self._test.q, np.zeros(len(self._folds))
        seen, unseen = self._data.take(self._folds != fold), np.flatnonzero(self._folds == fold)
        if len(unseen) and (matrices[fold] != q.entries).any():
            judge = _hidden_log_likelihoods if is_bank(q, seen) else _log_likelihoods
            # With one start, both fits keep the meaning that the expert gave the attributes.
            options = {"n_init": 1} if "n_init" in model.get_params() else {}
            for sign, entries in (-1, q.entries), (1, matrices[fold]):
                fit = clone(model).set_params(q=q.with_entries(entries).as_argument(), **options)
                fit.fit(seen)
                gains[unseen] += sign * judge(fit, self._data.take(unseen))
        return gains


def _quietly() -> Any:
    """The whole sample has given its warnings."""
    return warnings.catch_warnings(action="ignore")


def _log_likelihoods(model: Any, data: ResponseData) -> Floats:
    return model.score_samples(data)


def _hidden_log_likelihoods(model: Any, data: ResponseData) -> Floats:
    """A bank has no likelihood of a person, so some answers are predicted from the others."""
    posterior, logs = model.fitted_, np.zeros(len(data))
    data = posterior.match(data.take(slice(_MOST_PREDICTIONS // len(data.items))))
    scores = np.asarray(data.scores)
    is_hidden = (scores != MISSING) & (
        np.random.default_rng(0).random(scores.shape) < _HIDDEN_SHARE
    )
    shown = replace(data, scores=np.where(is_hidden, np.int8(MISSING), scores))
    persons, items = np.nonzero(is_hidden & shown.answered[:, None])
    expected = np.asarray(model.predict_responses(shown))[persons, items].clip(1e-4, 1 - 1e-4)
    earned = posterior.shares_of_points[items, scores[persons, items]]
    np.add.at(logs, persons, xlogy(earned, expected) + xlogy(1 - earned, 1 - expected))
    return logs
