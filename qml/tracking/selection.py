"""`qml.next_items`: the items that would tell most about the verdicts that are still open.

An answer y is expected to lower the squared error of a verdict m by cov(m, y)² / var(y). That is
exact for an answer that is right or wrong, and needs only draws from the person's posterior.
"""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import make_generator, require_number
from qml.arrays import Booleans, Floats, Integers
from qml.data.names import listing, name_key, name_keys
from qml.errors import InputError
from qml.parallel import one_blas_thread
from qml.tracking.prospects import Prospects, prospects_of

_N_DRAWS, _CELLS_AT_ONCE = 400, 4_000_000


def next_items(
    model: Any,
    X: Any,
    n: int = 1,
    *,
    attributes: Iterable[Any] | None = None,
    pool: Iterable[Any] | None = None,
    sure: float = 0.85,
    randomness: float = 0.0,
    random_state: Any = None,
) -> pd.DataFrame:
    """For each person, the unanswered items that would tell most about their open verdicts.

    Parameters
    ----------
    model : a fitted diagnosis model or `MasteryTracker`
        Not `NPC` or `GNPC`, which give no probabilities.
    X : DataFrame or array of shape (n_persons, n_items)
        The answers so far; the other items are NaN or left out. One person's may be a mapping. For
        a tracker, a log or one person's state, which holds only the last 250 answers.
    n : int
        Each further item is chosen as if those before it had been answered.
    attributes : list of names, optional
        Settle only these verdicts, by items that need one of these attributes.
    pool : list of names, optional
        Choose only among these items.
    sure : float
        A verdict is settled once its probability is this high, and an item on its attribute has
        been answered. At 1, none ever is.
    randomness : float
        Choose at random among the items that tell at least ``1 - randomness`` times as much as the
        best, so that persons with the same answers get different items.
    random_state : int, Generator or None
        For that choice alone.

    Returns
    -------
    DataFrame of shape (n_persons, n)
        Names of items, the best first. None where every verdict is settled, or where no item is
        left for those that are not.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.next_items(model, {"Item1": 1, "Item2": 0}, n=3).shape
    (1, 3)
    """
    require_number("n", n, Integral, 1)
    require_number("sure", sure, Real, 0.5, 1)
    require_number("randomness", randomness, Real, 0, 1)
    prospects, generator = prospects_of(model, X), make_generator(random_state)
    tags = prospects.tags
    wanted = _among(attributes, tags.attributes, "attribute")
    items = np.flatnonzero(_among(pool, tags.items, "item") & (tags.weights @ wanted > 0))
    chosen, tagged = np.full((len(prospects.persons), n), -1), tags.weights[items]
    size = max(1, _CELLS_AT_ONCE // (_N_DRAWS * (len(items) + len(wanted))))
    with one_blas_thread():
        certainty = np.maximum(mastery := prospects.mastery(), 1 - mastery)
        is_open = wanted & ((certainty < sure) | (sure == 1) | ~prospects.tested)
        unsettled = np.flatnonzero(is_open.any(axis=1))
        for start in range(0, len(unsettled), size):
            persons = unsettled[start : start + size]
            is_free = prospects.answered[persons].toarray()[:, items] == 0
            # A verdict for which no item is left is no reason to go on asking.
            verdicts = is_open[persons] & (is_free @ tagged > 0)
            is_free &= verdicts @ tagged.T > 0
            useful, is_free = items[is_free.any(axis=0)], is_free[:, is_free.any(axis=0)]
            found = _choose(prospects, persons, useful, verdicts, is_free, n, randomness, generator)
            chosen[persons] = np.append(useful, -1)[found]
    names = np.fromiter([*tags.items.tolist(), None], object)
    return pd.DataFrame(names[chosen], prospects.persons, pd.RangeIndex(1, n + 1), dtype=object)


def _choose(
    prospects: Prospects,
    persons: Integers,
    items: Integers,
    verdicts: Booleans,
    is_free: Booleans,
    n: int,
    randomness: float,
    generator: np.random.Generator,
) -> Integers:
    """Indices into `items` (person, n), or -1."""
    chosen, rows = np.full((len(persons), n), -1), np.arange(len(persons))
    if not is_free.any():
        return chosen
    mastered, expected, noise = prospects.draw(persons, items, _N_DRAWS)
    mastered = _deviations(mastered * verdicts[:, :, None])[:, verdicts.any(axis=0)]
    expected, noise = _deviations(expected), noise.clip(1e-6)
    for turn in range(min(n, len(items))):
        variances = np.einsum("pjd,pjd->pj", expected, expected) + noise
        gains = ((expected @ mastered.transpose(0, 2, 1)) ** 2).sum(axis=2) / variances
        gains = np.where(is_free, gains, -1)
        is_good = is_free & (gains >= (1 - randomness) * gains.max(axis=1, keepdims=True))
        lots = generator.random(gains.shape) if randomness else gains
        best = np.where(is_good, lots, -1).argmax(axis=1)
        chosen[:, turn], is_free[rows, best] = np.where(is_good.any(axis=1), best, -1), False
        if turn + 1 < n:
            # The draws close up as the answer will make them, whatever it is. This is the update
            # of an ensemble square-root filter (Whitaker & Hamill, 2002).
            asked, variance = expected[rows, best], variances[rows, best]
            step = asked / (variance + np.sqrt(variance * noise[rows, best]))[:, None]
            for draws in mastered, expected:
                draws -= (draws @ asked[:, :, None]) * step[:, None]
    return chosen


def _deviations(draws: Floats) -> Floats:
    """Scaled so that a product over the last axis is a covariance."""
    return (draws - draws.mean(axis=2, keepdims=True)) / np.sqrt(draws.shape[2])


def _among(names: Any, known: pd.Index, kind: str) -> Booleans:
    """Which of the `known` names are given; all of them for None."""
    if names is None:
        return np.ones(len(known), bool)
    names = list(names) if pd.api.types.is_list_like(names) else [names]
    keys = pd.Index(name_keys(known))
    if unknown := [name for name in names if name_key(name) not in keys]:
        raise InputError(f"The model has no {kind} {listing(unknown)}.")
    return keys.isin([name_key(name) for name in names])
