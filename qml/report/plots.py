"""Plots of items, mastery and gaps. Each returns its axes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from qml.arrays import Floats, Table
from qml.diagnostics.mastery import BANDS, mastery_bands
from qml.models.options import find_indices
from qml.models.posterior import Posterior, as_fitted
from qml.profiles import all_profiles
from qml.report.axes import (
    BLUE,
    GREY,
    HEAT,
    INK,
    ORANGE,
    PALE,
    dots_below,
    items_below,
    label_ticks,
    legend_above,
    plain_axes,
    require_columns,
)
from qml.report.lettering import label
from qml.report.scores import drawn_classes, item_points, scores_by_class

BAND_COLORS = dict(zip(BANDS, ("#eea48f", "#faebc3", "#a3c7e3", BLUE), strict=True))
MOST_CLASSES = 32
_N_ALTERNATIVES, _MOST_SIMULATED = 40, 5000


def plot_item(model: Any, item: Any, ax: Axes | None = None, *, X: Table = None) -> Axes:
    """The probability of a right answer for each combination of the attributes that an item needs.

    With partial credit it is the expected share of the points. The lines are 95% intervals. Dots
    below give the attributes mastered. Of over 32 combinations, the 16 at each end are drawn.

    Parameters
    ----------
    model : a fitted diagnosis model
    item : an item's name
    ax : Axes, optional
    X : DataFrame or array, optional
        What the model was fitted to. Pass it if answers were missing: otherwise the intervals of
        a model without draws of its parameters are those of a sample that answered every item.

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
    [row] = find_indices([item], fitted.q.items, "plot_item", "item")
    attributes = fitted.q.attributes[fitted.q.entries[row] == 1]
    shares = fitted.by_reduced_class(row)
    drawn = drawn_classes(shares, MOST_CLASSES)
    shares, classes = shares[drawn], all_profiles(len(attributes))[drawn]
    margins = 1.96 * _standard_errors(fitted, row, X)[drawn]
    lower, upper = (shares - margins).clip(0), (shares + margins).clip(max=1)
    ax = plain_axes(ax, 3.5 + 0.25 * len(drawn), 2.5 + 0.25 * len(attributes))
    colors, errors = HEAT(0.3 + 0.5 * classes.mean(axis=1)), [shares - lower, upper - shares]
    bars = ax.bar(range(len(drawn)), shares, 0.7, color=colors, yerr=errors, ecolor=INK)
    if len(drawn) <= 8:
        ax.bar_label(bars, [f"{100 * share:.0f}" for share in shares], size=7.5, padding=1)
    shown = (
        "share of the points" if len(item_points(fitted, row)) > 2 else "chance of a right answer"
    )
    dots_below(ax, classes, attributes, INK, f"{label(item)}: {shown}")
    return ax


def _standard_errors(fitted: Posterior, item: int, X: Table) -> Floats:
    """Of each reduced class's share of an item's points."""
    if X is None:
        n_persons = min(round(fitted.n_persons), _MOST_SIMULATED)
        scores, _ = fitted.sample(n_persons, np.random.default_rng(0))
        data = replace(fitted.unanswered(n_persons), scores=scores)
    else:
        data = fitted.as_in_fit(fitted.match(X), groups=False)
    others = [other.by_reduced_class(item) for other in fitted.alternatives(data, _N_ALTERNATIVES)]
    return pd.DataFrame(others).std().fillna(0).to_numpy()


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
    [row] = find_indices([item], fitted.q.items, "plot_score_probabilities", "item")
    attributes, points = fitted.q.attributes[fitted.q.entries[row] == 1], item_points(fitted, row)
    classes, probabilities = scores_by_class(fitted, row, MOST_CLASSES)
    ax = plain_axes(ax, 4.2 + 0.25 * len(classes), 2.5 + 0.25 * len(attributes))
    colors, above = HEAT(np.linspace(0.15, 1, len(points))), np.zeros(len(classes))
    # The highest score stands on the axis, so that each edge is the chance of at least a score.
    for score, heights, color in zip(
        points[::-1], probabilities.T[::-1], colors[::-1], strict=True
    ):
        bars = ax.bar(
            range(len(classes)), heights, 0.7, above, color=color, ec="white", label=f"{score:g}"
        )
        texts = [f"{100 * height:.0f}" * int(height >= 0.06) for height in heights]
        ink = "white" if score == points[-1] else INK
        ax.bar_label(bars, texts, label_type="center", size=7.5, color=ink)
        above = above + heights
    dots_below(ax, classes, attributes, INK, f"{label(item)}: chance of each score")
    ax.legend(title="score", loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5)
    return ax


def plot_mastery(attributes: Table, ax: Axes | None = None) -> Axes:
    """The share of persons in each band of mastery.

    Parameters
    ----------
    attributes : DataFrame or array
        The probabilities from ``predict_proba`` (person × attribute); or the counts in an
        `attribute_table`, such as ``analysis.attributes``.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=6, n_persons=200)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.plot_mastery(model.predict_proba(test.responses)).figure.savefig("bands.png")
    """
    columns = {band: band.replace(" ", "_") for band in reversed(BANDS)}
    if set(columns.values()) <= set(getattr(attributes, "columns", ())):
        counts = attributes[list(columns.values())]
    else:
        counts = mastery_bands(attributes).apply(pd.Series.value_counts).T[list(columns)]
    ax = plain_axes(ax, 6, 1.2 + 0.4 * len(counts))
    rows, shares = np.arange(len(counts)), counts.div(counts.sum(axis=1), axis=0).to_numpy()
    for band, widths, ends in zip(columns, shares.T, shares.cumsum(axis=1).T, strict=True):
        bars = ax.barh(rows, widths, 0.72, ends - widths, color=BAND_COLORS[band], label=band)
        texts = [f"{share:.0%}" if share >= 0.08 else "" for share in widths]
        color = "white" if band == BANDS[-1] else INK
        ax.bar_label(bars, texts, label_type="center", color=color, size=8)
    label_ticks(ax.yaxis, rows, counts.index)
    ax.set(xlim=(0, 1), xticks=[], ylim=(len(rows) - 0.5, -0.5))
    legend_above(ax, n_columns=2)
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
    items_below(ax, by_item.index)
    if below.any():
        legend_above(ax, n_columns=2)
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
    items_below(ax, patterns.columns)
    return ax
