"""Which way a test is made ready for revision."""

from typing import Any

from qml.arrays import Table
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import match_responses, name_items
from qml.models.bank import is_bank
from qml.models.partial_credit import has_partial_credit, read_steps
from qml.models.q_layouts import has_steps
from qml.revision.bank import PreparedBank
from qml.revision.partial_credit import PreparedScoredBank, PreparedScores, PreparedSteps
from qml.revision.prepared import PreparedTest


def prepare(
    X: Table,
    q: Table,
    locked: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    *,
    max_score: Any = None,
    **known: Any,
) -> PreparedTest:
    """The kind of `PreparedTest` that the test calls for. One in X comes back as it is.

    What is `known` of the persons, such as ``sample_weight``, is as for `match_responses`.
    """
    if isinstance(X, PreparedTest):
        return X
    if has_partial_credit(q, max_score):
        clusters = known.pop("clusters", None)
        test = read_steps(X, q, max_score, **known)
        test = test._replace(data=test.data.given(clusters=clusters))
        if is_bank(test.q, test.data):
            return PreparedScoredBank(test, has_steps(q), locked, random_state)
        kind = PreparedSteps if has_steps(q) else PreparedScores
        return kind(test, locked, random_state, n_jobs)
    q = name_items(validate_q_matrix(q), X)
    data = match_responses(X, q, **known)
    if is_bank(q, data):
        return PreparedBank(data, q, locked, random_state)
    return PreparedTest(data, q, locked, random_state, n_jobs)
