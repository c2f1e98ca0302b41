"""The report's plots. Each draws on the axes given, or on a new figure, and returns the axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from qml.arrays import Floats, Integers, Table
from qml.data.names import listing
from qml.data.q_matrix import as_q_matrix
from qml.diagnostics.mastery import BANDS
from qml.errors import InputError
from qml.models.fitted import as_fitted
from qml.models.options import find_places
from qml.profiles import all_profiles
from qml.report.lettering import label, lettering, width
from qml.report.scores import item_points, scores_by_class
from qml.report.sentences import percent
from qml.revision.entries import DISPUTED, DOUBT, SUPPORTED

INK, GREY, PALE, BLUE, ORANGE = "#1d2733", "#8794a3", "#dde3ea", "#28649c", "#e0701a"
BAND_COLORS = dict(zip(BANDS, ("#eea48f", "#faebc3", "#a3c7e3", BLUE), strict=True))
MOST_CLASSES = 32
DOT_ROW = 0.15  # the height of a row of dots, where the plot above it has 1

_HEAT = LinearSegmentedColormap.from_list("needed", ["#f3f6f9", "#a3c7e3", BLUE])
_VERDICT_MARKS: dict[str, dict[str, Any]] = {
    SUPPORTED: {"marker": "o", "s": 20, "color": "#2e8b57"},
    DISPUTED: {"marker": "X", "s": 45, "color": "#c0392b"},
}
_MOST_ITEM_LABELS = 40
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
    ax.pcolormesh(values, cmap=_HEAT, vmin=0, vmax=1, edgecolors="white", linewidth=1.5)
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
        The Q-matrix's columns; by default A1, A2, ...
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
    points = mesa[mesa["item"] == items[find_places([item], items, "plot_mesa", "item")[0]]]
    vectors = np.array([list(vector) for vector in points["q_vector"]], dtype=int)
    if attributes is None:
        attributes = as_q_matrix(vectors).attributes
    ax = plain_axes(ax, 3.5 + 0.35 * len(points), 2.5 + 0.25 * len(attributes))
    places, pvaf = np.arange(len(points)), points["pvaf"].to_numpy()
    ax.plot(places, pvaf, "o-", color=GREY, ms=4, lw=1.4)
    expert, revised = points["expert"].to_numpy(), points["revised"].to_numpy()
    marks = (expert, "expert", INK, "s"), (revised & ~expert, "proposed", ORANGE, "D")
    for which, name, color, marker in marks:
        if which.any():
            ax.plot(places[which], pvaf[which], marker, color=color, ms=7.5, label=name)
    colors = np.where(expert, INK, np.where(revised, ORANGE, GREY))
    _dots_below(ax, vectors, attributes, colors, f"{label(item)}: variance explained (PVAF)")
    legend = ax.legend(loc="lower right", frameon=False, fontsize=8, handletextpad=0.2)
    legend.set_bbox_to_anchor((len(points) - 0.4, 0), ax.transData)
    return ax


def plot_item(model: Any, item: Any, ax: Axes | None = None) -> Axes:
    """The probability of a right answer for each combination of the attributes that an item needs.

    Dots below give the attributes mastered. Of over 32 combinations, the 16 at each end are drawn.

    Parameters
    ----------
    model : a fitted diagnosis model
    item : an item's name
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.plot_item(model, "Item3").figure.savefig("item.png")
    """
    fitted = as_fitted(model)
    [row] = find_places([item], fitted.q.items, "plot_item", "item")
    attributes = fitted.q.attributes[fitted.q.entries[row] == 1]
    probabilities, classes = fitted.by_reduced_class(row), all_profiles(len(attributes))
    drawn = np.flatnonzero(~np.isnan(probabilities))
    if len(drawn) > MOST_CLASSES:
        drawn = np.r_[drawn[: MOST_CLASSES // 2], drawn[-MOST_CLASSES // 2 :]]
    probabilities, classes = probabilities[drawn], classes[drawn]
    ax = plain_axes(ax, 3.5 + 0.25 * len(drawn), 2.5 + 0.25 * len(attributes))
    bars = ax.bar(
        range(len(drawn)), probabilities, 0.7, color=_HEAT(0.3 + 0.7 * classes.mean(axis=1))
    )
    if len(drawn) <= 8:
        ax.bar_label(
            bars, [f"{100 * probability:.0f}" for probability in probabilities], size=7.5, padding=1
        )
    _dots_below(ax, classes, attributes, INK, f"{label(item)}: chance of a right answer")
    return ax


def plot_score_probabilities(model: Any, item: Any, ax: Axes | None = None) -> Axes:
    """The probability of each score, for each combination of the attributes that an item needs.

    Dots below give the attributes mastered. Of over 32 combinations, the 16 at each end are drawn.

    Parameters
    ----------
    model : a fitted diagnosis model
    item : an item's name
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200)
    >>> X = test.responses.assign(Item1=lambda X: 2 * X["Item1"] + 3 * X["Item1"] * X["Item2"])
    >>> ax = qml.plot_score_probabilities(qml.GDINA(test.q_matrix, max_score=5).fit(X), "Item1")
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['5', '2', '0']
    """
    fitted = as_fitted(model)
    [row] = find_places([item], fitted.q.items, "plot_score_probabilities", "item")
    attributes, points = fitted.q.attributes[fitted.q.entries[row] == 1], item_points(fitted, row)
    classes, probabilities = scores_by_class(fitted, row, MOST_CLASSES)
    ax = plain_axes(ax, 4.2 + 0.25 * len(classes), 2.5 + 0.25 * len(attributes))
    colors, above = _HEAT(np.linspace(0.15, 1, len(points))), np.zeros(len(classes))
    # The highest score stands on the axis, so that each edge is the chance of at least a score.
    for score, heights, color in zip(
        points[::-1], probabilities.T[::-1], colors[::-1], strict=True
    ):
        ax.bar(
            range(len(classes)), heights, 0.7, above, color=color, ec="white", label=f"{score:g}"
        )
        above = above + heights
    _dots_below(ax, classes, attributes, INK, f"{label(item)}: chance of each score")
    ax.legend(title="score", loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5)
    return ax


def plot_mastery(attributes: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The share of persons in each band of mastery.

    Parameters
    ----------
    attributes : DataFrame
        From `attribute_table`, or ``analysis.attributes``.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.plot_mastery(qml.attribute_table(model, test.responses)).figure.savefig("bands.png")
    """
    columns = {band: band.replace(" ", "_") for band in reversed(BANDS)}
    require_columns(attributes, list(columns.values()), "attribute_table")
    counts = attributes[list(columns.values())].to_numpy(dtype=float)
    ax = plain_axes(ax, 6, 1.2 + 0.4 * len(attributes))
    rows, shares = np.arange(len(counts)), counts / counts.sum(axis=1, keepdims=True)
    for band, widths, ends in zip(columns, shares.T, shares.cumsum(axis=1).T, strict=True):
        bars = ax.barh(rows, widths, 0.72, ends - widths, color=BAND_COLORS[band], label=band)
        texts = [f"{share:.0%}" if share >= 0.08 else "" for share in widths]
        color = "white" if band == BANDS[-1] else INK
        ax.bar_label(bars, texts, label_type="center", color=color, size=8)
    label_ticks(ax.yaxis, rows, attributes.index)
    ax.set(xlim=(0, 1), xticks=[], ylim=(len(rows) - 0.5, -0.5))
    _legend_above(ax, n_columns=2)
    return ax


