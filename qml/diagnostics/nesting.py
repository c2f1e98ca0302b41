"""Whether one fitted model is a special case of another."""

import numpy as np

from qml.arrays import Integers
from qml.data.names import name_keys, same_names
from qml.models.profile_posterior import ProfilePosterior
from qml.profiles import profile_index

_ADDITIVE = ("acdm", "llm", "rrum")
# Each of these holds the ones before it.
_HIGHER_ORDER = ("higher_order_rasch", "higher_order_1pl", "higher_order")


def is_nested(small: ProfilePosterior, large: ProfilePosterior) -> bool:
    """Whether `large` is known to cover every distribution that `small` can take.

    Both are models of the same items. Items and attributes are matched by name.
    """
    attributes, items = name_keys(small.q.attributes), name_keys(small.q.items)
    if sorted(attributes) != sorted(name_keys(large.q.attributes)):
        return False
    if small.groups and not (large.groups and same_names(small.groups.labels, large.groups.labels)):
        return False
    columns = np.array([attributes.index(key) for key in name_keys(large.q.attributes)])
    indices = {key: index for index, key in enumerate(items)}
    rows = np.array([indices[key] for key in name_keys(large.q.items)])
    return _structure_nested(small, large, columns) and _items_nested(small, large, rows, columns)


def _structure_nested(small: ProfilePosterior, large: ProfilePosterior, columns: Integers) -> bool:
    if not np.isin(profile_index(small.profiles[:, columns]), profile_index(large.profiles)).all():
        return False
    inner, outer = small.specification.structure, large.specification.structure
    if inner in _HIGHER_ORDER and outer in _HIGHER_ORDER:
        return _HIGHER_ORDER.index(inner) <= _HIGHER_ORDER.index(outer)
    return outer in (inner, "saturated")


def _items_nested(
    small: ProfilePosterior, large: ProfilePosterior, rows: Integers, columns: Integers
) -> bool:
    entries = small.q.entries[np.ix_(rows, columns)]
    inner, outer = small.specification, large.specification
    if outer.constraints:
        return inner.constraints == outer.constraints and np.array_equal(entries, large.q.entries)
    if not inner.item_models or (outer.monotone and not inner.monotone):
        return False
    inner_models = [inner.item_models[row] for row in rows]
    return all(map(_item_nested, inner_models, entries, outer.item_models, large.q.entries))


def _item_nested(inner: str, inner_row: Integers, outer: str, outer_row: Integers) -> bool:
    if (inner_row > outer_row).any():
        return False
    if outer in ("gdina", "lcdm") or outer_row.sum() == 1:
        return True
    if outer in _ADDITIVE:
        return inner == outer or inner_row.sum() == 1  # with one attribute, all models are alike
    return inner == outer and np.array_equal(inner_row, outer_row)
