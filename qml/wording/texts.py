"""The texts that a user gives, matched to the items and attributes of a Q-matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Floats
from qml.data.headings import is_heading
from qml.data.item_texts import ITEM_TEXTS
from qml.data.names import has_names, listing, name_keys, repeated_names
from qml.data.q_matrix import QMatrix
from qml.errors import InputError
from qml.models.fitting import warn
from qml.wording.encoders import embed
from qml.wording.likeness import Wording

MOST_CHARACTERS = 5000
"""Of one text. The rest is not read, so that a pasted passage or image costs no time."""

NO_WORDING = (
    "There is no wording to read. Give the items' texts, or add a column headed 'text' to the "
    "Q-matrix's file."
)


def own_texts(q: Any) -> Any:
    """The texts that the file of a Q-matrix had beside its items, or None."""
    return getattr(q, "attrs", {}).get(ITEM_TEXTS)


def read_wording(q: QMatrix, texts: Any, encoder: Any = None) -> Wording | None:
    """The wording of the items of `q`, or None if there is none."""
    owners, items = np.arange(len(q.items)), q.items
    if q.steps is not None:
        owners, items = pd.factorize(q.steps.get_level_values(0))
    matched = [] if texts is None else match_texts(texts, items).tolist()
    if not any(matched):
        if encoder is not None:
            raise InputError(NO_WORDING)
        return None
    names = attribute_texts(q.attributes)
    return Wording(matched, names, owners, embeddings_of([*matched, *names], encoder))


def embeddings_of(texts: list[str], encoder: Any) -> Floats | None:
    return None if encoder is None else embed(texts, encoder)


def as_texts(texts: Any, what: str = "texts") -> pd.Series:
    """A Series of str from a Series, mapping, list or table. A missing text becomes ""."""
    if isinstance(texts, pd.DataFrame):
        columns = [column for column in texts if is_heading(column, "text") or texts.shape[1] == 1]
        if not columns:
            raise InputError(f"{what} has several columns, and none is headed 'text'.")
        texts = texts[columns[0]]
    if not isinstance(texts, pd.Series | Mapping):
        if np.ndim(np.asarray(texts, dtype=object)) != 1:
            kind = type(texts).__name__
            raise InputError(f"{what} must be a Series, a dict or a list of texts; got a {kind}.")
        texts = list(texts)
    series = pd.Series(texts, dtype=object)
    plain = ["" if pd.isna(text) else str(text).strip()[:MOST_CHARACTERS] for text in series]
    return pd.Series(plain, series.index, dtype=str, name="text")


def match_texts(texts: Any, names: pd.Index, what: str = "texts", kind: str = "item") -> pd.Series:
    """The text of each name, or "". Texts that have no names are taken in order."""
    series = as_texts(texts, what)
    keys, wanted = pd.Index(name_keys(series.index)), pd.Index(name_keys(names))
    # The labels 0, 1, 2, ... of a Series are names only where they are the Q-matrix's too.
    shares_labels = isinstance(texts, pd.Series | pd.DataFrame) and wanted.isin(keys).all()
    if not (isinstance(texts, Mapping) or has_names(series.index) or shares_labels):
        if len(series) != len(names):
            raise InputError(
                f"{what} has no names, and {len(series):,} entries for {len(names):,} {kind}s."
            )
        return series.set_axis(names)
    if repeated := repeated_names(series.index[keys.isin(wanted)]):
        raise InputError(f"{what} has more than one entry for {kind} {listing(repeated)}.")
    if len(series) and not wanted.isin(keys).any():
        raise InputError(
            f"{what} names {listing(series.index, 3)}, but the Q-matrix's {kind}s are "
            f"{listing(names, 3)}. Give the same names, or a list in the Q-matrix's order."
        )
    if (is_absent := ~wanted.isin(keys)).any() and len(strays := series.index[~keys.isin(wanted)]):
        warn(
            f"{what} has nothing for {kind} {listing(names[is_absent], 3)}, and names "
            f"{listing(strays, 3)}, which the Q-matrix lacks. Check their spelling."
        )
    by_key = dict(zip(keys, series, strict=True))
    return pd.Series([by_key.get(key, "") for key in wanted], names, dtype=str, name="text")


def attribute_texts(attributes: pd.Index, descriptions: Any = None) -> list[str]:
    """The names and then any descriptions, which would dilute a name if joined to it."""
    names = list(map(str, attributes))
    if descriptions is None:
        return names
    return [*names, *match_texts(descriptions, attributes, "descriptions", "attribute")]
