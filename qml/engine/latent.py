"""A diagnosis model as an EM problem: a measurement model under an attribute structure."""

from functools import cached_property

import numpy as np

from qml.arrays import Floats
from qml.engine.em import Problem, Solution
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Expectation, Patterns
from qml.engine.structures import AttributeStructure


class LatentModel(Problem):
    """The `Problem` of fitting one measurement model and one structure to response patterns.

    The objective is ``sum_i w_i log(sum_c π_c P(x_i | c))``, plus the log-density of the prior.

    Parameters
    ----------
    patterns, measurement, structure
    evidence : array of shape (n_groups, n_classes), optional
        The likelihood, at most 1, of what else is known of each of the patterns' groups, such as
        their strategy.
    """

    n_groups = 1
    """How many have the structure's parameters anew."""

    def __init__(
        self,
        patterns: Patterns,
        measurement: ItemSet,
        structure: AttributeStructure,
        evidence: Floats | None = None,
    ) -> None:
        self.patterns, self.measurement, self.structure = patterns, measurement, structure
        self.evidence = np.ones((1, 1)) if evidence is None else evidence
        self._boundary = int(measurement.edges[-1])

    @cached_property
    def _sensitivities(self) -> Floats:
        n_structural = len(self.structure.start(None)) * self.n_groups
        return np.repeat([1.0, self.structure.sensitivity], [self._boundary, n_structural])

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The parameters of the measurement model, and those of the structure."""
        return parameters[: self._boundary], parameters[self._boundary :]

    def start(self, generator: np.random.Generator | None) -> Floats:
        return np.concatenate([self.measurement.start(generator), self.structure.start(generator)])

    def tables(self, parameters: Floats) -> tuple[Floats, Floats]:
        """What the E-step takes: the category probabilities, and the priors (group, class)."""
        items, classes = self.split(parameters)
        shares = self.structure.proportions(classes)
        priors = shares * self.evidence if self.evidence.shape[1] > 1 else shares[None]
        return self.measurement.category_probabilities(items), priors

    def expect(self, parameters: Floats) -> Expectation:
        """The E-step."""
        return self.patterns.expect(*self.tables(parameters))

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        items, classes = self.split(parameters)
        log_likelihood, counts, class_counts = self.expect(parameters)
        by_class = class_counts[0] if len(class_counts) == 1 else class_counts.sum(axis=0)
        updated = (
            self.measurement.maximize(counts, items),
            self.structure.maximize(by_class, classes),
        )
        return np.concatenate(updated), log_likelihood + self.measurement.log_prior(items)

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        items, classes = zip(self.split(proposal), self.split(anchor), strict=True)
        return np.concatenate([self.measurement.project(*items), self.structure.project(*classes)])

    def rescale(self, move: Floats) -> Floats:
        return move if self.structure.sensitivity == 1 else move * self._sensitivities

    def mastery(self, parameters: Floats) -> Floats:
        """Each pattern's probability of each attribute."""
        profiles = self.structure.profiles.astype(float)
        blocks = self.patterns.posterior_blocks(*self.tables(parameters))
        # A mixture lists the profiles once for each of its strategies.
        by_profile = (block.reshape(len(block), -1, len(profiles)) for _, block, _ in blocks)
        return np.vstack([block.sum(axis=1) @ profiles for block in by_profile])

    def keeps_labels(self, rival: Floats, standard: Floats) -> bool:
        """Whether a random start's solution may take the place of the standard start's."""
        return True

    def log_likelihood(self, solution: Solution) -> float:
        """At a solution of this problem, without the prior."""
        return solution.objective - self.measurement.log_prior(self.split(solution.parameters)[0])
