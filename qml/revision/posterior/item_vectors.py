"""Drawing an item's q-vector and shape, given the persons' profiles."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import helper
from qml.revision.posterior.expert import RULED_OUT, Expert, count_bits, log_agreement
from qml.revision.posterior.item_shapes import EIGHTHS, N_SHAPES, log_gamma_table, shape_evidence

_BLOCK = 4


class ItemState(NamedTuple):
    """The items' part of a chain's state."""

    vectors: Integers
    shapes: Integers
    probabilities: Floats
    """Of a right answer, by item and group."""
    shape_prior: Floats
    ends: Integers
    """The Beta priors of the probabilities with no attribute and with all."""
    log_gamma: Floats
    # Work space
    bits: Integers
    counts: Integers
    wider: Integers
    weights: Floats


def start_items(q: Integers, n_persons: int) -> ItemState:
    """Roughly additive items with the q-vectors of `q`."""
    n_items, n_attributes = q.shape
    bits = np.arange(n_attributes)
    counts, wider = np.zeros((2, 2, 1 << n_attributes), np.int64)
    return ItemState(
        vectors=q @ (1 << bits),
        shapes=np.full(n_items, 2),
        probabilities=np.zeros((n_items, 1 << n_attributes)),
        shape_prior=np.zeros(N_SHAPES),
        ends=EIGHTHS * np.array([[6, 2], [2, 6]]),
        log_gamma=log_gamma_table(n_persons),
        bits=bits,
        counts=counts,
        wider=wider,
        weights=np.zeros((1 << _BLOCK, N_SHAPES)),
    )


@helper
def gather(tallies: Integers, occupied: Integers, item: int, vector: int, counts: Integers) -> None:
    """Count an item's answers by the groups of a q-vector."""
    _clear(counts, vector)
    for profile in occupied:
        row, group = np.uint64(profile), np.uint64(profile & vector)
        counts[0, group] += tallies[row, 2 * item]
        counts[1, group] += tallies[row, 2 * item + 1]


@helper
def _clear(counts: Integers, vector: int) -> None:
    counts[0, 0] = counts[1, 0] = 0
    group = vector
    while group:
        counts[0, group] = counts[1, group] = 0
        group = (group - 1) & vector


@helper
def draw_vectors(
    items: ItemState, expert: Expert, tallies: Integers, occupied: Integers, sums: Floats
) -> None:
    """Draw each item's shape together with a few of its entries: with up to four, all of them.

    `sums` gains each entry's conditional probability of being 1, which is less noisy than the draw.
    """
    vectors, shapes, shape_prior = items.vectors, items.shapes, items.shape_prior
    ends, log_gamma, labels, size_prior = (
        items.ends,
        items.log_gamma,
        expert.labels,
        expert.size_prior,
    )
    bits, counts, wider, weights = items.bits, items.counts, items.wider, items.weights
    written, locked = expert.written, expert.locked
    flips, misfiling = expert.flip_log_odds, expert.misfiling_log_odds
    for item in range(len(vectors)):
        block = _draw_block(bits)
        widest, fixed = vectors[item] | block, vectors[item] & ~block
        gather(tallies, occupied, item, widest, wider)
        n_options, subset, best = 1 << count_bits(block), block, -np.inf
        for option in range(n_options):
            vector, subset = fixed | subset, (subset - 1) & block
            prior = size_prior[count_bits(vector)]
            prior += log_agreement(vector, written[item], locked[item], flips, misfiling[item])
            for shape in range(N_SHAPES):
                weights[option, shape] = -np.inf
            if prior < RULED_OUT / 2 and vector != vectors[item]:
                continue
            _merge(wider, widest, vector, counts)
            single = count_bits(vector) == 1  # all the shapes are then the same
            evidence = shape_evidence(counts, vector, ends, log_gamma)
            for shape in range(1 if single else N_SHAPES):
                weight = prior + evidence[shape]
                weights[option, shape] = weight if single else weight + shape_prior[shape]
                best = max(best, weights[option, shape])

        total = 0.0
        for option in range(n_options):
            for shape in range(N_SHAPES):
                below = best - weights[option, shape]
                weights[option, shape] = np.exp(-below) if below < 12 else 0.0
                total += weights[option, shape]
        left, subset = np.random.random(), block
        for option in range(n_options):
            vector, subset, share = fixed | subset, (subset - 1) & block, 0.0
            for shape in range(N_SHAPES):
                if weights[option, shape] > 0:
                    if left >= 0:
                        vectors[item], shapes[item] = vector, shape
                    left -= weights[option, shape] / total
                    share += weights[option, shape] / total
            for bit in range(len(bits) if share else 0):
                sums[item, labels[bit]] += share * (vector >> bit & 1)


@helper
def _merge(wider: Integers, widest: int, vector: int, counts: Integers) -> None:
    """From counts by the groups of `widest` to counts by those of a part of it."""
    group, dropped = vector, widest ^ vector
    while True:
        wrong, right, rest = wider[0, np.uint64(group)], wider[1, np.uint64(group)], dropped
        while rest:
            wrong += wider[0, np.uint64(group | rest)]
            right += wider[1, np.uint64(group | rest)]
            rest = (rest - 1) & dropped
        counts[0, np.uint64(group)], counts[1, np.uint64(group)] = wrong, right
        if group == 0:
            return
        group = (group - 1) & vector


@helper
def _draw_block(bits: Integers) -> int:
    block = 0
    for index in range(min(_BLOCK, len(bits))):
        other = index + int(np.random.random() * (len(bits) - index))
        bits[index], bits[other] = bits[other], bits[index]
        block |= 1 << bits[index]
    return block


@helper
def draw_shape_prior(shapes: Integers, vectors: Integers, shape_prior: Floats) -> None:
    """Draw how common each shape is among the items that need several attributes."""
    total = 0.0
    for shape in range(N_SHAPES):
        count = 0.5
        for item in range(len(shapes)):
            count += shapes[item] == shape and count_bits(vectors[item]) > 1
        shape_prior[shape] = np.random.standard_gamma(count) + 1e-9
        total += shape_prior[shape]
    for shape in range(N_SHAPES):
        shape_prior[shape] = np.log(shape_prior[shape] / total)
