"""The compiled loops of the higher-order structure.

The parameters are each attribute's slope, and then each one's intercept. Classes are in binary
order, with the first attribute lowest. Given the ability, attributes are independent, so two small
tables stand for the large one of all classes: one for the low bits, and one for the high.
"""

import math
from typing import NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper
from qml.engine.cholesky import solve_free

NODES = np.linspace(-6, 6, 25)
"""The abilities at which the standard normal distribution is evaluated."""
NODE_WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()

_MOST_HALVINGS = 20
# The information only steers a step, so of very many classes a sample will do. A class is in it
# with a probability of its proportion times this, over the number of classes.
_SAMPLING = 2.0**26
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # its multiples are evenly spread, modulo 1


class Tables(NamedTuple):
    """The probability of a class and a node is ``high[class // n] * low[class % n]``."""

    mastery: Floats
    """Its probability, by attribute and node."""
    high: Floats
    low: Floats
    """Of n rows."""


@compiled
def tabulate(parameters: Floats) -> Tables:
    size, n_nodes, n_low = len(parameters) // 2, len(NODES), len(parameters) // 4
    mastery = np.empty((size, n_nodes))
    high, low = np.empty((1 << size - n_low, n_nodes)), np.empty((1 << n_low, n_nodes))
    for node in range(low.shape[1]):
        high[0, node], low[0, node] = NODE_WEIGHTS[node], 1.0
    for attribute in range(size):
        table, bit = (low, 1 << attribute) if attribute < n_low else (high, 1 << attribute - n_low)
        for node in range(table.shape[1]):
            odds = math.exp(parameters[attribute] * NODES[node] + parameters[size + attribute])
            lacking = 1 / (1 + odds)
            mastery[attribute, node] = odds * lacking
            for row in range(bit):
                table[row, node] *= lacking
                table[row + bit, node] = table[row, node] * odds
    return Tables(mastery, high, low)


@compiled
def class_proportions(parameters: Floats) -> Floats:
    return _sum_over_nodes(tabulate(parameters))


@compiled
def derivatives(parameters: Floats) -> Floats:
    """Of each class's proportion (class, parameter)."""
    found = np.empty((1 << len(parameters) // 2, len(parameters)))
    tables = tabulate(parameters)
    for member in range(len(found)):
        _differentiate(tables, member, found[member])
    return found


@compiled
def fit_curves(
    counts: Floats, parameters: Floats, owners: Integers, lowest: Floats, highest: Floats
) -> Floats:
    """One step of Fisher scoring on the classes' counts, halved until it gains.

    Each parameter moves with the one that `owners` names, or not at all if that is -1.
    """
    size, n_persons = len(parameters), 0.0
    tables, information, row = tabulate(parameters), np.zeros((size, size)), np.empty(size)
    before = _sum_over_nodes(tables)
    for member in range(len(counts)):
        n_persons += counts[member]
        inclusion = min(before[member] * _SAMPLING / len(counts), 1.0)
        index = member * _GOLDEN_RATIO
        if inclusion > index - math.floor(index):
            _differentiate(tables, member, row)
            _hand_to_owners(row, owners)
            for first in range(size):
                weight = row[first] / (before[member] * inclusion)
                for second in range(size):
                    information[first, second] += weight * row[second]
    _score(tables, counts, before, 1 / n_persons, row)
    _hand_to_owners(row, owners)
    move = _scoring_step(row, information, parameters, lowest, highest)

    moved, length = np.empty(size), 1.0
    for index in range(size):
        length = min(length, 1 / abs(move[index]))
    for _ in range(_MOST_HALVINGS):
        for index in range(size):
            step = length * move[owners[index]] if owners[index] >= 0 else 0.0
            moved[index] = min(max(parameters[index] + step, lowest[index]), highest[index])
        after, gain = _sum_over_nodes(tabulate(moved)), 0.0
        for member in range(len(counts)):
            gain += counts[member] * math.log(after[member] / before[member])
        if gain >= 0:
            return moved
        length /= 2
    return parameters


@helper
def _sum_over_nodes(tables: Tables) -> Floats:
    _, high, low = tables
    proportions = np.empty(len(high) * len(low))
    for upper in range(len(high)):
        for lower in range(len(low)):
            total = 0.0
            for node in range(low.shape[1]):
                total += high[upper, node] * low[lower, node]
            proportions[upper * len(low) + lower] = total
    return proportions


@helper
def _differentiate(tables: Tables, member: int, row: Floats) -> None:
    """Fill `row` with the derivatives of one class's proportion."""
    mastery, high, low = tables
    upper, lower = high[member // len(low)], low[member & len(low) - 1]
    for attribute in range(len(mastery)):
        held, slope, intercept = member >> attribute & 1, 0.0, 0.0
        for node in range(len(lower)):
            residual = upper[node] * lower[node] * (held - mastery[attribute, node])
            slope, intercept = slope + residual * NODES[node], intercept + residual
        row[attribute], row[len(mastery) + attribute] = slope, intercept


@helper
def _score(tables: Tables, counts: Floats, proportions: Floats, scale: float, row: Floats) -> None:
    """Fill `row` with the gradient of the counts' log-likelihood, times `scale`."""
    mastery, high, low = tables
    by_high, by_low, n_low = np.zeros_like(high), np.zeros_like(low), len(mastery) // 2
    for upper in range(len(high)):
        for lower in range(len(low)):
            weight = scale * counts[upper << n_low | lower] / proportions[upper << n_low | lower]
            for node in range(low.shape[1]):
                persons = weight * high[upper, node] * low[lower, node]
                by_high[upper, node] += persons
                by_low[lower, node] += persons
    for attribute in range(len(mastery)):
        table, bit = (by_low, attribute) if attribute < n_low else (by_high, attribute - n_low)
        slope = intercept = 0.0
        for half in range(len(table)):
            for node in range(table.shape[1]):
                residual = table[half, node] * ((half >> bit & 1) - mastery[attribute, node])
                slope, intercept = slope + residual * NODES[node], intercept + residual
        row[attribute], row[len(mastery) + attribute] = slope, intercept


@helper
def _hand_to_owners(row: Floats, owners: Integers) -> None:
    for index in range(len(row)):
        if owners[index] != index:
            row[owners[index]] += row[index] if owners[index] >= 0 else 0.0
            row[index] = 0.0


@helper
def _scoring_step(
    gradient: Floats, information: Floats, parameters: Floats, lowest: Floats, highest: Floats
) -> Floats:
    """The step, holding the parameters at a bound that it would take out of range."""
    size = len(gradient)
    move, free, factor = np.empty(size), np.empty(size), np.empty((size, size))
    for index in range(size):
        move[index], free[index] = gradient[index], 1.0
        information[index, index] += 1e-10  # keeps the matrix regular
    is_solved = False
    while True:
        for index in range(size):
            bound = highest[index] if move[index] > 0 else lowest[index]
            if free[index] and move[index] and (bound - parameters[index]) * move[index] <= 0:
                free[index], is_solved = 0.0, False
        if is_solved:
            return move
        solve_free(information, gradient, free, size, factor, move)
        is_solved = True
