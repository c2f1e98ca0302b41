"""Searching for the all-or-nothing attributes that fit best, with the reviser's sampler."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from qml.arrays import Booleans, Floats, Integers
from qml.attributes.factors import leading_items
from qml.revision.posterior.ability import weigh_classes
from qml.revision.posterior.unguided import PosteriorMeans, run_unguided_chain
from qml.revision.sample import Subsample

_WARM_UP, _N_DRAWS = 80, 25
_LIKELIHOOD_SCALE = 10.0  # a chain this far below the best counts 1/e as much


class Mastery(NamedTuple):
    """What one chain found, or several."""

    probabilities: Floats
    """That each entry of the Q-matrix is 1."""
    log_likelihood: float
    means: PosteriorMeans

    @property
    def q(self) -> Integers:
        return decide(self.probabilities)

    def overlooked_items(self, sample: Subsample) -> Booleans:
        """The items that go together most beyond what these attributes explain."""
        _, success, shares, _ = self.means
        wrong, right = np.hsplit(sample.answers, 2)
        answered, rates = wrong + right, success @ shares
        centred = right - answered * (right.sum(axis=0) / answered.sum(axis=0).clip(1))
        curves, n_persons = success - rates[:, None], answered.T @ answered
        excess = centred.T @ centred - n_persons * (curves * shares @ curves.T)
        spreads = np.sqrt((success * (1 - success)) @ shares)
        scores = excess / np.sqrt(n_persons.clip(1)) / np.outer(spreads, spreads)
        return leading_items(scores * (1 - np.eye(len(scores))))


def explore_from(
    sample: Subsample,
    start: Integers,
    generator: np.random.Generator,
    locked: Booleans | None = None,
) -> Mastery:
    """One chain."""
    locked = np.zeros(start.shape, bool) if locked is None else locked
    means = run_unguided_chain(sample.codes, start, locked, _WARM_UP, _N_DRAWS, generator)
    return Mastery(means.entries, weigh_classes(sample.answers, *means[1:3])[1], means)


def combine(chains: Iterable[Mastery]) -> Mastery:
    """The best chain, with probabilities averaged over all those that come near it."""
    ranked = sorted(chains, key=lambda chain: -chain.log_likelihood)
    best = ranked[0].probabilities
    aligned = [each.probabilities[:, pair_off(best, each.probabilities)] for each in ranked]
    weights = softmax([each.log_likelihood / _LIKELIHOOD_SCALE for each in ranked])
    return ranked[0]._replace(probabilities=np.average(aligned, 0, weights))


def pair_off(target: Floats, columns: Floats) -> Integers:
    """An order of the `columns` that brings them nearest to the target's; spare ones come last."""
    _, partners = linear_sum_assignment(((target[:, :, None] - columns[:, None]) ** 2).sum(axis=0))
    return np.append(partners, np.setdiff1d(np.arange(columns.shape[1]), partners))


def decide(probabilities: Floats) -> Integers:
    """The probable entries, and the likeliest one of any row or column that would be empty."""
    q = probabilities > 0.5
    q[np.arange(len(q)), probabilities.argmax(axis=1)] = True
    q[probabilities.argmax(axis=0), np.arange(q.shape[1])] |= ~q.any(axis=0)
    return q.astype(np.int8)
