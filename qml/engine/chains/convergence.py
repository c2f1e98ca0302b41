"""Whether chains agree, and how much they tell (Vehtari et al., 2021).

Draws have the shape (n_chains, n_draws), and belong to one parameter.
"""

import numpy as np
import scipy  # which loads `fft` and `stats` when they are first used
from scipy.special import ndtri

from qml.arrays import Floats


def mixing_measures(draws: Floats) -> tuple[float, float, float]:
    """The rank-normalised split R-hat, and the bulk and tail effective sample sizes.

    R-hat is the larger of that for the draws and that for their distances from the median, so it
    also sees chains that differ only in spread.
    """
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    bulk, folded = _normal_scores(halves), _normal_scores(np.abs(halves - np.median(draws)))
    tails = [effective_size(1.0 * (halves <= cut)) for cut in np.quantile(draws, [0.05, 0.95])]
    return max(r_hat(bulk), r_hat(folded)), effective_size(bulk), min(tails)


def r_hat(draws: Floats) -> float:
    """The spread of all draws over the spread within a chain; infinite if no chain moves."""
    within, overall = _spreads(draws)
    return float(np.sqrt(overall / within)) if within else np.inf


def effective_size(draws: Floats) -> float:
    """The number of independent draws that would give as precise a mean.

    Autocorrelations are summed by Geyer's (1992) initial monotone sequence.
    """
    within, overall = _spreads(draws)
    if not within:
        return 0.0
    n_draws = draws.shape[1]
    length = scipy.fft.next_fast_len(2 * n_draws, real=True)
    spectra = scipy.fft.rfft(draws - draws.mean(axis=1, keepdims=True), length)
    covariances = scipy.fft.irfft((np.abs(spectra) ** 2).mean(axis=0), length)[:n_draws] / n_draws
    correlations = 1 - (within - covariances) / overall
    correlations[0] = 1
    pairs = correlations[: n_draws // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(0).sum() - 1
    return float(draws.size / max(time, 1 / np.log10(draws.size)))


def _spreads(draws: Floats) -> tuple[float, float]:
    within = draws.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / draws.shape[1]) + draws.mean(axis=1).var(ddof=1)


def _normal_scores(draws: Floats) -> Floats:
    return ndtri((scipy.stats.rankdata(draws).reshape(draws.shape) - 3 / 8) / (draws.size + 1 / 4))
