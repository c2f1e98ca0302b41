"""Q-matrices with several rows for an item: one for each step, or for each strategy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.data.limits import check_limit
from qml.data.names import has_names, listing, name_keys, shown
from qml.data.q_matrix import QMatrix, as_q_matrix, validate_q_matrix
from qml.errors import InputError
from qml.profiles import MAX_PROFILE_ATTRIBUTES

Strategies: TypeAlias = Sequence[Table] | Mapping[Any, Table]


class QLayout(NamedTuple):
    """Any model's `q`, as cleaning sees it."""

    by_item: Table
    """The attributes that any step or strategy of each item needs."""
    narrow: Callable[[pd.DataFrame, Booleans], Any] | None = None
    """`q` for what is left of `by_item`, and the items kept. None if q has one row an item."""


def as_layout(q: Any) -> QLayout:
    """The layout of one Q-matrix, of one by item and step, or of one for each strategy."""
    if has_steps(q):
        union, entries, tops = validate_steps(q)

        def steps(left: pd.DataFrame, kept: Booleans) -> pd.DataFrame:
            index = within_items(left.index, tops[kept], step_numbers(tops[kept]), "step")
            return pd.DataFrame(entries[kept.repeat(tops)], index, union.attributes)[left.columns]

        return QLayout(union.frame(), steps)
    parts = q.values() if isinstance(q, Mapping) else q if isinstance(q, Sequence) else ()
    if getattr(q, "ndim", 0) != 3 and np.ndim(next(iter(parts), 0)) != 2:
        return QLayout(q)
    union, entries, names = _stack_strategies(q)

    def strategies(left: pd.DataFrame, kept: Booleans) -> Strategies:
        by_strategy = entries[kept].swapaxes(0, 1)
        tables = [pd.DataFrame(e, left.index, union.attributes)[left.columns] for e in by_strategy]
        return dict(zip(names, tables, strict=True)) if isinstance(q, Mapping) else tables

    return QLayout(union.like_input(union.entries), strategies)


def has_steps(q: Table) -> bool:
    """Whether `q` is indexed by item and step."""
    return isinstance(q, pd.DataFrame) and q.index.nlevels == 2


def validate_steps(q: pd.DataFrame) -> tuple[QMatrix, Integers, Integers]:
    """Check a Q-matrix indexed by item and step.

    Returns
    -------
    QMatrix
        The attributes that any step of each item needs.
    entries : int array of shape (n_steps, n_attributes)
        The first item's steps in order, then the second's, and so on.
    max_scores : int array of shape (n_items,)
    """
    rows = validate_q_matrix(q.set_axis(step_labels(q.index)))
    owners, items = pd.factorize(q.index.get_level_values(0), use_na_sentinel=False)
    steps = pd.to_numeric(q.index.get_level_values(1), errors="coerce").to_numpy(dtype=float)
    order, max_scores = np.lexsort((steps, owners)), np.bincount(owners)
    faults = steps[order] != step_numbers(max_scores)
    if faults.any():
        owner = owners[order][faults.argmax()]
        raise InputError(
            f"The steps of item {shown(items[owner])} must be numbered 1, 2, ...; received "
            f"{listing(q.index.get_level_values(1)[owners == owner])}."
        )
    entries = rows.entries[order]
    needed = np.maximum.reduceat(entries, np.cumsum(max_scores) - max_scores)
    by_item = pd.DataFrame(needed, items.rename(q.index.names[0]), rows.attributes)
    return validate_q_matrix(by_item), entries, max_scores


def by_step(q: QMatrix, step_q: Integers, n_steps: Integers) -> QMatrix:
    """A Q-matrix whose rows are the steps of the items of `q`."""
    steps = within_items(q.items, n_steps, step_numbers(n_steps), "step")
    return QMatrix(step_q, step_labels(steps), q.attributes, steps=steps)


def q_rows(model: Any) -> Integers:
    """A fitted model's q-vectors: by step if it was given them so, and otherwise by item."""
    return model.step_q_ if has_steps(model.q) else model.q_.entries


def step_labels(steps: pd.Index) -> pd.Index:
    """Pairs of item and step as text."""
    return pd.Index([f"{item}, step {step}" for item, step in steps], name="item")


def step_numbers(max_scores: Integers) -> Integers:
    """1, 2, ... up to each item's highest score, item after item."""
    return np.concatenate([np.arange(1, top + 1) for top in max_scores])


