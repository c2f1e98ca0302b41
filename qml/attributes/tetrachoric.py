"""The tetrachoric correlation of two attributes, and its interval."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import ndtr, ndtri

from qml.arrays import Floats

_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 801) * (1 - 1e-6)


def tetrachoric(means: Floats, covariance: Floats, level: float) -> tuple[float, ...]:
    """From the shares with the first attribute, the second and both: r, its interval, and phi.

    The interval holds each r whose share with both is not rejected, so it also serves at r = 1.
    """
    rates = means[:2].clip(1e-6, 1 - 1e-6)
    first, second = ndtri(rates)
    sines, cosines = np.sin(_ANGLES), np.cos(_ANGLES)
    density = np.exp(-((first - sines * second) ** 2 / cosines**2 + second**2) / 2) / (2 * np.pi)
    # The bivariate normal probability at every r = sin(angle) (Sheppard's formula)
    implied = cumulative_trapezoid(density, _ANGLES, initial=0)
    excess = means[2] - rates.prod()
    implied -= implied[len(implied) // 2]
    slopes = ndtr([(second - sines * first) / cosines, (first - sines * second) / cosines])
    slopes = np.vstack([-slopes, np.ones(len(sines))])
    errors = np.sqrt((slopes * (covariance @ slopes)).sum(axis=0).clip(0))
    estimate = 1.0 if excess > implied[-1] - 1e-6 else float(np.interp(excess, implied, sines))
    plausible = [estimate, *sines[np.abs(excess - implied) <= ndtri((1 + level) / 2) * errors]]
    ends = np.round([min(plausible), max(plausible)], 10)
    return round(estimate, 10), *ends, excess / np.sqrt((rates * (1 - rates)).prod())
