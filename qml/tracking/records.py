"""What is believed of many persons, with a record for only those skills and items that each met."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers
from qml.tracking.filter import MEMORY, MEMORY_SPAN, PERSON, SKILL, Lines, follow, look_up
from qml.tracking.log import PracticeLog, merge_persons
from qml.tracking.tags import Tags

_KEY_BASE = 2**32


@dataclass(frozen=True, eq=False)
class Records:
    """The filter's records. A key holds the index of a person and that of an attribute or item."""

    names: pd.Index = field(default_factory=partial(pd.Index, []))
    persons: Floats = field(default_factory=partial(np.zeros, 0, PERSON))
    skill_keys: Integers = field(default_factory=partial(np.zeros, 0, int))
    skills: Floats = field(default_factory=partial(np.zeros, 0, SKILL))
    memory_keys: Integers = field(default_factory=partial(np.zeros, 0, int))
    memories: Floats = field(default_factory=partial(np.zeros, 0, MEMORY))

    def prepare(self, log: PracticeLog, tags: Tags, is_timed: bool) -> tuple[Self, Lines]:
        """The records with room for this log's persons, skills and items; and its lines."""
        indices, names = merge_persons(self.names, log.names)
        persons = indices[log.persons]
        entries = tags.weights[log.items]
        edges, attributes = entries.indptr.astype(int), entries.indices.astype(int)
        keys = np.repeat(persons, np.diff(edges)) * _KEY_BASE + attributes
        skills, skill_keys = _merge(self.skill_keys, keys)
        memories, memory_keys = _merge(self.memory_keys, persons * _KEY_BASE + log.items)
        times = log.times if is_timed and log.times is not None else np.full(len(log), np.nan)
        records = type(self)(
            names,
            _padded(self.persons, len(names)),
            skill_keys,
            _padded(self.skills, len(skill_keys)),
            memory_keys,
            _padded(self.memories, len(memory_keys)),
        )
        return records, Lines(persons, memories, edges, skills, attributes, log.shares, times)

    def is_ahead_of(self, log: PracticeLog) -> bool:
        """Whether a line of the log is timed before its person's last answer."""
        persons = merge_persons(self.names, log.names)[0][log.persons]
        last = np.append(self.persons["time"], -np.inf)[persons.clip(max=len(self.names))]
        return log.times is not None and bool((log.times < last).any())

    def follow(
        self, lines: Lines, ease: Floats, ease_variance: Floats, parameters: Floats
    ) -> tuple[Self, Floats, Floats]:
        """The records after these lines, and each line's prediction with its slope by the ease."""
        # NumPy copies plain numbers several times faster than it copies records.
        persons, skills, memories = (
            records.view(float).copy().view(records.dtype)
            for records in (self.persons, self.skills, self.memories)
        )
        predicted, slopes = np.empty((2, len(ease)))
        follow(lines, ease, ease_variance, parameters, persons, skills, memories, predicted, slopes)
        return replace(self, persons=persons, skills=skills, memories=memories), predicted, slopes

    @property
    def skill_owners(self) -> tuple[Integers, Integers]:
        """The person and the attribute of each of the `skills`."""
        return np.divmod(self.skill_keys, _KEY_BASE)

    @property
    def memory_owners(self) -> tuple[Integers, Integers]:
        """The person and the item of each of the `memories`."""
        return np.divmod(self.memory_keys, _KEY_BASE)

    def pruned(self) -> Self:
        """Without the records that the filter would start afresh anyway."""
        last = self.memories["last_answer"]
        age = self.persons["n_answers"][self.memory_owners[0]] - last
        recent, practised = (last > 0) & (age <= MEMORY_SPAN), self.skills["n_answers"] > 0
        return replace(
            self,
            skill_keys=self.skill_keys[practised],
            skills=self.skills[practised],
            memory_keys=self.memory_keys[recent],
            memories=self.memories[recent],
        )

    def practised(self, parameters: Floats) -> Floats:
        """`beliefs` about each of the `skills`."""
        persons, attributes = self.skill_owners
        return beliefs(self.persons[persons], self.skills, attributes, parameters)

    def unpractised(self, attribute: int, parameters: Floats) -> Floats:
        """`beliefs` about one attribute, as if nobody had practised it."""
        skills, attributes = np.zeros(len(self.names), SKILL), np.full(len(self.names), attribute)
        return beliefs(self.persons.copy(), skills, attributes, parameters)


def beliefs(persons: Floats, skills: Floats, attributes: Integers, parameters: Floats) -> Floats:
    """Three rows: each skill's mean, its variance, and the probability that it is grasped."""
    found = np.empty((3, len(skills)))
    look_up(persons, skills, np.ascontiguousarray(attributes), parameters, found)
    return found


def _merge(known: Integers, keys: Integers) -> tuple[Integers, Integers]:
    """The index of each key, among the known ones followed by those that are new."""
    indices, merged = pd.factorize(np.concatenate([known, keys]))
    return indices[len(known) :], merged


def _padded(records: Floats, size: int) -> Floats:
    padded = np.zeros(size, records.dtype)
    padded[: len(records)] = records
    return padded
