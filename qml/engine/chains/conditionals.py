"""The steps of the Gibbs sampler: classes given parameters, and parameters given classes."""

from functools import singledispatch

import numpy as np

from qml.arrays import Floats
from qml.engine.chains import kernels
from qml.engine.measurement.dina import DINAItems, flip_slips
from qml.engine.patterns import Patterns
from qml.engine.structures import HigherOrder, Independent, Saturated
from qml.engine.structures.ability_curves import NODES
from qml.engine.structures.mixture import StrategyMixture
from qml.engine.structures.uniform import Uniform


def draw_counts(
    patterns: Patterns, probabilities: Floats, priors: Floats, generator: np.random.Generator
) -> Floats:
    """Counts by item, code and class, as from an E-step but with each person in one class.

    The patterns' weights must be whole numbers.
    """
    counts = np.zeros(probabilities.shape)
    for rows, posterior, _ in patterns.posterior_blocks(probabilities, priors):
        repeats = patterns.weights[rows].astype(np.int64)
        uniforms = generator.random(repeats.sum())
        kernels.draw_classes(posterior, patterns.codes[rows], repeats, uniforms, counts)
    return counts


def draw_items(
    items: DINAItems,
    counts: Floats,
    parameters: Floats,
    ceiling: float,
    generator: np.random.Generator,
) -> Floats:
    """New parameters of the items, given counts by item, code and class."""
    errors, (right, total) = flip_slips(parameters), items.tally(counts, parameters)
    cells = kernels.Cells(items.cell_probabilities(parameters).copy(), right, total - right)
    kernels.draw_errors(errors, *items.governed_cells, cells, ceiling, generator)
    return flip_slips(errors)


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
    """``π | classes ~ Dirichlet(1 + n_c)``."""
    return generator.dirichlet(1 + counts)


@draw_structure.register
def _flat_rates(
    structure: Independent, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    """``p_k | classes ~ Beta(1 + masters_k, 1 + others_k)``."""
    masters = counts @ structure.profiles
    return generator.beta(1 + masters, 1 + counts.sum() - masters)


@draw_structure.register
def _abilities_then_curves(
    structure: HigherOrder, counts: Floats, parameters: Floats, generator: np.random.Generator
) -> Floats:
    """Each person's ability given their profile, on the nodes; then the slopes and intercepts."""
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
