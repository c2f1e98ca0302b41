"""The result of `qml.analyze`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from qml.analysis.findings import find
from qml.analysis.folder import FILES, MODEL, REPORT, REVIEW_SHEET, TABLES, WORKBOOK, Folder
from qml.analysis.gap_tables import Gaps
from qml.analysis.model_tables import profile_table
from qml.analysis.record import announce
from qml.analysis.sentences import Finding
from qml.data.cleaning import Cleaned
from qml.data.writing import write_table, write_workbook
from qml.files import FilePath
from qml.models.gdina import GDINA

# A workbook is written at about 100,000 cells a second, and a larger sheet is as slow to open.
_MOST_SHEET_CELLS = 300_000


@dataclass(frozen=True, eq=False, repr=False)
class Revised:
    """What became of the expert's Q-matrix.

    Attributes
    ----------
    expert_q_matrix, q_matrix : DataFrame (item × attribute)
        Before and after the accepted changes. Both have every item, set aside or not.
    review_sheet : DataFrame
        Each entry that anything speaks against, its evidence, and whether to ``accept`` a change.
    comparison : DataFrame
        Fit statistics under the ``expert``'s and the ``revised`` Q-matrix. Where the changes
        were withheld, ``revised`` is the Q-matrix with them.
    used : {"expert", "revised"}
        Which of these two the diagnosis uses.
    signal : DataFrame
        `q_matrix_signal` of the expert's Q-matrix.
    probabilities, verdicts, mesa, support : three DataFrames and a Series, or None
        As from `QMatrixReviser`.
    """

    expert_q_matrix: pd.DataFrame
    q_matrix: pd.DataFrame
    review_sheet: pd.DataFrame
    comparison: pd.DataFrame
    used: str
    signal: pd.DataFrame
    probabilities: pd.DataFrame | None = None
    verdicts: pd.DataFrame | None = None
    mesa: pd.DataFrame | None = None
    support: pd.Series | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Everything that `analyze` found. `write` puts it in a folder, with the report.

    Attributes
    ----------
    model : GDINA
        The model behind the diagnosis. Its ``cleaner_`` lets `diagnose` replay the cleaning.
    cleaned : Cleaned
    revised : Revised
    q_checks : DataFrame
        `check_q_matrix` on the expert's Q-matrix and, if it differs, the revised one.
    mastery, items, attributes : DataFrame
        See `person_table`, `item_table` and `attribute_table`. `mastery` ends with the input's
        columns that are not items.
    parameters : DataFrame
        Every estimate with its standard error and interval.
    gaps : Gaps
    warnings : list of str
        What was warned of along the way.
    record : dict
        The settings, seed and versions.
    inputs : list of paths
        Files that were read, which `write` never replaces.
    """

    model: GDINA
    cleaned: Cleaned
    revised: Revised
    q_checks: pd.DataFrame
    mastery: pd.DataFrame
    items: pd.DataFrame
    attributes: pd.DataFrame
    parameters: pd.DataFrame
    gaps: Gaps
    warnings: list[str]
    record: dict[str, Any]
    inputs: Sequence[FilePath] = ()

    @property
    def findings(self) -> list[Finding]:
        """The results in plain sentences."""
        return list(find(self))

    @property
    def fit(self) -> pd.Series:
        """The fit statistics of `model`."""
        return self.revised.comparison[self.revised.used]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `write` writes, by name. One that does not apply has no rows."""
        revised, persons = self.revised, self.mastery.index.names
        by_entry = revised.q_matrix, revised.probabilities, revised.verdicts
        sensitivity = self.gaps.sensitivity
        tables = (
            revised.review_sheet,
            *((by_entry[0][:0] if at is None else at).rename_axis("item") for at in by_entry),
            revised.signal,
            revised.comparison.rename_axis("statistic"),
            self.mastery,
            self.items,
            self.attributes,
            profile_table(self.model),
            self.parameters,
            self.gaps.by_item.rename_axis("item"),
            sensitivity.rename_axis(persons if len(sensitivity) else "person"),
            self.q_checks,
            self.cleaned.log,
        )
        return dict(zip(TABLES, tables, strict=True))

    def report(self, review_file: str = REVIEW_SHEET) -> str:
        """The report, as one self-contained HTML page."""
        from qml.report.page import render_report

        return render_report(self, review_file)

    def write(
        self, folder: FilePath, more_tables: Mapping[str, pd.DataFrame] | None = None
    ) -> Path:
        """Write the report, the tables, the model and the record, and return the report's path.

        Only files that an earlier `write` left, unedited, are replaced. An edited review sheet or
        workbook stays, and the new one gets a number; any other file in the way is refused.
        `more_tables` are written too, as CSV files of those names.
        """
        from qml.storage import save

        tables = self.tables
        files = {f"{name}.csv": table for name, table in {**tables, **(more_tables or {})}.items()}
        target = Folder(folder, [*FILES, *files], self.inputs)
        announce("Writing the results")
        writers: dict[str, Any] = {name: partial(write_table, files[name]) for name in files}
        writers[WORKBOOK] = partial(write_workbook, {n: _sheet(n, t) for n, t in tables.items()})
        writers[MODEL] = partial(save, self.model)
        page = self.report(target.names[REVIEW_SHEET])
        writers[REPORT] = partial(Path.write_text, data=page, encoding="utf-8")
        target.write(writers, self.record)
        return Path(folder) / REPORT

    def _repr_html_(self) -> str:
        from qml.report.page import render_summary

        return render_summary(self)

    def __repr__(self) -> str:
        return "\n".join(map(str, self.findings))


def _sheet(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if table.size <= _MOST_SHEET_CELLS:
        return table
    return pd.DataFrame({"note": [f"This table has {len(table):,} rows. It is in {name}.csv."]})
