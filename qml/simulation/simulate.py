"""One simulated test, from its condition and a seed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from qml.arguments import make_generator
from qml.arrays import Floats, Integers, Table
from qml.data.q_matrix import validate_q_matrix
from qml.errors import InputError
from qml.simulation.condition import Condition, check_setting
from qml.simulation.items import Grading, item_probabilities, item_quality
from qml.simulation.missing import draw_gaps
from qml.simulation.mistakes import misspecify
from qml.simulation.partial_credit import draw_scores, read_tops
from qml.simulation.persons import DISTRIBUTIONS
from qml.simulation.q_matrices import random_q_matrix

_NUISANCE_TRAITS = 3
_SHIFTS = ("general_ability", "dependence", "nuisance", "leakage", "burden")


@dataclass(frozen=True, eq=False)
class SimulatedTest:
    """A test and the truth behind it.

    Attributes
    ----------
    responses : DataFrame (person × item) of scores and NaN
    q_matrix : DataFrame (item × attribute)
        The expert's, with its wrong entries.
    true_q_matrix : DataFrame (item × attribute)
    profiles : DataFrame (person × attribute)
    complete_responses : DataFrame (person × item)
        The responses before any went missing.
    chances : DataFrame (person × item)
        The probability of each right answer.
    """

    responses: pd.DataFrame
    q_matrix: pd.DataFrame
    true_q_matrix: pd.DataFrame
    profiles: pd.DataFrame
    complete_responses: pd.DataFrame
    chances: pd.DataFrame


def simulate(
    *,
    q: Table | None = None,
    max_score: Any = 1,
    scoring: str = "sequential",
    random_state: Any = 0,
    **settings: Any,
) -> SimulatedTest:
    """Simulate a test.

    Parameters
    ----------
    q : DataFrame or array, optional
        The true Q-matrix. By default it is drawn at random.
    max_score : int, or one for each item
    scoring : {"sequential", "graded"}
        With partial credit: steps that end at the first failure, or thresholds as on a rating.
    random_state : int, SeedSequence or Generator
    **settings
        Any fields of `Condition`, such as ``n_persons=500, wrong=0.15``.

    Examples
    --------
    >>> test = qml.simulate(n_items=20, wrong=0.15, error_rule="mistag")
    >>> int((test.q_matrix != test.true_q_matrix).any(axis=1).sum())
    3
    """
    for name, value in settings.items():
        check_setting(name, value)
    generator = make_generator(random_state)
    if q is None:
        condition = Condition(**settings)
        q = random_q_matrix(
            condition.n_items,
            condition.n_attributes,
            generator,
            identities=condition.identities,
            density=condition.density,
            most_attributes=condition.most_attributes,
            popularity=condition.popularity,
            repetition=condition.repetition,
            affinity=condition.affinity,
            facets=condition.facets,
            balance=condition.balance,
        )
    truth = validate_q_matrix(q)
    n_items, n_attributes = truth.entries.shape
    shape = {"n_items": n_items, "n_attributes": n_attributes, "identities": 0}
    for name in ("n_items", "n_attributes"):
        if settings.get(name, shape[name]) != shape[name]:
            raise InputError(f"{name} is {settings[name]}, but q has {shape[name]}.")
    condition = Condition(**settings | shape)

    ability = generator.normal(size=condition.n_persons)
    distribution = DISTRIBUTIONS[condition.distribution]
    skills = distribution(ability, n_attributes, condition.correlation, generator)
    skills = skills + condition.proficiency
    probabilities = _probabilities(truth.entries, skills, ability, condition, generator)
    answers = (generator.random(probabilities.shape) < probabilities).astype(np.int8)
    if np.any(np.not_equal(max_score, 1)):
        answers = draw_scores(probabilities, read_tops(max_score, n_items), scoring, generator)
    responses = answers.astype(float)
    if condition.missing_rate:
        gaps = draw_gaps(
            answers.clip(max=1), probabilities, condition.missing, condition.missing_rate, generator
        )
        responses[gaps] = np.nan
    expert = misspecify(truth.entries, condition.wrong, generator, condition.error_rule)

    persons = pd.RangeIndex(1, condition.n_persons + 1, name="person")
    return SimulatedTest(
        pd.DataFrame(responses, persons, truth.items, copy=False),
        truth.frame(expert.astype(int)),
        truth.frame(),
        pd.DataFrame((skills > 0).astype(int), persons, truth.attributes),
        pd.DataFrame(answers, persons, truth.items, copy=False),
        pd.DataFrame(probabilities, persons, truth.items, copy=False),
    )


def _probabilities(
    q: Integers,
    skills: Floats,
    ability: Floats,
    condition: Condition,
    generator: np.random.Generator,
) -> Floats:
    """The probability of each right answer, with whatever misfit the condition asks for."""
    n_persons, n_items = len(skills), len(q)
    if condition.hidden_attribute:
        hidden = 0.6 * ability + 0.8 * generator.normal(size=n_persons) + 0.3
        skills = np.column_stack([skills, hidden])
        q = np.column_stack([q, generator.random(n_items) < condition.hidden_attribute])
    quality = item_quality(condition.quality, condition.guess, condition.slip)
    grading = Grading(condition.softness, condition.demand_spread, condition.relief)
    settings = condition.item_model, quality, grading, generator
    probabilities = np.column_stack(
        [item_probabilities(skills[:, row == 1], *settings) for row in q]
    )
    if any(getattr(condition, setting) for setting in _SHIFTS):
        logits = logit(probabilities.clip(1e-3, 1 - 1e-3))
        probabilities = expit(_shift_logits(logits, q, skills, ability, condition, generator))
    if condition.careless:
        careless = generator.random(n_persons) < condition.careless
        probabilities[careless] = generator.uniform(0, 0.4, (careless.sum(), 1))
    return probabilities


def _shift_logits(
    logits: Floats,
    q: Integers,
    skills: Floats,
    ability: Floats,
    condition: Condition,
    generator: np.random.Generator,
) -> Floats:
    (n_persons, n_items), n_attributes = logits.shape, q.shape[1]
    slopes = condition.general_ability * generator.uniform(0.5, 1.5, n_items)
    logits += ability[:, None] * slopes
    linked = generator.permutation(n_items)[: round(condition.dependence * n_items)]
    for testlet in np.array_split(linked, max(1, round(len(linked) / 2.5))):
        logits[:, testlet] += generator.normal(0, generator.uniform(0.5, 2), (n_persons, 1))
    if condition.nuisance:
        loadings = generator.normal(0, condition.nuisance, (_NUISANCE_TRAITS, n_items))
        traits = generator.normal(0, _NUISANCE_TRAITS**-0.5, (n_persons, _NUISANCE_TRAITS))
        logits += traits @ loadings
    if condition.leakage:
        own = skills - skills.mean(axis=1, keepdims=True)
        own -= own.mean(axis=0)
        loadings = generator.laplace(0, condition.leakage / np.sqrt(2 * n_attributes), q.shape)
        logits += own @ loadings.T / (own.std() + 1e-9)
    if condition.burden:
        loads = q @ generator.exponential(condition.burden, n_attributes)
        logits -= loads - loads.mean()
    return logits
