"""Skill tags come from many hands, so that one skill may be spelled in several ways."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from difflib import get_close_matches
from itertools import combinations

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.log import Log
from qml.data.names import listing, name_key, shown

# Marks such as + and # are no punctuation here: C, C++ and C# are three skills.
_PUNCTUATION = r"""(?:[\s_.,;:"“”()\[\]、。·]|(?<=\w)['’](?=\w)|(?<=[\w ])[-–—](?=[\w ]))+"""
_ALIKE = 0.92  # of the letters in common, above which two tags may be one


def merge_tags(entries: Integers, tags: pd.Index) -> tuple[Integers, pd.Index]:
    """One column, under the first spelling, for tags that differ in case, spaces or punctuation."""
    groups = _spellings(tags)
    if len(groups) == len(tags):
        return entries, tags
    merged = np.column_stack([entries[:, group].max(axis=1) for group in groups])
    return merged, tags[[group[0] for group in groups]]


def merging_remark(tags: pd.Index) -> str:
    """What `merge_tags` does to these tags, if anything."""
    pairs = [
        f"{shown(tags[other])} as {shown(tags[first])}"
        for first, *others in _spellings(tags)
        for other in others
    ]
    if not pairs:
        return ""
    return f"Attributes that are spelled alike were merged: {listing(pairs, 20, quote=False)}."


def log_merged_tags(q: Table, log: Log) -> None:
    """Log `merging_remark` for a Q-matrix as the user gave it."""
    if isinstance(q, pd.DataFrame) and (remark := merging_remark(q.columns)):
        log.remark("attributes", "recoded", remark)


def similar_tags(tags: pd.Index) -> Iterator[list[int]]:
    """Pairs that differ by a plural or a slip of the pen, which only their author can merge."""
    # R and pandas tell a repeated heading apart by .1 at its end.
    keys = [_tag_key(re.sub(r"(?<=\D)\.\d$", "", name_key(tag))) for tag in tags]
    # Level 1 and Level 2 are meant to differ, and so are Part A and Part B.
    marks = [re.findall(r"\d+|(?<=[\W_])(?:[a-z]|[ivx]+)$", key) for key in map(name_key, tags)]
    for first, second in combinations(range(len(keys)), 2):
        if keys[first] == keys[second] or (
            marks[first] == marks[second]
            and get_close_matches(keys[first], [keys[second]], 1, _ALIKE)
        ):
            yield [first, second]


def _spellings(tags: pd.Index) -> list[list[int]]:
    groups = defaultdict(list)
    for index, tag in enumerate(tags.tolist()):
        groups[_tag_key(tag)].append(index)
    return list(groups.values())


def _tag_key(tag: Hashable) -> str:
    """A tag without its punctuation, except between digits: 1.12 is not 11.2."""
    spaced = re.sub(_PUNCTUATION, " ", name_key(tag))
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced) or name_key(tag)
