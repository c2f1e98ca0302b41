"""How well the sample settles each attribute's mastery rate."""

from dataclasses import replace

import numpy as np
from scipy import special

from qml.arrays import Floats
from qml.diagnostics.sample import Sample, ratio
from qml.models.intervals import wilson_interval

RIVAL_DISAGREEMENT = 0.15
"""Solutions that differ on this share of verdicts give an attribute different meanings."""

_N_ALTERNATIVES, _LEVEL = 20, 0.95


def rate_columns(sample: Sample, mastery: Floats) -> dict[str, Floats]:
    """Each rate with its standard error and 95% interval, and the rate under any rival solution.

    The error is the rate's spread over the posterior's `alternatives`, which cover rival solutions
    too. One item cannot tell a rate from its own guess and slip, so that rate has no interval.
    """
    model, shares = sample.posterior, sample.person_weights / sample.person_weights.sum()
    known = np.nan_to_num(mastery)
    n_items = ~sample.data.unanswered_items @ model.q.entries.astype(int)
    rates = np.where(n_items > 0, shares @ known, np.nan)
    others = model.alternatives(replace(sample.data, clusters=None, groups=None), _N_ALTERNATIVES)
    drawn = np.array([other.mastery_rates for other in others])
    errors = drawn.std(axis=0, ddof=1) * np.sqrt(_design_effects(sample, known - rates, shares))
    errors = np.where(n_items > 1, errors.clip(1e-9), np.nan)
    # The error is itself estimated from few alternatives, as in Student's interval.
    widening = special.stdtrit(len(drawn) - 1, (1 + _LEVEL) / 2) / special.ndtri((1 + _LEVEL) / 2)
    lower, upper = wilson_interval(rates, errors * widening, _LEVEL)
    ends = np.quantile(drawn, [0.1, 0.9], axis=0)
    farther = np.where(ends.mean(axis=0) < rates, *ends)
    rivals = np.where(model.disagreement >= RIVAL_DISAGREEMENT, farther, np.nan)
    return {
        "mastery_rate": rates,
        "mastery_rate_se": errors,
        "rate_lower": np.where(rivals < lower, rivals, lower),
        "rate_upper": np.where(rivals > upper, rivals, upper),
        "rival_rate": rivals,
    }


def _design_effects(sample: Sample, deviations: Floats, shares: Floats) -> Floats:
    """How many times as much a mean varies for the persons' coming in clusters."""
    clusters = sample.data.clusters
    if clusters is None or (n_clusters := len(np.unique(clusters.codes[shares > 0]))) < 2:
        return np.ones(deviations.shape[1])
    totals = np.array([np.bincount(clusters.codes, shares * column) for column in deviations.T])
    between = (totals**2).sum(axis=1) * n_clusters / (n_clusters - 1)
    squares = sample.data.squared_weights * (shares > 0) / sample.person_weights.sum() ** 2
    return np.fmax(ratio(between, squares @ deviations**2), 1)
