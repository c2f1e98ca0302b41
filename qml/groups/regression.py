"""Three-step regression: fit the model, diagnose, and relate mastery to other variables.

The third step takes pseudo-values in the place of mastery, which corrects it for misclassification.
"""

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
from qml.groups.correction import FLAT
from qml.groups.item_uncertainty import ItemUncertainty
from qml.groups.rates import own_correction
from qml.groups.survey import SamplingDesign, t_tests
from qml.models.base import DiagnosisModel
from qml.models.fitting import warn
from qml.parallel import working

MAX_TERMS = 200

_MOST_STEPS, _TOLERANCE, _ENDLESS_LOG_ODDS = 100, 1e-8, 10.0


class _ThirdStep:
    """The persons who count, their pseudo-values, and the errors of what is estimated from them."""

    def __init__(
        self, model: Any, X: Table, sample_weight: Any, clusters: Any, administered: Table | None
    ) -> None:
        sample = answered_sample(model, X, sample_weight, administered, by_group=False)
        self.fitted, self.data = sample.model, sample.data
        self.rows = np.flatnonzero(self.data.frequencies)
        self.shares = self.data.frequencies[self.rows] / self.data.size
        self.correction = own_correction(self.fitted, self.data.part(self.rows))
        design = SamplingDesign(self.data, clusters)
        self._totals, self.df = design.totals(self.rows)
        self._items = ItemUncertainty(model, design)

    def item_slopes(self, stretched: Floats, loadings: Floats) -> Floats:
        weighted = loadings * self.shares[:, None]
        return self.correction.item_slopes(self._items.scores, stretched, weighted)

    def covariance(self, hessian: Floats, terms: Floats, item_slopes: Floats) -> Floats:
        """The sandwich, for estimates at which the mean of the persons' `terms` is zero."""
        totals, inverse = self._totals @ terms, np.linalg.pinv(hessian)
        return inverse @ (totals.T @ totals + self._items.of(item_slopes)) @ inverse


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
    stretched, tables = step.correction.stretch(step.fitted.class_profiles), []
    by_attribute = (step.correction.posterior @ stretched).T, step.item_slopes(stretched, design)
    for attribute, mastery, slopes in zip(step.fitted.q.attributes, *by_attribute, strict=True):
        estimates, hessian = _logistic(design, mastery, step.shares, FLAT / step.data.size)
        residuals = design * (mastery - expit(design @ estimates))[:, None]
        covariance = to_units @ step.covariance(hessian, residuals, slopes) @ to_units.T
        if abs(estimates).max() > _ENDLESS_LOG_ODDS:
            warn(f"For {shown(attribute)}, some persons are all masters or none: no estimate.")
            estimates, covariance = estimates * np.nan, covariance * np.nan
        estimates = to_units @ estimates
        columns = {"attribute": attribute, "term": ["intercept", *terms], "estimate": estimates}
        tests = t_tests(estimates, np.sqrt(np.diag(covariance)), step.df, level)
        tables.append(pd.DataFrame(columns).join(tests))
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
    values = (values - step.shares @ values)[:, None]
    correction, profiles = step.correction, step.fitted.class_profiles
    estimates, variances = [], []
    for chosen in [profiles] if read_switch("jointly", jointly) else profiles.T:
        design = np.column_stack([np.ones(len(profiles)), chosen])
        hessian, stretched = design.T * correction.proportions @ design, correction.stretch(design)
        products = correction.posterior @ stretched * values
        effects = np.linalg.pinv(hessian) @ (step.shares @ products)
        expected = correction.stretch(design * (design @ effects)[:, None])
        slopes = step.item_slopes(stretched, values)
        slopes -= step.item_slopes(expected, np.ones_like(values))
        terms = products - correction.posterior @ expected
        estimates += [*effects[1:]]
        variances += [*np.diag(step.covariance(hessian, terms, slopes[:, 0]))[1:]]
    table = pd.DataFrame({"attribute": step.fitted.q.attributes, "estimate": estimates})
    return table.join(t_tests(np.array(estimates), np.sqrt(variances), step.df, level))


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
