"""Simulated tests under NIDA, polytomous DINA, MS-DINA and Mix-DINA.

Each draws a person's successes one by one, as the model tells its story, and shares no arithmetic
with the estimators.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import make_generator
from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.errors import InputError
from qml.models.q_layouts import (
    Strategies,
    has_steps,
    step_numbers,
    validate_steps,
    validate_strategies,
    within_items,
)
from qml.simulation.condition import Condition
from qml.simulation.missing import draw_gaps
from qml.simulation.partial_credit import read_tops
from qml.simulation.persons import DISTRIBUTIONS

_SETTINGS = ("n_persons", "distribution", "correlation", "missing", "missing_rate")


@dataclass(frozen=True, eq=False)
class SimulatedResponses:
    """Responses and the truth behind them.

    Attributes
    ----------
    responses : DataFrame (person × item) of scores and NaN
    profiles : DataFrame (person × attribute)
    item_parameters : DataFrame
        The guess and slip, in the rows of the model's ``item_parameters_``.
    strategies : Series or None
        Each person's strategy, under Mix-DINA.
    """

    responses: pd.DataFrame
    profiles: pd.DataFrame
    item_parameters: pd.DataFrame
    strategies: pd.Series | None = None


def simulate_nida(q: Table, **settings: Any) -> SimulatedResponses:
    """Simulate NIDA.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    errors : pair of floats, or array of shape (n_pairs, 2)
        The range that guesses and slips are drawn from (0.05 to 0.2 by default), or the guess and
        slip of each row of `item_parameters`.
    profiles : DataFrame or array of shape (n_persons, n_attributes), optional
        By default they are drawn.
    random_state : int, SeedSequence or Generator
    n_persons, distribution, correlation, missing, missing_rate
        As in `Condition`.

    Examples
    --------
    >>> q = [[1, 0], [0, 1], [1, 1]]
    >>> qml.simulate_nida(q, n_persons=50).responses.shape
    (50, 3)
    """
    matrix = validate_q_matrix(q)
    test = _Test(matrix, matrix.attributes, **settings)
    by_attribute = test.probabilities(test.profiles == 1)
    probabilities = np.column_stack(
        [by_attribute[:, row == 1].prod(axis=1) for row in matrix.entries]
    )
    return test.finish(test.succeed(probabilities), probabilities)


def simulate_polytomous(q: Table, max_score: Any = 3, **settings: Any) -> SimulatedResponses:
    """Simulate sequential DINA: a person passes step after step until they fail one.

    `q` has a row for each item or for each step, as in `PolytomousDINA`. In the first case
    `max_score` is a number, or one for each item. Other settings are as in `simulate_nida`.

    Parameters
    ----------
    q : DataFrame or array
    max_score : int, or one for each item

    Examples
    --------
    >>> q = [[1, 0], [0, 1], [1, 1]]
    >>> int(qml.simulate_polytomous(q, max_score=2).responses.max(axis=None))
    2
    """
    if has_steps(q):
        matrix, entries, tops = validate_steps(q)
    else:
        matrix = validate_q_matrix(q)
        tops = read_tops(max_score, len(matrix.items))
        entries = matrix.entries.repeat(tops, axis=0)
    test = _Test(matrix, within_items(matrix.items, tops, step_numbers(tops), "step"), **settings)
    probabilities = test.probabilities(test.ideal_responses(entries))
    scores, expected = (
        np.column_stack(
            [steps.cumprod(axis=1).sum(axis=1) for steps in np.hsplit(table, np.cumsum(tops)[:-1])]
        )
        for table in (test.succeed(probabilities), probabilities)
    )
    return test.finish(scores, expected / tops)


def simulate_multi_strategy(q: Strategies, **settings: Any) -> SimulatedResponses:
    """Simulate MS-DINA from a Q-matrix for each strategy. Settings are as in `simulate_nida`.

    Parameters
    ----------
    q : list or dict of Q-matrices

    Examples
    --------
    >>> strategies = [[[1, 0], [0, 1], [1, 1]], [[0, 1], [1, 0], [1, 1]]]
    >>> qml.simulate_multi_strategy(strategies, n_persons=50).responses.shape
    (50, 3)
    """
    matrix, entries, _ = validate_strategies(q, allow_empty_rows=True)
    test = _Test(matrix, matrix.items, **settings)
    probabilities = test.probabilities(
        np.any([test.ideal_responses(one) for one in entries.swapaxes(0, 1)], axis=0)
    )
    return test.finish(test.succeed(probabilities), probabilities)


def simulate_mix_dina(q: Strategies, shares: Any = None, **settings: Any) -> SimulatedResponses:
    """Simulate Mix-DINA from a Q-matrix for each strategy.

    Each person's strategy is drawn with the probabilities `shares`, equal by default. Other
    settings are as in `simulate_nida`.

    Parameters
    ----------
    q : list or dict of Q-matrices
    shares : list of floats, optional

    Examples
    --------
    >>> strategies = [[[1, 0], [0, 1], [1, 1]], [[0, 1], [1, 0], [1, 1]]]
    >>> qml.simulate_mix_dina(strategies, [0.7, 0.3], n_persons=50).responses.shape
    (50, 3)
    """
    matrix, entries, names = validate_strategies(q)
    shares = np.full(len(names), 1 / len(names)) if shares is None else np.asarray(shares, float)
    if shares.shape != names.shape or (shares < 0).any() or not np.isclose(shares.sum(), 1):
        raise InputError(f"shares must be {len(names)} probabilities that sum to 1; got {shares}.")
    pairs = within_items(matrix.items, len(names), np.tile(names, len(entries)), "strategy")
    test = _Test(matrix, pairs, **settings)
    n_persons = len(test.profiles)
    strategies = test.generator.choice(len(names), n_persons, p=shares / shares.sum())
    by_pair = test.probabilities(test.ideal_responses(np.concatenate(entries)))
    probabilities = by_pair.reshape(n_persons, -1, len(names))[np.arange(n_persons), :, strategies]
    return test.finish(test.succeed(probabilities), probabilities, names[strategies])


class _Test:
    """The persons and parameters of one simulated test."""

    def __init__(
        self,
        q: QMatrix,
        pairs: pd.Index,
        errors: Any = (0.05, 0.2),
        profiles: Table | None = None,
        random_state: Any = 0,
        **settings: Any,
    ) -> None:
        if unknown := sorted(settings.keys() - _SETTINGS):
            known = ", ".join(["errors", "profiles", "random_state", *_SETTINGS])
            raise InputError(f"There is no setting {unknown[0]!r}. The settings are: {known}.")
        self.q, self.pairs, self.generator = q, pairs, make_generator(random_state)
        self.condition = Condition(n_attributes=1, n_items=len(q.items), **settings)
        self.profiles = self._draw_profiles() if profiles is None else _given_profiles(profiles, q)
        errors = np.asarray(errors, dtype=float)
        if errors.shape not in ((2,), (len(pairs), 2)) or not ((errors >= 0) & (errors <= 1)).all():
            raise InputError(
                f"errors must be a range, or a guess and slip of shape ({len(pairs)}, 2), all from "
                f"0 to 1; got {errors}."
            )
        if errors.ndim == 1:
            errors = self.generator.uniform(errors.min(), errors.max(), (len(pairs), 2))
        self.errors = errors

    def ideal_responses(self, entries: Integers) -> Booleans:
        return self.profiles @ entries.T == entries.sum(axis=1)

    def probabilities(self, ideal_responses: Booleans) -> Floats:
        guess, slip = self.errors.T
        return np.where(ideal_responses, 1 - slip, guess)

    def succeed(self, probabilities: Floats) -> Integers:
        return (self.generator.random(probabilities.shape) < probabilities).astype(np.int8)

    def finish(
        self, scores: Integers, probabilities: Floats, strategies: pd.Index | None = None
    ) -> SimulatedResponses:
        responses, rate = scores.astype(float), self.condition.missing_rate
        if rate:
            gaps = draw_gaps(scores, probabilities, self.condition.missing, rate, self.generator)
            responses[gaps] = np.nan
        persons = pd.RangeIndex(1, len(scores) + 1, name="person")
        return SimulatedResponses(
            pd.DataFrame(responses, persons, self.q.items),
            pd.DataFrame(self.profiles, persons, self.q.attributes),
            pd.DataFrame(self.errors, self.pairs, ["guess", "slip"]),
            None if strategies is None else pd.Series(strategies, persons),
        )

    def _draw_profiles(self) -> Integers:
        condition, size = self.condition, len(self.q.attributes)
        ability = self.generator.normal(size=condition.n_persons)
        distribution = DISTRIBUTIONS[condition.distribution]
        return (distribution(ability, size, condition.correlation, self.generator) > 0).astype(int)


def _given_profiles(profiles: Table, q: QMatrix) -> Integers:
    if isinstance(profiles, pd.DataFrame) and set(profiles.columns) == set(q.attributes):
        profiles = profiles[q.attributes]
    profiles = np.asarray(profiles)
    if profiles.shape[1:] != q.attributes.shape or not np.isin(profiles, (0, 1)).all():
        raise InputError(
            f"profiles must hold 0 and 1 in {len(q.attributes)} columns; received a table of "
            f"shape {profiles.shape}."
        )
    return profiles.astype(int)
