"""How well a model fits a whole test."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats, Table
from qml.diagnostics.fit_verdict import ADJUSTED_NAMES, adjusted_srmsr
from qml.diagnostics.m2 import m2_statistic, rmsea_interval
from qml.diagnostics.pairs import PairSums, answer_sums, expected_sums, residuals
from qml.diagnostics.sample import Sample, Undefined, answered_sample
from qml.models.base import DiagnosisModel
from qml.models.posterior import without_profiles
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
    model: DiagnosisModel,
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
        NaN, and a last entry ``m2_reason``, ``srmsr_reason`` or ``madq3_reason`` says why. If some
        pairs of items never meet, ``pairs_left_out`` is their number.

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
    if not sample.posterior.lists_profiles:
        reason = str(without_profiles("fit statistics", sample.posterior.kind))
        criteria = information_criteria(np.nan, np.nan, sample.data.size)
        return FitStatistics(criteria | {"log_likelihood_reason": reason})
    sums, (log_likelihood, residual_correlations) = answer_sums(sample), residuals(sample)
    statistics: dict[str, Any] = information_criteria(
        log_likelihood, sample.model.n_parameters, sample.data.size
    )
    families: dict[tuple[str, ...], Callable[[], tuple[float, ...]]] = {
        _M2_NAMES: lambda: _limited_information(sample, sums),
        ("srmsr", "madcor", *ADJUSTED_NAMES): lambda: _correlation_misfit(sample, sums),
        ("madq3",): lambda: _typical(residual_correlations)[1:],
    }
    reasons = {}
    for names, compute in families.items():
        try:
            statistics.update(zip(names, compute(), strict=True))
        except Undefined as reason:
            statistics.update(dict.fromkeys(names, np.nan))
            reasons[f"{names[0]}_reason"] = str(reason)
    if n_apart := int(np.triu(sums.counts == 0, 1).sum()):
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


def _limited_information(sample: Sample, sums: PairSums) -> tuple[float, ...]:
    statistic, df = m2_statistic(sample, sums)
    rmsea = float(np.sqrt(max(statistic - df, 0) / (sample.data.size * df)))
    p_value = float(special.chdtrc(df, statistic))
    return statistic, df, p_value, rmsea, *rmsea_interval(statistic, df, sample.data.size)


def _correlation_misfit(sample: Sample, sums: PairSums) -> tuple[float, ...]:
    observed, expected = sums.correlations(), expected_sums(sample).correlations()
    raw = _typical(observed - expected)
    return *raw, *adjusted_srmsr(sample.model, observed, expected, sums.counts)


def _typical(by_pair: Floats) -> tuple[float, float]:
    """The root mean square and the mean absolute value, over the pairs that have a value."""
    values = by_pair[np.triu(~np.isnan(by_pair), 1)]
    if not len(values):
        raise Undefined("No correlations: no two items both vary among persons who answered both.")
    return float(np.sqrt(np.mean(values**2))), float(np.mean(np.abs(values)))
