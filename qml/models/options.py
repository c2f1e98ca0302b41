"""Options that name items or attributes, checked and matched against a Q-matrix."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import read_choice
from qml.arrays import Integers
from qml.data.names import listing, name_key, name_keys, shown
from qml.data.q_matrix import QMatrix
from qml.engine.item_choice import CHOICE_RULES
from qml.engine.items import NAMED_MODELS
from qml.engine.structures import STRUCTURES, AttributeStructure
from qml.engine.structures.prerequisites import permitted_profiles
from qml.errors import InputError
from qml.profiles import all_profiles

AUTOMATIC_STRUCTURES = ("uniform", "independent", "higher_order", "saturated")
_PAIRS = "a list of pairs (prerequisite, attribute)"


def read_item_models(option: Any, q: QMatrix, default: str = "gdina") -> list[str]:
    """Each item's model, or the rule that is to choose it. A mapping leaves items to `default`."""
    choices = [*NAMED_MODELS, *CHOICE_RULES]
    if isinstance(option, pd.Series) and not isinstance(option.index, pd.RangeIndex):
        option = _by_item(option.index, option, q, default)
    elif isinstance(option, Mapping):
        option = _by_item(option, option.values(), q, default)
    elif not isinstance(option, list | tuple | np.ndarray | pd.Series):
        return [read_choice("item_model", option, choices)] * len(q.items)
    if len(option) != len(q.items):
        raise InputError(
            f"A list of item models must have one for each of the {len(q.items)} items; "
            f"got {len(option)}."
        )
    return [read_choice("item_model", name, choices) for name in option]


def read_structures(option: Any, q: QMatrix) -> dict[str, AttributeStructure]:
    """The structures to choose among: for "auto" several, and otherwise `read_structure`'s."""
    if str(option) != "auto":
        return dict([read_structure(option, q)])
    size = len(q.attributes)
    built = {name: STRUCTURES[name](all_profiles(size)) for name in AUTOMATIC_STRUCTURES}
    return {name: one for name, one in built.items() if size >= one.fewest_attributes}


def read_structure(option: Any, q: QMatrix) -> tuple[str, AttributeStructure]:
    """A key of `STRUCTURES`, and that structure on the profiles that the option permits."""
    n_attributes = len(q.attributes)
    if isinstance(option, list | tuple | set | np.ndarray):
        return "saturated", STRUCTURES["saturated"](_respecting(list(option), q))
    name = read_choice("structure", option, STRUCTURES, f", or {_PAIRS}")
    structure = STRUCTURES[name](all_profiles(n_attributes))
    if n_attributes < structure.fewest_attributes:
        raise InputError(
            f"structure={name!r} needs at least {structure.fewest_attributes} attributes to be "
            f"identified; the Q-matrix has {n_attributes}. Use 'saturated'."
        )
    return name, structure


def read_prior(option: Any) -> tuple[float, float] | None:
    """The two shapes of a Beta prior, which must have a mode."""
    if option is None:
        return None
    shapes: list[Any] = list(option) if isinstance(option, list | tuple | np.ndarray) else []
    if len(shapes) != 2 or not all(isinstance(s, Real) and 1 <= float(s) < np.inf for s in shapes):
        raise InputError(
            "prior must be None or the two shapes of a Beta distribution, each at least 1, "
            f"such as (2, 2); got {option!r}."
        )
    return float(shapes[0]), float(shapes[1])


def find_indices(
    names: Collection[Any], known: pd.Index, option: str, kind: str, by_index: bool = False
) -> Integers:
    """Where each name stands among the `known`. With `by_index`, an index from 0 will do too."""
    indices = {key: index for index, key in enumerate(name_keys(known))}
    exact = {str(name): index for index, name in enumerate(known)}
    found = [
        int(name)
        if by_index and isinstance(name, Integral)
        else exact.get(str(name), indices.get(name_key(name), -1))
        for name in names
    ]
    unknown = [
        name for name, index in zip(names, found, strict=True) if not 0 <= index < len(known)
    ]
    if unknown:
        raise InputError(
            f"{option} names {listing(unknown)}, but the Q-matrix has no such {kind}. "
            f"It has {listing(known)}" + (", or their indices from 0." if by_index else ".")
        )
    return np.array(found, np.int64)


def _by_item(items: Iterable[Any], models: Iterable[Any], q: QMatrix, default: str) -> list[Any]:
    indices = find_indices(list(items), q.items, "item_model", "item", not q.labelled)
    given = dict(zip(indices.tolist(), models, strict=True))
    if len(given) < len(indices):
        twice = q.items[np.bincount(indices).argmax()]
        raise InputError(f"item_model names the item {shown(twice)} more than once.")
    return [given.get(index, default) for index in range(len(q.items))]


def _respecting(pairs: list[Any], q: QMatrix) -> Integers:
    if not all(isinstance(pair, list | tuple | np.ndarray) and len(pair) == 2 for pair in pairs):
        raise InputError(f"Prerequisites must be {_PAIRS}; got {pairs!r}.")
    names = [name for pair in pairs for name in pair]
    indices = find_indices(names, q.attributes, "structure", "attribute", not q.labelled).reshape(
        -1, 2
    )
    profiles = permitted_profiles(len(q.attributes), indices)
    circular = (profiles[:, indices[:, 0]] == profiles[:, indices[:, 1]]).all(axis=0)
    if circular.any():
        members = q.attributes[np.unique(indices[circular])]
        raise InputError(f"The prerequisites go round in a circle through {listing(members)}.")
    return profiles
