"""A long file's lines as they stand, for the tracker, which never widens them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qml.data.codes import Coding
from qml.io.raw_table import RawTable
from qml.io.repeats import sitting_column

_MOST_SITTINGS = 5


class LoggedAnswers(NamedTuple):
    """A `table` with a line for each answer, and the `headings` of its person, item and score."""

    table: pd.DataFrame
    headings: list[str]

    def decoded(self, coding: Coding) -> "LoggedAnswers":
        """With scores in the place of declared codes and raw choices."""
        if not coding:
            return self
        items, cells = (self.table[heading] for heading in self.headings[1:])
        coding, cells = (
            coding.for_items(pd.Index(items.dropna().unique().tolist())),
            cells.to_numpy(),
        )
        by_item = items.groupby(items, observed=True).indices if coding.key else {"": slice(None)}
        scores = np.full(len(cells), np.nan, object)
        for item, lines in by_item.items():
            scores[lines] = coding.decode(cells[lines], item)[0]
        scores = pd.Series(scores, self.table.index).infer_objects()
        return self._replace(table=self.table.assign(**{self.headings[2]: scores}))


def logged_answers(raw: RawTable, columns: list[int]) -> LoggedAnswers:
    """Every column as categories, under the numbers of the file's lines."""
    header = raw.header or [""] * raw.codes.shape[1]
    unnamed = dict(zip(columns, ("person", "item", "score"), strict=True))
    headings = [heading or unnamed.get(at, f"Unnamed: {at}") for at, heading in enumerate(header)]
    cells = {}
    # Of two columns with one heading, the person's, the item's or the score's is kept.
    for column in sorted(range(len(header)), key=columns.__contains__):
        values = pd.Categorical.from_codes(*raw.distinct(column))
        cells[headings[column]] = values.remove_categories(values.categories.intersection([""]))
    return LoggedAnswers(pd.DataFrame(cells, raw.lines), [headings[at] for at in columns])


def has_sittings(raw: RawTable, columns: list[int]) -> bool:
    """Whether the lines are a few sittings of a test, in each of which an item stands once."""
    if raw.codes.shape[1] == len(columns):
        return False
    sitting = sitting_column(raw, raw.distinct(columns[0])[0], *columns[1:])
    if sitting is None or raw.count(sitting) > _MOST_SITTINGS:
        return False
    return not pd.DataFrame(raw.codes[:, [*columns[:2], sitting]]).duplicated().any()
