"""Whether a diagnosis takes the estimates as exact, or averages over their uncertainty."""

from collections.abc import Iterator

import numpy as np

from qml.arrays import Floats
from qml.data.limits import check_limit
from qml.engine.em import Solution
from qml.engine.latent import LatentModel

DIAGNOSIS_OPTIONS = ("auto", "posterior", "plug_in")

# In simulations, a plug-in diagnosis is too sure by about 13 times its stated rate of errors over
# the answers for each parameter, so the second number holds that to .015. The first is for samples
# so small that they state no errors at all.
_FEWEST_ANSWERS, _ANSWERS_BY_ERROR_RATE = 40, 900
# A maximum this near in log-likelihood disagrees if it moves this share of persons so far.
_LIKE_HEIGHT, _SHARE_MOVED, _FAR = 5.0, 0.02, 0.3


def choose_diagnosis(
    option: str, problem: LatentModel, solution: Solution, size: int, limit: int
) -> tuple[str, str]:
    """Either "posterior" or "plug_in", and the reason for `explain`.

    The sampler can weigh up to a `limit` of classes, and this model has `size`.
    """
    if option == "plug_in":
        return option, "as asked"
    if option == "posterior":
        check_limit(
            size, limit, "classes to weigh with diagnosis='posterior'", "Use fewer attributes."
        )
        return option, "as asked"
    if size > limit:
        return "plug_in", "since items need too many attributes to average, so it may be too sure"
    if _is_thin(problem, solution.parameters):
        return "posterior", "since some of them are uncertain"
    if next(rival_maxima(problem, solution), None) is not None:
        return "posterior", "since solutions that fit about equally well disagree"
    return "plug_in", "since there are many answers for each"


def explain(is_averaged: bool, reason: str) -> str:
    """Which diagnosis is used and why, in a sentence."""
    if is_averaged:
        return f"The diagnosis averages over the uncertainty of the parameters, {reason}."
    return f"The diagnosis takes the estimates as exact, {reason}."


def _is_thin(problem: LatentModel, parameters: Floats) -> bool:
    """An answer counts by the square of its item's discrimination, as weak items need more."""
    items, patterns = problem.measurement, problem.patterns
    by_score = problem.tables(parameters)[0][:, :-1, [0, -1]]
    # The largest difference, between masters of all and of none, in the share up to any score
    discriminations = abs(np.diff(by_score.cumsum(axis=1))).max(axis=(1, 2))
    answers = np.einsum("i,ij->j", patterns.weights, patterns.codes < items.scoring.no_answer)
    n_parameters = items.n_parameters + problem.structure.n_parameters
    for_each = float(answers @ discriminations**2 / n_parameters)
    if not _FEWEST_ANSWERS <= for_each < _ANSWERS_BY_ERROR_RATE / 2:  # no error rate is above half
        return for_each < _FEWEST_ANSWERS
    error_rates = 0.5 - abs(problem.mastery(parameters) - 0.5).mean(axis=1)
    error_rate = float(np.average(error_rates, weights=patterns.weights))
    return for_each < _ANSWERS_BY_ERROR_RATE * error_rate


def rival_maxima(problem: LatentModel, solution: Solution) -> Iterator[Floats]:
    """Yield where other starts ended about as high, with the same labels and another diagnosis."""
    weights, best = problem.patterns.weights, solution.parameters
    for rival in solution.rivals:
        if rival.objective > solution.objective - _LIKE_HEIGHT:
            moves = abs(problem.mastery(rival.parameters) - problem.mastery(best)).max(axis=1)
            disagrees = np.average(moves > _FAR, weights=weights) > _SHARE_MOVED
            if disagrees and problem.keeps_labels(rival.parameters, best):
                yield rival.parameters
