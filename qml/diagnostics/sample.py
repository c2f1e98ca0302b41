"""A fitted model together with the persons on whom it is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.response_data import ResponseData
from qml.diagnostics.mastery import answers_by_attribute
from qml.errors import InputError
from qml.models.posterior import Posterior, as_fitted
from qml.models.profile_posterior import ClassPosteriors, ProfilePosterior


class Undefined(Exception):
    """A statistic has no value for this sample. The message says why."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Responses that have been matched to a fitted model's posterior."""

    posterior: Posterior
    data: ResponseData

    @cached_property
    def model(self) -> ProfilePosterior:
        """For what needs every profile. The groups' parameters count if their persons are known."""
        listed = self.posterior.over_profiles("profiles")
        if listed.groups is None or self.data.groups is None:
            return listed
        return replace(listed, n_parameters=listed.n_parameters + listed.groups.n_parameters)

    @property
    def scores(self) -> Integers:
        return self.data.scores

    @property
    def weights(self) -> Floats:
        """How many persons each row stands for; 0 for a row with no answers."""
        return self.data.frequencies

    @cached_property
    def is_latest(self) -> Booleans:
        """Which rows are of the latest occasion; all, if there are no occasions."""
        if (occasions := self.data.occasions) is None:
            return np.ones(len(self.data), bool)
        return occasions.codes == occasions.codes.max()

    @cached_property
    def person_weights(self) -> Floats:
        """The `weights` under which a person counts once."""
        return self.weights * self.is_latest

    @cached_property
    def n_answers(self) -> Integers:
        """By person and attribute. Without any, a person gets no verdict on the attribute."""
        return answers_by_attribute(self.scores, self.posterior.trusted_entries)

    def verdict_weights(self, rows: slice = slice(None)) -> Floats:
        """`person_weights` by attribute, and 0 where a person gets no verdict."""
        return self.person_weights[rows, None] * (self.n_answers[rows] > 0)

    def mean_of_verdicts(self, values: Floats) -> Floats:
        """The mean of each attribute's column over those who get a verdict; NaN if nobody does."""
        weights = self.verdict_weights()
        return ratio(np.nansum(weights * values, axis=0), weights.sum(axis=0))

    def part(self, most: int) -> Self:
        """About so many of the persons at most, whatever the order of the rows.

        A count becomes a row for each person, so that each can be given a draw of their own.
        """
        data, rows = self.data, self.data.own_order()
        if data.occasions is not None:  # a person's rows stay together
            marks = pd.util.hash_array(data.index[rows].astype(str).to_numpy(dtype=object))
            return replace(self, data=data.take(rows[marks / 2**64 < most / len(rows)]))
        persons = np.ones(len(rows)) if data.has_sampling_weights else data.frequencies[rows]
        ends = persons.cumsum() * min(1, most / persons.sum())
        part = data.take(rows.repeat(np.diff(np.ceil(ends.round(6)), prepend=0).astype(int)))
        return replace(
            self, data=part if data.has_sampling_weights else replace(part, weights=None)
        )

    @property
    def has_informative_skips(self) -> bool:
        """Whether responses are missing, and the model holds that this depends on the class."""
        return bool(self.model.skips) and self.scores.min(axis=1)[self.weights > 0].min() == MISSING

    def posteriors(self) -> Iterator[ClassPosteriors]:
        """Yield a block of persons at a time, at the estimates."""
        return self.model.posteriors(self.data)


def ratio(totals: Floats, counts: Floats) -> Floats:
    """NaN where there is nobody to count."""
    return totals / np.where(counts > 0, counts, np.nan)


def as_sample(model: Any, X: Table, administered: Table | None = None) -> Sample:
    """For what is said of each person, which never depends on who else is in X."""
    posterior = as_fitted(model)
    return Sample(posterior, posterior.match(X, administered=administered))


def answered_sample(
    model: Any,
    X: Table,
    sample_weight: Any = None,
    administered: Table | None = None,
    groups: Any = None,
    clusters: Any = None,
    *,
    by_group: bool = True,
) -> Sample:
    """For a statistic of the whole sample.

    On the fit's own responses, it has the fit's weights, clusters, administration and, if it goes
    `by_group`, the fit's groups, unless others are given.
    """
    posterior = as_fitted(model)
    data = posterior.match(X, sample_weight, administered, groups, clusters)
    sample = Sample(posterior, posterior.as_in_fit(data, groups=by_group))
    if not sample.weights.any():
        raise InputError("Nobody in the responses (with a weight above 0) answered any item.")
    return sample
