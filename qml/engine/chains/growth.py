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
from qml.engine.chains.persons import Persons
from qml.engine.chains.population import ABILITY_WEIGHTS, PopulationState, draw_population
from qml.engine.chains.priors import start_prior

_BURN_IN, _SWEEPS_A_DRAW = 200, 5
_FEWEST_SWEEPS = 50  # of all the draws together, when persons are diagnosed


class GrowthChain:
    """A `DiagnosingChain` of each cell's probability, the whole's rates, and the persons' counts.

    Parameters
    ----------
    persons : Persons
    weights, groups : arrays of shape (n_persons,)
        Each group has rates of its own.
    q, item_models, generator
    """

    def __init__(
        self,
        persons: Persons,
        weights: Floats,
        groups: Integers,
        q: Integers,
        item_models: Sequence[str],
        generator: np.random.Generator,
    ) -> None:
        self.persons, self.weights, self.generator = persons, weights, generator
        self.items, self.groups = start_items(q, item_models), groups.astype(np.int64)
        shape = self.groups.max() + 1, len(persons.mastered) // len(weights), 2
        self.curves = np.zeros((*shape, 2, q.shape[1]))
        self.rates = np.full((*shape, q.shape[1], len(ABILITY_WEIGHTS)), 0.5)
        # Teaching may reach one attribute and not another, so the levels may lie far apart.
        level_and_slope = [start_prior(0.0, 1.5, 1.0), start_prior(0.7, 1.0, 0.5)]
        self.priors = np.tile(level_and_slope, (*shape, 1, 1))
        self.priors[:, :, 1, 0] = start_prior(2.0, 1.5, 1.0)  # most masters stay so
        self._mastery, self._n_sweeps = np.zeros(persons.mastered.shape), 0

    @property
    def cost(self) -> float:
        return len(self.persons.link_answers) + self.rates.size

    def burn_in(self) -> None:
        self.advance(_BURN_IN)
        self._mastery[:], self._n_sweeps = 0, 0

    def advance(self, n_sweeps: int) -> Floats:
        counts = np.zeros((*self.rates.shape, 2))
        state = self.persons, self.items, self.curves, self.priors, self.rates, self.groups
        _sweep(*state, self.weights, n_sweeps, counts, self._mastery, self.generator)
        self._n_sweeps += n_sweeps
        # A group counts by its persons in that state and at that ability, who may be none.
        sizes = counts.sum(axis=-1) + 0.01
        whole = (self.rates * sizes).sum(axis=0) / sizes.sum(axis=0)
        return np.concatenate([self.items.success, whole.ravel(), counts.sum(axis=4).ravel()])

    def diagnosis(self, draws: Floats) -> Floats:
        return self._mastery / self._n_sweeps

    def split(self, draws: Floats) -> tuple[Floats, Floats, Floats]:
        """Draws (..., parameter) of the cells, of the whole's rates, and of the counts.

        Persons are counted by group, occasion, state before, attribute and state.
        """
        edges = np.cumsum([len(self.items.success), self.rates[0].size])
        (success, rates, counts), each = np.split(draws, edges, axis=-1), draws.shape[:-1]
        rates = rates.reshape(*each, *self.rates.shape[1:])
        return success, rates, counts.reshape(*each, *self.rates.shape[:4], 2)


