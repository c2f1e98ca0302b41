"""How well Q-matrices close to a fitted one would fit, each by EM that sets out from that fit."""

from copy import copy

import numpy as np
from scipy.special import xlogy

from qml.arrays import Floats, Integers
from qml.engine.bounds import within_bounds
from qml.engine.em import Solution
from qml.engine.family import FamilyModel
from qml.engine.information import sum_within
from qml.engine.patterns import (
    RIGHT,
    WRONG,
    Patterns,
    binary_codes,
    binary_probabilities,
    class_posterior,
    posterior_blocks,
)
from qml.engine.structures import STRUCTURES
from qml.models.base import DiagnosisModel
from qml.models.q_layouts import q_rows
from qml.profiles import reduced_classes
from qml.revision.candidates import warm_refit
from qml.revision.folds import N_FOLDS, Gain, deal_persons
from qml.revision.prepared import PreparedTest

# With many attributes, a fit leaves nearly every class empty, and a refit can pass over those.
_FEWEST_CLASSES, _MOST_CLASSES, _EMPTY = 256, 1024, 0.01  # the last in persons
# EM never leaves a bound that it starts on, and one surprise at a bound would outweigh all other
# held-out answers. So probabilities are drawn this far towards the middle.
_SHRINKAGE = 0.01
# A refit starts near its maximum. If it needs more steps, its likelihood has stopped rising.
_MOST_STEPS, _MOST_FOLD_STEPS = 150, 30
_MOST_FOLDED_PERSONS = 6000
# One M-step seldom misjudges what an entry does to the likelihood by more than this factor.
_LEEWAY = 3
_LONG_TEST = 200  # items

Trial = tuple[int, tuple[int, ...]]
"""An item, and a row to try for it."""


class Refits:
    """Saturated G-DINA fits to a test under other Q-matrices than that of `model`.

    A fresh start might end on another local optimum, which would drown the effect of one entry.
    Q-matrices are given in the user's order. `units` has the cluster of each person in `held_out`.
    """

    def __init__(self, test: PreparedTest, model: DiagnosisModel) -> None:
        n_held = np.count_nonzero(model.class_proportions_ * model.n_persons_ > _EMPTY)
        n_kept = min(max(n_held, _FEWEST_CLASSES), _MOST_CLASSES)
        kept = np.sort(np.argsort(-model.class_proportions_, kind="stable")[:n_kept])
        self._test, self._model = test, model
        self._structure = STRUCTURES["saturated"](model.profiles_[np.ix_(kept, test.attributes)])
        self._proportions = _shrink(model.class_proportions_[kept], 1 / len(kept))
        success = _passing(model)[np.ix_(test.items, kept)]
        self._probabilities = binary_probabilities(_shrink(success, 0.5))
        self._counts = self._expected_counts(test.task.patterns)
        self._penalty = np.log(len(test.task.scores))
        persons, units = deal_persons(test, _MOST_FOLDED_PERSONS)
        self._folds = self._make_folds(binary_codes(test.task.scores[persons]), units % N_FOLDS)
        self.units = units[np.argsort(units % N_FOLDS, kind="stable")]

    def trial(self, item: int, row: Integers) -> Trial:
        """Most comparisons share the fit under the model's own Q-matrix."""
        own = q_rows(self._model)
        return (0, tuple(own[0])) if (row == own[item]).all() else (item, tuple(row))

    def judge(self, trial: Trial) -> tuple[float, Floats]:
        """`bic` and `held_out`, to set beside those of another row for the same item."""
        (item, row), q = trial, q_rows(self._model).copy()
        q[item] = row
        return self._judge(item, q) if q.any(axis=0).all() else (np.nan, self.units * np.nan)

    def bic(self, q: Integers) -> float:
        """BIC under `q`, less the penalty for class proportions, which every Q-matrix shares."""
        problem, solution = self._fit(q, self._test.task.patterns, self._counts, _MOST_STEPS)
        return float(problem.measurement.edges[-1] * self._penalty - 2 * solution.objective)

    def held_out(self, q: Integers) -> Floats:
        """Each person's log-likelihood under a fit of `q` to the persons of the other folds."""
        found = []
        for unseen, patterns, counts in self._folds:
            blocks = posterior_blocks(unseen, *self._fold_tables(q, patterns, counts))
            found += [logs for _, _, logs in blocks]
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

    def _judge(self, item: int, q: Integers) -> tuple[float, Floats]:
        return self.bic(q), self.held_out(q)

    def _make_folds(
        self, codes: Integers, dealt: Integers
    ) -> list[tuple[Integers, Patterns, Floats]]:
        folds = []
        for unseen in dealt == np.unique(dealt)[:, None]:
            patterns = Patterns(codes[~unseen])
            folds.append((codes[unseen], patterns, self._expected_counts(patterns)))
        return folds

    def _fold_tables(
        self, q: Integers, patterns: Patterns, counts: Floats
    ) -> tuple[Floats, Floats]:
        """The category probabilities and the priors that a fit to one fold gives."""
        problem, solution = self._fit(q, patterns, counts, _MOST_FOLD_STEPS)
        success, proportions = problem.split(solution.parameters)
        probabilities = problem.measurement.category_probabilities(_shrink(success, 0.5))
        return probabilities, _shrink(proportions, 1 / len(proportions))[None]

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
        start, settings = (counts, self._proportions), (self._model.tol, most_steps)
        return warm_refit(self._test.arrange(q), copy(patterns), self._structure, start, *settings)


