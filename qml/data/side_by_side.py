"""Occasions that stand side by side in one row, under headings such as Q1_pre and Q1_post."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from qml.arrays import Table
from qml.data.chronology import stage
from qml.data.names import listing, name_keys
from qml.data.numbering import counted_columns
from qml.data.q_matrix import QMatrix
from qml.errors import InputError

HEADINGS = "headings"
"""Given in place of the name of a column, it says that the occasions are in the headings."""

REMEDY = (
    f'If those are occasions, pass --occasion {HEADINGS} to qml analyze (occasions="{HEADINGS}").'
)
_MOST_SCORES = 20  # a column with more values holds times or texts

Affixes = tuple[str, str]
Block = dict[int, int]
"""For each item that an occasion has, by its index in the Q-matrix, the index of its column."""


def find_blocks(table: pd.DataFrame, q: QMatrix) -> dict[str, Block]:
    """The sets of columns that each hold the test, by label; none unless there are several.

    The headings of one set have the same text before and after each item's name or number.
    """
    headings, n_items = name_keys(table.columns), len(q.items)
    blocks: dict[Affixes, Block] = {}
    if q.named:
        names = {name: item for item, name in enumerate(name_keys(q.items))}
        blocks = _blocks(headings, names, least=n_items // 2 + 1)
    order = counted_columns(q.items, n_items) if q.named else np.arange(n_items)
    if len(blocks) < 2 and order is not None:
        counted = list(enumerate(order.tolist(), start=1))
        numbers = {f"{number:0{width}}": item for number, item in counted for width in (1, 2, 3)}
        blocks = _blocks(headings, numbers, least=n_items)
    blocks = {
        affixes: block
        for affixes, block in blocks.items()
        if 1 < table.iloc[:, list(block.values())].nunique().median() <= _MOST_SCORES
    }
    labelled = dict(zip(_labels(list(blocks)), blocks.values(), strict=True))
    return labelled if len(labelled) > 1 else {}


def describe(table: pd.DataFrame, blocks: dict[str, Block]) -> str:
    """What `find_blocks` found, as a sentence."""
    examples = listing(table.columns[block[min(block)]] for block in blocks.values())
    return f"The responses hold the test's items {len(blocks)} times, as in {examples}."


def stack_occasions(X: Table, q: QMatrix) -> pd.DataFrame:
    """A row for each person and occasion, with the occasion in a last column named `HEADINGS`."""
    if not (isinstance(X, pd.DataFrame) and (blocks := find_blocks(X, q))):
        raise InputError(
            f"--occasion {HEADINGS} needs a column for each item on each occasion, headed by the "
            "item's name or number with the occasion before or after it, as Q1_pre and Q1_post."
        )
    used = [column for block in blocks.values() for column in block.values()]
    others = X.iloc[:, np.setdiff1d(np.arange(X.shape[1]), used)]
    items = q.items if q.named else pd.Index([f"Item{n + 1}" for n in range(len(q.items))])
    parts = []
    for label, block in blocks.items():
        answers = X.iloc[:, list(block.values())].set_axis(items[list(block)], axis=1)
        part = pd.concat([others, answers.reindex(columns=items)], axis=1)
        parts.append(part.assign(**{HEADINGS: label}))
    return pd.concat(parts)


def _blocks(headings: list[str], names: dict[str, int], least: int) -> dict[Affixes, Block]:
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    # A name must not be cut out of a longer number, as Q1 out of Q12.
    pattern = re.compile(rf"(?!(?<=\d)\d)(?:{longest_first})(?!(?<=\d)\d)")
    found: dict[Affixes, Block] = defaultdict(dict)
    for column, heading in enumerate(headings):
        for match in pattern.finditer(heading):
            found[heading[: match.start()], heading[match.end() :]][names[match[0]]] = column
    return {affixes: block for affixes, block in found.items() if len(block) >= least}


def _labels(affixes: list[Affixes]) -> list[str]:
    """What tells the sets apart: "t1" and "t2" for t1item1 and t2item1."""
    stem = affixes[0][0] if affixes else ""
    while not all(before.endswith(stem) for before, _ in affixes):
        stem = stem[1:]
    labels = [re.sub(r"^[\W_]+|[\W_]+$", "", b.removesuffix(stem) + after) for b, after in affixes]
    # Beside Q1_post, a plain Q1 is the pre-test.
    plain = "pre" if all(stage(label) for label in labels if label) else "plain"
    return [label or plain for label in labels]
