"""Which items, and which pairs of items, a model fails to describe."""

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats, Integers, Table
from qml.diagnostics.pairs import PairSums, answer_sums, expected_sums, residuals
from qml.diagnostics.sample import Sample, answered_sample
from qml.models.base import DiagnosisModel
from qml.models.intervals import holm
from qml.parallel import working


@working("Item fit")
def item_fit(
    model: DiagnosisModel,
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
) -> pd.DataFrame:
    """The fit of each item.

    Over the classes c and scores x, ``rmsea = sqrt(sum_c π_c sum_x (observed_cx - P_cx)²)``.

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
    sample = answered_sample(model, X, sample_weight, administered)
    sums, items = answer_sums(sample), sample.model.q.items
    expected = expected_sums(sample)
    modelled = expected.correlations()
    observed = sums.correlations()
    distances = abs(_correlation_z(observed, modelled, sums.counts))
    n_partners = np.count_nonzero(~np.isnan(distances), axis=1)
    worst = np.nan_to_num(distances, nan=-1).argmax(axis=1)
    largest = distances[np.arange(len(items)), worst]
    residual = (observed - modelled)[np.arange(len(items)), worst]
    p_values = np.minimum(_two_sided(largest) * n_partners, 1)
    counts = pd.Series(np.diag(sums.counts), items)
    table = pd.DataFrame(
        {
            "n_answers": counts,
            "mean_score": np.diag(sums.sums) / counts,
            "expected_score": np.diag(expected.sums) / pd.Series(np.diag(expected.counts), items),
            "rmsea": pd.Series(_item_rmsea(sample), items).where(counts > 0),
            "worst_partner": pd.Series(items[worst].tolist(), items, object).where(n_partners > 0),
            "z": largest,
            "p": p_values,
            "p_adjusted": holm(p_values),
            "residual": np.where(n_partners > 0, residual, np.nan),
        }
    )
    if not n_partners.all():
        reason = np.where(counts > 0, "no correlation with another item", "nobody answered")
        table["reason"] = np.where(n_partners > 0, "", reason)
    return table


@working("Pair fit")
def pair_fit(
    model: DiagnosisModel,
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
    modelled, sums = expected_sums(sample), answer_sums(sample)
    observed, expected = sums.correlations(), modelled.correlations()
    pairs = np.nonzero(np.triu(sums.counts, 1))
    columns = {
        "n_persons": sums.counts[pairs],
        "observed": observed[pairs],
        "expected": expected[pairs],
    }
    tests = {"": _correlation_z(observed, expected, sums.counts)[pairs]}
    if sample.model.max_score == 1:
        tests["log_odds_"] = _log_odds_z(_cells(sums, pairs), _cells(modelled, pairs))
    for prefix, z_values in tests.items():
        p_values = _two_sided(z_values)
        columns |= {f"{prefix}z": z_values, f"{prefix}p": p_values}
        columns[f"{prefix}p_adjusted"] = holm(p_values)
    columns["q3"] = residuals(sample).correlations[pairs]
    if (untested := np.isnan(columns["z"])).any():
        reason = np.where(columns["n_persons"] > 3, "an item is constant", "under 4 persons")
        columns["reason"] = np.where(untested, reason, "")
    names = [sample.model.q.items[side] for side in pairs]
    return pd.DataFrame(columns, pd.MultiIndex.from_arrays(names, names=["item", "partner"]))


def _two_sided(z_values: Floats) -> Floats:
    return 2 * special.ndtr(-abs(z_values))


def _correlation_z(observed: Floats, expected: Floats, counts: Floats) -> Floats:
    """Fisher's z of each observed correlation against the model's; NaN on the diagonal."""
    counts = np.where(counts > 3, counts, np.nan)
    np.fill_diagonal(counts, np.nan)
    # A perfect correlation, which few persons can show by chance, counts as half a person short.
    most = 1 - 1 / counts
    observed, expected = observed.clip(-most, most), expected.clip(-most, most)
    return (np.arctanh(observed) - np.arctanh(expected)) * np.sqrt(counts - 3)


def _cells(sums: PairSums, pairs: tuple[Integers, ...]) -> Floats:
    """The persons with 11, 00, 10 and 01 on each pair of binary items."""
    first, second, both = sums.sums[pairs], sums.sums.T[pairs], sums.products[pairs]
    return np.stack([both, sums.counts[pairs] - first - second + both, first - both, second - both])


def _log_odds_z(observed: Floats, expected: Floats) -> Floats:
    counts = observed.sum(axis=0)
    expected = expected * counts / expected.sum(axis=0)
    observed = observed + 0.5 * (observed < 1e-9 * counts).any(axis=0)  # Haldane's correction
    return [1, 1, -1, -1] @ np.log(observed / expected) / np.sqrt((1 / expected).sum(axis=0))


def _item_rmsea(sample: Sample) -> Floats:
    """The root mean square, over classes, of observed less expected shares of each score."""
    expected = sample.model.category_probabilities
    n_items, n_scores, n_classes = expected.shape
    counts = np.zeros((n_items * n_scores, n_classes))
    for block in sample.posteriors():
        rows, posterior = block.rows, block.by_class
        given = sample.scores[rows, :, None] == np.arange(n_scores)
        counts += (given.reshape(len(posterior), -1).T * sample.weights[rows]) @ posterior
    counts = counts.reshape(expected.shape)
    totals = counts.sum(axis=1, keepdims=True)
    shares = np.divide(counts, totals, out=expected.copy(), where=totals > 0)
    return np.sqrt(((shares - expected) ** 2).sum(axis=1) @ sample.model.proportions)
