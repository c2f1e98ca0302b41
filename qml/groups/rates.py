"""Mastery rates by group, and the differences between groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from qml.arguments import require_share
from qml.arrays import Floats, Integers, Table
from qml.data.groups import compared_pairs
from qml.data.limits import check_limit
from qml.data.response_data import ResponseData
from qml.diagnostics.sample import answered_sample
from qml.groups.correction import PseudoValues
from qml.groups.linking import linking_terms
from qml.groups.survey import SamplingDesign, add_model_error, t_tests
from qml.models.base import DiagnosisModel
from qml.models.intervals import holm, wilson_interval
from qml.models.posterior import Posterior
from qml.parallel import working

MAX_GROUPS = 2000


def mastery_rates(
    model: DiagnosisModel,
    X: Table,
    groups: Any = None,
    sample_weight: Any = None,
    clusters: Any = None,
    *,
    administered: Table | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The share of each group that has mastered each attribute.

    A group's mean of `predict_proba` is drawn towards the whole, and these rates undo that. On the
    fit's own responses, they average to the mean probability of everybody. The intervals allow for
    misclassification, the estimation of the model, rival solutions, the weights and the clusters.

    Parameters
    ----------
    model : a fitted diagnosis model
        With or without groups.
    X : DataFrame or array of shape (n_persons, n_items)
    groups, sample_weight, clusters : array-like of shape (n_persons,), optional
        A Series is matched by its index, and a name picks a column of X. `clusters` are the units
        that were sampled, such as schools. The fit's own responses have its weights and clusters.
    administered : bool table of shape (n_persons, n_items), optional
    level : float
        The coverage of the intervals.

    Returns
    -------
    DataFrame with a row for each group and attribute
        ``group`` ("all" without groups), ``attribute``, ``rate``, ``standard_error``, ``lower``,
        ``upper``, and the ``n_persons`` who have answers and weight. The numbers are NaN for an
        attribute that has a single item, or of which the group answered none.

    See Also
    --------
    mastery_differences : The gaps between the groups.

    Examples
    --------
    >>> study = qml.simulate_groups([[1, 0], [0, 1], [1, 1]] * 4)
    >>> model = qml.GDINA([[1, 0], [0, 1], [1, 1]] * 4).fit(study.responses, groups=study.groups)
    >>> qml.mastery_rates(model, study.responses, study.groups)["rate"].round(1).tolist()
    [0.6, 0.4, 0.8, 0.6]
    """
    require_share("level", level)
    sample = answered_sample(
        model, X, sample_weight, administered, groups, clusters, by_group=False
    )
    return estimate_rates(sample.posterior, sample.data).table(level)


