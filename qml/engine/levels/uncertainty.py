"""How sure the estimates are, from a normal approximation to their posterior.

Three errors add up. Each step has its own, given the persons' skills as the other answers show
them. The skills' covariance has one, which also stretches their scales. And the persons are a
sample, whose mean sets the origin of each scale.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qml.arrays import Floats
from qml.engine.levels.items import ItemLayout
from qml.engine.levels.outcomes import StepOutcomes
from qml.engine.levels.parameters import Parameters
from qml.engine.levels.population import curvature_on_axes, of_matrix, standardize
from qml.engine.levels.propagation import Sums

_SETTLING_SWEEPS = 4


def standard_errors(found: Parameters, model: ItemLayout, sums: Sums, n_persons: float) -> Floats:
    """Of each step's guess, slip, steepness and difficulty (4, step), by the delta method."""
    information, jacobian = model.curvature(found, sums)
    steepness, difficulty = found.steepness, -found.intercepts / found.steepness
    by_slope = np.take_along_axis(found.slopes @ found.correlations, found.steps.skills, axis=1)
    # By the step's guess, span, intercept and slopes.
    gradients = np.zeros((4, *jacobian.shape[:2]))
    gradients[0, :, 0], gradients[1, :, :2] = 1, -1
    gradients[2, :, 3:] = by_slope / steepness[:, None]
    gradients[3] = -gradients[2] * (difficulty / steepness)[:, None]
    gradients[3, :, 2] = -1 / steepness
    gradients = np.vecmat(gradients, jacobian)
    variances = np.vecdot(gradients, np.matvec(np.linalg.inv(information), gradients))
    variances[2:] += np.array([steepness**2 / 2, 1 + difficulty**2 / 2]) / n_persons
    return np.sqrt(variances)


def plausible_parameters(
    found: Parameters, model: ItemLayout, answers: StepOutcomes, generator: np.random.Generator
) -> Iterator[Parameters]:
    """Yield draws without end, for parameters that were `found` from `answers` or their like.

    Guesses and slips stay as they are. They trade off against the slopes along a curved ridge,
    which a normal distribution would overshoot.
    """
    sweep, n_persons = answers.sweeper(), answers.weights.sum()
    for _ in range(_SETTLING_SWEEPS):
        sums = sweep(found.steps, found.population)
    information, jacobian = model.curvature(found, sums)
    roots = jacobian[:, 2:, 2:] @ of_matrix(lambda values: values**-0.5, information[:, 2:, 2:])
    root = of_matrix(np.sqrt, found.correlations)
    axes, curvature = curvature_on_axes(found.correlations, sums, n_persons)
    turn, entries = np.linalg.solve(root, axes), found.steps.skills
    # The random numbers are dealt out by the estimates, so the order of a file changes nothing.
    steps, skills = (at.argsort().argsort() for at in (found.intercepts, found.slopes.sum(axis=0)))
    while True:
        by_step = generator.standard_normal((len(steps), 1 + len(skills)))[steps]
        noise = np.column_stack([by_step[:, -1], np.take_along_axis(by_step, skills[entries], 1)])
        moves, slopes = np.matvec(roots, noise), np.zeros(found.slopes.shape)
        np.put_along_axis(slopes, entries, moves[:, 1:], axis=1)
        slopes += found.slopes

        pairs = generator.standard_normal(root.shape)[np.ix_(skills, skills)]
        stretch = turn.T @ (pairs + pairs.T) @ turn / np.sqrt(2 * curvature)
        covariance = axes @ of_matrix(np.exp, stretch) @ axes.T
        origin = root @ generator.standard_normal(len(root))[skills] / np.sqrt(n_persons)
        yield replace(
            found,
            intercepts=found.intercepts + moves[:, 0] + slopes @ origin,
            slopes=slopes * np.sqrt(covariance.diagonal()),
            correlations=standardize(covariance),
        )
