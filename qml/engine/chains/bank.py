"""A chain over the G-DINA model of an item bank, at a cost that is linear in the answers."""

from collections.abc import Sequence

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.chains.family import FamilyChain
from qml.engine.chains.persons import link_answers
from qml.engine.measurement.scoring import StepAnswers
from qml.engine.propagation import propagate

FEWEST_SWEEPS = 100
# Steps are as short as the posterior is narrow, so a large sample is approached through its parts.
_FIRST_PERSONS, _GROWTH = 250, 4
_PERSONS_TO_COMPARE = 1000


class BankChain(FamilyChain):
    """A `FamilyChain` over a list of `answers`, whose persons are numbered in a random order."""

    def __init__(
        self,
        answers: StepAnswers,
        weights: Floats,
        q: Integers,
        item_models: Sequence[str],
        structure: str,
        generator: np.random.Generator,
        n_burn_in: int,
    ) -> None:
        self._answers, self._q, self._n_burn_in = answers, q, n_burn_in
        self._model = q, item_models, structure, generator
        super().__init__(link_answers(*answers, len(weights), q), weights, *self._model)

    def burn_in(self) -> None:
        sizes = [len(self.weights)]
        while sizes[0] > _GROWTH * _FIRST_PERSONS:
            sizes.insert(0, sizes[0] // _GROWTH)
        for size in sizes[:-1]:
            persons = link_answers(*self._first(size), size, self._q)
            part = FamilyChain(persons, self.weights[:size], *self._model)
            part.items, part.population = self.items, self.population
            part.advance(max(self._n_burn_in, FEWEST_SWEEPS))
        self.advance(self._n_burn_in)

    def diagnosis(self, draws: Floats) -> Floats:
        """Of the first persons, by propagation at the mean of the draws, as a bank diagnoses."""
        size = min(len(self.weights), _PERSONS_TO_COMPARE)
        success, rates = np.split(draws.mean(axis=0), [len(self.items.success)])
        rates = rates.reshape(1, *self.population.rates.shape)
        return propagate(self._first(size), size, self._q, success[None], rates).mastery

    def _first(self, n_persons: int) -> StepAnswers:
        end = self._answers.persons.searchsorted(n_persons)
        return StepAnswers(*(part[:end] for part in self._answers))
