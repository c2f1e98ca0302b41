"""The persons by column, for the page's script, which lays out only the rows in view.

Each person stands once. A column of results has a value for each person on the first occasion,
then for each on the second, and so on.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Integers
from qml.data.cells import as_text
from qml.data.headings import describes_person, is_heading
from qml.data.names import name_key, name_keys
from qml.report.class_views import changes_on, is_absent, occasion_names
from qml.report.language import _, restate
from qml.report.results import AnyResults

_MOST_NUMBERS = 8_000_000  # about 20 MB of the page
_MOST_OWN_COLUMNS = 20
_ABSENT, _NOT_TESTED = 0, 5
_GAINED, _LOST = 1, 2
_LEVELS = {"levels": "level", "lowers": "level_lower", "uppers": "level_upper"}
# The page shows no probability for a skill without answers, and names such skills itself.
_INFERRED = re.compile(r" ?(No answers on|A skill without answers) .*", re.DOTALL)
_CLASS = re.compile(r"class(room)?( ?(id|name|no))?|section|form|sheet|.{0,6}班[级別别級]?")


def person_list(results: AnyResults) -> dict[str, Any]:
    """A band is one digit: 0 for no answers, 1 to 4 upwards, and 5 for not tested."""
    skills, mastery, about = results.attributes.index, results.mastery, _about(results)
    levels = {key: kind for key, kind in _LEVELS.items() if f"{skills[0]}_{kind}" in mastery}
    occasions = range(len(results.occasion_labels))
    numbers_each = len(occasions) * (len(skills) * (3 + len(levels)) + 2) + len(about) + 4
    roster = results.roster.head(_MOST_NUMBERS // numbers_each)
    table = mastery.iloc[roster.to_numpy().T.ravel()]
    absent = np.concatenate([is_absent(results, at)[: len(roster)] for at in occasions])
    changes = _changes(results, roster.index)

    def percents(column: str) -> list[int]:
        return (table[column] * 100).round().fillna(0).astype(int).tolist()

    def skill(index: int, name: Any) -> dict[str, Any]:
        codes = table[f"{name}_band"].cat.codes.to_numpy() + 1
        columns = {
            "name": str(name),
            "percents": percents(f"{name}_probability"),
            "answers": table[f"{name}_n_answers"].tolist(),
            "bands": _digits(np.select([absent, codes == 0], [_ABSENT, _NOT_TESTED], codes)),
            "changes": "" if changes is None else _digits(changes[..., index].ravel()),
        } | {key: percents(f"{name}_{kind}") for key, kind in levels.items()}
        if levels:
            columns["standard"] = round(100 * results.attributes["mastery_level"].iloc[index])
        return columns

    return {
        "heading": str(mastery.index.name or "person"),
        "ids": list(map(str, roster.index)),
        "occasions": occasion_names(results),
        "about": [
            {"heading": str(heading), "kind": _kind(heading)} | _coded(cells[: len(roster)], str)
            for heading, cells in about
        ],
        "attributes": [skill(index, name) for index, name in enumerate(skills)],
        "plans": _coded(table["remediation"].mask(absent), _plan_reader(skills)),
        "notes": _coded(table["note"].mask(absent), lambda note: restate(_INFERRED.sub("", note))),
    }


def person_names(results: AnyResults, persons: Integers) -> list[str]:
    """The IDs of these persons of the roster, after their names if the input has any."""
    columns = [cells[persons] for heading, cells in _about(results) if _kind(heading) == "name"]
    found = []
    for person, *parts in zip(results.roster.index[persons], *columns, strict=True):
        name = " ".join(filter(None, map(as_text, parts)))
        found.append(_("%(name)s (%(id)s)", name=name, id=person) if name else str(person))
    return found


def _about(results: AnyResults) -> list[tuple[Any, np.ndarray]]:
    """The input's other columns, with each person's latest value. Those of identity come first."""
    own, rows = pd.DataFrame(results.person_columns), results.roster.to_numpy()
    time = name_key(results.record["settings"].get("occasions"))
    columns = [column for column in own.items() if name_key(column[0]) != time]
    columns.sort(key=lambda column: (not _kind(column[0]), not describes_person(column[0])))

    def latest(cells: pd.Series) -> np.ndarray:
        is_known = (rows >= 0) & cells.notna().to_numpy()[rows]
        last = rows.shape[1] - 1 - is_known[:, ::-1].argmax(axis=1)
        values = cells.to_numpy(dtype=object)[rows[np.arange(len(rows)), last]]
        return np.where(is_known.any(axis=1), values, np.nan)

    return [(heading, latest(cells)) for heading, cells in columns[:_MOST_OWN_COLUMNS]]


def _kind(heading: Any) -> str:
    """A hand-out carries only the columns that are of a kind, unless the reader asks for more."""
    if is_heading(heading, "name"):
        return "name"
    return "class" if _CLASS.fullmatch(name_key(heading).replace("_", " ")) else ""


def _changes(results: AnyResults, ids: pd.Index) -> Integers | None:
    """Who gained or lost what (occasion, person, skill)."""
    if results.growth.by_person.empty:
        return None
    skills, keys = results.attributes.index, pd.Index(name_keys(ids))
    codes = np.zeros((len(results.occasion_labels), len(ids), len(skills)), np.uint8)
    for occasion, own in enumerate(codes):
        table = changes_on(results, occasion).query("gained or lost")
        persons = keys.get_indexer(pd.Index(name_keys(pd.Index(table["person"]))))
        table, persons = table[persons >= 0], persons[persons >= 0]
        columns = skills.get_indexer(pd.Index(table["attribute"]))
        own[persons, columns] = np.where(table["gained"], _GAINED, _LOST)
    return codes


def _plan_reader(skills: pd.Index) -> Callable[[str], list[int]]:
    """The skills in a text of `remediation_order`, whose names may hold its separator."""
    indexes = {str(name): index for index, name in enumerate(skills)}
    longest_first = "|".join(map(re.escape, sorted(indexes, key=len, reverse=True)))
    name = re.compile(f"(?:^| > )({longest_first})(?= > |$)")
    return lambda plan: [indexes[found] for found in name.findall(plan)]


def _digits(codes: Integers) -> str:
    return (codes + ord("0")).astype(np.uint8).tobytes().decode()


def _coded(cells: Any, read: Callable[[str], Any]) -> dict[str, Any]:
    """A column as its distinct values, and the index of each cell among them."""
    indexes, distinct = pd.factorize(np.array(list(map(as_text, cells.tolist())), dtype=object))
    return {"indexes": indexes.tolist(), "values": list(map(read, distinct))}
