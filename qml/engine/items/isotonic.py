"""Exact isotonic regression on the subset order: the M-step of a monotone G-DINA item.

The classes whose fitted value exceeds a block's mean are the upward-closed set with the largest
total excess over that mean. A maximum flow finds that set, and each half is then split in turn.
Classes are numbered by their bits, so that flipping a bit reaches a neighbour.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper

_UNSEEN, _SOURCE = -1, -2


class _Scratch(NamedTuple):
    """By class, in the order of their bits."""

    cells: Integers
    blocks: Integers
    reached: Integers
    """The bit along which the search came to the class, or `_UNSEEN` or `_SOURCE`."""
    queue: Integers
    excess: Floats
    flows: Floats
    """By bit, and by the class that lacks it."""


def fit_isotonic(sizes: Integers, bits: Integers, weights: Floats, rates: Floats) -> None:
    """Replace each item's `rates` with the nearest ones that never fall with mastery."""
    size = int(sizes.max())
    work_space = np.empty((4, 2**size), np.int64), np.empty((size + 1, 2**size))
    _fit_items(sizes, bits, weights, rates, *work_space)


@compiled
def _fit_items(
    sizes: Integers, bits: Integers, weights: Floats, rates: Floats, marks: Integers, flows: Floats
) -> None:
    # Named here, since a named tuple is slow to pass in from Python.
    work = _Scratch(marks[0], marks[1], marks[2], marks[3], flows[0], flows[1:])
    cells, blocks, reached, excess = work.cells, work.blocks, work.reached, work.excess
    first = 0
    for size in sizes:
        n_classes = 1 << size
        for cell in range(first, first + n_classes):
            cells[bits[cell]], blocks[bits[cell]] = cell, 0
        first += n_classes
        falls = False
        for member in range(n_classes):
            for bit in range(size):
                falls |= rates[cells[member]] > rates[cells[member | 1 << bit]]
        block, n_blocks = 0, 1
        while falls and block < n_blocks:
            right, total, count = 0.0, 0.0, 0
            for member in range(n_classes):
                if blocks[member] == block:
                    right += weights[cells[member]] * rates[cells[member]]
                    total += weights[cells[member]]
                    count += 1
            for member in range(n_classes):
                deviation = (rates[cells[member]] - right / total) * (blocks[member] == block)
                excess[member] = weights[cells[member]] * deviation
            n_upper = _reach_after_flow(size, work)
            for member in range(n_classes):
                if blocks[member] == block:
                    if n_upper == 0 or n_upper == count:
                        rates[cells[member]] = right / total
                    elif reached[member] != _UNSEEN:
                        blocks[member] = n_blocks
            if n_upper == 0 or n_upper == count:
                block += 1
            else:
                n_blocks += 1
        # Rounding can misplace a class that holds next to nobody.
        for member in range(n_classes * falls):
            for bit in range(size):
                if rates[cells[member]] > rates[cells[member | 1 << bit]]:
                    rates[cells[member | 1 << bit]] = rates[cells[member]]


@helper
def _reach_after_flow(size: int, work: _Scratch) -> int:
    """Send excess upwards to deficits while any can go; mark and count what the rest can reach."""
    blocks, reached, queue, excess = work.blocks, work.reached, work.queue, work.excess
    flows = work.flows
    for bit in range(size):
        for member in range(1 << size):
            flows[bit, member] = 0.0
    while True:
        done, length, sink = 0, 0, -1
        for member in range(1 << size):
            reached[member] = _SOURCE if excess[member] > 0 else _UNSEEN
            queue[length] = member
            length += excess[member] > 0
        while done < length and sink < 0:
            member = queue[done]
            done += 1
            for bit in range(size):
                other = member ^ 1 << bit
                passable = other > member or flows[bit, other] > 0
                if passable and reached[other] == _UNSEEN and blocks[other] == blocks[member]:
                    reached[other], queue[length] = bit, other
                    length += 1
                    if excess[other] < 0:
                        sink = other
        if sink < 0:
            return length
        amount, member = -excess[sink], sink
        while reached[member] != _SOURCE:
            bit = reached[member]
            if not member >> bit & 1 and flows[bit, member] < amount:
                amount = flows[bit, member]
            member ^= 1 << bit
        if excess[member] < amount:
            amount = excess[member]
        excess[member] -= amount
        excess[sink] += amount
        while sink != member:
            bit = reached[sink]
            flows[bit, sink & ~(1 << bit)] += amount if sink >> bit & 1 else -amount
            sink ^= 1 << bit
