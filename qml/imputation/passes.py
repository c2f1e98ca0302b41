"""The passes of threshold imputation: fill the cells that the forests are sure of, and repeat."""

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.forests.forest import Forest
from qml.imputation.miss_forest import Grower, missing_probabilities
from qml.parallel import side_by_side

_BLOCK_CELLS = 2**21


def decide(
    scores: Integers, probabilities: Floats, fillable: Booleans, threshold: Floats
) -> Integers:
    """Fill with 0 at a probability of .5 or less, and otherwise with 1 from `threshold` up."""
    sure = fillable & (scores == MISSING) & ((probabilities <= 0.5) | (probabilities >= threshold))
    return np.where(sure, probabilities > 0.5, scores)


def fill(
    scores: Integers,
    fillable: Booleans,
    thresholds: Floats,
    means: Floats,
    passes: list[list[Forest]],
    n_jobs: int | None = None,
) -> Integers:
    """The scores after all passes at each threshold, of shape (n_thresholds, n_persons, n_items).

    `passes` holds the items' forests for each pass, and the last serve until nothing changes. A
    person's row is the same at most thresholds, and is then put to the forests only once.
    """
    filled = np.empty((len(thresholds), *scores.shape), dtype=np.int8)
    size = max(1, _BLOCK_CELLS // (len(thresholds) * scores.shape[1]))

    def fill_block(first: int) -> None:
        block = slice(first, first + size)
        rows, allowed = (np.tile(part[block], (len(thresholds), 1)) for part in (scores, fillable))
        bars = np.repeat(thresholds.astype(np.float32), len(scores[block]))[:, None]
        going, number = np.arange(len(rows)), 0
        while len(going := going[(allowed[going] & (rows[going] == MISSING)).any(axis=1)]):
            before, forests = rows[going], passes[min(number, len(passes) - 1)]
            probabilities = missing_probabilities(before, means, forests)
            rows[going] = after = decide(before, probabilities, allowed[going], bars[going])
            number += 1
            if number >= len(passes):
                going = going[(after != before).any(axis=1)]
        filled[:, block] = rows.reshape(len(thresholds), -1, scores.shape[1])

    side_by_side(fill_block, range(0, len(scores), size), n_jobs, "Filling")
    return filled


def refit_passes(
    scores: Integers,
    fillable: Booleans,
    threshold: float,
    means: Floats,
    first: list[Forest],
    grower: Grower,
    generator: np.random.Generator,
) -> list[list[Forest]]:
    """The forests of each pass when, as published, each learns from the cells filled so far."""
    passes = [first]
    while True:
        before, probabilities = scores, missing_probabilities(scores, means, passes[-1])
        scores = decide(before, probabilities, fillable, np.array(threshold, np.float32))
        if (scores == before).all() or not (fillable & (scores == MISSING)).any():
            return passes
        passes.append(grower.grow(scores, means, generator))
