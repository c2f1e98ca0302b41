"""What `qml fit` prints and writes."""

from functools import partial
from typing import Any

import pandas as pd

from qml.analysis.folder import MODEL, Folder
from qml.analysis.model_tables import item_and_parameter_tables, mastery_table, profile_table
from qml.analysis.record import make_record, settings_of
from qml.data.cleaning import Cleaned
from qml.data.names import listing
from qml.data.writing import write_table
from qml.diagnostics.fit import fit_statistics
from qml.diagnostics.tables import attribute_table

_TABLES = (
    "mastery",
    "fit_statistics",
    "items",
    "attributes",
    "profiles",
    "parameters",
    "monotonicity_violations",
    "item_choice",
    "cleaning_log",
)

FILES = (MODEL, *(f"{name}.csv" for name in _TABLES))

Tables = dict[str, pd.DataFrame]


def summary_tables(model: Any, cleaned: Cleaned) -> Tables:
    """The tables that the summary draws on."""
    sample, given = (model, cleaned.responses, cleaned.sample_weight), cleaned.administered
    statistics = fit_statistics(*sample, administered=given)
    return {
        "fit_statistics": statistics.rename_axis("statistic").to_frame("value"),
        "attributes": attribute_table(*sample, administered=given).rename_axis("attribute"),
        "monotonicity_violations": getattr(model, "monotonicity_violations_", pd.DataFrame()),
    }


def write(folder: Folder, model: Any, cleaned: Cleaned, tables: Tables) -> None:
    """Write the `summary_tables`, the other tables, and the model with its cleaning."""
    from qml.storage import save

    tables = tables | _detailed_tables(model, cleaned)
    model.cleaner_ = cleaned.cleaner.for_next_cohort()
    writers: dict[str, Any] = {f"{name}.csv": partial(write_table, tables[name]) for name in tables}
    record = make_record({"model": type(model).__name__, **settings_of(model)}, model.random_state)
    folder.write(writers | {MODEL: partial(save, model)}, record)


def summary(model: Any, cleaned: Cleaned, tables: Tables) -> str:
    """The fit in a screenful."""
    kinds = pd.Series(getattr(model, "item_models_", [type(model).__name__] * len(model.q_.items)))
    items = ", ".join(f"{count:,} {kind}" for kind, count in kinds.value_counts().items())
    lines = [
        f"{len(cleaned.responses):,} persons ({cleaned.set_aside.sum():,} set aside from the fit); "
        f"items: {items}; {model.structure_} structure on {len(model.profiles_):,} profiles.",
        f"{'Converged' if model.converged_ else 'Not converged'} after {model.n_iter_:,} steps. "
        + getattr(model, "missing_reason_", ""),
    ]
    every_item, violations = cleaned.cleaner.q_.items, tables["monotonicity_violations"]
    if not cleaned.cleaner.kept_items_.all():
        lines.append(f"Items set aside: {listing(every_item[~cleaned.cleaner.kept_items_])}.")
    if len(cleaned.log):
        lines.append(f"Cleaning made {len(cleaned.log):,} log entries; qml check shows them.")
    warned = cleaned.log[(cleaned.log["subject"] == "test") & (cleaned.log["action"] == "warning")]
    lines += [f"Warning: {row.reason} {row.remedy}" for row in warned.itertuples()]
    if len(violations):
        lines.append(
            f"More mastery lowers a chance, by up to {violations['fall'].max():.3f}, on item "
            f"{listing(violations['item'].unique())}. --monotone rules that out."
        )
    lines.append("")
    for name, value in tables["fit_statistics"]["value"].dropna().items():
        lines.append(f"{name:<16}{value if isinstance(value, str) else f'{value:.7g}'}")
    attributes = tables["attributes"][["mastery_rate", "accuracy", "consistency", "warnings"]]
    return "\n".join([*lines, "", attributes.round(3).to_string(index_names=False)])


def _with_reasons(choice: pd.DataFrame) -> pd.DataFrame:
    """Say why a cell is blank: the Wald test has nothing to test there."""
    why = "no simpler than gdina on the profiles that are possible, so not tested"
    reasons = [
        f"{', '.join(choice.columns[blank])}: {why}" if blank.any() else ""
        for blank in choice.isna().to_numpy()
    ]
    return choice.assign(reason=reasons) if any(reasons) else choice


def _detailed_tables(model: Any, cleaned: Cleaned) -> Tables:
    """The other tables. All are always written, so that none is left over from an earlier fit."""
    choice = getattr(model, "item_choice_", None)
    return {
        "mastery": mastery_table(model, cleaned),
        **item_and_parameter_tables(model, cleaned),
        "profiles": profile_table(model),
        "item_choice": pd.DataFrame() if choice is None else _with_reasons(choice),
        "cleaning_log": cleaned.log,
    }
