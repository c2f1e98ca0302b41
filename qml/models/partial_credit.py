"""A test with partial credit, as the steps of a sequential model."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.cells import to_numbers
from qml.data.limits import MAX_SCORE
from qml.data.names import listing, name_key, name_keys
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items
from qml.data.scales import Scale, read_max_scores, reading_limit
from qml.errors import InputError
from qml.models.q_layouts import has_steps, validate_steps


class SteppedTest(NamedTuple):
    """The Q-matrix by item, the answers as categories, and the q-vector of each step."""

    q: QMatrix
    data: ResponseData
    scale: Scale
    step_q: Integers

    @property
    def is_binary(self) -> bool:
        """Whether every item has the scores 0 and 1, and may have no others."""
        is_plain = self.scale.levels.shape[1] == 2 and (self.scale.levels == (0, 1)).all()
        return bool(is_plain and self.scale.max_scores.max() == 1)


def has_partial_credit(q: Table, max_score: Any) -> bool:
    """Whether either argument declares it."""
    return max_score is not None or has_steps(q)


def read_steps(
    X: Table,
    q: Table,
    max_score: Any,
    sample_weight: Any = None,
    administered: Table | None = None,
    groups: Any = None,
    weight_kind: str = "sampling",
) -> SteppedTest:
    """Check and match the arguments of a fit with partial credit; see `GDINA`."""
    q, max_score = split_max_score(q, max_score)
    if has_steps(q):
        matrix, step_q, n_steps = validate_steps(q)
    else:
        matrix, step_q, n_steps = name_items(validate_q_matrix(q), X), None, None
    tops = n_steps if max_score is None else read_max_scores(max_score, matrix.items)
    given = X, matrix, sample_weight, administered
    limit = reading_limit(np.asarray(tops))
    data = match_responses(*given, groups=groups, weight_kind=weight_kind, max_score=limit)
    scale = Scale.seen_in(data, np.asarray(tops, float), n_steps)
    step_q = matrix.entries.repeat(scale.n_steps, axis=0) if step_q is None else step_q
    return SteppedTest(matrix, scale.categories(data), scale, step_q)


def split_max_score(q: Table, max_score: Any) -> tuple[Table, Any]:
    """If `max_score` names a column of `q`: the Q-matrix without it, and its values."""
    if not isinstance(max_score, str):
        return q, max_score
    headings = q.columns if isinstance(q, pd.DataFrame) else pd.Index([])
    if name_key(max_score) not in name_keys(headings):
        raise InputError(
            f"max_score must be a number up to {MAX_SCORE}, one for each item, or a column of the "
            f"Q-matrix ({listing(headings)}); got {max_score!r}."
        )
    column = q.iloc[:, name_keys(headings).index(name_key(max_score))]
    tops = pd.Series(to_numbers(column.to_numpy()), q.index)
    tops = tops.groupby(level=0, sort=False).max() if has_steps(q) else tops
    return q.drop(columns=column.name), tops.tolist()
