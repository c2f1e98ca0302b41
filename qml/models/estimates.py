"""The estimates of any model as labelled tables, with standard errors and intervals."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats
from qml.engine.bounds import BOUND
from qml.engine.items import ItemModel
from qml.engine.structures.higher_order import INTERCEPT_RANGE, SLOPE_RANGE
from qml.models.intervals import Interval, Spread, wald_interval
from qml.models.profile_posterior import ProfilePosterior
from qml.profiles import all_profiles, profile_labels

_PROBABILITY, _ANY = (0.0, 1.0), (-np.inf, np.inf)
_RANGES = {"slope": SLOPE_RANGE, "intercept": INTERCEPT_RANGE}
COLUMNS = ["estimate", "standard_error", "lower", "upper"]


class ParameterTables(NamedTuple):
    """Tables with the columns estimate, standard_error, lower, upper and note.

    The note says why a standard error is absent or should not be trusted. The first three tables
    are indexed as `item_parameters_`, and then by the name of the parameter.
    """

    items: pd.DataFrame
    """Each guess, slip and discrimination."""
    probabilities: pd.DataFrame
    """The probability of success in each reduced class; outside `GDINA`, by ideal response."""
    deltas: pd.DataFrame
    """The intercepts and effects, on the scale of the item model's link."""
    structure: pd.DataFrame
    """The parameters of the attribute structure."""

    def stacked(self) -> pd.DataFrame:
        """All four in one, indexed by table, owner (``of``) and parameter."""
        parts = self._asdict() | {"structure": self.structure.swaplevel()}
        for name, table in parts.items():
            if table.index.nlevels > 2:
                kind = table.index.names[1]
                labels = [(f"{item}, {kind} {part}", own) for item, part, own in table.index]
                parts[name] = table.set_axis(pd.MultiIndex.from_tuples(labels))
        return pd.concat(parts).rename_axis(["table", "of", "parameter"])


class _Row(NamedTuple):
    label: tuple[Any, ...]
    estimate: float
    spread: list[float]
    limits: tuple[float, float]
    at_bound: bool
    width: float
    """Of the range that the quantity can lie in."""


