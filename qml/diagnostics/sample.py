"""A fitted model together with the persons on whom it is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.response_data import ResponseData
from qml.errors import InputError, LimitError
from qml.models.bank import WHY_LEFT_OUT
from qml.models.fitted import FittedModel, Posterior, as_fitted


class Undefined(Exception):
    """A statistic has no value for this sample. The message says why."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Responses that have been matched to a fitted model."""

    model: FittedModel
    data: ResponseData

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

    def posteriors(self) -> Iterator[Posterior]:
        """Yield a block of persons at a time."""
        return self.model.posteriors(self.data)


def as_sample(
    model: Any,
    X: Table,
    sample_weight: Any = None,
    administered: Table | None = None,
    groups: Any = None,
) -> Sample:
    """Check the arguments that all diagnostics share.

    Unless the persons' groups are known, a model with groups is judged as that of the whole.
    """
    fitted = as_fitted(model)
    data = fitted.match(X, sample_weight, administered, groups)
    if fitted.groups is not None and data.groups is not None:
        fitted = replace(fitted, n_parameters=fitted.n_parameters + fitted.groups.n_parameters)
    return Sample(fitted, data)


def answered_sample(
    model: Any,
    X: Table,
    sample_weight: Any = None,
    administered: Table | None = None,
    groups: Any = None,
    *,
    or_bank: bool = False,
) -> Sample:
    """`as_sample`, for a statistic that needs somebody to average over and, unless `or_bank`, the
    profiles.
    """
    if not (or_bank or as_fitted(model).lists_profiles):
        raise LimitError(f"This {WHY_LEFT_OUT}.")
    sample = as_sample(model, X, sample_weight, administered, groups)
    if not sample.weights.any():
        raise InputError("Nobody in the responses (with a weight above 0) answered any item.")
    return sample
