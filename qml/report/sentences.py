"""A finding, and the pieces that its sentences share."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from qml.data.names import shown
from qml.report.language import _, _n, restate

MOST_NAMES = 6


class Finding(NamedTuple):
    """One result. `level` is "good", "note" or "warning"; `topic` is a section of the report."""

    level: str
    topic: str
    headline: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def persons(number: float) -> str:
    """Such as "1 person" or "2,000 persons"."""
    return _n("%(n)s person", "%(n)s persons", number)


def names(values: Iterable[Any], separator: str | None = None, most: int = MOST_NAMES) -> str:
    """The first few, and how many more there are."""
    texts = list(map(str, values))
    head = (separator or _(", ")).join(texts[:most])
    if len(texts) <= most:
        return head
    return _("%(names)s and %(n)s more", names=head, n=f"{len(texts) - most:,}")


def percent(probability: float) -> str:
    """A probability in whole percent, which never claims certainty."""
    return (
        ">99%" if probability >= 0.995 else "<1%" if probability <= 0.005 else f"{probability:.0%}"
    )


def in_plain_words(text: str, known: Iterable[Any]) -> str:
    """A table's message in the report's language, without the quotes around the `known` names."""
    for name in known if "'" in text else ():
        text = text.replace(shown(name), str(name))
    return restate(text)
