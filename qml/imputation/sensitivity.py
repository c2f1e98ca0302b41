"""Whose diagnosis depends on what is done about the gaps."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from qml.arguments import make_generator
from qml.arrays import MISSING, Booleans, Floats, Table
from qml.data.responses import align_mask, align_responses
from qml.errors import DataWarning, InputError
from qml.imputation.rfti import RFTIImputer
from qml.models.delivery import learn_delivery, offered_items
from qml.models.fitting import validate_weights
from qml.models.gdina import GDINA, require_fitted_gdina
from qml.profiles import profile_labels

# Past these sizes the table's own imputer economises, so that it costs about what a few fits do.
_MOST_PERSONS, _MOST_CELLS, _MOST_PERSON_PROFILES = 3000, 100_000, 1_000_000
_FEW_TREES, _FEW_THRESHOLDS = 20, (0.5, 0.6, 0.7, 0.8, 0.9)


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
        True fits one: on a large test to a sample, with fewer trees or thresholds. False leaves
        RFTI out. An imputer that is already fitted is only applied.
    administered : bool table of shape (n_persons, n_items), optional
    sample_weight : array of shape (n_persons,), optional

    Returns
    -------
    DataFrame with a row for each person
        ``skipped``: the number of skips. ``default``, ``ignore``, ``wrong`` and ``rfti``: the
        result of `predict` as text such as ``"101"``, missing for a person with no answers.
        ``changes``: whether they differ.
    """
    require_fitted_gdina(model)
    if not isinstance(imputer, RFTIImputer | bool):
        raise InputError(f"imputer must be True, False or an RFTIImputer; got {imputer!r}.")
    responses = align_responses(X, model.q_)
    mask = align_mask(administered, X, responses)
    weights = validate_weights(sample_weight, len(responses.scores))
    observed = responses.scores != MISSING
    delivery = model.delivery_ or learn_delivery(responses, model.q_.items, mask, weights)
    offered = offered_items(delivery, observed, mask)
    skipped = offered & ~observed

    def refitted(table: Table) -> Table:
        plain = clone(model).set_params(missing="ignore", item_model=model.item_models_)
        return plain.fit(table, sample_weight=weights).predict(table)

    default = model.predict(X, administered=administered)
    diagnoses = dict.fromkeys(["default", "ignore", "wrong"] + ["rfti"] * bool(imputer), default)
    if skipped.any():
        answers = pd.DataFrame(responses.scores, columns=model.q_.items).where(observed)
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # `model` has warned
            if model.missing_ != "ignore":
                diagnoses["ignore"] = refitted(answers)
            diagnoses["wrong"] = refitted(answers.mask(skipped, 0))
            if isinstance(imputer, RFTIImputer):
                is_fitted = hasattr(imputer, "threshold_")
                fitted = imputer if is_fitted else clone(imputer).fit(X, administered=administered)
                diagnoses["rfti"] = refitted(fitted.transform(X, administered=administered))
            elif imputer:
                diagnoses["rfti"] = refitted(_impute(model, answers, offered, weights))

    labels = {name: _as_text(diagnosis) for name, diagnosis in diagnoses.items()}
    changes = np.any([column != labels["default"] for column in labels.values()], axis=0)
    columns = {"skipped": skipped.sum(axis=1), **labels, "changes": changes}
    return pd.DataFrame(columns, index=responses.persons)


def _impute(
    model: GDINA, answers: pd.DataFrame, offered: Booleans, weights: Floats | None
) -> pd.DataFrame:
    """RFTI at a bounded cost, learned from persons who have a say in the model."""
    rows = np.flatnonzero(offered.any(axis=1) & (True if weights is None else weights > 0))
    rows = np.sort(make_generator(model.random_state).permutation(rows)[:_MOST_PERSONS])
    imputer = RFTIImputer(model.q_.frame(), random_state=model.random_state)
    if answers.size > _MOST_CELLS:
        imputer.set_params(n_trees=_FEW_TREES)
    if len(rows) * 2 ** len(model.q_.attributes) > _MOST_PERSON_PROFILES:
        imputer.set_params(threshold=_FEW_THRESHOLDS)
    imputer.fit(answers.iloc[rows], administered=offered[rows])
    return imputer.transform(answers, administered=offered)


def _as_text(diagnosis: Table) -> Any:
    mastery = np.asarray(diagnosis, dtype=float)
    labels = np.array(profile_labels((mastery == 1).astype(np.int8)), dtype=object)
    labels[np.isnan(mastery[:, 0])] = None
    return labels
