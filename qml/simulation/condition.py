"""The settings of one simulated test."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from qml.arguments import require_choice, require_number
from qml.data.limits import MAX_CELLS, MAX_ITEMS, check_limit
from qml.errors import InputError
from qml.profiles import MAX_PROFILE_ATTRIBUTES
from qml.simulation.items import ITEM_SHAPES, QUALITIES
from qml.simulation.missing import MECHANISMS
from qml.simulation.mistakes import ERROR_RULES
from qml.simulation.persons import DISTRIBUTIONS


def _between(default: float | None, lowest: float, highest: float) -> Any:
    return field(default=default, metadata={"range": (lowest, highest)})


def _one_of(default: str, choices: Any) -> Any:
    return field(default=default, metadata={"choices": list(choices)})


@dataclass(frozen=True)
class Condition:
    """How to simulate a test. ``docs/simulation.md`` describes each setting."""

    n_attributes: int = _between(4, 1, MAX_PROFILE_ATTRIBUTES)
    n_items: int = _between(20, 1, MAX_ITEMS)
    n_persons: int = _between(1000, 1, MAX_CELLS)

    identities: int = _between(1, 0, 3)
    density: float = _between(0.5, 0.01, 1)
    most_attributes: int = _between(6, 1, MAX_PROFILE_ATTRIBUTES)
    popularity: float = _between(0.0, 0, 3)
    repetition: float = _between(0.0, 0, 1)
    affinity: float = _between(0.0, 0, 3)
    facets: int = _between(0, 0, 3)
    balance: float = _between(0.0, 0, 1)

    distribution: str = _one_of("uniform", DISTRIBUTIONS)
    correlation: float = _between(0.5, 0, 0.99)
    proficiency: float = _between(0.0, -3, 3)

    quality: str = _one_of("medium", QUALITIES)
    guess: float | None = _between(None, 0, 0.9)
    slip: float | None = _between(None, 0, 0.9)
    item_model: str = _one_of("gdina", [*ITEM_SHAPES, "mixed"])

    wrong: float = _between(0.0, 0, 0.5)
    error_rule: str = _one_of("split", ERROR_RULES)

    softness: float = _between(0.0, 0, 3)
    demand_spread: float = _between(0.6, 0, 3)
    relief: float = _between(0.25, 0, 1)
    burden: float = _between(0.0, 0, 3)
    general_ability: float = _between(0.0, 0, 3)
    dependence: float = _between(0.0, 0, 1)
    hidden_attribute: float = _between(0.0, 0, 1)
    nuisance: float = _between(0.0, 0, 3)
    leakage: float = _between(0.0, 0, 3)
    careless: float = _between(0.0, 0, 1)

    missing: str = _one_of("mcar", MECHANISMS)
    missing_rate: float = _between(0.0, 0, 0.9)

    def __post_init__(self) -> None:
        for name in SETTINGS:
            check_setting(name, getattr(self, name))
        check_limit(self.n_persons * self.n_items, MAX_CELLS, "cells (persons × items)")
        needed = max(1, self.identities) * self.n_attributes
        if self.n_items < needed:
            raise InputError(
                f"{self.n_attributes} attributes with identities={self.identities} need at least "
                f"{needed} items; got n_items={self.n_items}."
            )
        if (self.guess or 0) + (self.slip or 0) >= 1:
            raise InputError(f"guess + slip must be below 1; got {self.guess} + {self.slip}.")
        if self.n_attributes == 1 and self.wrong:
            raise InputError("With one attribute every item needs it, so wrong must be 0.")


SETTINGS = {setting.name: setting for setting in fields(Condition)}


def check_setting(name: str, value: Any) -> None:
    """Raise unless `name` is a setting of `Condition` and `value` is one that it can take."""
    if name not in SETTINGS:
        raise InputError(f"There is no setting {name!r}. The settings are: {', '.join(SETTINGS)}.")
    if value is None and SETTINGS[name].default is None:
        return
    rules = SETTINGS[name].metadata
    if "choices" in rules:
        require_choice(name, value, rules["choices"])
    else:
        require_number(
            name, value, Integral if SETTINGS[name].type is int else Real, *rules["range"]
        )
