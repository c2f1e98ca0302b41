"""Choosing the report's plots, and turning each into inline SVG."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib.style
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from qml.parallel import progress
from qml.report import plots
from qml.report.lettering import NO_FONT
from qml.report.results import Results

MOST_MAPPED_ITEMS, MOST_ITEM_PLOTS, MOST_MESA_PLOTS = 150, 48, 24
_PANEL_ROWS = 15
# Text stays text, so the reader's browser supplies the fonts, for Chinese too.
_STYLE: list[Any] = ["default", {"svg.fonttype": "none", "svg.hashsalt": "qml"}]
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])

Drawing = tuple[Callable[..., Any], float, float]
"""A plot that lacks only its axes, and their width and height in inches."""


def draw_figures(results: Results) -> dict[str, dict[Any, Markup]]:
    """For each kind of plot, its SVGs by item or by number."""
    kinds = {
        "heat_maps": _heat_maps(results),
        "mesas": _mesas(results),
        "items": _item_plots(results),
        "overviews": _overviews(results),
    }
    jobs = [(kind, key) for kind, drawings in kinds.items() for key in drawings]
    figures: dict[str, dict[Any, Markup]] = {kind: {} for kind in kinds}
    with matplotlib.style.context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", f"Glyph |Matplotlib currently does not support|{NO_FONT}")
        for kind, key in progress(jobs, "Drawing", len(jobs)):
            figures[kind][key] = _svg(*kinds[kind][key])
    return figures


def _svg(plot: Callable[..., Any], width: float, height: float) -> Markup:
    figure, text = Figure((width, height)), io.StringIO()
    plot(ax=figure.add_axes((0, 0, 1, 1))).set_title("")  # the page has captions
    figure.savefig(
        text,
        format="svg",
        bbox_inches="tight",
        pad_inches=0.03,
        transparent=True,
        metadata=_NO_METADATA,
    )
    svg = text.getvalue().partition("<svg")[2]
    # Namespaces are implied in HTML, and the groups' ids would repeat from plot to plot.
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg, count=2)
    svg = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>|(?<=>)\s+(?=<)', "", svg)
    return Markup(f"<svg{svg}")


def _first(items: pd.Index, urgent: Any, most: int) -> pd.Index:
    """All the items or, of too many, the urgent ones and then the first others; in test order."""
    chosen = (~items.isin(urgent)).argsort(kind="stable")[:most]
    return items[sorted(chosen)]


def _heat_maps(results: Results) -> dict[Any, Drawing]:
    revised, kept = results.revised, results.cleaned.q_matrix
    items = _first(kept.index, revised.review_sheet["item"], MOST_MAPPED_ITEMS)
    n_panels = -(-len(items) // _PANEL_ROWS)
    n_panels += n_panels % 2 * (len(items) > 8 and kept.shape[1] <= 5)  # two fit side by side
    cell = min(max(3.7 / kept.shape[1], 0.6), 1.15)
    size = -(-len(items) // n_panels)
    drawings: dict[Any, Drawing] = {}
    for start in range(0, len(items), size):
        rows = items[start : start + size]
        tables = revised.expert_q_matrix, revised.q_matrix, revised.probabilities, revised.verdicts
        before, after, probabilities, verdicts = [
            None if table is None else table.loc[rows, kept.columns] for table in tables
        ]
        drawings[start] = (
            partial(plots.plot_q_matrix, before, after, probabilities, verdicts=verdicts),
            cell * kept.shape[1],
            0.32 * len(rows),
        )
    return drawings


def _above_dots(n_columns: int, n_attributes: int) -> tuple[float, float]:
    return min(max(1.1, 0.21 * n_columns), 4), 1.05 * (1.2 + plots.DOT_ROW * n_attributes)


def _mesas(results: Results) -> dict[Any, Drawing]:
    mesa, attributes = results.revised.mesa, results.model.q_.attributes
    if mesa is None:
        return {}
    listed = results.revised.review_sheet["item"]
    size = _above_dots(max(len(attributes) + 2, 8), len(attributes))
    return {
        item: (partial(plots.plot_mesa, mesa, item, attributes), *size)
        for item in listed[listed.isin(mesa["item"])].unique()[:MOST_MESA_PLOTS]
    }


def _item_plots(results: Results) -> dict[Any, Drawing]:
    model, flags = results.model, results.items["flags"]
    needs = model.q_.frame().sum(axis=1)
    return {
        item: (
            partial(plots.plot_item, model, item),
            *_above_dots(min(2 ** needs.loc[item], plots.MOST_CLASSES), needs.loc[item]),
        )
        for item in _first(needs.index, flags.index[flags != ""], MOST_ITEM_PLOTS)
    }


def _overviews(results: Results) -> dict[Any, Drawing]:
    attributes, gaps = results.attributes, results.gaps
    drawings: dict[Any, Drawing] = {
        "mastery": (partial(plots.plot_mastery, attributes), 3.6, max(0.36 * len(attributes), 0.6))
    }
    if gaps.shares["answered"] < 1:
        width = min(max(3.6, 0.17 * len(gaps.by_item)), 8)
        drawings["gaps"] = partial(plots.plot_gaps, gaps.by_item), width, 1.6
        height = 0.16 * len(gaps.patterns)
        drawings["patterns"] = partial(plots.plot_gap_patterns, gaps.patterns), width, height
    return drawings
