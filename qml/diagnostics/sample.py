"""Responses checked against a fitted model, and their posteriors a block of persons at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.responses import Responses, align_mask
from qml.diagnostics.classes import LatentClasses, latent_classes
from qml.engine.patterns import posterior_blocks
from qml.errors import InputError
from qml.models.base import DiagnosisModel
from qml.models.fitting import validate_weights


class Undefined(Exception):
    """A statistic has no value for this sample. The message says why."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The persons on whom a fitted model is judged.

    Attributes
    ----------
    model : DiagnosisModel
    responses : Responses
    answered : bool array of shape (n_persons,)
        Who answered anything.
    weights : array of shape (n_persons,)
        How many persons each row stands for; 0 for a row with no answers.
    administered : bool array of shape (n_persons, n_items) or None
    """

    model: DiagnosisModel
    responses: Responses
    answered: Booleans
    weights: Floats
    administered: Booleans | None

    @property
    def scores(self) -> Integers:
        return self.responses.scores

    @property
    def persons(self) -> pd.Index:
        """The input's index, or row numbers for an array."""
        persons = self.responses.persons
        return pd.RangeIndex(len(self.scores)) if persons is None else persons

    @property
    def size(self) -> float:
        """The total weight."""
        return float(self.weights.sum())

    @property
    def n_parameters(self) -> int:
        return self.model.n_parameters_  # type: ignore[attr-defined]

    @property
    def has_informative_gaps(self) -> bool:
        """Whether there are gaps, and the model holds that they depend on the class."""
        informative = getattr(self.model, "missing_", None) == "informative"
        return informative and self.scores.min(axis=1)[self.weights > 0].min() == MISSING

    @cached_property
    def classes(self) -> LatentClasses:
        return latent_classes(self.model)

    def require_answers(self) -> None:
        """Raise if there is nobody to average over."""
        if not self.weights.any():
            raise InputError("Nobody in the responses (with a weight above 0) answered any item.")

    def take(self, rows: Integers) -> "Sample":
        """These rows, without their labels."""
        responses = replace(self.responses, scores=self.scores[rows], persons=None)
        administered = None if self.administered is None else self.administered[rows]
        return Sample(self.model, responses, self.answered[rows], self.weights[rows], administered)

    def profile_blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield blocks of persons: their slice, posterior over profiles, and log-likelihood."""
        return self.model._posterior_blocks(self.responses, self.administered)

    def class_blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """As `profile_blocks`, but over classes, which in a mixture include the strategy."""
        if len(self.classes.shares) == 1:
            return self.profile_blocks()
        return self.blocks_under(self.classes.proportions)

    def blocks_under(self, prior: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """As `class_blocks`, from the answers alone and this prior over classes."""
        chances = self.classes.chances
        factors = np.concatenate([np.ones_like(chances[:, :1]), chances], axis=1)
        return posterior_blocks(self.scores - np.int8(MISSING), factors, prior[None])


def as_sample(
    model: DiagnosisModel, X: Table, sample_weight: Any = None, administered: Table | None = None
) -> Sample:
    """Check the arguments that all diagnostics share."""
    if not isinstance(model, DiagnosisModel):
        raise InputError(
            "Expected a fitted diagnosis model, such as qml.GDINA(q).fit(X); "
            f"received {type(model).__name__}."
        )
    responses = model._align(X)
    weights = validate_weights(sample_weight, len(responses.scores))
    administered = align_mask(administered, X, responses)
    answered = responses.scores.max(axis=1) != MISSING
    weights = answered * (1.0 if weights is None else weights)
    return Sample(model, responses, answered, weights, administered)
