"""The mastery sampler with no expert: a Q-matrix is only where the chain sets out from."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.revision.posterior.expert import initial_prior
from qml.revision.posterior.item_vectors import start_items
from qml.revision.posterior.mastery import run_sweeps
from qml.revision.posterior.population import start_population

_FIRST_PERSONS, _SETTLING_SWEEPS, _SWEEPS_PER_DRAW = 300, 10, 4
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
    n_persons, bits = len(codes), np.arange(start.shape[1])
    expert, items = initial_prior(start, locked), start_items(start, n_persons)
    expert.row_frequencies[:] = _ANY_ROW
    population = start_population(codes, start)

    def advance(schedule: Integers, n_settling: int = 0) -> None:
        seed = int(generator.integers(2**31))
        run_sweeps(population, items, expert, schedule, n_settling, seed, np.zeros(start.shape))

    warm_up = np.full(n_warm_up, n_persons)
    growth = np.geomspace(min(_FIRST_PERSONS, n_persons), n_persons, n_warm_up * 3 // 4)
    warm_up[: len(growth)] = growth.round()
    advance(warm_up, _SETTLING_SWEEPS)

    expected = population.members + population.pseudo_counts
    kept = np.argsort(-expected, kind="stable")[:_MOST_PROFILES]
    entries, success = np.zeros(start.shape), np.zeros((len(start), len(kept)))
    shares = np.zeros(len(kept))
    for _ in range(n_draws):
        advance(np.full(_SWEEPS_PER_DRAW, n_persons))
        entries += items.vectors[:, None] >> bits & 1
        success += np.take_along_axis(items.probabilities, items.vectors[:, None] & kept, axis=1)
        shares += (population.members + population.pseudo_counts)[kept]
    profiles = (kept[:, None] >> bits & 1).astype(np.int8)
    return PosteriorMeans(entries / n_draws, success / n_draws, shares / shares.sum(), profiles)
