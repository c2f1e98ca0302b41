"""Choosing a simpler model for each item, starting from a fit in which the items are saturated."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import chdtrc

from qml.arrays import Floats
from qml.engine.em import Solution
from qml.engine.information import MAX_PARAMETERS, Information, ScoreFunction, pseudo_inverse
from qml.engine.items import ITEM_MODELS, ItemModel
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet

_LEVEL = 0.05
_MOST_ROUNDS, _SAME_BIC = 5, 0.01

Rule = Callable[[LatentModel, Floats], tuple[Floats, Floats]]
"""From a solved problem, a criterion (item, item model) and the choice for each item."""


class TrialFit(NamedTuple):
    """The whole test, fitted with these item models."""

    item_models: list[str]
    problem: LatentModel
    solution: Solution

    @property
    def bic(self) -> float:
        problem = self.problem
        n_parameters = problem.measurement.n_parameters + problem.structure.n_parameters
        return n_parameters * _penalty(problem) - 2 * problem.log_likelihood(self.solution)


def choose_item_models(
    saturated: TrialFit, names: Sequence[str], fit: Callable[[list[str]], TrialFit]
) -> tuple[TrialFit, Floats]:
    """The fit with each of `names` that is a rule replaced, and the criteria (item, item model).

    Classes from a saturated fit favour its own items, since they have been fitted to each other.
    So BIC also tries each model on all its items at once, and then chooses again from the best fit.
    """
    chosen, criteria = _apply_rules(saturated, names)
    best, is_open = fit(chosen), np.array([CHOICE_RULES.get(name) is by_bic for name in names])
    if not is_open.any():
        return best, criteria
    for model in ITEM_MODELS:
        alike = np.where(is_open, model, chosen).tolist()
        rival = saturated if alike == saturated.item_models else fit(alike)
        if rival.bic < best.bic - _SAME_BIC:
            best = rival
    for _ in range(_MOST_ROUNDS):
        chosen, latest = _apply_rules(best, np.where(is_open, names, best.item_models).tolist())
        criteria[is_open] = latest[is_open]
        if chosen == best.item_models or (rival := fit(chosen)).bic > best.bic + _SAME_BIC:
            break
        best = rival
    is_single = is_open & (best.problem.measurement.sizes == 1)  # all models coincide there
    return best._replace(
        item_models=np.where(is_single, "gdina", best.item_models).tolist()
    ), criteria


def _apply_rules(fit: TrialFit, names: Sequence[str]) -> tuple[list[str], Floats]:
    chosen, models = list(names), list(ITEM_MODELS)
    criteria = np.full((len(names), len(models)), np.nan)
    for rule in CHOICE_RULES.keys() & set(names):
        criterion, choices = CHOICE_RULES[rule](fit.problem, fit.solution.parameters)
        for item in np.flatnonzero(np.array(names) == rule):
            chosen[item], criteria[item] = models[choices[item]], criterion[item]
    return chosen, criteria


def _penalty(problem: LatentModel) -> float:
    """BIC's for one parameter: the logarithm of the number of persons who answered anything."""
    patterns = problem.patterns
    answered = patterns.codes < problem.measurement.scoring.no_answer
    return float(np.log(max(2, patterns.weights @ answered.any(axis=1))))


def by_bic(problem: LatentModel, parameters: Floats) -> tuple[Floats, Floats]:
    """The lowest BIC, with persons' classes held at their posterior (Sorrel et al., 2017).

    The criterion is each model's BIC less the saturated item's.
    """
    items, structure = problem.measurement, problem.structure
    probabilities, _ = problem.split(parameters)
    right, total = items.tally(problem.expect(parameters).counts, probabilities)
    columns, penalty = [], _penalty(problem)
    for name in ITEM_MODELS:
        rival = ItemSet(items.q, structure.profiles, [name] * len(items.q), items.monotone)
        fitted = rival.fit(right, total, probabilities)
        terms = right * np.log(fitted) + (total - right) * np.log1p(-fitted)
        deviances = -2 * np.add.reduceat(terms, items.edges[:-1])
        columns.append(deviances + rival.count_parameters() * penalty)
    # Models that coincide, as all do for one attribute, tie, and the first of them is chosen.
    criterion = (np.column_stack(columns) - columns[0][:, None]).round(6)
    return criterion, criterion.argmin(axis=1)


def by_wald(problem: LatentModel, parameters: Floats) -> tuple[Floats, Floats]:
    """The largest p-value above .05 (Ma, Iaconangelo & de la Torre, 2016), else the saturated item.

    The criterion is the p-value, and NaN for a model that is no simpler than the saturated one.
    """
    items = problem.measurement
    probabilities, structural = problem.split(parameters)
    information: Information = "incomplete" if items.n_parameters <= MAX_PARAMETERS else "itemwise"
    scores = ScoreFunction(items, probabilities, problem.structure, structural, information)
    by_item = zip(
        items.split(probabilities),
        scores.covariances(problem.patterns),
        items.split(items.possible),
        strict=True,
    )
    p_values = np.array(
        [[_wald_test(ITEM_MODELS[name], *item) for name in ITEM_MODELS] for item in by_item]
    )
    return p_values, np.where(p_values > _LEVEL, p_values, 0).argmax(axis=1)


def _wald_test(
    model: type[ItemModel], probabilities: Floats, covariance: Floats, possible: Floats
) -> float:
    """The p-value of ``W = (C f)' (C V C')^+ (C f)``: f is linked, and C its departures."""
    size = len(probabilities).bit_length() - 1
    if model.count_parameters(size) >= possible.sum():
        return np.nan
    contrasts, permitted = null_space(model.design(size)[possible].T).T, probabilities[possible]
    distances, slopes = contrasts @ model.link(permitted), contrasts / model.link_slope(permitted)
    precision = pseudo_inverse(slopes @ covariance[np.ix_(possible, possible)] @ slopes.T)
    return float(chdtrc(len(contrasts), distances @ precision @ distances))


CHOICE_RULES: dict[str, Rule] = {"auto": by_bic, "bic": by_bic, "wald": by_wald}
