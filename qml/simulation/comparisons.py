"""Simulated studies that compare: groups with each other, or one group over several occasions."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from qml.arguments import make_generator, require_number
from qml.arrays import Floats, Integers, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.errors import InputError
from qml.models.options import find_indices
from qml.simulation.condition import Condition
from qml.simulation.items import Grading, item_probabilities, item_quality
from qml.simulation.partial_credit import draw_scores, read_tops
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
    groups, clusters : Series
    """

    responses: list[pd.DataFrame]
    profiles: list[pd.DataFrame]
    groups: pd.Series
    clusters: pd.Series


def simulate_groups(
    q: Table,
    proficiency: Any = (0.0, 0.5),
    *,
    dif: Mapping[Any, float] | None = None,
    cluster_size: int = 1,
    cluster_spread: float = 0.0,
    oversampling: float = 0.0,
    max_score: Any = 1,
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
        What is added to the share of the points that the last group expects, within 0 and 1.
    cluster_size, cluster_spread : int, float
        The persons in a cluster, and the standard deviation of the clusters' proficiency.
    oversampling : float
        How far the sample's ability is above the population's. The weights undo that.
    max_score : int, or one for each item
        An item with more than one point is a run of steps that ends at the first failure.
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
    require_number("oversampling", oversampling, Real, -3, 3)
    require_number("cluster_spread", cluster_spread, Real, 0)
    groups, clusters = _memberships(len(means), condition.n_persons, cluster_size)
    tops = read_tops(max_score, len(matrix.items))
    ability = generator.normal(oversampling, size=len(groups))
    levels = means.to_numpy()[:, None] + np.linspace(0.4, -0.4, size)
    skills = DISTRIBUTIONS["correlated"](ability, size, condition.correlation, generator)
    skills += levels[groups] + generator.normal(0, cluster_spread, (clusters[-1] + 1, 1))[clusters]
    probabilities = _probabilities(matrix, skills, condition, generator)
    if dif:
        items = find_indices(list(dif), matrix.items, "dif", "item", not matrix.labelled)
        last = groups == len(means) - 1
        for item, shift in zip(items, dif.values(), strict=True):
            probabilities[last, item] = _shifted(probabilities[last, item], shift, tops[item])
    persons = pd.RangeIndex(1, len(groups) + 1, name="person")
    return SimulatedGroups(
        pd.DataFrame(_scores(probabilities, tops, generator), persons, matrix.items),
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
    cluster_size: int = 1,
    cluster_spread: float = 0.0,
    max_score: Any = 1,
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
        masters who forget. For the arms of a trial, `learning` maps each group to its own.
    absent : float
        The probability of missing an occasion.
    cluster_size, cluster_spread, max_score
        As for `simulate_groups`. Clusters differ both in how they start and in what they learn.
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
    require_number("cluster_spread", cluster_spread, Real, 0)
    arms, size = (
        learning if isinstance(learning, Mapping) else {0: learning},
        len(matrix.attributes),
    )
    condition = _condition(matrix, n_occasions * len(arms), settings)
    given = {"initial": [initial], "learning": arms.values(), "forgetting": [forgetting]}
    for name, values in given.items():
        if not values or not all(_are_rates(np.asarray(rates), size) for rates in values):
            raise InputError(f"{name} must be a probability, or one for each attribute.")
    groups, clusters = _memberships(len(arms), condition.n_persons, cluster_size)
    learns = ndtri([np.broadcast_to(rates, size) for rates in arms.values()])[groups]

    def draw() -> Floats:
        """Standard normal skills, so that the rates hold whatever the clusters."""
        ability = generator.normal(size=len(groups))
        own = DISTRIBUTIONS["correlated"](ability, size, condition.correlation, generator)
        if cluster_spread:
            own += generator.normal(0, cluster_spread, (clusters[-1] + 1, 1))[clusters]
        return own / np.hypot(1, cluster_spread)

    skills = [draw() + ndtri(initial)]
    for _ in range(n_occasions - 1):
        skills.append(draw() + np.where(skills[-1] > 0, -ndtri(forgetting), learns))
    probabilities = _probabilities(matrix, np.vstack(skills).clip(-9, 9), condition, generator)
    tops = read_tops(max_score, len(matrix.items))
    answers = np.split(_scores(probabilities, tops, generator), n_occasions)
    present = generator.random((n_occasions, len(groups))) >= absent
    persons = pd.RangeIndex(1, len(groups) + 1, name="person")
    tables = (pd.DataFrame(one, persons, matrix.items) for one in answers)
    return SimulatedGrowth(
        [table[rows] for table, rows in zip(tables, present, strict=True)],
        [pd.DataFrame((one > 0).astype(int), persons, matrix.attributes) for one in skills],
        pd.Series(pd.Index(list(arms))[groups], persons, name="group"),
        pd.Series(clusters + 1, persons, name="cluster"),
    )


def _are_rates(rates: Floats, size: int) -> bool:
    return rates.shape in ((), (size,)) and bool((abs(rates - 0.5) <= 0.5).all())


def _memberships(n_groups: int, n_persons: int, cluster_size: int) -> tuple[Integers, Integers]:
    """Each person's group and cluster. No cluster spans two groups."""
    require_number("cluster_size", cluster_size, Integral, 1)
    groups, ranks = np.divmod(np.arange(n_groups * n_persons), n_persons)
    return groups, np.cumsum(ranks % cluster_size == 0) - 1


def _shifted(probabilities: Floats, shift: float, n_steps: int) -> Floats:
    """The probabilities of passing a step at which the share of the points is `shift` higher."""
    grid = np.linspace(0, 1, 201)
    shares = (grid[:, None] ** np.arange(1, n_steps + 1)).mean(axis=1)
    return np.interp(np.interp(probabilities, grid, shares) + shift, shares, grid)


def _scores(probabilities: Floats, tops: Integers, generator: np.random.Generator) -> Floats:
    if tops.max() > 1:
        return draw_scores(probabilities, tops, "sequential", generator).astype(float)
    return 1.0 * (generator.random(probabilities.shape) < probabilities)


def _condition(q: QMatrix, n_samples: int, settings: dict[str, Any]) -> Condition:
    if unknown := settings.keys() - _SETTINGS:
        raise InputError(f"The settings are {sorted(_SETTINGS)}; got {sorted(unknown)}.")
    condition = Condition(**settings)  # the Q-matrix is given, so its settings are not used
    n_cells = n_samples * condition.n_persons * len(q.items)
    check_limit(n_cells, MAX_CELLS, "cells (persons × items)")
    return condition


def _probabilities(
    q: QMatrix, skills: Floats, condition: Condition, generator: np.random.Generator
) -> Floats:
    quality = item_quality(condition.quality, condition.guess, condition.slip)
    grading = Grading(condition.softness, condition.demand_spread, condition.relief)
    settings = condition.item_model, quality, grading, generator
    return np.column_stack([item_probabilities(skills[:, r == 1], *settings) for r in q.entries])