def plot_gaps(by_item: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The share of persons without an answer to each item.

    Parameters
    ----------
    by_item : DataFrame
        From ``analysis.gaps.by_item``.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200, missing_rate=0.1)
    >>> gaps = qml.analyze(test.responses, test.q_matrix, method=None).gaps
    >>> qml.plot_gaps(gaps.by_item).figure.savefig("missing.png")
    """
    require_columns(by_item, ["skipped", "not_given_or_reached"], "analysis.gaps.by_item")
    ax, edges = plain_axes(ax, 8, 4.5), np.arange(len(by_item) + 1) - 0.5
    shares, below = by_item.div(by_item.sum(axis=1), axis=0), np.zeros(len(by_item))
    for kind, color in (("not_given_or_reached", GREY), ("skipped", ORANGE)):
        if shares[kind].any():
            top = below + shares[kind].to_numpy()
            ax.stairs(
                top, edges, baseline=below, fill=True, color=color, label=kind.replace("_", " ")
            )
            below = top
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.grid(axis="y", color=PALE)
    _items_below(ax, by_item.index)
    if below.any():
        _legend_above(ax, n_columns=2)
    return ax


def plot_gap_patterns(patterns: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The commonest patterns of missing answers.

    Parameters
    ----------
    patterns : DataFrame
        From ``analysis.gaps.patterns``.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200, missing_rate=0.1)
    >>> gaps = qml.analyze(test.responses, test.q_matrix, method=None).gaps
    >>> qml.plot_gap_patterns(gaps.patterns).get_ylabel()
    'persons'
    """
    ax = plain_axes(ax, 8, 3 + 0.2 * len(patterns))
    ax.pcolormesh(
        np.arange(patterns.shape[1] + 1) - 0.5,
        np.arange(len(patterns) + 1) - 0.5,
        patterns.to_numpy(),
        cmap=LinearSegmentedColormap.from_list("", [PALE, INK]),
        vmin=0,
        vmax=1,
    )
    ax.hlines(np.arange(len(patterns)) + 0.5, -0.5, patterns.shape[1] - 0.5, "white", lw=2)
    label_ticks(ax.yaxis, np.arange(len(patterns)), [f"{persons:,}" for persons in patterns.index])
    ax.set_ylim(len(patterns) - 0.5, -0.5)
    ax.set_ylabel("persons", size=9, color=INK)
    _items_below(ax, patterns.columns)
    return ax


