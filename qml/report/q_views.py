"""The Q-matrix and the review sheet, arranged for the page."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qml.data.cells import as_text
from qml.report.language import _
from qml.report.results import Results, Revised
from qml.revision.entries import advice

MOST_MAPPED_ITEMS, MOST_GRID_COLUMNS = 150, 16
_MOST_MESA_POINTS = 5


class Cell(NamedTuple):
    """An entry of the heat map. `needed` is as in the Q-matrix that the diagnosis uses."""

    attribute: Any
    needed: bool
    mark: str
    probability: float
    verdict: str


def heat_map(results: Results) -> dict[Any, list[Cell]]:
    """The cells of each item; of too many items, those on the review sheet before others.

    With too many attributes for a grid, the cells that have nothing to show are left out.
    """
    revised, kept = results.revised, results.cleaned.q_matrix
    sheet, attributes, items = revised.entry_sheet, kept.columns, kept.index
    if revised.steps is not None:
        items = revised.q_matrix.index[revised.steps.get_level_values(0).isin(items)]
    items = items[np.sort((~items.isin(sheet["item"])).argsort(kind="stable")[:MOST_MAPPED_ITEMS])]
    in_use = revised.q_matrix if revised.used == "revised" else revised.expert_q_matrix
    needed, probabilities, verdicts = (
        pd.DataFrame(table).reindex(index=items, columns=attributes).to_numpy()
        for table in (in_use, revised.probabilities, revised.verdicts)
    )
    marks = {(row.item, row.attribute): _mark(row, results) for row in sheet.itertuples()}
    marks = {entry: mark for entry, mark in marks.items() if mark != "fits better"}
    rows = {}
    for item, *columns in zip(items, needed, probabilities, verdicts, strict=True):
        cells = [
            Cell(name, bool(need), marks.get((item, name), ""), probability, as_text(verdict))
            for name, need, probability, verdict in zip(attributes, *columns, strict=True)
        ]
        is_grid = len(attributes) <= MOST_GRID_COLUMNS
        rows[item] = [cell for cell in cells if is_grid or cell.needed or cell.mark]
    return rows


def proposals(results: Results) -> list[list[dict[str, Any]]]:
    """The sheet's rows with their ``place`` and ``mark``, gathered by their piece of advice."""
    groups: dict[str, list[dict[str, Any]]] = {}
    sheet = results.revised.entry_sheet
    first = len(results.revised.review_sheet) - len(sheet)
    for place, row in enumerate(sheet.itertuples(index=False), first):
        entry = row._asdict() | {"place": place, "mark": _mark(row, results)}
        groups.setdefault(row.advice, []).append(entry)
    return list(groups.values())


def mesa_points(revised: Revised, item: Any, attributes: pd.Index) -> list[dict[str, Any]]:
    """An item's smaller candidate q-vectors by PVAF, with the expert's and the revised one."""
    if revised.mesa is None:
        return []
    return [
        point | {"attributes": attributes[[digit == "1" for digit in point["q_vector"]]]}
        for point in revised.mesa[revised.mesa["item"] == item].to_dict("records")
        if point["n_attributes"] <= _MOST_MESA_POINTS or point["expert"] or point["revised"]
    ]


def review_data(revised: Revised) -> dict[str, Any]:
    """What the page's script needs to write the review sheet and the resulting Q-matrix."""
    q, sheet = revised.expert_q_matrix, revised.entry_sheet
    places = q.index.get_indexer(sheet["item"]), q.columns.get_indexer(sheet["attribute"])
    entries = list(zip(*(side.tolist() for side in places), strict=True))

    def change(row: dict[str, Any], item: int, attribute: int) -> dict[str, Any]:
        """A sheet's row; and for a swap of which only the removal is listed, its other half."""
        rows, flipped, before = [row], [attribute], q.iloc[item].to_numpy()
        for other, name in enumerate(q.columns if before.sum() == before[attribute] else ()):
            swapped = advice(row["item"], q.columns, before, np.arange(len(before)) == other)
            if swapped == row["advice"] and (item, other) not in entries:
                half = {"item": row["item"], "attribute": name, "change": "add", "status": "yours"}
                rows.append(half | {"entry": entry_text(row["item"], name)})
                flipped.append(other)
        cells = [[as_text(each.get(column)) for column in sheet.columns] for each in rows]
        return {"item": item, "attributes": flipped, "rows": cells}

    def effect(row: dict[str, Any]) -> dict[str, Any]:
        """What a piece of advice does to the Q-matrix."""
        if row["suggestion"] == "add":
            return {"name": row["attribute"], "items": q.index.get_indexer(row["items"]).tolist()}
        pair = q.columns.get_indexer(pd.Index([row["attribute"], row["other"]])).tolist()
        return {"merge": pair} if row["suggestion"] == "merge" else {}

    effects: list[Any] = [{}] * len(revised.followed)
    effects += map(effect, revised.advice.to_dict("records"))
    labels = revised.as_given(q).index.to_frame()
    return {
        "labels": [list(map(as_text, row)) for row in [labels.columns, *labels.to_numpy(object)]],
        "items": list(map(as_text, q.index)),
        "attributes": list(map(as_text, q.columns)),
        "needs": [np.flatnonzero(row).tolist() for row in q.to_numpy()],
        "columns": list(sheet.columns),
        "changes": [
            each | {"rows": [list(map(as_text, row))]}
            for each, row in zip(effects, revised.review_sheet.to_numpy(), strict=False)
        ]
        + [change(r, *at) for r, at in zip(sheet.to_dict("records"), entries, strict=True)],
    }


def entry_text(*names: Any) -> str:
    """An entry's names, or any others, in a form that a spreadsheet saves as it is."""
    return " ".join(f"[{name}]" for name in names)


def method_name(method: Any) -> str:
    """A revision method in words, whichever variant of it was run."""
    families = {
        "forest": _("random forest"),
        "rf": _("random forest"),
        "gdi": _("variance explained"),
        "wald": _("Wald test"),
        "hull": _("Hull method"),
        "mlr": _("logistic regression"),
        "None": _("none"),
    }
    families |= {"delta": "δ", "rss": "RSS", "beta": "β", "lasso": "Lasso"}
    return families.get(str(method).partition("-")[0], str(method))


def _mark(row: Any, results: Results) -> str:
    """What became of an entry on the review sheet."""
    if row.accept == "yes":
        made = {"add": "added", "remove": "removed"}[row.change]
        return made if results.revised.used == "revised" else "proposed"
    if row.status == "proposed":
        return "rejected" if results.record["settings"]["reviewed"] else "withheld"
    return row.status
