"""Telling booklets and unreached items from skipped answers, by the pattern of gaps alone.

A design leaves a set of items out for many persons *without exception*. Skipping, however
strongly it follows ability, also leaves many persons who answered just one item of the set.
"""

import numpy as np

from qml.arrays import Booleans, Floats, Integers

_SAMPLE_SIZE = 5_000
_FEWEST_PERSONS = 10
_FEWEST_ITEMS = 3
_SHARPNESS = 5  # persons with none of a set's items, for each person with just one
_LEAST_CORRELATION = 0.2
_SURE_SHARE = 0.9
_MOST_STEPS = 10
_CHANCE = 0.01
_PRIOR_ANSWERS = 4  # the weight of everyone's skipping rate in a person's own


def design_gaps(observed: Booleans) -> Booleans:
    """Which gaps are by booklet design.

    Parameters
    ----------
    observed : ndarray of bool, shape (n_persons, n_items)
        True for an answer, with columns in test order.

    Returns
    -------
    ndarray of bool, shape (n_persons, n_items)
    """
    return booklet_gaps(observed, find_booklets(observed))


def find_booklets(observed: Booleans) -> Booleans:
    """The items that each booklet leaves out, of shape (n_booklets, n_items), most first.

    There is no row for a booklet that holds every item.
    """
    if observed.all():
        return np.zeros((0, observed.shape[1]), dtype=bool)
    given = observed.any(axis=0)
    if len(observed) > _SAMPLE_SIZE:
        rows = np.random.default_rng(0).choice(len(observed), _SAMPLE_SIZE, replace=False)
        observed = observed[rows]
    gaps = ~observed[observed.any(axis=1)][:, given]
    patterns = _common_patterns(_explained_gaps(gaps)) if gaps.any() else gaps[:0]
    booklets = np.tile(~given, (len(patterns) + 1, 1))
    booklets[:-1, given] = patterns
    return booklets[booklets.any(axis=1)]


def booklet_gaps(observed: Booleans, booklets: Booleans) -> Booleans:
    """Each person's gaps under the shortest of `booklets` that holds all of their answers."""
    design = np.zeros(observed.shape, dtype=bool)
    if not len(booklets):
        return design
    waiting = np.flatnonzero(observed.any(axis=1))
    for left_out in booklets:
        clash = observed[waiting][:, left_out].any(axis=1)
        design[waiting[~clash]] = left_out
        waiting = waiting[clash]
    return design


def not_reached(observed: Booleans, design: Booleans) -> Booleans:
    """Trailing runs of gaps that are too long to be chance, given how often the person skips.

    Both arguments and the result have the shape (n_persons, n_items), columns in test order.
    Design gaps neither count towards a run nor are part of the result.
    """
    if observed.all():
        return np.zeros(observed.shape, dtype=bool)
    trailing = ~design & (np.arange(observed.shape[1]) >= _stops(observed)[:, None])
    answers, run = observed.sum(axis=1), trailing.sum(axis=1)
    skips = (~observed & ~design).sum(axis=1) - run
    chance = _run_chance(answers, skips, run)
    # Among many persons some runs are unlikely by chance alone: ask for more than that many.
    expected = _CHANCE * len(chance)
    speeded = (chance < _CHANCE).sum() > expected + 3 * np.sqrt(expected) + 2
    return trailing & (chance < (_CHANCE if speeded else _CHANCE / len(chance)))[:, None]


def _stops(observed: Booleans) -> Integers:
    """The column after each person's last answer; past the end for a person with none."""
    return observed.shape[1] - observed[:, ::-1].argmax(axis=1)


def _run_chance(answers: Integers, skips: Integers, run: Integers) -> Floats:
    """The beta-binomial chance of skipping `run` more items."""
    present = answers > 0
    # The last answer is an answer by definition, and says nothing about skipping.
    seen = answers + skips - present
    rate = (skips[present].sum() + 0.5) / (seen[present].sum() + 1)
    chance = np.ones(len(run))
    for step in range(run.max()):
        going = np.flatnonzero(run > step)
        chance[going] *= (skips[going] + step + _PRIOR_ANSWERS * rate) / (
            seen[going] + step + _PRIOR_ANSWERS
        )
    return chance


