"""The stepwise Wald test: Wald-IC (Ma & de la Torre, 2020) and Wald-XPD (Liu & Wu, 2023)."""

from functools import cache, cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc

from qml.arguments import require_choice, require_share
from qml.arrays import Booleans, Floats, Integers
from qml.data.limits import check_limit
from qml.engine.information import (
    MAX_PARAMETERS,
    held_classes,
    item_scores,
    pseudo_inverse,
    sum_within,
)
from qml.parallel import progress
from qml.profiles import all_profiles, profile_index, reduced_classes
from qml.revision.candidates import Candidates
from qml.revision.task import Method, Revision, Task

_RIDGE = 1e-9
_LARGEST_VECTOR = 8
_MOST_CELLS = 2**27


class Wald(Method):
    """Grow each item's q-vector by PVAF, keeping the attributes that a Wald test supports.

    A q-vector stops growing at eight attributes.

    Parameters
    ----------
    information : {"complete", "incomplete"}
        The complete (XPD) information matrix allows for estimating the class proportions.
    cutoff : float
        The search stops at this PVAF.
    level : float
        The significance level of each test.

    References
    ----------
    Ma, W., & de la Torre, J. (2020). An empirical Q-matrix validation method for the sequential
    generalized DINA model. *British Journal of Mathematical and Statistical Psychology*.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.Wald()).fit(test.responses)
    >>> int((reviser.q_matrix_ != test.true_q_matrix).sum().sum())  # of 8 wrong entries
    1
    """

    def __init__(
        self, information: str = "complete", cutoff: float = 0.95, level: float = 0.05
    ) -> None:
        self.information = information
        self.cutoff = cutoff
        self.level = level

    def revise(self, task: Task) -> Revision:
        require_choice("information", self.information, ("complete", "incomplete"))
        require_share("cutoff", self.cutoff)
        require_share("level", self.level)
        _check_size(task, self.information)
        tests = _Tests(task.candidates(), self.information)
        rows = progress(zip(task.q, task.locked, strict=True), "Items", len(task.q))
        return Revision(
            np.array([self._search(tests, item, *row) for item, row in enumerate(rows)])
        )

    def _search(self, tests: "_Tests", item: int, expert: Integers, locked: Booleans) -> Integers:
        def pvaf(vector: Integers) -> Floats:
            return tests.candidates.pvaf[item, profile_index(vector) - 1]

        singles = np.eye(len(expert), dtype=np.int8)
        vector = expert * locked
        if not vector.any():
            vector = singles[np.where(locked, -1, pvaf(singles)).argmax()]
        for _ in range(len(expert) - 1):
            if pvaf(vector) >= self.cutoff or vector.sum() >= _LARGEST_VECTOR:
                break
            # The first significant one in order of PVAF is the best significant one.
            free = np.flatnonzero((vector == 0) & ~locked)
            for added in free[np.argsort(-pvaf(vector + singles[free]), kind="stable")]:
                p_values = tests.p_values(item, vector + singles[added])
                if p_values[added] < self.level:
                    vector = (vector + singles[added]) * (locked | (p_values <= self.level))
                    break
            else:
                break
        return vector


def _check_size(task: Task, information: str) -> None:
    """Refuse before the fit, since every pattern's posterior and scores are held at once."""
    n_classes = 2 ** task.q.shape[1]
    size = int((2 ** task.q.sum(axis=1)).sum()) + (information == "complete") * (n_classes - 1)
    remedy = "The method 'wald-ic' counts only those of the items, and 'forest' has no such limit."
    check_limit(size, MAX_PARAMETERS, "parameters in a Wald test", remedy)
    check_limit(
        len(task.patterns.codes) * (size + n_classes),
        _MOST_CELLS,
        "cells (response patterns × parameters and profiles) in a Wald test",
        "Revise from a sample of the persons, or use another method.",
    )


class _Tests:
    """Wald tests of one item under another q-vector, with the rest of the fit left as it is."""

    def __init__(self, candidates: Candidates, information: str) -> None:
        self.candidates = candidates
        fitted = candidates.model.fitted_.over_profiles("baselines")
        self._scores = fitted.score_function(information)  # type: ignore[arg-type]
        self._roots = np.sqrt(candidates.patterns.weights)[:, None]
        self._held, self._posterior = held_classes(candidates.posterior)

    def p_values(self, item: int, vector: Integers) -> Floats:
        """For each attribute in `vector`, the p-value of its making no difference to the item."""
        candidates, size = self.candidates, int(vector.sum())
        groups = reduced_classes(vector[None], candidates.model.profiles_[self._held])[0]
        right, total = (
            np.bincount(groups, row[item, self._held], 2**size)
            for row in (candidates.right, candidates.total)
        )
        probabilities = ((right + 1e-10) / (total + 2e-10)).clip(1e-10, 1 - 1e-10)
        membership = sum_within(self._posterior, groups, 2**size)
        scores = (
            item_scores(candidates.patterns.codes[:, item], membership, probabilities) * self._roots
        )
        covariance = pseudo_inverse(scores.T @ scores - self._explained_by_others(item, scores))
        p_values = np.ones(len(vector))
        for attribute, contrast in zip(np.flatnonzero(vector), _contrasts(size), strict=True):
            difference = contrast @ probabilities
            precision = pseudo_inverse(contrast @ covariance @ contrast.T)
            p_values[attribute] = chdtrc(len(contrast), difference @ precision @ difference)
        return p_values

    @cached_property
    def _fitted(self) -> tuple[Floats, Floats]:
        """All scores at unit length, so that one ridge suits them all, and what whitens them."""
        scores = self._scores.of_rows(self.candidates.patterns.codes, self.candidates.posterior)
        scores *= self._roots
        scores /= np.sqrt(np.einsum("ij,ij->j", scores, scores)) + 1e-100
        identity = np.eye(scores.shape[1])
        root = np.linalg.cholesky(scores.T @ scores + _RIDGE * identity)
        return scores, solve_triangular(root, identity, lower=True, check_finite=False)

    def _explained_by_others(self, item: int, scores: Floats) -> Floats:
        """The part of an item's information that goes into estimating the other parameters."""
        (fitted, whitening), own = self._fitted, self._scores.columns[item]
        shared = fitted.T @ scores
        shared[own] = 0
        # To project the item's own parameters out spares a factorisation for every item.
        whitened, basis = whitening @ shared, np.linalg.qr(whitening[:, own])[0]
        whitened -= basis @ (basis.T @ whitened)
        return whitened.T @ whitened


@cache
def _contrasts(size: int) -> list[Floats]:
    """For each attribute, the differences between reduced classes that differ in it alone."""
    classes, identity = all_profiles(size), np.eye(2**size)
    return [
        identity[profile_index(classes[column == 0] + unit)] - identity[column == 0]
        for column, unit in zip(classes.T, np.eye(size, dtype=int), strict=True)
    ]
