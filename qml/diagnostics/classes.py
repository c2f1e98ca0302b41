"""Any fitted model as a plain latent class model, which is all that fit statistics need of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import Floats
from qml.engine.information import Scores, sum_within
from qml.models.base import DiagnosisModel
from qml.models.gate_model import GateModel
from qml.models.gdina import GDINA


class Derivatives(NamedTuple):
    """The last step of the chain rule, from classes (the last axis) to free parameters."""

    n_item_parameters: int
    by_item: Callable[[int, Floats], tuple[slice, Floats]]
    """From derivatives by one item's expected scores, to the parameters affected and theirs."""
    by_structure: Callable[[Floats], Floats]
    """From derivatives by the class proportions, to those by the structure's parameters."""


@dataclass(frozen=True, eq=False)
class LatentClasses:
    """Classes within which items are independent.

    Attributes
    ----------
    chances : array of shape (n_items, n_scores, n_classes)
    shares : array of shape (n_strategies, n_profiles)
        Classes are the model's profiles, repeated for each strategy of a mixture.
    derivatives : callable
        Builds the `Derivatives`, which only M2 needs.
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
    if isinstance(model, GDINA):
        scores = model.scores("itemwise")
        by_structure = partial(scores.structure.differentiate, scores.structural)
        return Derivatives(scores.size, partial(_by_own_parameters, scores), by_structure)
    gated = cast(GateModel, model)
    jacobian = gated._score_jacobian()
    by_item = partial(_by_any_parameter, jacobian)
    return Derivatives(jacobian.shape[1], by_item, gated._differentiate)


def _by_own_parameters(scores: Scores, item: int, by_class: Floats) -> tuple[slice, Floats]:
    groups, jacobian = scores.items.cells[item] - scores.items.edges[item], scores.jacobians[item]
    return scores.columns[item], sum_within(by_class, groups, len(jacobian)) @ jacobian


def _by_any_parameter(jacobian: csr_array, item: int, by_class: Floats) -> tuple[slice, Floats]:
    n_classes = by_class.shape[1]
    return slice(None), by_class @ jacobian[item * n_classes : (item + 1) * n_classes]
