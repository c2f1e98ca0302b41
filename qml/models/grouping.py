"""From a fit to everybody, to one in which each group has its own distribution of profiles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qml.arrays import Floats
from qml.data.groups import Groups
from qml.data.limits import check_limit
from qml.data.response_data import ResponseData
from qml.engine.em import Solution, run_em
from qml.engine.groups import MultiGroupModel, ShiftedPrevalence, shift_precision
from qml.engine.patterns import Patterns
from qml.models.fitted import FittedModel

MAX_GROUP_CELLS = 2**26
_SEED_PERSONS = 5
_FEWEST_PERSONS, _PERSONS_A_PARAMETER = 100, 3


def is_large(size: float, n_parameters: int) -> bool:
    """Whether a group of this size can bear so many parameters of its own."""
    return size >= max(_FEWEST_PERSONS, _PERSONS_A_PARAMETER * n_parameters)


def whole_posterior(whole: FittedModel, data: ResponseData) -> Floats:
    """The posterior (person, class) of one group's persons, as members of the whole."""
    what = "persons × profiles in one group"
    check_limit(len(data) * len(whole.proportions), MAX_GROUP_CELLS, what, "Pass a sample.")
    blocks = whole.posteriors(replace(data, groups=None))
    return np.vstack([block.by_class for block in blocks])


def fit_groups(
    whole: FittedModel,
    data: ResponseData,
    parts: list[ResponseData],
    tol: float,
    max_iter: int,
    holds_items: bool,
) -> tuple[FittedModel, Solution | None]:
    """The model with `groups`, and the run of EM if the items were estimated again.

    Large groups are fitted together with the items, by maximum likelihood. If any is small, or the
    fit `holds_items`, the items stay as they are and each group is shrunk towards the `whole`.
    """
    n_free = whole.structure.n_parameters
    check_limit(len(parts) * len(whole.proportions), MAX_GROUP_CELLS, "groups × profiles")
    labels, items = data.groups.categories, whole.items
    if holds_items or not n_free or not all(is_large(part.size, n_free) for part in parts):
        proportions, n_parameters = _shrink(whole, parts, tol, max_iter)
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


def _shrink(
    whole: FittedModel, parts: list[ResponseData], tol: float, max_iter: int
) -> tuple[Floats, int]:
    """Each group's proportions, and the effective number of parameters that they add."""
    profiles = whole.class_profiles

    def posteriors() -> Iterator[tuple[Floats, Floats]]:
        return ((whole_posterior(whole, part), part.frequencies) for part in parts)

    scores, scatter, sizes = [], 0.0, np.array([part.size for part in parts])
    for posterior, weights in posteriors():
        centred = (posterior - whole.proportions) @ profiles
        scores.append(weights @ centred)
        scatter += (centred.T * weights) @ centred
    informations = np.multiply.outer(sizes / sizes.sum(), scatter)
    precision, n_parameters = shift_precision(np.array(scores), informations)
    proportions = []
    for posterior, weights in posteriors():
        problem = ShiftedPrevalence(posterior, weights, whole.proportions, profiles, precision)
        shifts = run_em(problem, problem.start(None), tol, max_iter).parameters
        proportions.append(problem.proportions(shifts))
    return np.array(proportions), round(n_parameters)
