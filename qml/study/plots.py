"""Drawing a study's summaries."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

_MOST_COLUMNS = 3
_MARKERS = "osD^vPX"


def plot_factors(summary: pd.DataFrame, measure: str) -> Figure:
    """One panel for each factor of `Study.by_factor`; the overall means if there is none."""
    factors = summary.index.unique("factor").drop("all").tolist() or ["all"]
    methods = summary.index.unique("method")
    colours = {
        method: colormaps["tab10"](index % 10)
        for index, method in enumerate(methods.drop("unchanged", errors="ignore"))
    }
    if (measured := summary[measure].notna().groupby("method", observed=True).any()).any():
        methods = methods[measured[methods]]  # revisers and models have different measures
    n_columns = min(len(factors), _MOST_COLUMNS)
    n_rows = -(-len(factors) // n_columns)
    legend_width = 1 + 0.085 * max(map(len, methods))
    figure = Figure((3.6 * n_columns + legend_width, 3 * n_rows), layout="constrained")
    panels = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False)
    for panel, factor in zip(panels.flat, factors, strict=False):
        table = summary.xs(factor, level="factor")
        levels, lines = table.index.unique("level"), []
        for index, method in enumerate(methods):
            rows = table.xs(method, level="method").reindex(levels)
            # Side by side, so that intervals do not hide each other.
            positions = np.arange(len(levels)) + 0.3 * ((index + 0.5) / len(methods) - 0.5)
            look = {
                "color": colours.get(method, "black"),
                "marker": _MARKERS[index % len(_MARKERS)],
                "linestyle": "-" if method in colours else ":",
            }
            margins = 1.96 * rows[f"{measure}_se"]
            lines.append(panel.errorbar(positions, rows[measure], margins, ms=4, lw=1, **look))
        panel.set_xticks(range(len(levels)), map(_literal, levels), fontsize="small")
        panel.tick_params("x", labelrotation=25 if len("".join(levels)) > 30 else 0)
        panel.set(xlabel=factor, xlim=(-0.5, len(levels) - 0.5))
        panel.grid(axis="y", alpha=0.3)
    for panel in panels.flat[len(factors) :]:
        panel.remove()
    figure.supylabel(f"{measure} (mean and 95% interval)", fontsize="medium")
    figure.legend(lines, map(_literal, methods), loc="outside right upper", frameon=False)
    return figure


def _literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")
