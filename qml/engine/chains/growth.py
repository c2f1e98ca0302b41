"""A chain over several occasions: the same items, and attributes that are learnt or forgotten.

Given a person's general ability, each attribute follows a Markov chain of its own. The *rates* are
the probabilities of mastery by occasion, state on the occasion before, attribute and ability.
Before the first occasion, that state is 0. `Persons` has a row for each person and occasion.
"""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper
from qml.engine.chains.items import ItemState, draw_family_items, start_items
from qml.engine.chains.persons import Persons, start_persons
from qml.engine.chains.population import ABILITY_WEIGHTS, PopulationState, draw_population
from qml.engine.chains.priors import start_prior

_SWEEPS_A_DRAW = 5


class GrowthChain:
    """A `Chain` whose parameters are each cell's probability, the rates, and the persons' counts.

    Parameters
    ----------
    codes : int8 array of shape (n_persons, n_occasions, n_items)
    weights : array of shape (n_persons,)
    q, item_models, generator
    """

    def __init__(
        self,
        codes: Integers,
        weights: Floats,
        q: Integers,
        item_models: Sequence[str],
        generator: np.random.Generator,
    ) -> None:
        self.persons, self.weights, self.generator = _histories(codes, q), weights, generator
        self.items, shape = start_items(q, item_models), (codes.shape[1], 2)
        self.curves = np.zeros((*shape, 2, q.shape[1]))
        self.rates = np.full((*shape, q.shape[1], len(ABILITY_WEIGHTS)), 0.5)
        # Teaching may reach one attribute and not another, so the levels may lie far apart.
        level_and_slope = [start_prior(0.0, 1.5, 1.0), start_prior(0.7, 1.0, 0.5)]
        self.priors = np.tile(level_and_slope, (*shape, 1, 1))
        self.priors[:, 1, 0] = start_prior(2.0, 1.5, 1.0)  # most masters stay so

    def advance(self, n_sweeps: int) -> Floats:
        counts = np.zeros((*self.rates.shape, 2))
        state = self.persons, self.items, self.curves, self.priors, self.rates
        _sweep(*state, self.weights, n_sweeps, counts, self.generator)
        return np.concatenate([self.items.success, self.rates.ravel(), counts.sum(axis=3).ravel()])

    def split(self, draws: Floats) -> tuple[Floats, Floats, Floats]:
        """Draws (draw, parameter) of the cells, of the rates, and of the counts.

        Persons are counted by occasion, state before, attribute and state.
        """
        edges = np.cumsum([len(self.items.success), self.rates.size])
        success, rates, counts = np.split(draws, edges, axis=1)
        return (
            success,
            rates.reshape(-1, *self.rates.shape),
            counts.reshape(-1, *self.rates.shape[:3], 2),
        )


def history_posterior(codes: Integers, q: Integers, success: Floats, rates: Floats) -> Floats:
    """By person, occasion, state before, attribute and state, averaged over the draws.

    All persons take the same random numbers, so that nobody's result depends on the others.
    """
    persons, (_, n_occasions, _, size, _) = _histories(codes, q), rates.shape
    shape = len(rates), _SWEEPS_A_DRAW, 1, n_occasions * size + 1
    totals = np.zeros((len(codes), n_occasions, 2, size, 2))
    uniforms = np.random.Generator(np.random.PCG64(0)).random(shape)
    _visit(persons, success.astype(float), rates.astype(float), uniforms, totals)
    return totals / totals.sum(axis=(2, 4), keepdims=True)


def _histories(codes: Integers, q: Integers) -> Persons:
    return start_persons(codes.reshape(-1, len(q)), q, np.zeros((0, 2), int))


