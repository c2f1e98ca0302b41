"""Columns that go with no attribute, such as a coin flip or a person's trait taken for an item."""

import numpy as np
from scipy.special import ndtri

from qml.arrays import Booleans, Floats, Integers
from qml.revision.sample import Subsample

_LEVEL = 0.005  # the share of coin flips that pass for items


def unrelated_items(sample: Subsample, q: Integers) -> Booleans:
    """The items that go with the others of no attribute, nor with the test, beyond chance."""
    wrong, right = np.hsplit(sample.answers.astype(float), 2)
    answered = wrong + right
    deviations = right - answered * (right.sum(axis=0) / answered.sum(axis=0).clip(1))
    sets = np.column_stack([q, np.ones(len(q))])
    # A search puts together the columns that agree by chance, so only sure items are witnesses.
    is_sure = _ties(deviations, sets) > -ndtri(_LEVEL / len(q) ** 2)
    witnesses = sets * (is_sure | (_ties(deviations, sets[:, -1:]) > 2))[:, None]
    return _ties(deviations, witnesses) < -ndtri(_LEVEL / sets.shape[1])


def _ties(deviations: Floats, sets: Floats) -> Floats:
    """Each item's highest standard score for its covariance with the other items of any set."""
    scores = []
    for members in sets.T:
        products = deviations * ((deviations @ members)[:, None] - deviations * members)
        scores.append(products.sum(axis=0) / np.linalg.norm(products, axis=0).clip(1e-9))
    return np.max(scores, axis=0)
