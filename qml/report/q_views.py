"""The Q-matrix and its items, arranged for the page."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qml.report.results import Results, Revised
from qml.report.review_cards import Card

MOST_GRID_COLUMNS = 16
_MOST_MAPPED_ITEMS, _MOST_MESA_POINTS = 150, 5


class Cell(NamedTuple):
    """An entry of the heat map. `needed` is as in the Q-matrix that the diagnosis uses."""

    attribute: Any
    needed: bool
    mark: str
    probability: float


def heat_map(results: Results, cards: list[Card]) -> dict[Any, list[Cell]]:
    """The cells of each item; of too many items, those with a card before others.

    With too many attributes for a grid, the cells that have nothing to show are left out.
    """
    revised, kept = results.revised, results.cleaned.q_matrix
    attributes, items = kept.columns, kept.index
    if revised.steps is not None:
        items = revised.q_matrix.index[revised.steps.get_level_values(0).isin(items)]
    lacks_card = ~items.isin([card.item for card in cards])
    items = items[np.sort(lacks_card.argsort(kind="stable")[: max(_MOST_MAPPED_ITEMS, len(cards))])]
    in_use = revised.q_matrix if revised.used == "revised" else revised.expert_q_matrix
    needed, probabilities = (
        pd.DataFrame(table).reindex(index=items, columns=attributes).to_numpy()
        for table in (in_use, revised.probabilities)
    )
    marks = {(card.item, row["attribute"]): row["mark"] for card in cards for row in card.rows}
    rows, is_grid = {}, len(attributes) <= MOST_GRID_COLUMNS
    for item, *columns in zip(items, needed, probabilities, strict=True):
        cells = [
            Cell(name, bool(need), marks.get((item, name), ""), probability)
            for name, need, probability in zip(attributes, *columns, strict=True)
        ]
        rows[item] = [cell for cell in cells if is_grid or cell.needed or cell.mark]
    return rows


def mesa_points(revised: Revised, item: Any, attributes: pd.Index) -> list[dict[str, Any]]:
    """An item's smaller candidate q-vectors by PVAF, with the expert's and the revised one."""
    if revised.mesa is None:
        return []
    return [
        point | {"attributes": attributes[[digit == "1" for digit in point["q_vector"]]]}
        for point in revised.mesa[revised.mesa["item"] == item].to_dict("records")
        if point["n_attributes"] <= _MOST_MESA_POINTS or point["expert"] or point["revised"]
    ]


def by_item(table: pd.DataFrame) -> dict[Any, dict[tuple[Any, ...], list[Any]]]:
    """The rows of the item curves or the score probabilities, by item and by skills mastered."""
    items: dict[Any, dict[tuple[Any, ...], list[Any]]] = {}
    for row in table.itertuples(index=False):
        items.setdefault(row.item, {}).setdefault(row.mastered, []).append(row)
    return items


def entry_text(*names: Any) -> str:
    """An entry's names, or any others, in a form that a spreadsheet saves as it is."""
    return " ".join(f"[{name}]" for name in names)
