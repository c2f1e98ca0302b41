"""The tables written for a fitted model, whichever command fitted it."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from qml.analysis.design import Design
from qml.analysis.score_tables import MOST_CLASSES, score_probabilities, steps_in_points
from qml.cleaning.cleaned import Cleaned
from qml.cleaning.person_checks import CHECK
from qml.data.log import Log
from qml.diagnostics.diagnosis import Diagnosis
from qml.diagnostics.dimensions import dimensionality
from qml.diagnostics.fit import fit_statistics
from qml.diagnostics.items import FullestTables, describe_items, fullest_parameter_tables
from qml.diagnostics.mastery import check_mastery_rates
from qml.diagnostics.sample import answered_sample, as_sample
from qml.diagnostics.tables import NO_ANSWERS, HasLevels, describe_attributes, describe_persons
from qml.errors import LimitError
from qml.parallel import at_once
from qml.profiles import all_profiles, profile_labels
from qml.report.scores import drawn_classes

NO_PROFILES = "They need a list of every profile, which this model lacks."
_MOST_CURVES = 48


def person_tables(
    model: Any, cleaned: Cleaned, design: Design, agreement: Any = None
) -> dict[str, pd.DataFrame]:
    """The tables ``mastery`` and ``attributes``, from one diagnosis of the persons.

    The bands count heads, also those set aside, so that they are the counts of ``mastery``. All
    else is of the persons in the fit, under any sampling weights. With occasions, ``attributes`` is
    of the latest.
    """
    diagnosis = Diagnosis.of(as_sample(model, cleaned.data))
    heads = (design.head_counts * diagnosis.sample.is_latest * cleaned.data.answered).astype(int)
    return {
        "mastery": _mastery_table(model, cleaned, diagnosis),
        "attributes": describe_attributes(diagnosis, agreement, heads).rename_axis("attribute"),
    }


def item_tables(model: Any, cleaned: Cleaned) -> dict[str, pd.DataFrame]:
    """The items and every estimate, from one set of standard errors."""
    sample = answered_sample(model, cleaned.data)
    fitted, find_tables = sample.posterior, cache(partial(fullest_parameter_tables, model, sample))
    items = describe_items(model, sample, find_tables, cleaned.rival_options).rename_axis("item")
    return {
        "items": items if fitted.scale is None else items.assign(max_score=fitted.points[:, -1]),
        "parameters": steps_in_points(_parameter_table(model, find_tables()), fitted),
        "score_probabilities": score_probabilities(fitted),
    }


def fit_tables(model: Any, cleaned: Cleaned, design: Design) -> dict[str, pd.DataFrame]:
    """What ``qml fit`` has besides the `item_tables`. A table that does not apply is empty."""
    choice = getattr(model, "item_choice_", None)
    dimensions, of_persons, statistics = at_once(
        partial(dimensionality_table, cleaned),
        partial(person_tables, model, cleaned, design),
        partial(fit_statistics, model, cleaned.data),
    )
    return {
        **of_persons,
        "dimensionality": dimensions,
        "profiles": profile_table(model),
        "fit_statistics": statistics.rename_axis("statistic").to_frame("value"),
        "monotonicity_violations": getattr(model, "monotonicity_violations_", pd.DataFrame()),
        "item_choice": pd.DataFrame() if choice is None else _with_reasons(choice),
        "cleaning_log": cleaned.log,
    }


def dimensionality_table(cleaned: Cleaned) -> pd.DataFrame:
    """Under the expert's Q-matrix, since a revised one has seen the answers to be held out."""
    found = dimensionality(cleaned.data, cleaned.q_matrix)
    return found.rename_axis("statistic").to_frame("value")


def item_curves(model: Any, items: pd.DataFrame, reviewed: Iterable[Any] = ()) -> pd.DataFrame:
    """The expected share of the points by reduced class, of the worst items and the `reviewed`."""
    fitted, rows = model.fitted_, []
    is_drawn = (items["rank"] <= _MOST_CURVES) | items.index.isin(list(reviewed))
    for index in fitted.q.items.get_indexer(items[is_drawn].sort_values("rank").index):
        needed = fitted.q.attributes[fitted.q.entries[index] == 1].to_numpy()
        shares, classes = fitted.by_reduced_class(index), all_profiles(len(needed))
        drawn = drawn_classes(shares, MOST_CLASSES)
        item = fitted.q.items[index]
        rows += [(item, tuple(needed[classes[at] == 1]), shares[at]) for at in drawn]
    return pd.DataFrame(rows, columns=["item", "mastered", "share"])


def mastery_table(model: Any, cleaned: Cleaned) -> pd.DataFrame:
    """`person_table` for every input row, with what else the model and the cleaning know."""
    return _mastery_table(model, cleaned, Diagnosis.of(as_sample(model, cleaned.data)))


def _mastery_table(model: Any, cleaned: Cleaned, diagnosis: Diagnosis) -> pd.DataFrame:
    data, mastery = cleaned.data, describe_persons(diagnosis)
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
    """Each profile's attributes, and its share of the persons; no rows if the model lists none."""
    attributes = model.q_.attributes
    with suppress(LimitError):
        listed = model.fitted_.over_profiles("profiles")
        index = pd.Index(profile_labels(listed.profiles), name="profile")
        table = pd.DataFrame(listed.profiles, index, attributes)
        shares = listed.prior.reshape(-1, len(index)).sum(axis=0)
        table.insert(table.shape[1], "proportion", shares, allow_duplicates=True)
        return table
    return pd.DataFrame(columns=[*attributes, "proportion"]).rename_axis("profile")


def log_after_fit(model: Any, cleaning_log: pd.DataFrame) -> pd.DataFrame:
    """With the one check that needs a fit, and without a rule that is not for this model."""
    log = Log()
    for name, row in check_mastery_rates(model).iterrows():
        log.add("mastery rates", "attribute", [name], "warning", row["reason"], row["remedy"])
    if isinstance(model.fitted_, HasLevels):  # the rule of thumb grows with the number of profiles
        cleaning_log = cleaning_log[cleaning_log["gate"] != "sample size"].reset_index(drop=True)
    return log.after(cleaning_log)


def left_out(model: Any) -> dict[str, str]:
    """What this model cannot give, and why. Nobody misses profiles where there are levels."""
    fitted = model.fitted_
    return (
        {} if fitted.lists_profiles or isinstance(fitted, HasLevels) else {"profiles": NO_PROFILES}
    )


def _parameter_table(model: Any, found: FullestTables) -> pd.DataFrame:
    if getattr(model, "draws_", None) is not None:
        return model.posterior_summary_
    if found:
        information, tables = found
        return tables.stacked().assign(information=information)
    table = model.item_parameters_
    if "slope" in table:
        return table.assign(note="guess and slip are those of the very weakest and strongest")
    if "guess_se" in table:
        return table.assign(note="posterior means and standard deviations")
    return table.assign(note="too many parameters for standard errors")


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
