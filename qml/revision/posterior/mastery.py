"""The posterior over the Q-matrix when mastery is all or nothing: one Gibbs chain."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.revision.posterior.chain import QMatrixChain

_FIRST_PERSONS, _N_DRAWS = 150, 6
# The sweeps of the warm-up, and those kept. Drawing whole profiles mixes faster.
_SWEEPS, _SWEEPS_IF_WHOLE = (750, 180), (500, 144)
# In a test longer than this, the answers fix the profiles at once, so the warm-up is cut short.
_LONG_TEST, _LEAST_WARM_UP = 400, 100


class Draw(NamedTuple):
    """The persons' profiles and the items' probabilities after one sweep."""

    profiles: Integers
    """The profiles that somebody has, with bits in the order of the expert's columns."""
    classes: Integers
    """Each person's index in `profiles`."""
    probabilities: Floats
    """Of a right answer, by profile and item."""


class MasteryChain(NamedTuple):
    """The probability that each entry is 1, and a few draws spread over the kept sweeps."""

    probabilities: Floats
    draws: list[Draw]


def run_mastery_chain(
    codes: Integers, q: Integers, locked: Booleans, generator: np.random.Generator
) -> MasteryChain:
    """Sample from the expert's Q-matrix on, given `codes` (person × item) in random order."""
    chain = QMatrixChain(codes, q, locked, generator)
    items, population = chain.items, chain.population
    n_warm_up, n_kept = _SWEEPS_IF_WHOLE if len(population.joint) else _SWEEPS
    n_warm_up = max(int(n_warm_up * min(1, _LONG_TEST / len(q)) ** 2), _LEAST_WARM_UP)
    chain.warm_up(n_warm_up, _FIRST_PERSONS)
    probabilities, draws = np.zeros(q.shape), []
    for _ in range(_N_DRAWS):
        probabilities += chain.advance(n_kept // _N_DRAWS) / _N_DRAWS
        profiles, classes = np.unique(population.profiles, return_inverse=True)
        success = items.probabilities[np.arange(len(q)), profiles[:, None] & items.vectors]
        held = profiles[:, None] >> np.arange(q.shape[1]) & 1
        draws.append(Draw(held @ (1 << chain.expert.labels), classes, success))
    return MasteryChain(probabilities, draws)
