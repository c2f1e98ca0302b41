"""The results of a study, and their summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from qml.arguments import require_choice
from qml.files import FilePath
from qml.folder import OwnFiles
from qml.io.writing import write_table
from qml.simulation.condition import SETTINGS
from qml.study.diagnosing import DIAGNOSIS_MEASURES, IMPUTATION_MEASURES
from qml.study.entrants import REVISION_MEASURES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = (*REVISION_MEASURES, *DIAGNOSIS_MEASURES, *IMPUTATION_MEASURES)
FILES = ("results.csv", "summary.csv", "qrr.png", "mmr.png")

_MOST_LEVELS = 8
_N_BANDS = 4
_LOOK = {"float_format": "{:.3f}".format, "na_rep": "", "index_names": False}


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `run_study` found.

    Attributes
    ----------
    results : DataFrame
        One row for each test and method: the test's block, number and settings, the measures, and
        the ``error`` if the method failed. A reviser has the rates of `q_recovery` and the number
        of entries ``changed``. A model has the rates of `profile_recovery`, the MMR that its
        probabilities ``stated``, the ``brier`` score, the expected calibration error ``ece`` and
        the ``seconds`` that it took. An imputer also has the share of gaps ``filled``, and the
        share of those ``filled_right``.
    """

    results: pd.DataFrame

    @property
    def failures(self) -> pd.DataFrame:
        return self.results[self.results["error"].notna()]

    @property
    def measures(self) -> list[str]:
        """Those that apply to any of the study's methods."""
        return [name for name in MEASURES if name in self.results]

    @property
    def factors(self) -> list[str]:
        """The settings that differ between tests, and the block if there are several."""
        names = self.results.columns.intersection(["block", *SETTINGS])
        return [name for name in names if self.results[name].nunique(dropna=False) > 1]

    def summary(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """Each method's means over tests with their standard errors, at each level of `by`.

        ``gain`` is QRR less that of leaving the same test alone. A setting with more than eight
        values is cut at its quartiles. Tests on which a method failed count in ``failed`` only.
        """
        results, by = self.results, [by] if isinstance(by, str) else list(by)
        for name in by:
            require_choice("by", name, list(results.columns.intersection(["block", *SETTINGS])))
        table = results[self.measures]
        if "qrr" in table:
            alone = results["qrr"].where(results["method"] == "unchanged")
            alone = alone.groupby([results["block"], results["test"]]).transform("max")
            table.insert(1, "gain", results["qrr"] - alone)
        keys = [_levels(results[name]) for name in [*by, "method"]]
        groups = table.assign(failed=results["error"].notna()).groupby(keys, observed=True)
        failed = groups["failed"].sum()
        columns = {"tests": groups.size() - failed, "failed": failed}
        for name in table:
            columns |= {name: groups[name].mean(), f"{name}_se": groups[name].sem()}
        return pd.DataFrame(columns)

    def overview(self) -> pd.DataFrame:
        """`summary` in short: the means, with the standard error of QRR or MMR alone."""
        summary, errors = self.summary(), [f"{name}_se" for name in self._main_measures]
        shown = {"tests", "failed", *self.measures, *errors} - {"changed"}
        return summary[[name for name in summary if name in shown]]

    def by_factor(self) -> pd.DataFrame:
        """`summary` over all tests, and then by each factor in turn."""
        parts = {"all": pd.concat({"all": self.summary()})}
        parts |= {name: self.summary(name).rename(index=str, level=0) for name in self.factors}
        return pd.concat(parts, names=["factor", "level", "method"])

    def plot(self, measure: str | None = None) -> "Figure":
        """A panel for each factor, with each method's mean and 95% interval at each level.

        The default measure is QRR, or MMR in a study without revisers.
        """
        from qml.study.plots import plot_factors

        measure = measure or self._main_measures[0]
        require_choice("measure", measure, self.measures + ["gain"] * ("qrr" in self.measures))
        return plot_factors(self.by_factor(), measure)

    def write(self, folder: FilePath) -> None:
        """Write ``results.csv``, ``summary.csv``, and ``qrr.png`` for revisers or ``mmr.png``.

        One that was edited stays as it is, and the new one gets a number.
        """
        writers = {
            "results.csv": partial(write_table, self.results),
            "summary.csv": partial(write_table, self.by_factor()),
        }
        for name in self._main_measures:
            writers[f"{name}.png"] = partial(self.plot(name).savefig, dpi=150)
        OwnFiles(folder, FILES, editable=FILES).write(writers)

    @property
    def _main_measures(self) -> list[str]:
        return [name for name in ("qrr", "mmr") if name in self.results]

    def __repr__(self) -> str:
        return str(self.overview().to_string(**_LOOK))

    def _repr_html_(self) -> str:
        table = self.overview().to_html(border=0, **_LOOK)
        varied = f" They differ in {', '.join(self.factors)}." if self.factors else ""
        return f"<p>Means over the simulated tests.{varied}</p>{table}"


def _levels(column: pd.Series) -> pd.Series:
    """The column as ordered categories: numbers rising, or in bands if they are many."""
    if column.dtype.kind not in "if":
        choices = SETTINGS[column.name].metadata.get("choices") if column.name in SETTINGS else None
        return column.astype(pd.CategoricalDtype(choices or column.dropna().unique()))
    if column.nunique() > _MOST_LEVELS:
        bands = pd.qcut(column, _N_BANDS, labels=False, duplicates="drop").fillna(0)[column.notna()]
        ends = column.groupby(bands).agg(["min", "max"])
        labels = [f"{low:.4g} to {high:.4g}" for low, high in ends.to_numpy()]
        if column.dtype.kind == "i" or len(set(labels)) < len(labels):
            labels = [f"{low} to {high}" for low, high in ends.to_numpy()]
        named = bands.astype("category").cat.rename_categories(labels)
        column = named.reindex(column.index)
    column = column.astype("category")
    return column.cat.add_categories("not set").fillna("not set") if column.hasnans else column
