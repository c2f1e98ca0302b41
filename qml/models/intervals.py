"""How uncertain estimates are: by the delta method or from draws, and as intervals."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri

from qml.arrays import Floats
from qml.data.response_data import ResponseData
from qml.engine.information import Information, Uncertainty
from qml.engine.measurement.dina import flip_slips
from qml.engine.patterns import Patterns
from qml.models.profile_posterior import ProfilePosterior
from qml.parallel import working

Interval = Callable[[Floats, Floats, float], Floats]
"""From estimates, standard errors and a level, the lower and the upper bounds."""

Spread = Callable[[Floats | None], Floats]
"""The standard errors of quantities with these derivatives by some parameters, or without any of
the parameters themselves. Two more rows hold the bounds' distances, if a posterior gives them."""


def wald_interval(estimates: Floats, errors: Floats, level: float) -> Floats:
    """``estimate ± z SE``."""
    return estimates + np.outer([-1, 1], ndtri((1 + level) / 2) * errors)


def wilson_interval(estimates: Floats, errors: Floats, level: float) -> Floats:
    """Wilson's interval for probabilities, at the sample size that gives these standard errors.

    With ``w = z² / n``, it is ``(p + w/2 ± sqrt(w p (1 - p) + w²/4)) / (1 + w)``. Near 0 or 1 the
    size ``n = p (1 - p) / SE²`` would vanish, so at least one success or failure is expected.
    """
    variances = estimates * (1 - estimates)
    widening = ndtri((1 + level) / 2) ** 2 * errors**2 / np.maximum(variances, errors)
    reach = np.sqrt(widening * variances + widening**2 / 4)
    return (estimates + widening / 2 + np.outer([-1, 1], reach)) / (1 + widening)


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) step-down adjustment. NaN stays NaN and is not counted as a test."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(order))
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * remaining)
    return np.minimum(adjusted, 1)


@working("Standard errors")
def from_information(
    fitted: ProfilePosterior, data: ResponseData, information: Information
) -> list[Spread]:
    """The `Spread` of each pseudo-item's possible cells and, if complete, of the structure."""
    scores = fitted.score_function(information)
    items = fitted.items
    pairs = zip(items.derivatives(fitted.probabilities), items.split(items.possible), strict=True)
    parts = [(part.columns, part.jacobian[possible]) for part, possible in pairs]
    if information == "complete":
        parts.append((slice(items.n_parameters, scores.size), fitted.structure.jacobian()))
    codes = items.scoring.codes(data.scores)
    squared = Patterns(codes, data.squared_weights) if data.has_sampling_weights else None
    spans = [columns for columns, _ in parts]
    uncertainties = scores.uncertainties(Patterns(codes, data.weights), spans, squared)

    def delta_method(uncertainty: Uncertainty, jacobian: Floats, slopes: Floats | None) -> Floats:
        errors = uncertainty.standard_errors(jacobian if slopes is None else slopes @ jacobian)
        return errors * [[1], [np.nan], [np.nan]]

    return [
        partial(delta_method, one, part[1]) for one, part in zip(uncertainties, parts, strict=True)
    ]


def from_draws(fitted: ProfilePosterior, draws: Floats, level: float) -> list[Spread]:
    """The same from `draws` (chain, draw, parameter) of guesses, slips and the structure."""

    def posterior(chains: Floats, are_errors: bool, slopes: Floats | None) -> Floats:
        values = chains.reshape(draws[..., 0].size, -1).astype(float)
        values = flip_slips(values) if are_errors else values
        values = values if slopes is None else values @ slopes.T
        bounds = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return np.vstack([values.std(axis=0, ddof=1), bounds - values.mean(axis=0)])

    *pairs, structural = np.split(draws, fitted.items.edges[1:], axis=2)
    return [
        *(partial(posterior, pair, True) for pair in pairs),
        partial(posterior, structural, False),
    ]
