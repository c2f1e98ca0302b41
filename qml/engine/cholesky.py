"""A Newton step inside compiled loops, where numba's own `solve` would take seconds to compile."""

import math

from qml.arrays import Floats
from qml.compiled import helper


@helper
def solve_free(
    information: Floats, gradient: Floats, free: Floats, size: int, factor: Floats, step: Floats
) -> float:
    """Fill the first `size` entries of `step`, with 0 where `free` is; give the gain it promises.

    Only the lower half of `information` is read. `factor` is work space of the same shape.
    """
    gain = 0.0
    for row in range(size):
        step[row] = gradient[row]
        for column in range(row + 1):
            rest = information[row, column]
            for earlier in range(column):
                rest -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = rest * factor[column, column]
                step[row] -= factor[row, column] * step[column]
            else:
                floor = 1e-13 * information[row, row] + 1e-300
                factor[row, row] = free[row] / math.sqrt(rest if rest > floor else floor)
        step[row] *= factor[row, row]
        gain += step[row] * step[row]
    for row in range(size - 1, -1, -1):
        for later in range(row + 1, size):
            step[row] -= factor[later, row] * step[later]
        step[row] *= factor[row, row]
    return gain
