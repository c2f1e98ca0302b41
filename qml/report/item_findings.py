"""Why an item is flagged, and which few are the worst, in plain sentences."""

from typing import Any

import pandas as pd

from qml.diagnostics.item_flags import FAULTS, LARGE_RESIDUAL, LOW_DISCRIMINATION
from qml.report.language import _, _n, prose
from qml.report.sentences import Finding, names

_MOST_NAMED, _FEW_ANSWERS = 3, 100


def item_finding(items: pd.DataFrame) -> Finding:
    """The worst few of an `item_table`, with their gravest faults."""
    ranked = items.sort_values("rank")
    faulty = ranked[ranked["flags"].str.contains("|".join(FAULTS))]
    if faulty.empty:
        return Finding("good", "items", _("No item shows a fault."))
    named = faulty.head(_MOST_NAMED)
    is_weak = named["flags"].str.startswith("nearly uninformative")
    worst = [
        _weak(named.index[is_weak]) if is_weak[item] else _fault(item, row)
        for item, row in named.iterrows()
    ]
    if items["n_answers"].median() < _FEW_ANSWERS:
        worst.append(_("With so few answers to each item, some flags may be chance."))
    headline = _n(
        "%(n)s of %(total)s items needs a second look: %(item)s.",
        "%(n)s of %(total)s items need a second look, first %(item)s.",
        len(faulty),
        total=f"{len(items):,}",
        item=faulty.index[0],
    )
    level = "warning" if faulty["flags"].iloc[0].startswith(FAULTS[:2]) else "note"
    return Finding(level, "items", headline, prose(*dict.fromkeys(worst)))


def flag_reasons(row: Any) -> dict[str, str]:
    """For each flag in a row of an `item_table`, its name and why it was raised."""
    return dict(_explained(flag, row) for flag in row["flags"].split("; ") if flag)


def _weak(items: pd.Index) -> str:
    return _n(
        "%(items)s barely tells who has its skills.",
        "%(items)s barely tell who has their skills.",
        len(items),
        items=names(items),
    )


def _fault(item: Any, row: Any) -> str:
    """An item's gravest flag, without the figures behind it."""
    match row["flags"].partition("; ")[0]:
        case "miskeyed":
            return _(
                "On %(item)s, %(share)s of the strongest third chose %(option)s, so check its key.",
                item=item,
                share=f"{row['strong_option_share']:.0%}",
                option=row["strong_option"],
            )
        case "masters do worse":
            return _("On %(item)s, stronger persons do worse, so check its key.", item=item)
    item, other = sorted(map(str, (item, row["worst_partner"])))
    return _(
        "%(item)s and %(other)s are linked in a way that their skills do not explain.",
        item=item,
        other=other,
    )


def _explained(flag: str, row: Any) -> tuple[str, str]:
    figures = {name: f"{row[name]:.2f}" for name in ("discrimination", "rest_correlation")}
    match flag:
        case "miskeyed":
            return _("miskeyed"), _(
                "Of the strongest third, %(share)s chose %(option)s, which the key marks wrong.",
                share=f"{row['strong_option_share']:.0%}",
                option=row["strong_option"],
            )
        case "masters do worse":
            return _("masters do worse"), _(
                "Stronger persons do worse on it (correlation with the other items "
                "%(rest_correlation)s, discrimination %(discrimination)s), so check its key.",
                **figures,
            )
        case "nearly uninformative" if abs(row["discrimination"]) < LOW_DISCRIMINATION:
            return _("nearly uninformative"), _(
                "It barely tells masters from others (discrimination %(discrimination)s).",
                **figures,
            )
        case "nearly uninformative":
            return _("nearly uninformative"), _(
                "It barely goes with the other items (correlation %(rest_correlation)s).", **figures
            )
        case "misfit":
            return _("misfit"), _(
                "The model misses its correlation with %(partner)s by %(residual)s, which is "
                "beyond chance and at least %(limit)s. They may share a passage or a skill.",
                partner=row["worst_partner"],
                residual=f"{row['residual']:+.2f}",
                limit=LARGE_RESIDUAL,
            )
    return _("not identified"), _("Too few persons show its guess or its slip to pin it down.")
