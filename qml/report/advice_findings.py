"""Advice on the list of attributes, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from qml.report.language import _
from qml.report.results import Revised
from qml.report.sentences import Finding, names

_MOST_ITEMS = 12


def advice_findings(revised: Revised) -> Iterator[Finding]:
    """What is advised, and what a review has accepted or rejected."""
    advice = revised.advice_sheet
    rows = advice[~advice["rejected"]].to_dict("records")
    for row in rows:
        if row["suggestion"] != "prerequisite":
            yield Finding("warning", "review", *advice_in_words(row))
    if orders := [advice_title(row) for row in rows if row["suggestion"] == "prerequisite"]:
        headline = _("Some skills seem to be learnt in order.")
        detail = _("Advised: %(advice)s.", advice=names(orders, _("; ")))
        yield Finding("note", "review", headline, detail)
    if accepted := _titles(revised.followed):
        headline = _("Your review changed the list of skills.")
        yield Finding("note", "review", headline, _("Accepted: %(advice)s.", advice=accepted))
    if rejected := _titles(advice[advice["rejected"]]):
        headline = _("Your review rejected advice on the list of skills.")
        yield Finding("good", "review", headline, _("Rejected: %(advice)s.", advice=rejected))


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
            "These answers cannot say who has one without the other."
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


def _titles(advice: pd.DataFrame) -> str:
    return names(map(advice_title, advice.to_dict("records")), _("; "))
