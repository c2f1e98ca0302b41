"""The items' correlations, rid of what would pass for a skill and is not one."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Floats

# However many persons there are, a real test's correlations stray this far from any model.
_MODEL_ERROR = 0.02


class Correlations(NamedTuple):
    """Correlations between items, and what is known of each item."""

    values: Floats
    strengths: Floats
    """The standard deviation of the part that an item shares with the others."""
    persons: Floats
    """How many persons' worth of evidence an item has."""
    misfit: float
    """The squared residuals from a few factors, as a multiple of their sampling variance."""


def item_correlations(
    answers: Floats, n_attributes: int, curvature: Floats | float = 0.0
) -> Correlations:
    """Pairwise correlations, with unseen pairs filled in and dependent pairs toned down.

    The covariances in `curvature` are taken out first.
    """
    wrong, right = np.split(answers.astype(float), 2, axis=1)
    answered, n_items = wrong + right, right.shape[1]
    means = right.sum(axis=0) / answered.sum(axis=0)
    spreads = np.sqrt(means * (1 - means)).clip(0.05)
    centred = right - answered * means
    pair_counts = answered.T @ answered * (1 - np.eye(n_items))
    values = (centred.T @ centred / pair_counts.clip(1) - curvature) / np.outer(spreads, spreads)
    # A pair that fewer persons saw than is usual leans on the factors.
    trust = (pair_counts / max(1, pair_counts.mean())).clip(0, 1)

    general = _few_factors(values, trust, 1)
    highest = _highest_residuals(trust * (values - general), trust > 0)
    values = np.minimum(values, general + highest + pair_counts.clip(1) ** -0.5)
    implied = _few_factors(values, trust, max(1, min(n_attributes, 4, n_items // 5)))
    strengths = np.sqrt(np.diag(implied).clip(0.02, 0.85))
    squares = pair_counts * (values - implied) ** 2 / np.outer(1 - strengths**2, 1 - strengths**2)
    values = trust * values + (1 - trust) * implied
    np.fill_diagonal(values, 1)
    persons = (pair_counts.sum(axis=1) / max(1, n_items - 1)).clip(1)
    misfit = squares.sum() / max(1, np.count_nonzero(pair_counts))
    return Correlations(values, strengths, 1 / (1 / persons + _MODEL_ERROR**2), misfit)


def beyond_ability(values: Floats) -> Floats:
    """The partial correlations that one general factor leaves, with zeros on the diagonal."""
    pairs = 1 - np.eye(len(values))
    general = _few_factors(values, pairs, 1)
    spreads = np.sqrt(1 - np.diag(general).clip(0, 0.85))
    return pairs * (values - general) / np.outer(spreads, spreads)


def _highest_residuals(residuals: Floats, seen: Floats) -> Floats:
    """A skill shows in several of an item's pairs. One pair far above the rest shares a passage."""
    sizes = np.sort(np.abs(residuals), axis=1)[:, ::-1]
    usual = np.take_along_axis(sizes, seen.sum(axis=1, keepdims=True) // 5, axis=1)
    return 3 * np.maximum(usual, usual.T)


def _few_factors(values: Floats, trust: Floats, rank: int) -> Floats:
    """The correlations that `rank` principal axes imply."""
    implied = np.full_like(values, (values * trust).sum() / max(1, trust.sum()))
    for _ in range(6):
        variances, axes = np.linalg.eigh(trust * values + (1 - trust) * implied)
        implied = axes[:, -rank:] * variances[-rank:].clip(0) @ axes[:, -rank:].T
    return implied
