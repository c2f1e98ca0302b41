"""The step that draws monotone items of the G-DINA family, under priors learned from the test.

An item rises from a guess to a ceiling, in the shape of one of the item models. A saturated item
may take any of the shapes, so what is common in the test is what a thin item is shrunk towards.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import helper
from qml.engine.chains.persons import cell_edges
from qml.engine.chains.priors import (
    accepts,
    draw_prior,
    expit,
    log_prior,
    random_step,
    start_prior,
)

SHAPES = ("dina", "dino", "acdm", "llm", "rrum", "gdina")
_DINA, _DINO, _ACDM, _LLM, _RRUM, _SATURATED = range(len(SHAPES))

_GUESS, _CEILING, _SHAPE = range(3)
_MOST_EFFECT_MOVES = 4


class Items(NamedTuple):
    """The items' parameters, and their priors."""

    edges: Integers
    is_free: Booleans
    """Whether the shape is drawn too."""
    shapes: Integers
    ends: Floats
    """The log-odds of each item's guess and ceiling."""
    effects: Floats
    """By cell, and uniform beforehand. In a saturated item, the share that the cell takes of the
    way left to the ceiling. In an additive one, those of single attributes are their weights."""
    priors: Floats
    """Of the mean of an item's two ends, and of the distance between them."""
    success: Floats
    """The probability of a right answer in each cell."""


def start_items(q: Integers, item_models: Sequence[str]) -> Items:
    """Items that keep to the `item_models`, as far as those are among the simpler `SHAPES`."""
    edges = cell_edges(q)
    shapes = np.array(
        [SHAPES.index(name if name in SHAPES else "gdina") for name in item_models], int
    )
    is_free = (shapes == _SATURATED) & (np.diff(edges) > 2)
    rising = [np.bitwise_count(np.arange(2**size)) / size for size in q.sum(axis=1).tolist()]
    return Items(
        edges=edges,
        is_free=is_free,
        shapes=np.where(is_free, _ACDM, shapes),
        ends=np.tile([-1.4, 1.4], (len(q), 1)),
        effects=np.full(edges[-1], 0.5),
        priors=np.array([start_prior(0.0, 1.0, 0.5), start_prior(2.5, 1.5, 0.7)]),
        success=0.2 + 0.6 * np.concatenate([[], *rising]),
    )


@helper
def draw_family_items(items: Items, counts: Floats, generator: np.random.Generator) -> None:
    """Redraw every item and then the priors, given the wrong and right answers of each cell."""
    ends, effects, success, shapes = items.ends, items.effects, items.success, items.shapes
    of_middles, of_distances = items.priors[0], items.priors[1]
    proposed, n_by_shape = np.empty(len(success)), np.zeros(len(SHAPES))
    for item in range(len(shapes)):
        n_by_shape[shapes[item]] += items.is_free[item]
    for item in range(len(shapes)):
        first, last = items.edges[item], items.edges[item + 1]
        n_answers, n_between, density = 0.0, last - first - 2, 0.0
        for place in range(2 * first, 2 * last):
            n_answers += counts[place]
        n_by_shape[shapes[item]] -= items.is_free[item]
        # The first move changes nothing, and finds the present density.
        for move in range(-1, 3 + min(n_between, _MOST_EFFECT_MOVES) if n_between else 2):
            low, high, shape = ends[item, 0], ends[item, 1], shapes[item]
            changed = first + (1 + int(generator.random() * n_between) if move > _SHAPE else 0)
            effect = effects[changed]
            if move == _GUESS:
                low += random_step(n_answers / 2, generator)
            elif move == _CEILING:
                high += random_step(n_answers / 2, generator)
            elif move == _SHAPE and items.is_free[item]:
                shape = (shape + 1 + int(generator.random() * (len(SHAPES) - 1))) % len(SHAPES)
            elif move > _SHAPE:
                is_single = (changed - first) & (changed - first - 1) == 0
                if shape <= _DINO or not (is_single or shape == _SATURATED):
                    effects[changed] = generator.random()  # the answers have no say in it
                    continue
                moved = effect + random_step(n_answers / n_between, generator) / 2
                effects[changed] = abs((moved + 1) % 2 - 1)  # reflected at 0 and 1
            if low >= high:
                continue
            _fill_cells(proposed, first, last, low, high, shape, effects)
            # The shapes' shares are integrated out of a Dirichlet prior.
            new = np.log(n_by_shape[shape] + (2.0 if shape == _SATURATED else 0.7))
            new += log_prior((low + high) / 2, of_middles) + log_prior(high - low, of_distances)
            for cell in range(first, last):
                if counts[2 * cell]:
                    new += counts[2 * cell] * np.log(1 - proposed[cell])
                if counts[2 * cell + 1]:
                    new += counts[2 * cell + 1] * np.log(proposed[cell])
            if move < 0 or accepts(new - density, generator):
                ends[item, 0], ends[item, 1], shapes[item], density = low, high, shape, new
                for cell in range(first, last):
                    success[cell] = proposed[cell]
            else:
                effects[changed] = effect
        n_by_shape[shapes[item]] += items.is_free[item]
    middles, distances = np.empty(len(ends)), np.empty(len(ends))
    for item in range(len(ends)):
        middles[item] = (ends[item, 0] + ends[item, 1]) / 2
        distances[item] = ends[item, 1] - ends[item, 0]
    draw_prior(of_middles, middles, generator)
    draw_prior(of_distances, distances, generator)


@helper
def _fill_cells(
    success: Floats, first: int, last: int, low: float, high: float, shape: int, effects: Floats
) -> None:
    """One item's probabilities, from the log-odds of its two ends."""
    guess, ceiling = expit(low), expit(high)
    success[first], success[last - 1] = guess, ceiling
    for cell in range(1, last - first - 1):
        below, held, whole, bit = guess, 0.0, 1e-12, 1
        while bit < last - first:
            whole += effects[first + bit]
            if cell & bit:
                held += effects[first + bit]
                below = max(below, success[first + cell - bit])
            bit *= 2
        if shape <= _DINO:
            value = guess if shape == _DINA else ceiling
        elif shape == _ACDM:
            value = guess + (ceiling - guess) * held / whole
        elif shape == _LLM:
            value = expit(low + (high - low) * held / whole)
        elif shape == _RRUM:
            value = guess * (ceiling / guess) ** (held / whole)
        else:
            value = below + (ceiling - below) * effects[first + cell]
        success[first + cell] = value
