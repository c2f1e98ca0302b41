"""When the default method holds back: two ways in which a right entry of a real test looks wrong.

The forests learned from tests whose items follow their attributes, and whose experts err often.
Published tests have few errors, and fool the forests otherwise:

- *Leaning.* Where the attributes explain little of the items' correlations, an item that leans
  slightly towards another attribute looks misfiled. The sign is a proposed swap, in a test that no
  diagnosis model fits, so that the two posteriors disagree.
- *No trace.* An attribute that the answers do not show is free to explain whatever else they hold.
  The sign is doubt that is spread thinly over many entries, and settles on few.

For each item, a sign has a strength x from 0 to 1. The probabilities of an error in its row are
multiplied by exp(−b·x), all alike, so that the two halves of a swap stay together.
``training/train_restraint.py`` learns the two weights b from simulated tests.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from qml.arrays import Floats, Integers
from qml.revision.evidence import FEATURE_NAMES
from qml.simulation.resources import shipped_folder

# The shapes of the signs were chosen in the study revision.planted.
_CLEAR_EFFECT = 0.3  # from this effect of `q_matrix_signal` on, leaning misleads no longer
_FAINT_SIGNAL, _SIGNAL_SCALE = 1.5, 0.5  # in standard deviations


def warning_signs(features: Floats, q: Integers, errors: Floats) -> Floats:
    """The signs of leaning and of no trace (item, 1, sign), given the forests' `errors`."""
    effect, disagreement = features[0, list(map(FEATURE_NAMES.index, ["signal_effect", "gap"]))]
    signal = features[:, FEATURE_NAMES.index("attribute_signal")].reshape(q.shape)
    dropped, added = ((errors * side).max(axis=1, keepdims=True) for side in (q, 1 - q))
    swap = np.minimum(dropped, added) / np.maximum(dropped, added)
    leaning = np.clip(1 - effect / _CLEAR_EFFECT, 0, 1) * disagreement**2 * swap
    spread = np.average(1 - errors, weights=errors)
    doubted_signal = np.average(signal, axis=1, weights=errors, keepdims=True)
    no_trace = expit((_FAINT_SIGNAL - doubted_signal) / _SIGNAL_SCALE) * spread**2
    return np.stack([leaning, no_trace], axis=-1)


def restrain(features: Floats, q: Integers, errors: Floats) -> Floats:
    """The probability that each entry is wrong, and does not only look so."""
    return errors * np.exp(-warning_signs(features, q, errors) @ _weights())


def weights_path() -> Path:
    return shipped_folder("trained_models") / "restraint.json"


@cache
def _weights() -> list[float]:
    return json.loads(weights_path().read_text(encoding="utf-8"))["weights"]
