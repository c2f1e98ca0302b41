"""The tables written for a fitted model, whichever command fitted it."""

from typing import Any

import numpy as np
import pandas as pd

from qml.data.cleaning import Cleaned
from qml.data.person_gates import GATE
from qml.diagnostics.tables import (
    FullestTables,
    describe_items,
    fullest_parameter_tables,
    person_table,
)
from qml.profiles import profile_labels


def mastery_table(model: Any, cleaned: Cleaned) -> pd.DataFrame:
    """`person_table` for every input row, with what else the model and the cleaning know."""
    X, given = cleaned.responses, cleaned.administered
    mastery = person_table(model, X, administered=given)
    doubts = _reasons_set_aside(mastery.index, cleaned)
    extras = {
        "note": np.where(mastery["note"] == "", doubts, mastery["note"]),
        "in_fit": ~cleaned.set_aside,
    }
    if model.fitted_.ability_moments is not None:
        abilities = np.asarray(model.predict_ability(X, administered=given))
        extras |= {"ability": abilities[:, 0], "ability_se": abilities[:, 1]}
    if len(model.fitted_.strategies):
        for name, chances in pd.DataFrame(
            model.predict_strategy_proba(X, administered=given)
        ).items():
            extras[f"strategy_{name}_probability"] = chances.to_numpy()
    mastery = mastery.assign(**extras)
    mastery = mastery if any(mastery.index.names) else mastery.rename_axis("person")
    own = cleaned.person_columns
    return mastery if own is None or not own.shape[1] else _with_own_columns(mastery, own)


def _with_own_columns(mastery: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """The input's columns go last, so that those of the diagnosis keep their places."""
    taken, headings = {*mastery.columns, *mastery.index.names}, []
    for heading in own.columns:
        while heading in taken:
            heading = f"{heading} (input)"
        taken.add(heading)
        headings.append(heading)
    return pd.concat([mastery, own.set_axis(headings, axis=1).set_axis(mastery.index)], axis=1)


def profile_table(model: Any) -> pd.DataFrame:
    """Each profile's attributes, and its share of the persons."""
    profiles = pd.DataFrame(model.profiles_, columns=model.q_.attributes)
    profiles.index = pd.Index(profile_labels(model.profiles_), name="profile")
    profiles.insert(profiles.shape[1], "proportion", model.class_proportions_, True)
    return profiles


def item_and_parameter_tables(model: Any, cleaned: Cleaned) -> dict[str, pd.DataFrame]:
    """`item_table`, and every estimate with its interval, from one set of standard errors."""
    found = fullest_parameter_tables(model, cleaned.data)
    return {
        "items": describe_items(model, cleaned.data, found).rename_axis("item"),
        "parameters": _parameter_table(model, found),
    }


def _parameter_table(model: Any, found: FullestTables) -> pd.DataFrame:
    if getattr(model, "draws_", None) is not None:
        return model.posterior_summary_
    if found:
        information, tables = found
        return tables.stacked().assign(information=information)
    return model.item_parameters_.assign(note="too many parameters for standard errors")


def _reasons_set_aside(persons: pd.Index, cleaned: Cleaned) -> Any:
    log = cleaned.log[(cleaned.log["gate"] == GATE) & (cleaned.log["subject"] == "person")]
    by_name = dict(zip(log["name"], log["reason"], strict=True))
    reasons = np.full(len(persons), "", dtype=object)
    repeated = persons.duplicated(keep=False)
    for row in np.flatnonzero(cleaned.set_aside):
        reasons[row] = "See the cleaning log." if repeated[row] else by_name[str(persons[row])]
    return reasons
