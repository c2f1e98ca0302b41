"""What the drawn profiles of a mastery chain say about fit, and about each entry."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import Floats, Integers
from qml.revision.posterior.ability import weigh_classes
from qml.revision.posterior.mastery import Draw

_MOST_PROFILES = 256


def log_likelihood(answers: Floats, draws: Sequence[Draw]) -> float:
    """The mean log-likelihood of the draws, each with its commonest profiles."""
    total = 0.0
    for _, classes, probabilities in draws:
        members = np.bincount(classes)
        kept = np.argsort(-members, kind="stable")[:_MOST_PROFILES]
        total += weigh_classes(answers, probabilities[kept].T, members[kept] / members[kept].sum())[
            1
        ]
    return total / len(draws)


def residual_scores(answers: Floats, draws: Sequence[Draw]) -> Floats:
    """Standard scores of the items' covariances within profiles: standard normal if all is well."""
    wrong, right = np.split(answers, 2, axis=1)
    answered, products = wrong + right, 0.0
    for _, classes, probabilities in draws:
        expected = probabilities.astype(np.float32)[classes]
        residuals = right - answered * expected
        residuals /= np.sqrt((residuals**2).sum(axis=0) / answered.sum(axis=0)) + 1e-6
        products = products + residuals.T @ residuals / len(draws)
    return products / np.sqrt((answered.T @ answered).clip(1)) * (1 - np.eye(right.shape[1]))


def index_gains(answers: Floats, draws: Sequence[Draw], q: Integers) -> Floats:
    """What each attribute adds to an item's others in `q`: in PVAF, likelihood and R statistic.

    Drawn profiles stand in for a fit's posterior, so no table of all 2^K candidates is needed.
    """
    drawn = np.concatenate([profiles[classes] for profiles, classes, _ in draws])
    profiles, classes = np.unique(drawn, return_inverse=True)
    persons = np.arange(len(drawn)) % len(answers)
    members = csr_array((np.full(len(drawn), 1 / len(draws), np.float32), (classes, persons)))
    wrong, right = np.split(members @ answers, 2, axis=1)
    total, flags = wrong + right, 1 << np.arange(q.shape[1])
    means, offsets = right.sum(axis=0) / total.sum(axis=0), np.arange(len(q)) << q.shape[1]

    def indices(vectors: Integers) -> Floats:
        groups = offsets + (profiles[:, None] & vectors)
        hits, sizes = (np.bincount(groups.ravel(), part.ravel())[groups] for part in (right, total))
        probabilities = ((hits + means) / (sizes + 1)).clip(1e-4, 1 - 1e-4)
        log_right, log_wrong = np.log(probabilities), np.log1p(-probabilities)
        terms = (
            total * (probabilities - means) ** 2,
            right * log_right + wrong * log_wrong,
            (right - wrong) * (log_right - log_wrong),
        )
        return np.sum(terms, axis=1)

    with_it = np.stack([indices(q @ flags | flag) for flag in flags], axis=2)
    gains = with_it - np.stack([indices(q @ flags & ~flag) for flag in flags], axis=2)
    gains[::2] /= np.abs(with_it[::2]).max(axis=2, keepdims=True) + 1e-9
    gains[1] /= 2.0 ** (q.sum(axis=1, keepdims=True) - q)  # for each parameter that it adds
    return gains
