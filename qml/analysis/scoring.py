"""Diagnosing the next cohort with a fitted model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qml.analysis.labels import labelled
from qml.analysis.model_tables import mastery_table
from qml.arrays import Table
from qml.data.cleaning import Cleaned, Cleaner
from qml.errors import InputError
from qml.models.base import DiagnosisModel
from qml.models.pipelines import flat_steps


def diagnose(model: Any, X: Table, *, times: Table = None, **codes: Any) -> pd.DataFrame:
    """Diagnose new persons, even one, as ``mastery.csv`` does, with no refit.

    Parameters
    ----------
    model : a fitted model, `QMatrixReviser` or Pipeline
        The model of an analysis carries its cleaning, which is replayed on X.
    X : DataFrame or array of shape (n_persons, n_columns)
        Recorded as the first cohort's responses were.
    times : optional
        As for `qml.clean`.
    **codes
        Further codes, such as ``missing_codes=[99]``, or another ``key``.

    Returns
    -------
    DataFrame
        The columns of `person_table`. The note says if cleaning would have set the person aside.
    """
    scorer = Scorer(model, **codes)
    return scorer.diagnose(scorer.cleaner.clean(X, times=times))


class Scorer:
    """Whatever was saved, as a `cleaner`, any `imputers`, and the `model` that diagnoses."""

    def __init__(self, saved: Any, **codes: Any) -> None:
        *steps, last = flat_steps(saved) or [saved]
        self.model = getattr(last, "model_", last)
        if not isinstance(self.model, DiagnosisModel) or not hasattr(self.model, "profiles_"):
            raise InputError(
                "Scoring needs a fitted diagnosis model, such as the model.skops of qml analyze; "
                f"this {type(last).__name__} is not one."
            )
        has_cleaner = bool(steps) and isinstance(steps[0], Cleaner)
        cleaner = steps[0] if has_cleaner else getattr(self.model, "cleaner_", None)
        if cleaner is None:
            top = self.model.fitted_.max_score
            cleaner = Cleaner(self.model.q_, max_score=top).keep_everything()
        self.cleaner, self.imputers = cleaner.with_codes(**codes), steps[has_cleaner:]

    def diagnose(self, cleaned: Cleaned) -> pd.DataFrame:
        """The diagnosis of persons whom `cleaner` has cleaned."""
        cleaned, q = labelled(cleaned), self.model.q_

        def fitted_items(table: pd.DataFrame, gap: Any) -> pd.DataFrame:
            # A Pipeline's model has every item, also those that cleaning set aside.
            if len(q.items) > table.shape[1]:
                table = table.reindex(columns=self.cleaner.q_.items, fill_value=gap)
            return table if q.named else table.set_axis(range(len(q.items)), axis=1)

        X, given = fitted_items(cleaned.responses, np.nan), cleaned.administered
        given = None if given is None else fitted_items(given, False)
        for imputer in self.imputers:
            X = imputer.transform(X, administered=given)
        table = mastery_table(self.model, replace(cleaned, responses=X, administered=given))
        return table.drop(columns="in_fit")
