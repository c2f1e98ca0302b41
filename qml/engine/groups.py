"""Groups of persons who share the items, each with its own distribution of classes."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from qml.arrays import Floats
from qml.engine.em import Problem
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns
from qml.engine.structures import AttributeStructure, Saturated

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


class Prevalence(Problem):
    """The `Problem` of one group's class proportions, with the items held as they are.

    Parameters
    ----------
    posterior : array of shape (n_persons, n_classes)
        Under the proportions of the `whole`.
    weights : array of shape (n_persons,)
    whole : array of shape (n_classes,)
    """

    def __init__(self, posterior: Floats, weights: Floats, whole: Floats) -> None:
        self.likelihoods, self.weights, self.whole = posterior / whole, weights, whole
        self._free = Saturated(np.empty((len(whole), 0)))

    def proportions(self, parameters: Floats) -> Floats:
        return parameters

    def posterior(self, parameters: Floats) -> Floats:
        joint = self.likelihoods * self.proportions(parameters)
        return joint / joint.sum(axis=1, keepdims=True)

    def start(self, generator: np.random.Generator | None) -> Floats:
        # A class that is empty in the whole need not be so in the group.
        return 0.99 * self.whole + 0.01 / len(self.whole)

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        counts, log_likelihood = self._expect(parameters)
        return self._free.maximize(counts, parameters), log_likelihood

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return self._free.project(proposal, anchor)

    def _expect(self, proportions: Floats) -> tuple[Floats, float]:
        totals = self.likelihoods @ proportions
        counts = proportions * (self.weights / totals @ self.likelihoods)
        return counts, float(self.weights @ np.log(totals))


class ShiftedPrevalence(Prevalence):
    """For a small group: the whole's proportions, with each attribute's log-odds shifted.

    That is ``π_c ∝ whole_c exp(α_c · β)``, under a normal prior on β with this `precision`.
    `profiles` has a row for each class.
    """

    def __init__(
        self, posterior: Floats, weights: Floats, whole: Floats, profiles: Floats, precision: Floats
    ) -> None:
        super().__init__(posterior, weights, whole)
        self.profiles, self.precision, self._logs = profiles, precision, np.log(whole)

    def proportions(self, parameters: Floats) -> Floats:
        return softmax(self._logs + self.profiles @ parameters)

    def start(self, generator: np.random.Generator | None) -> Floats:
        return np.zeros(self.profiles.shape[1])

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        """With one Newton step, of at most one unit of log-odds, for the M-step."""
        proportions, prior = self.proportions(parameters), self.precision @ parameters
        counts, log_likelihood = self._expect(proportions)
        centred = self.profiles - proportions @ self.profiles
        information = counts.sum() * (centred.T * proportions) @ centred + self.precision
        move = np.linalg.solve(information, counts @ centred - prior)
        return parameters + move / max(1, abs(move).max()), log_likelihood - parameters @ prior / 2

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return proposal.clip(anchor - 2, anchor + 2)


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
    precision, n_parameters = shift_precision(np.array(scores), np.multiply.outer(sizes, scatter))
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


def shift_precision(scores: Floats, informations: Floats) -> tuple[Floats, float]:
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
