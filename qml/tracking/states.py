"""One person's records as plain values, which a web service can keep as JSON.

A state is a dictionary that holds the filter's records as lists of numbers: the ``person``'s, and
by name those of the ``skills`` practised and of the ``items`` answered lately. Its ``clock`` says
what kind of time they hold.
"""

from collections.abc import Hashable
from datetime import datetime
from math import nan
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from qml.arguments import require_number
from qml.arrays import Floats
from qml.data.names import listing, name_key, name_keys
from qml.errors import InputError
from qml.tracking.filter import MEMORY, MEMORY_SPAN, PERSON, SKILL, Lines, follow
from qml.tracking.records import Records, beliefs
from qml.tracking.tracing import Tracing

State: TypeAlias = dict[str, Any]

_NEW_SKILL, _NEW_MEMORY = np.zeros(1, SKILL).item(), np.zeros(1, MEMORY).item()


def new_state(tracing: Tracing) -> State:
    """That of a person who has answered nothing."""
    person = list(np.zeros(1, PERSON).item())
    return {"clock": tracing.clock, "person": person, "skills": {}, "items": {}}


def states_of(records: Records, tracing: Tracing) -> dict[Hashable, State]:
    """Each person's state."""
    states = [new_state(tracing) | {"person": list(record)} for record in records.persons.tolist()]
    for part, names, (persons, indices), rows in (
        ("skills", tracing.tags.attribute_keys, records.skill_owners, records.skills),
        ("items", name_keys(tracing.tags.items), records.memory_owners, records.memories),
    ):
        for person, index, row in zip(persons, indices, rows.tolist(), strict=True):
            states[person][part][names[index]] = list(row)
    return dict(zip(records.names.tolist(), states, strict=True))


def answer(
    tracing: Tracing, state: State, item: Hashable, score: float | None, time: Any
) -> tuple[State, float]:
    """The state after one line of a log, and that line's prediction."""
    _check(state, tracing)
    tags, key, found = tracing.tags, name_key(item), tracing.tags.find([item])
    if score is not None:
        score = int(score) if isinstance(score, bool | np.bool_) else score
        require_number("The score", score, Real, 0, tracing.max_scores[found[0]])
    attributes = tags.indices[tags.edges[found[0]] : tags.edges[found[0] + 1]]
    names = [tags.attribute_keys[attribute] for attribute in attributes]
    person = _records([state["person"]], PERSON)
    skills = _records([state["skills"].get(name, _NEW_SKILL) for name in names], SKILL)
    memory = _records([state["items"].get(key, _NEW_MEMORY)], MEMORY)
    times = np.array([_moment(time, tracing)])
    share = np.array([nan if score is None else score]) / tracing.max_scores[found]
    first, edges = np.zeros(1, int), np.array([0, len(names)])
    line = Lines(first, first, edges, np.arange(len(names)), attributes, share, times)
    mean, variance = (part[found] for part in tracing.ease)
    predicted, slope = np.empty((2, 1))
    parameters = tracing.estimates.parameters
    follow(line, mean, variance, parameters, person, skills, memory, predicted, slope)
    if score is None:
        return state, float(predicted[0])
    oldest = float(person["n_answers"][0]) - MEMORY_SPAN
    recent = {name: record for name, record in state["items"].items() if record[0] >= oldest}
    return state | {
        "person": list(person.item()),
        "skills": state["skills"] | dict(zip(names, map(list, skills.tolist()), strict=True)),
        "items": recent | {key: list(memory.item())},
    }, float(predicted[0])


def beliefs_of(tracing: Tracing, state: State) -> Floats:
    """`qml.tracking.records.beliefs` about every attribute."""
    _check(state, tracing)
    indices, known = tracing.tags.attribute_indices, state["skills"]
    if foreign := known.keys() - indices.keys():
        raise InputError(f"This state is another tracker's: it has the skill {listing(foreign)}.")
    skills, every = np.zeros(len(indices), SKILL), np.arange(len(indices))
    skills[[indices[name] for name in known]] = _records(list(known.values()), SKILL)
    persons = _records(np.tile(state["person"], (len(every), 1)), PERSON)
    return beliefs(persons, skills, every, tracing.estimates.parameters)


def is_state(value: Any) -> bool:
    """Whether `value` has the parts of a state."""
    return isinstance(value, dict) and value.keys() >= {"person", "skills", "items"}


def _check(state: Any, tracing: Tracing) -> None:
    if not is_state(state):
        raise InputError(
            "A state is the dictionary that the tracker's new_state, update or states gave; "
            f"received a {type(state).__name__}. Read a stored one with json.loads."
        )
    if state.get("clock") != tracing.clock:
        raise InputError(
            "This state is from a tracker that measures time otherwise. After a new fit, take "
            "the persons' states from its method states."
        )


def _records(rows: Any, kind: np.dtype) -> Floats:
    try:
        return np.array(rows, float).reshape(len(rows), kind.itemsize // 8).view(kind)[:, 0]
    except (TypeError, ValueError):
        raise InputError("This state is damaged: its lists are not as update left them.") from None


def _moment(time: Any, tracing: Tracing) -> float:
    """On the tracker's clock, as a log gives it."""
    if tracing.clock is None:
        return nan
    if pd.isna(time):
        tracing.check_clock(None)
    tracing.check_clock("numbers" if isinstance(time, Real) else "dates")
    try:
        # pandas would read 01/03/2025 as a day in January, whatever was meant.
        time = datetime.fromisoformat(time) if isinstance(time, str) else time
        return float(time) if isinstance(time, Real) else pd.Timestamp(time).timestamp()
    except (TypeError, ValueError):
        raise InputError(
            f"The time must be a date such as 2025-03-01 14:30; got {time!r}."
        ) from None
