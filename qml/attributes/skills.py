"""The rival of all-or-nothing attributes: the model of `PartialMastery`, fitted to a `Subsample`.

A diagnosis model fits continuous skills better with every attribute that it is given, by spending
them on levels of ability. So more attributes count only if they also beat this model.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from qml.arrays import Floats, Integers
from qml.attributes.factors import explore
from qml.engine.levels.estimation import ROUGH, estimate
from qml.engine.levels.items import ItemLayout
from qml.engine.levels.outcomes import StepOutcomes
from qml.engine.levels.parameters import Parameters
from qml.engine.patterns import NO_ANSWER
from qml.revision.sample import Subsample

_STEEPER = 1.1  # guesses and slips weaken the correlations that the start comes from
_MOST_ITERATIONS = 20


class Skills(NamedTuple):
    """A fit in which every item loads on every skill, and the skills are independent."""

    loadings: Floats
    """The slopes, standardised as in a factor analysis."""
    log_likelihood: float


def explore_skills(sample: Subsample, n_skills: int) -> Skills:
    """Fit without a Q-matrix, starting from a factor analysis."""
    ease = sample.correlations.ease
    loadings = _STEEPER * explore(sample.correlations, n_skills).loadings
    residuals = np.sqrt((1 - (loadings**2).sum(axis=1)).clip(0.2))
    ends, slopes = (0.2 * ndtr(ease), 0.1 * ndtr(-ease)), loadings / residuals[:, None]
    start = Parameters(*ends, ease / residuals, slopes, np.eye(n_skills))
    model = ItemLayout(np.ones(loadings.shape, np.int8), exploratory=True)
    outcomes = _outcomes(sample, model.q)
    found = estimate(outcomes, model, start, ROUGH, _MOST_ITERATIONS).parameters
    loadings = found.slopes / np.sqrt(1 + (found.slopes**2).sum(axis=1, keepdims=True))
    return Skills(loadings, float(_log_likelihoods(outcomes, found).sum()))


def predict_by_skills(q: Integers, seen: Subsample, unseen: Subsample) -> Floats:
    """A `Predictor`: a continuous skill for each attribute of `q`."""
    q = q[:, q.any(axis=0)]
    found = estimate(_outcomes(seen, q), ItemLayout(q), tolerance=ROUGH).parameters
    return _log_likelihoods(_outcomes(unseen, q), found)


def _outcomes(sample: Subsample, q: Integers) -> StepOutcomes:
    persons, items = np.nonzero(sample.codes != NO_ANSWER)
    listed = persons, items, sample.codes[persons, items]
    return StepOutcomes.of(listed, q, np.ones(len(sample.codes)))


def _log_likelihoods(outcomes: StepOutcomes, found: Parameters) -> Floats:
    return outcomes.summarize(found.steps, found.population, lambda block: block.log_likelihoods)
