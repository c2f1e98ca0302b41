"""Advice on the list of attributes, in plain sentences."""

from collections.abc import Iterator
from typing import Any

from qml.report.language import _, _n
from qml.report.results import Revised
from qml.report.sentences import Finding, names

_MOST_ITEMS = 12


def advice_findings(revised: Revised) -> Iterator[Finding]:
    """What is advised, and what a review has accepted."""
    rows = revised.advice.to_dict("records")
    for row in rows:
        if row["suggestion"] != "prerequisite":
            yield Finding("warning", "review", *advice_in_words(row))
    if orders := [advice_title(row) for row in rows if row["suggestion"] == "prerequisite"]:
        headline = _("Some skills seem to be learnt in order.")
        detail = _("Advised: %(advice)s.", advice=names(orders, _("; ")))
        yield Finding("note", "review", headline, detail)
    if accepted := list(map(advice_title, revised.followed.to_dict("records"))):
        headline = _("Your review changes the list of skills.")
        detail = _("Accepted: %(advice)s.", advice=names(accepted, _("; ")))
        yield Finding("note", "review", headline, detail)


def waiting_note(revised: Revised) -> list[str]:
    """On the changes to entries that were not made because of the advice."""
    sheet = revised.entry_sheet
    n = ((sheet["status"] == "waiting") & (sheet["accept"] == "no")).sum()
    return [
        _n(
            "%(n)s proposed change was not made, since it may stem from the list of skills.",
            "%(n)s proposed changes were not made, since they may stem from the list of skills.",
            n,
        )
    ] * bool(n)


def advice_title(row: Any) -> str:
    """What accepting a row of `check_attributes` would do."""
    pair = {"first": row["attribute"], "second": row["other"]}
    if row["suggestion"] == "merge":
        return _("Merge %(first)s and %(second)s", **pair)
    if row["suggestion"] == "prerequisite":
        return _("Make %(first)s a prerequisite of %(second)s", **pair)
    items = names(row["items"], most=_MOST_ITEMS)
    return _("Add a skill %(name)s to %(items)s", name=row["attribute"], items=items)


def advice_in_words(row: Any) -> tuple[str, str]:
    """What the answers show, and what to make of it."""
    pair = {"first": row["attribute"], "second": row["other"]}
    if row["suggestion"] == "merge":
        return _("%(first)s and %(second)s behave as one skill.", **pair), _(
            "A model that merges them predicts new persons' answers as well, so these answers "
            "cannot say who has one without the other."
        )
    if row["suggestion"] == "prerequisite":
        return _("Next to nobody has %(second)s without %(first)s.", **pair), _(
            "A model with that order predicts new persons' answers as well."
        )
    items = names(row["items"], most=_MOST_ITEMS)
    return _("%(items)s share something that no skill covers.", items=items), {
        "skill": _("They are spread over the test, so a skill is probably missing."),
        "testlet": _("They stand together, so it is probably a shared passage or figure."),
        "cannot tell": _("The answers cannot tell a skill from a shared passage: read them."),
    }[row["kind"]]
