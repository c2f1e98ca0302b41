"""`qml.attribute_correlations`: how attributes go together in the population."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtrit

from qml.arguments import make_generator, require_share
from qml.arrays import MISSING, Floats
from qml.attributes.tetrachoric import tetrachoric
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.models.fitting import warn
from qml.models.level_posterior import LevelPosterior
from qml.models.posterior import Posterior, as_fitted
from qml.parallel import working

COLUMNS = ["attribute", "other", "correlation", "lower", "upper", "phi"]

_N_ALTERNATIVES, _MOST_SIMULATED = 40, 10_000


@working("Correlations")
def attribute_correlations(model: Any, level: float = 0.95, random_state: Any = 0) -> pd.DataFrame:
    """The correlation of each pair of attributes, free of the bias from classification error.

    It comes from the population of the posterior that diagnoses the persons, and not from their
    diagnoses, whose errors distort it. The interval allows for the error of the items' estimates.

    Parameters
    ----------
    model : GDINA, PartialMastery or another fitted diagnosis model
    level : float
        The coverage of the intervals.
    random_state : int or None
        A saved model may have to simulate responses like its own.

    Returns
    -------
    DataFrame
        A row for each ``attribute`` and ``other``. ``correlation`` is tetrachoric, with its
        interval from ``lower`` to ``upper``; it is 1 if nobody has the rarer attribute without
        the other. For `PartialMastery` it is that of the skills. ``phi`` is Pearson's
        correlation of the two as 0 and 1.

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
    fitted, generator = as_fitted(model), make_generator(random_state)
    if len(getattr(fitted, "strategies", ())):
        raise InputError("attribute_correlations needs one Q-matrix, not a mixture of strategies.")
    if not estimates_correlations(model):
        structure = model.structure_
        warn(f"structure={structure!r} sets every correlation to 0. Fit 'saturated' to see them.")
    first, second = np.triu_indices(len(fitted.q.attributes), 1)
    if isinstance(fitted, LevelPosterior):
        found = _of_skills(fitted, level)[first, second]
    else:
        found = _of_mastery(fitted, level, generator)
    names = {"attribute": fitted.q.attributes[first], "other": fitted.q.attributes[second]}
    table = pd.DataFrame(found, columns=COLUMNS[2:]).assign(**names)[COLUMNS]
    if has_too_many_profiles(model):
        warn(
            "The model has more free profiles than persons, so its correlations are unstable and "
            "have no intervals. Fit structure='higher_order'."
        )
        table[["lower", "upper"]] = np.nan
    return table


def estimates_correlations(model: Any) -> bool:
    """Whether the model leaves its attributes free to go together."""
    return getattr(model, "structure_", None) not in ("independent", "uniform")


def has_too_many_profiles(model: Any) -> bool:
    """Whether more profiles have a free share than there are persons."""
    is_saturated = getattr(model, "structure_", None) == "saturated"
    return is_saturated and len(model.profiles_) > model.n_persons_


def _of_skills(fitted: LevelPosterior, level: float) -> Floats:
    """Continuous skills have their correlations as parameters. Intervals are on Fisher's scale."""
    correlations = fitted.parameters.correlations.clip(max=1 - 1e-9)
    margins = ndtri((1 + level) / 2) * fitted.correlation_errors / (1 - correlations**2)
    ends = [np.tanh(np.arctanh(correlations) + sign * margins) for sign in (-1, 1)]
    both = fitted.pair_rates
    rates = both.diagonal().clip(1e-6, 1 - 1e-6)
    spreads = np.sqrt(rates * (1 - rates))
    phi = (both - np.outer(rates, rates)) / np.outer(spreads, spreads)
    return np.stack([correlations, *ends, phi], axis=-1)


def _of_mastery(fitted: Posterior, level: float, generator: np.random.Generator) -> Floats:
    """The spread of each pair's table over the posterior's alternatives gives its interval."""
    sample, both = _sample_like_the_fits(fitted, generator), fitted.pair_rates
    pairs = np.transpose(np.triu_indices(len(both), 1))
    if not len(pairs):
        return np.empty((0, 4))
    others = np.array([each.pair_rates for each in fitted.alternatives(sample, _N_ALTERNATIVES)])
    # The spread is itself estimated, which Student's t allows for.
    level = 2 * ndtr(stdtrit(len(others) - 1, (1 + level) / 2)) - 1
    found = np.empty((len(pairs), 4))
    for row, (first, second) in enumerate(pairs):
        cells = [first, second, first], [first, second, second]
        found[row] = tetrachoric(both[cells], np.cov(others[:, *cells].T), level)
    if fitted.answered_shares is None and getattr(fitted, "draws", None) is None:
        warn("This model's file does not say how many answers it had. Fit again for intervals.")
        found[:, 1:3] = np.nan
    return found


def _sample_like_the_fits(fitted: Posterior, generator: np.random.Generator) -> ResponseData:
    """The fit's own responses or, once the model was saved, simulated ones with as many gaps."""
    if fitted.own_sample is not None and fitted.own_sample.data is not None:
        return fitted.own_sample.data
    scores, _ = fitted.sample(min(round(fitted.n_persons), _MOST_SIMULATED), generator)
    if fitted.answered_shares is not None:
        scores[generator.random(scores.shape) >= fitted.answered_shares] = MISSING
    return replace(fitted.unanswered(len(scores)), scores=scores)
