"""Judging absolute fit against its sampling error."""

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats
from qml.diagnostics.expectations import Expectations
from qml.diagnostics.sample import Undefined

GOOD_FIT, ACCEPTABLE_FIT, WORST_ACCEPTABLE = 0.05, 0.08, 0.1
ADJUSTED_NAMES = ("srmsr_chance", "srmsr_adjusted", "srmsr_lower", "srmsr_upper")

MOST_CHANCE = 0.1
"""The SRMSR that chance gives at about 100 persons a pair. With fewer, M2 rejects true models."""

_INTERVALS = {
    "srmsr": ["srmsr_lower", "srmsr_adjusted", "srmsr_upper"],
    "rmsea2": ["rmsea2_lower", "rmsea2", "rmsea2_upper"],
}


def fit_verdict(statistics: pd.Series) -> str:
    """One of "good", "acceptable", "poor" and "undecided", from `fit_statistics`.

    The worse of the `fit_intervals` decides. A thin sample can show gross misfit, and no more.
    """
    lower, estimate, upper = fit_intervals(statistics).to_numpy().T
    if ((estimate > ACCEPTABLE_FIT) & (lower > GOOD_FIT)).any():
        return "poor"
    if _is_thin(statistics) or estimate.max() > ACCEPTABLE_FIT or upper.max() > WORST_ACCEPTABLE:
        return "undecided"
    return "good" if estimate.max() < GOOD_FIT and upper.max() <= ACCEPTABLE_FIT else "acceptable"


def fit_intervals(statistics: pd.Series) -> pd.DataFrame:
    """The adjusted ``srmsr`` and, unless the sample is thin, ``rmsea2``, with 90% intervals."""
    rows = [statistics.reindex(names).tolist() for names in _INTERVALS.values()]
    table = pd.DataFrame(rows, list(_INTERVALS), ["lower", "estimate", "upper"], dtype=float)
    return table.head(1 if _is_thin(statistics) else 2).dropna()


def _is_thin(statistics: pd.Series) -> bool:
    return not statistics.get("srmsr_chance", np.nan) <= MOST_CHANCE


def adjusted_srmsr(found: Expectations) -> tuple[float, ...]:
    """The SRMSR that chance alone would give; and what is left beyond chance, with an interval.

    Each pair's squared residual loses its sampling variance, and counts by the pair's persons.
    """
    observed, expected = found.correlations
    if not (used := ~np.isnan(observed - expected) & (found.counts > 1)).any():
        raise Undefined("No two items both vary among the persons who answered both.")
    first, second = (side[used] for side in found.pairs)
    rho, weights, skews = expected[used], found.counts[used] - 1, _skewness(found.score_shares)
    # Yule's variance of a phi coefficient. It is far above 1 / n for two easy items.
    square, one, other = rho**2, skews[first], skews[second]
    spread = 1 - square + rho * (1 + square / 2) * one * other - 0.75 * square * (one**2 + other**2)
    noise = (spread / weights).clip(0, 1)
    excess = max(np.average((observed[used] - rho) ** 2 - noise, weights=weights), 0)
    error = np.sqrt((weights**2 * noise * (2 * noise + 4 * excess)).sum()) / weights.sum()
    squares = excess + special.ndtri([0.5, 0.05, 0.95]) * error
    return float(np.sqrt(noise.mean())), *np.sqrt(squares.clip(0, None)).tolist()


def _skewness(shares: Floats) -> Floats:
    scores = np.arange(shares.shape[1])
    deviations = scores - (shares @ scores)[:, None]
    second, third = ((shares * deviations**power).sum(axis=1) for power in (2, 3))
    return third / np.maximum(second, 1e-12) ** 1.5
