"""A chain over the G-DINA family: persons, then items, then the population."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled
from qml.engine.chains.items import Items, draw_family_items, start_items
from qml.engine.chains.persons import Persons, draw_persons, is_informed
from qml.engine.chains.population import Population, draw_population, start_population

_FIRST_PERSONS, _SWEEPS_A_STAGE = 100, 25
LONGEST_BURN_IN = 12 * _SWEEPS_A_STAGE


class FamilyChain:
    """A `Chain` whose parameters are each cell's probability, and then the rates of mastery.

    Attributes
    ----------
    mastery : array of shape (n_persons, n_attributes)
        The sum, over the sweeps, of the probabilities with which attributes were drawn.
    """

    def __init__(
        self,
        persons: Persons,
        weights: Floats,
        q: Integers,
        item_models: Sequence[str],
        structure: str,
        generator: np.random.Generator,
    ) -> None:
        self.persons, self.weights, self.generator = persons, weights, generator
        self.items = start_items(q, item_models)
        self.population = start_population(q.shape[1], structure)
        self.mastery = np.zeros(persons.mastered.shape)

    def burn_in(self) -> None:
        """At first, the persons count as no more than a hundred.

        Their posterior is then flat enough for the chain to leave the mode nearest to its start.
        """
        weights, first = self.weights, _FIRST_PERSONS / max(self.weights.sum(), _FIRST_PERSONS)
        shares = [*np.geomspace(first, 1, 10), 1, 1] if first < 1 else [1] * 6
        for share in shares:
            self.weights = share * weights
            self.advance(_SWEEPS_A_STAGE)
        self.mastery[:] = 0

    def advance(self, n_sweeps: int) -> Floats:
        state = self.persons, self.items, self.population
        _sweep(*state, self.weights, n_sweeps, self.mastery, self.generator)
        return np.concatenate([self.items.success, self.population.rates.ravel()])


@compiled
def _sweep(
    persons: Persons,
    items: Items,
    population: Population,
    weights: Floats,
    n_sweeps: int,
    mastery: Floats,
    generator: np.random.Generator,
) -> None:
    n_persons, n_attributes = mastery.shape
    uniforms = np.empty((n_persons, n_attributes + 1))
    for _ in range(n_sweeps):
        for person in range(n_persons):
            for column in range(n_attributes + 1):
                uniforms[person, column] = generator.random()
        draw_persons(persons, items.success, population.rates, uniforms)
        by_place = np.zeros(2 * len(items.success))
        for answer in range(len(persons.places)):
            by_place[persons.places[answer]] += weights[persons.owners[answer]]
        by_ability = np.zeros((n_attributes, population.rates.shape[1], 2))
        for person in range(n_persons):
            for attribute in range(n_attributes):
                mastery[person, attribute] += persons.probabilities[person, attribute]
                if is_informed(persons, person, attribute):
                    has = persons.mastered[person, attribute]
                    by_ability[attribute, persons.abilities[person], has] += weights[person]
        draw_family_items(items, by_place, generator)
        draw_population(population, by_ability, generator)