@helper
def _draw_histories(persons: Persons, success: Floats, rates: Floats, uniforms: Floats) -> None:
    """Redraw each person's ability, and then each attribute on all occasions at once."""
    outcomes, mastered = persons.outcomes, persons.mastered
    edges, answers, strides = persons.link_edges, persons.link_answers, persons.link_strides
    n_occasions, _, n_attributes, n_abilities = rates.shape
    by_outcome, weights = np.empty(2 * len(success)), np.empty(n_abilities)
    for cell in range(len(success)):
        by_outcome[2 * cell], by_outcome[2 * cell + 1] = 1 - success[cell], success[cell]
    ahead = np.empty(n_occasions)  # the odds for mastery of all answers from an occasion on
    for person in range(len(mastered) // n_occasions):
        first, own = person * n_occasions, min(person, len(uniforms) - 1)
        for level in range(n_abilities):
            weights[level] = ABILITY_WEIGHTS[level]
        for attribute in range(n_attributes):
            before = 0
            for occasion in range(n_occasions):
                has = 1 if mastered[first + occasion, attribute] else 0
                for level in range(n_abilities):
                    rate = rates[occasion, before, attribute, level]
                    weights[level] *= 1 - has + (2 * has - 1) * rate
                before = has
        for level in range(1, n_abilities):
            weights[level] += weights[level - 1]
        ability = 0
        for level in range(n_abilities - 1):
            ability += weights[level] < uniforms[own, -1] * weights[-1]
        persons.abilities[person] = ability

        for attribute in range(n_attributes):
            odds = 1.0
            for occasion in range(n_occasions - 1, -1, -1):
                had = mastered[first + occasion, attribute]
                key = (first + occasion) * n_attributes + attribute
                for link in range(edges[key], edges[key + 1]):
                    without = np.uint32(outcomes[answers[link]] - had * strides[link])
                    odds *= by_outcome[without + strides[link]] / by_outcome[without]
                ahead[occasion] = odds = min(odds, 1e200)
                learns = rates[occasion, 0, attribute, ability]
                keeps = rates[occasion, 1, attribute, ability]
                odds = (keeps * odds + 1 - keeps) / (learns * odds + 1 - learns)
            before = 0
            for occasion in range(n_occasions):
                row, rate = first + occasion, rates[occasion, before, attribute, ability]
                probability = rate * ahead[occasion] / (rate * ahead[occasion] + 1 - rate)
                persons.probabilities[row, attribute] = probability
                before = (
                    1 if uniforms[own, occasion * n_attributes + attribute] < probability else 0
                )
                if before != mastered[row, attribute]:
                    mastered[row, attribute], change = before, 2 * before - 1
                    key = row * n_attributes + attribute
                    for link in range(edges[key], edges[key + 1]):
                        outcomes[answers[link]] += change * strides[link]


@compiled
def _sweep(
    persons: Persons,
    items: ItemState,
    curves: Floats,
    priors: Floats,
    rates: Floats,
    weights: Floats,
    n_sweeps: int,
    counts: Floats,
    generator: np.random.Generator,
) -> None:
    """`counts` ends as the persons by occasion, state before, attribute, ability and state."""
    n_occasions, _, n_attributes, _ = rates.shape
    uniforms = np.empty((len(weights), n_occasions * n_attributes + 1))
    for _ in range(n_sweeps):
        for person in range(len(weights)):
            for column in range(uniforms.shape[1]):
                uniforms[person, column] = generator.random()
        _draw_histories(persons, items.success, rates, uniforms)
        by_outcome = np.zeros(2 * len(items.success))
        for answer in range(len(persons.outcomes)):
            by_outcome[persons.outcomes[answer]] += weights[persons.owners[answer] // n_occasions]
        counts.fill(0)
        for person in range(len(weights)):
            for attribute in range(n_attributes):
                before, ability = 0, persons.abilities[person]
                for occasion in range(n_occasions):
                    has = 1 if persons.mastered[person * n_occasions + occasion, attribute] else 0
                    counts[occasion, before, attribute, ability, has] += weights[person]
                    before = has
        draw_family_items(items, by_outcome, generator)
        for occasion in range(n_occasions):
            for before in range(2 if occasion else 1):
                own = occasion, before
                population = PopulationState(curves[own], priors[own], curves.shape[2], rates[own])
                draw_population(population, counts[own], generator)


@compiled
def _visit(
    persons: Persons, success: Floats, rates: Floats, uniforms: Floats, totals: Floats
) -> None:
    n_persons, n_occasions, _, n_attributes, _ = totals.shape
    for draw in range(len(uniforms)):
        for sweep in range(uniforms.shape[1]):
            _draw_histories(persons, success[draw], rates[draw], uniforms[draw, sweep])
            for person in range(n_persons if sweep else 0):  # the first sweep only settles in
                for attribute in range(n_attributes):
                    before = 0
                    for occasion in range(n_occasions):
                        row = person * n_occasions + occasion
                        probability = persons.probabilities[row, attribute]
                        totals[person, occasion, before, attribute, 0] += 1 - probability
                        totals[person, occasion, before, attribute, 1] += probability
                        before = 1 if persons.mastered[row, attribute] else 0
