"""`qml.apply_advice`: the model that `check_attributes` advises."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone

from qml.arguments import require_choice
from qml.data.names import listing
from qml.data.q_matrix import validate_q_matrix
from qml.engine.structures import STRUCTURES
from qml.errors import InputError
from qml.models.gdina import GDINA
from qml.models.nida import NIDA
from qml.models.options import find_indices
from qml.models.partial_mastery import PartialMastery
from qml.models.posterior import as_fitted
from qml.profiles import all_profiles, prerequisite_pairs

SUGGESTIONS = ("merge", "add", "prerequisite")


def apply_advice(model: Any, advice: pd.DataFrame) -> Any:
    """A copy of the model, not yet fitted, with the advised Q-matrix and prerequisites.

    Parameters
    ----------
    model : GDINA, PartialMastery or NIDA
        As given to `check_attributes`.
    advice : DataFrame
        Its rows, or those that you accept. A new attribute may be renamed, and its items changed.

    Returns
    -------
    A model of the same class
        Its ``q`` is the new Q-matrix, in which merged attributes are named like "A1+A2". With any
        prerequisites, its ``structure`` lists them.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=18, quality="high", hidden_attribute=0.4)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.apply_advice(model, qml.check_attributes(model, test.responses)).q.columns.tolist()
    ['A1', 'A2', 'A3', 'New1']
    """
    fitted = as_fitted(model)
    if not isinstance(model, GDINA | NIDA | PartialMastery):
        kind = type(model).__name__
        raise InputError(f"apply_advice takes a GDINA, PartialMastery or NIDA model; got {kind}.")
    before = []
    if fitted.lists_profiles:
        indices = prerequisite_pairs(fitted.over_profiles("profiles").profiles)
        before = fitted.q.attributes.to_numpy()[indices].tolist()
    q, pairs = advised_q_matrix(fitted.q.frame(), advice, before)
    if not fitted.q.labelled:
        q, pairs = q.to_numpy(), [tuple(q.columns.get_indexer(pair).tolist()) for pair in pairs]
    advised = clone(model).set_params(q=q)
    if (
        fitted.scale is not None
    ):  # which a column or the steps of the old Q-matrix may have declared
        advised.set_params(max_score=fitted.scale.max_scores.tolist())
    if isinstance(model, PartialMastery):
        if pairs:
            raise InputError("Skills by degrees have no prerequisites: apply that advice to GDINA.")
        return advised
    structure = model.structure if isinstance(model.structure, str) else "saturated"
    if STRUCTURES[model.structure_](all_profiles(q.shape[1])).fewest_attributes > q.shape[1]:
        structure = "saturated"
    return advised.set_params(structure=pairs or structure)


def advised_q_matrix(
    q: pd.DataFrame, advice: pd.DataFrame, prerequisites: Any = ()
) -> tuple[pd.DataFrame, list[tuple[Any, ...]]]:
    """The new Q-matrix, and the advised and the given `prerequisites` under its names."""
    needed = ["suggestion", "attribute", "other", "items"]
    if not isinstance(advice, pd.DataFrame) or not set(needed) <= set(advice.columns):
        raise InputError(f"advice must be a table with the columns {listing(needed)}.")
    size, added = q.shape[1], {}
    same, before = np.zeros((2, size, size), bool)
    for pair in prerequisites:
        before[*find_indices(pair, q.columns, "structure", "attribute")] = True
    for suggestion, attribute, other, items in advice[needed].itertuples(index=False):
        require_choice("suggestion", suggestion, SUGGESTIONS)
        if suggestion != "add":
            indices = find_indices([attribute, other], q.columns, "The advice", "attribute")
            (same if suggestion == "merge" else before)[*indices] = True
        elif pd.api.types.is_list_like(items):
            indices = find_indices(items, q.index, "The advice", "item")
            added[attribute] = np.isin(np.arange(len(q)), indices)
        else:
            raise InputError(f"The items of a new attribute must be a list; got {items!r}.")
    # Attributes that come before each other are one, too.
    n_groups, groups = connected_components(same | same.T | before, connection="strong")
    groups = pd.factorize(groups)[0]
    members = [q.columns[groups == group] for group in range(n_groups)]
    names = [each[0] if len(each) == 1 else "+".join(map(str, each)) for each in members]
    entries = np.column_stack([*(q[each].any(axis=1) for each in members), *added.values()])
    table = pd.DataFrame(
        entries.astype(int), q.index, pd.Index([*names, *added], name=q.columns.name)
    )
    pairs = np.unique(groups[np.argwhere(before)], axis=0)
    return validate_q_matrix(table).frame(), [(names[a], names[b]) for a, b in pairs if a != b]
