"""A Q-matrix that is kept as each item's list of skills, since a log may have very many items."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from qml.arrays import Integers
from qml.data.cells import cell_mark, to_numbers
from qml.data.headings import is_heading
from qml.data.limits import check_limit
from qml.data.names import listing, name_key, name_keys, repeated_names
from qml.data.q_matrix import as_q_matrix
from qml.data.tags import merge_tags
from qml.errors import InputError

MAX_LOG_ITEMS, MAX_LOG_ATTRIBUTES = 250_000, 5_000


@dataclass(frozen=True, eq=False)
class Tags:
    """The `attributes` at ``indices[edges[j]:edges[j + 1]]`` are those of ``items[j]``."""

    items: pd.Index
    attributes: pd.Index
    edges: Integers
    indices: Integers

    @classmethod
    def read(cls, q: Any, drop_untagged: bool = False) -> Self:
        """From a Q-matrix, a table of item and skill pairs, or a mapping from item to skills."""
        tags = cls._of_any(q)
        if (is_tagged := np.diff(tags.edges) > 0).all():
            return tags
        if not (drop_untagged and is_tagged.any()):
            raise InputError(
                f"The Q-matrix gives no attribute to item {listing(tags.items[~is_tagged])}. "
                "Each item needs at least one: add it, or remove the item."
            )
        return replace(tags, items=tags.items[is_tagged], edges=np.unique(tags.edges))

    @classmethod
    def _of_any(cls, q: Any) -> Self:
        if isinstance(q, cls):
            return q
        if isinstance(q, Mapping | pd.Series):
            lists = {item: [*at] if isinstance(at, set) else at for item, at in q.items()}
            skills = (q if isinstance(q, pd.Series) else pd.Series(lists, dtype=object)).explode()
            return cls._of_pairs(skills.index, skills.to_numpy())
        if not isinstance(q, pd.DataFrame):
            matrix = as_q_matrix(q)
            # A log refers to the rows of an array by their indices.
            return cls._of_table(
                matrix.frame().reset_index(drop=True) if not matrix.labelled else matrix.frame()
            )
        named = [heading for heading in q.columns[:2] if is_heading(heading, "item")]
        table = q.set_index(named[0]) if named else q
        return cls._of_any(table.iloc[:, 0]) if is_pairs(q) else cls._of_table(table)

    @classmethod
    def _of_pairs(cls, items: pd.Index, skills: Any) -> Self:
        (rows, items), (columns, attributes) = _factorize(items), _factorize(pd.Index(skills))
        is_pair = (rows >= 0) & (columns >= 0)
        return cls._of_entries(items, attributes, rows[is_pair], columns[is_pair])

    @classmethod
    def _of_table(cls, q: pd.DataFrame) -> Self:
        _check_size(*q.shape)
        if repeated := repeated_names(q.index):
            raise InputError(f"The Q-matrix has more than one item named {listing(repeated)}.")
        rows = []
        for attribute, column in q.items():
            marks = np.nan_to_num(to_numbers(column.to_numpy(), cell_mark), nan=0)
            if (faults := (marks != 0) & (marks != 1)).any():
                raise InputError(
                    f"The Q-matrix must hold only 0 and 1, but attribute {listing([attribute])} "
                    f"holds {listing(column[faults].unique())}. A table of pairs has two columns, "
                    "headed item_id and skill."
                )
            rows.append(np.flatnonzero(marks))
        columns = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        return cls._of_entries(q.index, q.columns, np.concatenate([columns[:0], *rows]), columns)

    @classmethod
    def _of_entries(
        cls, items: pd.Index, attributes: pd.Index, rows: Integers, columns: Integers
    ) -> Self:
        _check_size(len(items), len(attributes))
        merged, attributes = merge_tags(np.eye(len(attributes), dtype=np.int8), attributes)
        columns, shape = merged.argmax(axis=1)[columns], (len(items), len(attributes))
        entries = coo_array((np.ones(len(rows)), (rows, columns)), shape=shape).tocsr()
        return cls(items, attributes, entries.indptr.astype(int), entries.indices.astype(int))

    @cached_property
    def weights(self) -> csr_array:
        """Item × attribute. Each row takes the mean over an item's skills."""
        counts, shape = np.diff(self.edges), (len(self.items), len(self.attributes))
        return csr_array((np.repeat(1 / counts, counts), self.indices, self.edges), shape=shape)

    @cached_property
    def item_indices(self) -> dict[str, int]:
        """By `name_key`."""
        return {key: index for index, key in enumerate(name_keys(self.items))}

    @cached_property
    def attribute_keys(self) -> list[str]:
        """The `name_key` of each attribute."""
        return name_keys(self.attributes)

    @cached_property
    def attribute_indices(self) -> dict[str, int]:
        """By `name_key`."""
        return {key: index for index, key in enumerate(self.attribute_keys)}

    def pairs(self) -> pd.DataFrame:
        """A row for each item and each of its skills."""
        items = self.items.repeat(np.diff(self.edges))
        return pd.DataFrame({"item_id": items, "skill": self.attributes[self.indices]})

    def frame(self) -> pd.DataFrame:
        """As a Q-matrix."""
        return pd.DataFrame((self.weights > 0).toarray().astype(int), self.items, self.attributes)

    def find(self, items: list[Hashable]) -> Integers:
        """The index of each of these items."""
        indices = np.array([self.item_indices.get(name_key(item), -1) for item in items], int)
        if (indices < 0).any():
            unknown = [item for item, index in zip(items, indices, strict=True) if index < 0]
            raise InputError(
                f"The Q-matrix lacks item {listing(unknown)}. Give each item its skills; a fitted "
                "tracker takes new ones through add_items."
            )
        return indices

    def extended(self, more: "Tags") -> Self:
        """With further items. One that is here already must have the same skills."""
        columns = pd.Index(self.attribute_keys).get_indexer(more.attribute_keys)
        if (columns < 0).any():
            raise InputError(
                f"The tracker has no attribute {listing(more.attributes[columns < 0])}. "
                "A new attribute needs a new fit."
            )
        rows, items = _factorize(self.items.append(more.items))
        old, new = self.weights.tocoo(), more.weights.tocoo()
        rows = np.append(old.row, rows[len(self.items) + new.row])
        both = self._of_entries(items, self.attributes, rows, np.append(old.col, columns[new.col]))
        if len(changed := self.items[np.diff(both.edges)[: len(self.items)] > np.diff(self.edges)]):
            raise InputError(f"Item {listing(changed)} is known already, with other skills.")
        return both


def is_pairs(q: Any) -> bool:
    """Whether this is a table with a row for each item and each of its skills."""
    if not isinstance(q, pd.DataFrame) or len(q.columns) != 2:
        return False
    if not (named := [heading for heading in q if is_heading(heading, "item")]):
        return False
    skills = q.set_index(named[0]).iloc[:, 0]
    return is_heading(skills.name, "skills") or not skills.isin([0, 1]).all()


def _factorize(names: pd.Index) -> tuple[Integers, pd.Index]:
    """As `pandas.factorize`, but names with the same `name_key` are one."""
    codes, spellings = pd.factorize(names)
    same, _ = pd.factorize(pd.Index(name_keys(spellings)))
    firsts = np.unique(same, return_index=True)[1]
    return np.append(same, -1)[codes], pd.Index(spellings[firsts].tolist())


def _check_size(n_items: int, n_attributes: int) -> None:
    if not n_items or not n_attributes:
        raise InputError(f"The Q-matrix has {n_items} items and {n_attributes} attributes.")
    check_limit(n_items, MAX_LOG_ITEMS, "items in a practice log")
    check_limit(n_attributes, MAX_LOG_ATTRIBUTES, "attributes in a practice log")
