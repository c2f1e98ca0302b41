"""The response conformity index (Cui & Li, 2015), a measure of person fit."""

import numpy as np
import pandas as pd
from scipy.special import logit

from qml.arrays import MISSING, Table
from qml.data.responses import align_responses
from qml.models.gdina import GDINA, require_fitted_gdina
from qml.profiles import profile_index


def response_conformity(
    model: GDINA, X: Table, *, per_answer: bool = False, administered: Table | None = None
) -> Table:
    """Each person's RCI: 0 if they answer as their profile should, and higher the less they do.

    An answer that differs from the ideal one for the person's most probable profile costs the
    absolute log-odds of a right answer. The ideal answer is 1 where the profile's chance is nearer
    that of full mastery than that of none: under DINA, where it has all the item's attributes.

    Parameters
    ----------
    model : fitted GDINA
    X : DataFrame or array of shape (n_persons, n_items)
    per_answer : bool
        Divide by the person's number of answers, so that persons with gaps compare with the rest.
    administered : bool table of shape (n_persons, n_items), optional

    Returns
    -------
    Series, or array of shape (n_persons,) for an array
        NaN for a person with no answers.
    """
    require_fitted_gdina(model)
    profiles = np.asarray(model.predict_profile(X, administered=administered))
    responses = align_responses(X, model.q_)
    places = np.zeros(2 ** profiles.shape[1], dtype=int)
    places[profile_index(model.profiles_)] = np.arange(len(model.profiles_))
    classes = places[profile_index(np.nan_to_num(profiles).astype(int))]

    chances = model.class_item_probabilities_.T
    ideal = np.abs(chances - chances[-1]) < np.abs(chances - chances[0])
    answered = responses.scores != MISSING
    departures = answered & (responses.scores != ideal[classes])
    index = np.abs(logit(chances))[classes].sum(axis=1, where=departures)
    index[~answered.any(axis=1)] = np.nan
    if per_answer:
        index /= answered.sum(axis=1).clip(1)
    return index if responses.persons is None else pd.Series(index, responses.persons, name="rci")
