"""Three-step regression: fit the model, diagnose, and relate mastery to other variables.

The third step takes pseudo-values in the place of mastery, which corrects it for misclassification.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from qml.arguments import read_switch, require_share
from qml.arrays import Floats, Table
from qml.data.limits import check_limit
from qml.data.names import listing, numbered, shown
from qml.data.person_values import read_labels
from qml.data.response_data import ResponseData
from qml.diagnostics.sample import answered_sample
from qml.errors import InputError
from qml.groups.correction import PseudoValues
from qml.groups.survey import SamplingDesign, add_model_error, t_tests
from qml.models.base import DiagnosisModel
from qml.models.fitting import warn
from qml.parallel import working

MAX_TERMS = 200

_MOST_STEPS, _TOLERANCE, _ENDLESS_LOG_ODDS = 100, 1e-8, 10.0
# The precision of a prior on log-odds that does no more than keep them finite.
_FLAT = 0.03


class _ThirdStep:
    """The persons who count, their pseudo-values, and the errors of what is estimated from them."""

    def __init__(
        self, model: Any, X: Table, sample_weight: Any, clusters: Any, administered: Table | None
    ) -> None:
        sample = answered_sample(
            model, X, sample_weight, administered, clusters=clusters, by_group=False
        )
        self.attributes, self.data = sample.posterior.q.attributes, sample.data
        self.rows = np.flatnonzero(self.data.frequencies)
        self.shares = self.data.frequencies[self.rows] / self.data.size
        self.pseudo = PseudoValues(sample.posterior, self.data, [self.rows])
        self.values, self.has_evidence = self.pseudo.values[self.rows], self.pseudo.has_evidence[0]
        self.totals, self.df = SamplingDesign(self.data).totals(self.rows)

    def deviations(self, statistic: Callable[[Floats], Floats]) -> Floats:
        """As `PseudoValues.deviations`, for a statistic of these rows."""
        return self.pseudo.deviations(lambda values: statistic(values[self.rows]))


@working("Regression")
def regress_mastery(
    model: DiagnosisModel,
    X: Table,
    covariates: Any,
    sample_weight: Any = None,
    clusters: Any = None,
    *,
    administered: Table | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """A logistic regression of each attribute on covariates, corrected for misclassification.

    Parameters
    ----------
    model, X, sample_weight, clusters, administered, level
        As for `mastery_rates`.
    covariates : DataFrame, Series, array, or names of columns of X
        Numbers enter as they are. Each other label is compared with its column's first.

    Returns
    -------
    DataFrame with a row for each attribute and term
        ``attribute``, ``term``, the ``estimate`` in log-odds, ``standard_error``, ``lower``,
        ``upper`` and ``p_value``.

    References
    ----------
    Bolck, A., Croon, M., & Hagenaars, J. (2004). Political Analysis, 12, 3-27.

    Examples
    --------
    >>> study = qml.simulate_groups([[1, 0], [0, 1], [1, 1]] * 4, {"a": 0, "b": 0.5})
    >>> model = qml.GDINA([[1, 0], [0, 1], [1, 1]] * 4).fit(study.responses)
    >>> qml.regress_mastery(model, study.responses, study.groups)["term"].tolist()
    ['intercept', 'group: b', 'intercept', 'group: b']
    """
    require_share("level", level)
    step = _ThirdStep(model, X, sample_weight, clusters, administered)
    terms = _read_covariates(covariates, step.data, step.rows)
    means = step.shares @ terms.to_numpy()
    spreads = np.sqrt(step.shares @ (terms.to_numpy() - means) ** 2)
    design = np.column_stack([np.ones(len(terms)), (terms.to_numpy() - means) / spreads])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError(f"Among the covariates {listing(terms)}, one follows from the others.")
    to_units = np.diag([1, *(1 / spreads)])
    to_units[0, 1:] = -means / spreads
    by_model, tables = step.deviations(lambda values: values.T * step.shares @ design), []
    for index, (attribute, mastery) in enumerate(zip(step.attributes, step.values.T, strict=True)):
        estimates, hessian = _logistic(design, mastery, step.shares, _FLAT / step.data.size)
        by_unit = step.totals @ (design * (mastery - expit(design @ estimates))[:, None])
        to_estimates = np.linalg.pinv(hessian) @ to_units.T
        variances = ((by_unit @ to_estimates) ** 2).sum(axis=0)
        errors, df = add_model_error(variances, step.df, by_model[:, index] @ to_estimates)
        is_endless = step.has_evidence[index] and abs(estimates).max() > _ENDLESS_LOG_ODDS
        if is_endless:
            warn(f"For {shown(attribute)}, some persons are all masters or none: no estimate.")
        if is_endless or not step.has_evidence[index]:
            estimates, errors = estimates * np.nan, errors * np.nan
        estimates = to_units @ estimates
        columns = {"attribute": attribute, "term": ["intercept", *terms], "estimate": estimates}
        tables.append(pd.DataFrame(columns).join(t_tests(estimates, errors, df, level)))
    return pd.concat(tables, ignore_index=True)


@working("Regression")
def regress_outcome(
    model: DiagnosisModel,
    X: Table,
    outcome: Any,
    sample_weight: Any = None,
    clusters: Any = None,
    *,
    jointly: bool = False,
    administered: Table | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """How far masters differ from the others in an outcome, corrected for misclassification.

    Parameters
    ----------
    model, X, sample_weight, clusters, administered, level
        As for `mastery_rates`.
    outcome : numbers of shape (n_persons,), or the name of a column of X
        It must not be made from the same answers, as a total score is.
    jointly : bool
        Whether one linear regression takes all attributes, so that each is adjusted for the rest.

    Returns
    -------
    DataFrame with a row for each attribute
        ``attribute``, the ``estimate`` of masters less others, ``standard_error``, ``lower``,
        ``upper`` and ``p_value``.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=2, n_items=12)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> table = qml.regress_outcome(model, test.responses, 2 * test.profiles["A1"], jointly=True)
    >>> table["estimate"].round().abs().tolist()
    [2.0, 0.0]
    """
    require_share("level", level)
    step = _ThirdStep(model, X, sample_weight, clusters, administered)
    values = _numbers("outcome", step.data.by_person("outcome", outcome).iloc[step.rows])
    values, mastery = values - step.shares @ values, step.pseudo.mastery[step.rows]
    centred, least = mastery - step.shares @ mastery, 1 / (step.data.size + 1)
    covariance = centred.T * step.shares @ centred + step.pseudo.error_covariances[0]
    spreads = np.sqrt(np.diag(covariance)).clip(1e-6)
    is_joint = read_switch("jointly", jointly)
    correlations = covariance / np.outer(spreads, spreads) if is_joint else np.eye(len(spreads))

    def inverse_covariance(pseudo_values: Floats) -> Floats:
        rates = (step.shares @ pseudo_values).clip(least, 1 - least)
        spreads = np.sqrt(rates * (1 - rates))
        return np.linalg.pinv(correlations) / np.outer(spreads, spreads)

    def effects(pseudo_values: Floats) -> Floats:
        return inverse_covariance(pseudo_values) @ (step.shares * values @ pseudo_values)

    estimates = effects(step.values)
    explained = (centred @ estimates)[:, None] if is_joint else centred * estimates
    terms = (step.values - step.shares @ step.values) * values[:, None] - centred * explained
    by_unit = step.totals @ (terms - step.shares @ terms) @ inverse_covariance(step.values)
    errors, df = add_model_error((by_unit**2).sum(axis=0), step.df, step.deviations(effects))
    estimates, errors = np.where(step.has_evidence, [estimates, errors], np.nan)
    table = pd.DataFrame({"attribute": step.attributes, "estimate": estimates})
    return table.join(t_tests(estimates, errors, df, level))


def _logistic(
    design: Floats, values: Floats, shares: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """The estimates and the Hessian, by Newton's method: `values` may lie outside 0 and 1."""
    estimates = np.zeros(design.shape[1])
    for _ in range(_MOST_STEPS):
        fitted = expit(design @ estimates)
        hessian = design.T * (shares * fitted * (1 - fitted)) @ design + ridge * np.eye(
            len(estimates)
        )
        move = np.linalg.solve(hessian, (shares * (values - fitted)) @ design - ridge * estimates)
        estimates += move / max(1, abs(move).max())
        if abs(move).max() < _TOLERANCE:
            break
    return estimates, hessian


