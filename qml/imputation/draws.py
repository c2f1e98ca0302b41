"""Multiple imputation from a fitted diagnosis model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from qml.arguments import make_generator, require_number
from qml.arrays import Floats, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.occasions import by_occasion, holds_occasions
from qml.data.response_data import ResponseData
from qml.diagnostics.sample import Sample, answered_sample
from qml.imputation.sensitivity import skip_design
from qml.parallel import working


@working("Imputing")
def impute_draws(
    model: Any,
    X: Table,
    n_draws: int = 5,
    sample_weight: Any = None,
    *,
    administered: Table | None = None,
    random_state: Any = 0,
) -> list[Table]:
    """Completed copies of the responses, in which each gap is drawn from the model.

    Each copy takes plausible parameters, then a plausible state for each person given their answers
    and any informative skips, and then a score for each gap. So the copies keep the items' means
    and correlations, and differ by as much as the gaps leave unknown. Run an analysis on each, and
    pool the results by Rubin's rules.

    Parameters
    ----------
    model : a fitted diagnosis model
    X : DataFrame or array of shape (n_persons, n_columns)
    n_draws : int
    sample_weight, administered
        As for `fit_statistics`. Items that were not given or not reached are filled too.
    random_state : int or None

    Returns
    -------
    list of `n_draws` tables like X
        Answers and other columns are as they were. A person with no answers is not filled, nor is
        an item that nobody in the fit answered.

    See Also
    --------
    RFTIImputer : One table, filled with the likeliest answers.

    References
    ----------
    Rubin, D. B. (1987). Multiple imputation for nonresponse in surveys. Wiley.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12, missing_rate=0.1)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> [int(table.isna().sum().sum()) for table in qml.impute_draws(model, test.responses, 2)]
    [0, 0]
    """
    require_number("n_draws", n_draws, Integral, 1)
    sample = answered_sample(model, X, sample_weight, administered, by_group=False)
    data = sample.data
    size = n_draws * len(data) * len(data.items)
    check_limit(size, MAX_CELLS, "cells (draws × persons × items)", "Ask for fewer draws at once.")
    draws = _draw_points(sample, n_draws, make_generator(random_state))
    return [_like(X, data, points) for points in draws]


def _draw_points(sample: Sample, n_draws: int, generator: np.random.Generator) -> Iterator[Floats]:
    """Yield the points of every cell: the answer if there is one, and otherwise a draw."""
    fitted, data = sample.posterior, sample.data
    is_open = ~data.observed & data.answered[:, None]
    if fitted.answered_shares is not None:
        is_open &= fitted.answered_shares > 0
    # A refit would ignore the skips, and so undo what a model of skipping has corrected.
    others = [fitted] if skip_design(fitted) else fitted.alternatives(data, n_draws)
    given, items = data.points(), np.arange(len(data.items))
    for posterior in islice(cycle(others), n_draws):
        [values] = posterior.plausible_values(replace(data, groups=None), 1, generator)
        scores = posterior.draw_scores(values, generator)
        yield np.where(is_open, fitted.points[items, scores], given)


def _like(X: Table, data: ResponseData, points: Floats) -> Table:
    """The gaps of X filled from `points`, which are in the order of the Q-matrix."""
    if isinstance(X, ResponseData):
        return data.label(points, data.items)
    if holds_occasions(X):
        return by_occasion(X, data, points, data.items)
    table = pd.DataFrame(X, copy=True)
    for column, is_given, drawn in zip(data.columns, data.observed.T, points.T, strict=True):
        table.isetitem(column, np.where(is_given, table.iloc[:, column].to_numpy(), drawn))
    return table if isinstance(X, pd.DataFrame) else table.to_numpy()
