"""The posterior over each item's q-vector in an item bank, among the rows near the expert's.

Each person's mastery is inferred without the item. Its answers are then regressed on the ideal
response that each candidate row expects, beyond a cubic in the general ability, which any attribute
would otherwise stand in for. The test teaches how steep the right row's slope usually is, how often
its expert errs, and how much chance and misfit make attributes seem to matter that do not.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from qml.arrays import Booleans, Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.models.bank import BankPosterior

_N_FOLDS, _N_ROUNDS, _FEWEST_ANSWERS = 6, 15, 10
# No model fits exactly, so the information in an item's answers levels off at this number of them.
_MOST_ANSWERS = 2000
# Pseudo-counts of items whose row is right, has one too many, lacks one, or has a swap.
_KIND_PRIOR = np.array([27.0, 0.75, 0.75, 1.5])
_SLOPE, _SLOPE_SPREAD, _SLOPE_STRENGTH = 0.5, 0.2, 3
_TAIL = 0.975


class _Rows(NamedTuple):
    """Candidate rows. An item's stand together, with the expert's first."""

    items: Integers
    dropped: Integers
    """The attribute that each row lacks, or -1."""
    added: Integers
    scores: Floats
    """The score function of the slope at zero, by row and shape."""
    information: Floats
    strays: Floats
    """The z of each attribute that the expert did not list."""


def weigh_nearby_rows(
    model: BankPosterior, log: AnswerLog, locked: Booleans
) -> tuple[Integers, Floats, Floats]:
    """The revised Q-matrix, each entry's probability of being wrong, and its log Bayes factor."""
    q, rows = model.q.entries, _candidates(model, log, locked)
    prior, posterior = _weigh(rows)

    def flips(weights: Floats) -> Floats:
        totals = np.zeros((len(q), q.shape[1] + 1))  # the last column takes the -1
        for attributes in rows.dropped, rows.added:
            np.add.at(totals, (rows.items, attributes), weights)
        return totals[:, :-1]

    errors = flips(posterior).clip(0, 1)
    after, before = (logit(at.clip(1e-9, 1 - 1e-9)) for at in (errors, flips(prior)))
    return q ^ flips(1.0 * (posterior > 0.5)).astype(q.dtype), errors, after - before


def _candidates(model: BankPosterior, log: AnswerLog, locked: Booleans) -> _Rows:
    q, by_item, found = model.q.entries, log.cells.tocsc(), {}
    # Items of one attribute go to different folds, so that the others still measure it.
    ranks = np.argsort(np.lexsort([model.q.items.to_numpy(dtype=str), *q.T]))
    for fold in range(min(_N_FOLDS, len(q))):
        hidden = ranks % _N_FOLDS == fold
        mastery, moments, _ = model.beliefs(log.without(hidden), quick=True)
        for item in np.flatnonzero(hidden).tolist():
            answers = slice(*by_item.indptr[[item, item + 1]])
            persons, scores = by_item.indices[answers], by_item.data[answers] - 1.0
            known = scores, mastery[persons], moments[persons, 0]
            found[item] = _rows_of(item, *known, q[item] == 1, ~locked[item])
    return _Rows(*map(np.concatenate, zip(*(found[item] for item in range(len(q))), strict=True)))


def _rows_of(
    item: int, answers: Floats, mastery: Floats, ability: Floats, row: Booleans, free: Booleans
) -> _Rows:
    """The rows that drop one attribute, add one, or do both."""
    basis = np.linalg.qr(np.vander(ability, 4))[0]
    expected = basis @ (basis.T @ answers)
    residuals = (answers - expected) * (len(answers) >= _FEWEST_ANSWERS)
    # A rare outcome has a long tail, so its variance is the larger of the expected and the seen.
    variances = np.maximum(expected * (1 - expected), 0.05)
    inflation = max(1, np.mean(residuals**2 / variances)) * (1 + len(answers) / _MOST_ANSWERS)
    weights = (len(answers) >= _FEWEST_ANSWERS) / (inflation * variances)
    basis = np.linalg.qr(np.vander(ability, 4) * np.sqrt(weights)[:, None])[0]

    def regress(ideal: Floats) -> Floats:
        ideal = ideal * np.sqrt(weights, dtype=np.float32)[:, None]
        ideal -= basis @ (basis.T @ ideal)
        return np.array([residuals * np.sqrt(weights) @ ideal, np.einsum("ij,ij->j", ideal, ideal)])

    added, parts = np.append(-1, np.flatnonzero(~row & free)), []
    for dropped in [-1, *np.flatnonzero(row & free)]:
        kept = mastery[:, row & (np.arange(len(row)) != dropped)]
        options = added if kept.shape[1] else added[1:]
        other, is_more = mastery[:, options], options >= 0
        conjunctive = kept.prod(axis=1)[:, None] * np.where(is_more, other, 1)
        disjunctive = 1 - (1 - kept).prod(axis=1)[:, None] * (1 - is_more * other)
        additive = (kept.sum(axis=1)[:, None] + is_more * other) / (kept.shape[1] + is_more)
        evidence = np.stack(list(map(regress, (conjunctive, disjunctive, additive))), axis=2)
        parts.append((*np.full((2, len(options)), [[item], [dropped]]), options, *evidence))
    scores, information = regress(mastery[:, ~row])
    strays = (scores / np.sqrt(information + 1e-12))[information > 0]
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)), strays=strays)  # type: ignore[misc]


def _weigh(rows: _Rows) -> tuple[Floats, Floats]:
    """Each row's prior and posterior probability, under priors that EM learns."""
    firsts = np.flatnonzero(np.diff(rows.items, prepend=-1))
    kinds = (rows.dropped >= 0) + 2 * (rows.added >= 0)
    alike = np.bincount(4 * rows.items + kinds)[4 * rows.items + kinds]
    # An empirical null (Efron, 2004): nearly all the attributes left out are rightly so.
    overdispersion = max(1, np.quantile(np.append(rows.strays, 0), _TAIL) / ndtri(_TAIL)) ** 2
    scores, information = rows.scores / overdispersion, rows.information / overdispersion
    shares, slope, variance = _KIND_PRIOR, _SLOPE, _SLOPE_SPREAD**2
    for _ in range(_N_ROUNDS):
        prior = shares[kinds] / alike
        prior /= np.add.reduceat(prior, firsts)[rows.items]
        precision = information + 1 / variance
        slopes = (scores + slope / variance) / precision
        logs = (slopes**2 * precision - np.log(precision)) / 2 + np.log(prior)[:, None]
        joint = np.exp(logs - np.maximum.reduceat(logs.max(axis=1), firsts)[rows.items, None])
        joint /= np.add.reduceat(joint.sum(axis=1), firsts)[rows.items, None]
        shares = _KIND_PRIOR + np.bincount(kinds, joint.sum(axis=1), len(_KIND_PRIOR))
        size = len(firsts) + _SLOPE_STRENGTH
        slope = ((joint * slopes).sum() + _SLOPE_STRENGTH * _SLOPE) / size
        squares = (joint * ((slopes - slope) ** 2 + 1 / precision)).sum()
        variance = (squares + _SLOPE_STRENGTH * _SLOPE_SPREAD**2) / size
    return prior, joint.sum(axis=1)