def within_items(items: pd.Index, counts: Integers | int, parts: Any, name: str) -> pd.MultiIndex:
    """An index of `counts` rows for each item, which `parts` tell apart."""
    return pd.MultiIndex.from_arrays([items.repeat(counts), parts], names=["item", name])


def validate_strategies(
    strategies: Strategies, *, allow_empty_rows: bool = False
) -> tuple[QMatrix, Integers, pd.Index]:
    """Check one Q-matrix for each strategy, matching items and attributes by name.

    Parameters
    ----------
    strategies : sequence of Q-matrices, or mapping from a strategy's name to its Q-matrix
        A labelled one may leave out the attributes that it does not use.
    allow_empty_rows : bool
        Read a row of zeros as a strategy that does not apply to the item. The row is replaced by
        that of a strategy that does.

    Returns
    -------
    QMatrix
        The attributes that any strategy needs.
    entries : int array of shape (n_items, n_strategies, n_attributes)
    names : Index
    """
    union, entries, names = _stack_strategies(strategies)
    applies = entries.any(axis=2)
    items, empty = np.nonzero(~applies)
    if len(items) and not allow_empty_rows:
        raise InputError(
            f"The Q-matrix of strategy {shown(names[empty[0]])} gives no attribute to item "
            f"{listing(union.items[items[empty == empty[0]]])}. Each item needs at least one 1 "
            "under every strategy: repeat the row where the strategies do not differ."
        )
    entries[items, empty] = entries[items, applies.argmax(axis=1)[items]]
    return union, entries, names


def _stack_strategies(strategies: Strategies) -> tuple[QMatrix, Integers, pd.Index]:
    named = _by_name(strategies)
    matrices = {
        name: as_q_matrix(q, f"The Q-matrix of strategy {shown(name)}") for name, q in named.items()
    }
    lead = max(matrices.values(), key=lambda matrix: (matrix.named, _has_headings(matrix)))
    attributes = _all_attributes(list(matrices.values())) or list(lead.attributes)
    lead = replace(lead, attributes=pd.Index(attributes, name=lead.attributes.name))
    entries = np.stack([_laid_out_like(lead, matrix, name) for name, matrix in matrices.items()], 1)
    check_limit(len(attributes), MAX_PROFILE_ATTRIBUTES, "attributes")
    union = validate_q_matrix(lead.with_entries(entries.max(axis=1)))
    return union, entries, pd.Index(list(named), name="strategy")


def _by_name(strategies: Strategies) -> Mapping[Any, Table]:
    expected = "Expected a list of two or more Q-matrices, one for each strategy, as in [q1, q2]"
    if not isinstance(strategies, Mapping):
        listed = isinstance(strategies, list | tuple) or getattr(strategies, "ndim", 0) == 3
        if not listed:
            raise InputError(f"{expected}; received one {type(strategies).__name__}.")
        strategies = dict(enumerate(strategies, start=1))
    if len(strategies) < 2:
        raise InputError(f"{expected}; received {len(strategies)}.")
    return strategies


def _has_headings(matrix: QMatrix) -> bool:
    return matrix.labelled and has_names(matrix.attributes)


def _all_attributes(matrices: list[QMatrix]) -> list[Any]:
    """The named attributes, each in its first spelling."""
    spellings: dict[str, Any] = {}
    for matrix in filter(_has_headings, matrices):
        for key, attribute in zip(name_keys(matrix.attributes), matrix.attributes, strict=True):
            spellings.setdefault(key, attribute)
    return list(spellings.values())


def _laid_out_like(lead: QMatrix, matrix: QMatrix, name: Any) -> Integers:
    """A strategy's entries, on the items and attributes of `lead`."""
    subject, entries = f"The Q-matrix of strategy {shown(name)}", matrix.entries
    if matrix.matches_by_name(lead):
        wanted, present = pd.Index(name_keys(lead.items)), pd.Index(name_keys(matrix.items))
        strays = [*lead.items[~wanted.isin(present)], *matrix.items[~present.isin(wanted)]]
        if strays:
            raise InputError(
                f"{subject} must list the same items as the others; they differ in "
                f"{listing(strays)}."
            )
        entries = entries[present.get_indexer(wanted)]
    if _has_headings(matrix):
        indices = pd.Index(name_keys(matrix.attributes)).get_indexer(name_keys(lead.attributes))
        entries = np.where(indices >= 0, entries[:, indices], 0)
    if entries.shape != (shape := (len(lead.items), len(lead.attributes))):
        raise InputError(
            f"{subject} must have the shape {shape}, since without names its items and attributes "
            f"are matched by position; received {matrix.entries.shape}."
        )
    return entries
