"""A simulated item bank: many attributes, and few answers from each person."""

import numpy as np
import pandas as pd
from scipy.special import expit

from qml.arrays import Booleans


def simulate_bank(
    n_persons: int, n_items: int, n_attributes: int, n_answers: int, seed: int, domains: float = 0.0
) -> tuple[pd.DataFrame, pd.DataFrame, Booleans]:
    """A sparse table of answers, its Q-matrix, and the true mastery.

    Items need one to three attributes, and are conjunctive, disjunctive or additive. With
    `domains`, five groups of attributes share more than the general ability, as no bank assumes.
    """
    random = np.random.default_rng(seed)
    q = np.eye(n_attributes, dtype=int)[np.arange(n_items) % n_attributes]
    for share in (0.45, 0.15):
        more = np.flatnonzero(random.random(n_items) < share)
        q[more, random.integers(n_attributes, size=len(more))] = 1
    ability = random.normal(size=(n_persons, 1))
    by_domain = domains * random.normal(size=(n_persons, 5))[:, np.arange(n_attributes) % 5]
    slopes, levels = random.uniform(0.8, 2, n_attributes), random.uniform(-1, 1, n_attributes)
    mastered = random.random(by_domain.shape) < expit(slopes * ability + by_domain + levels)
    columns = {}
    for item, row in enumerate(q):
        persons = random.random(n_persons) < n_answers / n_items
        held = mastered[persons][:, row == 1]
        level = (held.all, held.any, held.mean)[random.integers(3)](axis=1)
        guess, slip = random.uniform(0.05, 0.3, 2)
        scores = np.full(n_persons, np.nan)
        scores[persons] = random.random(len(level)) < guess + (1 - guess - slip) * level
        columns[f"item{item}"] = pd.arrays.SparseArray(scores)
    names = [f"skill{attribute}" for attribute in range(n_attributes)]
    return pd.DataFrame(columns), pd.DataFrame(q, list(columns), names), mastered
