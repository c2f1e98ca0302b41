"""Whether one fitted model is a special case of another."""

import numpy as np

from qml.arrays import Integers
from qml.data.names import name_keys
from qml.models.base import DiagnosisModel
from qml.models.gdina import GDINA
from qml.models.multi_strategy import MultiStrategyDINA
from qml.models.nida import NIDA
from qml.profiles import profile_index

_ADDITIVE = ("acdm", "llm", "rrum")
# Each of these holds the ones before it.
_HIGHER_ORDER = ("higher_order_rasch", "higher_order_1pl", "higher_order")
# What, besides the Q-matrix, fixes the items of the models that are not GDINA.
_LAYOUTS = ("strategy_q_", "step_q_", "tied_items_")


def is_nested(small: DiagnosisModel, large: DiagnosisModel) -> bool:
    """Whether `large` is known to cover every distribution that `small` can take.

    Both are models of the same items. Items and attributes are matched by name.
    """
    attributes, items = name_keys(small.q_.attributes), name_keys(small.q_.items)
    if sorted(attributes) != sorted(name_keys(large.q_.attributes)):
        return False
    columns = np.array([attributes.index(key) for key in name_keys(large.q_.attributes)])
    places = {key: place for place, key in enumerate(items)}
    rows = np.array([places[key] for key in name_keys(large.q_.items)])
    return _structure_nested(small, large, columns) and _items_nested(small, large, rows, columns)


def _structure_nested(small: DiagnosisModel, large: DiagnosisModel, columns: Integers) -> bool:
    if not np.isin(
        profile_index(small.profiles_[:, columns]), profile_index(large.profiles_)
    ).all():
        return False
    inner, outer = (getattr(model, "structure_", "saturated") for model in (small, large))
    if inner in _HIGHER_ORDER and outer in _HIGHER_ORDER:
        return _HIGHER_ORDER.index(inner) <= _HIGHER_ORDER.index(outer)
    return outer in (inner, "saturated")


def _items_nested(
    small: DiagnosisModel, large: DiagnosisModel, rows: Integers, columns: Integers
) -> bool:
    entries = small.q_.entries[np.ix_(rows, columns)]
    if not isinstance(large, GDINA):
        layouts = [(getattr(small, name, 0), getattr(large, name, 0)) for name in _LAYOUTS]
        return type(small) is type(large) and all(
            np.array_equal(one, other) for one, other in [(entries, large.q_.entries), *layouts]
        )
    if isinstance(small, GDINA):
        inner_models = [small.item_models_[row] for row in rows]
    elif isinstance(small, NIDA | MultiStrategyDINA):
        inner_models = ["rrum" if isinstance(small, NIDA) else "gdina"] * len(rows)
    else:
        return False
    if large.monotone and not getattr(small, "monotone", False):
        return False
    return all(map(_item_nested, inner_models, entries, large.item_models_, large.q_.entries))


def _item_nested(inner: str, inner_row: Integers, outer: str, outer_row: Integers) -> bool:
    if (inner_row > outer_row).any():
        return False
    if outer == "gdina" or outer_row.sum() == 1:
        return True
    if outer in _ADDITIVE:
        return inner == outer or inner_row.sum() == 1  # with one attribute, all models are alike
    return inner == outer and np.array_equal(inner_row, outer_row)
