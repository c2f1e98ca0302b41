"""A finding, and the pieces that its sentences share."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from qml.data.names import listing

_MOST_NAMES = 6


class Finding(NamedTuple):
    """One result. `level` is "good", "note" or "warning"; `topic` is a section of the report."""

    level: str
    topic: str
    headline: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def counted(number: float, noun: str) -> str:
    """A number with its noun, such as "1 item" or "2,000 persons"."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def names(values: Iterable[Any], separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    return listing(values, _MOST_NAMES, quote=False, separator=separator)
