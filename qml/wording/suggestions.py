"""Suggested tags as a table for people to read, with the most similar items as the reason."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers
from qml.wording.likeness import Likeness, most_similar
from qml.wording.weighing import CandidateRows

_DOUBT = 0.2  # an item is listed from this probability that its row is wrong
_MOST_ROWS, _WIDTH = 10, 96  # of what is shown
_HEADINGS = {"changed": "Changed:", "doubtful": "Doubtful, but left alone:", "new": "Newly tagged:"}


@dataclass
class TaggedItems:
    """The expert's tags (item × attribute) and the texts of the items that have some."""

    tags: pd.DataFrame
    texts: pd.Series

    def suspects(
        self,
        likenesses: Sequence[Likeness],
        candidates: CandidateRows,
        posterior: Floats,
        revised: Integers,
    ) -> pd.DataFrame:
        """The changed items and then the doubtful ones, the surest first.

        A doubtful item is given the likeliest row other than the expert's.
        """
        expert, rivals = self.tags.to_numpy(), posterior * ~candidates.is_written
        doubts, is_changed = rivals.sum(axis=1), (revised != expert).any(axis=1)
        order = np.lexsort((-doubts, ~is_changed))
        listed = order[(is_changed | (doubts >= _DOUBT))[order]]
        rows = np.where(is_changed[:, None], revised, candidates.rows[rivals.argmax(axis=1)])
        return self._table(
            self.texts.iloc[listed],
            most_similar(likenesses, listed),
            status=np.where(is_changed[listed], "changed", "doubtful"),
            expert=self._names(expert[listed]),
            doubt=doubts[listed],
            suggested=self._names(rows[listed]),
            probability=_probability_of(rows[listed], candidates, posterior[listed]),
        )

    def newcomers(
        self,
        texts: pd.Series,
        likenesses: Sequence[Likeness],
        candidates: CandidateRows,
        posterior: Floats,
        tags: Integers,
    ) -> pd.DataFrame:
        """The same columns for items that had no tags."""
        return self._table(
            texts,
            most_similar(likenesses, np.arange(len(texts))),
            status="new",
            expert="",
            doubt=np.nan,
            suggested=self._names(tags),
            probability=_probability_of(tags, candidates, posterior),
        )

    def _table(self, texts: pd.Series, similar: list[Integers], **columns: object) -> pd.DataFrame:
        reasons = {
            "similar": [with_tags(self.tags.iloc[items]) for items in similar],
            "similar_text": ["".join(self.texts.iloc[items[:1]]) for items in similar],
        }
        return pd.DataFrame({"item": texts.index, **columns, "text": texts.tolist(), **reasons})

    def _names(self, rows: Integers) -> list[str]:
        return _tag_names(self.tags.columns, rows)


def with_tags(q: pd.DataFrame) -> str:
    """These items in one line, each followed by its tags."""
    return ", ".join(map("{} ({})".format, q.index, _tag_names(q.columns, q.to_numpy())))


def _tag_names(attributes: pd.Index, rows: Integers) -> list[str]:
    names = attributes.to_numpy(dtype=str)
    return ["; ".join(names[row == 1]) for row in rows]


def _probability_of(rows: Integers, candidates: CandidateRows, posterior: Floats) -> Floats:
    """That an item needs all the attributes of its row, and perhaps others."""
    return (posterior * (rows @ (1.0 - candidates.rows.T) == 0)).sum(axis=1)


def to_text(summary: str, suggestions: pd.DataFrame) -> str:
    """The first suggestions of each status, for a terminal."""
    lines = [summary]
    for status, rows in suggestions.groupby("status", sort=False):
        lines.append(f"\n{_HEADINGS[status]}")
        for row in rows.head(_MOST_ROWS).itertuples():
            advice = f"{row.item}: {row.suggested} ({row.probability:.2f})"
            lines.append(advice + (f" instead of {row.expert}" if row.expert else ""))
            lines.append(f"    {shorten(row.text)}")
            lines.append(f"    most like: {row.similar or 'no other item'}")
        if (rest := len(rows) - _MOST_ROWS) > 0:
            lines.append(f"and {rest:,} more, which --write-review lists.")
    return "\n".join(lines)


def shorten(text: str) -> str:
    """A text on one line. Unlike `textwrap.shorten`, this suits a script without spaces."""
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
