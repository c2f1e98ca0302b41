"""The compiled loops of the E-step.

A person's likelihood in each class is a product with one factor an item. Items are taken a few
at a time, as a *chunk*, and the product is tabulated for every way of answering the chunk. A
person then costs one table row a chunk, and no exponential. Expected counts are tallied by
table row and unfolded to items afterwards.
"""

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled

# Sixty factors of 1e-4 still fit a float. Longer products go on as sums of logarithms.
_ITEMS_WITHOUT_UNDERFLOW = 60


@compiled
def pack(codes: Integers, base: int, width: int) -> Integers:
    """Each row's codes, `width` at a time, as numbers in `base` with the first item lowest."""
    n_rows, n_items = codes.shape
    packed = np.empty((n_rows, (n_items + width - 1) // width), np.int64)
    for row in range(n_rows):
        for chunk in range(packed.shape[1]):
            number = 0
            for item in range(min(n_items, (chunk + 1) * width) - 1, chunk * width - 1, -1):
                number = number * base + codes[row, item]
            packed[row, chunk] = number
    return packed


@compiled
def tabulate(factors: Floats, base: int, width: int, table: Floats) -> None:
    """Fill `table` (chunk, way of answering it, class) with the products of `factors`."""
    n_items, _, n_classes = factors.shape
    for chunk in range(table.shape[0]):
        for member in range(n_classes):
            table[chunk, 0, member] = 1.0
        filled = 1
        for item in range(chunk * width, min(n_items, (chunk + 1) * width)):
            for code in range(1, base):
                for way in range(filled):
                    for member in range(n_classes):
                        table[chunk, np.uint64(code * filled + way), member] = (
                            table[chunk, way, member] * factors[item, code, member]
                        )
            for way in range(filled):
                for member in range(n_classes):
                    table[chunk, way, member] *= factors[item, 0, member]
            filled *= base


@compiled
def unfold(tallies: Floats, base: int, width: int, counts: Floats) -> None:
    """The reverse of `tabulate`: add the tallies into `counts`, and leave them at zero."""
    n_items, _, n_classes = counts.shape
    for chunk in range(tallies.shape[0]):
        last = min(n_items, (chunk + 1) * width) - 1
        filled = base ** (last - chunk * width + 1)
        for item in range(last, chunk * width - 1, -1):
            filled //= base
            for way in range(filled):
                for member in range(n_classes):
                    counts[item, 0, member] += tallies[chunk, way, member]
            for code in range(1, base):
                for way in range(filled):
                    source = np.uint64(code * filled + way)
                    for member in range(n_classes):
                        tally = tallies[chunk, source, member]
                        counts[item, code, member] += tally
                        tallies[chunk, way, member] += tally
                        tallies[chunk, source, member] = 0.0
        for member in range(n_classes):
            tallies[chunk, 0, member] = 0.0


@compiled
def weigh_classes(
    ways: Integers,
    groups: Integers,
    table: Floats,
    width: int,
    priors: Floats,
    posterior: Floats,
    log_likelihoods: Floats,
) -> None:
    """Fill each row's `posterior` over the classes, and its log-likelihood."""
    n_rows, n_chunks = ways.shape
    n_classes = priors.shape[1]
    span = _ITEMS_WITHOUT_UNDERFLOW // width
    logs = np.zeros(n_classes)
    for row in range(n_rows):
        group, way = np.uint64(groups[row]), np.uint64(ways[row, 0])
        for member in range(n_classes):
            posterior[row, member] = priors[group, member] * table[0, way, member]
        for chunk in range(1, n_chunks):
            if chunk >= span and chunk % span == 0:
                for member in range(n_classes):
                    logs[member] += np.log(posterior[row, member])
                    posterior[row, member] = 1.0
            way = np.uint64(ways[row, chunk])
            for member in range(n_classes):
                posterior[row, member] *= table[chunk, way, member]
        shift = 0.0
        if n_chunks > span:
            shift = -np.inf
            for member in range(n_classes):
                logs[member] += np.log(posterior[row, member])
                shift = max(shift, logs[member])
            for member in range(n_classes):
                posterior[row, member] = np.exp(logs[member] - shift)
                logs[member] = 0.0
        total = 0.0
        for member in range(n_classes):
            total += posterior[row, member]
        scale = 1.0 / total
        for member in range(n_classes):
            posterior[row, member] *= scale
        log_likelihoods[row] = shift + np.log(total)


@compiled
def expect(
    ways: Integers,
    groups: Integers,
    weights: Floats,
    factors: Floats,
    priors: Floats,
    base: int,
    width: int,
    table: Floats,
    tallies: Floats,
) -> tuple[float, Floats, Floats]:
    """One E-step, in blocks of rows small enough to stay in the cache."""
    n_classes = priors.shape[1]
    block = max(1, 2048 // n_classes)
    posterior, log_likelihoods = np.empty((block, n_classes)), np.empty(block)
    counts, class_counts = np.zeros(factors.shape), np.zeros(priors.shape)
    tabulate(factors, base, width, table)
    total = 0.0
    for first in range(0, len(weights), block):
        last = min(len(weights), first + block)
        weigh_classes(
            ways[first:last], groups[first:last], table, width, priors, posterior, log_likelihoods
        )
        for offset in range(last - first):
            row = np.uint64(first + offset)
            weight, group = weights[row], np.uint64(groups[row])
            total += weight * log_likelihoods[offset]
            for member in range(n_classes):
                class_counts[group, member] += weight * posterior[offset, member]
            for chunk in range(ways.shape[1]):
                way = np.uint64(ways[row, chunk])
                for member in range(n_classes):
                    tallies[chunk, way, member] += weight * posterior[offset, member]
    unfold(tallies, base, width, counts)
    return total, counts, class_counts
