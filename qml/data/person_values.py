"""Weights, groups and clusters: one value for each person, matched to the responses and checked."""

import re
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.names import has_names, listing, name_key, name_keys, shown
from qml.errors import DataWarning, InputError

# A label may be a slip of the pen if it is this rare, and a like one is this many times commoner.
_RARE, _COMMONER = 5, 10


def by_person(
    name: str, values: Any, persons: pd.Index, columns: pd.DataFrame | None, labelled: bool = True
) -> pd.Series:
    """`values` in the order of the `persons`.

    A name picks one of the other `columns` of the responses. A Series or a mapping is matched by
    its index, if the responses are `labelled`, as an array is not. Anything else goes by position.
    """
    if isinstance(values, str):
        return _column(name, values, pd.DataFrame() if columns is None else columns)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | Mapping):
        values = pd.Series(values)
        values = in_order_of(persons, values, name) if labelled else values
    elif not hasattr(values, "shape"):
        values = np.array(values, dtype=object)
    if values.shape != (len(persons),):
        raise InputError(f"{name} must have shape ({len(persons)},); got {values.shape}.")
    return pd.Series(values).infer_objects().set_axis(persons)


def read_labels(name: str, values: pd.Series) -> pd.Categorical:
    """Each person's group or cluster. Labels that differ in letter case or spaces are one."""
    codes, labels = _sorted_labels(values)
    keys = np.array([*name_keys(labels), ""])  # a missing label has the code -1
    if (blank := keys[codes] == "").any():
        raise InputError(
            f"{name} has no label for person {listing(values.index[blank])}. An empty cell, NA or "
            "the like is none: give them a label in words, such as 'unknown', or take their rows "
            "out."
        )
    if "na" in keys:
        message = f"In {name}, NA was read as a label. If it marks a gap, take those rows out."
        warnings.warn(message, DataWarning, stacklevel=4)
    by_count = np.argsort(-np.bincount(codes), kind="stable")
    _, firsts, kinds = np.unique(keys[by_count], return_index=True, return_inverse=True)
    commonest = by_count[firsts][kinds][np.argsort(by_count)]
    if len(odd := np.flatnonzero(commonest != np.arange(len(labels)))):
        pairs = (f"{shown(labels[one])} as {shown(labels[commonest[one]])}" for one in odd)
        warnings.warn(f"In {name}, read {listing(pairs, quote=False)}.", DataWarning, stacklevel=4)
    kept, merged = np.unique(commonest, return_inverse=True)
    return pd.Categorical.from_codes(merged[codes], pd.Index(labels[kept].tolist()))


def check_group_sizes(sizes: pd.Series) -> None:
    """Refuse a group of one or none, and point out rare labels that look misspelt."""

    def like(label: Any) -> str:
        # "class 7" is no misspelling of "class 1".
        common = sizes.index[sizes >= _COMMONER * max(sizes[label], 1)]
        alike = [other for other in common if _digits(other) == _digits(label)]
        return next(iter(get_close_matches(str(label), map(str, alike), 1, 0.7)), "")

    if len(lone := sizes.index[sizes < 2]):
        hint = f" Is {shown(lone[0])} meant to be {like(lone[0])!r}?" if like(lone[0]) else ""
        raise InputError(
            f"A group needs at least two persons with answers, but {listing(lone)} has one or "
            f"none.{hint} Correct the label, merge the group with another, or take its rows out."
        )
    for label in filter(like, sizes.index[sizes <= _RARE]):
        message = f"Group {shown(label)} has {sizes[label]:.0f} persons. Is it {like(label)!r}?"
        warnings.warn(message, DataWarning, stacklevel=4)


def _sorted_labels(values: pd.Series) -> tuple[Integers, pd.Index]:
    """As `pandas.factorize`, with class 10 after class 9 even where both are text."""
    codes, labels = pd.factorize(values, sort=True)
    if isinstance(labels, pd.CategoricalIndex) or labels.inferred_type != "string":
        return codes, labels
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), label) for label in labels]
    order = np.argsort(padded, kind="stable")
    return np.append(np.argsort(order), -1)[codes], labels[order]


def _digits(label: Any) -> list[str]:
    return [*filter(str.isdigit, str(label))]


def _column(name: str, heading: str, columns: pd.DataFrame) -> pd.Series:
    if (keys := name_keys(columns.columns)).count(name_key(heading)) != 1:
        raise InputError(
            f"{name}={heading!r} must name one column of the responses that is not an item; "
            f"those are: {listing(columns.columns) or 'none'}."
        )
    return columns.iloc[:, keys.index(name_key(heading))]


def in_order_of(persons: pd.Index, values: Table, name: str) -> Table:
    """The rows of a Series or DataFrame for these persons, matched by its index.

    Only pandas' default index, where it does not hold the persons, stands for positions.
    """
    if values.index.equals(persons):
        return values
    own = pd.Index(name_keys(values.index))
    rows = own.get_indexer(pd.Index(name_keys(persons))) if own.is_unique else None
    if rows is not None and (rows >= 0).all():
        return values.iloc[rows]
    if not has_names(values.index):
        return values
    fault = "repeats labels" if rows is None else f"lacks person {listing(persons[rows < 0])}"
    raise InputError(
        f"{name} is matched to the responses by its index, which {fault}. To go by position, "
        "pass an array."
    )
