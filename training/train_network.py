"""Make the shipped networks. Run it from the root of the repository; it resumes if killed.

It needs the extra ``network``. The default forest reads the networks, so retrain it afterwards.
"""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import jax
import numpy as np
import optax
from joblib import Memory

import qml
from qml.arrays import MISSING, Floats, Integers
from qml.engine.patterns import binary_codes
from qml.parallel import fan_out
from qml.revision.posterior import network
from qml.revision.posterior.portrait import portray
from qml.simulation.grid import PlannedTest
from qml.simulation.mistakes import misspecify

SEED = 0
_STREAM = 2  # studies take 0, and forests 1
_N_NETWORKS, _N_STEPS, _BATCH = 6, 5000, 32
_N_EXPERTS = 4  # for each test, as new mistakes cost far less than new answers
_LOCKED_TESTS = 0.1

Shelf = tuple[network.Inputs, Integers, Integers]
"""Tests of one size: their inputs, their true Q-matrices, and several experts' for each."""


def fill_shelf(tests: list[PlannedTest]) -> Shelf:
    rows = []
    for test in tests:
        with suppress(qml.InputError):  # a few Q-matrices have no room for so many mistakes
            rows.append(_example(test))
    pairs, items, truths, experts = zip(*rows, strict=True)
    inputs = network.Inputs(*(np.stack(each, 1, dtype=np.float16) for each in (pairs, items)))
    return inputs, np.stack(truths), np.stack(experts)


def _example(test: PlannedTest) -> tuple[np.ndarray, ...]:
    simulated, generator = test.simulate(), test.generator()
    truth = simulated.true_q_matrix.to_numpy(np.int8)
    codes = binary_codes(simulated.responses.fillna(MISSING).to_numpy(np.int8))
    inputs = network.describe(portray(codes, truth.shape[1]), np.arange(len(truth)), truth.shape[1])
    wrong, rule = test.settings["wrong"], test.settings["error_rule"]
    experts = [misspecify(truth, wrong, generator, rule) for _ in range(_N_EXPERTS)]
    return *inputs, truth, np.stack(experts)


def draw_batch(shelf: Shelf, generator: np.random.Generator) -> tuple:
    """Inputs, experts' Q-matrices, their locks and their mistakes."""
    inputs, truths, experts = shelf
    chosen = generator.integers(len(truths), size=_BATCH)
    truths, q = truths[chosen], experts[chosen, generator.integers(_N_EXPERTS)]
    shares = generator.random((_BATCH, 1, 1)) * (generator.random((_BATCH, 1, 1)) < _LOCKED_TESTS)
    # Experts lock whole rows, or single entries. Either way what they lock is right.
    rows = generator.random((*q.shape[:2], 1)) < shares * generator.integers(2)
    q = np.where(rows, truths, q)
    locked = rows | (generator.random(q.shape) < shares * ~rows.any()) & (q == truths)
    inputs = network.Inputs(*(each[:, chosen].astype(np.float32) for each in inputs))
    return inputs, *np.float32([q, locked, q != truths])


@jax.jit
@jax.grad
def _slope(
    weights: network.Weights, inputs: network.Inputs, q: Floats, locked: Floats, wrong: Floats
) -> Floats:
    verdicts = network.log_odds(weights, inputs, q, locked)
    return (optax.sigmoid_binary_cross_entropy(verdicts, wrong) * (1 - locked)).mean()


def train_network(shelves: list[Shelf], n_steps: int, seed: list[int]) -> network.Weights:
    generator, weights = np.random.default_rng(seed), {}
    for name, (given, taken) in network.weight_shapes(shelves[0][0]).items():
        spread = taken**-0.5 * (0.3 if "_out" in name else 0.8)  # a round starts by adding little
        matrix = generator.normal(0, spread, (given, taken))
        weights[name] = np.pad(matrix, [(0, 0), (0, 1)]).astype(np.float32)
    rate = optax.linear_onecycle_schedule(n_steps, 0.006, 0.03, 0.99, 10, 100)
    optimiser = optax.chain(
        optax.clip_by_global_norm(1), optax.contrib.muon(rate, weight_decay=0.02)
    )

    @jax.jit
    def advance(weights: network.Weights, state: optax.OptState, slope: network.Weights) -> tuple:
        change, state = optimiser.update(slope, state, weights)
        return optax.apply_updates(weights, change), state

    state, sizes = optimiser.init(weights), np.array([len(truths) for _, truths, _ in shelves])
    for place in generator.choice(len(shelves), n_steps, p=sizes / sizes.sum()):
        slope = _slope(weights, *draw_batch(shelves[place], generator))
        weights, state = advance(weights, state, slope)
    return {name: np.asarray(matrix) for name, matrix in weights.items()}


def main(checkpoints: Path) -> None:
    saved, by_size = Memory(checkpoints, mmap_mode="r", verbose=0), defaultdict(list)
    for test in qml.Grid.read("network").plan(SEED, _STREAM):
        by_size[test.n_attributes, test.settings["n_items"]].append(test)
    shelves = list(fan_out(saved.cache(fill_shelf), list(by_size.values()), -1, label="Simulating"))
    train = partial(saved.cache(train_network), shelves, _N_STEPS)
    seeds = [[SEED, number] for number in range(_N_NETWORKS)]
    networks = list(fan_out(train, seeds, -1, prefer="threads", label="Training"))
    stacked = {name: np.stack([each[name] for each in networks]) for name in networks[0]}
    np.savez(network.network_path(), **stacked)


if __name__ == "__main__":
    main(Path("checkpoints/network"))
