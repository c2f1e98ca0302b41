"""How well every candidate q-vector would serve every item, judged from one fit."""

from functools import cached_property

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.limits import check_limit
from qml.engine.em import Solution, run_em
from qml.engine.family import FamilyModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import (
    NO_ANSWER,
    RIGHT,
    WRONG,
    Patterns,
    binary_codes,
    binary_probabilities,
    class_posterior,
    posterior_blocks,
)
from qml.engine.structures import AttributeStructure
from qml.models.gdina import GDINA
from qml.models.posterior import as_fitted
from qml.profiles import all_profiles, profile_labels, reduced_classes

MAX_EXHAUSTIVE_ATTRIBUTES = 10
"""Indices that take a pass over the persons for each candidate stop at this many attributes."""

# An item with no variance gives no candidate an advantage.
_NO_VARIANCE = 1e-14


class Candidates:
    """The indices of all candidate q-vectors, with the persons' posterior held as it was fitted.

    Each index has the shape (n_items, n_candidates), and is computed when first read.

    Attributes
    ----------
    vectors : array of shape (n_candidates, n_attributes)
    counts : array of shape (n_items, n_codes, n_profiles)
        The E-step's.
    right, total : arrays of shape (n_items, n_profiles)
        The expected numbers of right answers, and of answers.
    """

    def __init__(self, model: GDINA, patterns: Patterns) -> None:
        self.model, self.patterns = model, patterns
        self.vectors = all_profiles(model.profiles_.shape[1])[1:]
        self._factors = binary_probabilities(model.class_item_probabilities_)
        self.counts = counts = patterns.expect(self._factors, model.class_proportions_[None]).counts
        self.right, self.total = counts[:, RIGHT], counts[:, RIGHT] + counts[:, WRONG]
        self._probabilities = (self.right + 1e-10) / (self.total + 2e-10)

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
        place_values = 1 << np.arange(self.vectors.shape[1])
        by_bits = np.zeros((len(self.vectors) + 1, len(self.right) + 1))
        by_bits[self.model.profiles_ @ place_values] = np.column_stack(
            [self._deviations.T, self.model.class_proportions_]
        )
        variances = _variance_by_grouping(by_bits)[self.vectors @ place_values].T + _NO_VARIANCE
        return variances / variances[:, -1:]

    @property
    def log_likelihood_proportion(self) -> Floats:
        """The saturated vector's log-likelihood over the candidate's (Qin & Guo, 2023)."""
        right, _ = self._log_probabilities
        return np.divide(right[:, -1:], right, out=np.ones_like(right), where=right != 0)

    @property
    def r_proportion(self) -> Floats:
        """The candidate's R statistic over the saturated vector's (Qin & Guo, 2023)."""
        right, wrong = self._log_probabilities
        statistic = 2 * (wrong - right)
        saturated = statistic[:, -1:]
        return np.divide(statistic, saturated, out=np.ones_like(statistic), where=saturated != 0)

    @property
    def mcfadden(self) -> Floats:
        """McFadden's pseudo-R²."""
        right, total = self.right.sum(axis=1), self.total.sum(axis=1)
        mean = ((right + 1e-10) / (total + 2e-10)).clip(1e-10, 1 - 1e-10)
        null = right * np.log(mean) + (total - right) * np.log1p(-mean)
        return 1 - self._log_probabilities[0] / null[:, None]

    def pvaf_at(self, q: Integers, items: Integers | slice = slice(None)) -> Floats:
        """Each item's PVAF at its own row of `q`, without the work of all the other candidates."""
        proportions, deviations = self.model.class_proportions_, self._deviations[items]
        variances = [
            np.bincount(groups, row) ** 2 @ (1 / (np.bincount(groups, proportions) + 1e-300))
            for groups, row in zip(
                reduced_classes(q, self.model.profiles_), deviations, strict=True
            )
        ]
        totals = deviations**2 @ (1 / (proportions + 1e-300))
        return (np.array(variances) + _NO_VARIANCE) / (totals + _NO_VARIANCE)

    @cached_property
    def _deviations(self) -> Floats:
        """Each class's probability less the item's mean, times the class's proportion."""
        proportions = self.model.class_proportions_
        return proportions * (self._probabilities - (self._probabilities @ proportions)[:, None])

    @cached_property
    def _log_probabilities(self) -> Floats:
        """The summed log-probability of the answers given, and of the opposite answers."""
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
                expected = pooled(proportions * self._probabilities[item]) / sizes @ posterior.T
                given = np.abs((codes == WRONG) - expected).clip(1e-10, 1 - 1e-10)
                weights = self.patterns.weights[rows] * (codes != NO_ANSWER)
                sums[:, item] += np.log(given) @ weights, np.log(1 - given) @ weights
        return sums