class ItemRefits(Refits):
    """For a long test, where one entry moves no other item: only its own item is fitted again."""

    def __init__(self, test: PreparedTest, model: DiagnosisModel) -> None:
        super().__init__(test, model)
        q = q_rows(model)
        whole = test.task.patterns.codes[:0], test.task.patterns, self._counts
        self._samples = []
        for unseen, patterns, counts in (whole, *self._folds):
            probabilities, priors = self._fold_tables(q, patterns, counts)
            codes = np.vstack([patterns.codes, unseen])
            posterior = class_posterior(codes, probabilities, priors[0])
            self._samples.append((codes, patterns.weights, probabilities, posterior))

    def trial(self, item: int, row: Integers) -> Trial:
        return item, tuple(row)

    def _judge(self, item: int, q: Integers) -> tuple[float, Floats]:
        own = np.zeros(q.shape, bool)
        own[item] = True
        indices, rows = np.flatnonzero(self._test.arrange(own)[:, 0]), self._test.arrange(q)
        steps = [self._judge_step(step, rows[step]) for step in indices.tolist()]
        return sum(bic for bic, _ in steps), sum(
            (logs for _, logs in steps), np.zeros(len(self.units))
        )

    def _judge_step(self, step: int, row: Integers) -> tuple[float, Floats]:
        groups, size = reduced_classes(row[None], self._structure.profiles)[0], 2 ** int(row.sum())
        fits, held_out = [], []
        for codes, weights, probabilities, posterior in self._samples:
            answers, n_seen = codes[:, step], len(weights)
            others = sum_within(posterior / probabilities[step, answers], groups, size)
            success = _fit_item(answers[:n_seen], weights, others[:n_seen])
            tables = binary_probabilities(np.array([success, _shrink(success, 0.5)]))
            seen, unseen = np.log((tables[:, answers] * others).sum(axis=2))
            fits.append(weights @ seen[:n_seen])
            held_out.append(unseen[n_seen:])
        return size * self._penalty - 2 * fits[0], np.concatenate(held_out)


def refits_of(test: PreparedTest, model: DiagnosisModel) -> Refits:
    """The kind that suits the length of the test."""
    return (Refits if len(test.items) <= _LONG_TEST else ItemRefits)(test, model)


def _fit_item(codes: Integers, weights: Floats, others: Floats) -> Floats:
    """One item's probabilities by EM, given what the `others` say (pattern, reduced class)."""
    success, given = np.full((1, others.shape[1]), 0.5), weights * (codes == [[WRONG], [RIGHT]])
    for _ in range(_MOST_FOLD_STEPS):
        joint = others * binary_probabilities(success)[0, codes]
        wrong, right = given / joint.sum(axis=1) @ joint
        before, success = success, within_bounds((right + 1e-9) / (wrong + right + 2e-9))[None]
        if np.abs(success - before).max() < 1e-3:
            break
    return success[0]


def _passing(model: DiagnosisModel) -> Floats:
    """The probability of passing each step (step, profile)."""
    fitted = model.fitted_
    if fitted.max_score == 1:
        return fitted.expected_shares
    return fitted.items.cell_probabilities(fitted.probabilities)[fitted.items.cells]


def total_gain(gains: Floats) -> Gain:
    """Of persons who were sampled one by one."""
    return Gain.of(gains, np.arange(len(gains)))


def _shrink(values: Floats, middle: float) -> Floats:
    return values + _SHRINKAGE * (middle - values)
