"""A chain over the G-DINA family: persons, then items, then the population."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled
from qml.engine.chains.items import ItemState, draw_family_items, start_items
from qml.engine.chains.persons import Persons, draw_persons, is_informed
from qml.engine.chains.population import PopulationState, draw_population, start_population

_FIRST_PERSONS, _SWEEPS_A_STAGE = 100, 25
_ANSWERS_A_PARAMETER = 50  # redrawing a parameter costs about as much as visiting so many answers
_NOBODY_HELD = np.empty((0, 0), np.int8)


class FamilyChain:
    """A `DiagnosingChain` whose parameters are each cell's probability, and then the rates.

    Parameters
    ----------
    persons, weights, q, item_models, structure, generator
    rows : int array of shape (n_persons,), optional
        Persons with the same number stand side by side, and are copies of one row of answers.
    start : int array of shape (n_persons, n_attributes), optional
        Profiles from a solution that the chain is to explore. Without them, it finds its own.
    """

    def __init__(
        self,
        persons: Persons,
        weights: Floats,
        q: Integers,
        item_models: Sequence[str],
        structure: str,
        generator: np.random.Generator,
        rows: Integers | None = None,
        start: Integers | None = None,
    ) -> None:
        self.persons, self.weights, self.generator = persons, weights, generator
        self.items = start_items(q, item_models)
        self.population = start_population(q.shape[1], structure)
        self._rows, self._start = np.arange(len(weights)) if rows is None else rows, start
        self._mastery, self._n_sweeps = np.zeros(persons.mastered.shape), 0

    @property
    def cost(self) -> float:
        n_parameters = len(self.items.success) + self.population.rates.size
        return len(self.persons.link_answers) + _ANSWERS_A_PARAMETER * n_parameters

    def burn_in(self) -> None:
        """Without a `start`, the persons at first count as no more than a hundred.

        Their posterior is then flat enough for the chain to leave the nearest mode. With one, they
        keep their profiles while the parameters settle around them.
        """
        weights, first = self.weights, _FIRST_PERSONS / max(self.weights.sum(), _FIRST_PERSONS)
        shares = [*np.geomspace(first, 1, 10), 1, 1] if first < 1 else [1] * 6
        for stage, share in enumerate(shares):
            self.weights = share * weights
            is_held = self._start is not None and stage < len(shares) - 4
            self.advance(_SWEEPS_A_STAGE, self._start if is_held else None)
        self._mastery[:], self._n_sweeps = 0, 0

    def advance(self, n_sweeps: int, held: Integers | None = None) -> Floats:
        state = self.persons, self.items, self.population, self.weights
        held = _NOBODY_HELD if held is None else held
        _sweep(*state, held, n_sweeps, self._mastery, self.generator)
        self._n_sweeps += n_sweeps
        return np.concatenate([self.items.success, self.population.rates.ravel()])

    def diagnosis(self, draws: Floats) -> Floats:
        """The mean of the probabilities with which attributes were drawn, over a row's copies."""
        _, firsts, copies = np.unique(self._rows, return_index=True, return_counts=True)
        means = np.add.reduceat(self._mastery, firsts) / (copies[:, None] * self._n_sweeps)
        return means.repeat(copies, axis=0)


@compiled
def _sweep(
    persons: Persons,
    items: ItemState,
    population: PopulationState,
    weights: Floats,
    held: Integers,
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
            # A number below 0 is under every probability, and one above 1 is under none.
            for attribute in range(held.shape[1]):
                uniforms[person, attribute] = -1.0 if held[person, attribute] else 2.0
        draw_persons(persons, items.success, population.rates, uniforms)
        by_outcome = np.zeros(2 * len(items.success))
        for answer in range(len(persons.outcomes)):
            by_outcome[persons.outcomes[answer]] += weights[persons.owners[answer]]
        by_ability = np.zeros((n_attributes, population.rates.shape[1], 2))
        for person in range(n_persons):
            for attribute in range(n_attributes):
                mastery[person, attribute] += persons.probabilities[person, attribute]
                if is_informed(persons, person, attribute):
                    has = persons.mastered[person, attribute]
                    by_ability[attribute, persons.abilities[person], has] += weights[person]
        draw_family_items(items, by_outcome, generator)
        draw_population(population, by_ability, generator)
