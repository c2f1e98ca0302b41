"""Simulated practice logs, in which persons learn gradually or all at once."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from qml.arguments import make_generator, require_choice, require_number
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.names import numbered

_TWO_SKILLS, _ANSWERS_A_DAY, _GUESS = 0.2, 10, 0.15


@dataclass(frozen=True, eq=False)
class SimulatedPractice:
    """A practice log, and the truth behind it.

    Attributes
    ----------
    log : DataFrame
        ``user_id``, ``item_id``, ``correct`` and ``timestamp``.
    q_matrix : DataFrame (item × attribute)
    levels : DataFrame (person × attribute)
        The share of each skill's items that the person would get right at the end, with any other
        skills of those items at the same height.
    """

    log: pd.DataFrame
    q_matrix: pd.DataFrame
    levels: pd.DataFrame


def simulate_practice(
    n_persons: int = 300,
    n_attributes: int = 5,
    n_items: int = 100,
    n_answers: int = 60,
    *,
    learning: str = "gradual",
    pace: float = 1.0,
    forgetting: float = 0.0,
    run_length: int = 1,
    random_state: Any = 0,
) -> SimulatedPractice:
    """Simulate persons who practise random items, ten on a day, with a few days in between.

    Parameters
    ----------
    n_persons, n_attributes, n_items : int
        A fifth of the items have a second skill.
    n_answers : int
        Of each person. Items may repeat.
    learning : {"gradual", "sudden"}
        Each answer raises its skills a little, or has a chance of bringing mastery all at once.
    pace : float
        Multiplies the speed of learning; at 0, nobody learns.
    forgetting : float
        The share of what practice has taught that is lost in a day.
    run_length : int
        So many answers in a row are on one skill.
    random_state : int, SeedSequence or Generator

    Examples
    --------
    >>> qml.simulate_practice(n_persons=20, n_answers=30).log.shape
    (600, 4)
    """
    counts = {"n_persons": n_persons, "n_attributes": n_attributes, "n_answers": n_answers}
    for name, count in (counts | {"run_length": run_length}).items():
        require_number(name, count, Integral, 1)
    require_number("n_items", n_items, Integral, n_attributes)
    require_choice("learning", learning, ("gradual", "sudden"))
    require_number("pace", pace, Real, 0)
    require_number("forgetting", forgetting, Real, 0, 1)
    check_limit(n_persons * max(n_answers, n_items), MAX_CELLS, "simulated cells")
    generator, shape = make_generator(random_state), (n_persons, n_attributes)
    q = np.eye(n_attributes, dtype=np.int8)[np.arange(n_items) % n_attributes]
    doubled = np.flatnonzero(generator.random(n_items) < _TWO_SKILLS)
    q[doubled, generator.integers(n_attributes, size=len(doubled))] = 1
    topics = generator.integers(n_attributes, size=(n_persons, n_answers))
    topics = topics[:, np.arange(n_answers) // run_length]
    items = topics + n_attributes * generator.integers(-((topics - n_items) // n_attributes))
    is_new_day = np.arange(n_answers) % _ANSWERS_A_DAY == 0
    pauses = np.where(is_new_day, generator.geometric(0.25, items.shape), 1 / 1440)

    first = 0.7 * (generator.normal(size=(n_persons, 1)) + generator.normal(size=shape))
    first -= generator.uniform(0.2, 1, n_attributes)
    if is_sudden := learning == "sudden":
        first, rates = (first > 0).astype(float), generator.uniform(0.05, 0.2, n_attributes)
    else:
        rates = generator.uniform(0.04, 0.14, n_attributes) * generator.lognormal(0, 0.5, shape)
    ease = generator.normal(size=n_items)
    guess, slip = generator.uniform(0.1, 0.3, n_items), generator.uniform(0.05, 0.15, n_items)

    def chance(heights: Any, item: Any) -> Any:
        if is_sudden:
            return np.where(heights == 1, 1 - slip[item], guess[item])
        return _GUESS + (1 - _GUESS) * expit(1.7 * heights + ease[item])

    def realised(shares: Any) -> Any:
        """A sudden change happens whole, with this probability."""
        return generator.random(shape) < shares if is_sudden else shares

    skills, correct = first.copy(), np.empty(items.shape, int)
    for turn, (item, pause) in enumerate(zip(items.T, pauses.T, strict=True)):
        skills -= (skills - first) * realised(1 - (1 - forgetting) ** pause[:, None])
        heights = (skills * q[item]).sum(axis=1) / q[item].sum(axis=1)
        correct[:, turn] = generator.random(n_persons) < chance(heights, item)
        skills += q[item] * realised(pace * rates) * (1 - skills if is_sudden else 1)

    persons, names = numbered("P", n_persons).rename("user_id"), numbered("Item", n_items)
    minutes = np.rint(pauses.cumsum(axis=1).ravel() * 1440).astype("timedelta64[m]")
    log = {
        "user_id": persons.repeat(n_answers),
        "item_id": names[items.ravel()],
        "correct": correct.ravel(),
        "timestamp": np.datetime64("2025-03-01T09:00:00") + minutes,
    }
    attributes = numbered("A", n_attributes)
    levels = {
        name: chance(skills[:, [index]], np.flatnonzero(q[:, index])).mean(axis=1)
        for index, name in enumerate(attributes)
    }
    q_matrix = pd.DataFrame(q, names, attributes)
    return SimulatedPractice(pd.DataFrame(log), q_matrix, pd.DataFrame(levels, persons))
