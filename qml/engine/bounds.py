"""Keeping probabilities away from 0 and 1, where EM would stick."""

import numpy as np

from qml.arrays import Floats

BOUND = 1e-4
"""Item probabilities stay this far from 0 and 1."""

LEAST_PRIOR_STRENGTH = 1e-10
"""A probability that nobody informs keeps its value, through a prior worth so many persons."""

_LOWEST, _HIGHEST = np.array(BOUND), np.array(1 - BOUND)  # NumPy takes these faster than floats


def within_bounds(probabilities: Floats) -> Floats:
    """Probabilities kept `BOUND` away from 0 and 1."""
    return np.minimum(np.maximum(probabilities, _LOWEST), _HIGHEST)


def short_of_the_edge(proposal: Floats, anchor: Floats) -> Floats:
    """Let an extrapolation take probabilities at most nine tenths of the way to 0 or 1."""
    lowest = anchor / 10
    return np.minimum(np.maximum(proposal, lowest), lowest + 0.9)
