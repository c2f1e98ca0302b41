"""Hidden answers, predicted by one ability and by a continuous skill for each attribute."""

from itertools import product

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.diagnostics.answers import Answers
from qml.engine.levels.estimation import ROUGH, estimate
from qml.engine.levels.items import ItemLayout
from qml.engine.levels.outcomes import SkillBeliefs, StepOutcomes
from qml.engine.measurement.scoring import SequentialScoring
from qml.parallel import side_by_side

_N_FOLDS = 4


def hide_in_turn(answers: Answers, enough: int) -> tuple[Booleans, Floats]:
    """Which answers were hidden, `enough` of them, and their log-probabilities (model, answer).

    The three models are the items' means, one ability, and the skills of the Q-matrix.
    """
    folds = np.random.default_rng(0).permutation(len(answers.shares)) % _N_FOLDS
    n_folds = min(_N_FOLDS, -(-_N_FOLDS * enough // len(folds)))
    categories, gains = _categories(answers)
    scoring = SequentialScoring(np.count_nonzero(gains, axis=1))
    rivals = [np.ones((len(answers.q), 1), np.int8), answers.q][: answers.q.shape[1]]
    predicted = np.empty((1 + len(rivals), len(folds)))

    def predict(task: tuple[int, int]) -> None:
        known, step_q = folds != task[0], rivals[task[1]][scoring.step_items]
        listed = answers.persons[known], answers.items[known], categories[known]
        outcomes = StepOutcomes.of(scoring.step_answers(*listed), step_q, answers.person_weights)
        wanted = answers.persons[~known], answers.items[~known]
        predicted[1 + task[1], ~known] = _expected_shares(outcomes, gains, *wanted)

    side_by_side(predict, [*product(range(n_folds), range(len(rivals)))])
    for fold in range(n_folds):
        weights, size = answers.weights * (folds != fold), len(answers.q)
        totals = np.bincount(answers.items, weights * answers.shares, size)
        means = (totals + 1) / (np.bincount(answers.items, weights, size) + 2)
        predicted[0, folds == fold] = means[answers.items[folds == fold]]
    hidden = folds < n_folds
    predicted, shares = (
        predicted[[0, 1, -1]][:, hidden].clip(1e-4, 1 - 1e-4),
        answers.shares[hidden],
    )
    return hidden, shares * np.log(predicted) + (1 - shares) * np.log1p(-predicted)


def _categories(answers: Answers) -> tuple[Integers, Floats]:
    """Each answer's rank among its item's scores, and the share that each step adds to it."""
    items = np.arange(len(answers.q))
    keys = 2 * answers.items + answers.shares
    scores = np.unique(np.concatenate([2 * items, 2 * items + 1, keys]))
    firsts, lasts = scores.searchsorted(2 * items), scores.searchsorted(2 * items + 1)
    ranks = (firsts[:, None] + np.arange((lasts - firsts).max() + 1)).clip(max=lasts[:, None])
    return scores.searchsorted(keys) - firsts[answers.items], np.diff(scores[ranks], axis=1)


def _expected_shares(
    outcomes: StepOutcomes, gains: Floats, persons: Integers, items: Integers
) -> Floats:
    """What a fit to `outcomes` expects of these `persons`, in rising order, on these `items`."""
    found = estimate(outcomes, ItemLayout(outcomes.q), tolerance=ROUGH).parameters

    def wanted(block: SkillBeliefs) -> Floats:
        own = slice(*persons.searchsorted([block.rows.start, block.rows.stop]))
        shares = found.expected_shares(*found.z_moments(block.means, block.covariances), gains)
        return shares[persons[own] - block.rows.start, items[own]]

    return outcomes.summarize(found.steps, found.population, wanted)
