"""Simulated persons: how far above or below mastery each stands on each attribute."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from qml.arrays import Floats

Distribution = Callable[[Floats, int, float, np.random.Generator], Floats]
"""From general abilities, a number of attributes and a correlation, to skills.

Skills have about unit variance, and an attribute is mastered where the skill is above zero.
"""


def _uniform(
    ability: Floats, n_attributes: int, correlation: float, generator: np.random.Generator
) -> Floats:
    return generator.normal(size=(len(ability), n_attributes))


def _correlated(
    ability: Floats, n_attributes: int, correlation: float, generator: np.random.Generator
) -> Floats:
    own = _uniform(ability, n_attributes, correlation, generator)
    return np.sqrt(correlation) * ability[:, None] + np.sqrt(1 - correlation) * own


def _mvn(
    ability: Floats, n_attributes: int, correlation: float, generator: np.random.Generator
) -> Floats:
    cut_offs = ndtri(np.arange(1, n_attributes + 1) / (n_attributes + 1))
    skills = _correlated(ability, n_attributes, correlation, generator)
    return skills - generator.permutation(cut_offs)


def _higher_order(
    ability: Floats, n_attributes: int, correlation: float, generator: np.random.Generator
) -> Floats:
    intercepts = generator.permutation(np.linspace(-1.5, 1.5, n_attributes)) * (n_attributes > 1)
    noise = generator.logistic(size=(len(ability), n_attributes))
    return (1.5 * ability[:, None] + intercepts + noise) / np.sqrt(1.5**2 + np.pi**2 / 3)


def _uneven(
    ability: Floats, n_attributes: int, correlation: float, generator: np.random.Generator
) -> Floats:
    shares = correlation ** generator.lognormal(0, 0.5, n_attributes)
    own = _uniform(ability, n_attributes, correlation, generator)
    own += 0.5 * own @ generator.normal(size=(n_attributes, n_attributes)) / np.sqrt(n_attributes)
    own /= own.std(axis=0) + (len(ability) == 1)
    skills = np.sqrt(shares) * ability[:, None] + np.sqrt(1 - shares) * own
    return skills + generator.normal(generator.uniform(-0.2, 0.6), 0.35, n_attributes)


def _hierarchy(
    ability: Floats, n_attributes: int, correlation: float, generator: np.random.Generator
) -> Floats:
    skills = _correlated(ability, n_attributes, correlation, generator) + 0.5
    for attribute in range(1, n_attributes):
        prerequisite = generator.integers(attribute)
        skills[:, attribute] = np.minimum(skills[:, attribute], skills[:, prerequisite])
    return skills[:, generator.permutation(n_attributes)]


DISTRIBUTIONS: dict[str, Distribution] = {
    "uniform": _uniform,
    "mvn": _mvn,
    "higher_order": _higher_order,
    "correlated": _correlated,
    "uneven": _uneven,
    "hierarchy": _hierarchy,
}
