"""Checking a Q-matrix on its own, without responses."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Table
from qml.cleaning.identifiability import (
    equivalent_profiles,
    identical_columns,
    meets_generic_conditions,
    single_attribute_items,
    without_identities,
)
from qml.cleaning.raters import rater_agreement
from qml.data.names import listing, shown
from qml.data.q_matrix import QMatrix, as_q_matrix
from qml.data.tags import similar_tags
from qml.parallel import working
from qml.profiles import MAX_PROFILE_ATTRIBUTES

_LEAST_KAPPA = 0.6


class _Finding(NamedTuple):
    check: str
    status: str
    message: str
    remedy: str = ""


@working("Checking the Q-matrix")
def check_q_matrix(q: Table, second_rater: Table = None) -> pd.DataFrame:
    """Run the checklist and the identifiability conditions on a Q-matrix.

    Parameters
    ----------
    q : DataFrame or array-like of shape (n_items, n_attributes)
    second_rater : DataFrame or array-like of the same shape, optional
        Another expert's Q-matrix, to add kappa and the cells on which the two disagree.

    Returns
    -------
    DataFrame
        The check, status, message and remedy of each finding. The status is "ok", "note",
        "warning", or "error" for a Q-matrix that no model accepts.

    References
    ----------
    Gu, Y., & Xu, G. (2019). The sufficient and necessary condition for the identifiability and
    estimability of the DINA model. Psychometrika, 84, 468-483.

    Gu, Y., & Xu, G. (2021). Sufficient and necessary conditions for the identifiability of the
    Q-matrix. Statistica Sinica, 31, 449-472.

    Xu, G., & Shang, Z. (2018). Identifying latent structures in restricted latent class models.
    Journal of the American Statistical Association, 113, 1284-1295.

    Examples
    --------
    >>> q = [[1, 0], [0, 1], [1, 1]]
    >>> qml.check_q_matrix(q).set_index("check").loc["items per attribute", "message"]
    "Fewer than three items measure 'A1' (2), 'A2' (2)."
    """
    matrix = as_q_matrix(q)
    findings = [*_checklist(matrix), _dina(matrix), _strict(matrix), _generic(matrix)]
    findings.append(_profiles(matrix))
    if alike := _groups(matrix.attributes, similar_tags(matrix.attributes)):
        pairs = listing(alike, 16, quote=False)
        message = f"These attributes are spelled alike, and were kept apart: {pairs}."
        findings.insert(0, _Finding("names", "warning", message, "If they are one, merge them."))
    if second_rater is not None:
        findings += _raters(matrix, second_rater)
    return pd.DataFrame(findings)


def indistinguishable_profiles(q: Table) -> list[list[str]]:
    """The groups of profiles, such as ``["00", "01"]``, that no item separates under DINA.

    Parameters
    ----------
    q : DataFrame or array-like of shape (n_items, n_attributes)

    Returns
    -------
    list of lists of str
        Within a group, the ideal responses are the same on every item.

    Examples
    --------
    >>> qml.indistinguishable_profiles([[1, 0], [1, 1]])
    [['00', '01']]
    """
    return equivalent_profiles(as_q_matrix(q).entries)


def _groups(names: pd.Index, groups: Iterable[list[int]]) -> list[str]:
    return [f"({listing(names[group], 16)})" for group in groups]


def _checklist(q: QMatrix) -> Iterator[_Finding]:
    entries, n_attributes = q.entries.astype(float), len(q.attributes)
    counts, shared = q.entries.sum(axis=0), entries.T @ entries
    nested = np.argwhere((shared == counts[:, None]) & (counts[:, None] < counts) & (shared > 0))
    rank = np.linalg.matrix_rank(shared)

    def finding(
        check: str, status: str, faults: Iterable[str], fine: str, fault: str, remedy: str
    ) -> _Finding:
        if not (names := listing(faults, 16, quote=False)):
            return _Finding(check, "ok", fine)
        return _Finding(check, status, fault.format(names), remedy)

    yield finding(
        "empty rows",
        "error",
        map(shown, q.items[~entries.any(axis=1)]),
        "Every item requires an attribute.",
        "No attribute is given to item {}.",
        "Give each item an attribute, or remove it.",
    )
    yield finding(
        "items per attribute",
        "warning" if counts.all() else "error",
        (f"{shown(name)} ({n})" for name, n in zip(q.attributes, counts, strict=True) if n < 3),
        "Every attribute has at least three items.",
        "Fewer than three items measure {}.",
        "Add items, or merge the attribute with a related one.",
    )
    yield finding(
        "single-attribute items",
        "warning",
        map(shown, q.attributes[single_attribute_items(q.entries) == 0]),
        "Every attribute has an item that requires it alone.",
        "No item measures {} alone.",
        "Add an item that requires only that attribute.",
    )
    yield finding(
        "identical columns",
        "warning",
        _groups(q.attributes, identical_columns(q.entries)),
        "No two attributes have the same items.",
        "These attributes have identical columns and cannot be told apart: {}.",
        "Merge them, or add items that require one without the other.",
    )
    yield finding(
        "rank",
        "warning",
        [f"{rank}, below its {n_attributes} attributes"] if rank < n_attributes else [],
        "The Q-matrix has full column rank.",
        "The Q-matrix has rank {}: some column is a combination of others.",
        "Add items with other combinations of attributes.",
    )
    yield finding(
        "nested attributes",
        "warning",
        (
            f"{shown(inner)} without {shown(outer)}"
            for inner, outer in q.attributes.to_numpy()[nested]
        ),
        "No attribute's items are a subset of another's.",
        "No item requires {}.",
        "Add such an item, unless the second attribute is a prerequisite of the first.",
    )
    yield finding(
        "identical rows",
        "note",
        _groups(q.items, identical_columns(q.entries.T)),
        "No two items require the same attributes.",
        "These items require the same attributes, which is allowed: {}.",
        "",
    )


def _dina(q: QMatrix) -> _Finding:
    """The necessary and sufficient conditions of Gu and Xu (2019)."""
    check, faults = "identifiability (DINA, DINO)", []
    if len(lacking := q.attributes[single_attribute_items(q.entries) == 0]):
        faults.append(f"no item measures {listing(lacking, 16)} alone")
    elif twins := _groups(q.attributes, identical_columns(without_identities(q.entries, 1))):
        faults.append(f"but for one item each, {', '.join(twins)} have the same items")
    if len(scarce := q.attributes[q.entries.sum(axis=0) < 3]):
        faults.append(f"fewer than three items measure {listing(scarce, 16)}")
    if not faults:
        return _Finding(check, "ok", "DINA and DINO are identified.")
    message = f"DINA and DINO are not identified: {'; '.join(faults)}."
    return _Finding(check, "warning", message, "Add items for the attributes named.")


def _strict(q: QMatrix) -> _Finding:
    """The sufficient conditions of Xu and Shang (2018)."""
    check = "identifiability (general, strict)"
    alone = single_attribute_items(q.entries)
    if alone.min() >= 3:
        return _Finding(check, "ok", "General monotone models are strictly identified.")
    if alone.min() == 2 and without_identities(q.entries, 2).any(axis=0).all():
        message = (
            "General monotone models are strictly identified, provided that mastering an "
            "attribute always helps on some item besides its two single-attribute items."
        )
        return _Finding(check, "ok", message)
    message = "Strict identifiability of general models is neither proved nor disproved."
    remedy = f"Three single-attribute items for {listing(q.attributes[alone < 3], 16)} prove it."
    return _Finding(check, "note", message, remedy)


def _generic(q: QMatrix) -> _Finding:
    """One necessary and two sufficient conditions of Gu and Xu (2021)."""
    check = "identifiability (general, generic)"
    remedy = "Add items, or merge attributes."
    if len(scarce := q.attributes[q.entries.sum(axis=0) < 3]):
        fault = f"fewer than three items measure {listing(scarce, 16)}"
    elif twins := _groups(q.attributes, identical_columns(q.entries)):
        fault = f"the labels of {', '.join(twins)} can be swapped"
    elif meets_generic_conditions(q.entries):
        return _Finding(check, "ok", "General models such as G-DINA are generically identified.")
    else:
        message = "General models may not be identified: the sufficient conditions were not met."
        return _Finding(check, "warning", message, remedy)
    message = f"General models such as G-DINA are not identified: {fault}."
    return _Finding(check, "warning", message, remedy)


def _profiles(q: QMatrix) -> _Finding:
    check = "indistinguishable profiles"
    if len(q.attributes) > MAX_PROFILE_ATTRIBUTES:
        return _Finding(check, "note", "Not checked: the profiles are too many to list.")
    if not (groups := equivalent_profiles(q.entries)):
        return _Finding(check, "ok", "Every profile has its own ideal answers under DINA.")
    examples = listing((f"({listing(group, 4, quote=False)})" for group in groups), 6, quote=False)
    message = (
        f"Under DINA, {sum(map(len, groups)):,} of {2 ** len(q.attributes):,} profiles fall into "
        f"groups that cannot be told apart: {examples}."
    )
    return _Finding(check, "warning", message, "Give each attribute a single-attribute item.")


def _raters(q: QMatrix, second_rater: Table) -> Iterator[_Finding]:
    agreement = rater_agreement(q, second_rater)
    cells = agreement.disagreements
    message = (
        f"Cohen's kappa is {agreement.kappa:.3f}; the raters disagree on {len(cells):,} of "
        f"{q.entries.size:,} entries."
    )
    yield _Finding(
        "rater agreement", "warning" if agreement.kappa < _LEAST_KAPPA else "ok", message
    )
    for item, rows in cells.groupby("item", sort=False):
        kappa = agreement.item_kappa.loc[item]
        entries = (
            f"{shown(row.attribute)} ({row.first} and {row.second})" for row in rows.itertuples()
        )
        message = f"Item {shown(item)} (kappa {kappa:.2f}) differs on {', '.join(entries)}."
        is_low = kappa < _LEAST_KAPPA
        remedy = "Have the raters discuss this item." if is_low else ""
        yield _Finding("rater disagreement", "warning" if is_low else "note", message, remedy)
