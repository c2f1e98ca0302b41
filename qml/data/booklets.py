"""Telling booklets from skipped answers, by the pattern of missing responses alone.

A design leaves a set of items out for many persons *without exception*. Skipping, however
strongly it follows ability, also leaves many persons who answered just one item of the set.
"""

import numpy as np

from qml.arrays import Booleans, distinct_rows
from qml.data.unreached import stopping_points

_SAMPLE_SIZE = 5_000
_FEWEST_PERSONS = 10  # to leave out a set of items
_FEWEST_ITEMS = 3  # in such a set, unless the test is short and hardly anyone skips
_SHORT_TEST = 24
_SHARPNESS = 5  # persons with none of a set's items, for each person with just one
_LEAST_CORRELATION = 0.2  # between two items' missing responses, for a set to be sought around them
_SURE_SHARE = 0.9  # of a set's persons who must lack an item for it to join the set
_STRAY_SHARE = 0.1  # an item leaves a set if so many more persons answered it alone
_MOST_STEPS = 10


def find_booklets(observed: Booleans) -> Booleans:
    """The items that each booklet leaves out, of shape (n_booklets, n_items), most first.

    `observed` (person × item) is True for an answer, with columns in test order. There is no row
    for a booklet that holds every item.
    """
    if observed.all():
        return np.zeros((0, observed.shape[1]), dtype=bool)
    given = observed.any(axis=0)
    if len(observed) > _SAMPLE_SIZE:
        rows = np.random.default_rng(0).choice(len(observed), _SAMPLE_SIZE, replace=False)
        observed = observed[rows]
    missing = ~observed[observed.any(axis=1)][:, given]
    patterns = _common_patterns(_missing_by_design(missing)) if missing.any() else missing[:0]
    booklets = np.tile(~given, (len(patterns) + 1, 1))
    booklets[:-1, given] = patterns
    return booklets[booklets.any(axis=1)]


def left_out_by_booklet(observed: Booleans, booklets: Booleans) -> Booleans:
    """What the shortest of `booklets` that holds all of a person's answers leaves out."""
    if not len(booklets):
        return np.zeros(observed.shape, dtype=bool)
    firsts, kinds = distinct_rows(np.packbits(observed, axis=1))
    patterns = observed[firsts]
    design, waiting = np.zeros_like(patterns), np.flatnonzero(patterns.any(axis=1))
    for left_out in booklets:
        clash = patterns[waiting][:, left_out].any(axis=1)
        design[waiting[~clash]] = left_out
        waiting = waiting[clash]
    return design[kinds]


def _missing_by_design(missing: Booleans) -> Booleans:
    """Cover the missing responses with sets of items that are left out together, one by one."""
    if _is_plain_design(missing):
        return missing
    explained = np.zeros_like(missing)
    for _ in range(_MOST_STEPS):
        seeds, n_explained = _seed_items(missing, explained), np.count_nonzero(explained)
        while seeds:
            seed = seeds.pop(0)
            items, is_design = _grow(missing, missing[missing[:, seed] & ~explained[:, seed]], seed)
            if is_design:
                explained[missing[:, items].all(axis=1)] |= items
            seeds = [item for item in seeds if not items[item]]
        if np.count_nonzero(explained) == n_explained:
            break
    return explained


def _is_plain_design(missing: Booleans) -> bool:
    """Whether a few exact patterns hold nearly all that is missing, none being another plus a skip.

    This finds a short test's booklets, which leave out too few items for `_sharp_part`. A long
    test must have no other pattern at all, and is then spared the search.
    """
    firsts, kinds = distinct_rows(np.packbits(missing, axis=1))
    patterns, counts = missing[firsts], np.bincount(kinds)
    common, lacks_any = counts >= _FEWEST_PERSONS, patterns.any(axis=1)
    tolerated = counts[lacks_any].sum() / 20 if missing.shape[1] <= _SHORT_TEST else 0
    if counts[~common & lacks_any].sum() > tolerated:
        return False
    surplus = patterns[common].astype(np.float32) @ ~patterns[common].T
    return not (surplus + surplus.T == 1).any()


