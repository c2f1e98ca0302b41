"""The posterior over the Q-matrix when mastery is all or nothing: one Gibbs chain."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import compiled
from qml.revision.posterior.expert import Expert, draw_expert_prior, initial_prior
from qml.revision.posterior.item_shapes import draw_ends, draw_probabilities
from qml.revision.posterior.item_vectors import Items, draw_vectors, gather, start_items
from qml.revision.posterior.population import (
    Population,
    draw_population_prior,
    draw_profiles,
    start_population,
    tally,
)

_FIRST_PERSONS = 150
_N_DRAWS = 6
_SETTLING_SWEEPS = 10


class Draw(NamedTuple):
    """The persons as one sweep left them."""

    profiles: Integers
    """The profiles that somebody has, with bits in the order of the expert's columns."""
    places: Integers
    """Each person's place in `profiles`."""
    probabilities: Floats
    """Of a right answer, by profile and item."""


class MasteryChain(NamedTuple):
    """The probability that each entry is 1, and a few draws spread over the kept sweeps."""

    probabilities: Floats
    draws: list[Draw]


def run_mastery_chain(
    codes: Integers,
    q: Integers,
    locked: Booleans,
    n_warm_up: int,
    n_kept: int,
    generator: np.random.Generator,
) -> MasteryChain:
    """Sample from the expert's Q-matrix on, given `codes` (person × item) in random order.

    The warm-up brings the persons in gradually. With few of them the posterior is flat enough for
    the chain to leave a poor mode, and sweeps are cheap.
    """
    n_persons = len(codes)
    expert, items = initial_prior(q, locked), start_items(q, n_persons)
    population = start_population(codes, q)

    def advance(schedule: Integers, n_settling: int = 0) -> Floats:
        sums, seed = np.zeros(q.shape), int(generator.integers(2**31))
        run_sweeps(population, items, expert, schedule, n_settling, seed, sums)
        return sums

    warm_up = np.full(n_warm_up, n_persons)
    growth = np.geomspace(min(_FIRST_PERSONS, n_persons), n_persons, n_warm_up * 3 // 4)
    warm_up[: len(growth)] = growth.round()
    advance(warm_up, _SETTLING_SWEEPS)

    n_rounds = n_kept // (2 * _N_DRAWS)
    probabilities, draws = np.zeros(q.shape), []
    for _ in range(_N_DRAWS):
        probabilities += advance(np.full(2 * n_rounds, n_persons)) / (n_rounds * _N_DRAWS)
        profiles, places = np.unique(population.profiles, return_inverse=True)
        success = items.probabilities[np.arange(len(q)), profiles[:, None] & items.vectors]
        held = profiles[:, None] >> np.arange(q.shape[1]) & 1
        draws.append(Draw(held @ (1 << expert.labels), places, success))
    return MasteryChain(probabilities, draws)


@compiled
def run_sweeps(
    population: Population,
    items: Items,
    expert: Expert,
    schedule: Integers,
    n_settling: int,
    seed: int,
    sums: Floats,
) -> None:
    """One sweep for each number of persons in `schedule`. Every second one draws the Q-matrix."""
    np.random.seed(seed)
    vectors, shapes, probabilities = items.vectors, items.shapes, items.probabilities
    ends, log_gamma, counts = items.ends, items.log_gamma, items.counts
    population_period = max(4, 3 * len(expert.labels) - 11)  # it costs more with each attribute
    for sweep in range(len(schedule)):
        occupied = population.listed[: tally(population, schedule[sweep])]
        if sweep % population_period == 0:
            draw_population_prior(population, schedule[sweep], occupied)
        if sweep % 2 == 0 and sweep >= n_settling:
            draw_ends(probabilities, vectors, ends, log_gamma)
            draw_expert_prior(vectors, expert)
            draw_vectors(items, expert, population.tallies, occupied, sums)
        for item in range(len(vectors)):
            gather(population.tallies, occupied, item, vectors[item], counts)
            draw_probabilities(counts, vectors[item], shapes[item], ends, probabilities[item])
        draw_profiles(population, schedule[sweep], vectors, probabilities)