def _read_covariates(covariates: Any, data: ResponseData, rows: Any) -> pd.DataFrame:
    """A column of numbers for each term, in these `rows`."""
    names = [covariates] if isinstance(covariates, str) else covariates
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        given = [(name, name) for name in names]
    else:
        table = pd.DataFrame(covariates)
        if isinstance(table.columns, pd.RangeIndex):
            table = table.set_axis(numbered("x", table.shape[1]), axis=1)
        given = list(table.items())
    terms: dict[Any, Floats] = {}
    for name, column in given:
        what = f"covariate {shown(name)}"
        values = data.by_person(what, column).iloc[rows]
        if values.nunique(dropna=False) < 2:
            raise InputError(f"The {what} is the same for everybody.")
        # A few stray cells of text do not turn a column of numbers into labels.
        is_number = pd.to_numeric(values.astype(object), errors="coerce").notna().mean() > 0.5
        if is_number and not isinstance(values.dtype, pd.CategoricalDtype):
            terms[name] = _numbers(what, values)
            continue
        labels = read_labels(what, values)
        check_limit(len(terms) + len(labels.categories) - 1, MAX_TERMS, "terms in a regression")
        terms |= {f"{name}: {label}": 1.0 * (labels == label) for label in labels.categories[1:]}
    return pd.DataFrame(terms, range(len(rows)))


def _numbers(name: str, values: pd.Series) -> Floats:
    numbers = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(float)
    if (bad := ~np.isfinite(numbers)).any():
        raise InputError(
            f"The {name} must be a number for everybody, but is {listing(values[bad], 4)} for "
            f"person {listing(values.index[bad], 4)}. Fill it in, or take their rows out."
        )
    return numbers
