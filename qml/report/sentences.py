"""A finding, and the pieces that its sentences share."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from qml.data.names import shown
from qml.report.language import _, _n, prose, restate

MOST_NAMES = 6

# Such a label means nothing without the heading of its column.
_CODE = re.compile(r"[-\d.]+|[a-z]|true|false|yes|no|是|否", re.IGNORECASE)


class Finding(NamedTuple):
    """One result. `level` is "good", "note" or "warning"; `topic` is a section of the report.

    It is written for a reader who knows no statistics. The figures behind it are in its section.
    """

    level: str
    topic: str
    headline: str
    detail: str = ""

    def __str__(self) -> str:
        return prose(self.headline, self.detail)


def persons(number: float) -> str:
    """Such as "1 person" or "2,000 persons"."""
    return _n("%(n)s person", "%(n)s persons", number)


def sheets(number: float, has_occasions: bool) -> str:
    """A number of rows of the responses. With occasions, a person has several."""
    if has_occasions:
        return _n("%(n)s answer sheet", "%(n)s answer sheets", number)
    return persons(number)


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


def span(low: str, high: str) -> str:
    """Such as "80% to 90%", or one value if both are the same."""
    return low if low == high else _("%(low)s to %(high)s", low=low, high=high)


def labelled(label: Any, heading: str) -> str:
    """A group or an occasion by its label; a bare code gets its heading, as in "female = 1"."""
    return f"{heading} = {label}" if _CODE.fullmatch(str(label)) else str(label)


def in_plain_words(text: str, known: Iterable[Any]) -> str:
    """A table's message in the report's language, without the quotes around the `known` names."""
    for name in known if "'" in text else ():
        text = text.replace(shown(name), str(name))
    return restate(text)
