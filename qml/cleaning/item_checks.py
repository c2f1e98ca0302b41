"""The checks of items, and of the size of the sample."""

from math import comb

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.data.log import Log
from qml.data.names import counted, listing, shown
from qml.data.response_data import ResponseData
from qml.data.unreached import find_zero_runs
from qml.errors import InputError

# Rules of thumb for three to eight attributes; the ends are extended.
_FEWEST_PERSONS = {1: 100, 2: 100, 3: 200, 4: 400, 5: 700, 6: 1200, 7: 2000, 8: 3500}
_MANY_CONSTANT = 0.2
_SAMPLE_CELLS = 2_000_000
_STRAY_SHARE, _FEWEST_FOR_STRAYS = 0.01, 30  # of an item's answers
# Two sound items of one skill agree as if they correlated this much, at most.
_HONEST_CORRELATION = 0.65
_FALSE_ALARMS = 0.05  # the chance of calling any two sound items of a test identical
STRAY_SCORES = "stray scores"
_RECODE = "Check the declared codes and the answer key, and any recoding done beforehand."


def constant_items(scores: Integers, items: pd.Index, log: Log) -> Booleans:
    """Which items have no two different scores, and so say nothing about anyone."""
    highest = scores.max(axis=0)
    if isinstance(scores, AnswerLog):
        lowest = np.where(scores.count(axis=0, score=0), 0, highest.clip(max=1))
    else:
        lowest = scores.view(np.uint8).min(axis=0)  # unsigned, MISSING is the largest value
    constant = (highest == lowest) | (highest == MISSING)
    if constant.all():
        raise InputError(
            f"Every item is constant among the persons left to fit (n_samples={len(scores):,}). "
            f"{_RECODE} "
            "To score a few new persons, use a fitted model, which needs no cleaning."
        )
    reasons = [
        "Nobody answered it." if score == MISSING else f"Everyone who answered scored {score}."
        for score in highest[constant]
    ]
    remedy = "Check the item and its key."
    log.add("constant items", "item", items[constant], "set aside", reasons, remedy)
    if constant.sum() > max(2, _MANY_CONSTANT * len(items)):
        reason = (
            f"{constant.sum()} of {len(items)} items are constant, which points to a bad recode."
        )
        log.remark("constant items", "warning", reason, _RECODE)
    return constant


def stray_scores(data: ResponseData, log: Log) -> None:
    """Log a score that hardly anybody has, two or more of the item's steps above its others."""
    points = data.category_points()
    for item in np.flatnonzero(data.scores.max(axis=0) > 1):
        scores = data.scores[:, item]
        seen, counts = np.unique(scores[scores != MISSING], return_counts=True)
        steps, from_top = np.diff(points[item, seen]), counts[::-1].cumsum()[::-1]
        is_far = steps[1:] >= 2 * np.maximum.accumulate(steps)[:-1]
        is_stray = is_far & (from_top[2:] <= max(1, _STRAY_SHARE * counts.sum()))
        if is_stray.any() and counts.sum() >= _FEWEST_FOR_STRAYS:
            usual = seen[is_stray.argmax() + 1]
            cells = (
                f"{points[item, scores[row]]:g} for person {shown(data.index[row])} (row {row + 1})"
                for row in np.flatnonzero(scores > usual)
            )
            reason = (
                f"It holds {listing(cells, 4, quote=False)}, and nobody else has more than "
                f"{points[item, usual]:g}."
            )
            remedy = "If that is a slip, correct the cell: it counts as the item's full marks."
            log.add(STRAY_SCORES, "item", [data.items[item]], "warning", reason, remedy)


def suspect_items(scores: Integers, items: pd.Index, log: Log) -> None:
    """Log reverse-keyed and duplicated items. They stay in: only their author can decide."""
    sample = scores
    if len(scores) > (size := max(_SAMPLE_CELLS // len(items), 2000)):
        sample = scores[np.random.default_rng(0).choice(len(scores), size, replace=False)]
    observed = (sample != MISSING).astype(np.float64)
    values = sample * observed
    correlations, counts = _item_rest_correlations(values, observed)
    reverse = correlations * np.sqrt(counts) < -2
    log.add(
        "reverse-keyed items",
        "item",
        items[reverse],
        "warning",
        [
            f"It correlates {value:.2f} with the rest of the test, so it may be reverse-keyed."
            for value in correlations[reverse]
        ],
        "Check its key; if 0 and 1 are swapped, swap them back.",
    )
    twins = _identical_items(scores, values, observed)
    log.add(
        "duplicated items",
        "item",
        items[list(twins)],
        "warning",
        [f"Its answers are identical to those of {shown(items[twin])}." for twin in twins.values()],
        "If it is a duplicate, remove it from the Q-matrix: its evidence counts twice.",
    )


def trailing_zeros(scores: Integers, q: Integers, log: Log) -> None:
    """Log runs of zeros at the end of the test that look like items not reached."""
    length, share = find_zero_runs(scores, q)
    if length:
        log.remark(
            "last items",
            "warning",
            f"{share:.0%} of persons end in {length} or more zeros, many of them after doing well, "
            "so items that were not reached may have been scored 0.",
            f"To treat such runs as not reached, pass --trailing-zeros {length} (trailing_zeros=).",
        )


def sample_size(n_persons: int, n_attributes: int, log: Log) -> None:
    """Log a sample that is small for the number of attributes."""
    needed = _FEWEST_PERSONS[min(n_attributes, max(_FEWEST_PERSONS))]
    if n_persons < needed:
        log.remark(
            "sample size",
            "warning",
            f"A sample of {n_persons:,} persons is small for {counted(n_attributes, 'attribute')}; "
            f"the rule of thumb is at least {needed:,}.",
            "Test more persons, or use fewer skills.",
        )


def _item_rest_correlations(values: Floats, observed: Floats) -> tuple[Floats, Floats]:
    counts = np.maximum(observed.sum(axis=0), 1)
    # Centring each item first keeps an easy booklet from looking like a strong person.
    own = (values - values.sum(axis=0) / counts) * observed
    others = np.maximum(observed.sum(axis=1, keepdims=True) - 1, 1)
    rest = (own.sum(axis=1, keepdims=True) - own) / others * observed
    rest = (rest - rest.sum(axis=0) / counts) * observed
    spread = np.sqrt((own**2).sum(axis=0) * (rest**2).sum(axis=0))
    return (own * rest).sum(axis=0) / np.maximum(spread, 1e-12), counts


def _identical_items(scores: Integers, values: Floats, observed: Floats) -> dict[int, int]:
    """Each item that repeats an earlier one wherever both were answered, and that earlier one."""
    squares = (values**2).T @ observed
    distances = squares + squares.T - 2 * values.T @ values
    same = np.nonzero(np.tril(distances == 0, -1))
    overlap = (observed.T @ observed)[same]
    right = ((values > 0).T @ observed)[same] / np.maximum(overlap, 1)
    agreement = 1 - 2 * right * (1 - right) * (1 - _HONEST_CORRELATION)
    # Among many pairs, some agree on their few shared persons by chance.
    by_chance = agreement**overlap * comb(scores.shape[1], 2)
    twins: dict[int, int] = {}
    for later, earlier in np.transpose(same)[by_chance < _FALSE_ALARMS].tolist():
        if later not in twins:
            pair = scores[:, [later, earlier]]
            if ((pair[:, 0] == pair[:, 1]) | (pair == MISSING).any(axis=1)).all():
                twins[later] = earlier
    return twins
