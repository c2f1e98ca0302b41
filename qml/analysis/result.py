"""The result of `qml.analyze`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from qml.analysis.folder import (
    FILES,
    GROWTH_MODEL,
    PAPER_TABLES,
    REPORT,
    REVIEW_SHEET,
    TABLES,
    WORKBOOK,
    Folder,
    with_lists_as_text,
)
from qml.files import FilePath
from qml.io.writing import write_workbook
from qml.report.findings import find
from qml.report.language import writing_in
from qml.report.results import Reportable, Results
from qml.report.sentences import Finding
from qml.storage import save

# A workbook is written at about 100,000 cells a second, and a larger sheet is as slow to open.
_MOST_SHEET_CELLS = 300_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Presented(Reportable):
    """What any analysis offers: its findings, its report, and a folder with its `tables`."""

    inputs: Sequence[FilePath] = ()
    language: str = "en"

    @property
    def findings(self) -> list[Finding]:
        """In plain sentences: on trust, then on what the class needs, then on the test."""
        with writing_in(self.language):
            return [finding for findings in find(self.shown) for finding in findings]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `write` writes, by name."""
        raise NotImplementedError

    @property
    def shown(self) -> Any:
        """The results as the report takes them."""
        return self

    def report(self, review_file: str = REVIEW_SHEET) -> str:
        """The report, as one self-contained HTML page."""
        from qml.report.page import render_report

        return render_report(self.shown, review_file, self.language)

    def write(
        self, folder: FilePath, more_tables: Mapping[str, pd.DataFrame] | None = None
    ) -> Path:
        """Write the report, the tables, the model and the record, and return the report's path.

        Only files that an earlier `write` left, unedited, are replaced. An edited review sheet or
        workbook stays, and the new one gets a number; any other file in the way is refused.
        `more_tables` are written too, as CSV files of those names.
        """
        tables, more = self.tables, dict(more_tables or {})
        target = Folder(folder, [*FILES, *(f"{name}.csv" for name in more)], self.inputs)
        page = self.report(target.names[REVIEW_SHEET])
        others = {
            WORKBOOK: partial(
                write_workbook, {n: _sheet(n, t) for n, t in tables.items() if len(t)}
            ),
            REPORT: partial(Path.write_text, data=page, encoding="utf-8"),
        }
        others |= self._further_files()
        target.write_results(tables | more, self.record, self.model, **others)
        return Path(folder) / REPORT

    def _further_files(self) -> dict[str, Any]:
        """By name, what writes each."""
        return {}

    def _repr_html_(self) -> str:
        from qml.report.page import render_summary

        return render_summary(self.findings, self.attributes)

    def __repr__(self) -> str:
        return "\n".join(map(str, self.findings))


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Presented, Results):
    """Everything that `analyze` found. `write` puts it in a folder, with the report.

    Attributes
    ----------
    model : a fitted diagnosis model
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
    dimensionality : DataFrame
        `dimensionality` of the expert's Q-matrix, in the column ``value``.
    profiles, item_curves : DataFrame
        Each profile's share; and for the worst items, the ``share`` of the points that persons
        expect who have ``mastered`` these of its attributes.
    score_probabilities : DataFrame
        For items with partial credit, the ``probability`` of each ``score`` in those classes.
    attribute_correlations : DataFrame
        As from `attribute_correlations`. The advice of `check_attributes` is ``revised.advice``.
    groups : GroupComparison
    growth : Growth
        With occasions, its ``model`` is behind `mastery` and `attributes`.
    model_choice : DataFrame
        The ``log_loss`` of each model on hidden answers, and which was ``chosen``.
    left_out : dict
        For each table or statistic that this model cannot give, the reason.
    gaps : Gaps
    warnings : list of str
        What was warned of along the way.
    record : dict
        The settings, seed and versions.
    item_texts : dict
        Each item's wording, if the Q-matrix's file has it.
    prerequisites : pairs of attributes
        The order of mastery that the model was given.
    command : list of str
        The words that repeat the analysis, if it was run from the command line.
    created : datetime
    language : str
        That of the findings and the report.
    inputs : list of paths
        Files that were read, which `write` never replaces.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200)
    >>> analysis = qml.analyze(test.responses, test.q_matrix, method=None)
    >>> analysis.write("results").name
    'report.html'
    """

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `write` writes, by name. One that does not apply has no rows."""
        revised, persons = self.revised, self.mastery.index.names
        by_entry = revised.q_matrix, revised.probabilities, revised.verdicts
        sensitivity = self.gaps.sensitivity
        tables = (
            revised.review_sheet,
            *(revised.as_given(by_entry[0][:0] if at is None else at) for at in by_entry),
            revised.signal,
            self.dimensionality,
            revised.comparison.rename_axis("statistic"),
            self.mastery,
            self.items,
            self.attributes,
            self.profiles,
            self.parameters,
            self.gaps.by_item.rename_axis("item"),
            sensitivity.rename_axis(persons if len(sensitivity) else "person"),
            self.q_checks,
            self.cleaned.log,
            revised.advice,
            self.attribute_correlations,
            self.score_probabilities,
            *self.groups.tables.values(),
            self.growth.rates,
            self.growth.by_person,
            self.growth.differences,
            self.model_choice,
        )
        return dict(zip(TABLES, tables, strict=True))

    def _further_files(self) -> dict[str, Any]:
        from qml.report.paper import render_paper_tables

        files: dict[str, Any] = {}
        for name, text in zip(PAPER_TABLES, render_paper_tables(self, self.language), strict=True):
            files[name] = partial(Path.write_text, data=text, encoding="utf-8")
        if self.growth.model is not None:
            files[GROWTH_MODEL] = partial(save, self.growth.model)
        return files


def _sheet(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if table.size <= _MOST_SHEET_CELLS:
        return with_lists_as_text(table)
    return pd.DataFrame({"note": [f"This table has {len(table):,} rows. It is in {name}.csv."]})
