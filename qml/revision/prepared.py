"""A user's test made ready for any number of methods, and their answers put back in its order."""

from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.names import listing, name_keys
from qml.data.q_matrix import QMatrix, as_q_matrix, validate_q_matrix
from qml.data.responses import align_responses
from qml.errors import InputError
from qml.profiles import profile_index
from qml.revision.methods import as_method
from qml.revision.ordering import canonical_order
from qml.revision.task import Revision, Task


class PreparedTest:
    """Checked input in canonical order, so that no method can depend on the order of the files.

    Parameters
    ----------
    X, q, locked, random_state, n_jobs
        As for `QMatrixReviser`.
    """

    def __init__(
        self,
        X: Table,
        q: Table,
        locked: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.q = validate_q_matrix(q).named_after(X)
        scores = align_responses(X, self.q).scores
        if (unanswered := (scores == MISSING).all(axis=0)).any():
            raise InputError(
                f"Nobody answered {listing(self.q.items[unanswered])}. "
                "Remove such items, as qml.clean does."
            )
        scores = scores[(scores != MISSING).any(axis=1)]
        # The answers to an item with one outcome say nothing of what it needs.
        constant = ~((scores == 0).any(axis=0) & (scores == 1).any(axis=0))
        self.locked = align_locks(locked, self.q) | constant[:, None]
        persons, self._items, self._attributes = canonical_order(scores, self.q, self.locked)
        cells = np.ix_(self._items, self._attributes)
        self.task = Task(
            np.ascontiguousarray(scores[persons][:, self._items]),
            np.ascontiguousarray(self.q.entries[cells]),
            np.ascontiguousarray(self.locked[cells]),
            int(np.random.default_rng(random_state).integers(2**32)),
            n_jobs,
        )

    def revise(self, method: Any) -> Revision:
        """One method's revision, in the user's order, with locks kept and nothing left empty."""
        method, expert = as_method(method), self.q.entries
        if expert.shape[1] == 1 or self.locked.all():
            return Revision(expert.copy(), expert.astype(float))
        answer = method.revise(self.task)
        suggested, probabilities = answer if isinstance(answer, Revision) else (answer, None)
        if np.shape(suggested) != expert.shape or not np.isin(suggested, (0, 1)).all():
            raise InputError(f"{method!r} did not return a {expert.shape} table of 0 and 1.")
        revised = np.where(self.locked, expert, self.restore(suggested)).astype(np.int8)
        for axis in (1, 0):
            revised |= expert * ~revised.any(axis=axis, keepdims=True)
        if probabilities is not None:
            probabilities = np.where(self.locked, expert, self.restore(probabilities))
        return Revision(revised, probabilities)

    def arrange(self, by_entry: Table) -> Floats:
        """An item × attribute table in the task's order."""
        return np.ascontiguousarray(np.asarray(by_entry)[np.ix_(self._items, self._attributes)])

    def restore(self, by_entry: Table) -> Floats:
        """An item × attribute table of the task in the user's order."""
        return np.asarray(by_entry)[np.ix_(np.argsort(self._items), np.argsort(self._attributes))]

    def pvaf(self, q: Integers) -> Floats:
        """Each item's PVAF at its row of `q`, judged from the fit under the expert's Q-matrix."""
        candidates = self.task.candidates()
        return candidates.at(candidates.pvaf, self.arrange(q))[np.argsort(self._items)]

    def every_pvaf(self) -> Floats:
        """PVAF by item and candidate q-vector, both in the user's order, judged likewise."""
        candidates = self.task.candidates()
        places = profile_index(candidates.vectors[:, self._attributes]) - 1
        return candidates.pvaf[np.ix_(np.argsort(self._items), places)]


def align_locks(locked: Any, q: QMatrix) -> Booleans:
    """Locks as an item × attribute mask, from a table, or a list of items or (item, attribute)."""
    mask = np.zeros(q.entries.shape, bool)
    if locked is None or not len(locked):
        return mask
    if not isinstance(locked, pd.DataFrame | np.ndarray) and _lists_names(locked):
        for entry in locked:
            item, *attribute = entry if isinstance(entry, tuple | list) else (entry,)
            columns = _positions(attribute, q.attributes, "attribute") if attribute else slice(None)
            mask[_positions([item], q.items, "item"), columns] = True
        return mask
    table = as_q_matrix(locked, "The table of locked entries")
    if not (table.named and q.named):
        if table.entries.shape != mask.shape:
            raise InputError(f"locked must have the shape {mask.shape}; got {table.entries.shape}.")
        if not (table.labelled and set(table.attributes) == set(q.attributes)):
            return table.entries == 1
    rows = _positions(table.items, q.items, "item") if table.named and q.named else range(len(mask))
    mask[np.ix_(rows, _positions(table.attributes, q.attributes, "attribute"))] = table.entries
    return mask


def _lists_names(locked: Any) -> bool:
    if isinstance(locked, str):
        raise InputError(f"locked must be a table or a list; got the text {locked!r}.")
    return any(
        not isinstance(entry, tuple | list) or any(isinstance(part, str) for part in entry)
        for entry in locked
    )


def _positions(names: Any, known: pd.Index, kind: str) -> list[int]:
    places = {key: place for place, key in enumerate(name_keys(known))}
    keys = name_keys(pd.Index(names))
    if unknown := [name for name, key in zip(names, keys, strict=True) if key not in places]:
        raise InputError(f"The Q-matrix has no {kind} {listing(unknown)} to lock.")
    return [places[key] for key in keys]
