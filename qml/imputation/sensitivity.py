"""Whose diagnosis depends on what is done about the gaps."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from qml.arrays import MISSING, Table
from qml.data.responses import align_mask, align_responses
from qml.errors import InputError
from qml.imputation.rfti import RFTIImputer
from qml.models.delivery import learn_delivery, offered_items
from qml.models.gdina import GDINA
from qml.profiles import profile_labels


def gap_sensitivity(
    model: GDINA,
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
    model : fitted GDINA
    X : DataFrame or array of shape (n_persons, n_items)
    imputer : RFTIImputer or bool
        True fits one, which takes longer than all the rest; False leaves RFTI out. An imputer that
        is already fitted, perhaps to a sample, is only applied.
    administered : bool table of shape (n_persons, n_items), optional
    sample_weight : array of shape (n_persons,), optional

    Returns
    -------
    DataFrame with a row for each person
        ``skipped``: the number of skips. ``default``, ``ignore``, ``wrong`` and ``rfti``: the
        result of `predict` as text such as ``"101"``, missing for a person with no answers.
        ``changes``: whether they differ.
    """
    if not isinstance(model, GDINA):
        raise InputError(f"model must be a fitted GDINA; received {type(model).__name__}.")
    if not isinstance(imputer, RFTIImputer | bool):
        raise InputError(f"imputer must be True, False or an RFTIImputer; got {imputer!r}.")
    check_is_fitted(model)
    responses = align_responses(X, model.q_)
    mask = None if administered is None else align_mask(administered, X, responses)
    observed = responses.scores != MISSING
    delivery = model.delivery_ or learn_delivery(responses, mask)
    skipped = offered_items(delivery, observed, mask) & ~observed

    def refitted(table: Table) -> Table:
        plain = clone(model).set_params(missing="ignore")
        return plain.fit(table, sample_weight=sample_weight).predict(table)

    default = model.predict(X, administered=administered)
    diagnoses = dict.fromkeys(["default", "ignore", "wrong"] + ["rfti"] * bool(imputer), default)
    if skipped.any():
        if model.missing_ != "ignore":
            diagnoses["ignore"] = refitted(X)
        scored = np.where(observed, responses.scores, np.where(skipped, 0, np.nan))
        diagnoses["wrong"] = refitted(pd.DataFrame(scored, columns=model.q_.items))
        if imputer:
            diagnoses["rfti"] = refitted(_imputed(imputer, model, X, administered))

    labels = {name: _as_text(diagnosis) for name, diagnosis in diagnoses.items()}
    changes = np.any([column != labels["default"] for column in labels.values()], axis=0)
    columns = {"skipped": skipped.sum(axis=1), **labels, "changes": changes}
    return pd.DataFrame(columns, index=responses.persons)


def _imputed(imputer: Any, model: GDINA, X: Table, administered: Table | None) -> Table:
    if imputer is True:
        imputer = RFTIImputer(model.q, random_state=model.random_state)
    if not hasattr(imputer, "threshold_"):
        imputer = clone(imputer).fit(X, administered=administered)
    return imputer.transform(X, administered=administered)


def _as_text(diagnosis: Table) -> Any:
    mastery = np.asarray(diagnosis, dtype=float)
    labels = np.array(profile_labels((mastery == 1).astype(np.int8)), dtype=object)
    labels[np.isnan(mastery[:, 0])] = None
    return labels
