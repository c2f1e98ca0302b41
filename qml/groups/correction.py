"""Undoing misclassification: values for each person whose mean is that of their true mastery.

A posterior is drawn towards the whole, so its mean in a group is too. A *pseudo-value* stretches it
by as much as it was shrunk, as in the method of Bolck, Croon and Hagenaars (2004). It is also the
person's influence on the maximum-likelihood rate, so its spread gives the standard error.
"""

import numpy as np

from qml.arrays import Floats
from qml.data.response_data import ResponseData
from qml.engine.information import ScoreFunction
from qml.engine.patterns import row_blocks
from qml.models.grouping import is_large
from qml.models.profile_posterior import ProfilePosterior

FLAT = 0.03
"""The precision of a prior on log-odds that does no more than keep them finite."""

_MOST_FREE_CLASSES = 256


def has_free_proportions(fitted: ProfilePosterior, data: ResponseData) -> bool:
    """Whether these persons can bear a proportion for each class, or just one for an attribute."""
    n_classes = len(fitted.proportions)
    return n_classes <= _MOST_FREE_CLASSES and is_large(data.size, n_classes - 1)


class Correction:
    """Pseudo-values for one population, given the `posterior` under its own proportions."""

    def __init__(self, fitted: ProfilePosterior, data: ResponseData, posterior: Floats) -> None:
        self.posterior, self._weights = posterior, data.frequencies
        self.proportions = data.frequencies @ posterior / data.size
        self._codes = fitted.items.scoring.codes(data.scores)
        is_free = has_free_proportions(fitted, data)
        basis = np.eye(posterior.shape[1]) if is_free else fitted.class_profiles
        self._basis = basis - self.proportions @ basis
        # Free proportions follow the persons a little, as a regression follows its residuals.
        n_fitted = is_free * np.count_nonzero(self.proportions * data.size > 0.5)
        self.inflation = np.sqrt(data.size / (data.size - n_fitted))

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
