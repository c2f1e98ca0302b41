"""A Gibbs chain over the profiles, the items and the Q-matrix."""

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import compiled
from qml.revision.posterior.expert import (
    Expert,
    draw_error_rates,
    draw_labels,
    draw_size_prior,
    initial_prior,
)
from qml.revision.posterior.item_shapes import draw_ends, draw_probabilities
from qml.revision.posterior.item_vectors import (
    ItemState,
    draw_shape_prior,
    draw_vectors,
    gather,
    start_items,
)
from qml.revision.posterior.population import (
    PersonState,
    draw_each_attribute,
    draw_population_prior,
    draw_whole_profiles,
    start_population,
    tally,
)

_SETTLING_SWEEPS = 10


class QMatrixChain:
    """The chain starts from `q`, given `codes` (person × item) in random order."""

    def __init__(
        self, codes: Integers, q: Integers, locked: Booleans, generator: np.random.Generator
    ) -> None:
        self.expert, self.items = initial_prior(q, locked), start_items(q, len(codes))
        self.population = start_population(codes, q)
        self._n_persons, self._shape, self._generator = len(codes), q.shape, generator

    def warm_up(self, n_sweeps: int, first_persons: int) -> None:
        """Bring the persons in gradually.

        With few, the posterior is flat enough to leave a poor mode, and sweeps are cheap.
        """
        schedule, fewest = np.full(n_sweeps, self._n_persons), min(first_persons, self._n_persons)
        growth = np.geomspace(fewest, self._n_persons, n_sweeps * 3 // 4)
        schedule[: len(growth)] = growth.round()
        self._run(schedule, _SETTLING_SWEEPS)

    def advance(self, n_sweeps: int) -> Floats:
        """The mean probability that each entry is 1, over an even number of further sweeps."""
        return self._run(np.full(n_sweeps, self._n_persons), 0) / (n_sweeps // 2)

    def _run(self, schedule: Integers, n_settling: int) -> Floats:
        sums, seed = np.zeros(self._shape), int(self._generator.integers(2**31))
        _sweep(self.population, self.items, self.expert, schedule, n_settling, seed, sums)
        return sums


@compiled
def _sweep(
    population: PersonState,
    items: ItemState,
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
            draw_error_rates(vectors, expert)
            draw_labels(vectors, expert)
            draw_size_prior(vectors, expert.size_prior)
            draw_shape_prior(shapes, vectors, items.shape_prior)
            draw_vectors(items, expert, population.tallies, occupied, sums)
        for item in range(len(vectors)):
            gather(population.tallies, occupied, item, vectors[item], counts)
            draw_probabilities(counts, vectors[item], shapes[item], ends, probabilities[item])
        if len(population.joint):
            draw_whole_profiles(population, schedule[sweep], vectors, probabilities)
        else:
            draw_each_attribute(population, schedule[sweep], vectors, probabilities)
