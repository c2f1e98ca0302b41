"""The posterior over the Q-matrix if no more is assumed than that alike items need alike things.

Each item has a few coordinates: its ease, and its place on the main axes of the correlations that
general ability leaves. Each coordinate is a noisy sum of effects of the item's attributes. An item
counts once however many persons answered it, so misfit cannot build up into false certainty.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import logit, logsumexp, softmax

from qml.arrays import Booleans, Floats, Integers

_MOST_FLIPS = 3
_ERROR_RATE = 0.125
_N_ROUNDS, _DAMPING = 10, 0.3
# Prior variances of an attribute's effect, as multiples of the coordinate's noise.
_AXIS_EFFECT, _EASE_EFFECT = 0.8, 0.2
# The weights, in items, of what is expected before the other rows are seen.
_FRESH_ROWS, _EVEN_COLUMNS, _USUAL_SIZES = 30, 20, 3


class Likeness(NamedTuple):
    probabilities: Floats
    """The chance that each entry is 1."""
    log_factors: Floats
    """For each entry, the log Bayes factor of a flip, from the coordinates alone."""
    log_priors: Floats
    """The same, from the other rows alone."""
    support: float
    """How much better, for each item, the rows predict the coordinates than their mean does."""
    suspicion: float
    """The log Bayes factor of an expert who errs at the usual rate, against one who never does."""


def weigh_likeness(residuals: Floats, ease: Floats, q: Integers, locked: Booleans) -> Likeness:
    """Judge each row from all the others, a few times over (a mean-field approximation)."""
    n_attributes = q.shape[1]
    coordinates, effects = _coordinates(residuals, ease, n_attributes + 1)
    attributes = range(n_attributes)
    chosen = (each for size in range(_MOST_FLIPS + 1) for each in combinations(attributes, size))
    flips = np.array([[bit in each for bit in attributes] for each in chosen])
    vectors = (q[:, None] != flips).astype(float)  # item, candidate, attribute
    allowed = vectors.any(axis=2) & ~(locked @ flips.T)
    expert = np.where(allowed, flips.sum(axis=1) * logit(_ERROR_RATE), -np.inf)
    _, kinds = np.unique((vectors @ 2.0 ** np.arange(n_attributes)).ravel(), return_inverse=True)

    chances = softmax(expert, axis=1)
    for _ in range(_N_ROUNDS):
        rows = (chances[:, None] @ vectors)[:, 0]
        priors = _log_priors(vectors, kinds.reshape(chances.shape), chances, rows)
        fits = _log_fits(vectors, rows, coordinates, effects)
        chances += (1 - _DAMPING) * (softmax(expert + priors + fits, axis=1) - chances)

    single = slice(1, n_attributes + 1)
    gains = logsumexp(expert + priors + fits, axis=1) - logsumexp(expert, axis=1)
    return Likeness(
        (chances[:, None] @ vectors)[:, 0],
        fits[:, single] - fits[:, :1],
        priors[:, single] - priors[:, :1],
        float((chances * fits).sum(axis=1).mean() + (coordinates**2).sum(axis=1).mean() / 2),
        float((gains - priors[:, 0] - fits[:, 0]).sum()),
    )


def _coordinates(residuals: Floats, ease: Floats, n_axes: int) -> tuple[Floats, Floats]:
    """Standardised coordinates, and the effect expected on each: more on an axis above noise."""
    n_items = len(residuals)
    n_axes = max(1, min(n_axes, n_items // 2))
    reduced = residuals / np.sqrt((residuals**2).mean() + 1e-12)
    for _ in range(4):
        sizes, axes = (part[..., -n_axes:] for part in np.linalg.eigh(reduced))
        np.fill_diagonal(reduced, axes**2 @ sizes.clip(0))
    coordinates = np.column_stack([axes, ease])
    coordinates = (coordinates - coordinates.mean(axis=0)) / (coordinates.std(axis=0) + 1e-9)
    # Pure noise has no axis longer than twice the root of the number of items.
    effects = _AXIS_EFFECT * sizes.clip(1e-3) ** 2 / (4 * n_items)
    return coordinates, np.append(effects, _EASE_EFFECT)


def _log_fits(vectors: Floats, rows: Floats, coordinates: Floats, effects: Floats) -> Floats:
    """The log-density of an item's coordinates under each candidate, regressed on the others."""
    centre = rows.mean(axis=0)
    centred, doubts = (rows - centre)[:, :, None], (rows * (1 - rows))[:, :, None]
    squares = _others(centred * centred.transpose(0, 2, 1) + doubts * np.eye(len(centre)))
    sizes, axes = np.linalg.eigh(squares)
    crosses = axes.transpose(0, 2, 1) @ _others(centred * coordinates[:, None])
    shrinkage = 1 / (sizes[:, :, None] + 1 / effects)
    noise = (_others(coordinates**2) - (shrinkage * crosses**2).sum(axis=1) + 2) / (len(rows) + 1)
    turned = (vectors - centre) @ axes
    variances = noise[:, None] * (1 + turned**2 @ shrinkage)
    misses = coordinates[:, None] - turned @ (shrinkage * crosses)
    return -(np.log(variances) + misses**2 / variances).sum(axis=2) / 2


def _log_priors(vectors: Floats, kinds: Integers, chances: Floats, rows: Floats) -> Floats:
    """A row repeats another, or is new: of a size, and with attributes, common in the others."""
    n_items, n_attributes = rows.shape
    sizes, possible = vectors.sum(axis=2).astype(int), np.arange(n_attributes + 1)
    by_size = _others(np.stack([(chances * (sizes == size)).sum(axis=1) for size in possible], 1))
    by_size += _USUAL_SIZES * 0.5**possible
    by_size[:, 0] = 1e-3
    shares = (_others(rows) + _EVEN_COLUMNS * rows.mean()) / (n_items - 1 + _EVEN_COLUMNS)
    log_odds = logit(shares.clip(1e-3, 1 - 1e-3))
    # The sum, over the q-vectors of each size, of the product of their attributes' odds.
    totals = np.tile(possible == 0, (n_items, 1)).astype(float)
    for odds in np.exp(log_odds).T:
        totals[:, 1:] += odds[:, None] * totals[:, :-1]
    fresh = np.take_along_axis(by_size / by_size.sum(axis=1, keepdims=True) / totals, sizes, 1)
    fresh *= np.exp(vectors @ log_odds[:, :, None])[:, :, 0]
    repeats = (np.bincount(kinds.ravel(), chances.ravel())[kinds] - chances).clip(0)
    return np.log(repeats + _FRESH_ROWS * fresh)


def _others(by_item: Floats) -> Floats:
    """For each item, the sum over all the others."""
    return by_item.sum(axis=0) - by_item