def _seed_items(missing: Booleans, explained: Booleans) -> list[int]:
    """The items that go missing, unexplained, together with another item, the strongest first."""
    open_cells = ~explained
    rates = (missing & open_cells).sum(axis=0) / np.maximum(open_cells.sum(axis=0), 1)
    residuals = (missing - rates.astype(np.float32)) * open_cells
    products = residuals.T @ residuals
    lengths = np.sqrt(products.diagonal()) + 1e-6
    np.fill_diagonal(products, 0)
    strongest = (products / np.outer(lengths, lengths)).max(axis=1)
    order = np.argsort(-strongest, kind="stable")
    return order[strongest[order] > _LEAST_CORRELATION].tolist()


def _grow(missing: Booleans, members: Booleans, seed: int) -> tuple[Booleans, bool]:
    """Narrow `members` down by the item that most lack, until they share a design's set."""
    chosen = np.arange(missing.shape[1]) == seed
    for _ in range(_MOST_STEPS):
        if len(members) < _FEWEST_PERSONS:
            break
        shares = members.mean(axis=0)
        sure = shares >= _SURE_SHARE
        if (sure & ~chosen).any() or (shares[~chosen] < 0.5).all():
            items = _sharp_part(missing, _without_ragged_end(missing, sure))
            if items[seed]:
                return items, True
        chosen |= shares == 1
        if chosen.all():
            break
        best = np.where(chosen, -1, shares).argmax()
        chosen[best] = True
        members = members[members[:, best]]
    return chosen, False


def _sharp_part(missing: Booleans, items: Booleans) -> Booleans:
    """These items less those that are often the one exception; none if exceptions stay common."""
    items = items.copy()
    while items.sum() >= _FEWEST_ITEMS:
        answered = ~missing[:, items]
        answers = answered.sum(axis=1)
        without, exceptions = (answers == 0).sum(), answered[answers == 1].sum(axis=0)
        if 2 * exceptions.max() > exceptions.sum() and exceptions.max() > without * _STRAY_SHARE:
            items[np.flatnonzero(items)[exceptions.argmax()]] = False
        elif without >= _SHARPNESS * exceptions.sum() + _FEWEST_PERSONS:
            return items
        else:
            break
    return np.zeros_like(items)


def _without_ragged_end(missing: Booleans, items: Booleans) -> Booleans:
    """Leave out the test's last items if persons stop at many points, as when time runs out."""
    if not items[-1]:
        return items
    start = stopping_points(~items[None])[0] % len(items)
    stops = np.bincount(stopping_points(~missing), minlength=len(items) + 1)[:-1]
    is_abrupt = stops[start] >= _SHARPNESS * stops[start + 1 : start + 3].sum() / 2
    return items if is_abrupt and stops[start] else items & (np.arange(len(items)) < start)


def _common_patterns(explained: Booleans) -> Booleans:
    """The rows that many persons share; a rare one is a booklet and some skipping."""
    if not explained.any():
        return explained[:0]
    first, kinds = distinct_rows(np.packbits(explained, axis=1))
    patterns, counts = explained[first], np.bincount(kinds)
    # [i, j]: booklet j is a part of booklet i. Taking only its start, or under half of it, is
    # what giving up looks like, so that needs more persons to count as a design.
    is_part = patterns.astype(np.float32) @ ~patterns.T == 0
    lengths = (~patterns).sum(axis=1)
    is_start = (~patterns).cumsum(axis=1)[:, stopping_points(~patterns) - 1] == lengths
    needed = counts[:, None] / np.where(is_start | (2 * lengths < lengths[:, None]), 4, 25)
    patterns = patterns[counts >= (is_part * needed).max(axis=0).clip(min=3)]
    return patterns[np.argsort(-patterns.sum(axis=1), kind="stable")]
