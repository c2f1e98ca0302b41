"""The posterior over the Q-matrix when mastery is all or nothing: one Gibbs chain."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import compiled
from qml.engine.patterns import RIGHT, WRONG
from qml.revision.posterior.expert import count_bits, draw_expert_prior, log_prior
from qml.revision.posterior.item_shapes import (
    EIGHTHS,
    N_SHAPES,
    draw_chances,
    draw_ends,
    log_gamma_table,
    shape_evidence,
)
from qml.revision.posterior.population import draw_population, draw_profiles, move_answers

_BLOCK = 4
_FIRST_PERSONS = 150
_N_SNAPSHOTS = 8


class Chain(NamedTuple):
    """What one chain leaves."""

    probabilities: Floats
    """The chance that each entry is 1."""
    profiles: Integers
    """Drawn profiles (snapshot, person)."""
    chances: Floats
    """The chance of each right answer under those profiles (snapshot, item, person)."""


def run_chain(
    codes: Integers,
    expert: Integers,
    locked: Booleans,
    start: Integers,
    n_warm_up: int,
    n_kept: int,
    seed: int,
    period: int = 2,
    first: int = _FIRST_PERSONS,
    firm: float = 0.0,
    anchored: bool = False,
) -> Chain:
    """Sample from the Q-matrix `start`, given `codes` (person × item) in random order.

    The warm-up brings the persons in gradually. With few of them the posterior is flat enough for
    the chain to leave a poor mode, and sweeps are cheap.
    """
    (n_persons, n_items), n_attributes = codes.shape, expert.shape[1]
    growth = np.geomspace(min(first, n_persons), n_persons, max(2, n_warm_up * 3 // 4))
    schedule = np.full(n_warm_up + n_kept, n_persons)
    schedule[: len(growth)] = growth.round()
    # Each person starts with the attributes on whose items they did better than most.
    centred = (codes == RIGHT) - (codes <= RIGHT) * (
        (codes == RIGHT).sum(axis=0) / np.maximum(1, (codes <= RIGHT).sum(axis=0))
    )
    place_values = 1 << np.arange(n_attributes)
    chain = Chain(
        np.zeros(expert.shape),
        np.zeros((_N_SNAPSHOTS, n_persons), np.int64),
        np.zeros((_N_SNAPSHOTS, n_items, n_persons), np.float32),
    )
    _sample(
        np.ascontiguousarray(codes.T),
        np.stack([codes == WRONG, codes == RIGHT], axis=2).reshape(n_persons, -1).astype(np.int16),
        expert,
        locked,
        start @ place_values,
        (centred @ (start / start.sum(axis=1, keepdims=True)) > 0) @ place_values,
        schedule,
        n_warm_up,
        period,
        firm,
        anchored,
        seed,
        log_gamma_table(n_persons),
        *chain,
    )
    return chain


@compiled
def _sample(
    codes: Integers,
    answers: Integers,
    expert: Integers,
    locked: Booleans,
    vectors: Integers,
    profiles: Integers,
    schedule: Integers,
    n_warm_up: int,
    period: int,
    firm: float,
    anchored: bool,
    seed: int,
    log_gamma: Floats,
    probabilities: Floats,
    drawn_profiles: Integers,
    drawn_chances: Floats,
) -> None:
    np.random.seed(seed)  # noqa: NPY002 - numba keeps one generator for each thread
    n_items, n_attributes = expert.shape
    n_profiles = 1 << n_attributes
    tallies = np.zeros((n_profiles, 2 * n_items), np.int16)
    tallied = np.full(len(profiles), -1)
    members, imagined = np.zeros(n_profiles), np.zeros(n_profiles)
    population = np.zeros(n_attributes + 2)
    population[0], population[1] = 5.0, 1.0
    chances, ratios = np.zeros((n_items, n_profiles)), np.ones((n_profiles, 3))
    counts, wider = np.zeros((2, n_profiles), np.int64), np.zeros((2, n_profiles), np.int64)
    shapes, shape_prior = np.full(n_items, 2), np.zeros(N_SHAPES)
    ends = np.full((2, 2), 2 * EIGHTHS)
    ends[0, 0] = ends[1, 1] = 6 * EIGHTHS
    meaning, shuffled, listed = (
        np.arange(n_attributes),
        np.arange(n_attributes),
        np.arange(n_profiles),
    )
    log_odds, size_prior = np.zeros((n_items, n_attributes)), np.zeros(n_attributes + 1)
    weights = np.zeros((1 << _BLOCK, N_SHAPES))
    shares = np.zeros(n_attributes)
    n_persons, n_recorded = 0, 0

    for sweep in range(len(schedule)):
        for person in range(n_persons, schedule[sweep]):
            members[profiles[person]] += 1
        n_persons = schedule[sweep]
        move_answers(answers, profiles, tallied, n_persons, tallies)
        n_occupied = 0
        for profile in range(n_profiles):
            listed[n_occupied] = profile
            n_occupied += members[profile] > 0
        occupied = listed[:n_occupied]

        if sweep % (2 * period) == 0:
            draw_population(population, occupied, members, n_persons, imagined)
        if sweep % period == 0 and sweep >= 10:
            draw_ends(chances, vectors, ends, log_gamma)
            draw_expert_prior(
                vectors, expert, locked, meaning, log_odds, size_prior, firm, 0.08, 0.35
            )
            _draw_shape_prior(shapes, vectors, shape_prior)
            n_recorded += sweep >= n_warm_up
            for item in range(n_items):
                block = _draw_block(shuffled)
                _gather(tallies, occupied, item, vectors[item] | block, wider)
                drawn = _draw_item(
                    wider, vectors[item], block, log_odds[item], size_prior, shape_prior,
                    ends, log_gamma, counts, weights, shares,
                )  # fmt: skip
                for bit in range(n_attributes):
                    probabilities[item, meaning[bit]] += (sweep >= n_warm_up) * shares[bit]
                if anchored:
                    _gather(tallies, occupied, item, vectors[item], wider)
                    drawn = _draw_item(
                        wider,
                        vectors[item],
                        block - block,
                        log_odds[item],
                        size_prior,
                        shape_prior,
                        ends,
                        log_gamma,
                        counts,
                        weights,
                        shares,
                    )
                vectors[item], shapes[item] = drawn
        for item in range(n_items):
            _gather(tallies, occupied, item, vectors[item], counts)
            draw_chances(counts, vectors[item], shapes[item], ends, chances[item])
        draw_profiles(codes, vectors, chances, n_persons, profiles, members, imagined, ratios)

        snapshot, remainder = divmod(
            len(schedule) - 1 - sweep, (len(schedule) - n_warm_up) // _N_SNAPSHOTS
        )
        if remainder == 0 and snapshot < _N_SNAPSHOTS:
            for person in range(n_persons):
                for bit in range(n_attributes):
                    drawn_profiles[snapshot, person] |= (profiles[person] >> bit & 1) << meaning[
                        bit
                    ]
                for item in range(n_items):
                    drawn_chances[snapshot, item, person] = chances[
                        item, profiles[person] & vectors[item]
                    ]
    for item in range(n_items):
        for bit in range(n_attributes):
            probabilities[item, bit] /= n_recorded


@compiled
def _draw_block(shuffled: Integers) -> int:
    """A few attributes at random; with up to four attributes, all of them."""
    block = 0
    for place in range(min(_BLOCK, len(shuffled))):
        other = place + int(np.random.random() * (len(shuffled) - place))
        shuffled[place], shuffled[other] = shuffled[other], shuffled[place]
        block |= 1 << shuffled[place]
    return block


@compiled
def _clear(counts: Integers, vector: int) -> None:
    counts[0, 0] = counts[1, 0] = 0
    group = vector
    while group:
        counts[0, group] = counts[1, group] = 0
        group = (group - 1) & vector


@compiled
def _gather(
    tallies: Integers, occupied: Integers, item: int, vector: int, counts: Integers
) -> None:
    """Count an item's answers by the groups of a q-vector."""
    _clear(counts, vector)
    for profile in occupied:
        counts[0, profile & vector] += tallies[profile, 2 * item]
        counts[1, profile & vector] += tallies[profile, 2 * item + 1]


