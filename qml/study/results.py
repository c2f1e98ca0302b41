"""The results of a study, and their summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from qml.arguments import require_choice
from qml.data.writing import write_table
from qml.files import FilePath
from qml.folder import OwnFiles
from qml.simulation.condition import SETTINGS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("qrr", "tpr", "tnr", "osr", "usr", "vrr", "changed")
FILES = ("results.csv", "summary.csv", "qrr.png")

_MOST_LEVELS = 8
_N_BANDS = 4


@dataclass(frozen=True, eq=False)
class Study:
    """What `run_study` found.

    Attributes
    ----------
    results : DataFrame
        One row for each test and method: the test's block, number and settings, the rates of
        `q_recovery`, the number of entries ``changed``, and the ``error`` if the method failed.
    """

    results: pd.DataFrame

    @property
    def failures(self) -> pd.DataFrame:
        return self.results[self.results["error"].notna()]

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
        alone = results["qrr"].where(results["method"] == "unchanged")
        gain = results["qrr"] - alone.groupby([results["block"], results["test"]]).transform("max")
        table = results[list(MEASURES)].assign(gain=gain, failed=results["error"].notna())
        keys = [_levels(results[name]) for name in [*by, "method"]]
        groups = table.groupby(keys, observed=True)
        columns = {"tests": groups["qrr"].count(), "failed": groups["failed"].sum()}
        for name in ("qrr", "gain", *MEASURES[1:]):
            columns |= {name: groups[name].mean(), f"{name}_se": groups[name].sem()}
        return pd.DataFrame(columns)

    def by_factor(self) -> pd.DataFrame:
        """`summary` over all tests, and then by each factor in turn."""
        parts = {"all": pd.concat({"all": self.summary()})}
        parts |= {name: self.summary(name).rename(index=str, level=0) for name in self.factors}
        return pd.concat(parts, names=["factor", "level", "method"])

    def plot(self, measure: str = "qrr") -> "Figure":
        """A panel for each factor, with each method's mean and 95% interval at each level."""
        from qml.study.plots import plot_factors

        require_choice("measure", measure, [*MEASURES, "gain"])
        return plot_factors(self.by_factor(), measure)

    def write(self, folder: FilePath) -> None:
        """Write ``results.csv``, ``summary.csv`` and ``qrr.png``.

        One that was edited stays as it is, and the new one gets a number.
        """
        writers = (
            partial(write_table, self.results),
            partial(write_table, self.by_factor()),
            partial(self.plot().savefig, dpi=150),
        )
        OwnFiles(folder, FILES, editable=FILES).write(dict(zip(FILES, writers, strict=True)))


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
