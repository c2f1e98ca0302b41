"""Which answers go missing: the mechanisms of You et al. (2023), and booklets."""

import numpy as np
import scipy

from qml.arrays import Booleans, Floats, Integers

MECHANISMS = ("mcar", "mar", "mnar", "mixed", "booklets")

COMPLETE_SHARE = 0.2
# The weaker a person, the more they skip: multiples of the rate, by percentile of the score.
_PERCENTILES = np.array([0.05, 0.15, 0.30, 0.70, 0.85, 0.95])
_MULTIPLIERS = np.array([1.50, 1.35, 1.15, 1.00, 0.85, 0.65, 0.50])
_N_BLOCKS = 6


def draw_gaps(
    answers: Integers,
    probabilities: Floats,
    mechanism: str,
    rate: float,
    generator: np.random.Generator,
) -> Booleans:
    """Which `answers` (person × item) to delete, given their `probabilities` of being right.

    Except with booklets, a random fifth of the persons stay complete; `rate` is that of the rest.
    """
    n_persons, n_items = answers.shape
    if mechanism == "booklets":
        return draw_booklets(n_persons, n_items, rate, generator)
    rates = np.full(answers.shape, rate)
    if mechanism in ("mar", "mixed"):
        # Under MAR, the score leaves out the very answer that may be deleted.
        scores = answers.sum(axis=1, keepdims=True) - (answers if mechanism == "mar" else 0)
        ranks = scipy.stats.rankdata(scores + generator.random((n_persons, 1)), axis=0) / n_persons
        rates *= _MULTIPLIERS[np.searchsorted(_PERCENTILES, ranks)]
    draws = generator.random(answers.shape)
    if mechanism in ("mcar", "mar"):
        gaps = draws < rates
    else:
        gaps = scipy.stats.rankdata(probabilities - draws, axis=1) <= np.round(rates * n_items)
    gaps[generator.permutation(n_persons)[: round(COMPLETE_SHARE * n_persons)]] = False
    return gaps


def draw_booklets(
    n_persons: int, n_items: int, rate: float, generator: np.random.Generator
) -> Booleans:
    """Items fall into six blocks, and each booklet leaves out a run of them near `rate` in size."""
    n_left_out = np.clip(round(rate * _N_BLOCKS), 1, _N_BLOCKS - 2)
    blocks = generator.permutation(n_items) % _N_BLOCKS
    booklets = generator.permutation(n_persons) % _N_BLOCKS
    return (blocks - booklets[:, None]) % _N_BLOCKS < n_left_out
