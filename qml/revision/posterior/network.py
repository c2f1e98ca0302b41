"""The posterior over the Q-matrix that small neural networks learned from simulated tests.

Those tests have too many kinds of misfit for any one likelihood, but a network that is scored on
its probabilities comes to give their posterior all the same. It keeps a state for each entry and
each pair of items, and treats all items alike and all attributes alike, so it serves any size.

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
from qml.revision.correlations import ItemCorrelations
from qml.revision.posterior.ability import OneAbility
from qml.simulation.resources import shipped_folder

Weights = Mapping[str, Floats]
"""One network's matrices by name. The last column of each is its bias."""

_N_ROUNDS = 4
_ENTRY_WIDTH, _PAIR_WIDTH, _N_HEADS = 32, 12, 4
_SIMPLE_SIZE = 1.1  # the mean size of a row, below which an item is taken to need one attribute
_MOST_ITEMS = 200  # a longer test is read in parts


class Channels(NamedTuple):
    """What a network is told of the answers, each channel scaled to be of order one."""

    pairs: Floats
    items: Floats


def weigh_by_networks(
    correlations: ItemCorrelations, ability: OneAbility, q: Integers, locked: Booleans
) -> tuple[Floats, Floats]:
    """The log-odds that each entry is wrong: given the answers, and from the Q-matrix alone."""
    posterior, prior = np.zeros((2, *q.shape))
    for part in np.array_split(np.arange(len(q)), -(-len(q) // _MOST_ITEMS)):
        inputs, (simple, compound) = describe(correlations, ability, part), _networks()
        expert = q[part].astype(np.float32), locked[part].astype(np.float32)
        odds = np.array([log_odds(each, inputs, *expert) for each in simple + compound])
        is_simple = np.abs(q[part] - expit(odds.mean(axis=0))).sum(axis=1).mean() < _SIMPLE_SIZE
        posterior[part] = (odds[: len(simple)] if is_simple else odds[len(simple) :]).mean(axis=0)
        withheld = Channels(*map(np.zeros_like, inputs))
        prior[part] = log_odds((simple if is_simple else compound)[0], withheld, *expert)
    return posterior, prior


def network_path() -> Path:
    return shipped_folder("trained_models") / "networks.npz"


@cache
def _networks() -> list[list[Weights]]:
    """Those for tests with one attribute an item, and those for the others."""
    with np.load(network_path()) as file:
        return [
            [dict(zip(file, each, strict=True)) for each in zip(*speciality, strict=True)]
            for speciality in zip(*file.values(), strict=True)
        ]


def describe(correlations: ItemCorrelations, ability: OneAbility, part: Integers) -> Channels:
    """The inputs for some of a test's items."""
    within, n_items = np.ix_(part, part), len(part)
    ease, loadings = correlations.ease[part], correlations.loadings[part]
    residuals, precision = correlations.residuals[within], correlations.precision[within]
    usual, seen = precision.mean() + 0.1, (precision > 0).mean() + 0.01
    scores = residuals * np.sqrt(precision)
    size = np.sqrt((scores**2).mean()) + 0.01
    relative, easier = scores / size, ease[:, None] - ease
    beyond_ability = ability.residuals[within] * np.sqrt(precision) / size
    pairs = [
        *(residuals, precision / usual),
        *np.arcsinh([relative, scores / 2, 2 * beyond_ability]),
        # Items that are tied to the same others are alike, even if their own tie is lost in noise.
        *np.arcsinh([relative @ relative / n_items**0.5, relative @ relative @ relative / n_items]),
        2 * correlations.tetrachoric[within],
        *(2 * easier, 2 * np.abs(easier) - 1, 5 * (loadings[:, None] - loadings)),
    ]
    intercepts, slopes, bends = ability.weights[part].T
    items = np.broadcast_arrays(
        *(ease, 2.5 * (ease - ease.mean())),
        *(4 * loadings - 2, 6 * (loadings - loadings.mean())),
        *(np.arcsinh(intercepts) / 2, np.arcsinh(slopes) - 1, 5 * bends),
        3 * np.sqrt((relative**2).mean(axis=1)) - 3,
        np.log(precision.mean(axis=1) / usual + 0.1),
        *np.log([usual / 150, size**2 / seen, 8 * size / usual**0.5, seen]),
        1,  # all inputs are zero when the answers are withheld
    )
    return Channels(
        np.array(pairs * (1 - np.eye(n_items)), np.float32), np.array(items, np.float32)
    )


def weight_shapes(inputs: Channels) -> dict[str, tuple[int, int]]:
    """The channels that each matrix gives, and those that it takes."""
    width, heard = _ENTRY_WIDTH, _ENTRY_WIDTH // 2
    each_round = {
        "belief_out": (3, width),
        "copy_out": (1, _PAIR_WIDTH),
        "keys": (5 * _N_HEADS, width),
        "message": (heard, width),
        "pair_in": (_PAIR_WIDTH, _PAIR_WIDTH + _N_HEADS + 1),
        "pair_out": (_PAIR_WIDTH, _PAIR_WIDTH),
        "attention": (_N_HEADS, _PAIR_WIDTH),
        "entry": (2 * width, width + heard + _N_HEADS + 8),
        "row": (2 * width, width),
        "column": (2 * width, width),
        "matrix": (2 * width, width),
        "entry_out": (width, 2 * width),
    }
    return {
        "pairs": (_PAIR_WIDTH, len(inputs.pairs)),
        "items": (width, len(inputs.items)),
        "expert": (width, 9),
        **{f"{name}{turn}": each_round[name] for turn in range(_N_ROUNDS) for name in each_round},
        "belief_out": (3, width),
        "copy_out": (1, _PAIR_WIDTH),
    }


def log_odds(weights: Weights, inputs: Channels, q: Floats, locked: Floats) -> Floats:
    """Of each entry being wrong."""
    arrays = q.__array_namespace__()
    sizes = q.sum(axis=-1, keepdims=True)
    same_rows = q @ q.mT + (1 - q) @ (1 - q).mT == q.shape[-1]
    expert = arrays.broadcast_arrays(
        *(2 * q - 1, 2 * locked, arrays.log(sizes), (sizes == 1).astype(q.dtype)),
        2 * arrays.log(sizes / sizes.mean(axis=-2, keepdims=True)),
        arrays.log((q.sum(axis=-2, keepdims=True) - q + 0.5) / (0.3 * q.shape[-2])),
        arrays.log(same_rows.astype(q.dtype).sum(axis=-1, keepdims=True)) - 1,
        *arrays.log(arrays.asarray([q.shape[-2] / 25, q.shape[-1] / 5], dtype=q.dtype)),
    )
    entries = _mix(weights["expert"], *(channel[None] for channel in expert))
    entries += _mix(weights["items"], inputs.items)[..., None]
    pairs = _mix(weights["pairs"], inputs.pairs)
    for turn in map(str, range(_N_ROUNDS)):
        own = {name.removesuffix(turn): matrix for name, matrix in weights.items()}
        entries, pairs = _confer(own, entries, pairs, q, inputs)
    ones, zeros = _believe(weights, _normalised(entries), pairs, q)
    return (1 - 2 * q) * arrays.log((ones + 1e-6) / (zeros + 1e-6))


def _believe(weights: Weights, state: Floats, pairs: Floats, q: Floats) -> tuple[Floats, Floats]:
    """The probabilities of a 1 and of a 0.

    A row is judged as a whole: it is the expert's with some entries flipped, or another item's.
    """
    arrays = state.__array_namespace__()
    wrong, pull, stay = _mix(weights["belief_out"], state)
    log_odds = 12 * arrays.tanh((1 - 2 * q) * (3 * wrong - 2) / 12)
    ones, zeros = 1 / (1 + arrays.exp(-log_odds)), 1 / (1 + arrays.exp(log_odds))
    own, scores = arrays.eye(q.shape[-2], dtype=q.dtype), 3 * pull @ ones.mT
    scores += _mix(weights["copy_out"], pairs)[0] - arrays.log(len(own))
    choice = _softmax((1 - own) * scores + own * (3 * stay.mean(axis=-1, keepdims=True) + 3))
    return choice @ ones, choice @ zeros


def _confer(
    weights: Weights, entries: Floats, pairs: Floats, q: Floats, inputs: Channels
) -> tuple[Floats, Floats]:
    """One round of attention, which updates the state of every entry and of every pair of items.

    An entry attends to the same attribute's entries of similar items, and to its own item's entries
    of related attributes. It also reads summaries of its row, its column and the whole matrix.
    """
    arrays = entries.__array_namespace__()
    n_items, n_attributes = entries.shape[-2:]
    state = _normalised(entries)
    keys = _mix(weights["keys"], state).reshape(5, _N_HEADS, *state.shape[1:])
    by_entry, by_row = _regress(_believe(weights, state, pairs, q)[0], *inputs.pairs[:2])

    # The state of a pair of items takes in how far their two rows explain their correlation.
    overlap = keys[0] @ keys[1].mT / n_attributes**0.5
    learned = _mix(weights["pair_in"], pairs, overlap, by_row[None]).clip(0)
    pairs = pairs + _mix(weights["pair_out"], learned)
    attention = arrays.exp(4 * arrays.tanh(_mix(weights["attention"], pairs) / 4))
    attention *= 1 - arrays.eye(n_items, dtype=state.dtype)
    attention /= attention.sum(axis=-1, keepdims=True) + 1
    messages = _centred(_mix(weights["message"], state))
    from_items = 3 * attention @ messages.reshape(-1, *keys.shape[1:])

    ties = _centred(keys[2]).mT @ _centred(keys[3]) / n_items
    from_attributes = keys[4] @ (ties * (1 - arrays.eye(n_attributes, dtype=state.dtype)))

    from_items = from_items.reshape(messages.shape)
    heard = _mix(weights["entry"], state, from_items, from_attributes, by_entry)
    heard += _mix(weights["row"], state.sum(axis=-1, keepdims=True) / n_attributes**0.5)
    columns = state.mean(axis=-2, keepdims=True)
    matrix = _mix(weights["matrix"], columns.mean(axis=-1, keepdims=True))
    heard += _mix(weights["column"], columns) + matrix
    return entries + _mix(weights["entry_out"], heard.clip(0)), pairs


def _regress(rows: Floats, residuals: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Explain the residual correlations by correlated skills, R ≈ C Φ Cᵀ, with C from `rows`.

    Gives evidence on each entry, and the gain in fit if an item took another item's row.
    """
    arrays = rows.__array_namespace__()
    n_attributes = rows.shape[-1]
    skills = _centred(rows / (rows.sum(axis=-1, keepdims=True) + 0.1) ** 0.75)
    ridge, weighted = 0.5 * arrays.eye(n_attributes, dtype=rows.dtype), precision * residuals
    scoring = skills @ arrays.linalg.inv(skills.mT @ skills + ridge)
    slopes = skills @ (scoring.mT @ weighted @ scoring)
    fitted = slopes @ skills.mT
    weight = 1 / ((weighted * residuals).mean(axis=(-2, -1), keepdims=True) + 1e-6)

    fits = weight * (weighted @ fitted - precision @ fitted**2 / 2)
    gains = fits - weight * (fitted * (weighted - precision * fitted / 2)).sum(-1, keepdims=True)
    rest = rows.sum(axis=-2, keepdims=True) - rows
    gradient = weight * ((weighted - precision * fitted) @ slopes)
    information = weight * (precision @ slopes**2)
    by_entry = [
        *(2 * rows - 1, arrays.asinh(2 * (rest - rest.mean(axis=-1, keepdims=True)))),
        3 * (_softmax(fits) @ rows - rows),
        arrays.asinh(gradient / (information + 1) ** 0.5),
        arrays.asinh(3 * gradient / (information + 1)),
        arrays.log(information + 0.3),
        arrays.asinh(weighted @ skills * (weight / (precision @ skills**2 + 0.5)) ** 0.5),
        arrays.asinh(2 * weight**0.5 * (weighted @ scoring)),
    ]
    return arrays.stack(by_entry), arrays.asinh(gains)


def _mix(matrix: Floats, *parts: Floats) -> Floats:
    """A linear map of the channels of all the parts."""
    channels = parts[0].__array_namespace__().concat(parts)
    mixed = matrix[:, :-1] @ channels.reshape(len(channels), -1) + matrix[:, -1:]
    return mixed.reshape(-1, *channels.shape[1:])


def _softmax(scores: Floats) -> Floats:
    powers = scores.__array_namespace__().exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def _normalised(entries: Floats) -> Floats:
    return entries * ((entries**2).mean(axis=0) + 1e-3) ** -0.5


def _centred(entries: Floats) -> Floats:
    return entries - entries.mean(axis=-2, keepdims=True)
