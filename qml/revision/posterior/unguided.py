"""The mastery sampler with no expert: a Q-matrix is only the start of the chain."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.revision.posterior.chain import QMatrixChain

_FIRST_PERSONS, _SWEEPS_PER_DRAW = 300, 4
_MOST_PROFILES = 1024
# Rows this frequent make every item count as misfiled, so what was written says nothing.
_ANY_ROW = 1e30


class PosteriorMeans(NamedTuple):
    """Over the draws of one chain."""

    entries: Floats
    success: Floats
    """The probability of a right answer, by item and by each of the commonest profiles."""
    shares: Floats
    """Of those profiles."""
    profiles: Integers


def run_unguided_chain(
    codes: Integers,
    start: Integers,
    locked: Booleans,
    n_warm_up: int,
    n_draws: int,
    generator: np.random.Generator,
) -> PosteriorMeans:
    """Sample given `codes` (person × item) in random order. Locked entries stay as in `start`."""
    chain, bits = QMatrixChain(codes, start, locked, generator), np.arange(start.shape[1])
    items, population = chain.items, chain.population
    chain.expert.row_frequencies[:] = _ANY_ROW
    chain.warm_up(n_warm_up, _FIRST_PERSONS)

    expected = population.members + population.pseudo_counts
    kept = np.argsort(-expected, kind="stable")[:_MOST_PROFILES]
    entries, success = np.zeros(start.shape), np.zeros((len(start), len(kept)))
    shares = np.zeros(len(kept))
    for _ in range(n_draws):
        chain.advance(_SWEEPS_PER_DRAW)
        entries += items.vectors[:, None] >> bits & 1
        success += np.take_along_axis(items.probabilities, items.vectors[:, None] & kept, axis=1)
        shares += (population.members + population.pseudo_counts)[kept]
    profiles = (kept[:, None] >> bits & 1).astype(np.int8)
    return PosteriorMeans(entries / n_draws, success / n_draws, shares / shares.sum(), profiles)
