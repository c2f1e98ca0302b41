"""The compiled loops of the sampler.

Parameters without a conjugate prior are drawn one at a time by slice sampling (Neal, 2003),
shrinking from their whole range: there is no step size to tune, and no move is refused.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled

SCALE = 1.7
"""The papers write an attribute's logit as ``SCALE * discrimination * (ability - difficulty)``."""

_STEEPEST = 6 * SCALE
_FARTHEST = 30.0
# By then a range has shrunk to the rounding error of the current value, which is kept.
_MOST_SHRINKS = 200
_NOBODY = 1e-9


class Cells(NamedTuple):
    """Each cell's probability of success, and the successes and failures drawn into it."""

    probabilities: Floats
    right: Floats
    wrong: Floats


@compiled
def draw_classes(
    posterior: Floats, codes: Integers, repeats: Integers, uniforms: Floats, counts: Floats
) -> None:
    """Draw each person's class from their posterior, and add them to `counts` (item, code, class).

    A row stands for `repeats` persons, each of whom uses up one of the `uniforms`.
    """
    person = 0
    for row in range(len(codes)):
        for _ in range(repeats[row]):
            member, left = posterior.shape[1] - 1, uniforms[person]
            person += 1
            while member > 0:
                left -= posterior[row, member]
                if left < 0:
                    break
                member -= 1
            for item in range(codes.shape[1]):
                counts[item, codes[row, item], member] += 1.0


@compiled
def draw_errors(
    errors: Floats,
    edges: Integers,
    governed: Integers,
    cells: Cells,
    ceiling: float,
    generator: np.random.Generator,
) -> None:
    """Redraw each guess and slip in place, under a prior that falls evenly to zero at `ceiling`.

    The log-density of one of them, e, is ``log(ceiling - e) + sum(r log P + w log(1 - P))`` over
    the cells that it governs: ``governed[edges[parameter] : edges[parameter + 1]]``. Their P is
    proportional to its own probability of success, and is kept up to date.
    """
    for parameter in range(len(errors)):
        current = value = errors[parameter]
        own = 1 - current if parameter % 2 else current
        successes = 0.0
        for index in range(edges[parameter], edges[parameter + 1]):
            successes += cells.right[governed[index]]
        lowest, highest, level = 0.0, ceiling, 0.0
        for attempt in range(_MOST_SHRINKS):
            ratio = (1 - value if parameter % 2 else value) / own
            log_density = np.log(ceiling - value) + successes * np.log(ratio)
            for index in range(edges[parameter], edges[parameter + 1]):
                cell = governed[index]
                if cells.wrong[cell] > _NOBODY:
                    log_density += cells.wrong[cell] * np.log(1 - ratio * cells.probabilities[cell])
            if attempt == 0:
                level = log_density + np.log(generator.random())
            elif log_density > level:
                errors[parameter] = value
                for index in range(edges[parameter], edges[parameter + 1]):
                    cells.probabilities[governed[index]] *= ratio
                break
            elif value < current:
                lowest = value
            else:
                highest = value
            value = lowest + (highest - lowest) * generator.random()


@compiled
def draw_curves(
    curves: Floats, nodes: Floats, masters: Floats, persons: Floats, generator: np.random.Generator
) -> None:
    """Redraw the slopes and intercepts `curves` (2, attribute) in place.

    Of the `persons` at each of the ability `nodes`, `masters` (attribute, node) have an attribute.
    Difficulty is standard normal beforehand, and discrimination is its positive half. With
    ``z = slope * node + intercept``, the log-likelihood is
    ``sum(masters z - persons log(1 + e^z))``.
    """
    for attribute in range(curves.shape[1]):
        for part in range(2):
            current = value = curves[part, attribute]
            lowest, highest = (-_FARTHEST, _FARTHEST) if part else (0.0, _STEEPEST)
            level = 0.0
            for attempt in range(_MOST_SHRINKS):
                slope = curves[0, attribute] if part else value
                intercept = value if part else curves[1, attribute]
                log_density = -((slope / SCALE) ** 2 + (intercept / slope) ** 2) / 2 - np.log(slope)
                for node in range(len(nodes)):
                    if persons[node]:
                        logit = slope * nodes[node] + intercept
                        log_density += masters[attribute, node] * logit
                        log_density -= persons[node] * np.log(1 + np.exp(logit))
                if attempt == 0:
                    level = log_density + np.log(generator.random())
                elif log_density > level:
                    curves[part, attribute] = value
                    break
                elif value < current:
                    lowest = value
                else:
                    highest = value
                value = lowest + (highest - lowest) * generator.random()
