"""Factor analysis of the items' tetrachoric correlations, which is where searches start."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import norm
from scipy.stats import t as student
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from qml.arrays import Booleans, Floats
from qml.revision.correlations import ItemCorrelations

_MOST_COMMUNALITY = 0.9
_MOST_STEPS = 80
_PROMAX_POWER = 3
_LEADING = 0.35  # of the highest weight
_NOISE_FREEDOM = 5  # real items stray with heavy tails


class Factors(NamedTuple):
    """The items' correlations are ``loadings @ correlations @ loadings.T``."""

    loadings: Floats
    correlations: Floats
    misfit: float
    """The precision-weighted sum of squared residuals, roughly a chi-square."""

    @property
    def orthogonal(self) -> Floats:
        """The loadings of the same model on independent factors."""
        values, vectors = np.linalg.eigh(self.correlations)
        return self.loadings @ vectors * np.sqrt(values.clip(0))

    def residuals(self, items: ItemCorrelations) -> Floats:
        """The correlations that the model leaves, as standard scores."""
        implied = self.loadings @ self.correlations @ self.loadings.T
        return (items.tetrachoric - implied) * np.sqrt(items.precision)


def explore(items: ItemCorrelations, n_factors: int) -> Factors:
    """Every item loads on every factor, and the factors are independent."""
    filled = np.where(
        items.precision > 0, items.tetrachoric, np.outer(items.loadings, items.loadings)
    )
    values, vectors = np.linalg.eigh(filled)
    start = (vectors * np.sqrt(values.clip(0.01)))[:, -n_factors:]
    return _fit(items, start, np.ones(start.shape, bool), np.eye(n_factors))


def confirm(items: ItemCorrelations, free: Booleans, start: Floats | None = None) -> Factors:
    """Correlated factors, on which only the `free` entries load."""
    start = 0.6 / free.sum(axis=1, keepdims=True).clip(1) if start is None else start
    return _fit(items, start * free, free, np.where(np.eye(free.shape[1]), 1, np.nan))


def confirm_at(
    items: ItemCorrelations, factors: Factors, pair: tuple[int, int], correlation: float
) -> Factors:
    """The model of `confirm` again, with the correlation of one pair of factors held."""
    held = np.where(np.eye(len(factors.correlations)), 1, np.nan)
    held[pair] = held[pair[::-1]] = correlation
    return _fit(items, factors.loadings, factors.loadings != 0, held)


def leading_items(residuals: Floats) -> Booleans:
    """The set of items that go together most in a matrix of standardised residuals."""
    vector = np.linalg.eigh(residuals)[1][:, -1]
    vector = vector * np.sign((vector**3).sum() or 1)
    return vector > _LEADING * vector.max()


def cluster_items(items: ItemCorrelations, n_clusters: int, seed: int) -> list[Floats]:
    """Q-matrices with one attribute an item, by k-means on the leading residual correlations.

    Where an attribute has parts, a factor analysis spends a factor on them and so loses another
    attribute. Clusters can be sought in more dimensions than they number.
    """
    values, vectors = np.linalg.eigh(items.residuals * np.sqrt(items.precision))
    indices, found = vectors * np.sqrt(values.clip(1e-6)), []
    for n_dimensions in (n_clusters - 1, n_clusters + 2, 2 * n_clusters + 2):
        clusters = KMeans(n_clusters, n_init=6, random_state=seed)
        found.append(
            np.eye(n_clusters)[clusters.fit_predict(normalize(indices[:, -n_dimensions:]))]
        )
    return found


def entry_probabilities(loadings: Floats) -> Floats:
    """That each item needs each attribute.

    A loading is taken relative to the item's highest. The negative ones can only be noise, so
    they show how large noise gets; the share of true second loadings is then learned by EM.
    """
    highest = loadings.max(axis=1, keepdims=True).clip(0.1)
    is_first = np.arange(loadings.shape[1]) == loadings.argmax(axis=1)[:, None]
    negative = loadings[loadings < 0]
    noise = np.sqrt((negative @ negative + 0.05**2) / (len(negative) + 1))
    needless = student.pdf(loadings, _NOISE_FREEDOM, scale=noise)
    needed = norm.pdf(loadings, 0.65 * highest, np.hypot(noise, 0.2 * highest))
    share = 0.1
    for _ in range(30):
        probabilities = share * needed / (share * needed + (1 - share) * needless)
        share = probabilities[~is_first].sum() / ((~is_first).sum() + 5)
    # The highest loading may itself be the noise, and a close second the only true one.
    first = softmax(loadings * highest / (2 * noise**2 + (0.3 * highest) ** 2), axis=1)
    return first + (1 - first) * probabilities


def _fit(items: ItemCorrelations, start: Floats, free: Booleans, held: Floats) -> Factors:
    """Weighted least squares. The factors' correlations are estimated where `held` is NaN."""
    scale = items.precision.sum(axis=1).mean() + 1
    weights, loose = items.precision / scale, np.triu(np.isnan(held))

    def unpack(parameters: Floats) -> tuple[Floats, Floats]:
        loadings, upper = np.zeros(free.shape), np.zeros(held.shape)
        loadings[free], upper[loose] = np.split(parameters, [free.sum()])
        return loadings, np.nan_to_num(held) + upper + upper.T

    def loss(parameters: Floats) -> tuple[float, Floats]:
        loadings, correlations = unpack(parameters)
        implied = loadings @ correlations @ loadings.T
        residuals = implied - items.tetrachoric
        # On the diagonal, only a communality that is too high counts against the model.
        np.fill_diagonal(residuals, (implied.diagonal() - _MOST_COMMUNALITY).clip(0))
        weighted = (weights + np.eye(len(weights))) * residuals
        by_factor = weighted @ loadings
        gradient = (2 * by_factor @ correlations)[free], (2 * loadings.T @ by_factor)[loose]
        return (weighted * residuals).sum() / 2, np.concatenate(gradient)

    first = np.concatenate([start[free], np.full(loose.sum(), 0.5)])
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-7}
    bounds = [(-1.5, 1.5)] * free.sum() + [(-1, 1)] * loose.sum() if loose.any() else None
    found = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return Factors(*unpack(found.x), float(found.fun * scale))


def rotate(loadings: Floats) -> Floats:
    """From independent factors to correlated ones with few loadings: varimax, then promax."""
    # Weak items count for less, since the direction of their rows is mostly noise.
    rows = loadings / np.sqrt((loadings**2).sum(axis=1, keepdims=True) + 0.05)
    rotation = np.eye(loadings.shape[1])
    for _ in range(50):
        turned = rows @ rotation
        left, _, right = np.linalg.svd(rows.T @ (turned**3 - turned * (turned**2).mean(axis=0)))
        rotation = left @ right
    rotation = np.linalg.lstsq(rows, (rows @ rotation) ** _PROMAX_POWER)[0]
    turned = loadings @ rotation * np.linalg.norm(np.linalg.pinv(rotation), axis=1)
    return turned * np.where((turned**3).sum(axis=0) < 0, -1, 1)
