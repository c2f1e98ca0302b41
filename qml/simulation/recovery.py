"""How well a Q-matrix or a diagnosis matches the truth."""

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Table
from qml.data.names import name_keys
from qml.errors import InputError

_N_BINS = 10


def q_recovery(true_q: Table, expert_q: Table, revised_q: Table) -> pd.Series:
    """The recovery rates of a revision.

    Parameters
    ----------
    true_q, expert_q, revised_q : DataFrames or arrays of shape (n_items, n_attributes)

    Returns
    -------
    Series
        ``qrr``: entries right. ``tpr``: the expert's right entries kept. ``tnr``: the expert's
        wrong entries corrected (NaN if there were none). ``osr`` and ``usr``: entries that are
        wrongly 1 and wrongly 0. ``vrr``: rows wholly right.

    Examples
    --------
    >>> truth, expert = [[1, 0], [0, 1]], [[1, 1], [0, 1]]
    >>> float(qml.q_recovery(truth, expert, truth)["tnr"])
    1.0
    """
    truth, expert, revised = (_like(true_q, table) for table in (true_q, expert_q, revised_q))
    right = revised == truth
    rates = {
        "qrr": right,
        "tpr": right[expert == truth],
        "tnr": right[expert != truth],
        "osr": revised > truth,
        "usr": revised < truth,
        "vrr": right.all(axis=1),
    }
    return pd.Series({name: _share(hits) for name, hits in rates.items()})


def profile_recovery(true_profiles: Table, diagnosis: Table) -> pd.Series:
    """The share of whole profiles right (``pmr``), and of single attributes right (``mmr``).

    Parameters
    ----------
    true_profiles, diagnosis : DataFrames or arrays of shape (n_persons, n_attributes)

    Examples
    --------
    >>> qml.profile_recovery([[1, 0], [1, 1]], [[1, 0], [0, 1]]).to_dict()
    {'pmr': 0.5, 'mmr': 0.75}
    """
    right = _like(true_profiles, diagnosis) == np.asarray(true_profiles)
    return pd.Series({"pmr": _share(right.all(axis=1)), "mmr": _share(right)})


def _like(truth: Table, table: Table) -> Floats:
    if np.shape(truth) != np.shape(table):
        raise InputError(f"Expected a table of shape {np.shape(truth)}; got {np.shape(table)}.")
    if isinstance(truth, pd.DataFrame) and isinstance(table, pd.DataFrame):
        table = table.iloc[_order(truth.index, table.index), _order(truth.columns, table.columns)]
    return np.asarray(table)


def _order(wanted: pd.Index, present: pd.Index) -> list[int] | slice:
    """Match by name if both have the same names, each once, and otherwise by position."""
    if wanted.equals(present):
        return slice(None)
    indices, keys = {key: index for index, key in enumerate(name_keys(present))}, name_keys(wanted)
    same = len(indices) == len(present) and indices.keys() == set(keys)
    return [indices[key] for key in keys] if same else slice(None)


def _share(hits: Booleans) -> float:
    return float(hits.mean()) if hits.size else np.nan


def calibration_error(probabilities: Table, truth: Table) -> float:
    """The mean gap between the probability of a 1 and the share of ones, in ten equal bins."""
    probabilities, truth = np.ravel(probabilities), np.ravel(truth)
    bins = np.minimum(probabilities * _N_BINS, _N_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - truth)).sum() / len(truth))
