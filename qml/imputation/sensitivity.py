"""Whose diagnosis depends on what is done about missing responses."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from qml.arguments import make_generator
from qml.arrays import Floats, Integers, Table
from qml.data.administration import AdministrationDesign
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.imputation.rfti import RFTIImputer
from qml.models.fitting import refitting
from qml.models.posterior import Posterior, as_fitted
from qml.parallel import working
from qml.profiles import MAX_PROFILE_ATTRIBUTES, profile_labels

# Past these sizes the table's own imputer economises, so that it costs about what a few fits do.
_MOST_PERSONS, _MOST_CELLS, _MOST_PERSON_PROFILES = 3000, 100_000, 1_000_000
_FEW_TREES, _FEW_THRESHOLDS = 20, (0.5, 0.6, 0.7, 0.8, 0.9)


def gap_sensitivity(
    model: Any,
    X: Table,
    *,
    imputer: RFTIImputer | bool = True,
    administered: Table | None = None,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Each person's diagnosis under `model`, and with skips ignored, scored wrong or imputed.

    The model is fitted again for each treatment. Items not given or not reached stay missing.

    Parameters
    ----------
    model : a fitted diagnosis model
    X : DataFrame or array of shape (n_persons, n_items)
    imputer : RFTIImputer or bool
        True fits one: on a large test to a sample, with fewer trees or thresholds. False leaves
        RFTI out, as partial credit does. An imputer that is already fitted is only applied.
    administered : bool table of shape (n_persons, n_items), optional
    sample_weight : array of shape (n_persons,), optional

    Returns
    -------
    DataFrame with a row for each person
        ``skipped``: the number of skips. ``default``, ``ignore``, ``wrong`` and ``rfti``: the
        result of `predict` as text such as ``"101"``, missing for a person with no answers.
        ``changes``: whether they differ.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12, missing_rate=0.1)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.gap_sensitivity(model, test.responses, imputer=False).columns.tolist()
    ['skipped', 'default', 'ignore', 'wrong', 'changes']
    """
    fitted = as_fitted(model)
    if not isinstance(imputer, RFTIImputer | bool):
        raise InputError(f"imputer must be True, False or an RFTIImputer; got {imputer!r}.")
    if imputer is True and (
        fitted.max_score > 1 or len(fitted.q.attributes) > MAX_PROFILE_ATTRIBUTES
    ):
        imputer = False
    data = fitted.match(X, sample_weight, administered)
    presented = data.presented(skip_design(fitted))
    skipped = presented & ~data.observed

    def refitted(scores: Integers) -> Floats:
        treated = replace(data, scores=scores, administered=None)
        return model.refitted(treated).mastery(treated)

    default = fitted.mastery(data)
    diagnoses = dict.fromkeys(["default", "ignore", "wrong"] + ["rfti"] * bool(imputer), default)
    if skipped.any():
        with refitting(), working("Other treatments of gaps"):
            if skip_design(fitted):
                diagnoses["ignore"] = refitted(data.scores)
            diagnoses["wrong"] = refitted(np.where(skipped, np.int8(0), data.scores))
            if imputer is True:
                declared = replace(data, administered=presented, booklets=presented[:0])
                diagnoses["rfti"] = refitted(_own_imputer(model, declared).impute(declared).scores)
            elif imputer:
                trained = imputer if hasattr(imputer, "threshold_") else clone(imputer).fit(data)
                diagnoses["rfti"] = refitted(fitted.match(trained.impute(data)).scores)

    labels = {name: _as_text(diagnosis) for name, diagnosis in diagnoses.items()}
    changes = np.any([column != labels["default"] for column in labels.values()], axis=0)
    columns = {"skipped": skipped.sum(axis=1), **labels, "changes": changes}
    return pd.DataFrame(columns, index=data.persons)


def skip_design(fitted: Posterior) -> AdministrationDesign | None:
    """The design by which a model tells skips from other gaps, if it takes them as evidence."""
    skips = getattr(fitted, "skips", None)
    return None if skips is None else skips.design


def _own_imputer(model: Any, data: ResponseData) -> RFTIImputer:
    """RFTI at a bounded cost, learned from persons who have a say in the model."""
    q, rows = model.fitted_.q, np.flatnonzero(data.frequencies)
    seed = getattr(model, "random_state", 0)
    rows = np.sort(make_generator(seed).permutation(rows)[:_MOST_PERSONS])
    imputer = RFTIImputer(q.frame(), n_jobs=-1, random_state=seed)
    if is_large := data.scores.size > _MOST_CELLS:
        imputer.set_params(n_trees=_FEW_TREES)
    if is_large or len(rows) * 2 ** len(q.attributes) > _MOST_PERSON_PROFILES:
        imputer.set_params(threshold=_FEW_THRESHOLDS)
    return imputer.fit(data.take(rows))


def _as_text(mastery: Floats) -> Any:
    labels = np.array(profile_labels((mastery > 0.5).astype(np.int8)), dtype=object)
    labels[np.isnan(mastery[:, 0])] = None
    return labels
