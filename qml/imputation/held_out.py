"""A score for tuning an imputer, which never takes an imputed cell for an answer."""

from dataclasses import replace
from itertools import takewhile
from numbers import Integral
from typing import Any

import numpy as np

from qml.arguments import make_generator, require_number
from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.imputation.rfti import RFTIImputer
from qml.models.pipelines import flat_steps
from qml.models.posterior import as_fitted
from qml.models.profile_posterior import ProfilePosterior

# Recalibration starts from the model's own probabilities, which are worth so many persons.
_PRIOR_STRENGTH = 10


def held_out_score(
    estimator: Any, X: Table, y: None = None, *, n_folds: int = 5, random_state: Any = 0
) -> float:
    """How well a diagnosis, made after any imputation, predicts answers hidden from both.

    Pass it as ``scoring=`` to `GridSearchCV` or `cross_val_score`. A Pipeline's own `score` adds up
    the imputed cells as if they were answers, and so rewards the imputer that fills the fewest.

    The answers given are dealt into folds. Each fold in turn is hidden, and predicted from the rest
    and from what is imputed on the rest, so every candidate is judged on the same cells::

        score = mean of log(sum_c P(c | the person's other cells) P_j(x_j | c))

    P_j is estimated again from the other folds' real answers. Imputing biases item parameters, and
    what is judged here is the diagnosis.

    Parameters
    ----------
    estimator : a fitted diagnosis model, or a Pipeline that ends in one
        Any imputers must come just before the model.
    X : DataFrame or array of shape (n_persons, n_columns)
    y : None
        Ignored.
    n_folds : int
    random_state : int or None
        Keep it the same for all candidates.

    Returns
    -------
    float
        The mean log-probability of an answer. Higher is better.

    See Also
    --------
    RFTIImputer

    Examples
    --------
    >>> import qml
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.pipeline import make_pipeline
    >>> test = qml.simulate(n_attributes=3, n_items=12, n_persons=300, missing_rate=0.3)
    >>> q = test.q_matrix
    >>> pipeline = make_pipeline(qml.RFTIImputer(q, 0.5, n_trees=5), qml.GDINA(q, "dina"))
    >>> grid = {"rftiimputer": [pipeline[0], "passthrough"]}
    >>> search = GridSearchCV(pipeline, grid, scoring=qml.held_out_score, cv=2)
    >>> search.fit(test.responses).best_params_  # nothing is gained where skips are random
    {'rftiimputer': 'passthrough'}
    """
    require_number("n_folds", n_folds, Integral, 2)
    *steps, last = flat_steps(estimator) or [estimator]
    fitted = as_fitted(getattr(last, "model_", last)).over_profiles("imputer")
    imputers = [step for step in steps if isinstance(step, RFTIImputer)]
    before = list(takewhile(lambda step: step not in imputers, steps))
    if len(before) + len(imputers) < len(steps):
        raise InputError("held_out_score needs the imputer to be the last step before the model.")
    for step in before:
        X = step.transform(X)
    data = fitted.match(X)
    if not data.answered.any():
        raise InputError("Nobody in the responses answered any item.")
    folds = make_generator(random_state).integers(n_folds, size=data.scores.shape)
    hidden = (data.observed & (folds == fold) for fold in range(n_folds))
    total = sum(_log_probability(fitted, imputers, data, cells) for cells in hidden)
    return float(total / data.observed.sum())


def _log_probability(
    fitted: ProfilePosterior, imputers: list[RFTIImputer], data: ResponseData, hidden: Booleans
) -> float:
    """That of the answers in the `hidden` cells, each given all the cells that are not."""

    def hide(known: ResponseData) -> ResponseData:
        # A hidden answer counts as not presented, so that it does not pass for a skip.
        administered = ~hidden if known.administered is None else known.administered & ~hidden
        scores = np.where(hidden, np.int8(MISSING), known.scores)
        return replace(known, scores=scores, administered=administered)

    rest = real = hide(data)
    for imputer in imputers:
        rest = hide(fitted.match(imputer.impute(rest)))
    probabilities, total = _recalibrate(fitted, rest, real.scores), 0.0
    for block in fitted.posteriors(rest):
        persons, items = np.nonzero(hidden[block.rows])
        predicted = np.tensordot(block.by_class, probabilities, (1, 2))
        total += np.log(predicted[persons, items, data.scores[block.rows][persons, items]]).sum()
    return total


def _recalibrate(fitted: ProfilePosterior, data: ResponseData, answers: Integers) -> Floats:
    """Category probabilities after one M-step on the `answers`, at the posteriors given `data`."""
    items = fitted.items
    counts = items.category_probabilities(fitted.probabilities) * fitted.proportions
    counts *= _PRIOR_STRENGTH
    for block in fitted.posteriors(data):
        given = answers[block.rows, :, None] == np.arange(fitted.max_score + 1)
        counts[:, :-1] += np.tensordot(given, block.by_class, (0, 0))
    return items.category_probabilities(items.maximize(counts, fitted.probabilities))
