"""Undoing misclassification: values for each person whose mean is that of their true mastery.

A posterior is drawn towards the whole, so its mean in a group is too. A *pseudo-value* stretches it
by as much as it was shrunk, as in the method of Bolck, Croon and Hagenaars (2004). It is also the
person's influence on the maximum-likelihood rate, so its spread gives the standard error.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import solve

from qml.arrays import MISSING, Floats
from qml.data.response_data import ResponseData
from qml.engine.information import ScoreFunction
from qml.engine.patterns import Patterns, row_blocks
from qml.models.fitted import FittedModel
from qml.models.grouping import is_large

FLAT = 0.03
"""The precision of a prior on log-odds that does no more than keep them finite."""

_MOST_FREE_CLASSES = 256
# A probability that the answers leave open still varies by no more than about .2.
_LEAST_PRECISION = 25.0
_SIMULATED_PERSONS = 5000


def has_free_proportions(fitted: FittedModel, data: ResponseData) -> bool:
    """Whether these persons can bear a proportion for each class, or just one for an attribute."""
    n_classes = len(fitted.proportions)
    return n_classes <= _MOST_FREE_CLASSES and is_large(data.size, n_classes - 1)


class Correction:
    """Pseudo-values for one population, given the `posterior` under its own proportions."""

    def __init__(self, fitted: FittedModel, data: ResponseData, posterior: Floats) -> None:
        self.posterior, self._weights = posterior, data.frequencies
        self.proportions = data.frequencies @ posterior / data.size
        self._codes = fitted.items.scoring.codes(data.scores)
        is_free = has_free_proportions(fitted, data)
        basis = np.eye(posterior.shape[1]) if is_free else fitted.class_profiles
        self._basis = basis - self.proportions @ basis

    def stretch(self, by_class: Floats) -> Floats:
        """What to average over a posterior, for pseudo-values of these values (class, quantity)."""
        scores, basis = self.posterior @ self._basis, self._basis
        weighted = scores.T * self._weights
        complete = (basis.T * self.proportions) @ by_class * self._weights.sum()
        lost = complete - weighted @ (self.posterior @ by_class)
        information = weighted @ scores + FLAT * np.eye(len(weighted))
        return by_class + basis @ np.linalg.solve(information, lost)

    def item_slopes(self, scores: ScoreFunction, stretched: Floats, loadings: Floats) -> Floats:
        """How sums of pseudo-values move with the items: (quantity, sum, free parameter).

        `loadings` (person, sum) are the weights of the sums.
        """
        size = stretched.shape[1]
        slopes = np.zeros((size, loadings.shape[1], scores.size))
        for rows in row_blocks(len(loadings), size * max(scores.size, len(stretched)) // 8 + 1):
            posterior = self.posterior[rows]
            departures = stretched.T[:, None] - (posterior @ stretched).T[..., None]
            codes = np.tile(self._codes[rows], (size, 1))
            by_person = scores.of_rows(codes, np.vstack([*(posterior * departures)]))
            slopes += [loadings[rows].T @ part for part in np.split(by_person, size)]
        return slopes


class ItemUncertainty:
    """What the estimation of the items adds to the covariance of anything that rests on them."""

    def __init__(self, model: Any, data: ResponseData) -> None:
        fitted: FittedModel = model.fitted_
        self.scores = fitted.score_function("incomplete")
        if 2 * data.size < model.n_persons_:
            data = _like_the_calibration(model, data)
        is_small = len(fitted.proportions) <= _MOST_FREE_CLASSES
        scores = fitted.score_function("complete") if is_small else self.scores
        prior, codes = np.eye(scores.size), fitted.items.scoring.codes(data.scores)
        for part in fitted.items.derivatives(fitted.probabilities):
            prior[part.columns, part.columns] += _LEAST_PRECISION * part.jacobian.T @ part.jacobian

        def information(weights: Floats) -> Floats:
            of_these = scores.cross_products(Patterns(codes, weights))[0]
            return of_these * (model.n_persons_ / data.size) + prior

        items = np.eye(scores.size, self.scores.size)
        inverse = solve(information(data.frequencies), items, assume_a="pos")
        self._covariance = inverse[: self.scores.size]
        if data.has_sampling_weights:
            self._covariance = inverse.T @ information(data.squared_weights) @ inverse

    def of(self, slopes: Floats) -> Floats:
        """The covariance of estimates with these derivatives (estimate, free parameter)."""
        return slopes @ self._covariance @ slopes.T


def _like_the_calibration(model: Any, data: ResponseData) -> ResponseData:
    """Simulated persons, for when those at hand are too few to show what the fit knew."""
    scores = np.asarray(model.sample(_SIMULATED_PERSONS)[0], np.int8)
    observed = np.resize(data.observed[data.frequencies > 0], scores.shape)
    everybody = data.take(np.zeros(len(scores), int))
    return replace(everybody, scores=np.where(observed, scores, np.int8(MISSING)), weights=None)