def history_posterior(persons: Persons, success: Floats, rates: Floats) -> Floats:
    """By person, occasion, state before, attribute and state, averaged over the draws.

    All persons take the same random numbers, so that nobody's result depends on the others.
    """
    n_draws, n_occasions, _, size, _ = rates.shape
    shape = n_draws, max(_SWEEPS_A_DRAW, _FEWEST_SWEEPS // n_draws), 1, n_occasions * size + 1
    totals = np.zeros((len(persons.mastered) // n_occasions, n_occasions, 2, size, 2))
    uniforms = np.random.Generator(np.random.PCG64(0)).random(shape)
    _visit(
        persons,
        np.array(success, float, order="C"),
        np.array(rates, float, order="C"),
        uniforms,
        totals,
    )
    return totals / totals.sum(axis=(2, 4), keepdims=True)


@compiled
def draw_histories(
    persons: Persons, success: Floats, rates: Floats, n_sweeps: int, generator: np.random.Generator
) -> None:
    """Redraw the persons so many times, under parameters that stay as they are."""
    n_persons = len(persons.mastered) // len(rates)
    groups, by_group = np.zeros(n_persons, np.int64), np.expand_dims(rates, 0)
    for _ in range(n_sweeps):
        uniforms = generator.random((n_persons, len(rates) * rates.shape[2] + 1))
        _draw_histories(persons, success, by_group, groups, uniforms)


@helper
def _draw_histories(
    persons: Persons, success: Floats, by_group: Floats, groups: Integers, uniforms: Floats
) -> None:
    """Redraw each person's ability, and then each attribute on all occasions at once."""
    outcomes, mastered = persons.outcomes, persons.mastered
    edges, answers, strides = persons.link_edges, persons.link_answers, persons.link_strides
    _, n_occasions, _, n_attributes, n_abilities = by_group.shape
    by_outcome, weights = np.empty(2 * len(success)), np.empty(n_abilities)
    for cell in range(len(success)):
        by_outcome[2 * cell], by_outcome[2 * cell + 1] = 1 - success[cell], success[cell]
    ahead = np.empty(n_occasions)  # the odds for mastery of all answers from an occasion on
    for person in range(len(mastered) // n_occasions):
        first, own = person * n_occasions, min(person, len(uniforms) - 1)
        rates = by_group[groups[person]]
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
    groups: Integers,
    weights: Floats,
    n_sweeps: int,
    counts: Floats,
    mastery: Floats,
    generator: np.random.Generator,
) -> None:
    """`counts` ends as persons by group, occasion, state before, attribute, ability and state."""
    n_groups, n_occasions, _, n_attributes, _ = rates.shape
    uniforms = np.empty((len(weights), n_occasions * n_attributes + 1))
    for _ in range(n_sweeps):
        for person in range(len(weights)):
            for column in range(uniforms.shape[1]):
                uniforms[person, column] = generator.random()
        _draw_histories(persons, items.success, rates, groups, uniforms)
        by_outcome = np.zeros(2 * len(items.success))
        for answer in range(len(persons.outcomes)):
            by_outcome[persons.outcomes[answer]] += weights[persons.owners[answer] // n_occasions]
        counts.fill(0)
        for person in range(len(weights)):
            for attribute in range(n_attributes):
                before, ability = 0, persons.abilities[person]
                for occasion in range(n_occasions):
                    row = person * n_occasions + occasion
                    has = 1 if persons.mastered[row, attribute] else 0
                    counts[groups[person], occasion, before, attribute, ability, has] += weights[
                        person
                    ]
                    mastery[row, attribute] += persons.probabilities[row, attribute]
                    before = has
        draw_family_items(items, by_outcome, generator)
        for group in range(n_groups):
            for occasion in range(n_occasions):
                for before in range(2 if occasion else 1):
                    own = group, occasion, before
                    population = PopulationState(
                        curves[own], priors[own], curves.shape[3], rates[own]
                    )
                    draw_population(population, counts[own], generator)


@compiled
def _visit(
    persons: Persons, success: Floats, rates: Floats, uniforms: Floats, totals: Floats
) -> None:
    n_persons, n_occasions, _, n_attributes, _ = totals.shape
    groups = np.zeros(n_persons, np.int64)
    for draw in range(len(uniforms)):
        for sweep in range(uniforms.shape[1]):
            own = rates[draw : draw + 1]
            _draw_histories(persons, success[draw], own, groups, uniforms[draw, sweep])
            for person in range(n_persons if sweep else 0):  # the first sweep only settles in
                for attribute in range(n_attributes):
                    before = 0
                    for occasion in range(n_occasions):
                        row = person * n_occasions + occasion
                        probability = persons.probabilities[row, attribute]
                        totals[person, occasion, before, attribute, 0] += 1 - probability
                        totals[person, occasion, before, attribute, 1] += probability
                        before = 1 if persons.mastered[row, attribute] else 0
