"""Tests of DIF by multi-group fits in which some items are *free*, with parameters for each group.

Each step of an item with partial credit is a binary item here, and the item's steps go together.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from qml.arrays import Booleans, Floats, Integers
from qml.data.response_data import ResponseData
from qml.engine.em import Solution, run_em
from qml.engine.groups import MultiGroupModel
from qml.engine.information import Information, ScoreFunction, pseudo_inverse
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import NO_ANSWER, Patterns
from qml.engine.structures import STRUCTURES
from qml.errors import InputError
from qml.groups.item_tests import ItemTests, area_between
from qml.models.posterior import Posterior
from qml.models.profile_posterior import ProfilePosterior
from qml.parallel import side_by_side

_MOST_STEPS = 2000
_MOST_FREE_CLASSES = 256
# Whatever the first fit has left to gain, each item's refit would count as DIF.
_TIGHT, _USUAL, _LOOSE = 2e-5, 1e-4, 1e-3


class SplitFit(NamedTuple):
    """A fit in which a free step stands once for each group, answered by that group alone."""

    problem: MultiGroupModel
    solution: Solution
    columns: Integers
    """Where each step stands for each group (step, group)."""

    def passing(self, steps: Booleans) -> Floats:
        """The probability of passing these steps (step, group, class)."""
        return self.solution.parameters[self.problem.measurement.cells[self.columns[steps]]]

    def wald_statistics(self, compared: Booleans, information: Information) -> Floats:
        """For each step, the test that the groups `compared` (step, group) share its parameters."""
        items = self.problem.measurement
        probabilities, _ = self.problem.split(self.solution.parameters)
        covariance, parts = self._covariance(information), items.derivatives(probabilities)
        estimates = np.concatenate(
            [
                np.linalg.pinv(part.jacobian / model.link_slope(part.probabilities)[:, None])
                @ model.link(part.probabilities)
                for model, part in zip(items.models, parts, strict=True)
            ]
        )
        statistics = np.zeros(len(compared))
        for step in np.flatnonzero(compared.sum(axis=1) > 1):
            spans = [np.r_[parts[column].columns] for column in self.columns[step, compared[step]]]
            contrasts = np.kron(np.diff(np.eye(len(spans)), axis=0), np.eye(len(spans[0])))
            own = np.concatenate(spans)
            gaps, spread = contrasts @ estimates[own], covariance[np.ix_(own, own)]
            statistics[step] = gaps @ np.linalg.solve(contrasts @ spread @ contrasts.T, gaps)
        return statistics

    def _covariance(self, information: Information) -> Floats:
        """Of the items' free parameters, with each group's own structure allowed for."""
        problem, parameters = self.problem, self.solution.parameters
        items, patterns = problem.measurement, problem.patterns
        size = items.n_parameters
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


class RefitTests:
    """Likelihood-ratio tests of each item or, with an `information` matrix, Wald's."""

    def __init__(
        self, posterior: Posterior, data: ResponseData, information: Information | None
    ) -> None:
        fitted = self._fitted = posterior.over_profiles("likelihood ratio")
        self._models, self._information = _step_models(fitted), information
        if data.clusters is not None or data.occasions is not None:
            raise InputError(
                "A likelihood-ratio or Wald test takes the persons as independent. With clusters "
                "or occasions, use the default, method='score'."
            )
        parts, scoring = [*map(data.part, data.group_rows())], fitted.items.scoring
        codes = [scoring.step_codes(scoring.codes(part.scores)) for part in parts]
        self._codes, self._step_items = np.vstack(codes), scoring.step_items
        self._weights = np.concatenate([part.frequencies for part in parts])
        self._groups = np.arange(len(parts)).repeat([len(part) for part in parts])
        self._sizes = np.array([part.size for part in parts])
        self._reached = np.transpose([(own != NO_ANSWER).any(axis=0) for own in codes])
        self._answered = np.transpose([~part.unanswered_items for part in parts])
        df = fitted.items.count_parameters() * (self._reached.sum(axis=1) - 1).clip(0)
        self._found = ItemTests.empty(*self._answered.shape)
        self._found.df[:] = np.bincount(self._step_items, df)
        self._last: SplitFit | None = None
        # Too simple a structure could not follow a difference in ability, and would blame items.
        is_free = fitted.specification.structure == "saturated"
        is_free |= len(fitted.profiles) <= _MOST_FREE_CLASSES
        self._structure = STRUCTURES["saturated" if is_free else "higher_order"](fitted.profiles)

    def __call__(self, free: Booleans) -> ItemTests:
        """With these items `free`. Under Wald's test, an anchor keeps the test that made it one."""
        found, step_items = self._found, self._step_items
        fit = self._last = self._fit(free, _USUAL if self._information else _TIGHT, self._last)
        if self._information:
            tested = np.flatnonzero(free & (found.df > 0)).tolist()
            by_step = fit.wald_statistics(self._reached & free[step_items, None], self._information)
            by_item = np.bincount(step_items, by_step)
            results = [(by_item[item], fit.passing(step_items == item)) for item in tested]
        else:
            tested = np.flatnonzero(found.df).tolist()
            results = side_by_side(partial(self._ratio, fit, free), tested, label="Items")
        shares = self._sizes @ fit.problem.tables(fit.solution.parameters)[1] / self._sizes.sum()
        for item, (statistic, passing) in zip(tested, results, strict=True):
            groups, points = self._answered[item], self._fitted.shares_of_points[item]
            area = area_between(passing[:, groups], points, shares)
            found.statistics[item] = statistic
            found.effects[item], found.success[item, groups] = area
        return found

    def _ratio(self, fit: SplitFit, free: Booleans, item: int) -> tuple[float, Floats]:
        """Twice what freeing the item gains, and its steps' probabilities when it is free."""
        tol = _USUAL if free[item] else _LOOSE
        other = self._fit(free ^ (np.arange(len(free)) == item), tol, fit)
        wide, narrow = (fit, other) if free[item] else (other, fit)
        gain = wide.solution.objective - narrow.solution.objective
        return max(0, 2 * gain), wide.passing(self._step_items == item)

    def _fit(self, free_items: Booleans, tol: float, near: SplitFit | None) -> SplitFit:
        """The fit with these items free, setting out from the fit `near` it or the model's."""
        fitted, n_groups, free = self._fitted, len(self._sizes), free_items[self._step_items]
        copies = np.where(free, n_groups, 1)
        owners = np.arange(len(free)).repeat(copies)
        columns = (copies.cumsum() - copies)[:, None] + np.outer(free, np.arange(n_groups))
        codes = self._codes.take(owners, axis=1)
        for group in range(n_groups):
            codes[np.ix_(self._groups != group, columns[free, group])] = NO_ANSWER
        names = [self._models[step] for step in owners.tolist()]
        items = ItemSet(fitted.items.q[owners], fitted.profiles, names, fitted.items.monotone)
        patterns = Patterns(codes, self._weights, self._groups)
        problem = MultiGroupModel(patterns, items, self._structure, n_groups)
        if near is None:
            source, origins, known = fitted.items, owners, fitted.probabilities
            structural = np.tile(self._structure.start(None), n_groups)
        else:
            source, origins = near.problem.measurement, np.empty(len(owners), int)
            known, structural = near.problem.split(near.solution.parameters)
            origins[columns] = near.columns
        by_step = source.split(known)
        start = np.concatenate([*(by_step[origin] for origin in origins), structural])
        return SplitFit(problem, run_em(problem, start, tol, _MOST_STEPS), columns)


def _step_models(fitted: ProfilePosterior) -> list[str]:
    """The item model of each step, or a refusal if the model is not of the G-DINA family."""
    match fitted.specification.constraints:
        case () if fitted.specification.item_models and not len(fitted.strategies):
            return list(fitted.specification.item_models)
        case ("steps", _, models, _):
            return list(models)
    raise InputError(
        "A likelihood-ratio or Wald test of DIF needs a qml.GDINA. The default, method='score', "
        "serves every model."
    )
