"""The tables of a tracked log: persons, attributes and items. They match those of a test."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from qml.arrays import Floats
from qml.diagnostics.mastery import BANDS, band_codes, remediation_order
from qml.diagnostics.tables import FEWEST_ITEMS, NO_ANSWERS
from qml.tracking.log import PracticeLog
from qml.tracking.records import Records
from qml.tracking.tracing import Tracing

_INTERVAL = 0.05, 0.95
_INFERRED = "A skill without answers has no verdict, and its probability is inferred from others."


def practised_table(tracing: Tracing, records: Records) -> pd.DataFrame:
    """A row for each person and each attribute that they have practised."""
    persons, attributes = records.skill_owners
    columns = _verdicts(tracing, records.practised(tracing.estimates.parameters), attributes)
    index = pd.MultiIndex([records.names, tracing.tags.attributes], [persons, attributes])
    table = pd.DataFrame(columns, index.set_names([records.names.name, "attribute"]))
    table.insert(1, "band", _bands(table["probability"].to_numpy()))
    table.insert(2, "mastered", (table["probability"] > 0.5).astype("Int8"))
    table["n_answers"] = records.skills["n_answers"].astype(int)
    return table.iloc[np.lexsort((attributes, persons))]


def person_table(tracing: Tracing, records: Records) -> pd.DataFrame:
    """A row for each person, with the columns of `qml.person_table`."""
    names, n_answers = tracing.tags.attributes, records.persons["n_answers"].astype(int)
    columns = _verdicts(tracing, tracing.beliefs(records), slice(None))
    counts = np.zeros((len(n_answers), len(names)), int)
    counts[records.skill_owners] = records.skills["n_answers"]
    tested = np.where(counts > 0, columns["probability"], np.nan)

    def by_attribute(values: Floats, suffix: str) -> pd.DataFrame:
        return pd.DataFrame(values, columns=names).add_suffix(f"_{suffix}")

    probabilities, *levels = (
        by_attribute(np.where(n_answers[:, None] > 0, values, np.nan), name)
        for name, values in columns.items()
    )
    bands = {f"{name}_band": _bands(own) for name, own in zip(names, tested.T, strict=True)}
    notes = np.select([n_answers == 0, counts.min(axis=1) == 0], [NO_ANSWERS, _INFERRED], "")
    parts = [
        pd.Series(n_answers, name="n_answers"),
        probabilities,
        pd.DataFrame(bands),
        by_attribute(np.where(counts > 0, tested > 0.5, np.nan), "mastered").astype("Int8"),
        *levels,
        remediation_order(pd.DataFrame(tested, columns=names).fillna(1)).where(n_answers > 0),
        pd.Series(notes, name="note"),
        by_attribute(counts, "n_answers"),
    ]
    return pd.concat(parts, axis=1).set_axis(records.names)


def attribute_table(tracing: Tracing, records: Records) -> pd.DataFrame:
    """A row for each attribute. Its rates are among the persons who have practised it."""
    tags, attributes = tracing.tags, records.skill_owners[1]
    mastery = tracing.mastery(records.practised(tracing.estimates.parameters), attributes)
    shares = {
        "mastery_rate": mastery,
        "classified_rate": mastery > 0.5,
        "accuracy": np.maximum(mastery, 1 - mastery),
    }
    every = np.arange(len(tags.attributes))
    table = pd.DataFrame(shares).groupby(attributes).mean().reindex(every)
    n_tested, rates = np.bincount(attributes, minlength=len(every)), table["mastery_rate"]
    table.insert(0, "n_items", np.bincount(tags.indices, minlength=len(every)))
    # An answer tells less than the skill itself would, so the rate is less sure than a count.
    # A person's information about the rate is the squared score, ((p - rate) / (rate (1 - rate)))².
    squares = np.bincount(attributes, (mastery - rates.to_numpy()[attributes]) ** 2, len(every))
    margin = np.hypot(ndtri(0.975) * rates * (1 - rates) / np.sqrt(squares), 1 / n_tested.clip(1))
    table.insert(2, "rate_lower", (rates - margin).clip(0, 1))
    table.insert(3, "rate_upper", (rates + margin).clip(0, 1))
    codes = band_codes(mastery)
    for code, band in enumerate(BANDS):
        table[band.replace(" ", "_")] = np.bincount(attributes[codes == code], minlength=len(every))
    table = table.assign(not_tested=len(records.names) - n_tested, mastery_level=tracing.cuts)
    table["warnings"] = np.where(table["n_items"] < FEWEST_ITEMS, f"under {FEWEST_ITEMS} items", "")
    return table.set_axis(tags.attributes.rename("attribute"))


def item_table(tracing: Tracing, log: PracticeLog, predicted: Floats) -> pd.DataFrame:
    """A row for each item, with its ``observed`` and ``predicted`` share of the points."""
    tags, names = tracing.tags, tracing.tags.attributes.astype(str).to_numpy()
    lines = pd.DataFrame({"observed": log.shares, "predicted": predicted}).groupby(log.items)
    table = lines.mean().reindex(range(len(tags.items)))
    skills = [", ".join(own) for own in np.split(names[tags.indices], tags.edges[1:-1])]
    table.insert(0, "attributes", skills)
    table.insert(1, "n_answers", np.bincount(log.items, minlength=len(tags.items)))
    return table.set_axis(tags.items.rename("item"))


def _verdicts(tracing: Tracing, beliefs: Floats, attributes: Floats | slice) -> dict[str, Floats]:
    lower, upper = (tracing.scale.quantile(share, beliefs, attributes) for share in _INTERVAL)
    return {
        "probability": tracing.mastery(beliefs, attributes),
        "level": tracing.scale.expected(beliefs, attributes),
        "level_lower": lower,
        "level_upper": upper,
    }


def _bands(mastery: Floats) -> pd.Categorical:
    return pd.Categorical.from_codes(band_codes(mastery), BANDS, ordered=True)
