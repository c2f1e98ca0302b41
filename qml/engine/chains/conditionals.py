"""The steps of the Gibbs sampler: classes given parameters, and parameters given classes."""

from functools import singledispatch

import numpy as np

from qml.arrays import Floats
from qml.engine.chains import kernels
from qml.engine.gates.binary import Gates
from qml.engine.patterns import Patterns
from qml.engine.structures import HigherOrder, Independent, Saturated
from qml.engine.structures.higher_order import NODES
from qml.engine.structures.mixture import StrategyMixture
from qml.engine.structures.uniform import Uniform


def draw_counts(
    patterns: Patterns, factors: Floats, proportions: Floats, generator: np.random.Generator
) -> Floats:
    """Counts by item, code and class, as from an E-step but with each person in one class.

    The patterns' weights must be whole numbers.
    """
    counts = np.zeros(factors.shape)
    for rows, posterior, _ in patterns.posterior_blocks(factors, proportions[None]):
        repeats = patterns.weights[rows].astype(np.int64)
        uniforms = generator.random(repeats.sum())
        kernels.draw_classes(posterior, patterns.codes[rows], repeats, uniforms, counts)
    return counts


def draw_gates(
    gates: Gates, counts: Floats, parameters: Floats, ceiling: float, generator: np.random.Generator
) -> Floats:
    """New guesses and slips, given counts by item, code and class."""
    drawn = parameters.copy()
    edges, cells = gates.governed_cells
    right, wrong = gates.outcomes(counts)
    kernels.draw_errors(
        drawn, edges, cells, gates.chances(parameters), right, wrong, ceiling, generator
    )
    return drawn


@singledispatch
def draw_structure(
    structure: object, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    """New parameters of a structure, given the persons in each class."""
    raise NotImplementedError(f"There is no sampler for {type(structure).__name__}.")


@draw_structure.register
def _nothing(
    structure: Uniform, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    return parameters


@draw_structure.register
def _flat_dirichlet(
    structure: Saturated, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    return generator.dirichlet(1 + counts)


@draw_structure.register
def _flat_rates(
    structure: Independent, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    masters = counts @ structure.profiles
    return generator.beta(1 + masters, 1 + counts.sum() - masters)


@draw_structure.register
def _abilities_then_curves(
    structure: HigherOrder, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    occupied = np.flatnonzero(counts)
    joint = structure.joint(parameters)[occupied]
    persons = generator.multinomial(
        counts[occupied].astype(np.int64), joint / joint.sum(axis=1, keepdims=True)
    ).astype(float)
    curves = parameters.reshape(2, -1).copy()
    masters = structure.profiles[occupied].T @ persons
    kernels.draw_curves(curves, NODES, masters, persons.sum(axis=0), generator)
    return curves.ravel()


@draw_structure.register
def _shares_and_shared(
    structure: StrategyMixture, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    parts = structure.strategies, structure.shared
    given = zip(parts, structure.margins(counts), structure.split(parameters), strict=True)
    return np.concatenate([draw_structure(*part, generator) for part in given])
