"""Any fitted model as a plain latent class model, which is all that fit statistics need of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from qml.arrays import Floats
from qml.models.base import DiagnosisModel
from qml.models.gdina import GDINA

Derivatives = tuple[Any, Callable[[Floats], Floats]]


@dataclass(frozen=True, eq=False)
class LatentClasses:
    """Classes within which items are independent.

    Attributes
    ----------
    chances : array of shape (n_items, n_scores, n_classes)
    shares : array of shape (n_strategies, n_profiles)
        Classes are the model's profiles, repeated for each strategy of a mixture.
    derivatives : callable
        Returns the derivative of `means`, flattened, by each item parameter, and a function that
        turns derivatives by class proportion (last axis) into ones by structural parameter.
    """

    chances: Floats
    shares: Floats
    derivatives: Callable[[], Derivatives]

    @property
    def proportions(self) -> Floats:
        """The share of persons in each class."""
        return self.shares.ravel()

    @cached_property
    def means(self) -> Floats:
        """The expected score, of shape (n_items, n_classes)."""
        return np.arange(self.chances.shape[1]) @ self.chances

    @cached_property
    def variances(self) -> Floats:
        """The variance of the score, of shape (n_items, n_classes)."""
        return np.arange(self.chances.shape[1]) ** 2 @ self.chances - self.means**2


def latent_classes(model: DiagnosisModel) -> LatentClasses:
    """The classes of a fitted model."""
    chances, proportions = model._score_chances()
    shares = proportions.reshape(-1, len(model.profiles_))
    return LatentClasses(chances, shares, partial(_derivatives, model))


def _derivatives(model: DiagnosisModel) -> Derivatives:
    if not isinstance(model, GDINA):
        return model._latent_classes()[2:]  # type: ignore[attr-defined]
    scores = model.scores("itemwise")
    blocks = [sparse.csr_array(jacobian) for jacobian in scores.jacobians]
    by_class = sparse.block_diag(blocks, format="csr")[scores.items.cells.ravel()]
    return by_class, partial(scores.structure.differentiate, scores.structural)
