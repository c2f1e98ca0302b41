"""Which attributes go so closely together in a trial fit that a merge is worth trying."""

from itertools import combinations

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers
from qml.attributes.evidence import ClassFit
from qml.attributes.tetrachoric import tetrachoric
from qml.engine.information import ScoreFunction
from qml.engine.patterns import posterior_blocks
from qml.engine.structures import Saturated
from qml.profiles import in_binary

_MOST_CLASSES = 1024
_FLIP = 0.004  # each attribute is flipped this often, so that no pair's table has an empty cell
_SIMULATED_PERSONS, _MOST_SIMULATED_CELLS = 4000, 2_000_000
# Weak priors, for an item's parameter and for the profiles', where the answers say nothing
_ITEM_PRECISION, _PROFILE_PRECISION = 4.0, 1e-4


def correlate_attributes(
    fit: ClassFit, observed: Booleans, generator: np.random.Generator
) -> pd.DataFrame:
    """The table of `attribute_correlations`, by index, for persons with these `observed` cells."""
    profiles, shares, size = fit.profiles, fit.shares, fit.profiles.shape[1]
    kept, smooth = likely_classes(profiles, shares, _MOST_CLASSES)
    rows, columns = np.triu_indices(size)
    products = (profiles[kept][:, rows] * profiles[kept][:, columns]).astype(float)
    narrowed = fit._replace(
        items=fit.items.on_classes(kept), shares=smooth, profiles=profiles[kept]
    )
    covariance = _covariance_of_means(narrowed, products, observed, generator)
    both, index = profiles.T * shares @ profiles, np.zeros((size, size), int)
    index[rows, columns] = np.arange(len(rows))
    found = []
    for first, second in combinations(range(size), 2):
        cells = [first, second, first], [first, second, second]
        spread = covariance[np.ix_(index[cells], index[cells])]
        found.append((first, second, *tetrachoric(both[cells], spread, 0.95)))
    names = ["attribute", "other", "correlation", "lower", "upper", "phi"]
    return pd.DataFrame(found, columns=names).astype({"attribute": int, "other": int})


def likely_classes(profiles: Integers, shares: Floats, most: int) -> tuple[Integers, Floats]:
    """The indices and smoothed shares of the commonest profiles, and of their neighbours."""
    smooth, bits = np.zeros(2 ** profiles.shape[1]), in_binary(profiles)
    smooth[bits] = shares
    for attribute in range(profiles.shape[1]):
        smooth += _FLIP * (smooth[np.arange(len(smooth)) ^ 1 << attribute] - smooth)
    kept = np.sort(np.argsort(-smooth[bits], kind="stable")[:most])
    return kept, smooth[bits[kept]] / smooth[bits[kept]].sum()


def _covariance_of_means(
    fit: ClassFit, features: Floats, observed: Booleans, generator: np.random.Generator
) -> Floats:
    """Of the estimated population means of some `features` (class, feature).

    The shares are taken as log-linear in the features, which serves any number of profiles.
    """
    items, probabilities, shares, profiles, _ = fit
    table, scoring = items.category_probabilities(probabilities), items.scoring
    gradient = ScoreFunction(items, probabilities, Saturated(profiles), shares, "incomplete")
    n_simulated = max(min(_SIMULATED_PERSONS, _MOST_SIMULATED_CELLS // len(table)), gradient.size)
    classes = generator.choice(len(shares), n_simulated, p=shares)
    draws = generator.random((n_simulated, len(table)))
    bounds = table[:, :-1].cumsum(axis=1)[:, :-1, classes].T
    codes = (draws[:, None] > bounds).sum(axis=1).astype(np.int8)
    codes[~np.resize(observed, codes.shape)] = scoring.no_answer

    centred, own = features - shares @ features, slice(gradient.size, None)
    sizes = gradient.size, features.shape[1]
    information = np.diag(np.repeat([_ITEM_PRECISION, _PROFILE_PRECISION], sizes))
    for rows, posterior, _ in posterior_blocks(codes, table, shares[None]):
        scores = np.hstack([gradient.of_rows(codes[rows], posterior), posterior @ centred])
        information += scores.T @ scores * (len(observed) / n_simulated)
    slopes = centred.T * shares @ centred
    return slopes @ np.linalg.inv(information)[own, own] @ slopes
