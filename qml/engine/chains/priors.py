"""Normal priors that are learned from the test, and the Metropolis steps taken under them."""

import numpy as np

from qml.arrays import Floats
from qml.compiled import helper

# The expected spread counts for as much as this many values.
_SPREAD_STRENGTH = 3.0


def start_prior(mean: float, mean_error: float, spread: float) -> Floats:
    """A normal prior's mean and SD, followed by what is expected of them beforehand."""
    return np.array([mean, spread, mean, mean_error, spread])


@helper
def log_prior(value: float, prior: Floats) -> float:
    return -(((value - prior[0]) / prior[1]) ** 2) / 2


@helper
def draw_prior(prior: Floats, values: Floats, generator: np.random.Generator) -> None:
    """Redraw the mean (normal) and the variance (inverse chi-square), given the `values`."""
    precision, total = 1 / prior[3] ** 2, prior[2] / prior[3] ** 2
    for value in values:
        precision, total = precision + 1 / prior[1] ** 2, total + value / prior[1] ** 2
    prior[0] = total / precision + generator.standard_normal() / np.sqrt(precision)
    squares = _SPREAD_STRENGTH * prior[4] ** 2
    for value in values:
        squares += (value - prior[0]) ** 2
    chi_square = 2 * generator.standard_gamma((_SPREAD_STRENGTH + len(values)) / 2)
    prior[1] = np.sqrt(squares / chi_square)


@helper
def random_step(n_observations: float, generator: np.random.Generator) -> float:
    """A move in log-odds. Its scale is random too, so that nothing needs tuning."""
    scale = 2 + 10 * generator.random()
    return scale * generator.standard_normal() / np.sqrt(n_observations + 30)


@helper
def accepts(gain: float, generator: np.random.Generator) -> bool:
    """Whether a symmetric proposal with this gain in log-density is taken."""
    return gain > 0 or generator.random() < np.exp(gain)


@helper
def expit(log_odds: float) -> float:
    """Kept off 0 and 1, so that odds stay finite."""
    return 1 / (1 + np.exp(-min(max(log_odds, -12.0), 12.0)))
