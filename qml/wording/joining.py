"""The evidence of the answers and of the wording, joined under one rate of error.

What the answers say of an item's entries becomes a belief about its whole row, which the wording's
Bayes factors then update. The answers to most achievement tests cannot see a misfiled item, so the
rate of misfiling is fitted to both sources. An item's share of it grows with the answers' doubt,
though only as the square root, since real items also lean towards attributes that are not theirs.

The wording's weights are learned from the written rows alone. The answers' own proposals would
reward it for agreeing with them, and the two would no longer be separate evidence. Nor are they
where the answers show the attributes plainly: those already reflect what the items are about, so
the wording then counts less.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from qml.arrays import Booleans, Floats, Integers
from qml.wording.likeness import Wording
from qml.wording.scores import score_rows
from qml.wording.weighing import (
    CandidateRows,
    bayes_factors,
    decide,
    is_informative,
    reweigh,
    siding_with,
    weigh,
)

_SUREST = 1e-4

_SPEAKS = 0.1  # a source speaks against an entry if it gives it this probability of being wrong
_ADDS = np.log(2)  # and the wording only if it doubles the odds that the answers gave
# The study wording.planted set these.
_UNSEEN_COUNT = 0.3  # for a row that no other item has
_PLAIN_EFFECTS, _LEAST_POWER = (0.2, 0.3), 0.25  # between these effects, the power of L falls


class Joined(NamedTuple):
    """A revision from both sources. Each part is item × attribute."""

    q: Integers
    probabilities: Floats
    """That each entry is 1."""
    sources: np.ndarray
    """Which speaks against the expert's entry: "answers", "wording", "both" or ""."""


def join_evidence(
    wording: Wording, expert: Integers, probabilities: Floats, locked: Booleans, effect: float = 0
) -> Joined | None:
    """Add the wording to the answers' `probabilities` that each entry is 1.

    `effect` is that of `q_matrix_signal`. The result is None if the wording predicts the rows no
    better than chance.
    """
    errors = np.where(locked, 0, np.abs(probabilities - expert)).clip(_SUREST, 1 - _SUREST)
    doubts = errors.max(axis=1, keepdims=True)
    candidates = CandidateRows(expert, _proposed_rows(expert, errors))
    rows = candidates.rows
    scores = score_rows(wording, rows, candidates.written)
    weighing = weigh(scores, candidates)
    n_items = len(wording.has_text)  # an item counts once, however many steps it has
    if not is_informative(weighing.evidence * n_items / len(expert), n_items):
        return None
    is_allowed = _differences(expert, rows, locked) == 0
    belief = _belief_in_rows(candidates, expert, errors, is_allowed)
    shares = np.sqrt(doubts) / np.sqrt(doubts).mean() * (1 - doubts)
    power = np.interp(effect, _PLAIN_EFFECTS, [1, _LEAST_POWER])
    factors = bayes_factors(scores, power * weighing.weights, candidates.frequencies)
    posterior = reweigh(factors, belief, candidates.misfiled * is_allowed * shares)
    has_text = wording.has_text[wording.owners, None]
    joined = np.where(locked, expert, np.where(has_text, posterior @ rows, probabilities))
    revised = decide(expert, joined)
    joined = siding_with(revised, joined)
    return Joined(revised, joined, _sources(errors, np.abs(joined - expert)))


def _proposed_rows(expert: Integers, errors: Floats) -> Integers:
    """For each entry that the answers doubt, its row with it and all likelier errors undone."""
    items, attributes = np.nonzero(errors >= _SPEAKS)
    rows = expert[items] ^ (errors[items] >= errors[items, attributes, None])
    return rows[rows.any(axis=1)]


def _differences(expert: Integers, rows: Integers, weights: Floats) -> Floats:
    """The total weight of the entries in which each row differs from each item's written one."""
    weights = weights.astype(float)
    return (weights * expert) @ (1 - rows.T) + (weights * (1 - expert)) @ rows.T


def _belief_in_rows(
    candidates: CandidateRows, expert: Integers, errors: Floats, is_allowed: Booleans
) -> Floats:
    """The answers' probability of each row (item × candidate).

    A row is as doubtful as its most doubtful entry. If it is wrong, its entries are taken to be
    wrong independently, and rows that other items have are the likelier.
    """
    doubts = errors.max(axis=1, keepdims=True)
    log_odds = logit((errors / doubts).clip(1e-3, 0.95))
    logs = _differences(expert, candidates.rows, log_odds)
    logs += np.log(candidates.counts + _UNSEEN_COUNT)
    is_rival = is_allowed & ~candidates.is_written
    rivals = doubts * is_rival * softmax(np.where(is_rival, logs, -1e9), axis=1)
    return rivals + candidates.is_written * (1 - rivals.sum(axis=1, keepdims=True))


def _sources(by_answers: Floats, by_both: Floats) -> np.ndarray:
    """From each entry's probability of being wrong, before and after the wording."""
    gains = logit(by_both.clip(_SUREST, 1 - _SUREST)) - logit(by_answers)
    answers, wording = by_answers >= _SPEAKS, (by_both >= _SPEAKS) & (gains >= _ADDS)
    return np.array(["", "answers", "wording", "both"], dtype=object)[answers + 2 * wording]
