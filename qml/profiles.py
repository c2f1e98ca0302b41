"""The order of attribute profiles, and how each item groups them."""

from functools import cache

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.errors import LimitError

MAX_PROFILE_ATTRIBUTES = 16

_TIE = 1e-12


@cache
def all_profiles(n_attributes: int) -> Integers:
    """Every profile, by number of attributes and then by which: 000, 100, 010, 001, 110, ...

    An item's reduced classes and the candidate q-vectors (less the first row) share this order.
    """
    if n_attributes > MAX_PROFILE_ATTRIBUTES:
        raise LimitError(
            "The model or method that was asked for lists every profile, so it takes at most "
            f"{MAX_PROFILE_ATTRIBUTES} attributes; received {n_attributes}. GDINA, PartialMastery "
            "and the default reviser take more."
        )
    descending = np.arange(2**n_attributes)[::-1, None]
    profiles = (descending >> np.arange(n_attributes)[::-1] & 1).astype(np.int8)
    profiles = profiles[np.argsort(profiles.sum(axis=1), kind="stable")]
    profiles.flags.writeable = False
    return profiles


def profile_index(profiles: Integers) -> Integers:
    """The row of `all_profiles` at which each of these profiles stands."""
    return _index_by_bits(profiles.shape[-1])[in_binary(profiles)]


def in_binary(profiles: Integers) -> Integers:
    """Each profile as a number, in which the first attribute is the lowest bit."""
    return profiles @ (1 << np.arange(profiles.shape[-1]))


def leads_to(profiles: Integers) -> Booleans:
    """Whether no profile has the column's attribute without the row's."""
    return (1.0 - profiles).T @ profiles == 0


def prerequisite_pairs(profiles: Integers) -> Integers:
    """Every pair (first, then) of different attributes in which one `leads_to` the other."""
    return np.argwhere(leads_to(profiles) & ~np.eye(profiles.shape[1], dtype=bool))


def reduced_classes(q: Integers, profiles: Integers) -> Integers:
    """Each profile's reduced class for each item, of shape (n_items, n_profiles)."""
    place_values = q * (1 << np.cumsum(q, axis=1, dtype=np.int64)) // 2
    in_bits = place_values.astype(np.float32) @ profiles.T  # only floats are multiplied quickly
    sizes = q.sum(axis=1, keepdims=True, dtype=np.int64)
    return _indices_by_bits(int(sizes.max(initial=0)))[in_bits.astype(np.int64) + (1 << sizes) - 1]


def profile_labels(profiles: Integers) -> list[str]:
    """Profiles as text, such as ``"101"``."""
    digits = np.ascontiguousarray(profiles + ord("0"), dtype=np.uint32)
    return digits.view(f"U{profiles.shape[1]}").ravel().tolist()


def most_probable(posterior: Floats) -> tuple[Integers, Booleans]:
    """Each row's first most probable profile, and whether another equals it but for rounding."""
    best = posterior >= posterior.max(axis=1, keepdims=True) * (1 - _TIE)
    return best.argmax(axis=1), np.count_nonzero(best, axis=1) > 1


@cache
def _index_by_bits(n_attributes: int) -> Integers:
    return np.argsort(in_binary(all_profiles(n_attributes)))


@cache
def _indices_by_bits(most_attributes: int) -> Integers:
    """`_index_by_bits` for each number of attributes from 0, one after another."""
    return np.concatenate([[0], *map(_index_by_bits, range(1, most_attributes + 1))])