def plain_axes(ax: Axes | None, across: float, down: float) -> Axes:
    """The axes given, or new ones of this size in inches, without a frame."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(across, min(down, 100)), layout="constrained")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=9, labelcolor=INK)
    ax.set_axisbelow(True)
    return ax


def label_ticks(axis: Any, places: Floats, names: Any, **style: Any) -> None:
    """Users' names along an axis, in a font that has their letters."""
    texts = list(map(label, names))
    axis.set_ticks(places, texts, **lettering(texts), **style)


def _dots_below(ax: Axes, vectors: Integers, attributes: Any, colors: Any, title: str) -> None:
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


def _items_below(ax: Axes, items: pd.Index) -> None:
    step = -(-len(items) // _MOST_ITEM_LABELS)
    if step == 1:
        ax.vlines(
            np.arange(len(items)) + 0.5, 0, 1, "white", lw=2, transform=ax.get_xaxis_transform()
        )
    label_ticks(ax.xaxis, np.arange(0, len(items), step), items[::step], rotation=90, size=8)
    ax.set_xlim(-0.5, len(items) - 0.5)


def _legend_above(ax: Axes, n_columns: int) -> None:
    style = {"frameon": False, "fontsize": 8.5, "handlelength": 1, "borderpad": 0}
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=n_columns, **style)


def _like(q: pd.DataFrame, table: Table) -> Floats:
    """The values of a table in the order of q."""
    if np.shape(table) != q.shape:
        raise InputError(f"Expected a table of shape {q.shape}; received {np.shape(table)}.")
    if isinstance(table, pd.DataFrame) and q.index.isin(table.index).all():
        table = table.loc[
            q.index, q.columns if q.columns.isin(table.columns).all() else slice(None)
        ]
    return np.asarray(table, dtype=float)


def require_columns(table: Any, columns: list[str], source: str) -> None:
    """Refuse a table that is not from the function `source`."""
    if not set(columns) <= set(getattr(table, "columns", ())):
        raise InputError(f"Expected the table from {source}, with the columns {listing(columns)}.")
