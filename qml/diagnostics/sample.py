"""A fitted model together with the persons on whom it is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.response_data import ResponseData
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

    @property
    def has_informative_skips(self) -> bool:
        """Whether responses are missing, and the model holds that this depends on the class."""
        return bool(self.model.skips) and self.scores.min(axis=1)[self.weights > 0].min() == MISSING

    def posteriors(self) -> Iterator[ClassPosteriors]:
        """Yield a block of persons at a time, at the estimates."""
        return self.model.posteriors(self.data)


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
