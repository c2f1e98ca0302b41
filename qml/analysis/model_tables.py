"""The tables written for a fitted model, whichever command fitted it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from qml.data.cleaning import Cleaned
from qml.data.person_gates import GATE
from qml.diagnostics.sample import as_sample
from qml.diagnostics.tables import (
    FullestTables,
    describe_items,
    fullest_parameter_tables,
    person_table,
)
from qml.errors import LimitError
from qml.models.gdina import GDINA
from qml.models.mix_dina import MixDINA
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
    if model.structure_.startswith("higher_order"):
        abilities = np.asarray(model.predict_ability(X, administered=given))
        extras |= {"ability": abilities[:, 0], "ability_se": abilities[:, 1]}
    if isinstance(model, MixDINA):
        for name, chances in pd.DataFrame(model.predict_strategy_proba(X)).items():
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
    X, weights = cleaned.responses, cleaned.sample_weight
    found = fullest_parameter_tables(model, X, weights)
    sample = as_sample(model, X, weights, cleaned.administered)
    return {
        "items": describe_items(model, sample, found).rename_axis("item"),
        "parameters": _parameter_table(model, cleaned, found),
    }


def _parameter_table(model: Any, cleaned: Cleaned, found: FullestTables) -> pd.DataFrame:
    if getattr(model, "draws_", None) is not None:
        return model.posterior_summary_
    if found:
        information, tables = found
        parts = tables._asdict() | {"structure": tables.structure.swaplevel()}
        table = pd.concat(parts).rename_axis(["table", "of", "parameter"])
        return table.assign(information=information)
    if not isinstance(model, GDINA):
        with suppress(LimitError):
            return model.standard_errors(cleaned.responses, sample_weight=cleaned.sample_weight)
    return model.item_parameters_.assign(note="too many parameters for standard errors")


def _reasons_set_aside(persons: pd.Index, cleaned: Cleaned) -> Any:
    log = cleaned.log[(cleaned.log["gate"] == GATE) & (cleaned.log["subject"] == "person")]
    by_name = dict(zip(log["name"], log["reason"], strict=True))
    reasons = np.full(len(persons), "", dtype=object)
    repeated = persons.duplicated(keep=False)
    for row in np.flatnonzero(cleaned.set_aside):
        reasons[row] = "See the cleaning log." if repeated[row] else by_name[str(persons[row])]
    return reasons
