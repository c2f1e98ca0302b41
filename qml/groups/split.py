"""Multi-group fits in which some items are *free*: they have parameters for each group."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from qml.arrays import Booleans, Floats, Integers
from qml.data.response_data import ResponseData
from qml.engine.em import Solution, run_em
from qml.engine.groups import MultiGroupModel
from qml.engine.information import Information, ScoreFunction, pseudo_inverse
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import NO_ANSWER, Patterns, binary_codes
from qml.engine.structures import STRUCTURES
from qml.models.profile_posterior import ProfilePosterior

_MOST_STEPS = 2000
_MOST_FREE_CLASSES = 256


class SplitFit(NamedTuple):
    """A fit in which a free item stands once for each group, answered by that group alone."""

    problem: MultiGroupModel
    solution: Solution
    columns: Integers
    """Where each item stands for each group (item, group)."""

    def success(self, item: int) -> Floats:
        """The probability of a right answer (group, class)."""
        return self.solution.parameters[self.problem.measurement.cells[self.columns[item]]]

    def wald_statistics(self, compared: Booleans, information: Information) -> Floats:
        """For each item, the test that the groups `compared` (item, group) share its parameters."""
        items, (probabilities, _) = (
            self.problem.measurement,
            self.problem.split(self.solution.parameters),
        )
        covariance, parts = self._covariance(information), items.derivatives(probabilities)
        estimates = np.concatenate(
            [
                np.linalg.pinv(part.jacobian / model.link_slope(part.probabilities)[:, None])
                @ model.link(part.probabilities)
                for model, part in zip(items.models, parts, strict=True)
            ]
        )
        statistics = np.full(len(compared), np.nan)
        for item in np.flatnonzero(compared.sum(axis=1) > 1):
            spans = [np.r_[parts[column].columns] for column in self.columns[item, compared[item]]]
            contrasts = np.kron(np.diff(np.eye(len(spans)), axis=0), np.eye(len(spans[0])))
            own = np.concatenate(spans)
            gaps, spread = contrasts @ estimates[own], covariance[np.ix_(own, own)]
            statistics[item] = gaps @ np.linalg.solve(contrasts @ spread @ contrasts.T, gaps)
        return statistics

    def _covariance(self, information: Information) -> Floats:
        """Of the items' free parameters, with each group's own structure allowed for."""
        problem, parameters = self.problem, self.solution.parameters
        items, patterns, size = (
            problem.measurement,
            problem.patterns,
            problem.measurement.n_parameters,
        )
        # A parameter that nobody informs gets a huge variance, so that it adds nothing to a test.
        total = 1e-4 * np.eye(size)
        for group, structural in enumerate(problem.by_group(parameters)):
            rows, given = patterns.groups == group, (problem.structure, structural, information)
            scores = ScoreFunction(items, problem.split(parameters)[0], *given)
            own = Patterns(patterns.codes[rows], patterns.weights[rows])
            matrix = block_diag(*scores.cross_products(own))
            total += matrix[:size, :size]
            if len(cross := matrix[size:, :size]):
                total -= cross.T @ pseudo_inverse(matrix[size:, size:]) @ cross
        return np.linalg.inv(total)


class SplitFits:
    """Fits to the same groups, with any items free.

    Attributes
    ----------
    answered : bool array of shape (n_items, n_groups)
    sizes : array of shape (n_groups,)
    """

    def __init__(self, fitted: ProfilePosterior, parts: list[ResponseData]) -> None:
        self._fitted = fitted
        self._codes = binary_codes(np.vstack([part.scores for part in parts]))
        self._weights = np.concatenate([part.frequencies for part in parts])
        self._groups = np.arange(len(parts)).repeat([len(part) for part in parts])
        self.answered = np.transpose([~part.unanswered_items for part in parts])
        self.sizes = np.array([part.size for part in parts])
        # Too simple a structure could not follow a difference in ability, and would blame items.
        is_free = fitted.specification.structure == "saturated"
        is_free |= len(fitted.profiles) <= _MOST_FREE_CLASSES
        self._structure = STRUCTURES["saturated" if is_free else "higher_order"](fitted.profiles)

    def fit(self, free: Booleans, tol: float, near: SplitFit | None = None) -> SplitFit:
        """The fit with these items `free`, setting out from the fit `near` it or the model's."""
        fitted, n_groups = self._fitted, len(self.sizes)
        copies = np.where(free, n_groups, 1)
        owners = np.arange(len(free)).repeat(copies)
        columns = (copies.cumsum() - copies)[:, None] + np.outer(free, np.arange(n_groups))
        codes = self._codes.take(owners, axis=1)
        for group in range(n_groups):
            codes[np.ix_(self._groups != group, columns[free, group])] = NO_ANSWER
        names = [fitted.specification.item_models[item] for item in owners.tolist()]
        items = ItemSet(fitted.q.entries[owners], fitted.profiles, names, fitted.items.monotone)
        patterns = Patterns(codes, self._weights, self._groups)
        problem = MultiGroupModel(patterns, items, self._structure, n_groups)
        if near is None:
            source, places, known = fitted.items, owners, fitted.probabilities
            structural = np.tile(self._structure.start(None), n_groups)
        else:
            source, places = near.problem.measurement, np.empty(len(owners), int)
            known, structural = near.problem.split(near.solution.parameters)
            places[columns] = near.columns
        by_item = source.split(known)
        start = np.concatenate([*(by_item[place] for place in places), structural])
        return SplitFit(problem, run_em(problem, start, tol, _MOST_STEPS), columns)