class _PseudoItem(NamedTuple):
    """One pseudo-item, in the reduced classes that are `possible`."""

    label: tuple[Any, ...]
    model: type[ItemModel]
    attributes: list[str]
    possible: Booleans
    probabilities: Floats
    spread: Spread

    def guess_and_slip(self) -> Iterator[_Row]:
        ends = np.zeros((3, len(self.probabilities)))
        ends[:, 0], ends[:, -1] = [1, 0, -1], [0, -1, 1]
        values, limits = ends @ self.probabilities + [0, 1, 0], [*[_PROBABILITY] * 2, (-1.0, 1.0)]
        return self._rows(["guess", "slip", "discrimination"], values, ends, limits, [1, 1, 2])

    def reduced_classes(self) -> Iterator[_Row]:
        names = profile_labels(all_profiles(len(self.attributes))[self.possible])
        return self._rows(
            names, self.probabilities, np.eye(len(names)), repeat(_PROBABILITY), repeat(1)
        )

    def deltas(self) -> Iterator[_Row]:
        """``δ = M⁺ link(P)``, where M is the item model's design matrix."""
        model, possible, probabilities = self.model, self.possible, self.probabilities
        design = model.design(len(self.attributes))[possible]
        # Where classes are impossible, a saturated item loses their deltas.
        kept = possible if design.shape[1] == len(possible) else np.ones(design.shape[1], bool)
        to_deltas, names = np.linalg.pinv(design[:, kept]), model.delta_names(self.attributes)
        values, slopes = to_deltas @ model.link(probabilities), model.link_slope(probabilities)
        # A sum of independent terms varies more than one of them does, by the norm of its weights.
        reach = np.linalg.norm(to_deltas, axis=1).clip(1)
        widths = reach * np.ptp(model.link(np.array([BOUND, 1 - BOUND])))
        return self._rows(compress(names, kept), values, to_deltas / slopes, repeat(_ANY), widths)

    def _rows(
        self,
        names: Iterable[str],
        values: Floats,
        slopes: Floats,
        limits: Iterable[Any],
        widths: Iterable[float],
    ) -> Iterator[_Row]:
        """Of quantities with these derivatives by the `probabilities`."""
        at_bound = abs(slopes) @ (abs(self.probabilities - 0.5) > 0.5 - 2 * BOUND) > 1e-6
        labels = [(*self.label, name) for name in names]
        return map(_Row, labels, values, self.spread(slopes).T.tolist(), limits, at_bound, widths)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Builds the `ParameterTables`, or just some of them.

    Attributes
    ----------
    fitted : ProfilePosterior
    owners : Index
        The pseudo-items.
    levels : tuple of str
        What they are: items, attributes, or items and their steps or strategies.
    spreads : list of Spread
    level : float
    interval : Interval
        For probabilities; all else gets Wald's.
    """

    fitted: ProfilePosterior
    owners: pd.Index
    levels: tuple[str, ...]
    spreads: list[Spread]
    level: float
    interval: Interval

    def tables(self) -> ParameterTables:
        structure = self._table(self._structural_rows(), ["parameter", "of"])
        if len(self.spreads) == len(self.owners):
            structure["note"] = "needs the complete information"
        items = self._by_pseudo_item("parameter", _PseudoItem.guess_and_slip)
        deltas = self._by_pseudo_item("delta", _PseudoItem.deltas)
        return ParameterTables(items, self.probabilities(), deltas, structure)

    def probabilities(self) -> pd.DataFrame:
        return self._by_pseudo_item("reduced_class", _PseudoItem.reduced_classes)

    def guesses_slips_and_structure(self) -> Floats:
        """Those rows of the tables, in `COLUMNS`."""
        rows = [row for item in self._pseudo_items for row in islice(item.guess_and_slip(), 2)]
        return self._numbers(rows + self._structural_rows())

    @cached_property
    def _pseudo_items(self) -> list[_PseudoItem]:
        items, names = self.fitted.items, list(map(str, self.fitted.q.attributes))
        labels = self.owners if len(self.levels) > 1 else [(owner,) for owner in self.owners]
        cells = map(items.split, (items.possible, self.fitted.probabilities))
        return [
            _PseudoItem(label, model, [*compress(names, row)], possible, values[possible], spread)
            for label, model, row, possible, values, spread in zip(
                labels, items.models, items.q, *cells, self.spreads, strict=False
            )
        ]

    def _structural_rows(self) -> list[_Row]:
        names, rows = self.fitted.structure.names(self.fitted.q.attributes), []
        is_known = len(self.spreads) > len(self.owners)
        spreads = self.spreads[-1](None) if is_known else np.full((3, len(names)), np.nan)
        for name, value, spread in zip(names, self.fitted.structural, spreads.T, strict=True):
            lowest, highest = _RANGES.get(name[0], _PROBABILITY)
            at_bound = min(value - lowest, highest - value) < 2 * BOUND
            limits = _ANY if name[0] in _RANGES else _PROBABILITY
            rows.append(_Row(name, value, spread, limits, at_bound, highest - lowest))
        return rows

    def _by_pseudo_item(
        self, level_name: str, rows_of: Callable[[_PseudoItem], Iterator[_Row]]
    ) -> pd.DataFrame:
        rows = [row for item in self._pseudo_items for row in rows_of(item)]
        return self._table(rows, [*self.levels, level_name])

    def _numbers(self, rows: list[_Row]) -> Floats:
        numbers = np.reshape([(row.estimate, *row.spread, *row.limits) for row in rows], (-1, 6))
        estimates, errors, below, above, lowest, highest = numbers.T
        # Nothing can vary by more than half of its range, but the delta method says so where hardly
        # anyone informs it. A posterior's errors come with bounds of their own, and are kept.
        errors[np.isnan(below) & (2 * errors > [row.width for row in rows])] = np.nan
        bounds, shares = wald_interval(estimates, errors, self.level), lowest == 0
        bounds[:, shares] = self.interval(estimates[shares], errors[shares], self.level)
        bounds = np.where(np.isnan(below), bounds, estimates + np.array([below, above]))
        return np.column_stack([estimates, errors, *bounds.clip(lowest, highest)])

    def _table(self, rows: list[_Row], names: list[str]) -> pd.DataFrame:
        columns = dict(zip(COLUMNS, self._numbers(rows).T, strict=True))
        notes = list(map(_note, columns["standard_error"], (row.at_bound for row in rows)))
        index = pd.MultiIndex.from_tuples([row.label for row in rows], names=names)
        return pd.DataFrame(columns | {"note": notes}, index)


def _note(standard_error: float, at_bound: bool) -> str:
    if at_bound:
        return "at a bound"
    return "not identified" if np.isnan(standard_error) else ""
