"""What the plots share: their colours, plain axes, and the labels around them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from qml.arrays import Floats, Integers
from qml.data.names import listing
from qml.errors import InputError
from qml.report.lettering import label, lettering

INK, GREY, PALE, BLUE, ORANGE = "#1d2733", "#8794a3", "#dde3ea", "#28649c", "#e0701a"
HEAT = LinearSegmentedColormap.from_list("needed", ["#f3f6f9", "#a3c7e3", BLUE])
DOT_ROW = 0.15  # the height of a row of dots, where the plot above it has 1
_MOST_ITEM_LABELS = 40


def plain_axes(ax: Axes | None, across: float, down: float) -> Axes:
    """The axes given, or new ones of this size in inches, without a frame."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(across, min(down, 100)), layout="constrained")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=9, labelcolor=INK)
    ax.set_axisbelow(True)
    return ax


def label_ticks(axis: Any, indices: Floats, names: Any, **style: Any) -> None:
    """Users' names along an axis, in a font that has their letters."""
    texts = list(map(label, names))
    axis.set_ticks(indices, texts, **lettering(texts), **style)


def dots_below(ax: Axes, vectors: Integers, attributes: Any, colors: Any, title: str) -> None:
    """Finish a plot of values from 0 to 1, with a column of dots under each for its vector."""
    if len(attributes) != vectors.shape[1]:
        raise InputError(f"Expected {vectors.shape[1]} attributes; received {len(attributes)}.")
    levels, right = -DOT_ROW * np.arange(1, len(attributes) + 1), len(vectors) - 0.4
    x, y = np.meshgrid(range(len(vectors)), levels, indexing="ij")
    fills = np.where(vectors == 1, np.reshape(colors, (-1, 1)), PALE)
    ax.scatter(x, y, s=28 if len(vectors) <= 16 else 12, c=fills.ravel(), linewidths=0)
    ax.hlines([0, 0.5, 1], -0.6, right, PALE, lw=0.8, zorder=0)
    label_ticks(ax.yaxis, np.r_[0, 0.5, 1, levels], ["0", "50%", "100%", *attributes], size=8)
    ax.set(xticks=[], xlim=(-0.6, right), ylim=(levels[-1] - DOT_ROW / 2, 1.12))
    ax.set_title(title, size=10, **lettering([title]))


def items_below(ax: Axes, items: pd.Index) -> None:
    step = -(-len(items) // _MOST_ITEM_LABELS)
    if step == 1:
        ax.vlines(
            np.arange(len(items)) + 0.5, 0, 1, "white", lw=2, transform=ax.get_xaxis_transform()
        )
    label_ticks(ax.xaxis, np.arange(0, len(items), step), items[::step], rotation=90, size=8)
    ax.set_xlim(-0.5, len(items) - 0.5)


def legend_above(ax: Axes, n_columns: int) -> None:
    style = {"frameon": False, "fontsize": 8.5, "handlelength": 1, "borderpad": 0}
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=n_columns, **style)


def require_columns(table: Any, columns: list[str], source: str) -> None:
    """Refuse a table that is not from the function `source`."""
    if not set(columns) <= set(getattr(table, "columns", ())):
        raise InputError(f"Expected the table from {source}, with the columns {listing(columns)}.")
