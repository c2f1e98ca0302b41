"""The entries of a revision as a table, with the evidence that needs no further fit."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers
from qml.data.names import listing
from qml.revision.prepared import PreparedTest
from qml.revision.task import Revision
from qml.wording.suggestions import with_tags

DOUBT = 0.2
"""An entry is doubtful from this probability of being wrong, and a change up to 1 less this."""

SUPPORTED, UNDECIDED, DISPUTED = VERDICTS = ("supported", "cannot tell", "disputed")
_DECISIVE = np.log(5)  # a Bayes factor

Entry = tuple[int, int]
"""The indices of an item and an attribute."""


def verdicts(log_bayes_factors: Floats) -> np.ndarray:
    """What the answers alone say of each entry that the expert wrote."""
    bands = np.digitize(log_bayes_factors, [-_DECISIVE, _DECISIVE])
    return np.array(VERDICTS, dtype=object)[bands]


def error_probabilities(expert: Integers, revision: Revision) -> Floats:
    """That each of the expert's entries is wrong; 0 or 1 from a method without probabilities."""
    return np.abs(
        (revision.q if revision.probabilities is None else revision.probabilities) - expert
    )


def as_entries(mask: Booleans) -> list[Entry]:
    """The entries at which a table (item × attribute) is true."""
    return [(item, attribute) for item, attribute in np.argwhere(mask).tolist()]


def suspect_entries(expert: Integers, revision: Revision) -> list[Entry]:
    """The changed entries and then the doubtful ones, the surest first."""
    changed, errors = revision.q != expert, error_probabilities(expert, revision)
    items, attributes = np.nonzero(changed | (errors >= DOUBT))
    order = np.lexsort((-errors[items, attributes], ~changed[items, attributes]))
    return list(zip(items[order].tolist(), attributes[order].tolist(), strict=True))


def row_with_flip(expert: Integers, revision: Revision, entry: Entry) -> Integers:
    """The item's revised row, with the entry other than the expert wrote it.

    An item that would be left with nothing takes its likeliest other attribute: a swap.
    """
    item, attribute = entry
    row = revision.q[item].copy()
    row[attribute] = 1 - expert[entry]
    if not row.any():
        others = np.arange(len(row)) != attribute
        row[np.where(others, error_probabilities(expert, revision)[item], -1).argmax()] = 1
    return row


def advised_rows(
    expert: Integers, revision: Revision, entries: list[Entry]
) -> dict[Entry, Integers]:
    """`row_with_flip` of each entry. The other half of a swap follows it, with the same row."""
    rows: dict[Entry, Integers] = {}
    for item, attribute in entries:
        row = rows.setdefault((item, attribute), row_with_flip(expert, revision, (item, attribute)))
        rows |= {(item, other): row for other in np.flatnonzero(row != revision.q[item]).tolist()}
    return rows


def advice(item: Any, attributes: Iterable[Any], before: Integers, after: Integers) -> str:
    """A change to one item's row, in one line."""
    added, removed = (
        listing(list(compress(attributes, changed)), len(changed), quote=False)
        for changed in (after > before, after < before)
    )
    if added and removed:
        return f"{item} needs {added} instead of {removed}"
    return f"{item} also needs {added}" if added else f"{item} does not need {removed}"


def entry_table(
    test: PreparedTest, revision: Revision, advised: dict[Entry, Integers]
) -> pd.DataFrame:
    """One line for each entry of `advised_rows`.

    ``probability`` is that of the expert's entry being wrong. PVAF is that of the expert's
    q-vector and of the one that ``advice`` names, both from the fit under the expert's Q-matrix.
    """
    q, expert = test.q, test.q.entries
    listed = items, attributes = tuple(np.array(list(advised), int).reshape(-1, 2).T)
    rows = np.array(list(advised.values()), np.int8)
    probabilities, factors = revision.probabilities, revision.log_bayes_factors
    table = {
        "item": q.items[items],
        "attribute": q.attributes[attributes],
        "expert": expert[listed].astype(int),
        "revised": revision.q[listed].astype(int),
        "probability": np.nan if probabilities is None else np.abs(probabilities - expert)[listed],
        "pvaf_before": test.pvaf(items, expert[items]),
        "pvaf_after": test.pvaf(items, rows),
        "verdict": None if factors is None else verdicts(factors[listed]),
        "advice": [
            advice(q.items[item], q.attributes, expert[item], row)
            for item, row in zip(items, rows, strict=True)
        ],
    }
    if revision.sources is not None:
        table["source"] = sources = revision.sources[listed]
        if test.wording is not None:
            tags, similar = q.frame(), test.wording.similar_rows(items)
            reasons = [with_tags(tags.iloc[rows]) for rows in similar]
            table["similar_items"] = np.where(np.isin(sources, ["wording", "both"]), reasons, "")
    return pd.DataFrame(table)
