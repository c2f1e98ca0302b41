"""How well Q-matrices close to a fitted one would fit, each by EM that sets out from that fit."""

from functools import cached_property

import numpy as np
from scipy.special import xlogy

from qml.arrays import Floats, Integers
from qml.engine.em import Solution, run_em
from qml.engine.family import FamilyModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import (
    RIGHT,
    WRONG,
    Patterns,
    binary_codes,
    binary_probabilities,
    posterior_blocks,
)
from qml.engine.structures import STRUCTURES
from qml.models.base import DiagnosisModel
from qml.models.q_layouts import q_rows
from qml.profiles import reduced_classes
from qml.revision.prepared import PreparedTest

# With many attributes, a fit leaves nearly every class empty, and a refit can pass over those.
_MOST_CLASSES = 1024
# EM never leaves a bound that it starts on, and one surprise at a bound would outweigh all other
# held-out answers. So probabilities are drawn this far towards the middle.
_SHRINKAGE = 0.01
# From so near, a refit that needs more steps is only crawling along a level ridge.
_MOST_STEPS, _MOST_FOLD_STEPS = 150, 30
_N_FOLDS, _MOST_FOLDED_PERSONS = 3, 6000
# With the posterior held, the effect of an entry is seldom misjudged by more than this factor.
_LEEWAY = 3


class Refits:
    """Saturated G-DINA fits to a test under other Q-matrices than that of `model`.

    A fresh start might end on another local optimum, which would drown the effect of one entry.
    Q-matrices are given in the user's order.
    """

    def __init__(self, test: PreparedTest, model: DiagnosisModel) -> None:
        kept = np.sort(np.argsort(-model.class_proportions_, kind="stable")[:_MOST_CLASSES])
        self._test, self._model = test, model
        self._structure = STRUCTURES["saturated"](model.profiles_[np.ix_(kept, test.attributes)])
        self._proportions = _shrink(model.class_proportions_[kept], 1 / len(kept))
        success = _passing(model)[np.ix_(test.items, kept)]
        self._probabilities = binary_probabilities(_shrink(success, 0.5))
        self._counts = self._expected_counts(test.task.patterns)
        self._penalty = np.log(len(test.task.scores))

    def bic(self, q: Integers) -> float:
        """BIC under `q`, less the penalty for class proportions, which every Q-matrix shares."""
        problem, solution = self._fit(q, self._test.task.patterns, self._counts, _MOST_STEPS)
        return float(problem.measurement.edges[-1] * self._penalty - 2 * solution.objective)

    def held_out(self, q: Integers) -> Floats:
        """Each person's log-likelihood under a fit of `q` to the persons of the other folds."""
        found = []
        for unseen, patterns, counts in self._folds:
            problem, solution = self._fit(q, patterns, counts, _MOST_FOLD_STEPS)
            success, proportions = problem.split(solution.parameters)
            probabilities = problem.measurement.category_probabilities(_shrink(success, 0.5))
            priors = _shrink(proportions, 1 / len(proportions))[None]
            found += [logs for _, _, logs in posterior_blocks(unseen, probabilities, priors)]
        return np.concatenate(found)

    def hoped_bic_changes(self) -> Floats:
        """For each entry, a hopeful guess at what flipping it would do to BIC, from one M-step."""
        q = self._test.arrange(q_rows(self._model))
        fit, size = self._expected_log_likelihood(q), 2.0 ** q.sum(axis=1)
        changes = np.empty(q.shape)
        for attribute, flip in enumerate(np.eye(q.shape[1], dtype=q.dtype)):
            gain, adds = self._expected_log_likelihood(q ^ flip) - fit, q[:, attribute] == 0
            hoped = np.where(adds, _LEEWAY, 1 / _LEEWAY) * gain
            changes[:, attribute] = np.where(adds, size, -size / 2) * self._penalty - 2 * hoped
        return self._test.restore(changes)

    @cached_property
    def _folds(self) -> list[tuple[Integers, Patterns, Floats]]:
        task, folds = self._test.task, []
        persons = np.random.default_rng(task.seed).permutation(len(task.scores))
        codes = binary_codes(task.scores[persons[:_MOST_FOLDED_PERSONS]])
        for fold in range(min(_N_FOLDS, len(codes))):
            unseen = np.arange(len(codes)) % _N_FOLDS == fold
            patterns = Patterns(codes[~unseen])
            folds.append((codes[unseen], patterns, self._expected_counts(patterns)))
        return folds

    def _expected_counts(self, patterns: Patterns) -> Floats:
        return patterns.expect(self._probabilities, self._proportions[None]).counts

    def _expected_log_likelihood(self, q: Integers) -> Floats:
        """Of each item at its best under `q`, with the persons' posterior held."""
        totals = np.empty(len(q))
        for item, groups in enumerate(reduced_classes(q, self._structure.profiles)):
            counts = np.array(
                [np.bincount(groups, self._counts[item, at]) for at in (WRONG, RIGHT)]
            )
            totals[item] = xlogy(counts, counts / (counts.sum(axis=0) + 1e-12)).sum()
        return totals

    def _fit(
        self, q: Integers, patterns: Patterns, counts: Floats, most_steps: int
    ) -> tuple[FamilyModel, Solution]:
        q = self._test.arrange(q)
        items = ItemSet(q, self._structure.profiles, ["gdina"] * len(q))
        start = np.concatenate([items.maximize(counts, items.start(None)), self._proportions])
        problem = FamilyModel(patterns, items, self._structure)
        return problem, run_em(problem, start, self._model.tol, most_steps)


def _passing(model: DiagnosisModel) -> Floats:
    """The probability of passing each step (step, profile)."""
    fitted = model.fitted_
    if fitted.max_score == 1:
        return fitted.expected_shares
    return fitted.items.cell_probabilities(fitted.probabilities)[fitted.items.cells]


def total_gain(gains: Floats) -> tuple[float, float]:
    """The sum of the persons' gains in held-out log-likelihood, and its standard error."""
    return float(gains.sum()), float(gains.std() * np.sqrt(len(gains)))


def _shrink(values: Floats, middle: float) -> Floats:
    return values + _SHRINKAGE * (middle - values)
