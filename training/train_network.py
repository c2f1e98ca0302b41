"""Make the shipped networks. Run it from the root of the repository; it resumes if killed.

It needs the extra ``network``. The default forest reads the networks, so retrain it afterwards.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import optax
from joblib import Memory

import qml
from qml.arrays import Floats, Integers
from qml.parallel import fan_out
from qml.revision.correlations import correlate_items
from qml.revision.posterior import network
from qml.revision.posterior.ability import fit_one_ability
from qml.simulation.grid import PlannedTest
from qml.simulation.mistakes import misspecify

SEED = 0
_STREAM = 2  # studies take 0, and forests 1
_N_NETWORKS, _N_STEPS, _N_FURTHER_STEPS = 2, 12_000, 3000
# Each network learns from every test first. Copies of it then specialise, on these blocks.
_SPECIALITIES = {
    "simple": ("subscales", "blueprints", "long"),
    "compound": ("field", "wide field", "tidy", "tidy", "long"),
}
_LOCKED_TESTS, _BLANK_TESTS = 0.1, 0.04


class Shelf(NamedTuple):
    """Tests of one size, and the share and rule of each one's mistakes."""

    inputs: network.Channels
    truths: Integers
    mistakes: list[tuple[float, str]]

    def take(self, indices: Integers) -> "Shelf":
        inputs = network.Channels(*(each[:, indices] for each in self.inputs))
        return Shelf(inputs, self.truths[indices], [self.mistakes[index] for index in indices])


def fill_shelf(tests: list[PlannedTest]) -> Shelf:
    pairs, items, truths = zip(*map(_example, tests), strict=True)
    inputs = network.Channels(*(np.stack(each, 1, dtype=np.float16) for each in (pairs, items)))
    mistakes = [(test.settings["wrong"], test.settings["error_rule"]) for test in tests]
    return Shelf(inputs, np.stack(truths), mistakes)


def _example(test: PlannedTest) -> tuple[np.ndarray, ...]:
    simulated = replace(test, settings=test.settings | {"wrong": 0}).simulate()
    responses, truth = simulated.responses.to_numpy(), simulated.true_q_matrix.to_numpy(np.int8)
    answers = np.hstack([responses == 0, responses == 1], dtype=np.float32)
    items = np.arange(len(truth))
    return *network.describe(correlate_items(answers), fit_one_ability(answers), items), truth


def draw_batch(shelf: Shelf, generator: np.random.Generator) -> tuple:
    """Inputs, experts' Q-matrices, their locks and their mistakes.

    The experts are new each time, as new mistakes cost far less than new answers.
    """
    n_tests, n_items, n_attributes = shelf.truths.shape
    size = int(np.clip(60_000 // (n_items * (n_items + 10 * n_attributes)), 3, 32))
    chosen = generator.integers(n_tests, size=size)
    truths, q = shelf.truths[chosen], shelf.truths[chosen]
    for expert, index in zip(q, generator.integers(n_tests, size=size), strict=True):
        wrong, rule = shelf.mistakes[index]
        with suppress(qml.InputError):  # a few Q-matrices have no room for so many mistakes
            expert[:] = misspecify(expert, wrong, generator, rule)
    shares = generator.random((size, 1, 1)) * (generator.random((size, 1, 1)) < _LOCKED_TESTS)
    # Experts lock whole rows, or single entries. Either way what they lock is right.
    rows = generator.random((*q.shape[:2], 1)) < shares * generator.integers(2)
    q = np.where(rows, truths, q)
    locked = rows | (generator.random(q.shape) < shares * ~rows.any()) & (q == truths)
    inputs = network.Channels(*(each[:, chosen].astype(np.float32) for each in shelf.inputs))
    blank = generator.random(size) < _BLANK_TESTS
    inputs.pairs[:, blank] = inputs.items[:, blank] = 0
    return inputs, *np.float32([q, locked, q != truths])


@jax.jit
@jax.grad
def _slope(
    weights: network.Weights, inputs: network.Channels, q: Floats, locked: Floats, wrong: Floats
) -> Floats:
    verdicts = network.log_odds(weights, inputs, q, locked)
    return (optax.sigmoid_binary_cross_entropy(verdicts, wrong) * (1 - locked)).mean()


def _random_weights(inputs: network.Channels, generator: np.random.Generator) -> network.Weights:
    weights = {}
    for name, (given, taken) in network.weight_shapes(inputs).items():
        spread = taken**-0.5 * (0.3 if "_out" in name else 0.8)  # a round starts by adding little
        matrix = generator.normal(0, spread, (given, taken))
        weights[name] = np.pad(matrix, [(0, 0), (0, 1)]).astype(np.float32)
    return weights


def train_network(
    shelves: list[Shelf], n_steps: int, seed: list[int], start: network.Weights | None = None
) -> network.Weights:
    generator = np.random.default_rng(seed)
    weights = start or _random_weights(shelves[0].inputs, generator)
    rate = optax.linear_onecycle_schedule(n_steps, 0.002 if start else 0.006, 0.03, 0.99, 10, 100)
    optimiser = optax.chain(
        optax.clip_by_global_norm(1), optax.contrib.muon(rate, weight_decay=0.02)
    )

    @jax.jit
    def advance(weights: network.Weights, state: optax.OptState, slope: network.Weights) -> tuple:
        change, state = optimiser.update(slope, state, weights)
        return optax.apply_updates(weights, change), state

    state, sizes = optimiser.init(weights), np.array([len(shelf.truths) for shelf in shelves])
    for index in generator.choice(len(shelves), n_steps, p=sizes / sizes.sum()):
        slope = _slope(weights, *draw_batch(shelves[index], generator))
        weights, state = advance(weights, state, slope)
    return {name: np.asarray(matrix) for name, matrix in weights.items()}


def specialise(
    shelves: list[Shelf], tests: list[list[PlannedTest]], blocks: tuple[str, ...]
) -> list[Shelf]:
    """A shelf for each size and block, so that a test's experts err as those of its block do."""
    parts = (
        (shelf, np.flatnonzero([test.block == block for test in own]))
        for shelf, own in zip(shelves, tests, strict=True)
        for block in blocks
    )
    return [shelf.take(indices) for shelf, indices in parts if len(indices)]


def main(checkpoints: Path) -> None:
    saved, by_size = Memory(checkpoints, mmap_mode="r", verbose=0), defaultdict(list)
    for test in qml.Grid.read("network").plan(SEED, _STREAM):
        by_size[test.n_attributes, test.settings["n_items"]].append(test)
    tests, train = list(by_size.values()), saved.cache(train_network)
    shelves = list(fan_out(saved.cache(fill_shelf), tests, -1, label="Simulating"))
    starts = [train(shelves, _N_STEPS, [SEED, number]) for number in range(_N_NETWORKS)]
    networks = []
    for index, blocks in enumerate(_SPECIALITIES.values(), start=1):
        own = specialise(shelves, tests, blocks)
        seeds = [[SEED, number, index] for number in range(_N_NETWORKS)]
        networks.append(list(map(partial(train, own, _N_FURTHER_STEPS), seeds, starts)))
    stacked = {name: [[each[name] for each in pair] for pair in networks] for name in starts[0]}
    np.savez(network.network_path(), **stacked)


if __name__ == "__main__":
    main(Path("checkpoints/network"))
