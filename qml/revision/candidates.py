"""How well every candidate q-vector would serve every item, judged from one fit."""

from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from qml.arrays import Floats, Integers, Table
from qml.data.limits import check_limit
from qml.data.responses import align_responses
from qml.engine.patterns import (
    GAP,
    RIGHT,
    WRONG,
    Patterns,
    binary_codes,
    binary_factors,
    class_posterior,
    posterior_blocks,
)
from qml.models.gdina import GDINA
from qml.profiles import all_profiles, profile_index, profile_labels, reduced_classes

MAX_EXHAUSTIVE_ATTRIBUTES = 10
"""Indices that take a pass over the persons for each candidate stop at this many attributes."""

_BLOCK_CELLS = 2**22


class Candidates:
    """The indices of all candidate q-vectors, with the persons' posterior held as it was fitted.

    Each index has the shape (n_items, n_candidates), and is computed when first read.

    Attributes
    ----------
    vectors : array of shape (n_candidates, n_attributes)
    right, total : arrays of shape (n_items, n_profiles)
        The expected numbers of right answers, and of answers.
    """

    def __init__(self, model: GDINA, patterns: Patterns) -> None:
        self.model, self.patterns = model, patterns
        self.vectors = all_profiles(model.profiles_.shape[1])[1:]
        self._factors = binary_factors(model.class_item_probabilities_)
        counts = patterns.expect(self._factors, model.class_proportions_[None]).counts
        self.right, self.total = counts[:, RIGHT], counts[:, RIGHT] + counts[:, WRONG]
        self._chances = (self.right + 1e-10) / (self.total + 2e-10)

    @cached_property
    def posterior(self) -> Floats:
        """Of shape (n_patterns, n_profiles)."""
        return class_posterior(self.patterns.codes, self._factors, self.model.class_proportions_)

    @cached_property
    def mastery(self) -> Floats:
        """Of shape (n_patterns, n_attributes)."""
        priors = self.model.class_proportions_[None]
        blocks = posterior_blocks(self.patterns.codes, self._factors, priors)
        return np.concatenate([block @ self.model.profiles_ for _, block, _ in blocks])

    @cached_property
    def pvaf(self) -> Floats:
        """The proportion of variance accounted for (de la Torre & Chiu, 2016)."""
        proportions, n_attributes = self.model.class_proportions_, self.vectors.shape[1]
        deviations = proportions * (self._chances - (self._chances @ proportions)[:, None])
        place_values = 1 << np.arange(n_attributes)
        places = self.model.profiles_ @ place_values
        group_sizes = _sum_every_grouping(proportions[None], places, n_attributes) + 1e-300
        step = max(1, _BLOCK_CELLS // 3**n_attributes)
        variances = np.concatenate(
            [
                _add_up_groups(_sum_every_grouping(block, places, n_attributes) ** 2 / group_sizes)
                for block in np.split(deviations, range(step, len(deviations), step))
            ]
        )[:, self.vectors @ place_values]
        # An item with no variance gives no candidate an advantage.
        return (variances + 1e-14) / (variances[:, -1:] + 1e-14)

    @property
    def log_likelihood_proportion(self) -> Floats:
        """The saturated vector's log-likelihood over the candidate's (Qin & Guo, 2023)."""
        right, _ = self._log_chances
        return right[:, -1:] / right

    @property
    def r_proportion(self) -> Floats:
        """The candidate's R statistic over the saturated vector's (Qin & Guo, 2023)."""
        right, wrong = self._log_chances
        statistic = 2 * (wrong - right)
        saturated = statistic[:, -1:]
        return np.divide(statistic, saturated, out=np.ones_like(statistic), where=saturated != 0)

    @property
    def mcfadden(self) -> Floats:
        """McFadden's pseudo-R²."""
        right, total = self.right.sum(axis=1), self.total.sum(axis=1)
        mean = (right / total).clip(1e-10, 1 - 1e-10)
        null = right * np.log(mean) + (total - right) * np.log1p(-mean)
        return 1 - self._log_chances[0] / null[:, None]

    def at(self, index: Floats, q: Integers) -> Floats:
        """Each item's value of an index at its own row of `q`."""
        return index[np.arange(len(q)), profile_index(q) - 1]

    @cached_property
    def _log_chances(self) -> Floats:
        """The summed log-chance of the answers given, and of the opposite answers."""
        check_limit(
            self.vectors.shape[1],
            MAX_EXHAUSTIVE_ATTRIBUTES,
            "attributes for the likelihood and R indices of every candidate",
            "PVAF and the method 'forest' have no such limit.",
        )
        proportions = self.model.class_proportions_
        groups = reduced_classes(self.vectors, self.model.profiles_)
        groups += groups.shape[1] * np.arange(len(groups))[:, None]

        def pooled(by_class: Floats) -> Floats:
            return np.bincount(groups.ravel(), np.tile(by_class, len(groups)))[groups]

        sums = np.zeros((2, len(self.right), len(self.vectors)))
        sizes, priors = pooled(proportions), proportions[None]
        for rows, posterior, _ in posterior_blocks(self.patterns.codes, self._factors, priors):
            for item, codes in enumerate(self.patterns.codes[rows].T):
                expected = pooled(proportions * self._chances[item]) / sizes @ posterior.T
                given = np.abs((codes == WRONG) - expected).clip(1e-10, 1 - 1e-10)
                weights = self.patterns.weights[rows] * (codes != GAP)
                sums[:, item] += np.log(given) @ weights, np.log(1 - given) @ weights
        return sums


def candidate_features(model: GDINA, X: Table) -> pd.DataFrame:
    """The evidence for every item and candidate q-vector, from one fitted model.

    Returns
    -------
    DataFrame
        Indexed by item and q-vector (such as ``"101"``), with the columns ``pvaf``,
        ``log_likelihood_proportion`` and ``r_proportion``. Each is 1 at the vector of all ones.
    """
    check_is_fitted(model)
    candidates = Candidates(model, Patterns(binary_codes(align_responses(X, model.q_).scores)))
    names = ("pvaf", "log_likelihood_proportion", "r_proportion")
    columns = {name: getattr(candidates, name).ravel() for name in reversed(names)}
    index = pd.MultiIndex.from_product(
        [model.q_.items, profile_labels(candidates.vectors)], names=["item", "q_vector"]
    )
    return pd.DataFrame(columns, index, names)


def _sum_every_grouping(by_class: Floats, places: Integers, n_attributes: int) -> Floats:
    """Sums over the groups of every candidate, in 3^K steps rather than 4^K.

    Each attribute becomes an axis of three: without it, with it, and either way.
    """
    sums = np.zeros((len(by_class), 2**n_attributes))
    sums[:, places] = by_class
    sums = sums.reshape(-1, *[2] * n_attributes)
    for axis in range(n_attributes, 0, -1):
        sums = np.concatenate([sums, sums.sum(axis=axis, keepdims=True)], axis=axis)
    return sums


def _add_up_groups(by_group: Floats) -> Floats:
    """Totals by candidate, in binary order, of values laid out as `_sum_every_grouping` does."""
    for axis in range(1, by_group.ndim):
        without, with_it, either = np.split(by_group, 3, axis=axis)
        by_group = np.concatenate([either, without + with_it], axis=axis)
    return by_group.reshape(len(by_group), -1)
