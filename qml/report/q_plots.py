"""Plots of a Q-matrix and its revision. Each returns its axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from qml.arrays import Floats, Table
from qml.data.q_matrix import as_q_matrix
from qml.errors import InputError
from qml.models.options import find_indices
from qml.report.axes import (
    GREY,
    HEAT,
    INK,
    ORANGE,
    dots_below,
    label_ticks,
    plain_axes,
    require_columns,
)
from qml.report.lettering import label, width
from qml.report.sentences import percent
from qml.revision.entries import DISPUTED, DOUBT, SUPPORTED

_VERDICT_MARKS: dict[str, dict[str, Any]] = {
    SUPPORTED: {"marker": "o", "s": 20, "color": "#2e8b57"},
    DISPUTED: {"marker": "X", "s": 45, "color": "#c0392b"},
}
_LETTERS_AN_INCH = 14


def plot_q_matrix(
    q: Table,
    revised: Table = None,
    probabilities: Table = None,
    ax: Axes | None = None,
    verdicts: Table = None,
) -> Axes:
    """A heat map of a Q-matrix, with its changes outlined and named.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
        The expert's.
    revised, probabilities : tables like `q`, optional
        A reviser's `q_matrix_` and `probabilities_`. Doubtful entries get a dashed outline.
    ax : Axes, optional
    verdicts : table like `q`, optional
        A reviser's `verdicts_`. A dot marks what the answers support, a cross what they dispute.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = qml.plot_q_matrix([[1, 0], [0, 1], [1, 1]], revised=[[1, 0], [0, 1], [1, 0]])
    >>> ax.figure.savefig("q_matrix.png")
    """
    expert = as_q_matrix(q).frame()
    after = _like(expert, expert if revised is None else revised)
    values = after if probabilities is None else _like(expert, probabilities)
    ax = plain_axes(ax, 3.5 + 0.7 * expert.shape[1], 2 + 0.33 * len(expert))
    ax.pcolormesh(values, cmap=HEAT, vmin=0, vmax=1, edgecolors="white", linewidth=1.5)
    for (row, column), probability in np.ndenumerate(values):
        before, now = expert.iat[row, column], after[row, column]
        changed, doubtful = before != now, abs(probability - before) >= DOUBT
        if changed or doubtful:
            style = {"lw": 2.2} if changed else {"lw": 1.2, "ls": (0, (2, 1.5))}
            corner = column + 0.04, row + 0.07
            ax.add_patch(Rectangle(corner, 0.92, 0.86, fill=False, ec=ORANGE, **style))
        if now or changed or doubtful:
            lines = ["added" if now else "removed"] if changed else []
            lines += (
                [] if probabilities is None else ["need " * int(changed) + percent(probability)]
            )
            text = "\n".join(lines) or "1"
            font = {"size": 7, "weight": "bold", "linespacing": 1} if changed else {"size": 8}
            color = "white" if probability > 0.72 else INK
            ax.text(column + 0.5, row + 0.52, text, font, ha="center", va="center", color=color)
    for verdict, marks in _VERDICT_MARKS.items() if verdicts is not None else ():
        rows, columns = np.nonzero(_like(expert, np.equal(verdicts, verdict).astype(int)))
        ax.scatter(columns + 0.13, rows + 0.5, edgecolors="white", linewidths=0.5, **marks)
    room = ax.bbox.width / ax.figure.dpi / expert.shape[1] * _LETTERS_AN_INCH
    fits = max(width(label(name)) for name in expert.columns) <= room
    slant = {} if fits else {"rotation": 35, "ha": "left", "rotation_mode": "anchor"}
    ax.xaxis.tick_top()
    label_ticks(ax.xaxis, np.arange(expert.shape[1]) + 0.5, expert.columns, **slant)
    label_ticks(ax.yaxis, np.arange(len(expert)) + 0.5, expert.index)
    ax.set_ylim(len(expert), 0)
    return ax


def plot_mesa(
    mesa: pd.DataFrame, item: Any, attributes: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """The share of an item's variance that each candidate q-vector accounts for (PVAF).

    The right q-vector lies at the edge of the plateau. Dots below give each vector's attributes.

    Parameters
    ----------
    mesa : DataFrame
        From `QMatrixReviser.mesa`.
    item : an item's name
    attributes : list of names, optional
        The Q-matrix's columns; by default those that came with `mesa`, or else A1, A2, ...
    ax : Axes, optional

    Returns
    -------
    Axes

    References
    ----------
    de la Torre, J., & Chiu, C.-Y. (2016). A general method of empirical Q-matrix validation.
    Psychometrika, 81, 253-273.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, "gdi").fit(test.responses)
    >>> qml.plot_mesa(reviser.mesa(test.responses), "Item3").get_title()
    'Item3: variance explained (PVAF)'
    """
    require_columns(mesa, ["item", "q_vector", "pvaf", "expert", "revised"], "QMatrixReviser.mesa")
    items = pd.Index(mesa["item"].unique())
    points = mesa[mesa["item"] == items[find_indices([item], items, "plot_mesa", "item")[0]]]
    vectors = np.array([list(vector) for vector in points["q_vector"]], dtype=int)
    if attributes is None:
        attributes = mesa.attrs.get("attributes", as_q_matrix(vectors).attributes)
    ax = plain_axes(ax, 3.5 + 0.35 * len(points), 2.5 + 0.25 * len(attributes))
    positions, pvaf = np.arange(len(points)), points["pvaf"].to_numpy()
    ax.plot(positions, pvaf, "o-", color=GREY, ms=4, lw=1.4)
    expert, revised = points["expert"].to_numpy(), points["revised"].to_numpy()
    marks = (expert, "expert", INK, "s"), (revised & ~expert, "proposed", ORANGE, "D")
    for which, name, color, marker in marks:
        if which.any():
            ax.plot(positions[which], pvaf[which], marker, color=color, ms=7.5, label=name)
    colors = np.where(expert, INK, np.where(revised, ORANGE, GREY))
    dots_below(ax, vectors, attributes, colors, f"{label(item)}: variance explained (PVAF)")
    legend = ax.legend(loc="lower right", frameon=False, fontsize=8, handletextpad=0.2)
    legend.set_bbox_to_anchor((len(points) - 0.4, 0), ax.transData)
    return ax


def _like(q: pd.DataFrame, table: Table) -> Floats:
    """The values of a table in the order of q."""
    if np.shape(table) != q.shape:
        raise InputError(f"Expected a table of shape {q.shape}; received {np.shape(table)}.")
    if isinstance(table, pd.DataFrame) and q.index.isin(table.index).all():
        table = table.loc[
            q.index, q.columns if q.columns.isin(table.columns).all() else slice(None)
        ]
    return np.asarray(table, dtype=float)
