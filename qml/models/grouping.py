"""From a fit to everybody, to one in which each group has its own distribution of profiles.

Large groups get free proportions, by maximum likelihood. Otherwise a group's distribution is the
whole's with each attribute's log-odds *shifted*, ``π_c ∝ whole_c exp(α_c · β)``, under a normal
prior on β that is learned from all the groups.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from qml.arrays import Floats
from qml.data.answer_log import AnswerLog
from qml.data.groups import Groups, GroupShifts
from qml.data.limits import check_limit
from qml.data.response_data import ResponseData
from qml.engine.em import Solution, run_em
from qml.engine.groups import MultiGroupModel, Shifted, fit_shifts
from qml.engine.patterns import Patterns
from qml.models.bank import BankPosterior
from qml.models.profile_posterior import ProfilePosterior

MAX_GROUP_CELLS = 2**26
_SEED_PERSONS = 5
_FEWEST_PERSONS, _PERSONS_A_PARAMETER = 100, 3


def is_large(size: float, n_parameters: int) -> bool:
    """Whether a group of this size can bear so many parameters of its own."""
    return size >= max(_FEWEST_PERSONS, _PERSONS_A_PARAMETER * n_parameters)


def whole_posterior(whole: ProfilePosterior, data: ResponseData) -> Floats:
    """The diagnoses (person, class) of one group's persons, as members of the whole."""
    what = "persons × profiles in one group"
    check_limit(len(data) * len(whole.proportions), MAX_GROUP_CELLS, what, "Pass a sample.")
    return np.vstack([block.by_class for block in whole.diagnoses(data)])


def fit_groups(
    whole: ProfilePosterior,
    data: ResponseData,
    parts: list[ResponseData],
    tol: float,
    max_iter: int,
    holds_items: bool,
) -> tuple[ProfilePosterior, Solution | None]:
    """The estimates with `groups`, and the run of EM if the items were estimated again.

    Large groups are fitted together with the items. If any is small, or the fit `holds_items`, the
    items stay as they are and each group is shifted from the `whole`.
    """
    n_free, whole = whole.structure.n_parameters, replace(whole, draws=None)
    check_limit(len(parts) * len(whole.proportions), MAX_GROUP_CELLS, "groups × profiles")
    labels, items = data.groups.categories, whole.items
    if holds_items or not n_free or not all(is_large(part.size, n_free) for part in parts):
        shifts, n_parameters = shift_classes(whole, parts)
        proportions = softmax(np.log(whole.proportions) + shifts.log_odds, axis=1)
        return replace(whole, groups=Groups(labels, proportions, n_parameters, True)), None
    patterns = Patterns(items.scoring.codes(data.scores), data.weights, data.groups.codes)
    problem = MultiGroupModel(patterns, items, whole.structure, len(parts))
    start = np.concatenate([whole.probabilities, np.tile(whole.structural, len(parts))])
    # A class that is empty in the whole need not be so in a group, so none starts empty.
    by_group = problem.expect(start).class_counts + _SEED_PERSONS / len(whole.proportions)
    own = (whole.structure.maximize(counts, whole.structural) for counts in by_group)
    solution = run_em(
        problem, np.concatenate([whole.probabilities, *own]), tol, max_iter, settle=True
    )
    counts = problem.expect(solution.parameters).class_counts.sum(axis=0)
    proportions = problem.tables(solution.parameters)[1]
    return replace(
        whole,
        probabilities=problem.split(solution.parameters)[0],
        structural=whole.structure.maximize(counts, whole.structural),
        groups=Groups(labels, proportions, (len(parts) - 1) * n_free, False),
    ), solution


def shift_classes(whole: ProfilePosterior, parts: list[ResponseData]) -> tuple[GroupShifts, int]:
    """The groups' shifts by class, and the effective number of parameters in them."""
    profiles = whole.class_profiles

    def shifted(part: ResponseData) -> Shifted:
        by_class = np.vstack([whole_posterior(whole, part), whole.prior])

        def mastery(shift: Floats) -> Floats:
            odds = softmax(profiles @ shift)
            return by_class @ (profiles * odds[:, None]) / (by_class @ odds)[:, None]

        return mastery

    shifts, n_parameters = _fit_shifts(shifted, parts, profiles.shape[1])
    log_odds = shifts @ profiles.T
    rates = softmax(np.log(whole.prior.clip(1e-300)) + log_odds, axis=1) @ profiles
    return GroupShifts(log_odds, rates), n_parameters


def shift_bank(whole: BankPosterior, parts: list[ResponseData]) -> tuple[GroupShifts, int]:
    """The same by attribute."""

    def shifted(part: ResponseData) -> Shifted:
        cells = AnswerLog.of(part.scores).cells.copy()
        cells.resize(len(part) + 1, cells.shape[1])
        log = AnswerLog(cells)
        return lambda shift: whole.beliefs(log, np.tile(shift, (len(log), 1)), quick=True).mastery

    shifts, n_parameters = _fit_shifts(shifted, parts, len(whole.q.attributes))
    rates = whole.beliefs(whole.unanswered(len(parts)).scores, shifts).mastery
    return GroupShifts(shifts, rates), n_parameters


def _fit_shifts(
    shifted: Callable[[ResponseData], Shifted], parts: list[ResponseData], size: int
) -> tuple[Floats, int]:
    weights = [part.frequencies for part in parts]
    return fit_shifts([partial(shifted, part) for part in parts], weights, size)
