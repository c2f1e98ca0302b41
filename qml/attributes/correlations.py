"""`qml.attribute_correlations`: how attributes go together in the population."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid
from scipy.special import ndtr, ndtri

from qml.arguments import make_generator, require_share
from qml.arrays import Floats, Integers
from qml.attributes.evidence import Fit
from qml.engine.information import ScoreFunction
from qml.engine.patterns import posterior_blocks
from qml.engine.structures import Saturated
from qml.errors import InputError
from qml.models.fitting import warn
from qml.models.posterior import as_fitted
from qml.parallel import working
from qml.profiles import in_binary

_MOST_CLASSES = 1024
_FLIP = 0.004  # each attribute is flipped this often, so that no pair's table has an empty cell
_SIMULATED_PERSONS, _MOST_SIMULATED_CELLS = 4000, 2_000_000
# Weak priors, for an item's parameter and for the profiles', where the answers say nothing
_ITEM_PRECISION, _PROFILE_PRECISION = 4.0, 1e-4
_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 801) * (1 - 1e-6)


@working("Correlations")
def attribute_correlations(model: Any, level: float = 0.95, random_state: Any = 0) -> pd.DataFrame:
    """The correlation of each pair of attributes, free of the bias from classification error.

    It comes from the model's shares of the profiles, and not from persons' diagnoses, whose
    errors distort it. The interval allows for the uncertainty of the items' parameters too.

    Parameters
    ----------
    model : GDINA or another fitted diagnosis model
    level : float
        The coverage of the intervals.
    random_state : int or None
        The expected information is found by simulation.

    Returns
    -------
    DataFrame
        A row for each ``attribute`` and ``other``. ``correlation`` is tetrachoric, with its
        interval from ``lower`` to ``upper``; it is 1 if nobody has the rarer attribute without
        the other. ``phi`` is Pearson's correlation of the two as 0 and 1.

    See Also
    --------
    check_attributes : Whether to merge two attributes, or add one.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, distribution="correlated", correlation=0.6)
    >>> table = qml.attribute_correlations(qml.GDINA(test.q_matrix).fit(test.responses))
    >>> table.loc[2, ["attribute", "other"]].tolist(), round(float(table["correlation"][2]), 1)
    (['A2', 'A3'], 0.6)
    """
    require_share("level", level)
    fitted = as_fitted(model).over_profiles("profiles")
    if len(fitted.strategies):
        raise InputError("attribute_correlations needs one Q-matrix, not a mixture of strategies.")
    if (structure := fitted.specification.structure) in ("independent", "uniform"):
        warn(f"structure={structure!r} sets every correlation to 0. Fit 'saturated' to see them.")
    parts = fitted.items, fitted.probabilities, fitted.proportions, fitted.profiles
    fit = Fit(*parts, fitted.log_likelihood)
    table = correlate_attributes(fit, model.n_persons_, level, make_generator(random_state))
    if structure == "saturated" and len(fitted.profiles) > model.n_persons_:
        warn(
            "The model has more free profiles than persons, so its correlations are unstable and "
            "have no intervals. Fit structure='higher_order'."
        )
        table[["lower", "upper"]] = np.nan
    names = fitted.q.attributes
    return table.assign(attribute=names[table["attribute"]], other=names[table["other"]])


def correlate_attributes(
    fit: Fit, n_persons: float, level: float, generator: np.random.Generator
) -> pd.DataFrame:
    """The table of `attribute_correlations` with places for names."""
    profiles, shares, size = fit.profiles, fit.shares, fit.profiles.shape[1]
    kept, smooth = likely_classes(profiles, shares, _MOST_CLASSES)
    rows, columns = np.triu_indices(size)
    products = (profiles[kept][:, rows] * profiles[kept][:, columns]).astype(float)
    narrowed = fit._replace(
        items=fit.items.on_classes(kept), shares=smooth, profiles=profiles[kept]
    )
    covariance = _covariance_of_means(narrowed, products, n_persons, generator)
    both, place = profiles.T * shares @ profiles, np.zeros((size, size), int)
    place[rows, columns] = np.arange(len(rows))
    found = []
    for first, second in combinations(range(size), 2):
        cells = [first, second, first], [first, second, second]
        spread = covariance[np.ix_(place[cells], place[cells])]
        found.append((first, second, *_tetrachoric(both[cells], spread, level)))
    names = ["attribute", "other", "correlation", "lower", "upper", "phi"]
    return pd.DataFrame(found, columns=names).astype({"attribute": int, "other": int})


def likely_classes(profiles: Integers, shares: Floats, most: int) -> tuple[Integers, Floats]:
    """The places and smoothed shares of the commonest profiles, and of their neighbours."""
    smooth, bits = np.zeros(2 ** profiles.shape[1]), in_binary(profiles)
    smooth[bits] = shares
    for attribute in range(profiles.shape[1]):
        smooth += _FLIP * (smooth[np.arange(len(smooth)) ^ 1 << attribute] - smooth)
    kept = np.sort(np.argsort(-smooth[bits], kind="stable")[:most])
    return kept, smooth[bits[kept]] / smooth[bits[kept]].sum()


def _covariance_of_means(
    fit: Fit, features: Floats, n_persons: float, generator: np.random.Generator
) -> Floats:
    """Of the estimated population means of some `features` (class, feature).

    The shares are taken as log-linear in the features, which serves any number of profiles.
    """
    items, probabilities, shares, profiles, log_likelihood = fit
    table, scoring = items.category_probabilities(probabilities), items.scoring
    gradient = ScoreFunction(items, probabilities, Saturated(profiles), shares, "incomplete")
    n_simulated = max(min(_SIMULATED_PERSONS, _MOST_SIMULATED_CELLS // len(table)), gradient.size)
    classes = generator.choice(len(shares), n_simulated, p=shares)
    draws, gaps = generator.random((2, n_simulated, len(table)))
    bounds = table[:, :-1].cumsum(axis=1)[:, :-1, classes].T
    complete = (draws[:, None] > bounds).sum(axis=1).astype(np.int8)

    # A model keeps no record of missing answers, but its log-likelihood shows about how many.
    codes, answered = complete, 1.0
    for _ in range(2):
        total = sum(logs.sum() for *_, logs in posterior_blocks(codes, table, shares[None]))
        answered = min(1.0, answered * log_likelihood / n_persons / min(total / n_simulated, -1e-9))
        codes = np.where(gaps < answered, complete, scoring.no_answer).astype(np.int8)

    centred, own = features - shares @ features, slice(gradient.size, None)
    sizes = gradient.size, features.shape[1]
    information = np.diag(np.repeat([_ITEM_PRECISION, _PROFILE_PRECISION], sizes))
    for rows, posterior, _ in posterior_blocks(codes, table, shares[None]):
        scores = np.hstack([gradient.of_rows(codes[rows], posterior), posterior @ centred])
        information += scores.T @ scores * (n_persons / n_simulated)
    slopes = centred.T * shares @ centred
    return slopes @ np.linalg.inv(information)[own, own] @ slopes


def _tetrachoric(means: Floats, covariance: Floats, level: float) -> tuple[float, ...]:
    """From the shares with the first attribute, the second and both: r, its interval, and phi.

    The interval holds each r whose share with both is not rejected, so it also serves at r = 1.
    """
    rates = means[:2].clip(1e-6, 1 - 1e-6)
    first, second = ndtri(rates)
    sines, cosines = np.sin(_ANGLES), np.cos(_ANGLES)
    density = np.exp(-((first - sines * second) ** 2 / cosines**2 + second**2) / 2) / (2 * np.pi)
    # The bivariate normal probability at every r = sin(angle) (Sheppard's formula)
    implied = cumulative_trapezoid(density, _ANGLES, initial=0)
    excess = means[2] - rates.prod()
    implied -= implied[len(implied) // 2]
    slopes = ndtr([(second - sines * first) / cosines, (first - sines * second) / cosines])
    slopes = np.vstack([-slopes, np.ones(len(sines))])
    errors = np.sqrt((slopes * (covariance @ slopes)).sum(axis=0).clip(0))
    estimate = 1.0 if excess > implied[-1] - 1e-6 else float(np.interp(excess, implied, sines))
    plausible = [estimate, *sines[np.abs(excess - implied) <= ndtri((1 + level) / 2) * errors]]
    ends = np.round([min(plausible), max(plausible)], 10)
    return round(estimate, 10), *ends, excess / np.sqrt((rates * (1 - rates)).prod())