@compiled
def _draw_shape_prior(shapes: Integers, vectors: Integers, shape_prior: Floats) -> None:
    total = 0.0
    for shape in range(N_SHAPES):
        count = 0.5
        for item in range(len(shapes)):
            count += shapes[item] == shape and count_bits(vectors[item]) > 1
        shape_prior[shape] = np.random.gamma(count, 1.0) + 1e-9
        total += shape_prior[shape]
    for shape in range(N_SHAPES):
        shape_prior[shape] = np.log(shape_prior[shape] / total)


@compiled
def _draw_item(
    wider: Integers,
    vector: int,
    block: int,
    log_odds: Floats,
    size_prior: Floats,
    shape_prior: Floats,
    ends: Integers,
    log_gamma: Floats,
    counts: Integers,
    weights: Floats,
    shares: Floats,
) -> tuple[int, int]:
    """Draw an item's entries in `block` and its shape together.

    `wider` counts its answers by the groups of `vector | block`. `shares` receives each entry's
    conditional chance of being 1, whose average is less noisy than that of the draws.
    """
    fixed, n_options, best = vector & ~block, 1 << count_bits(block), -np.inf
    subset = block
    for option in range(n_options):
        candidate, subset = fixed | subset, (subset - 1) & block
        prior = log_prior(candidate, log_odds, size_prior)
        for shape in range(N_SHAPES):
            weights[option, shape] = -np.inf
        if prior < -1e6 and candidate != vector:
            continue
        _clear(counts, candidate)
        group = vector | block
        while True:
            counts[0, group & candidate] += wider[0, group]
            counts[1, group & candidate] += wider[1, group]
            if group == 0:
                break
            group = (group - 1) & (vector | block)
        single = count_bits(candidate) == 1  # all the shapes are then the same
        for shape in range(1 if single else N_SHAPES):
            weights[option, shape] = prior + shape_evidence(
                counts, candidate, shape, ends, log_gamma
            )
            weights[option, shape] += 0.0 if single else shape_prior[shape]
            best = max(best, weights[option, shape])

    total, drawn_shape, subset = 0.0, 0, block
    for bit in range(len(shares)):
        shares[bit] = 0.0
    for option in range(n_options):
        candidate, subset = fixed | subset, (subset - 1) & block
        for shape in range(N_SHAPES):
            if weights[option, shape] < best - 12:
                continue
            weight = np.exp(weights[option, shape] - best)
            total += weight
            if np.random.random() * total < weight:
                vector, drawn_shape = candidate, shape
            for bit in range(len(shares)):
                shares[bit] += weight * (candidate >> bit & 1)
    for bit in range(len(shares)):
        shares[bit] /= total
    return vector, drawn_shape
