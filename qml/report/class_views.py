"""The results of one occasion, arranged for the findings and the page.

An `occasion` is an index into `Results.occasion_labels`.
"""

import numpy as np
import pandas as pd

from qml.report.language import _
from qml.report.results import AnyResults
from qml.report.sentences import labelled

BANDS = ["not_mastered", "uncertain", "probably_mastered", "mastered"]

LIKELY = 0.5
"""Above this probability, a person counts as having gained or lost a skill."""


def skills_on(results: AnyResults, occasion: int) -> pd.DataFrame:
    """The persons in each band of each skill, with its mastery rate. The weakest comes first.

    That goes by the lower end of Wilson's interval for the share who have not mastered it, so that
    1 of 2 persons does not come before 60 of 130.
    """
    table = results.attributes if results.occasions is None else _count_bands(results, occasion)
    table = table.assign(tested=table[BANDS].sum(axis=1))
    lacking, tested = table["not_mastered"], table["tested"]
    at_least = (lacking + 2 - 2 * np.sqrt(lacking * (1 - lacking / tested) + 1)) / (tested + 4)
    return table.iloc[np.lexsort((table["mastery_rate"], -at_least))]


def rows_on(table: pd.DataFrame, results: AnyResults, occasion: int) -> pd.DataFrame:
    """The rows of a table of groups or of growth that are about this occasion."""
    if "occasion" not in table or results.occasions is None:
        return table
    return table[table["occasion"] == results.occasion_labels[occasion]]


def is_absent(results: AnyResults, occasion: int) -> np.ndarray:
    """For each person of the roster, whether they gave no answer on this occasion."""
    rows = results.roster[occasion].to_numpy()
    return (rows < 0) | (results.mastery["n_answers"].to_numpy()[rows] == 0)


def changes_on(results: AnyResults, occasion: int) -> pd.DataFrame:
    """Who, tested on this occasion and the one before, probably ``gained`` or ``lost`` a skill."""
    table = rows_on(results.growth.by_person, results, occasion)
    table = table[table["tested_both"].astype(bool)]
    return table.assign(gained=table["gained"] > LIKELY, lost=table["lost"] > LIKELY)


def occasion_names(results: AnyResults) -> list[str]:
    """Each occasion, as the reader sees it."""
    column = results.record["settings"].get("occasions")
    heading = column if isinstance(column, str) else _("occasion")
    return ["" if label is None else labelled(label, heading) for label in results.occasion_labels]


def _count_bands(results: AnyResults, occasion: int) -> pd.DataFrame:
    skills = results.attributes.index
    present = results.mastery.iloc[results.roster[occasion][~is_absent(results, occasion)]]
    counts = [present[f"{name}_band"].value_counts(sort=False).to_numpy() for name in skills]
    table = pd.DataFrame(counts, skills, BANDS)
    table["not_tested"] = len(present) - table.sum(axis=1)
    rates = rows_on(results.growth.rates, results, occasion).query("quantity == 'mastery'")
    if rates.empty:
        return table.assign(mastery_rate=[present[f"{name}_probability"].mean() for name in skills])
    rates = rates.set_index("attribute")
    return table.assign(
        mastery_rate=rates["estimate"], rate_lower=rates["lower"], rate_upper=rates["upper"]
    )
