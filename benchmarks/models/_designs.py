"""The designs of the NIDA and Mix-DINA papers, and a classifier that knows their parameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from qml.arrays import Floats, Integers
from qml.profiles import all_profiles
from qml.simulation import random_q_matrix
from qml.simulation.other_models import SimulatedResponses, simulate_mix_dina, simulate_nida

# Discrimination 1.2 and difficulty -1, on the papers' scale of 1.7.
SLOPE = INTERCEPT = 1.7 * 1.2
# The Q-matrices, and the share of persons who use strategy 1.
MIX_DESIGNS = {
    "Between persons, 1:1": ("between", 0.5),
    "Between persons, 1:2": ("between", 0.335),
    "Fully mixed, 1:1": ("mixed", 0.5),
    "Fully mixed, 1:2": ("mixed", 0.335),
    "Strategy 1 only": ("between", 1.0),
}


@dataclass(frozen=True)
class Case:
    """A simulated test, and the posterior (person, strategy, profile) under its true parameters."""

    q: Any
    test: SimulatedResponses
    posterior: Floats

    def true_diagnosis(self) -> Integers:
        profiles = all_profiles(self.test.profiles.shape[1])
        return (self.posterior.sum(axis=1) @ profiles > 0.5).astype(int)


def nida_case(n_attributes: int, n_persons: int, n_items: int, seed: Any) -> Case:
    """Cai & Tu: errors from U(0, .3); every q-vector once, or an identity and random rows."""
    generator, profiles = np.random.default_rng(seed), all_profiles(n_attributes)
    q = profiles[1:]
    if n_items != len(q):
        q = random_q_matrix(n_items, n_attributes, generator, most_attributes=n_attributes)
    test = simulate_nida(q, n_persons=n_persons, errors=(0, 0.3), random_state=generator)
    guess, slip = test.item_parameters.to_numpy().T
    chances = (np.where(profiles, 1 - slip, guess) ** q[:, None]).prod(axis=2)
    return Case(q, test, softmax(_log_likelihoods(test, chances), axis=1)[:, None])


def mix_case(design: str, first_share: float, seed: Any) -> Case:
    """Liu et al. (2016): 1,000 persons, 40 items, and strategies on A1 to A5 and on A3 to A7."""
    generator, profiles = np.random.default_rng(seed), all_profiles(7)
    q, errors = _strategy_matrices(generator), generator.uniform(0.05, 0.15, (40, 2, 2))
    if design == "mixed":
        common = np.zeros((10, 7), dtype=q.dtype)
        common[:, 2:5] = generator.random((10, 3)) < 1 / 3
        for own in ([0, 1], [5, 6]):
            common[np.arange(10), generator.permutation(own * 5)] = 1
        q[:, 30:], errors[30:, 1] = common, errors[30:, 0]
    rates = expit(SLOPE * generator.normal(size=(1000, 1)) + INTERCEPT)
    shares = np.array([first_share, 1 - first_share])
    test = simulate_mix_dina(
        list(q),
        shares,
        errors=errors.reshape(-1, 2),
        profiles=generator.random((1000, 7)) < rates,
        random_state=generator,
    )

    nodes, weights = np.polynomial.hermite_e.hermegauss(61)
    rates, mastered = expit(SLOPE * nodes + INTERCEPT), profiles.sum(axis=1, keepdims=True)
    prior = (rates**mastered * (1 - rates) ** (7 - mastered)) @ weights
    equipped = (profiles >= q[:, :, None]).all(axis=3)
    guess, slip = errors.T[..., None]
    logs = np.stack([_log_likelihoods(test, one) for one in np.where(equipped, 1 - slip, guess)], 1)
    joint = np.exp(logs) * shares[:, None] * prior
    return Case(list(q), test, joint / joint.sum(axis=(1, 2), keepdims=True))


def _strategy_matrices(generator: np.random.Generator) -> Integers:
    """The paper prints none: each has an identity and rows of 1 to 3 ones, and all rows differ."""
    q = np.zeros((2, 40, 7), dtype=np.int8)
    q[0, :, :5], second = (random_q_matrix(40, 5, generator, most_attributes=3) for _ in range(2))
    while True:
        q[1, :, 2:] = np.concatenate(
            [generator.permutation(part) for part in np.split(second, [30])]
        )
        if (q[0] != q[1]).any(axis=1).all():
            return q


def _log_likelihoods(test: SimulatedResponses, chances: Floats) -> Floats:
    answers = test.responses.to_numpy()
    return answers @ np.log(chances) + (1 - answers) @ np.log1p(-chances)
