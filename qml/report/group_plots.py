"""The plot of differential item functioning."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from qml.report.axes import GREY, ORANGE, PALE, label_ticks, plain_axes, require_columns
from qml.report.lettering import label, lettering

_MOST_ITEMS = 40
_MARKERS = "osD^v<>PX*"


def plot_dif(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each group's share of right answers to each item, if all groups had the same mastery.

    Flagged items come first and are shaded. Of over 40, those with the largest effects are drawn.

    Parameters
    ----------
    table : DataFrame
        From `dif`, or ``analysis.groups.dif``.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> q = qml.simulate(n_attributes=2, n_items=10).q_matrix
    >>> study = qml.simulate_groups(q, dif={"Item5": -0.2})
    >>> table = qml.dif(qml.GDINA(q).fit(study.responses), study.responses, study.groups)
    >>> qml.plot_dif(table).get_yticklabels()[0].get_text()
    'Item5'
    """
    require_columns(table, ["effect", "flagged", "statistic"], "dif")
    table = table.sort_values(["flagged", "effect"], ascending=False).head(_MOST_ITEMS)
    shares, rows = table.filter(regex="^success_"), np.arange(len(table))
    ax = plain_axes(ax, 6.5, 1.5 + 0.25 * len(table))
    for row in rows[table["flagged"]]:
        ax.axhspan(row - 0.45, row + 0.45, color=ORANGE, alpha=0.15, lw=0)
    ax.hlines(rows, shares.min(axis=1), shares.max(axis=1), GREY, lw=1.5)
    groups = [label(str(column).removeprefix("success_")) for column in shares]
    dots = [
        ax.plot(own, rows, _MARKERS[index % len(_MARKERS)], ms=5.5)[0]
        for index, own in enumerate(shares.to_numpy().T)
    ]
    style: Any = {"frameon": False, "ncols": 4, "loc": "lower left", "bbox_to_anchor": (0, 1)}
    for text in ax.legend(dots, groups, fontsize=8.5, **style).get_texts():
        text.set(**lettering(groups))
    label_ticks(ax.yaxis, rows, table.index)
    ax.xaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    ax.grid(axis="x", color=PALE)
    ax.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="right answers at equal mastery")
    return ax
