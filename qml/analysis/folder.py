"""The folder that `qml analyze`, `qml fit` and `qml check` write."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from qml.analysis.record import announce
from qml.errors import InputError
from qml.files import FilePath
from qml.folder import OwnFiles
from qml.io.writing import write_table

RECORD, REPORT, MODEL = "record.json", "report.html", "model.skops"
GROWTH_MODEL = "growth.skops"
REVIEW_SHEET, WORKBOOK = "review_sheet.csv", "results.xlsx"
PAPER_TABLES = ("paper_tables.html", "paper_tables.tex")
TABLES = (
    "review_sheet",
    "revised_q_matrix",
    "q_matrix_probabilities",
    "q_matrix_verdicts",
    "q_matrix_signal",
    "dimensionality",
    "fit_comparison",
    "mastery",
    "items",
    "attributes",
    "profiles",
    "parameters",
    "gaps_by_item",
    "gap_sensitivity",
    "q_matrix_checks",
    "cleaning_log",
    "attribute_advice",
    "attribute_correlations",
    "score_probabilities",
    "group_rates",
    "group_differences",
    "dif",
    "growth",
    "growth_by_person",
    "growth_differences",
    "model_choice",
)
FILES = (
    *(f"{name}.csv" for name in (*TABLES, "learning_curves")),
    WORKBOOK,
    MODEL,
    GROWTH_MODEL,
    REPORT,
    *PAPER_TABLES,
)
_FIT_TABLES = (
    "mastery",
    "items",
    "attributes",
    "profiles",
    "parameters",
    "fit_statistics",
    "dimensionality",
    "monotonicity_violations",
    "item_choice",
    "cleaning_log",
    "score_probabilities",
    "group_rates",
    "group_differences",
    "dif",
)
FIT_FILES = (*(f"{name}.csv" for name in _FIT_TABLES), MODEL)


def with_lists_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Tuples of items or attributes, as a spreadsheet should show them."""
    columns = [name for name in ("items", "mastered") if name in table and len(table)]
    lists = [name for name in columns if isinstance(table[name].iloc[0], tuple)]
    return table.assign(**{n: [", ".join(map(str, each)) for each in table[n]] for n in lists})


class Folder(OwnFiles):
    """A folder of results. The review sheet and the workbook are made to be edited."""

    _related = (*FILES, *FIT_FILES)

    def __init__(
        self, path: FilePath, names: Iterable[str], inputs: Iterable[FilePath | None] = ()
    ) -> None:
        super().__init__(path, names, inputs, (REVIEW_SHEET, WORKBOOK), RECORD)

    def _settle_all(self) -> None:
        super()._settle_all()
        if REPORT in self._hashes and REPORT not in self.names and (self.path / REPORT).exists():
            raise InputError(
                f"{self.path} holds an analysis, whose report would no longer match its tables. "
                "Choose another folder."
            )

    def write_results(
        self,
        tables: Mapping[str, pd.DataFrame],
        record: dict[str, Any],
        model: Any = None,
        **others: Any,
    ) -> None:
        """Write the tables that have rows, the record, any model, and `others` by their writers."""
        announce("Writing the results")
        flat = {name: with_lists_as_text(table) for name, table in tables.items() if len(table)}
        writers: dict[str, Any] = {
            f"{n}.csv": partial(write_table, table) for n, table in flat.items()
        }
        if model is not None:
            from qml.storage import save

            writers[MODEL] = partial(save, model)
        self.write({**writers, **others}, record)
