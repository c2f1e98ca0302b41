"""Groups of persons who share the items, each with its own distribution of classes."""

from collections.abc import Callable, Sequence

import numpy as np

from qml.arrays import Floats
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns
from qml.engine.structures import AttributeStructure

# Before the groups have their say, shifts have this variance, on the word of so many groups.
_SHIFT_VARIANCE, _PRIOR_GROUPS = 0.25, 2
_VARIANCE_STEPS, _MOST_SHIFT_STEPS, _SHIFT_TOLERANCE = 50, 60, 1e-3

Shifted = Callable[[Floats], Floats]
"""From a shift of each attribute's log-odds, the mastery of a group's persons and, in a last row,
that of a person with no answers."""


class MultiGroupModel(LatentModel):
    """The `Problem` in which each of the patterns' groups has the structure's parameters anew."""

    def __init__(
        self, patterns: Patterns, items: ItemSet, structure: AttributeStructure, n_groups: int
    ) -> None:
        super().__init__(patterns, items, structure)
        self.n_groups = n_groups

    def by_group(self, parameters: Floats) -> Floats:
        """The parameters of the structure, with a row for each group."""
        return self.split(parameters)[1].reshape(self.n_groups, -1)

    def start(self, generator: np.random.Generator | None) -> Floats:
        structural = np.tile(self.structure.start(generator), self.n_groups)
        return np.concatenate([self.measurement.start(generator), structural])

    def tables(self, parameters: Floats) -> tuple[Floats, Floats]:
        priors = np.array([*map(self.structure.proportions, self.by_group(parameters))])
        return self.measurement.category_probabilities(self.split(parameters)[0]), priors

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        items, _ = self.split(parameters)
        log_likelihood, counts, class_counts = self.expect(parameters)
        structural = map(self.structure.maximize, class_counts, self.by_group(parameters))
        updated = np.concatenate([self.measurement.maximize(counts, items), *structural])
        return updated, log_likelihood + self.measurement.log_prior(items)

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        items = self.measurement.project(self.split(proposal)[0], self.split(anchor)[0])
        structural = map(self.structure.project, self.by_group(proposal), self.by_group(anchor))
        return np.concatenate([items, *structural])


def fit_shifts(
    groups: Sequence[Callable[[], Shifted]], weights: Sequence[Floats], size: int
) -> tuple[Floats, int]:
    """Each group's shift of the `size` attributes, and the effective number of parameters.

    A person's score is their mastery less that of the group. A group's `Shifted` is made when it
    is needed, since it may hold a table of persons by class.
    """

    def residuals(shifted: Shifted, shift: Floats) -> Floats:
        mastery = shifted(shift)
        return mastery[:-1] - mastery[-1]

    scores, scatter, sizes = [], np.zeros((size, size)), np.array([own.sum() for own in weights])
    for group, own in zip(groups, weights, strict=True):
        centred = residuals(group(), np.zeros(size))
        scores.append(own @ centred)
        scatter += (centred.T * own) @ centred / sizes.sum()
    precision, n_parameters = _shift_precision(np.array(scores), np.multiply.outer(sizes, scatter))
    shifts = np.zeros((len(groups), size))
    for group, own, shift in zip(groups, weights, shifts, strict=True):
        shifted = group()
        for _ in range(_MOST_SHIFT_STEPS):
            centred = residuals(shifted, shift)
            # A few persons' scatter has flat directions, so some typical persons are added to it.
            information = (centred.T * own) @ centred + size * scatter + precision
            move = np.linalg.solve(information, own @ centred - precision @ shift)
            shift += move / max(1, abs(move).max())
            if abs(move).max() < _SHIFT_TOLERANCE:
                break
    return shifts, round(n_parameters)


def _shift_precision(scores: Floats, informations: Floats) -> tuple[Floats, float]:
    """How alike the groups' shifts are, and the effective number of parameters that they take.

    This is empirical Bayes, on each group's score and information at a shift of zero.
    """
    n_groups, size = scores.shape
    assumed = _SHIFT_VARIANCE * np.eye(size)
    precision = np.linalg.inv(assumed)
    for _ in range(_VARIANCE_STEPS):
        covariances = np.linalg.inv(informations + precision)
        shifts = np.einsum("gkl,gl->gk", covariances, scores)
        scatter = shifts.T @ shifts + covariances.sum(axis=0) + _PRIOR_GROUPS * assumed
        precision = np.linalg.inv(scatter / (n_groups + _PRIOR_GROUPS))
    return precision, float(np.einsum("gkl,glk", covariances, informations)) * (1 - 1 / n_groups)
