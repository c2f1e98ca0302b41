"""How well a model fits a whole test."""

from collections.abc import Callable
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats, Table
from qml.data.occasions import History
from qml.diagnostics.expectations import Expectations, expectations
from qml.diagnostics.fit_verdict import ADJUSTED_NAMES, adjusted_srmsr
from qml.diagnostics.m2 import m2_statistic, rmsea_interval
from qml.diagnostics.sample import Sample, Undefined, answered_sample
from qml.errors import LimitError
from qml.models.predictions import Predictions
from qml.parallel import working

_M2_NAMES = ("m2", "m2_df", "m2_p", "rmsea2", "rmsea2_lower", "rmsea2_upper")


class FitStatistics(pd.Series):
    """A Series that prints its reasons in full, where pandas would cut them short."""

    def __repr__(self) -> str:
        reasons = {name: value for name, value in self.items() if isinstance(value, str)}
        numbers = self.drop(list(reasons)).to_string(float_format="{:.7g}".format)
        return "\n".join([numbers, *(f"{name}: {text}" for name, text in reasons.items())])


@working("Fit statistics")
def fit_statistics(
    model: Predictions,
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
    groups: Any = None,
) -> pd.Series:
    """The relative and absolute fit of a fitted model to these responses.

    With e the observed less the expected means of items and item pairs, Ξ their covariance and Δ
    their derivative by the parameters::

        M2 = N e' (Ξ⁻¹ - Ξ⁻¹ Δ (Δ' Ξ⁻¹ Δ)⁻¹ Δ' Ξ⁻¹) e
        RMSEA2 = sqrt(max(M2 - df, 0) / (N df))
        SRMSR = sqrt(mean((observed - expected correlation)²))

    Parameters
    ----------
    model : a fitted diagnosis model
    X : DataFrame or array of shape (n_persons, n_items)
        The responses that the model was fitted to, or others. Missing responses are allowed.
    sample_weight : array of shape (n_persons,), optional
        How many persons each row stands for.
    administered : bool table of shape (n_persons, n_items), optional
        As given to `fit`.
    groups : array-like of shape (n_persons,), optional
        As given to `fit`. Without them, a model with groups is judged as one population.

    Returns
    -------
    Series
        ``n_persons``, ``n_parameters``, ``log_likelihood``, ``deviance``, ``aic``, ``bic``,
        ``caic``, ``sabic``; ``m2``, ``m2_df``, ``m2_p``, ``rmsea2`` and its 90% interval
        ``rmsea2_lower``, ``rmsea2_upper``; ``srmsr``, ``madcor``; ``srmsr_chance``, which sampling
        error alone would give, and ``srmsr_adjusted``, which is left beyond it, with its 90%
        interval ``srmsr_lower``, ``srmsr_upper``; ``madq3``. A group that cannot be computed is
        NaN, and a last entry such as ``m2_reason`` says why. If some pairs of items never meet,
        ``pairs_left_out`` is their number.

    See Also
    --------
    item_fit, pair_fit : Where the misfit lies.
    compare_models : Several models side by side.

    References
    ----------
    Maydeu-Olivares, A., & Joe, H. (2006). Psychometrika, 71, 713-732.

    Liu, Y., Tian, W., & Xin, T. (2016). Journal of Educational and Behavioral Statistics, 41, 3-26.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> statistics = qml.fit_statistics(model, X)
    >>> bool(statistics["srmsr"] < 0.05)
    True
    """
    sample = answered_sample(model, X, sample_weight, administered, groups)
    found, statistics, reasons = expectations(sample), dict[str, Any](), {}
    families: dict[tuple[str, ...], Callable[[], tuple[float, ...]]] = {
        ("log_likelihood", "n_parameters"): lambda: _likelihood(model, sample),
        _M2_NAMES: lambda: _limited_information(sample, found),
        ("srmsr", "madcor", *ADJUSTED_NAMES): lambda: _correlation_misfit(found),
        ("madq3",): lambda: _typical(found.residuals.correlations(found.pairs))[1:],
    }
    for names, compute in families.items():
        try:
            statistics.update(zip(names, compute(), strict=True))
        except (Undefined, LimitError) as reason:
            statistics.update(dict.fromkeys(names, np.nan))
            reasons[f"{names[0]}_reason"] = str(reason)
    likelihood = statistics["log_likelihood"], statistics["n_parameters"]
    persons = sample.data if sample.data.occasions is None else History.of(sample.data).persons
    statistics = information_criteria(*likelihood, persons.size) | statistics
    if n_apart := comb(len(sample.data.items), 2) - len(found.counts):
        statistics["pairs_left_out"] = n_apart
    return FitStatistics(statistics | reasons)


def information_criteria(
    log_likelihood: float, n_parameters: float, n_persons: float
) -> dict[str, float]:
    """The deviance under each penalty for parameters, with what it was made from."""
    deviance = -2 * log_likelihood
    penalties = {
        "aic": 2,
        "bic": np.log(n_persons),
        "caic": np.log(n_persons) + 1,
        "sabic": np.log((n_persons + 2) / 24),
    }
    return {
        "n_persons": n_persons,
        "n_parameters": n_parameters,
        "log_likelihood": log_likelihood,
        "deviance": deviance,
        **{name: float(deviance + penalty * n_parameters) for name, penalty in penalties.items()},
    }


def _likelihood(model: Any, sample: Sample) -> tuple[float, int]:
    """With the number of parameters, among which the groups' count if their persons are known."""
    log_likelihood = float(sample.weights @ sample.posterior.log_likelihoods(sample.data))
    groups = sample.posterior.groups
    unused = groups.n_parameters if groups and sample.data.groups is None else 0
    return log_likelihood, model.n_parameters_ - unused


def _limited_information(sample: Sample, found: Expectations) -> tuple[float, ...]:
    sample.posterior.over_profiles("m2")
    statistic, df = m2_statistic(sample, found.observed)
    rmsea = float(np.sqrt(max(statistic - df, 0) / (sample.data.size * df)))
    p_value = float(special.chdtrc(df, statistic))
    return statistic, df, p_value, rmsea, *rmsea_interval(statistic, df, sample.data.size)


def _correlation_misfit(found: Expectations) -> tuple[float, ...]:
    return *_typical(np.subtract(*found.correlations)), *adjusted_srmsr(found)


def _typical(by_pair: Floats) -> tuple[float, float]:
    """The root mean square and the mean absolute value, over the pairs that have a value."""
    values = by_pair[~np.isnan(by_pair)]
    if not len(values):
        raise Undefined("No correlations: no two items both vary among persons who answered both.")
    return float(np.sqrt(np.mean(values**2))), float(np.mean(np.abs(values)))
