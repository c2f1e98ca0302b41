"""The estimates of a G-DINA model as labelled tables."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from qml.arrays import Floats
from qml.data.q_matrix import QMatrix
from qml.engine.information import Scores, Uncertainty
from qml.engine.latent import BOUND
from qml.engine.patterns import Patterns
from qml.engine.structures.higher_order import INTERCEPT_RANGE, SLOPE_RANGE
from qml.profiles import all_profiles, profile_index, profile_labels

_PROBABILITY, _ANY = (0.0, 1.0), (-np.inf, np.inf)
_RANGES = {"slope": SLOPE_RANGE, "intercept": INTERCEPT_RANGE}
_SMALLEST_FALL = 1e-6


class ParameterTables(NamedTuple):
    """Tables with the columns estimate, standard_error, lower, upper and note.

    The note says why a standard error is absent or should not be trusted.
    """

    items: pd.DataFrame
    """Each item's guess, slip and discrimination."""
    probabilities: pd.DataFrame
    """The chance of a right answer in each of an item's reduced classes."""
    deltas: pd.DataFrame
    """Each item's intercept and effects, on the scale of its model's link."""
    structure: pd.DataFrame
    """The parameters of the attribute structure."""


class _Row(NamedTuple):
    label: tuple[Any, Any]
    estimate: float
    standard_error: float
    limits: tuple[float, float]
    note: str


def parameter_tables(
    q: QMatrix, scores: Scores, patterns: Patterns, level: float
) -> ParameterTables:
    """Every estimate, with its standard error and its Wald interval at this `level`."""
    uncertainties = scores.uncertainties(patterns)
    by_item = [_item_rows(q, scores, item, uncertainties[item]) for item in range(len(q.items))]
    levels = ("parameter", "reduced_class", "delta")
    items, probabilities, deltas = (
        _table([row for rows in part for row in rows], ["item", name], level)
        for part, name in zip(zip(*by_item, strict=True), levels, strict=True)
    )
    structural = uncertainties[-1] if scores.information == "complete" else None
    structure = _table(list(_structure_rows(q, scores, structural)), ["parameter", "of"], level)
    return ParameterTables(items, probabilities, deltas, structure)


def monotonicity_violations(q: QMatrix, item_probabilities: Sequence[Floats]) -> pd.DataFrame:
    """Every case in which mastering one more attribute lowers the chance of a right answer."""
    rows = []
    for item, entries, chances in zip(q.items, q.entries, item_probabilities, strict=True):
        classes = all_profiles(int(entries.sum()))
        labels = profile_labels(classes)
        for place, attribute in enumerate(compress(q.attributes, entries)):
            raised = profile_index(classes | (np.arange(classes.shape[1]) == place))
            for lower in np.flatnonzero(chances - chances[raised] > _SMALLEST_FALL):
                upper = raised[lower]
                pair = labels[lower], labels[upper], chances[lower], chances[upper]
                rows.append((item, attribute, *pair, chances[lower] - chances[upper]))
    columns = ["item", "attribute", "class_without", "class_with"]
    return pd.DataFrame(rows, columns=[*columns, "chance_without", "chance_with", "fall"])


def _item_rows(
    q: QMatrix, scores: Scores, place: int, uncertainty: Uncertainty
) -> tuple[list[_Row], ...]:
    """One item's rows in the first three tables."""
    item, model = q.items[place], scores.items.models[place]
    cells = slice(*scores.items.edges[place : place + 2])
    possible = scores.items.possible[cells]
    chances, jacobian = scores.probabilities[cells][possible], scores.jacobians[place][possible]
    at_bound = np.minimum(chances, 1 - chances) < 2 * BOUND

    def rows(names: Any, values: Any, slopes: Floats, limits: Any) -> list[_Row]:
        errors = uncertainty.standard_errors(slopes @ jacobian)
        notes = map(_note, errors, np.abs(slopes) @ at_bound > 1e-6)
        return list(map(_Row, ((item, name) for name in names), values, errors, limits, notes))

    attributes = [str(name) for name in compress(q.attributes, q.entries[place])]
    design = model.design(len(attributes))[possible]
    # Where classes are impossible, a saturated item loses their deltas.
    kept = possible if design.shape[1] == len(possible) else np.ones(design.shape[1], bool)
    to_deltas, identity = np.linalg.pinv(design[:, kept]), np.eye(len(chances))
    return (
        rows(
            ["guess", "slip", "discrimination"],
            [chances[0], 1 - chances[-1], chances[-1] - chances[0]],
            np.array([identity[0], -identity[-1], identity[-1] - identity[0]]),
            [_PROBABILITY, _PROBABILITY, (-1.0, 1.0)],
        ),
        rows(
            profile_labels(all_profiles(len(attributes))[possible]),
            chances,
            identity,
            [_PROBABILITY] * len(chances),
        ),
        rows(
            compress(model.delta_names(attributes), kept),
            to_deltas @ model.link(chances),
            to_deltas / model.link_slope(chances),
            [_ANY] * len(to_deltas),
        ),
    )


def _structure_rows(q: QMatrix, scores: Scores, uncertainty: Uncertainty | None) -> Iterator[_Row]:
    names, structure = scores.structure.names(q.attributes), scores.structure
    errors = np.full(len(names), np.nan)
    if uncertainty is not None:
        errors = uncertainty.standard_errors(structure.jacobian())
    for name, value, error in zip(names, scores.structural, errors, strict=True):
        lowest, highest = limits = _RANGES.get(name[0], _PROBABILITY)
        note = _note(error, min(value - lowest, highest - value) < 2 * BOUND)
        if uncertainty is None:
            note = "needs the complete information"
        yield _Row(name, value, error, _ANY if name[0] in _RANGES else limits, note)


def _note(standard_error: float, at_bound: bool) -> str:
    if at_bound:
        return "at a bound"
    return "not identified" if np.isnan(standard_error) else ""


def _table(rows: list[_Row], names: list[str], level: float) -> pd.DataFrame:
    numbers = [(row.estimate, row.standard_error, *row.limits) for row in rows]
    estimates, errors, lowest, highest = np.reshape(numbers, (-1, 4)).T
    margins = ndtri((1 + level) / 2) * errors
    return pd.DataFrame(
        {
            "estimate": estimates,
            "standard_error": errors,
            "lower": np.maximum(estimates - margins, lowest),
            "upper": np.minimum(estimates + margins, highest),
            "note": [row.note for row in rows],
        },
        index=pd.MultiIndex.from_tuples([row.label for row in rows], names=names),
    )
