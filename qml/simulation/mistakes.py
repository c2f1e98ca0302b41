"""An expert's mistakes in a Q-matrix: single entries flipped, or whole items misjudged."""

from collections.abc import Callable

import numpy as np

from qml.arrays import Booleans, Integers
from qml.errors import InputError

_ATTEMPTS = 200


def _mistagged(q: Integers, item: int, generator: np.random.Generator) -> Integers:
    """The row of another item, as when this one is filed under the wrong skill."""
    others = q[(q != q[item]).any(axis=1)]
    return others[generator.integers(len(others))] if len(others) else q[item]


def _swapped(q: Integers, item: int, generator: np.random.Generator) -> Integers:
    """One of the item's attributes gives way to one that it does not need."""
    row = q[item].copy()
    if not row.all():
        row[[generator.choice(np.flatnonzero(row == value)) for value in (0, 1)]] = 1, 0
    return row


def _forgotten(q: Integers, item: int, generator: np.random.Generator) -> Integers:
    """One of the item's several attributes is left out."""
    row = q[item].copy()
    if row.sum() > 1:
        row[generator.choice(np.flatnonzero(row))] = 0
    return row


_ROW_MISTAKES: dict[str, Callable[[Integers, int, np.random.Generator], Integers]] = {
    "mistag": _mistagged,
    "swap": _swapped,
    "forget": _forgotten,
}
ERROR_RULES = ("split", "anywhere", "uniform", *_ROW_MISTAKES, "mixed")
_USUAL_MIX = {"mistag": 1.5, "swap": 0.6, "forget": 0.5, "uniform": 1.4}  # a Dirichlet's parameter


def misspecify(
    q: Integers, wrong: float, generator: np.random.Generator, rule: str = "split"
) -> Integers:
    """Plant mistakes, leaving no row or column empty.

    Under ``"mistag"``, ``"swap"`` and ``"forget"``, `wrong` is the share of items with that
    mistake, as far as the items allow it. ``"mixed"`` shares `wrong` out at random between these
    three and ``"uniform"``.

    The other rules flip the share `wrong` of the entries, rounded down. Under ``"split"``, the
    number of ones that are lost is itself uniform, up to four fifths of them. Under
    ``"anywhere"``, ones are lost as often as zeros, and the rows that can spare one bear the
    losses. Under ``"uniform"``, entries are picked at random, and one that cannot be spared is
    passed over.
    """
    q = np.asarray(q)
    if rule in _ROW_MISTAKES:
        return _misjudge_items(q, [rule] * max(wrong > 0, round(len(q) * wrong)), generator)
    if rule != "mixed":
        return _flip_entries(q, int(q.size * wrong + 1e-9), rule, generator)
    *by_row, flipped = wrong * generator.dirichlet(list(_USUAL_MIX.values()))
    counts = generator.multinomial(len(q), [*by_row, 1 - sum(by_row)])[:-1]
    expert = _misjudge_items(q, list(np.repeat(list(_ROW_MISTAKES), counts)), generator)
    return _flip_entries(expert, round(q.size * flipped), "uniform", generator)


def spoil_entries(q: Integers, wrong: float, generator: np.random.Generator) -> Integers:
    """Make the share `wrong` of the entries wrong: first in that share of items, then singly."""
    mistakes = generator.choice(list(_ROW_MISTAKES), int(len(q) * wrong), p=[0.6, 0.2, 0.2])
    expert = _misjudge_items(q, list(mistakes), generator)
    n_flips = int(q.size * wrong + 1e-9) - (expert != q).sum()
    return _flip_entries(expert, n_flips, "uniform", generator, spared=expert != q)


def _misjudge_items(q: Integers, mistakes: list[str], generator: np.random.Generator) -> Integers:
    expert, untouched = q.copy(), generator.permutation(len(q)).tolist()
    for mistake in mistakes:
        for item in untouched:
            row = _ROW_MISTAKES[mistake](q, item, generator)
            if (row != q[item]).any() and (expert.sum(axis=0) - q[item] + row).all():
                expert[item] = row
                untouched.remove(item)
                break
    return expert


def _flip_entries(
    q: Integers,
    n_flips: int,
    rule: str,
    generator: np.random.Generator,
    spared: Booleans | bool = False,
) -> Integers:
    n_ones = int(q.sum())
    for _ in range(_ATTEMPTS):
        expert, n_left, open_entries = q.copy(), n_flips, ~np.broadcast_to(spared, q.shape)
        if rule != "uniform":
            n_left, open_entries = _count_lost(n_flips, n_ones, q.size, rule, generator), q == 1
            added = generator.choice(np.flatnonzero(q == 0), n_flips - n_left, replace=False)
            expert.flat[added] = 1
        for row, column in generator.permutation(np.argwhere(open_entries)):
            if not n_left:
                break
            if not q[row, column] or min(expert[row].sum(), expert[:, column].sum()) > 1:
                expert[row, column], n_left = 1 - q[row, column], n_left - 1
        if not n_left:
            return expert
    raise InputError(
        f"{n_flips} entries of this Q-matrix cannot be flipped without emptying a row."
    )


def _count_lost(
    n_flips: int, n_ones: int, n_entries: int, rule: str, generator: np.random.Generator
) -> int:
    if rule == "split":
        n_lost = min(round(generator.uniform(0, n_flips)), round(0.8 * n_ones))
    else:
        n_lost = generator.hypergeometric(n_ones, n_entries - n_ones, n_flips)
    return max(n_lost, n_flips - (n_entries - n_ones))
