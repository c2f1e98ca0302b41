"""The step that draws monotone items of the G-DINA family, under priors learned from the test.

An item rises from a guess to a ceiling, in the *shape* of one of the `ITEM_MODELS`: on the scale of
its link, each column of its design after the intercept takes a share of the way. A saturated item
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
from qml.engine.items import ITEM_MODELS, SaturatedItems
from qml.engine.items.newton import LOG, LOGIT
from qml.profiles import all_profiles, in_binary

_GUESS, _CEILING, _SHAPE = range(3)
_MOST_EFFECT_MOVES = 4
_SATURATED = -1  # in the place of a link
# Before the test has its say, the shapes are as common as if so many items had each.
_SATURATED_ITEMS, _SIMPLER_ITEMS = 2.0, 0.7


class ItemState(NamedTuple):
    """The items' parameters, and their priors."""

    edges: Integers
    is_free: Booleans
    """Whether the shape is drawn too."""
    shapes: Integers
    links: Integers
    """That of each shape, or `_SATURATED`."""
    terms: Integers
    """The effects that enter a reduced class, as bits, by shape and by ``2**size + class``."""
    ends: Floats
    """The log-odds of each item's guess and ceiling."""
    effects: Floats
    """By cell, and uniform beforehand. In a saturated item, the share that the cell takes of the
    way left to the ceiling. In a simpler one, those after the first weigh its terms."""
    priors: Floats
    """Of the mean of an item's two ends, and of the distance between them."""
    success: Floats
    """The probability of a right answer in each cell."""


def start_items(q: Integers, item_models: Sequence[str]) -> ItemState:
    """Items in the shapes of their `item_models`. One whose model a rule chooses is saturated."""
    edges, sizes, names = cell_edges(q), q.sum(axis=1).tolist(), list(ITEM_MODELS)
    shapes = np.array(
        [names.index(name if name in names else "gdina") for name in item_models], int
    )
    links = np.full(len(names), _SATURATED)
    terms = np.zeros((len(names), 2 << max(sizes, default=0)), np.int64)
    for shape, model in enumerate(ITEM_MODELS.values()):
        if not issubclass(model, SaturatedItems):
            links[shape] = model.link_code
            for size in set(sizes):
                classes = 2**size + in_binary(all_profiles(size))
                terms[shape, classes] = in_binary(model.design(size)[:, 1:] != 0)
    is_free = (links[shapes] == _SATURATED) & (np.diff(edges) > 2)
    rising = [np.bitwise_count(np.arange(2**size)) / size for size in sizes]
    return ItemState(
        edges=edges,
        is_free=is_free,
        shapes=np.where(is_free, names.index("acdm"), shapes),
        links=links,
        terms=terms,
        ends=np.tile([-1.4, 1.4], (len(q), 1)),
        effects=np.full(edges[-1], 0.5),
        priors=np.array([start_prior(0.0, 1.0, 0.5), start_prior(2.5, 1.5, 0.7)]),
        success=0.2 + 0.6 * np.concatenate([[], *rising]),
    )


@helper
def draw_family_items(items: ItemState, counts: Floats, generator: np.random.Generator) -> None:
    """Redraw every item and then the priors, given the wrong and right answers of each cell."""
    ends, effects, success, shapes = items.ends, items.effects, items.success, items.shapes
    of_middles, of_distances = items.priors[0], items.priors[1]
    links, terms, n_shapes = items.links, items.terms, len(items.links)
    proposed, n_by_shape = np.empty(len(success)), np.zeros(n_shapes)
    for item in range(len(shapes)):
        n_by_shape[shapes[item]] += items.is_free[item]
    for item in range(len(shapes)):
        first, last = items.edges[item], items.edges[item + 1]
        n_answers, n_between, density = 0.0, last - first - 2, 0.0
        for outcome in range(2 * first, 2 * last):
            n_answers += counts[outcome]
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
                shape = (shape + 1 + int(generator.random() * (n_shapes - 1))) % n_shapes
            elif move > _SHAPE:
                every = terms[shape, 2 * (last - first) - 1]
                is_weight = every > 1 and every >> min(changed - first - 1, 62) & 1
                if not (is_weight or links[shape] == _SATURATED):
                    effects[changed] = generator.random()  # the answers have no say in it
                    continue
                moved = effect + random_step(n_answers / n_between, generator) / 2
                effects[changed] = abs((moved + 1) % 2 - 1)  # reflected at 0 and 1
            if low >= high:
                continue
            _fill_cells(proposed, first, last, low, high, links[shape], terms[shape], effects)
            # The shapes' shares are integrated out of a Dirichlet prior.
            assumed = _SATURATED_ITEMS if links[shape] == _SATURATED else _SIMPLER_ITEMS
            new = np.log(n_by_shape[shape] + assumed)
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
    success: Floats,
    first: int,
    last: int,
    low: float,
    high: float,
    link: int,
    terms: Integers,
    effects: Floats,
) -> None:
    """One item's probabilities, from the log-odds of its two ends."""
    guess, ceiling = expit(low), expit(high)
    success[first], success[last - 1] = guess, ceiling
    n_cells = last - first
    for cell in range(1, n_cells - 1):
        if link == _SATURATED:
            below, bit = guess, 1
            while bit < n_cells:
                if cell & bit:
                    below = max(below, success[first + cell - bit])
                bit *= 2
            success[first + cell] = below + (ceiling - below) * effects[first + cell]
            continue
        held, whole, term = 0.0, 1e-12, 0
        while terms[2 * n_cells - 1] >> term and term < n_cells - 1:
            whole += effects[first + 1 + term]
            held += effects[first + 1 + term] * (terms[n_cells + cell] >> term & 1)
            term += 1
        if link == LOGIT:
            success[first + cell] = expit(low + (high - low) * held / whole)
        elif link == LOG:
            success[first + cell] = guess * (ceiling / guess) ** (held / whole)
        else:
            success[first + cell] = guess + (ceiling - guess) * held / whole
