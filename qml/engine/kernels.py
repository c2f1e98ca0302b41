"""The compiled loops of the E-step.

A person's likelihood in each class is a product with one probability an item. Items are taken a few
at a time, as a *chunk*, and the product is tabulated for every *way* of answering the chunk. A
person then costs one table row a chunk, and no exponential. Expected counts are tallied by table
row and unfolded to items afterwards. The first chunk also holds the prior of the person's group.

Classes go in *blocks* of eight lanes, so the table stays in the cache however many there are.
There must be enough for one block. If the last would be short, it reaches back into the one before,
and gives those classes no prior. It is done first, so that the block before has the last word.
"""

import math

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper
from qml.engine.lanes import LANES, add_up, load, plus, spread, store, times

FEWEST_CHUNKS = 4
"""So many chunks are written out in the loops over rows, which makes those much quicker."""
SMALLEST_LIKELIHOOD = 1e-250
"""A smaller product may have lost classes to underflow, so its row is done again in logarithms."""
_SMALLEST_FACTOR = 1e-50  # times `SMALLEST_LIKELIHOOD`, it does not underflow


@compiled
def pack(codes: Integers, base: int, edges: Integers, packed: Integers) -> None:
    """Fill `packed` (row, chunk) with each chunk's codes as a number, the first item lowest."""
    for row in range(codes.shape[0]):
        for chunk in range(packed.shape[1]):
            number = 0
            for item in range(edges[chunk + 1] - 1, edges[chunk] - 1, -1):
                number = number * base + codes[row, np.uint64(item)]
            packed[row, chunk] = number


@helper
def _first_class(block: int, by_class: Floats) -> int:
    return min(block * LANES, by_class.shape[1] - LANES)


@helper
def _tabulate(
    probabilities: Floats, priors: Floats, block: int, base: int, edges: Integers, table: Floats
) -> None:
    n_groups, first = priors.shape[0], _first_class(block, priors)
    for group in range(n_groups):
        store(table, group, load(priors[group, first:], 0))
        for lane in range(block * LANES - first):
            table[group * LANES + lane] = 0.0
    start, filled = 0, n_groups
    for chunk in range(edges.shape[0] - 1):
        if chunk:
            start, filled = start + filled, 1
            store(table, start, spread(1.0))
        for item in range(edges[chunk], edges[chunk + 1]):
            for code in range(base - 1, -1, -1):
                probability = load(probabilities[item, code, first:], 0)
                for way in range(start, start + filled):
                    store(table, way + code * filled, times(load(table, way), probability))
            filled *= base


@helper
def _unfold(
    tallies: Floats, block: int, base: int, edges: Integers, counts: Floats, class_counts: Floats
) -> None:
    """The reverse of `_tabulate`: turn the tallies into counts, and leave them at zero."""
    n_groups, first = class_counts.shape[0], _first_class(block, class_counts)
    end = 0
    for chunk in range(edges.shape[0] - 1):
        start, filled = end, 1 if chunk else n_groups
        for _ in range(edges[chunk], edges[chunk + 1]):
            filled *= base
        end += filled
        for item in range(edges[chunk + 1] - 1, edges[chunk] - 1, -1):
            filled //= base
            for code in range(base):
                total = spread(0.0)
                for way in range(start, start + filled):
                    tally = load(tallies, way + code * filled)
                    total = plus(total, tally)
                    if code:
                        store(tallies, way, plus(load(tallies, way), tally))
                store(counts[item, code, first:], 0, total)
    for group in range(n_groups):
        store(class_counts[group, first:], 0, load(tallies, group))
    for way in range(end):
        store(tallies, way, spread(0.0))


@compiled
def weigh(
    ways: Integers,
    probabilities: Floats,
    priors: Floats,
    base: int,
    edges: Integers,
    table: Floats,
    likelihoods: Floats,
    joint: Floats,
) -> None:
    """Add to each row's likelihood, and keep its terms (row, class) if `joint` has room."""
    for block in range((priors.shape[1] - 1) // LANES, -1, -1):
        _tabulate(probabilities, priors, block, base, edges, table)
        for row in range(ways.shape[0]):
            product = times(
                times(load(table, ways[row, 0]), load(table, ways[row, 1])),
                times(load(table, ways[row, 2]), load(table, ways[row, 3])),
            )
            for chunk in range(FEWEST_CHUNKS, ways.shape[1]):
                product = times(product, load(table, ways[row, chunk]))
            likelihoods[row] += add_up(product)
            if joint.shape[0]:
                store(joint[row, _first_class(block, priors) :], 0, product)


@compiled
def count(
    ways: Integers,
    probabilities: Floats,
    priors: Floats,
    base: int,
    edges: Integers,
    table: Floats,
    weights: Floats,
    scales: Floats,
    tallies: Floats,
    counts: Floats,
    class_counts: Floats,
) -> float:
    """Fill the expected counts and give the log-likelihood, or NaN if a row's is too small.

    `scales` comes with the rows' likelihoods, and is left with their weights over those.
    """
    log_likelihood, together = 0.0, 1.0
    for row in range(ways.shape[0]):
        if scales[row] < SMALLEST_LIKELIHOOD:
            return np.nan
        if weights[row] == 1:
            together *= scales[row]  # several persons share one logarithm
        else:
            log_likelihood += weights[row] * math.log(scales[row])
        if together <= _SMALLEST_FACTOR:
            log_likelihood, together = log_likelihood + math.log(together), 1.0
        scales[row] = weights[row] / scales[row]
    for block in range((priors.shape[1] - 1) // LANES, -1, -1):
        _tabulate(probabilities, priors, block, base, edges, table)
        for row in range(ways.shape[0]):
            first, second, third, fourth = ways[row, 0], ways[row, 1], ways[row, 2], ways[row, 3]
            product = times(
                times(load(table, first), load(table, second)),
                times(load(table, third), times(load(table, fourth), spread(scales[row]))),
            )
            for chunk in range(FEWEST_CHUNKS, ways.shape[1]):
                product = times(product, load(table, ways[row, chunk]))
            store(tallies, first, plus(load(tallies, first), product))
            store(tallies, second, plus(load(tallies, second), product))
            store(tallies, third, plus(load(tallies, third), product))
            store(tallies, fourth, plus(load(tallies, fourth), product))
            for chunk in range(FEWEST_CHUNKS, ways.shape[1]):
                store(tallies, ways[row, chunk], plus(load(tallies, ways[row, chunk]), product))
        _unfold(tallies, block, base, edges, counts, class_counts)
    return log_likelihood + math.log(together)