def mastery_differences(
    model: DiagnosisModel,
    X: Table,
    groups: Any = None,
    sample_weight: Any = None,
    clusters: Any = None,
    *,
    reference: Any = None,
    administered: Table | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The differences between the groups' `mastery_rates`, with intervals.

    Parameters
    ----------
    model, X, groups, sample_weight, clusters, administered, level
        As for `mastery_rates`. The fit's own responses also have its groups.
    reference : a group's label, optional
        The group that all others are compared with. By default every pair is compared.

    Returns
    -------
    DataFrame with a row for each pair of groups and each attribute
        ``group``, ``reference``, ``attribute``; the ``difference``, which is the group's rate less
        the reference's; ``standard_error``, ``lower``, ``upper``, ``p_value``, and Holm's
        ``p_adjusted`` over all rows.

    Examples
    --------
    >>> study = qml.simulate_groups([[1, 0], [0, 1], [1, 1]] * 4)
    >>> model = qml.GDINA([[1, 0], [0, 1], [1, 1]] * 4).fit(study.responses)
    >>> gaps = qml.mastery_differences(model, study.responses, study.groups)
    >>> (gaps["lower"] > 0).tolist()
    [True, True]
    """
    require_share("level", level)
    sample = answered_sample(model, X, sample_weight, administered, groups, clusters)
    return estimate_rates(sample.posterior, sample.data).differences(reference, level)


@dataclass(frozen=True, eq=False)
class GroupRates:
    """The estimates from which both tables are made.

    Attributes
    ----------
    groups, attributes : Index
    values, variances : arrays of shape (n_groups, n_attributes)
        NaN where there is no evidence. The variances take the model's parameters as known.
    deviations : array of shape (n_alternatives, n_groups, n_attributes)
        As from `PseudoValues.deviations`.
    terms : for each attribute, a sparse array of shape (n_terms, n_groups)
        The product of two groups' columns is the covariance that shared clusters and items give.
    df, n_persons : arrays of shape (n_groups,)
    """

    groups: pd.Index
    attributes: pd.Index
    values: Floats
    variances: Floats
    deviations: Floats
    terms: list[sparse.csc_array]
    df: Floats
    n_persons: Integers

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """That of `mastery_rates`."""
        errors, df = add_model_error(self.variances, self.df[:, None], self.deviations)
        widening = special.stdtrit(df, (1 + level) / 2) / special.ndtri((1 + level) / 2)
        values = self.values.ravel()
        bounds = wilson_interval(values, (errors * widening).ravel(), level).clip(0, 1)
        index = pd.MultiIndex.from_product([self.groups, self.attributes])
        return index.to_frame(index=False, name=["group", "attribute"]).assign(
            rate=values,
            standard_error=errors.ravel(),
            lower=bounds[0],
            upper=bounds[1],
            n_persons=self.n_persons.repeat(len(self.attributes)),
        )

    def differences(self, reference: Any = None, level: float = 0.95) -> pd.DataFrame:
        """That of `mastery_differences`."""
        first, second = compared_pairs(self.groups, reference)
        named = {"group": self.groups[first], "reference": self.groups[second]}
        return self.contrasts(np.column_stack([first, second]), [1, -1], named, level)

    def contrasts(
        self, members: Integers, signs: list[int], named: dict[str, Any], level: float = 0.95
    ) -> pd.DataFrame:
        """Test sums of the rates of the groups in each row of `members`, with these `signs`.

        The table has a row for each sum and attribute, and begins with the columns `named`.
        """
        own, products = self.variances[members], np.outer(signs, signs) - np.eye(len(signs))
        pairs = members[:, :, None], members[:, None]
        shared = [((at.T @ at).toarray()[pairs] * products).sum(axis=(1, 2)) for at in self.terms]
        variances = (own.sum(axis=1) + np.transpose(shared)).clip(1e-12)
        df = own.sum(axis=1) ** 2 / (own**2 / self.df[members, None]).sum(axis=1)  # Satterthwaite's
        errors, df = add_model_error(variances, df, signs @ self.deviations[:, members])
        differences, size = (signs @ self.values[members]).ravel(), len(self.attributes)
        table = pd.DataFrame({name: labels.repeat(size) for name, labels in named.items()}).assign(
            attribute=self.attributes[np.tile(np.arange(size), len(members))],
            difference=differences,
        )
        table = table.join(t_tests(differences, errors.ravel(), df.ravel(), level))
        return table.assign(p_adjusted=holm(table["p_value"].to_numpy()))


@working("Mastery rates")
def estimate_rates(posterior: Posterior, data: ResponseData) -> GroupRates:
    """The weighted mean of each group's pseudo-values, with its errors."""
    labels = pd.Index(["all"]) if data.groups is None else data.groups.categories
    check_limit(len(labels), MAX_GROUPS, "groups", "For a number, use qml.regress_mastery.")
    members, design, weights = data.group_rows(), SamplingDesign(data), data.frequencies
    pseudo = PseudoValues(posterior, data, members)
    sizes = np.array([weights[rows].sum() for rows in members])

    def means(values: Floats) -> Floats:
        return np.array([weights[rows] @ values[rows] for rows in members]) / sizes[:, None]

    rates, by_unit, df = means(pseudo.values), [], []
    for rows, own in zip(members, rates, strict=True):
        totals, own_df = design.totals(rows)
        by_unit.append(totals @ sparse.csc_array(pseudo.values[rows] - own))
        df.append(own_df)
    abreast, size = sparse.hstack(by_unit, "csc"), rates.shape[1]
    terms = [abreast[:, attribute::size] for attribute in range(size)]
    if 2 * data.size >= posterior.n_persons:  # these may be the persons who set the items' ease
        links = (linking_terms(pseudo.answers[:, items == 1]) for items in posterior.q.entries.T)
        terms = [sparse.vstack(both, "csc") for both in zip(terms, links, strict=True)]
    sampling = np.transpose([(own**2).sum(axis=0) for own in terms])
    # Where all persons are alike, the next one may still differ.
    floors = 1 / (np.array([[data.part(rows).size] for rows in members]) + 1) ** 2
    variances = np.maximum(sampling, floors) + pseudo.unresolved
    for own, known in zip(rates.T, pseudo.has_evidence.T, strict=True):
        own[known] = _within_bounds(own[known], sizes[known])
    unknown = np.where(pseudo.has_evidence, 0, np.nan)
    return GroupRates(
        labels,
        posterior.q.attributes,
        rates + unknown,
        variances + unknown,
        pseudo.deviations(means),
        terms,
        np.array(df),
        np.array([*map(len, members)] if data.has_sampling_weights else sizes.round(), int),
    )


def _within_bounds(rates: Floats, sizes: Floats) -> Floats:
    """The nearest rates between 0 and 1 that have the same weighted mean, if any do."""
    if (rates == rates.clip(0, 1)).all():
        return rates
    total, reach = sizes @ rates, abs(rates).max() + 1
    if not 0 < total < sizes.sum():
        return rates.clip(0, 1)
    shift = optimize.brentq(lambda by: sizes @ (rates + by).clip(0, 1) - total, -reach, reach)
    return (rates + shift).clip(0, 1)
