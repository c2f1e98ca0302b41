"""The pipeline's questions about the list of attributes, and advice that the expert accepts."""

from typing import Any

import pandas as pd

from qml.analysis.model_tables import NO_PROFILES
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.attributes.advice import COLUMNS, check_attributes
from qml.attributes.applying import advised_q_matrix
from qml.attributes.correlations import COLUMNS as CORRELATION_COLUMNS
from qml.attributes.correlations import (
    attribute_correlations,
    estimates_correlations,
    has_too_many_profiles,
)
from qml.attributes.sampling import MAX_ITEMS
from qml.data.names import name_key, name_keys
from qml.models.bank import is_bank
from qml.profiles import MAX_PROFILE_ATTRIBUTES

ADVICE, CORRELATIONS = "advice on the attributes", "attribute correlations"
_TOO_LONG = f"They take tests of at most {MAX_ITEMS} items."


def seek_advice(job: Job, left_out: dict[str, str]) -> pd.DataFrame:
    """`check_attributes` of the expert's Q-matrix, where that applies."""
    if is_bank(job.rows, job.cleaned.data):
        left_out[ADVICE] = NO_PROFILES
    elif job.layout.narrow:
        left_out[ADVICE] = "That needs one Q-matrix, with a row for each item."
    elif len(job.rows.items) > MAX_ITEMS:
        left_out[ADVICE] = _TOO_LONG
    else:
        model = job.fit()
        announce("Checking the attributes")
        return check_attributes(model, job.cleaned.data, random_state=job.seed)
    return pd.DataFrame(columns=list(COLUMNS))


def correlations_table(model: Any, seed: int, left_out: dict[str, str]) -> pd.DataFrame:
    """`attribute_correlations`, where that applies."""
    fitted = model.fitted_
    if len(fitted.q.attributes) > MAX_PROFILE_ATTRIBUTES:
        left_out[CORRELATIONS] = "So many attributes have too many pairs to list."
    elif len(getattr(fitted, "strategies", ())) or not estimates_correlations(model):
        left_out[CORRELATIONS] = "This model does not estimate them."
    elif has_too_many_profiles(model):
        left_out[CORRELATIONS] = "The model has more free profiles than persons."
    else:
        return attribute_correlations(model, random_state=seed)
    return pd.DataFrame(columns=CORRELATION_COLUMNS)


def stems_from(advice: pd.DataFrame, q: pd.DataFrame, revised: pd.DataFrame) -> pd.DataFrame:
    """The entries whose change may only make up for an attribute too many, or one too few.

    Those are the changes that a merge would undo, and all those of a missing attribute's items.
    """
    stems = pd.DataFrame(False, q.index, q.columns)
    for row in advice.itertuples():
        if row.suggestion == "add":
            stems.loc[list(row.items)] = True
        elif row.suggestion == "merge":
            pair = [row.attribute, row.other]
            stems.loc[q[pair].any(axis=1) == revised[pair].any(axis=1), pair] = True
    return stems


def follow_advice(
    q: pd.DataFrame, advice: pd.DataFrame, prerequisites: Any = ()
) -> tuple[pd.DataFrame, Any]:
    """`advised_q_matrix`, for advice of several rounds, in which "A+B" may be merged again."""
    while len(advice):
        known = [*name_keys(q.columns), name_key(None)]
        is_known = advice[["attribute", "other"]].map(name_key).isin(known).all(axis=1)
        is_ready = is_known | (advice["suggestion"] == "add")
        is_ready |= not is_ready.any()  # and so is refused
        q, prerequisites = advised_q_matrix(q, advice[is_ready], prerequisites)
        advice = advice[~is_ready]
    return q, prerequisites
