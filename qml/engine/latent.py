"""A diagnosis model as an EM problem: a measurement model under an attribute structure."""

from typing import Protocol

import numpy as np

from qml.arrays import Floats
from qml.engine.patterns import Expectation, Patterns

BOUND = 1e-4
"""Item probabilities stay this far from 0 and 1."""

INERTIA = 1e-10
"""A probability that nobody informs keeps its value, through this many imagined persons."""


class Part(Protocol):
    """What a measurement model and an attribute structure have in common."""

    @property
    def n_parameters(self) -> int:
        """The number of free parameters, which may be fewer than the vector holds."""

    def start(self, generator: np.random.Generator | None) -> Floats:
        """Starting values: random ones, or the standard ones without a generator."""

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        """The M-step, from expected counts and the current parameters."""

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        """Make an extrapolation from `anchor` valid for an E-step."""


class Measurement(Part, Protocol):
    """How classes answer. Its counts are by item, code and class."""

    def factors(self, parameters: Floats) -> Floats:
        """The chance of each code, of shape (n_items, n_codes, n_classes)."""


class Structure(Part, Protocol):
    """How common each class is. Its counts are by class."""

    def proportions(self, parameters: Floats) -> Floats:
        """The share of persons in each class."""


class LatentModel:
    """The `Problem` of fitting one measurement model and one structure to response patterns."""

    def __init__(self, patterns: Patterns, measurement: Measurement, structure: Structure) -> None:
        self.patterns, self.measurement, self.structure = patterns, measurement, structure
        self._n_structural = len(structure.start(None))

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The parameters of the measurement model, and those of the structure."""
        boundary = len(parameters) - self._n_structural
        return parameters[:boundary], parameters[boundary:]

    def start(self, generator: np.random.Generator | None) -> Floats:
        return np.concatenate([self.measurement.start(generator), self.structure.start(generator)])

    def expect(self, parameters: Floats) -> Expectation:
        """The E-step."""
        items, classes = self.split(parameters)
        return self.patterns.expect(
            self.measurement.factors(items), self.structure.proportions(classes)[None]
        )

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        items, classes = self.split(parameters)
        log_likelihood, counts, class_counts = self.expect(parameters)
        updated = (
            self.measurement.maximize(counts, items),
            self.structure.maximize(class_counts[0], classes),
        )
        return np.concatenate(updated), log_likelihood

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        items, classes = zip(self.split(proposal), self.split(anchor), strict=True)
        return np.concatenate([self.measurement.project(*items), self.structure.project(*classes)])


def within_bounds(probabilities: Floats) -> Floats:
    """Probabilities kept `BOUND` away from 0 and 1."""
    return np.minimum(np.maximum(probabilities, BOUND), 1 - BOUND)


def short_of_the_edge(proposal: Floats, anchor: Floats) -> Floats:
    """Let probabilities leap at most nine tenths of the way to 0 or 1, where EM would stick."""
    lowest = anchor / 10
    return np.minimum(np.maximum(proposal, lowest), lowest + 0.9)
