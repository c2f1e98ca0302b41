"""Telling items not reached from items skipped, by the pattern of missing responses alone.

Tables here are person × item, with columns in test order. Those missing by `design` are ignored.
"""

import numpy as np

from qml.arrays import Booleans, Floats, Integers

_UNLIKELY, _RARE = 1e-3, 1e-4  # probabilities that skipping leaves a person's last run
_FEW, _MANY = 0.002, 0.01  # shares of persons with an unlikely run
_RUNS_PER_BROKEN_RUN = 1.5
_SHORTEST_RUN, _LONGEST_RUN, _MANY_ZERO_RUNS = 4, 50, 0.05
_SAMPLE_ROWS = 5000
_PRIOR_ANSWERS = 4  # the weight of everyone's skipping rate in a person's own


def find_pace(observed: Booleans, design: Booleans) -> tuple[float, float]:
    """Everyone's rate of skipping, and the probability below which a last run is not reached.

    If time plainly ran out for many, every last run counts; if for a few, an unlikely one does.
    Otherwise it takes one that skipping would hardly leave anywhere in the sample.
    """
    runs = _last_runs(observed, design)
    before, skips = _before_runs(observed, design | runs)
    rate = float((skips.sum() + 0.5) / (before.sum() + 1))
    if not runs.any():
        return rate, _RARE / len(observed)
    is_long = _run_probabilities(observed, design, rate) < _UNLIKELY
    # A hard topic at the end leaves long runs too, but about as many that one answer breaks.
    last = np.arange(observed.shape[1]) == stopping_points(observed)[:, None] - 1
    is_broken = ~is_long & (_run_probabilities(observed & ~last, design | last, rate) < _UNLIKELY)
    n_unfinished = is_long.sum() - _RUNS_PER_BROKEN_RUN * is_broken.sum()
    if n_unfinished > 2 + _MANY * len(observed):
        return rate, 1.0
    return rate, _UNLIKELY if n_unfinished > 2 + _FEW * len(observed) else _RARE / len(observed)


def not_reached(observed: Booleans, design: Booleans, pace: tuple[float, float]) -> Booleans:
    """The items that were not reached. Given the `pace`, no person's result depends on others."""
    (rate, cutoff), runs = pace, _last_runs(observed, design)
    if not runs.any():
        return runs
    return runs & (_run_probabilities(observed, design, rate) < cutoff)[:, None]


def find_zero_runs(scores: Integers, q: Integers) -> tuple[int, float]:
    """The length of a last run of zeros that wrong answers cannot explain, and who share it.

    A program may have written 0 for each item that was not reached. Hard last items also leave
    runs, but among able persons about as many that one right answer breaks. Else (0, 0).
    """
    scores = scores[:: max(len(scores) // _SAMPLE_ROWS, 1)]
    n_right = (scores > 0).cumsum(axis=1)
    n_zeros = (scores == 0)[:, ::-1].cumsum(axis=1)
    best, found = 0.0, (0, 0.0)
    for length in range(_SHORTEST_RUN, min(scores.shape[1] // 2, _LONGEST_RUN) + 1):
        if not q[:-length].any(axis=0).all():  # a topic of its own, which some have not learned
            break
        earlier = n_right[:, -length - 1]
        is_able, zeros = earlier >= max(np.median(earlier), 1), n_zeros[:, length - 1]
        whole, broken = ((is_able & (zeros == count)).sum() for count in (length, length - 1))
        excess = whole - broken
        if excess > max(best, 5 + _MANY_ZERO_RUNS * is_able.sum()):
            best, found = excess, (length, float((zeros == length).mean()))
    return found


def zero_runs(scores: Integers, length: int) -> Booleans:
    """The cells in a last run of at least `length` zeros. One who scores nothing has none."""
    runs = _last_runs(scores > 0, scores != 0)
    return runs & (runs.sum(axis=1) >= length)[:, None]


def stopping_points(observed: Booleans) -> Integers:
    """The column after each person's last answer; past the end for a person with none."""
    return observed.shape[1] - observed[:, ::-1].argmax(axis=1)


def _last_runs(observed: Booleans, design: Booleans) -> Booleans:
    return ~design & (np.arange(observed.shape[1]) >= stopping_points(observed)[:, None])


def _before_runs(observed: Booleans, unseen: Booleans) -> tuple[Integers, Integers]:
    """How many items each person saw before their last answer, and how many they skipped."""
    answers = observed.sum(axis=1)
    skips = (~observed & ~unseen).sum(axis=1) * (answers > 0)
    return np.maximum(answers - 1, 0) + skips, skips


def _run_probabilities(observed: Booleans, design: Booleans, rate: float) -> Floats:
    """The beta-binomial probability of skipping one's whole last run, given earlier skips."""
    runs = _last_runs(observed, design)
    before, skips = _before_runs(observed, design | runs)
    lengths, probabilities = runs.sum(axis=1), np.ones(len(runs))
    for step in range(lengths.max()):
        going = np.flatnonzero(lengths > step)
        skipped, seen = skips[going] + step, before[going] + step
        probabilities[going] *= (skipped + _PRIOR_ANSWERS * rate) / (seen + _PRIOR_ANSWERS)
    return probabilities
