"""Comparing names as people type them, and listing them in messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache

import pandas as pd


@lru_cache(maxsize=2**15, typed=True)
def name_key(name: Hashable) -> str:
    """A name without its letter case, character width and surrounding spaces."""
    if isinstance(name, float) and name.is_integer():
        name = int(name)
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def name_keys(names: pd.Index) -> list[str]:
    """The `name_key` of each name."""
    return [name_key(name) for name in names.tolist()]


def repeated_names(names: pd.Index) -> list[Hashable]:
    """The names that stand more than once, in every spelling."""
    keys = name_keys(names)
    if len(set(keys)) == len(keys):
        return []
    counts = Counter(keys)
    return list(dict.fromkeys(n for n, key in zip(names, keys, strict=True) if counts[key] > 1))


def same_names(first: pd.Index, second: pd.Index) -> bool:
    """Whether both hold the same names, in any order."""
    return sorted(name_keys(first)) == sorted(name_keys(second))


def has_names(labels: pd.Index) -> bool:
    """False for the labels 0, 1, 2, ... that pandas gives to a table without any."""
    return labels.dtype.kind != "i" or labels.tolist() != list(range(len(labels)))


def is_numbering(labels: pd.Index) -> bool:
    """Whether the labels only count off positions, as R's 1, 2, 3 and V1, V2, V3 do."""
    keys = name_keys(labels)
    return any(
        keys == [f"{prefix}{start + position}" for position in range(len(keys))]
        for prefix, start in (("", 0), ("", 1), ("v", 1))
    )


@lru_cache(maxsize=64)
def _numbered(prefix: str, count: int) -> pd.Index:
    return pd.Index([f"{prefix}{number}" for number in range(1, count + 1)])


def numbered(prefix: str, count: int) -> pd.Index:
    """Names for things that have none, such as A1, A2, A3."""
    return _numbered(prefix, count).copy()


def shown(value: object) -> str:
    """A name or a cell as a message quotes it: short, and on one line."""
    if isinstance(value, float):
        return f"{value:.10g}"
    text = str(value) if len(str(value)) <= 60 else f"{str(value)[:57]}..."
    return repr(text) if isinstance(value, str) else text


def typed(text: str) -> str:
    """Text as it is typed on a command line, in the quotation marks that every shell knows."""
    return text if re.fullmatch(r"[\w.,-]+", text) else f'"{text}"'


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 item" or "2,000 persons"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(
    values: Iterable[object], most: int = 8, *, quote: bool = True, separator: str = ", "
) -> str:
    """The first few values, and how many more there are."""
    values = list(values)
    head = separator.join(shown(value) if quote else str(value) for value in values[:most])
    return head if len(values) <= most else f"{head} and {len(values) - most:,} more"
