"""Simulated studies that compare: groups with each other, or one group over several occasions."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from qml.arguments import make_generator, require_number
from qml.arrays import Floats, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.errors import InputError
from qml.models.options import find_places
from qml.simulation.condition import Condition
from qml.simulation.items import Grading, item_probabilities, item_quality
from qml.simulation.persons import DISTRIBUTIONS

_SETTINGS = {"n_persons", "correlation", "item_model", "quality", "guess", "slip", "softness"}


@dataclass(frozen=True, eq=False)
class SimulatedGroups:
    """Responses of several groups, and the truth behind them.

    Attributes
    ----------
    responses : DataFrame (person × item)
    profiles : DataFrame (person × attribute)
    groups, weights, clusters : Series
    rates : DataFrame (group × attribute)
        The mastery rates of the populations.
    """

    responses: pd.DataFrame
    profiles: pd.DataFrame
    groups: pd.Series
    weights: pd.Series
    clusters: pd.Series
    rates: pd.DataFrame


@dataclass(frozen=True, eq=False)
class SimulatedGrowth:
    """Responses on several occasions, and the truth behind them.

    Attributes
    ----------
    responses : list of DataFrames (person × item)
        Each without the persons who were absent.
    profiles : list of DataFrames (person × attribute)
    """

    responses: list[pd.DataFrame]
    profiles: list[pd.DataFrame]


def simulate_groups(
    q: Table,
    proficiency: Any = (0.0, 0.5),
    *,
    dif: Mapping[Any, float] | None = None,
    cluster_size: int = 1,
    cluster_spread: float = 0.0,
    oversampling: float = 0.0,
    random_state: Any = 0,
    **settings: Any,
) -> SimulatedGroups:
    """Simulate groups who take the same test.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    proficiency : list of floats, or mapping from group to float
        How far each group's skills are above the middle, in standard deviations.
    dif : mapping from item to float, optional
        What is added to the last group's probability of a right answer, within 0 and 1.
    cluster_size, cluster_spread : int, float
        The persons in a cluster, and the standard deviation of the clusters' proficiency.
    oversampling : float
        How far the sample's ability is above the population's. The weights undo that.
    random_state : int, SeedSequence or Generator
    n_persons, correlation, item_model, quality, guess, slip, softness
        As in `Condition`. `n_persons` is the size of each group.

    Examples
    --------
    >>> study = qml.simulate_groups([[1, 0], [0, 1]], {"girls": 0.3, "boys": 0}, n_persons=50)
    >>> study.groups.value_counts().to_dict()
    {'girls': 50, 'boys': 50}
    """
    matrix, generator = validate_q_matrix(q), make_generator(random_state)
    means, size = pd.Series(proficiency, dtype=float).rename_axis("group"), len(matrix.attributes)
    condition = _condition(matrix, len(means), settings)
    require_number("cluster_size", cluster_size, Integral, 1)
    require_number("cluster_spread", cluster_spread, Real, 0)
    require_number("oversampling", oversampling, Real, -3, 3)
    groups, places = np.divmod(np.arange(len(means) * condition.n_persons), condition.n_persons)
    clusters = np.cumsum(places % cluster_size == 0) - 1
    ability = generator.normal(oversampling, size=len(groups))
    levels = means.to_numpy()[:, None] + np.linspace(0.4, -0.4, size)
    skills = DISTRIBUTIONS["correlated"](ability, size, condition.correlation, generator)
    skills += levels[groups] + generator.normal(0, cluster_spread, (clusters[-1] + 1, 1))[clusters]
    probabilities = _probabilities(matrix, skills, condition, generator)
    if dif:
        items = find_places(list(dif), matrix.items, "dif", "item", not matrix.labelled)
        probabilities[np.ix_(groups == len(means) - 1, items)] += list(dif.values())
    answers = generator.random(probabilities.shape) < probabilities
    persons = pd.RangeIndex(1, len(groups) + 1, name="person")
    return SimulatedGroups(
        pd.DataFrame(answers.astype(float), persons, matrix.items),
        pd.DataFrame((skills > 0).astype(int), persons, matrix.attributes),
        pd.Series(means.index[groups], persons, name="group"),
        pd.Series(np.exp(oversampling * (oversampling / 2 - ability)), persons, name="weight"),
        pd.Series(clusters + 1, persons, name="cluster"),
        pd.DataFrame(ndtr(levels / np.hypot(1, cluster_spread)), means.index, matrix.attributes),
    )


def simulate_growth(
    q: Table,
    n_occasions: int = 2,
    *,
    initial: Any = 0.4,
    learning: Any = 0.5,
    forgetting: Any = 0.05,
    absent: float = 0.0,
    random_state: Any = 0,
    **settings: Any,
) -> SimulatedGrowth:
    """Simulate persons who take the same test several times.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    n_occasions : int
    initial, learning, forgetting : float, or one for each attribute
        The share of masters at first; of the others who learn by the next occasion; and of
        masters who forget.
    absent : float
        The probability of missing an occasion.
    random_state, n_persons, correlation, item_model, quality, guess, slip, softness
        As for `simulate_groups`.

    Examples
    --------
    >>> before, after = qml.simulate_growth([[1, 0], [0, 1]], n_persons=35).responses
    >>> after.shape
    (35, 2)
    """
    matrix, generator = validate_q_matrix(q), make_generator(random_state)
    require_number("n_occasions", n_occasions, Integral, 2)
    require_number("absent", absent, Real, 0, 1)
    condition, size = _condition(matrix, n_occasions, settings), len(matrix.attributes)
    for name, rates in {"initial": initial, "learning": learning, "forgetting": forgetting}.items():
        if np.shape(rates) not in ((), (size,)) or not (abs(np.asarray(rates) - 0.5) <= 0.5).all():
            raise InputError(f"{name} must be a probability, or one for each attribute.")

    def draw() -> Floats:
        ability = generator.normal(size=condition.n_persons)
        return DISTRIBUTIONS["correlated"](ability, size, condition.correlation, generator)

    skills = [draw() + ndtri(initial)]
    for _ in range(n_occasions - 1):
        skills.append(draw() + np.where(skills[-1] > 0, -ndtri(forgetting), ndtri(learning)))
    probabilities = _probabilities(matrix, np.vstack(skills).clip(-9, 9), condition, generator)
    answers = np.split(1.0 * (generator.random(probabilities.shape) < probabilities), n_occasions)
    present = generator.random((n_occasions, condition.n_persons)) >= absent
    persons = pd.RangeIndex(1, condition.n_persons + 1, name="person")
    tables = (pd.DataFrame(one, persons, matrix.items) for one in answers)
    return SimulatedGrowth(
        [table[rows] for table, rows in zip(tables, present, strict=True)],
        [pd.DataFrame((one > 0).astype(int), persons, matrix.attributes) for one in skills],
    )


def _condition(q: QMatrix, n_samples: int, settings: dict[str, Any]) -> Condition:
    if unknown := settings.keys() - _SETTINGS:
        raise InputError(f"The settings are {sorted(_SETTINGS)}; got {sorted(unknown)}.")
    n_items, n_attributes = q.entries.shape
    condition = Condition(n_items=n_items, n_attributes=n_attributes, identities=0, **settings)
    check_limit(n_samples * condition.n_persons * n_items, MAX_CELLS, "cells (persons × items)")
    return condition


def _probabilities(
    q: QMatrix, skills: Floats, condition: Condition, generator: np.random.Generator
) -> Floats:
    quality = item_quality(condition.quality, condition.guess, condition.slip)
    grading = Grading(condition.softness, condition.demand_spread, condition.relief)
    settings = condition.item_model, quality, grading, generator
    return np.column_stack([item_probabilities(skills[:, r == 1], *settings) for r in q.entries])
