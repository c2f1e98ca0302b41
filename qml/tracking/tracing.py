"""A fitted tracker as one value that never changes, so that threads can share it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from qml.arrays import Floats, Integers
from qml.data.limits import MAX_CELLS, check_limit
from qml.errors import InputError
from qml.tracking.fitting import TrackerEstimates
from qml.tracking.levels import LevelScale
from qml.tracking.log import PracticeLog
from qml.tracking.records import Records
from qml.tracking.tags import Tags

_PARTS = {"tags": Tags, "estimates": TrackerEstimates, "records": Records, "history": PracticeLog}


@dataclass(frozen=True, eq=False)
class Tracing:
    """All that a tracker has learnt.

    Attributes
    ----------
    tags, estimates
    records : Records
        Of the persons in the fit.
    max_scores : array (item)
    clock : {"dates", "numbers", None}
        The kind of time by which skills fade; None for the count of answers.
    cuts : array (attribute)
        The levels that count as mastery.
    history : PracticeLog, or None
        All the lines so far, while they are few.
    """

    tags: Tags
    estimates: TrackerEstimates
    records: Records
    max_scores: Floats
    clock: str | None
    cuts: Floats
    history: PracticeLog | None = None

    @cached_property
    def ease(self) -> tuple[Floats, Floats]:
        """The mean and variance for each item."""
        return self.estimates.ease(self.tags)

    @cached_property
    def scale(self) -> LevelScale:
        return LevelScale.of(self.estimates, self.tags)

    def read(self, table: Any, resume: bool = False) -> PracticeLog:
        """A log for this tracker; with `resume`, one that goes on from the `records`."""
        log = PracticeLog.read(table, self.tags, self.max_scores)
        if len(log):
            self.check_clock(log.time_kind)
        if resume and self.clock is not None:
            if log.has_ambiguous_dates:
                raise InputError(
                    "These dates do not show whether the day or the month is written first, so "
                    "the time since the fit is unknown. Write each as 2025-03-01 14:30."
                )
            if self.records.is_ahead_of(log):
                raise InputError("Persons go on only with lines that come after those of the fit.")
        return log

    def check_clock(self, kind: str | None) -> None:
        """Refuse answers whose times are missing, or are not like those of the fit."""
        if self.clock not in (None, kind):
            raise InputError(
                f"This tracker lets skills fade with time, so each answer needs its time, as "
                f"{self.clock} like those of the fit; received {kind or 'none'}."
            )

    def follow(self, log: PracticeLog, start: Records) -> tuple[Records, Floats]:
        """The records after the log, and the prediction of each of its lines."""
        records, lines = start.prepare(log, self.tags, self.clock is not None)
        mean, variance = (part[log.items] for part in self.ease)
        records, predicted, _ = records.follow(lines, mean, variance, self.estimates.parameters)
        return records.pruned(), predicted

    def beliefs(self, records: Records) -> Floats:
        """`qml.tracking.records.beliefs` of every person and attribute (3, person, attribute)."""
        shape, parameters = (len(records.names), len(self.cuts)), self.estimates.parameters
        remedy = "Pass the log a part of the persons at a time."
        check_limit(shape[0] * shape[1], MAX_CELLS, "cells (persons × attributes)", remedy)
        found = np.empty((3, *shape))
        for attribute in range(shape[1]):
            found[:, :, attribute] = records.unpractised(attribute, parameters)
        found[:, *records.skill_owners] = records.practised(parameters)
        return found

    def mastery(self, beliefs: Floats, attributes: Integers | slice = slice(None)) -> Floats:
        """The probability that each level counts as mastery."""
        return self.scale.reaches(self.cuts[attributes], beliefs, attributes)

    def stored(self) -> dict[str, Any]:
        """As a model file holds it: arrays and built-in values."""
        parts = {name: part for name in _PARTS if (part := getattr(self, name)) is not None}
        return _fields(self) | {name: _fields(part) for name, part in parts.items()}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `stored`."""
        return cls(
            **stored | {name: part(**stored[name]) for name, part in _PARTS.items() if stored[name]}
        )


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}
