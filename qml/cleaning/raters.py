"""Agreement between two raters' Q-matrices."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers, Table
from qml.data.names import is_numbering, listing, name_keys
from qml.data.q_matrix import as_q_matrix
from qml.errors import InputError


@dataclass(frozen=True, eq=False)
class RaterAgreement:
    """Cohen's kappa between two Q-matrices.

    Attributes
    ----------
    kappa : float
        Over all entries.
    item_kappa : Series of shape (n_items,)
        NaN where both raters gave every attribute, or none.
    disagreements : DataFrame
        The item, attribute, and first and second rater's entry of each cell that differs.
    """

    kappa: float
    item_kappa: pd.Series
    disagreements: pd.DataFrame


def rater_agreement(first: Table, second: Table) -> RaterAgreement:
    """Cohen's kappa between two Q-matrices, which are matched by name.

    Parameters
    ----------
    first, second : DataFrame or array-like of shape (n_items, n_attributes)

    Returns
    -------
    RaterAgreement
        With ``kappa``, ``item_kappa`` and the ``disagreements``.

    References
    ----------
    Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and Psychological
    Measurement, 20, 37-46.

    Examples
    --------
    >>> qml.rater_agreement([[1, 0], [0, 1]], [[1, 0], [1, 1]]).kappa
    0.5
    """
    ours, theirs = as_q_matrix(first), as_q_matrix(second, "The second rater's Q-matrix")
    labelled = ours.labelled and theirs.labelled
    rows = _order(ours.items, theirs.items, "item", ours.matches_by_name(theirs))
    columns = _order(ours.attributes, theirs.attributes, "attribute", labelled)
    entries = theirs.entries[np.ix_(rows, columns)]
    differ = np.nonzero(ours.entries != entries)
    cells = {
        "item": ours.items[differ[0]],
        "attribute": ours.attributes[differ[1]],
        "first": ours.entries[differ],
        "second": entries[differ],
    }
    return RaterAgreement(
        float(_kappa(ours.entries.ravel(), entries.ravel())),
        pd.Series(_kappa(ours.entries, entries), index=ours.items, name="kappa"),
        pd.DataFrame(cells),
    )


def _order(ours: pd.Index, theirs: pd.Index, kind: str, named: bool) -> Integers:
    indices = pd.Index(name_keys(theirs)).get_indexer(name_keys(ours))
    by_name = named and ((indices >= 0).any() or not (is_numbering(ours) or is_numbering(theirs)))
    if by_name and (unmatched := [*ours[indices < 0], *theirs.delete(indices[indices >= 0])]):
        raise InputError(f"Only one of the two raters has the {kind} {listing(unmatched)}.")
    if len(ours) != len(theirs):
        raise InputError(f"The first rater has {len(ours)} {kind}s, and the second {len(theirs)}.")
    return indices if by_name else np.arange(len(ours))


def _kappa(first: Integers, second: Integers) -> Floats:
    ones, other_ones = first.mean(axis=-1), second.mean(axis=-1)
    # κ = (p_o − p_e) / (1 − p_e), with p_e the agreement expected by chance.
    p_e = ones * other_ones + (1 - ones) * (1 - other_ones)
    return ((first == second).mean(axis=-1) - p_e) / np.where(p_e < 1, 1 - p_e, np.nan)
