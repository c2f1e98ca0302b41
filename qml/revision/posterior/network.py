"""The posterior over the Q-matrix that small neural networks learned from simulated tests.

Those tests have too many kinds of misfit for any one likelihood, but a network that is scored on
its chances comes to give their posterior all the same. It keeps a state for each entry and for each
pair of items, and treats all items alike and all attributes alike, so it serves any size of test.

In every array the channels come first, and any axes for a batch of tests next. `log_odds` runs on
NumPy's arrays, and on JAX's when ``training/train_network.py`` differentiates it.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from qml.arrays import Booleans, Floats, Integers
from qml.revision.posterior.portrait import Portrait
from qml.simulation.resources import shipped_folder

Weights = Mapping[str, Floats]
"""One network's matrices by name. The last column of each is its bias."""

_N_ROUNDS = 4
_ENTRY_WIDTH, _PAIR_WIDTH, _N_HEADS = 32, 12, 4
_MOST_ITEMS = 72  # as in training; a longer test is read in parts


class Inputs(NamedTuple):
    """What a network is told of the answers, each channel scaled to be of order one."""

    pairs: Floats
    items: Floats


def weigh_by_network(portrait: Portrait, q: Integers, locked: Booleans) -> Floats:
    """The chance that each entry is 1, from the mean log-odds of the shipped networks."""
    doubts = []
    for part in np.array_split(np.arange(len(q)), -(-len(q) // _MOST_ITEMS)):
        inputs = describe(portrait, part, q.shape[1])
        rows, locks = q[part].astype(np.float32), locked[part].astype(np.float32)
        verdicts = [log_odds(weights, inputs, rows, locks) for weights in _networks()]
        doubts.append(expit(np.mean(verdicts, axis=0)))
    return np.abs(q - np.concatenate(doubts) * ~locked)


def network_path() -> Path:
    return shipped_folder("trained_models") / "networks.npz"


@cache
def _networks() -> list[Weights]:
    with np.load(network_path()) as file:
        return [dict(zip(file, each, strict=True)) for each in zip(*file.values(), strict=True)]


def describe(portrait: Portrait, part: Integers, n_attributes: int) -> Inputs:
    """The inputs for some of a test's items."""
    within, n_items = np.ix_(part, part), len(part)
    others = 1 - np.eye(n_items)
    residuals, counts = portrait.residuals[within], portrait.pair_counts[within]
    size = np.sqrt((residuals**2).mean()) + 1e-4
    relative = residuals / size
    means = (portrait.straight.values[within] * others).sum(axis=1) / max(1, n_items - 1)
    ease, loadings = portrait.ease[part], means / np.sqrt(max(means.mean(), 0.01))
    easier = ease[:, None] - ease
    pairs = [
        *np.arcsinh([relative, 15 * residuals, residuals * np.sqrt(counts) / 2]),
        # Items that are tied to the same others are alike, even if their own tie is lost in noise.
        *np.arcsinh([relative @ relative / n_items**0.5, relative @ relative @ relative / n_items]),
        3 * (portrait.plain.values[within] - np.outer(loadings, loadings)),
        *(2 * easier, 2 * np.abs(easier) - 1, 6 * (loadings[:, None] - loadings)),
        np.sqrt(counts / counts.mean()) - 1,
    ]
    intercepts, slopes, bends = portrait.one_ability.weights[part].T
    whole = counts.mean() / 700, size / 0.05, size * counts.mean() ** 0.5, n_items / 25
    items = np.broadcast_arrays(
        *(ease, 2.5 * (ease - ease.mean())),
        *(4 * loadings - 2, 8 * (loadings - loadings.mean())),
        10 * (portrait.straight.strengths[part] - loadings),
        *(np.arcsinh(intercepts) / 2, np.arcsinh(slopes) - 1, 5 * bends),
        3 * np.sqrt((relative**2).mean(axis=1)) - 3,
        *np.log([*whole, n_attributes / 5]),
    )
    return Inputs(np.array(pairs * others, np.float32), np.array(items, np.float32))


def weight_shapes(inputs: Inputs) -> dict[str, tuple[int, int]]:
    """The channels that each matrix gives, and those that it takes."""
    width, heard = _ENTRY_WIDTH, _ENTRY_WIDTH // 2
    each_round = {
        "keys": (5 * _N_HEADS, width),
        "message": (heard, width),
        "pair_in": (_PAIR_WIDTH, _PAIR_WIDTH + _N_HEADS),
        "pair_out": (_PAIR_WIDTH, _PAIR_WIDTH),
        "attention": (_N_HEADS, _PAIR_WIDTH),
        "entry": (2 * width, width + heard + _N_HEADS),
        "row": (2 * width, width),
        "column": (2 * width, width),
        "matrix": (2 * width, width),
        "entry_out": (width, 2 * width),
    }
    return {
        "pairs": (_PAIR_WIDTH, len(inputs.pairs)),
        "items": (width, len(inputs.items)),
        "expert": (width, 6),
        **{f"{name}{turn}": each_round[name] for turn in range(_N_ROUNDS) for name in each_round},
        "verdict_out": (1, width),
    }


def log_odds(weights: Weights, inputs: Inputs, q: Floats, locked: Floats) -> Floats:
    """Of each entry being wrong."""
    arrays = q.__array_namespace__()
    sizes = q.sum(axis=-1, keepdims=True)
    expert = arrays.broadcast_arrays(
        *(2 * q - 1, 2 * locked, arrays.log(sizes), (sizes == 1).astype(q.dtype)),
        2 * arrays.log(sizes / sizes.mean(axis=-2, keepdims=True)),
        arrays.log((q.sum(axis=-2, keepdims=True) - q + 0.5) / (0.3 * q.shape[-2])),
    )
    entries = _mix(weights["expert"], *(channel[None] for channel in expert))
    entries += _mix(weights["items"], inputs.items)[..., None]
    pairs = _mix(weights["pairs"], inputs.pairs)
    for turn in map(str, range(_N_ROUNDS)):
        own = {name.removesuffix(turn): matrix for name, matrix in weights.items()}
        entries, pairs = _confer(own, entries, pairs)
    return 3 * _mix(weights["verdict_out"], _normalised(entries))[0] - 2


def _confer(weights: Weights, entries: Floats, pairs: Floats) -> tuple[Floats, Floats]:
    """One round: an entry hears from like items, from related attributes, and from its lines."""
    arrays = entries.__array_namespace__()
    n_items, n_attributes = entries.shape[-2:]
    state = _normalised(entries)
    keys = _mix(weights["keys"], state).reshape(5, _N_HEADS, *state.shape[1:])

    # A pair learns how far its two rows explain its correlation.
    overlap = keys[0] @ keys[1].mT / n_attributes**0.5
    pairs = pairs + _mix(weights["pair_out"], _mix(weights["pair_in"], pairs, overlap).clip(0))
    attention = arrays.exp(4 * arrays.tanh(_mix(weights["attention"], pairs) / 4))
    attention *= 1 - arrays.eye(n_items, dtype=state.dtype)
    attention /= attention.sum(axis=-1, keepdims=True) + 1
    messages = _centred(_mix(weights["message"], state))
    from_items = 3 * attention @ messages.reshape(-1, *keys.shape[1:])

    ties = _centred(keys[2]).mT @ _centred(keys[3]) / n_items
    from_attributes = keys[4] @ (ties * (1 - arrays.eye(n_attributes, dtype=state.dtype)))

    heard = _mix(weights["entry"], state, from_items.reshape(messages.shape), from_attributes)
    heard += _mix(weights["row"], state.sum(axis=-1, keepdims=True) / n_attributes**0.5)
    columns = state.mean(axis=-2, keepdims=True)
    matrix = _mix(weights["matrix"], columns.mean(axis=-1, keepdims=True))
    heard += _mix(weights["column"], columns) + matrix
    return entries + _mix(weights["entry_out"], heard.clip(0)), pairs


def _mix(matrix: Floats, *parts: Floats) -> Floats:
    """A linear map of the channels of all the parts."""
    channels = parts[0].__array_namespace__().concat(parts)
    mixed = matrix[:, :-1] @ channels.reshape(len(channels), -1) + matrix[:, -1:]
    return mixed.reshape(-1, *channels.shape[1:])


def _normalised(entries: Floats) -> Floats:
    return entries * ((entries**2).mean(axis=0) + 1e-3) ** -0.5


def _centred(entries: Floats) -> Floats:
    return entries - entries.mean(axis=-2, keepdims=True)
