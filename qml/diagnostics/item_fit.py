"""Which items, and which pairs of items, a model fails to describe."""

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats, Integers, Table
from qml.data.answer_log import AnswerLog
from qml.diagnostics.expectations import Expectations, expectations
from qml.diagnostics.sample import Sample, answered_sample, ratio
from qml.models.intervals import holm
from qml.models.predictions import Predictions
from qml.parallel import working


@working("Item fit")
def item_fit(
    model: Predictions,
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
) -> pd.DataFrame:
    """The fit of each item.

    Over the classes c and scores x, ``rmsea = sqrt(sum_c π_c sum_x (observed_cx - P_cx)²)``. For a
    model that lists no profiles, an item has nine classes: the persons with none, some or all of
    its attributes, in each third of the sample. Its pairs rest on a million answers at most.

    Parameters
    ----------
    model, X, sample_weight, administered
        As for `fit_statistics`.

    Returns
    -------
    DataFrame with a row for each item
        ``n_answers``; ``mean_score`` and ``expected_score``; ``rmsea``, the distance between the
        model's probabilities and those seen in each class; ``worst_partner``, the item whose
        correlation with this one is furthest from the model's, and that pair's ``residual``
        correlation and ``z``; ``p``, adjusted for the choice of partner (Bonferroni);
        ``p_adjusted``, also for the number of items (Holm); and a ``reason`` column if some item
        could not be tested.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> int((qml.item_fit(model, X)["p_adjusted"] < 0.05).sum())  # the model is true
    0
    """
    return fit_of_items(answered_sample(model, X, sample_weight, administered))


def fit_of_items(sample: Sample) -> pd.DataFrame:
    """`item_fit`, for a sample that is matched already."""
    found, items, points = expectations(sample), sample.posterior.q.items, sample.posterior.points
    log = AnswerLog.of(sample.scores)
    weights = sample.weights[log.persons]
    counts = np.bincount(log.items, weights, len(items))
    totals = np.bincount(log.items, weights * points[log.items, log.scores], len(items))
    n_partners, partners, largest, residuals = _worst_pairs(found, len(items))
    p_values = np.minimum(_two_sided(largest) * n_partners, 1)
    columns = {
        "n_answers": counts,
        "mean_score": ratio(totals, counts),
        "expected_score": ratio((found.score_shares * points).sum(1), found.score_shares.sum(1)),
        "rmsea": np.where(counts > 0, found.rmsea, np.nan),
        "worst_partner": pd.Series(items[partners].tolist(), items, object).where(n_partners > 0),
        "z": largest,
        "p": p_values,
        "p_adjusted": holm(p_values),
        "residual": residuals,
    }
    if not n_partners.all():
        reason = np.where(counts > 0, "no correlation with another item", "nobody answered")
        columns["reason"] = np.where(n_partners > 0, "", reason)
    return pd.DataFrame(columns, items)


@working("Pair fit")
def pair_fit(
    model: Predictions,
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
) -> pd.DataFrame:
    """The fit of each pair of items that meet.

    For n persons, ``z = (artanh(observed) - artanh(expected)) sqrt(n - 3)``.

    Parameters
    ----------
    model, X, sample_weight, administered
        As for `fit_statistics`.

    Returns
    -------
    DataFrame with a row for each pair that somebody answered
        ``n_persons``; the ``observed`` and ``expected`` correlation; the ``z`` of their difference,
        its two-sided ``p``, and Holm's ``p_adjusted``; for binary items the same three for the
        log odds ratio; the residual correlation ``q3``; and a ``reason`` column if some pair's
        correlation could not be tested.

    References
    ----------
    Chen, J., de la Torre, J., & Zhang, Z. (2013). Journal of Educational Measurement, 50, 123-140.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> len(qml.pair_fit(model, X))
    66
    """
    sample = answered_sample(model, X, sample_weight, administered)
    found = expectations(sample)
    pairs, (observed, expected) = found.pairs, found.correlations
    columns = {"n_persons": found.counts, "observed": observed, "expected": expected}
    tests = {"": _correlation_z(found)}
    if sample.posterior.max_score == 1 and len(observed):
        tests["log_odds_"] = _log_odds_z(found.observed.cells(pairs), found.expected.cells(pairs))
    for prefix, z_values in tests.items():
        p_values = _two_sided(z_values)
        columns |= {f"{prefix}z": z_values, f"{prefix}p": p_values}
        columns[f"{prefix}p_adjusted"] = holm(p_values)
    columns["q3"] = found.residuals.correlations(pairs)
    if (untested := np.isnan(columns["z"])).any():
        reason = np.where(columns["n_persons"] > 3, "an item is constant", "under 4 persons")
        columns["reason"] = np.where(untested, reason, "")
    names = [sample.posterior.q.items[side] for side in pairs]
    return pd.DataFrame(columns, pd.MultiIndex.from_arrays(names, names=["item", "partner"]))


def _two_sided(z_values: Floats) -> Floats:
    return 2 * special.ndtr(-abs(z_values))


def _correlation_z(found: Expectations) -> Floats:
    """Fisher's z of each pair's observed correlation against the model's."""
    counts = np.where(found.counts > 3, found.counts, np.nan)
    # A perfect correlation, which few persons can show by chance, counts as half a person short.
    most = 1 - 1 / counts
    observed, expected = (np.arctanh(values.clip(-most, most)) for values in found.correlations)
    return (observed - expected) * np.sqrt(counts - 3)


def _worst_pairs(found: Expectations, n_items: int) -> tuple[Integers, Integers, Floats, Floats]:
    """Each item's number of partners, the worst of them, and that pair's |z| and residual."""
    distances, differences = abs(_correlation_z(found)), np.subtract(*found.correlations)
    n_partners, partners = np.zeros((2, n_items), int)
    largest, residuals = np.full((2, n_items), np.nan)
    for own in found.pairs:
        n_partners += np.bincount(own[~np.isnan(distances)], minlength=n_items)
        np.fmax.at(largest, own, distances)
    for own, other in (found.pairs, found.pairs[::-1]):
        worst = distances == largest[own]
        partners[own[worst]], residuals[own[worst]] = other[worst], differences[worst]
    return n_partners, partners, largest, residuals


def _log_odds_z(observed: Floats, expected: Floats) -> Floats:
    counts = observed.sum(axis=0)
    expected = expected * counts / expected.sum(axis=0)
    observed = observed + 0.5 * (observed < 1e-9 * counts).any(axis=0)  # Haldane's correction
    return [1, 1, -1, -1] @ np.log(observed / expected) / np.sqrt((1 / expected).sum(axis=0))
