"""Whether a Q-matrix lets a model's parameters be identified."""

import numpy as np

from qml.arrays import Booleans, Integers
from qml.profiles import all_profiles, profile_labels

_MOST_MATCHINGS = 2_000


def single_attribute_items(entries: Integers) -> Integers:
    """For each attribute, how many items require it alone."""
    return entries[entries.sum(axis=1) == 1].sum(axis=0)


def without_identities(entries: Integers, copies: int) -> Integers:
    """The rows left after removing up to `copies` single-attribute items of each attribute."""
    alone = entries * (entries.sum(axis=1, keepdims=True) == 1)
    return entries[~((alone == 1) & (alone.cumsum(axis=0) <= copies)).any(axis=1)]


def identical_columns(entries: Integers) -> list[list[int]]:
    """The groups of columns that are the same."""
    return _alike(list(range(entries.shape[1])), [column.tobytes() for column in entries.T])


def equivalent_profiles(entries: Integers) -> list[list[str]]:
    """The groups of profiles that have the same ideal responses under DINA."""
    n_attributes = entries.shape[1]
    profiles, bits = all_profiles(n_attributes), 1 << np.arange(n_attributes)
    # A profile's ideal responses are fixed by the union of the q-vectors that it contains.
    unions = np.zeros(2**n_attributes, dtype=np.int64)
    unions[entries @ bits] = entries @ bits
    for bit in bits:
        halves = unions.reshape(-1, 2, bit)
        halves[:, 1] |= halves[:, 0]
    return _alike(profile_labels(profiles), unions[profiles @ bits].tolist())


def _alike(members: list, keys: list) -> list[list]:
    """The groups of members that share their key."""
    groups: dict[object, list] = {}
    for member, key in zip(members, keys, strict=True):
        groups.setdefault(key, []).append(member)
    return [group for group in groups.values() if len(group) > 1]


def meets_generic_conditions(entries: Integers) -> bool:
    """Whether conditions D and E of Gu and Xu (2021) can be shown to hold.

    D: two disjoint blocks of items each give every attribute an item of its own. E: the other
    items cover every attribute. The search for those other items is cut off if it grows long.
    """
    if _can_match(entries, 3):
        return True
    if entries.sum(axis=0).min() < 3:
        return False
    waiting: list[tuple[Booleans, Booleans]] = [
        (np.ones(len(entries), dtype=bool), np.zeros(entries.shape[1], dtype=bool))
    ]
    for _ in range(_MOST_MATCHINGS):
        if not waiting:
            break
        free, covered = waiting.pop()
        if not _can_match(entries[free], 2):
            continue
        if covered.all():
            return True
        scarcest = np.where(covered, len(entries) + 1, entries[free].sum(axis=0)).argmin()
        choices = {entries[at].tobytes(): at for at in np.flatnonzero(free & entries[:, scarcest])}
        for item in sorted(choices.values(), key=lambda at: entries[at, ~covered].sum()):
            waiting.append((free & (np.arange(len(free)) != item), covered | (entries[item] == 1)))
    return False


def _can_match(entries: Integers, copies: int) -> bool:
    """Whether each attribute can be given `copies` items that no other attribute is given."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    if len(entries) < copies * entries.shape[1]:
        return False
    graph = csr_array(np.repeat(entries.T, copies, axis=0))
    return bool((maximum_bipartite_matching(graph, perm_type="column") >= 0).all())
