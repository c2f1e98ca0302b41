"""Diagnosing the next cohort with a fitted model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qml.analysis.design import clean_again
from qml.analysis.model_tables import mastery_table
from qml.analysis.tracking import diagnose_table
from qml.arrays import MISSING, Table
from qml.cleaning.cleaned import Cleaned
from qml.cleaning.cleaner import Cleaner, cleaner_of
from qml.data.names import listing, name_keys
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.models.pipelines import flat_steps
from qml.tracking.tracker import MasteryTracker


def diagnose(
    model: Any, X: Table, *, times: Table = None, occasions: Any = None, **codes: Any
) -> pd.DataFrame:
    """Diagnose new persons, even one, as ``mastery.csv`` does, with no refit.

    Parameters
    ----------
    model : a fitted model, `QMatrixReviser` or Pipeline
        The model of an analysis carries its cleaning, which is replayed on X.
    X : DataFrame or array of shape (n_persons, n_columns)
        Recorded as the first cohort's responses were. For a `MasteryTracker`, a log.
    times : optional
        As for `qml.clean`.
    occasions : the name of a column of X, or a value for each row, optional
        For a `GrowthGDINA`, which then diagnoses each row from all the rows of that ID.
    **codes
        Further codes, such as ``missing_codes=[99]``, or another ``key``.

    Returns
    -------
    DataFrame
        The columns of `person_table`. The note says if cleaning would have set the person aside.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> newcomer = test.responses.head(1).assign(Item1=9)
    >>> qml.diagnose(model, newcomer, missing_codes=[9])["n_answers"].tolist()
    [11]
    """
    if isinstance(model, MasteryTracker):
        return diagnose_table(model, X, codes)
    scorer = Scorer(model)
    return scorer.diagnose(clean_again(scorer.cleaner.with_codes(**codes), X, times, occasions))


class Scorer:
    """Whatever was saved, as a `cleaner`, any `imputers`, and the `model` that diagnoses."""

    def __init__(self, saved: Any) -> None:
        *steps, last = flat_steps(saved) or [saved]
        self.model = getattr(last, "model_", last)
        if not hasattr(self.model, "fitted_"):
            raise InputError(
                "Scoring needs a fitted diagnosis model, such as the model.skops of qml analyze; "
                f"this {type(last).__name__} is not one."
            )
        has_cleaner = bool(steps) and isinstance(steps[0], Cleaner)
        top, self.imputers = self.model.fitted_.most_points, steps[has_cleaner:]
        self.cleaner = steps[0] if has_cleaner else cleaner_of(self.model, top)

    def diagnose(self, cleaned: Cleaned) -> pd.DataFrame:
        """The diagnosis of persons whom `cleaner` has cleaned, with labels."""
        data, q = cleaned.data, self.model.q_
        if len(q.items) > len(data.items):  # a Pipeline's model also has the items set aside
            data = _with_every_item(cleaned)
        data = data if q.named else replace(data, items=q.items, named=False)
        if cleaned.data.occasions is not None:
            data = replace(data, occasions=self._own_occasions(cleaned.data.occasions))
        for imputer in self.imputers:
            data = imputer.impute(data)
        return mastery_table(self.model, replace(cleaned, data=data)).drop(columns="in_fit")

    def _own_occasions(self, occasions: pd.Categorical) -> pd.Categorical:
        """The same, with all the occasions that the model knows as its categories."""
        if not hasattr(self.model, "occasions_"):
            raise InputError("--occasion (occasions=) needs a model of growth, as growth.skops is.")
        known = self.model.occasions_
        codes = pd.Index(name_keys(known)).get_indexer(pd.Index(name_keys(occasions.categories)))
        if (codes < 0).any():
            raise InputError(
                f"The model knows no occasion {listing(occasions.categories[codes < 0])}; it was "
                f"fitted to {listing(known)}."
            )
        return pd.Categorical.from_codes(codes[occasions.codes], known, ordered=True)


def _with_every_item(cleaned: Cleaned) -> ResponseData:
    whole, kept = cleaned.recorded.data, cleaned.cleaner.kept_items_
    scores, mask = np.where(kept, whole.scores, np.int8(MISSING)), cleaned.data.administered
    administered = None if mask is None else mask[:, kept.cumsum() - 1] & kept
    return replace(whole, scores=scores, persons=whole.index, administered=administered)
