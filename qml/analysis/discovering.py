"""The pipeline without a Q-matrix: clean, then search for one."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import qml
from qml.analysis.files import Inputs, put_table
from qml.analysis.pipeline import Job
from qml.attributes.estimator import QMatrixEstimator
from qml.attributes.untagged import item_columns
from qml.cleaning.cleaned import Cleaned
from qml.data.codes import Coding
from qml.data.names import listing, name_keys
from qml.folder import write_file
from qml.models.options import find_indices


def clean_untagged(
    inputs: Inputs, leave_out: Sequence[str], times: Path | None = None, **options: Any
) -> Cleaned:
    """Read and clean the responses, taking every column that may be an item for one."""
    X, codes = inputs.responses(lambda codes: Coding(**codes))
    X = X.drop(columns=X.columns[find_indices(leave_out, X.columns, "--leave-out", "column")])
    coding = Coding(**codes).for_items(X.columns)
    scored = pd.DataFrame(
        {name: coding.decode(cells.to_numpy(), name)[0] for name, cells in X.items()}
    )
    items = item_columns(scored, options.get("max_score"), options.get("sample_weight"))
    q = pd.DataFrame(1, items.rename("item"), ["ability"])
    return Job(X, q, times=times and qml.read_responses(times), **codes, **options).cleaned


def discover(cleaned: Cleaned, known: pd.DataFrame | None, **options: Any) -> QMatrixEstimator:
    """The search, on the persons and items that cleaning has kept."""
    cleaner = cleaned.cleaner
    if known is not None:
        set_aside = name_keys(cleaner.q_.items[~cleaner.kept_items_])
        known = known[~pd.Index(name_keys(known.index)).isin(set_aside)]
    has_parts = cleaned.data.scores.max() > 1 or cleaned.data.levels is not None
    max_score = np.nanmax(cleaned.data.points()) if has_parts else None
    return QMatrixEstimator(known=known, max_score=max_score, **options).fit(cleaned.data)


def write_discovery(
    found: QMatrixEstimator,
    out: Path | None,
    probabilities: Path | None,
    evidence: Path | None,
    save: Path | None,
) -> None:
    """The Q-matrix, by default to standard output, and whatever else was asked for."""
    put_table(found.q_matrix_, out)
    if probabilities:
        put_table(found.probabilities_.round(3), probabilities)
    if evidence:
        put_table(found.evidence_.round(1), evidence)
    if save:
        write_file(save, partial(qml.save, found))


def describe(found: QMatrixEstimator) -> Iterator[str]:
    """What was found, for a terminal. The estimator has warned if it is one ability."""
    if found.one_ability_ and found.n_attributes_ == 1:
        return
    kind = "continuous" if found.continuous_ else "all-or-nothing"
    yield f"Attributes: {found.n_attributes_}, {kind}. The most typical items, to name them by:"
    for attribute, rows in found.typical_items_.groupby("attribute", sort=False):
        yield f"  {attribute}: {listing(rows['item'], quote=False)}"
    if len(found.unrelated_items_):
        yield f"  No attribute: {listing(found.unrelated_items_, 12, quote=False)}"
    unsure = int(((found.probabilities_ - 0.5).abs() < 0.3).sum().sum())
    yield f"Entries with a probability between .2 and .8: {unsure} of {found.q_matrix_.size}."
