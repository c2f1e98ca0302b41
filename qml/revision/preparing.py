"""Which way a test is made ready for revision."""

from typing import Any

from qml.arrays import Table
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import match_responses, name_items
from qml.models.bank import is_bank
from qml.models.partial_credit import has_partial_credit, read_steps
from qml.models.q_layouts import has_steps
from qml.revision.bank import PreparedBank
from qml.revision.partial_credit import PreparedScores, PreparedSteps
from qml.revision.prepared import PreparedTest


def prepare(
    X: Table,
    q: Table,
    locked: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    administered: Table | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    max_score: Any = None,
) -> PreparedTest:
    """The kind of `PreparedTest` that the test calls for. One in X comes back as it is."""
    if isinstance(X, PreparedTest):
        return X
    if has_partial_credit(q, max_score):
        test = read_steps(X, q, max_score, sample_weight, administered, groups)
        kind = PreparedSteps if has_steps(q) else PreparedScores
        return kind(test, locked, random_state, n_jobs)
    q = name_items(validate_q_matrix(q), X)
    data = match_responses(X, q, sample_weight, administered, groups=groups)
    if is_bank(q, data):
        return PreparedBank(data, q, locked, random_state)
    return PreparedTest(data, q, locked, random_state, n_jobs)
