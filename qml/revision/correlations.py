"""What the answers say about items and pairs of items, before any Q-matrix is consulted."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.special import ndtri

from qml.arrays import Booleans, Floats, Integers, Table

# However many persons there are, a real test's correlations stray this far from any model.
_MODEL_ERROR = 0.03
_PRIOR_PERSONS = 2
_N_ROUNDS = 8


class ItemCorrelations(NamedTuple):
    """Matrices are item × item, with zeros on the diagonal and for pairs that nobody answered."""

    ease: Floats
    """The probit of each item's share of right answers."""
    loadings: Floats
    """On a general factor."""
    tetrachoric: Floats
    residuals: Floats
    """The tetrachoric correlations, less what the general factor and the items' ease explain."""
    precision: Floats
    """Of each correlation: one over its variance."""


def correlate_items(answers: Table, comparable: Booleans | bool = True) -> ItemCorrelations:
    """From a table of `answers`; each pair is judged on the persons who answered both items."""
    wrong, right = answers.sum(axis=0).reshape(2, -1)
    shares, products = (right + 0.5) / (wrong + right + 1), answers.T @ answers
    margins, ease = np.append(1 - shares, shares), ndtri(shares).astype(float)
    tables = (products.toarray() if issparse(products) else products).reshape(
        2, len(ease), 2, len(ease)
    )
    n_persons = tables.sum(axis=(0, 2)) * (1 - np.eye(len(ease))) * comparable
    tables += _PRIOR_PERSONS * np.outer(margins, margins).reshape(tables.shape)
    tetrachoric = _tetrachoric(tables, shares) * (n_persons > 0)

    # Near zero, a tetrachoric correlation has the variance p₁q₁p₂q₂ / (n φ₁² φ₂²).
    information = np.exp(-(ease**2)) / (2 * np.pi * shares * (1 - shares))
    precision = n_persons * np.outer(information, information)
    precision /= 1 + precision * _MODEL_ERROR**2

    loadings = _centroid_loadings(tetrachoric, precision)
    residuals = _without_ease(tetrachoric - np.outer(loadings, loadings), precision, ease)
    return ItemCorrelations(ease, loadings, tetrachoric, residuals * (n_persons > 0), precision)


def closest_correlations(correlations: ItemCorrelations, q: Integers) -> Floats:
    """Each attribute's highest heterotrait–monotrait ratio (Henseler, Ringle & Sarstedt, 2015).

    For two attributes, take the items that need only the one or only the other. The ratio is their
    mean correlation across the two sets, over the geometric mean of those within each.
    """
    precision, lacks = correlations.precision, 1.0 - q
    tables = np.array([precision * correlations.tetrachoric, precision])
    within, across = np.empty((2, 2, q.shape[1], q.shape[1]))
    for attribute, needs in enumerate(q.T == 1):
        links = lacks[needs].T @ tables[:, needs]  # by table, other attribute and item
        within[:, attribute] = (links * (needs * lacks.T)).sum(axis=2)
        across[:, attribute] = (links * (~needs * q.T)).sum(axis=2)
    # A set with no pair of items, or with no positive correlation, shows nothing.
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = np.sqrt(within[0] / within[1])
        ratios = np.nan_to_num(across[0] / across[1] / (spreads * spreads.T), posinf=0)
    differences = q.T @ lacks
    is_copy = (differences + differences.T == 0) & ~np.eye(len(ratios), dtype=bool)
    return np.where(is_copy, 1, ratios).max(axis=1)


def _tetrachoric(tables: Floats, shares: Floats) -> Floats:
    """cos(π / (1 + OR^c)), the approximation of Bonett & Price (2005)."""
    odds_ratios = tables[0, :, 0] * tables[1, :, 1] / (tables[0, :, 1] * tables[1, :, 0])
    skew = np.abs(shares - 0.5)
    powers = (1 - np.abs(shares[:, None] - shares) / 5 - np.maximum.outer(skew, skew) ** 2) / 2
    return np.cos(np.pi / (1 + odds_ratios**powers))


def _centroid_loadings(correlations: Floats, precision: Floats) -> Floats:
    """Loadings under which each item's weighted residuals sum to zero.

    Where skills are nearly independent, a principal axis would settle on the largest, and erase it.
    """
    weights = precision / precision.sum(axis=1, keepdims=True).clip(1e-9)
    means, loadings = (weights * correlations).sum(axis=1), np.full(len(weights), 0.5)
    for _ in range(_N_ROUNDS):
        loadings = (loadings + (means / (weights @ loadings).clip(0.15)).clip(-1, 1)) / 2
    return loadings


def _without_ease(residuals: Floats, precision: Floats, ease: Floats) -> Floats:
    """Items of like ease go together even if one ability explains all: regress that out."""
    centred = ease - ease.mean()
    product = np.outer(centred, centred)
    slope = (precision * product * residuals).sum() / ((precision * product**2).sum() + 100)
    return residuals - max(slope, 0) * product
