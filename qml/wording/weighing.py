"""The posterior over each item's row. The test itself teaches how far to trust its wording.

With f(r) the frequency of row r among the other items, and s the scores of an item's text,

    L(r) = exp(w · s(r)) / Σ f(r') exp(w · s(r'))

is the Bayes factor of that text for r. Beforehand the written row is right, unless the item was
misfiled under another item's row. The weights w and the rate of misfiling maximise the marginal
likelihood Σ prior(r) L(r), which is 1 for weights of 0. The constants are from the study
wording.planted.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logit

from qml.arrays import Booleans, Floats, Integers

_LEAST_EVIDENCE = 7.0
_OWN_COUNT = 0.2  # what an item adds to the frequency of its own row, which may have no other
# A misfiled item has another item's row, so a row that stands only once is less suspect.
_UNIQUE_ROW = 0.3
_RATE = logit(0.05), 1.2  # the mean and standard deviation of the log-odds of misfiling, a priori
_RATE_BOUNDS = logit(1e-4), logit(0.2)  # beyond that, weak wording would pass for a careless expert
_WEIGHTS, _WEIGHT_SPREAD = 1.2, 1.0  # their expected sum, and each one's standard deviation


class Weighing(NamedTuple):
    posterior: Floats
    """By item and candidate row."""
    weights: Floats
    evidence: float
    """The log Bayes factor for wording that predicts the rows, against wording that does not."""


class CandidateRows:
    """The rows that an item may need: those that the expert wrote, and any `others`.

    Attributes
    ----------
    rows : int array of shape (n_candidates, n_attributes)
    written : int array of shape (n_items,)
        The index of each item's written row; `is_written` is the same as item × candidate.
    counts : array of shape (n_items, n_candidates)
        How many of the other items have each row.
    frequencies : array like `counts`
    misfiled : array like `counts`
        The prior odds of each row against the written one, if the odds of misfiling were 1.
    """

    def __init__(self, expert: Integers, others: Integers | None = None) -> None:
        rows = expert if others is None else np.vstack([expert, others])
        self.rows, indices = np.unique(rows.astype(np.int64), axis=0, return_inverse=True)
        self.written = indices[: len(expert)]
        self.is_written = self.written[:, None] == np.arange(len(self.rows))
        self.counts = self.is_written.sum(axis=0, dtype=np.float32) - self.is_written
        counts = self.counts + np.float32(_OWN_COUNT) * self.is_written
        self.frequencies = counts / counts.sum(axis=1, keepdims=True)
        self.misfiled = self.frequencies * ~self.is_written
        self.misfiled[self.counts[self.is_written] == 0] *= _UNIQUE_ROW


def bayes_factors(scores: Floats, weights: Floats, frequencies: Floats) -> Floats:
    """L(r), by text and candidate row."""
    logs = np.tensordot(weights.astype(scores.dtype), scores, 1).astype(float)
    factors = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-100))
    return factors / (factors * frequencies).sum(axis=1, keepdims=True)


def weigh(scores: Floats, candidates: CandidateRows) -> Weighing:
    """Fit the weights and the rate of misfiling to the written rows."""
    means, spreads = np.transpose(
        [_RATE, *[(_WEIGHTS / len(scores), _WEIGHT_SPREAD)] * len(scores)]
    )
    frequencies, misfiled = candidates.frequencies, candidates.misfiled
    belief = candidates.is_written

    def loss(parameters: Floats) -> tuple[float, Floats]:
        factors = bayes_factors(scores, parameters[1:], frequencies)
        posterior, evidence, by_rate = _update(belief, misfiled, parameters[0], factors)
        by_weight = np.tensordot(scores, (posterior - factors * frequencies).astype(scores.dtype))
        z = (parameters - means) / spreads
        gradient = z / spreads - np.append(by_rate, by_weight)
        return (z @ z / 2 - evidence) / len(belief), gradient / len(belief)

    # Leaving an item out turns useless scores against its own row. A negative weight, or an expert
    # who is mostly wrong, would make evidence of that.
    bounds = [_RATE_BOUNDS, *[(0, None)] * len(scores)]
    log_odds, weights = np.split(minimize(loss, means, jac=True, bounds=bounds, tol=1e-6).x, [1])
    factors = bayes_factors(scores, weights, frequencies)
    posterior, evidence, _ = _update(belief, misfiled, log_odds[0], factors)
    return Weighing(posterior, weights, evidence)


def reweigh(factors: Floats, belief: Floats, misfiled: Floats) -> Floats:
    """The posterior from another `belief` in each row, with the rate of misfiling fitted anew."""

    def loss(log_odds: float) -> float:
        z = (log_odds - _RATE[0]) / _RATE[1]
        return z**2 / 2 - _update(belief, misfiled, log_odds, factors)[1]

    log_odds = minimize_scalar(loss, bounds=_RATE_BOUNDS, options={"xatol": 1e-3}).x
    return _update(belief, misfiled, log_odds, factors)[0]


def _update(
    belief: Floats, misfiled: Floats, log_odds: float, factors: Floats
) -> tuple[Floats, float, float]:
    """The posterior, the log marginal likelihood, and its slope in the log-odds of misfiling."""
    extra = np.exp(log_odds) * misfiled
    joint, added = (belief + extra) * factors, extra.sum(axis=1)
    sums = joint.sum(axis=1)
    slope = ((extra * factors).sum(axis=1) / sums - added / (1 + added)).sum()
    return joint / sums[:, None], float(np.log(sums / (1 + added)).sum()), slope


def is_informative(evidence: float, n_items: int) -> bool:
    """Whether the evidence is beyond that of shuffled texts, and BIC's price of four weights."""
    return bool(evidence >= max(_LEAST_EVIDENCE, 2 * np.log(n_items)))


def likeliest_tags(probabilities: Floats) -> Booleans:
    """The entries that are more likely 1 than 0, and in any case each item's likeliest."""
    tags = probabilities > 0.5
    tags[np.arange(len(tags)), probabilities.argmax(axis=1)] = True
    return tags


def decide(expert: Integers, probabilities: Floats) -> Integers:
    """The `likeliest_tags`, except that no attribute loses all of its items."""
    revised = likeliest_tags(probabilities).astype(np.int8)
    while (is_bare := expert.any(axis=0) & ~revised.any(axis=0)).any():
        restored = expert[:, is_bare].any(axis=1)
        revised[restored] = expert[restored]
    return revised


def siding_with(revised: Integers, probabilities: Floats) -> Floats:
    """Where the choice of a whole row overrules an entry's own odds, it is a toss-up."""
    return np.where(revised, probabilities.clip(0.5 + 1e-6, 1), probabilities.clip(0, 0.5 - 1e-6))
