"""Attribute structures. To add one, write its class in a new file and name it here."""

from collections.abc import Callable
from functools import partial

from qml.arrays import Integers
from qml.engine.structures.base import AttributeStructure
from qml.engine.structures.higher_order import HigherOrder
from qml.engine.structures.independent import Independent
from qml.engine.structures.saturated import Saturated
from qml.engine.structures.uniform import Uniform

STRUCTURES: dict[str, Callable[[Integers], AttributeStructure]] = {
    "saturated": Saturated,
    "independent": Independent,
    "higher_order": HigherOrder,
    "higher_order_1pl": partial(HigherOrder, slopes="equal"),
    "higher_order_rasch": partial(HigherOrder, slopes="unit"),
    "uniform": Uniform,
}
