"""The M-step of additive items: Newton's method, with every probability kept within bounds.

On the scale of the link, an item is a mixture of *corners*: at the lower bound everywhere, at the
upper bound everywhere, or at the upper bound just where one attribute is mastered (or, unless the
item is monotone, just where it is lacking). The bounds then say only that no corner's share is
negative, and each step moves among the corners that have a share.
"""

import math
from typing import NamedTuple

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper
from qml.engine.cholesky import solve_free

IDENTITY, LOGIT, LOG = range(3)

_MOST_STEPS = 100


class _Work(NamedTuple):
    """By corner, or by two corners."""

    shares: Floats
    gradient: Floats
    step: Floats
    free: Floats
    """1 for the corners that the step may move."""
    direction: Floats
    information: Floats
    cholesky: Floats


def work_space_shape(size: int) -> tuple[int, int]:
    """The shape of the array `space` for items of up to `size` attributes."""
    return 4 * size + 9, 2 * size + 2


@compiled
def fit_additive(
    sizes: Integers,
    bits: Integers,
    right: Floats,
    total: Floats,
    values: Floats,
    link: int,
    lowest: float,
    highest: float,
    monotone: bool,
    space: Floats,
) -> None:
    """Replace `values`, the last probabilities on the scale of the link, with the best ones."""
    # Named here, since a named tuple is slow to pass in from Python.
    middle = 5 + space.shape[1]
    work = _Work(space[0], space[1], space[2], space[3], space[4], space[5:middle], space[middle:])
    shares, gradient, step = work.shares, work.gradient, work.step
    direction, information = work.direction, work.information
    span, last = highest - lowest, 0
    for size in sizes:
        first, last = last, last + (1 << size)
        n_corners = size + 2 if monotone else 2 * size + 2
        _share_out(values, first, size, n_corners, lowest, span, shares)
        length, best = 0.0, -math.inf
        for _ in range(_MOST_STEPS):
            pivot = 0  # the largest share takes up what the others gain or lose
            for corner in range(n_corners):
                pivot = corner if shares[corner] > shares[pivot] else pivot
                gradient[corner] = 0.0
                for other in range(corner + 1):
                    information[corner, other] = 0.0
            log_likelihood = 0.0
            for cell in range(first, last):
                is_high = 2 | bits[cell] << 2 | ~bits[cell] << size + 2
                linked = lowest
                for corner in range(n_corners):
                    linked += span * shares[corner] * (is_high >> corner & 1)
                    direction[corner] = span * ((is_high >> corner & 1) - (is_high >> pivot & 1))
                probability, score, weight = _derivatives(link, linked, right[cell], total[cell])
                values[cell] = probability
                log_likelihood += right[cell] * math.log(probability)
                log_likelihood += (total[cell] - right[cell]) * math.log(1 - probability)
                for corner in range(n_corners):
                    gradient[corner] += score * direction[corner]
                    for other in range(corner + 1):
                        information[corner, other] += weight * direction[corner] * direction[other]
            if log_likelihood < best * (1 + 1e-12):  # the last step overshot: take half of it back
                length = -abs(length) / 2
            else:
                best = log_likelihood
                length = _choose_step(work, n_corners, pivot, -1e-15 * best)
                if length == 0:
                    break
            for corner in range(n_corners):
                moved = shares[corner] + length * step[corner]
                shares[corner] = moved if moved > 1e-14 else 0.0


@helper
def _derivatives(link: int, linked: float, right: float, total: float) -> tuple[float, ...]:
    """A class's probability, and its log-likelihood's gradient and information on the link."""
    wrong = total - right
    if link == LOGIT:
        probability = 1 / (1 + math.exp(-linked))
        return probability, right - total * probability, total * probability * (1 - probability)
    if link == LOG:
        probability = math.exp(linked)
        odds = probability / (1 - probability)
        return probability, right - wrong * odds, wrong * odds / (1 - probability) + 1e-9 * total
    up, down = 1 / linked, 1 / (1 - linked)
    return linked, right * up - wrong * down, right * up * up + wrong * down * down


@helper
def _share_out(
    values: Floats,
    first: int,
    size: int,
    n_corners: int,
    lowest: float,
    span: float,
    shares: Floats,
) -> None:
    """The corners' shares that give these values, or valid shares near to them."""
    shares[1], used = (values[first] - lowest) / span, 0.0
    for attribute in range(size):
        effect = (values[first + 1 + attribute] - values[first]) / span
        shares[2 + attribute], shares[2 + size + attribute] = effect, -effect
        shares[1] += effect if effect < 0 else 0.0
    for corner in range(1, n_corners):
        shares[corner] = shares[corner] if shares[corner] > 1e-12 else 0.0
        used += shares[corner]
    shares[0] = 1 - used if used < 1 - 1e-12 else 0.0
    for corner in range(1, n_corners):
        shares[corner] /= used + shares[0]


@helper
def _choose_step(work: _Work, n_corners: int, pivot: int, negligible: float) -> float:
    """Fill in the Newton step, and say how much of it fits the bounds: 0 at the maximum."""
    shares, gradient, step, free = work.shares, work.gradient, work.step, work.free
    for corner in range(n_corners):
        free[corner] = shares[corner] > 0 and corner != pivot
    system = work.information, gradient, free, n_corners, work.cholesky, step
    gain = solve_free(*system)
    # A corner that promises more than all the free ones together is sure to move inwards.
    entering, promise = pivot, 2 * gain + negligible
    for corner in range(n_corners):
        if (
            gradient[corner] > 0
            and gradient[corner] ** 2 > promise * work.information[corner, corner]
        ):
            entering, promise = corner, gradient[corner] ** 2 / work.information[corner, corner]
    if entering != pivot:
        free[entering] = 1.0
        gain = solve_free(*system)
    for corner in range(n_corners):
        step[pivot] -= step[corner] if corner != pivot else 0.0
    length = 1.0 if gain > negligible else 0.0
    for corner in range(n_corners):
        if shares[corner] + length * step[corner] < 0:
            length = -shares[corner] / step[corner]
    return length
