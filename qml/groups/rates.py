"""Mastery rates by group, and the differences between groups."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from qml.arguments import require_share
from qml.arrays import MISSING, Floats, Table
from qml.data.limits import check_limit
from qml.data.names import listing, name_key, name_keys
from qml.data.response_data import ResponseData
from qml.diagnostics.item_fit import holm
from qml.diagnostics.sample import answered_sample
from qml.engine.em import run_em
from qml.engine.groups import Prevalence, ShiftedPrevalence
from qml.errors import InputError
from qml.groups.correction import FLAT, Correction, has_free_proportions
from qml.groups.item_uncertainty import ItemUncertainty
from qml.groups.survey import SamplingDesign, t_tests
from qml.models.base import DiagnosisModel
from qml.models.grouping import whole_posterior
from qml.models.intervals import wilson_interval
from qml.models.profile_posterior import ProfilePosterior
from qml.parallel import working

MAX_GROUPS = 2000
MAX_PAIRS = 100_000

_TOLERANCE, _MOST_STEPS = 1e-5, 2000
# From fewer persons, estimates of the items hide misclassification, and so shrink gaps.
_THIN_SAMPLE = 500


class _Rates(NamedTuple):
    groups: pd.Index
    attributes: pd.Index
    values: Floats
    """By group and attribute."""
    covariances: Floats
    """By attribute, group and group."""
    df: Floats
    n_persons: Floats

    @property
    def variances(self) -> Floats:
        return np.einsum("kgg->gk", self.covariances)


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

    Each group's distribution of profiles is estimated by maximum likelihood, given the model's
    items. A mean of `predict_proba` would instead be drawn towards the whole. The standard errors
    allow for misclassification, the estimation of the items, the weights and the clusters.

    Parameters
    ----------
    model : a fitted diagnosis model
        With or without groups.
    X : DataFrame or array of shape (n_persons, n_items)
    groups, sample_weight, clusters : array-like of shape (n_persons,), optional
        A Series is matched by its index, and a name picks a column of X. `clusters` are the units
        that were sampled, such as schools.
    administered : bool table of shape (n_persons, n_items), optional
    level : float
        The coverage of the intervals.

    Returns
    -------
    DataFrame with a row for each group and attribute
        ``group`` ("all" without groups), ``attribute``, ``rate``, ``standard_error``, ``lower``,
        ``upper``, and the ``n_persons`` who have answers and weight.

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
    rates = _estimate(model, X, groups, sample_weight, clusters, administered)
    size, values, errors = len(rates.attributes), rates.values.ravel(), np.sqrt(rates.variances)
    widening = special.stdtrit(rates.df, (1 + level) / 2) / special.ndtri((1 + level) / 2)
    lower, upper = wilson_interval(values, (errors * widening[:, None]).ravel(), level).clip(0, 1)
    index = pd.MultiIndex.from_product([rates.groups, rates.attributes])
    return index.to_frame(index=False, name=["group", "attribute"]).assign(
        rate=values,
        standard_error=errors.ravel(),
        lower=lower,
        upper=upper,
        n_persons=rates.n_persons.repeat(size),
    )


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
        As for `mastery_rates`.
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
    rates = _estimate(model, X, groups, sample_weight, clusters, administered)
    labels, size = rates.groups, len(rates.attributes)
    if len(labels) < 2:
        raise InputError(f"A difference needs two groups; there is only {listing(labels)}.")
    if reference is None:
        second, first = np.triu_indices(len(labels), 1)
        check_limit(len(first), MAX_PAIRS, "pairs of groups", "Name a reference.")
    elif name_key(reference) in (keys := name_keys(labels)):
        first = np.delete(np.arange(len(labels)), place := keys.index(name_key(reference)))
        second = np.full(len(first), place)
    else:
        raise InputError(f"reference must be one of {listing(labels)}; got {reference!r}.")
    ones, others = rates.variances[first], rates.variances[second]
    errors = np.sqrt((ones + others - 2 * rates.covariances[:, first, second].T).clip(1e-12))
    # Satterthwaite's degrees of freedom.
    df = (ones + others) ** 2 / (
        ones**2 / rates.df[first, None] + others**2 / rates.df[second, None]
    )
    differences = (rates.values[first] - rates.values[second]).ravel()
    columns = {
        "group": labels[first.repeat(size)],
        "reference": labels[second.repeat(size)],
        "attribute": rates.attributes[np.tile(np.arange(size), len(first))],
        "difference": differences,
    }
    table = pd.DataFrame(columns).join(t_tests(differences, errors.ravel(), df.ravel(), level))
    return table.assign(p_adjusted=holm(table["p_value"].to_numpy()))


def own_correction(
    fitted: ProfilePosterior, part: ResponseData, averaged: bool = False
) -> Correction:
    """The `Correction` of one group, at the distribution of classes that fits it best.

    If `averaged`, it starts from the model's diagnoses, and not from its estimates.
    """
    posterior, whole = whole_posterior(replace(fitted, draws=None), part), fitted.proportions
    if averaged:
        nobody = replace(part.take(slice(1)), scores=np.full_like(part.scores[:1], MISSING))
        posterior = np.vstack([block.by_class for block in fitted.diagnoses(part)])
        whole = next(replace(fitted, skips=None).diagnoses(nobody)).by_class[0].clip(1e-12)
    given = posterior, part.frequencies, whole
    if has_free_proportions(fitted, part):
        problem = Prevalence(*given)
    else:
        profiles = fitted.class_profiles
        problem = ShiftedPrevalence(*given, profiles, FLAT * np.eye(profiles.shape[1]))
    solution = run_em(problem, problem.start(None), _TOLERANCE, _MOST_STEPS)
    return Correction(fitted, part, problem.posterior(solution.parameters))


@working("Mastery rates")
def _estimate(
    model: DiagnosisModel,
    X: Table,
    groups: Any,
    sample_weight: Any,
    clusters: Any,
    administered: Table | None,
) -> _Rates:
    sample = answered_sample(model, X, sample_weight, administered, groups, by_group=False)
    fitted, data = sample.model, sample.data
    labels = pd.Index(["all"]) if data.groups is None else data.groups.categories
    check_limit(len(labels), MAX_GROUPS, "groups", "For a number, use qml.regress_mastery.")
    members, design = data.group_rows(), SamplingDesign(data, clusters)
    items, profiles = ItemUncertainty(model, design), fitted.class_profiles
    is_thin = fitted.draws is not None and model.n_persons_ < _THIN_SAMPLE
    rates, terms, slopes, df, floors = [], [], [], [], []
    for rows in members:
        part = data.part(rows)
        correction, shares = own_correction(fitted, part), part.frequencies / part.size
        stretched = correction.stretch(profiles)
        slopes.append(correction.item_slopes(items.scores, stretched, shares[:, None])[:, 0])
        if is_thin and not has_free_proportions(fitted, part):
            correction = own_correction(fitted, part, averaged=True)
            stretched = correction.stretch(profiles)
        rates.append(correction.proportions @ profiles)
        totals, own_df = design.totals(rows)
        influences = (correction.posterior @ stretched - rates[-1]) * correction.inflation
        terms.append(totals.tocsc() @ sparse.csc_array(influences))
        df.append(own_df)
        floors.append(1 / (part.size + 1) ** 2)
    covariances, abreast = [], sparse.hstack(terms, "csc")
    for attribute, by_item in enumerate(np.swapaxes(slopes, 0, 1)):
        own = abreast[:, attribute :: profiles.shape[1]]
        sampling = (own.T @ own).toarray()
        # Where all persons are alike, the next one may still differ.
        np.fill_diagonal(sampling, np.maximum(np.diag(sampling), floors))
        covariances.append(sampling + items.of(by_item))
    sizes = [
        len(rows) if data.has_sampling_weights else data.frequencies[rows].sum() for rows in members
    ]
    numbers = np.clip(rates, 0, 1), np.array(covariances), np.array(df), np.array(sizes, int)
    return _Rates(labels, fitted.q.attributes, *numbers)
