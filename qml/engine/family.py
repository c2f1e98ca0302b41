"""A model of the G-DINA family as an EM problem."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from qml.arrays import Floats, Integers
from qml.engine.item_set import ItemSet
from qml.engine.latent import LatentModel
from qml.engine.patterns import Patterns
from qml.engine.structures import AttributeStructure
from qml.profiles import profile_index

# DINA items often cannot tell most classes apart. With few classes, merging them saves nothing.
_FEWEST_TO_MERGE = 128


class _Merged:
    """A structure, seen by items that tell only *kinds* of classes apart."""

    def __init__(self, structure: AttributeStructure, kinds: Integers) -> None:
        self._structure, self._kinds = structure, kinds
        self.n_parameters = structure.n_parameters
        self.start, self.project = structure.start, structure.project

    def proportions(self, parameters: Floats) -> Floats:
        return np.bincount(self._kinds, self._structure.proportions(parameters))

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        shares = self._structure.proportions(parameters)
        by_class = shares * (counts / np.bincount(self._kinds, shares))[self._kinds]
        return self._structure.maximize(by_class, parameters)


class FamilyModel(LatentModel):
    """An `ItemSet` under an attribute structure. The objective includes the items' prior."""

    measurement: ItemSet
    structure: AttributeStructure

    def __init__(self, patterns: Patterns, items: ItemSet, structure: AttributeStructure) -> None:
        super().__init__(patterns, items, structure)
        self._climbed = LatentModel(patterns, items, structure)
        n_classes = len(structure.profiles)
        if n_classes >= _FEWEST_TO_MERGE:
            merged, kinds = items.merge_classes()
            if merged.cells.shape[1] < n_classes:
                self._climbed = LatentModel(patterns, merged, _Merged(structure, kinds))

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        updated, log_likelihood = self._climbed.step(parameters)
        if self.measurement.imagined is None:
            return updated, log_likelihood
        return updated, log_likelihood + self.measurement.log_prior(self.split(parameters)[0])

    def keeps_meaning(self, rival: Floats, standard: Floats) -> bool:
        """Whether a solution's attributes are still the Q-matrix's, neither reversed nor traded.

        A higher likelihood can be had by putting an attribute to another use. So mastering each
        must help on its items, and each must pair off, by who masters it, with its namesake in
        the solution from the standard start (unless that one has an attribute reversed itself).
        """
        if not self._mastery_helps(rival):
            return False
        if not self._mastery_helps(standard):
            return True
        agreement = self._standard_scores(rival).T @ self._standard_scores(standard)
        rows, partners = linear_sum_assignment(agreement, maximize=True)
        return bool((rows == partners).all() and (np.diag(agreement) >= 0).all())

    def _mastery_helps(self, parameters: Floats) -> bool:
        """Compare classes that differ in one attribute alone, as far as both hold persons."""
        items, classes = self.split(parameters)
        profiles, shares = self.structure.profiles, self.structure.proportions(classes)
        places = np.full(2 ** profiles.shape[1], -1)
        places[profile_index(profiles)] = np.arange(len(profiles))
        for attribute, needed in zip(
            np.eye(profiles.shape[1], dtype=np.int8), self.measurement.q.T, strict=True
        ):
            totals = items[self.measurement.cells[needed == 1]].sum(axis=0)
            raised = places[profile_index(profiles | attribute)]
            weights = (raised >= 0) / (1 / shares + 1 / shares[raised])
            if weights @ (totals[raised] - totals) < 0:
                return False
        return True

    def _standard_scores(self, parameters: Floats) -> Floats:
        """Each pattern's chances of mastery, scaled so that cross-products are correlations."""
        items, classes = self.split(parameters)
        model = self.measurement.factors(items), self.structure.proportions(classes)[None]
        profiles, weights = self.structure.profiles.astype(float), self.patterns.weights
        mastery = np.vstack(
            [block @ profiles for _, block, _ in self.patterns.posterior_blocks(*model)]
        )
        mastery = (mastery - weights @ mastery / weights.sum()) * np.sqrt(weights)[:, None]
        return mastery / np.linalg.norm(mastery, axis=0).clip(1e-12)
