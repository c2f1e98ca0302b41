"""How well Q-matrices close to a fitted one would fit, each by EM that sets out from that fit."""

from copy import copy

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from qml.arrays import MISSING, Floats, Integers
from qml.engine.bounds import within_bounds
from qml.engine.em import Solution
from qml.engine.family import FamilyModel
from qml.engine.patterns import (
    NO_ANSWER,
    RIGHT,
    WRONG,
    Patterns,
    binary_codes,
    binary_probabilities,
    posterior_blocks,
)
from qml.engine.structures import STRUCTURES
from qml.profiles import reduced_classes
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES, warm_refit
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
# Beyond so many items, or answers × profiles, whole fits for each entry would take minutes.
_LONG_TEST, _MOST_WORK = 200, 5_000_000

Trial = tuple[int, tuple[int, ...]]
"""An item, and a row to try for it."""


class Refits:
    """Saturated G-DINA fits to a test under Q-matrices that are close to `q`.

    A fresh start might end on another local optimum, which would drown the effect of one entry.
    Q-matrices are given in the user's order. `units` has the cluster of each person in `held_out`.
    """

    def __init__(self, test: PreparedTest, q: Integers) -> None:
        # With many attributes another fit takes seconds, so the refits set out from the expert's.
        is_wide = q.shape[1] > MAX_EXHAUSTIVE_ATTRIBUTES
        model = test.task.candidates(None if is_wide else test.arrange(q)).model
        n_held = np.count_nonzero(model.class_proportions_ * model.n_persons_ > _EMPTY)
        n_kept = min(max(n_held, _FEWEST_CLASSES), _MOST_CLASSES)
        kept = np.sort(np.argsort(-model.class_proportions_, kind="stable")[:n_kept])
        self._test, self._q, self._tol = test, q, model.tol
        self._structure = STRUCTURES["saturated"](model.profiles_[kept])
        self._proportions = _shrink(model.class_proportions_[kept], 1 / len(kept))
        success = model.class_item_probabilities_[:, kept]
        self._probabilities = binary_probabilities(_shrink(success, 0.5))
        self._counts = self._expected_counts(test.task.patterns)
        self._penalty = np.log(len(test.task.scores))
        persons, units = deal_persons(test, _MOST_FOLDED_PERSONS)
        self._folds = self._make_folds(binary_codes(test.task.scores[persons]), units % N_FOLDS)
        self.units = units[np.argsort(units % N_FOLDS, kind="stable")]

    def trial(self, item: int, row: Integers) -> Trial:
        """Most comparisons share the fit under `q` itself."""
        return (0, tuple(self._q[0])) if (row == self._q[item]).all() else (item, tuple(row))

    def judge(self, trial: Trial) -> tuple[float, Floats]:
        """`bic` and `held_out`, to set beside those of another row for the same item."""
        (item, row), q = trial, self._q.copy()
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
        """A hopeful guess at what setting each entry to 1 would do to BIC, from one M-step."""
        q = self._test.arrange(self._q)
        fit, penalty = self._expected_log_likelihood(q), 2.0 ** q.sum(axis=1) * self._penalty
        additions = np.eye(q.shape[1], dtype=q.dtype)
        gains = [self._expected_log_likelihood(q | added) - fit for added in additions]
        return self._test.restore(np.transpose(penalty - 2 * _LEEWAY * np.array(gains)))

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
        start, settings = (counts, self._proportions), (self._tol, most_steps)
        return warm_refit(self._test.arrange(q), copy(patterns), self._structure, start, *settings)


class ItemRefits(Refits):
    """For a large test, where one entry moves the other items little: only its item is refitted."""

    def __init__(self, test: PreparedTest, q: Integers) -> None:
        super().__init__(test, q)
        whole = test.task.patterns.codes[:0], test.task.patterns, self._counts
        self._samples = []
        for unseen, patterns, counts in (whole, *self._folds):
            probabilities, priors = self._fold_tables(q, patterns, counts)
            codes = np.vstack([patterns.codes, unseen])
            posterior = np.empty((priors.size, len(codes)), np.float32)
            for rows, block, _ in posterior_blocks(codes, probabilities, priors):
                posterior[:, rows] = block.T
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
            rows = np.flatnonzero(codes[:, step] != NO_ANSWER)
            answers, is_seen = codes[rows, step], rows < len(weights)
            others = _without_item(posterior, probabilities[step], groups, size)[answers, :, rows]
            success = _fit_item(answers[is_seen], weights[rows[is_seen]], others[is_seen])
            tables = binary_probabilities(np.array([success, _shrink(success, 0.5)]))
            logs = np.zeros((2, len(codes)))
            logs[:, rows] = np.log((tables[:, answers] * others).sum(axis=2))
            fits.append(weights @ logs[0, : len(weights)])
            held_out.append(logs[1, len(weights) :])
        return size * self._penalty - 2 * fits[0], np.concatenate(held_out)


def is_large(test: PreparedTest) -> bool:
    """Whether a whole fit for each entry, or for each round of a baseline, would take too long."""
    scores, n_profiles = test.task.scores, min(2 ** len(test.attributes), _MOST_CLASSES)
    work = np.count_nonzero(scores != MISSING) * n_profiles
    return bool(scores.shape[1] > _LONG_TEST or work > _MOST_WORK)


def _without_item(posterior: Floats, item: Floats, groups: Integers, size: int) -> Floats:
    """The posterior (class, person) with one item's likelihood (code, class) divided out.

    The result is by code, reduced class and person.
    """
    cells = np.append(groups, size + groups), np.tile(np.arange(len(groups)), 2)
    divisors = item[[WRONG, RIGHT]].ravel().astype(posterior.dtype)
    sums = csr_array((1 / divisors, cells), (2 * size, len(groups))) @ posterior
    return sums.reshape(2, size, -1)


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


def total_gain(gains: Floats) -> Gain:
    """Of persons who were sampled one by one."""
    return Gain.of(gains, np.arange(len(gains)))


def _shrink(values: Floats, middle: float) -> Floats:
    return values + _SHRINKAGE * (middle - values)
