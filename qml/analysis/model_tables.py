"""The tables written for a fitted model, whichever command fitted it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qml.analysis.design import Design
from qml.analysis.score_tables import items_in_points, score_probabilities, steps_in_points
from qml.data.cleaned import Cleaned
from qml.data.person_checks import CHECK
from qml.data.response_data import ResponseData
from qml.diagnostics.dimensions import dimensionality
from qml.diagnostics.fit import fit_statistics
from qml.diagnostics.mastery import answers_by_attribute, count_bands
from qml.diagnostics.tables import (
    NO_ANSWERS,
    FullestTables,
    attribute_table,
    describe_items,
    fullest_parameter_tables,
    person_table,
)
from qml.profiles import all_profiles, profile_labels

NO_PROFILES = "They need a list of every profile, which an item bank lacks."
_MOST_CURVES, _MOST_CLASSES = 48, 16


def diagnosis_tables(model: Any, cleaned: Cleaned) -> dict[str, pd.DataFrame]:
    """The persons, the items and every estimate, from one set of standard errors."""
    found = fullest_parameter_tables(model, cleaned.data)
    items = describe_items(model, cleaned.data, found, cleaned.rival_options)
    return {
        "mastery": mastery_table(model, cleaned),
        "items": items_in_points(items, model, cleaned.data).rename_axis("item"),
        "parameters": steps_in_points(_parameter_table(model, found), model),
        "score_probabilities": score_probabilities(model),
    }


def fit_tables(model: Any, cleaned: Cleaned, design: Design) -> dict[str, pd.DataFrame]:
    """What ``qml fit`` has besides. A table that does not apply is empty."""
    statistics, choice = fit_statistics(model, cleaned.data), getattr(model, "item_choice_", None)
    return {
        "attributes": attributes_table(model, cleaned.data, design),
        "dimensionality": dimensionality_table(cleaned),
        "profiles": profile_table(model),
        "fit_statistics": statistics.rename_axis("statistic").to_frame("value"),
        "monotonicity_violations": getattr(model, "monotonicity_violations_", pd.DataFrame()),
        "item_choice": pd.DataFrame() if choice is None else _with_reasons(choice),
        "cleaning_log": cleaned.log,
    }


def attributes_table(
    model: Any, data: ResponseData, design: Design, agreement: Any = None
) -> pd.DataFrame:
    """`attribute_table` of the persons in the fit, whose bands count those set aside as well.

    So the counts are those of the `mastery_table`. Sampling weights bear on all but the counts.
    """
    data, is_weighted = replace(data, groups=None), design.weights is not None
    in_fit = data.take(data.weighted_rows)
    in_fit = in_fit if is_weighted else replace(in_fit, weights=None)
    table = attribute_table(model, in_fit, agreement=agreement).rename_axis("attribute")
    if (uncounted := data.answered & (is_weighted | (data.frequencies == 0))).any():
        others = model.fitted_.match(data.take(uncounted))
        heads = np.broadcast_to(design.head_counts, len(data))
        n_answers = answers_by_attribute(others.scores, model.fitted_.trusted_entries)
        counts = count_bands(model.fitted_.mastery(others), n_answers, heads[uncounted].astype(int))
        for band, count in counts.items():
            table[band] = count if is_weighted else table[band] + count
    return table


def dimensionality_table(cleaned: Cleaned) -> pd.DataFrame:
    """Under the expert's Q-matrix, since a revised one has seen the answers to be held out."""
    found = dimensionality(cleaned.data, cleaned.q_matrix)
    return found.rename_axis("statistic").to_frame("value")


def item_curves(model: Any, items: pd.DataFrame) -> pd.DataFrame:
    """For the worst items, the expected share of the points in each reduced class."""
    fitted, rows = model.fitted_, []
    for place in np.argsort(items["rank"].to_numpy())[:_MOST_CURVES]:
        needed = fitted.q.attributes[fitted.q.entries[place] == 1].to_numpy()
        shares, classes = fitted.by_reduced_class(place), all_profiles(len(needed))
        drawn = np.flatnonzero(~np.isnan(shares))
        if len(drawn) > _MOST_CLASSES:
            drawn = np.r_[drawn[: _MOST_CLASSES // 2], drawn[-_MOST_CLASSES // 2 :]]
        item = fitted.q.items[place]
        rows += [(item, tuple(needed[classes[at] == 1]), shares[at]) for at in drawn]
    return pd.DataFrame(rows, columns=["item", "mastered", "share"])


def mastery_table(model: Any, cleaned: Cleaned) -> pd.DataFrame:
    """`person_table` for every input row, with what else the model and the cleaning know."""
    data = cleaned.data
    mastery = person_table(model, data)
    reasons = _reasons_set_aside(mastery.index, cleaned)
    extras = {
        "note": np.where(data.answered, (reasons + " " + mastery["note"]).str.strip(), NO_ANSWERS),
        "in_fit": ~cleaned.set_aside,
    }
    if model.fitted_.has_ability:
        abilities = np.asarray(model.predict_ability(data))
        extras |= {"ability": abilities[:, 0], "ability_se": abilities[:, 1]}
    if hasattr(model, "predict_strategy_proba"):
        for name, probabilities in model.predict_strategy_proba(data).items():
            extras[f"strategy_{name}_probability"] = probabilities.to_numpy()
    mastery = mastery.assign(**extras)
    mastery = mastery if any(mastery.index.names) else mastery.rename_axis("person")
    own = data.person_columns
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
    """Each profile's attributes, and its share of the persons; no rows for an item bank."""
    if not model.fitted_.lists_profiles:
        return pd.DataFrame(columns=[*model.q_.attributes, "proportion"]).rename_axis("profile")
    profiles = pd.DataFrame(model.profiles_, columns=model.q_.attributes)
    profiles.index = pd.Index(profile_labels(model.profiles_), name="profile")
    profiles.insert(profiles.shape[1], "proportion", model.class_proportions_, True)
    return profiles


def left_out(model: Any) -> dict[str, str]:
    """What this model cannot give, and why."""
    if model.fitted_.lists_profiles:
        return {}
    parts = "fit statistics", "item fit", "profiles", "mesa plots", "other treatments of gaps"
    return dict.fromkeys(parts, NO_PROFILES)


def _parameter_table(model: Any, found: FullestTables) -> pd.DataFrame:
    if getattr(model, "draws_", None) is not None:
        return model.posterior_summary_
    if not model.fitted_.lists_profiles:
        return model.item_parameters_.assign(note="posterior means and standard deviations")
    if found:
        information, tables = found
        return tables.stacked().assign(information=information)
    return model.item_parameters_.assign(note="too many parameters for standard errors")


def _with_reasons(choice: pd.DataFrame) -> pd.DataFrame:
    """Say why a cell is blank: the Wald test has nothing to test there."""
    why = "no simpler than gdina on the profiles that are possible, so not tested"
    reasons = [
        f"{', '.join(choice.columns[blank])}: {why}" if blank.any() else ""
        for blank in choice.isna().to_numpy()
    ]
    return choice.assign(reason=reasons) if any(reasons) else choice


def _reasons_set_aside(persons: pd.Index, cleaned: Cleaned) -> Any:
    log = cleaned.log[(cleaned.log["gate"] == CHECK) & (cleaned.log["subject"] == "person")]
    by_name = dict(zip(log["name"], log["reason"], strict=True))
    reasons = np.full(len(persons), "", dtype=object)
    repeated = persons.duplicated(keep=False)
    for row in np.flatnonzero(cleaned.set_aside):
        reasons[row] = "See the cleaning log." if repeated[row] else by_name[str(persons[row])]
    return reasons