def _explained_gaps(gaps: Booleans) -> Booleans:
    """Cover the gaps with sets of items that are left out together, one set at a time."""
    explained = np.zeros_like(gaps)
    seeds = _seed_items(gaps)
    while seeds:
        seed = seeds[0]
        open_gaps = gaps[:, seed] & ~explained[:, seed]
        items, is_design = _grow(gaps, gaps[open_gaps], seed)
        if is_design:
            explained[np.ix_(gaps[:, items].all(axis=1), items)] = True
        else:
            seeds.remove(seed)
            if not explained.any():  # no sign of a design yet: do not try these again
                seeds = [item for item in seeds if not items[item]]
    return explained


def _seed_items(gaps: Booleans) -> list[int]:
    """The items whose gaps go together with another item's, the strongest first."""
    values = gaps.astype(np.float32)
    together = values.T @ values / len(gaps)
    rates = together.diagonal()
    spread = np.sqrt(rates * (1 - rates)) + 1e-6
    correlations = (together - np.outer(rates, rates)) / np.outer(spread, spread)
    np.fill_diagonal(correlations, 0)
    strongest = correlations.max(axis=1)
    order = np.argsort(-strongest, kind="stable")
    return order[strongest[order] > _LEAST_CORRELATION].tolist()


def _grow(gaps: Booleans, members: Booleans, seed: int) -> tuple[Booleans, bool]:
    """Narrow `members` down by their commonest gap until they share a design's set of gaps."""
    chosen = np.arange(gaps.shape[1]) == seed
    for _ in range(_MOST_STEPS):
        if len(members) < _FEWEST_PERSONS:
            break
        shares = members.mean(axis=0)
        sure = shares >= _SURE_SHARE
        if (sure & ~chosen).any() or (shares[~chosen] < 0.5).all():
            items = _without_ragged_end(gaps, sure)
            if items[seed] and members[:, items].all(axis=1).any() and _is_sharp(gaps[:, items]):
                return items, True
        chosen |= shares == 1
        if chosen.all():
            break
        best = np.where(chosen, -1, shares).argmax()
        chosen[best] = True
        members = members[members[:, best]]
    return chosen, False


def _is_sharp(gaps: Booleans) -> bool:
    n_items = gaps.shape[1]
    if n_items < _FEWEST_ITEMS:
        return False
    answers = n_items - gaps.sum(axis=1)
    exceptions = np.sort((~gaps[answers == 1]).sum(axis=0))
    # Another booklet may hold just one of the items, so the commonest exception is excused.
    spread = exceptions[:-1].sum() * n_items / (n_items - 1)
    return (answers == 0).sum() >= _SHARPNESS * spread + _FEWEST_PERSONS


def _without_ragged_end(gaps: Booleans, items: Booleans) -> Booleans:
    """Leave out the test's last items if persons stop at many points, as when time runs out."""
    if not items[-1]:
        return items
    start = _stops(~items[None])[0] % len(items)
    stops = np.bincount(_stops(~gaps), minlength=len(items) + 1)[:-1]
    is_abrupt = stops[start] >= _SHARPNESS * stops[start + 1 : start + 3].sum() / 2
    return items if is_abrupt and stops[start] else items & (np.arange(len(items)) < start)


def _common_patterns(explained: Booleans) -> Booleans:
    """The rows that many persons share; a rare one is a booklet and some skipping."""
    if not explained.any():
        return explained[:0]
    packed = np.ascontiguousarray(np.packbits(explained, axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    patterns = explained[first]
    shorter = patterns.astype(np.float32) @ ~patterns.T == 0  # [i, j]: j leaves out all i does
    np.fill_diagonal(shorter, False)
    largest_parent = (shorter * counts[:, None]).max(axis=0)
    patterns = patterns[(counts >= 3) & (8 * counts >= largest_parent)]
    return patterns[np.argsort(-patterns.sum(axis=1), kind="stable")]
