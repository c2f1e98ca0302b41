"""The values that one setting of a grid takes."""

from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from qml.arguments import require_number
from qml.data.limits import MAX_ITEMS
from qml.errors import InputError
from qml.simulation.condition import SETTINGS, check_setting

RATIO = "items_per_attribute"


class Range(NamedTuple):
    """Uniform between two ends, both included, or uniform in the logarithm."""

    lowest: float
    highest: float
    log: bool
    whole: bool

    def draw(self, generator: np.random.Generator) -> float:
        ends = np.array([self.lowest, self.highest + self.whole])
        drawn = np.exp(generator.uniform(*np.log(ends))) if self.log else generator.uniform(*ends)
        drawn = min(max(drawn, self.lowest), self.highest)
        # Rounded, so that the last bit of a logarithm cannot differ between machines.
        return int(drawn) if self.whole else round(float(drawn), 6)


Level: TypeAlias = Range | float | str


def read_levels(name: str, given: Any) -> list[Level]:
    """Check a value, a range, or a list of either."""
    levels = given if isinstance(given, list) else [given]
    if not levels:
        raise InputError(f"{name} has no levels.")
    return [_range(name, at) if isinstance(at, dict) else _value(name, at) for at in levels]


def _value(name: str, value: Any) -> Any:
    if value is None:
        raise InputError(f"A level of {name} is None.")
    if name == RATIO:
        require_number(name, value, Real, 1, MAX_ITEMS)
    else:
        check_setting(name, value)
    return value


def _range(name: str, table: dict[str, Any]) -> Range:
    log = table.get("log", False)
    if table.keys() - {"log"} != {"from", "to"} or not isinstance(log, bool):
        raise InputError(f"A range of {name} has from, to and perhaps log = true; got {table}.")
    lowest, highest = _value(name, table["from"]), _value(name, table["to"])
    if isinstance(lowest, str):
        raise InputError(f"{name} takes a list of levels, not a range.")
    if lowest > highest:
        raise InputError(f"The range of {name} runs backwards, from {lowest} to {highest}.")
    if log and not lowest:
        raise InputError(f"A log range of {name} must start above 0.")
    return Range(lowest, highest, log, name != RATIO and SETTINGS[name].type is int)