def candidate_features(model: GDINA, X: Table) -> pd.DataFrame:
    """The evidence for every item and candidate q-vector, from one fitted model.

    Parameters
    ----------
    model : GDINA
        Fitted under the Q-matrix in question.
    X : DataFrame or array of shape (n_persons, n_items)

    Returns
    -------
    DataFrame
        Indexed by item and q-vector (such as ``"101"``), with the columns ``pvaf``,
        ``log_likelihood_proportion`` and ``r_proportion``. Each is 1 at the vector of all ones.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.candidate_features(model, test.responses).shape
    (300, 3)
    """
    as_fitted(model).over_profiles("baselines").require_binary(
        "candidate_features", one_strategy=True
    )
    candidates = Candidates(model, Patterns(binary_codes(model.fitted_.match(X).scores)))
    names = ("pvaf", "log_likelihood_proportion", "r_proportion")
    # PVAF comes last, so that too many attributes are refused before any work is done.
    columns = {name: getattr(candidates, name).ravel() for name in reversed(names)}
    index = pd.MultiIndex.from_product(
        [model.q_.items, profile_labels(candidates.vectors)], names=["item", "q_vector"]
    )
    return pd.DataFrame(columns, index, names)


def warm_refit(
    q: Integers,
    patterns: Patterns,
    structure: AttributeStructure,
    start: tuple[Floats, Floats],
    tol: float,
    most_steps: int,
) -> tuple[FamilyModel, Solution]:
    """Saturated G-DINA under `q`, from another fit's expected counts and structural parameters."""
    (counts, structural), items = start, ItemSet(q, structure.profiles, ["gdina"] * len(q))
    parameters = np.concatenate([items.maximize(counts, items.start(None)), structural])
    problem = FamilyModel(patterns, items, structure)
    return problem, run_em(problem, parameters, tol, most_steps)


def check_exhaustive(q: Integers, method: str) -> None:
    """Refuse too many attributes for a method whose work grows as 4^K."""
    what, remedy = f"attributes in the method {method!r}", "The default, 'forest', takes more."
    check_limit(q.shape[1], MAX_EXHAUSTIVE_ATTRIBUTES, what, remedy)


def ideal_responses(vectors: Integers, profiles: Integers) -> Booleans:
    """Whether each profile has all that each q-vector needs (profile, vector)."""
    return (1.0 - profiles) @ vectors.T == 0


def _variance_by_grouping(by_bits: Floats) -> Floats:
    """The variance between groups (q-vector, item), in 3^K steps rather than 4^K.

    `by_bits` holds the items' deviations and then the proportion, for each class. Its rows, like
    those of the result, are in binary order. The groups of each vector are summed from those of
    a vector with one more attribute, which counting through the dropped attributes has just met.
    """
    variances = np.empty((len(by_bits), by_bits.shape[1] - 1))
    latest = {0: by_bits}  # the sums by group, for each number of attributes dropped
    for dropped in range(len(by_bits)):
        depth = dropped.bit_count()
        if dropped:
            lowest_bit = dropped & -dropped
            pairs = latest[depth - 1].reshape(-1, 2, lowest_bit * by_bits.shape[1])
            latest[depth] = (pairs[:, 0] + pairs[:, 1]).reshape(-1, by_bits.shape[1])
        sums = latest[depth]
        variances[~dropped] = (1 / (sums[:, -1] + 1e-300) @ sums**2)[:-1]
    return variances
