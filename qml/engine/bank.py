"""Sampling the G-DINA model of an item bank, at a cost that is linear in attributes and answers."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.engine.chains.family import FamilyChain
from qml.engine.chains.persons import link_answers
from qml.parallel import fan_out

_N_CHAINS, _DRAWS_A_CHAIN = 2, 20
_FEWEST_SWEEPS, _MOST_SWEEPS, _VISITS = 100, 2400, 1.2e8
# Beyond this many persons × attributes, a random sample of the persons fixes the parameters.
_MOST_STATES = 5_000_000
# Steps are as short as the posterior is narrow, so a large sample is approached through its parts.
_FIRST_PERSONS, _GROWTH = 250, 4


def sample_bank(
    log: AnswerLog,
    weights: Floats,
    q: Integers,
    item_models: Sequence[str],
    structure: str,
    generator: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Draws of each cell's probability (draw, cell) and of the rates (draw, attribute, ability)."""
    persons = generator.permutation(np.flatnonzero(weights))[: _MOST_STATES // q.shape[1]]
    log, weights = log[persons], weights[persons]
    visits = len(log.items) + len(log) * q.shape[1]
    n_sweeps = int(np.clip(_VISITS / visits, _FEWEST_SWEEPS, _MOST_SWEEPS))
    sizes = [len(log)]
    while sizes[0] > _GROWTH * _FIRST_PERSONS:
        sizes.insert(0, sizes[0] // _GROWTH)

    def run(generator: np.random.Generator) -> Floats:
        last = None
        for size in sizes:
            part = log[:size]
            linked = link_answers(part.persons, part.items, part.scores, size, q)
            chain = FamilyChain(linked, weights[:size], q, item_models, structure, generator)
            if last is not None:
                chain.items, chain.population = last.items, last.population
            chain.advance(max(n_sweeps // 3, 0 if size == len(log) else _FEWEST_SWEEPS))
            last = chain
        thinning = 2 * n_sweeps // (3 * _DRAWS_A_CHAIN)
        return np.array([chain.advance(thinning) for _ in range(_DRAWS_A_CHAIN)], np.float32)

    label = "Sampling" if n_sweeps * visits > 2 * _VISITS else None
    chains = fan_out(run, generator.spawn(_N_CHAINS), -1, prefer="threads", label=label)
    draws = np.concatenate(list(chains))
    success, rates = np.split(draws, [(2 ** q.sum(axis=1, dtype=np.int64)).sum()], axis=1)
    return success, rates.reshape(len(draws), q.shape[1], -1)
