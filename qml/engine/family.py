"""A model of the G-DINA family as an EM problem."""

import numpy as np
import scipy

from qml.arrays import Floats
from qml.engine.em import Solution, run_em
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns
from qml.engine.structures import AttributeStructure, Saturated
from qml.profiles import profile_index

# With fewer classes than these, it saves too little to take each shortcut.
_FEWEST_TO_MERGE, _FEWEST_TO_PRUNE = 128, 2048
# A class counts as empty below this many expected response patterns.
_EMPTY = 1e-4
# An empty class is refilled if a full step would multiply its share by this much.
_REGROWTH, _MOST_REFILLS = 1.05, 12


class FamilyModel(LatentModel):
    """An `ItemSet` under an attribute structure, with shortcuts and a check of labels.

    Of many classes, a step weighs only one of each *kind* that the items can tell apart (DINA
    items confound most), and none that has run empty (free proportions soon empty most).
    """

    def __init__(self, patterns: Patterns, items: ItemSet, structure: AttributeStructure) -> None:
        super().__init__(patterns, items, structure)
        n_classes = len(structure.profiles)
        self._least_share, self._has_shortcut = 0.0, False
        if n_classes >= _FEWEST_TO_MERGE:
            self._firsts, self._kinds = items.class_kinds()
            if n_classes >= _FEWEST_TO_PRUNE and isinstance(structure, Saturated):
                self._least_share = _EMPTY / max(len(patterns.codes), n_classes / 10)
            self._has_shortcut = self._least_share > 0 or len(self._firsts) < n_classes
            self._by_kind = items.on_classes(self._firsts)

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        return self._step_by_kind(parameters) if self._has_shortcut else super().step(parameters)

    def log_likelihood(self, solution: Solution) -> float:
        if self._least_share:  # the objective has passed over the empty classes
            return self.expect(solution.parameters).log_likelihood
        return super().log_likelihood(solution)

    def refill(self, solution: Solution, tol: float, max_iter: int) -> Solution:
        """Run EM on, for as long as classes that steps have passed over would grow again."""
        for _ in range(_MOST_REFILLS if self._least_share else 0):
            parameters = solution.parameters.copy()
            shares, counts = self.split(parameters)[1], self.expect(parameters).class_counts[0]
            growing = (shares <= self._least_share) & (counts > _REGROWTH * counts.sum() * shares)
            if not growing.any() or solution.n_steps >= max_iter:
                break
            shares[growing] = 2 * self._least_share + 1 / len(self.patterns.codes) / growing.sum()
            shares /= shares.sum()
            further = run_em(self, parameters, tol, max_iter - solution.n_steps)
            if not further.converged or further.objective <= solution.objective:
                break
            solution = further._replace(
                n_steps=solution.n_steps + further.n_steps, rivals=solution.rivals
            )
        return solution

    def keeps_labels(self, rival: Floats, standard: Floats) -> bool:
        """Whether a solution's attributes are still the Q-matrix's, with no label switching.

        A higher likelihood can be had by putting an attribute to another use. So mastering each
        must help on its items, and each must pair off, by who masters it, with its namesake in
        the solution from the standard start (unless that one has an attribute reversed itself).
        """
        if not self._mastery_helps(rival):
            return False
        if not self._mastery_helps(standard):
            return True
        agreement = self._standard_scores(rival).T @ self._standard_scores(standard)
        rows, partners = scipy.optimize.linear_sum_assignment(agreement, maximize=True)
        return bool((rows == partners).all() and (np.diag(agreement) >= 0).all())

    def _step_by_kind(self, parameters: Floats) -> tuple[Floats, float]:
        probabilities, structural = self.split(parameters)
        shares = self.structure.proportions(structural)
        by_kind = np.bincount(self._kinds, shares)
        held = np.flatnonzero(by_kind > self._least_share)
        items = self._by_kind if len(held) == len(by_kind) else self._by_kind.on_classes(held)
        log_likelihood, counts, kind_counts = self.patterns.expect(
            items.category_probabilities(probabilities), by_kind[None, held]
        )
        per_share = np.zeros(len(by_kind))
        per_share[held] = kind_counts[0] / by_kind[held]
        class_counts = shares * per_share[self._kinds]
        updated = (
            self.measurement.fit(*items.tally(counts, probabilities), probabilities),
            self.structure.maximize(class_counts, structural),
        )
        return np.concatenate(updated), log_likelihood + self.measurement.log_prior(probabilities)

    def _mastery_helps(self, parameters: Floats) -> bool:
        """Compare classes that differ in one attribute alone, as far as both hold persons."""
        items, classes = self.split(parameters)
        profiles, shares = self.structure.profiles, self.structure.proportions(classes)
        indices = np.full(2 ** profiles.shape[1], -1)
        indices[profile_index(profiles)] = np.arange(len(profiles))
        for attribute, needed in zip(
            np.eye(profiles.shape[1], dtype=np.int8), self.measurement.q.T, strict=True
        ):
            totals = items[self.measurement.cells[needed == 1]].sum(axis=0)
            raised = indices[profile_index(profiles | attribute)]
            weights = (raised >= 0) / (1 / shares + 1 / shares[raised])
            if weights @ (totals[raised] - totals) < 0:
                return False
        return True

    def _standard_scores(self, parameters: Floats) -> Floats:
        """Each pattern's marginal mastery, scaled so that cross-products are correlations."""
        mastery, weights = self.mastery(parameters), self.patterns.weights
        mastery = (mastery - weights @ mastery / weights.sum()) * np.sqrt(weights)[:, None]
        return mastery / np.linalg.norm(mastery, axis=0).clip(1e-12)
