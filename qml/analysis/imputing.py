"""The pipeline's imputation: skipped answers filled in the table as it was recorded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import qml
from qml.analysis.files import put_table
from qml.analysis.pipeline import Job
from qml.arrays import MISSING
from qml.cleaning.cleaned import Cleaned
from qml.cleaning.cleaner import Cleaner, cleaner_of
from qml.data.codes import Meaning
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.folder import write_file
from qml.imputation.rfti import RFTIImputer

_BINARY_ONLY = (
    "The forests of qml impute fill only answers scored 0 or 1. For partial credit, add --draws 5 "
    "and --max-score. qml analyze needs nothing filled."
)


@contextmanager
def refusing_scores() -> Iterator[None]:
    """Where cleaning refuses a cell, say that the forests have no --max-score to offer."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith("Answers must be 0, 1 "):
            raise
        text = re.sub(r" [A-Z][^.]* --max-score \(max_score=[^)]*\)\.", "", str(error))
        raise InputError(f"{text} {_BINARY_ONLY}") from None


def load_imputer(path: Path) -> tuple[RFTIImputer, Cleaner]:
    """The fitted imputer in a model file, and the cleaning that goes before it."""
    imputer = qml.load(path)
    if not isinstance(imputer, RFTIImputer) or not hasattr(imputer, "threshold_"):
        raise InputError(f"{path} holds no fitted imputer. qml impute --save writes one.")
    return imputer, cleaner_of(imputer)


def fit_imputer(cleaned: Cleaned, **options: Any) -> RFTIImputer:
    """An imputer that learns from the persons and items that cleaning has kept."""
    if cleaned.cleaner.max_score > 1:  # as a Q-matrix by step declares
        raise InputError(_BINARY_ONLY)
    # The order of the columns may be that of the test, which shows what was not reached.
    columns = cleaned.recorded.data.columns[cleaned.cleaner.kept_items_]
    return RFTIImputer(cleaned.q_matrix, **options).fit(replace(cleaned.data, columns=columns))


def in_place(cleaned: Cleaned, filled: ResponseData) -> pd.DataFrame:
    """The input with its items scored and filled, and its other columns as they were.

    An item not given or not reached keeps its code, lest the next step take it for a skip.
    """
    recorded = cleaned.recorded
    table, scores = recorded.table.copy(), recorded.data.scores.copy()
    scores[:, cleaned.cleaner.kept_items_] = filled.scores
    unseen = recorded.declared(Meaning.NOT_ADMINISTERED, Meaning.NOT_REACHED)
    for item, column in enumerate(recorded.data.columns):
        is_missing = scores[:, item] == MISSING
        cells = scores[:, item].astype(object)
        cells[is_missing] = None
        if unseen is not None:
            codes = table.iloc[:, column].convert_dtypes().to_numpy(dtype=object, na_value=None)
            # A last zero that was taken as not reached has no code, and may be a raw choice.
            codes[recorded.coding.decode(codes, recorded.q.items[item])[0] == 0] = 0
            cells = np.where(is_missing & unseen[:, item], codes, cells)
        table.isetitem(column, cells)
    return table


def completed_tables(job: Job, n_draws: int) -> pd.DataFrame:
    """The input `n_draws` times over, with its items scored and their gaps drawn from the model."""
    job.choose_model()
    recorded, kept = job.cleaned.recorded, job.cleaned.cleaner.kept_items_
    points, tables = recorded.data.points(), []
    for drawn in qml.impute_draws(job.fit(), job.cleaned.data, n_draws, random_state=job.seed):
        points[:, kept] = drawn
        table = recorded.table.copy()
        for column, cells in zip(recorded.data.columns, points.T, strict=True):
            table.isetitem(column, pd.Series(cells, copy=True).convert_dtypes().array)
        tables.append(table)
    return pd.concat(tables, keys=range(1, n_draws + 1), names=["draw"])


def write_imputer(
    imputer: RFTIImputer, search: Path | None, plot: Path | None, save: Path | None
) -> None:
    """The search for the threshold as a table and as a picture, and the imputer itself."""
    if search:
        put_table(imputer.search_.to_frame().join(imputer.unfilled_), search)
    if plot:
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        imputer.plot_search(figure.subplots())
        write_file(plot, partial(figure.savefig, dpi=150))
    if save:
        write_file(save, partial(qml.save, imputer))
