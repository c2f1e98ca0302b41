"""The review sheet as the page offers it: one card and one decision for each item."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qml.data.cells import as_text
from qml.report.language import _
from qml.report.results import Revised
from qml.report.sentences import names
from qml.revision.entries import advice

Row = dict[str, Any]

_UNPROPOSED = ("doubtful", "fits better", "yours")


class Option(NamedTuple):
    """A set of skills that an item may be given, and the sheet's rows that argue for it."""

    flips: frozenset[Any]
    skills: list[Any]
    words: str
    rows: list[Row]
    is_chosen: bool


class Card(NamedTuple):
    """An item's rows of the sheet, each with its ``mark``. The first option changes nothing."""

    item: Any
    rows: list[Row]
    options: list[Option]


def review_cards(revised: Revised) -> list[Card]:
    """In the order of the sheet."""
    by_item: dict[Any, list[Row]] = {}
    for row in revised.entry_sheet.to_dict("records"):
        by_item.setdefault(row["item"], []).append(row | {"mark": _mark(row, revised)})
    return [_card(revised.expert_q_matrix.loc[item], rows) for item, rows in by_item.items()]


def change_in_words(item: Any, before: pd.Series, after: pd.Series) -> str:
    """What differs between two rows of a Q-matrix."""
    added, removed = (
        names(before.index[changed], most=len(before))
        for changed in (after > before, after < before)
    )
    if added and removed:
        swap = {"item": item, "added": added, "removed": removed}
        return _("%(item)s needs %(added)s instead of %(removed)s", **swap)
    if added:
        return _("%(item)s also needs %(added)s", item=item, added=added)
    return _("%(item)s does not need %(removed)s", item=item, removed=removed)


def evidence(option: Option) -> tuple[list[str], list[str]]:
    """What speaks for an option's change, and what speaks against it."""
    grounds = dict.fromkeys(ground for row in option.rows for ground in _grounds(row))
    agreeing = ", ".join(as_text(row.get("baselines_agreeing")) for row in option.rows)
    if methods := dict.fromkeys(map(method_name, filter(None, agreeing.split(", ")))):
        grounds[True, _("other methods (%(names)s)", names=names(methods))] = None
    pros, cons = ([words for is_for, words in grounds if is_for == side] for side in (True, False))
    return pros, cons


def _grounds(row: Row) -> Iterator[tuple[bool, str]]:
    """Each piece of evidence in a row of the sheet, and whether it is for the change."""
    source = row.get("source")
    is_disputed = source in ("answers", "both") or row.get("verdict") == "disputed"
    if is_disputed or row.get("verdict") == "supported":
        yield is_disputed, _("the answers")
    if source in ("wording", "both"):
        yield True, _("the wording")
    if row["status"] in _UNPROPOSED and row.get("probability", np.nan) < 0.5:
        yield False, _("the evidence weighed as a whole")
    if pd.notna(bic := row.get("bic_change", np.nan)):
        yield bic < 0, _("fit (BIC %(change)s)", change=f"{bic:+z,.0f}".replace("-", "−"))
    gain, error = (row.get(key, np.nan) for key in ("held_out_gain", "held_out_gain_error"))
    if abs(gain) > error:
        figures = {"gain": f"{gain:+,.1f}".replace("-", "−"), "error": f"{error:,.1f}"}
        yield gain > 0, _("prediction for other persons (%(gain)s ± %(error)s)", **figures)


def why_held_back(reason: str) -> str:
    """A value of the sheet's column ``held_back``, as a sentence."""
    return {
        "no signal": _("These answers cannot judge the Q-matrix."),
        "doubtful": _("The evidence is not strong enough."),
        "unstable": _("The change is not found again when some persons are left out."),
        "last item": _("A skill would keep none of the items that the expert gave it."),
        "no gain": _("The change does not clearly predict the answers of other persons better."),
    }.get(reason, "")


def review_data(revised: Revised, cards: list[Card]) -> dict[str, Any]:
    """What the page's script needs to write the review sheet and the resulting Q-matrix.

    A decision has rows of the sheet, and options. An option lists the rows that it accepts, and
    what that does to the Q-matrix.
    """
    q, sheet = revised.expert_q_matrix, revised.review_sheet

    def cells(row: Any) -> list[str]:
        return [as_text(row.get(column)) for column in sheet.columns]

    def on_item(card: Card) -> dict[str, Any]:
        options = [
            {
                "accepts": [row["attribute"] in option.flips for row in card.rows],
                "item": q.index.get_loc(card.item),
                "needs": q.columns.get_indexer(pd.Index(option.skills)).tolist(),
            }
            for option in card.options
        ]
        return {"rows": list(map(cells, card.rows)), "options": options}

    def effect(row: Any) -> dict[str, Any]:
        if row["suggestion"] == "add":
            return {"name": row["attribute"], "items": q.index.get_indexer(row["items"]).tolist()}
        pair = q.columns.get_indexer(pd.Index([row["attribute"], row["other"]])).tolist()
        return {"merge": pair} if row["suggestion"] == "merge" else {}

    effects: list[Any] = [{}] * len(revised.followed)
    effects += map(effect, revised.advice.to_dict("records"))
    on_skills = [
        {"rows": [cells(row)], "options": [{"accepts": [False]}, {"accepts": [True]} | change]}
        for change, row in zip(effects, sheet.to_dict("records"), strict=False)
    ]
    labels = revised.as_given(q).index.to_frame()
    return {
        "labels": [list(map(as_text, row)) for row in [labels.columns, *labels.to_numpy(object)]],
        "attributes": list(map(as_text, q.columns)),
        "needs": [np.flatnonzero(row).tolist() for row in q.to_numpy()],
        "columns": list(sheet.columns),
        "decisions": on_skills + list(map(on_item, cards)),
    }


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


def _card(expert: pd.Series, rows: list[Row]) -> Card:
    """The options are the expert's skills, each piece of advice, and what the sheet accepts."""
    item, by_advice = rows[0]["item"], dict[str, list[Row]]()
    for row in rows:
        by_advice.setdefault(row["advice"], []).append(row)
    proposed = frozenset(row["attribute"] for row in rows if row["status"] not in _UNPROPOSED)
    accepted = frozenset(row["attribute"] for row in rows if row["accept"] == "yes")
    argued: dict[frozenset[Any], list[Row]] = {frozenset(): []}
    for text, own in by_advice.items():
        flips = frozenset(row["attribute"] for row in own)
        # Advice on a doubtful entry includes the changes that are proposed for the same item.
        together = _flipped(expert, flips | proposed).to_numpy()
        if advice(item, expert.index, expert.to_numpy(), together) == text:
            flips |= proposed
        argued.setdefault(flips, []).extend(own)
    argued.setdefault(accepted, [])
    options = [
        Option(
            flips,
            list(after.index[after == 1]),
            change_in_words(item, expert, after) if flips else "",
            own,
            flips == accepted,
        )
        for flips, own in argued.items()
        if (after := _flipped(expert, flips)).any()
    ]
    return Card(item, rows, options)


def _flipped(row: pd.Series, skills: frozenset[Any]) -> pd.Series:
    return row.mask(row.index.isin(skills), 1 - row)


def _mark(row: Any, revised: Revised) -> str:
    """What became of an entry on the review sheet."""
    if row["accept"] == "yes":
        made = {"add": "added", "remove": "removed"}[row["change"]]
        return made if revised.used == "revised" else "proposed"
    if row.get("reviewed") == "yes":
        return "rejected"
    return "doubtful" if row["status"] in _UNPROPOSED else "proposed"
