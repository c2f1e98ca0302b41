"""The nonparametric RSS method for DINA items (Chiu, 2013)."""

from numbers import Integral

import numpy as np

from qml.arguments import require_number
from qml.arrays import Floats, Integers
from qml.engine.patterns import RIGHT, WRONG, row_blocks
from qml.profiles import all_profiles, profile_index
from qml.revision.candidates import check_exhaustive, ideal_responses
from qml.revision.task import Method, Revision, Task


class RSS(Method):
    """Give each item the q-vector whose ideal responses differ least from the answers.

    No model is fitted. A person has the profile with the nearest ideal responses, or an equal
    share in each if several tie. The worst item goes first, and each change reclassifies everyone.

    Parameters
    ----------
    max_rounds : int
        The most passes over the items.

    References
    ----------
    Chiu, C.-Y. (2013). Statistical refinement of the Q-matrix in cognitive diagnosis.
    *Applied Psychological Measurement*, 37, 598–618.

    Examples
    --------
    >>> test = qml.simulate(quality="high", item_model="dina", wrong=0.05)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.RSS()).fit(test.responses)
    >>> reviser.q_matrix_.equals(test.true_q_matrix)
    True
    """

    def __init__(self, max_rounds: int = 20) -> None:
        self.max_rounds = max_rounds

    def revise(self, task: Task) -> Revision:
        require_number("max_rounds", self.max_rounds, Integral, 1)
        check_exhaustive(task.q, "rss")
        profiles, rows = all_profiles(task.q.shape[1]), profile_index(task.q) - 1
        ideal = ideal_responses(profiles[1:], profiles).astype(float)
        sums = _sums_of_squares(task, ideal, rows)
        for _ in range(self.max_rounds):
            before, waiting = rows.copy(), list(range(len(rows)))
            while waiting:
                item = waiting.pop(sums[waiting, rows[waiting]].argmax())
                if sums[item].min() < sums[item, rows[item]] - 1e-9:
                    rows[item] = sums[item].argmin()
                    sums = _sums_of_squares(task, ideal, rows)
            if np.array_equal(rows, before):
                break
        return Revision(profiles[1:][rows])


def _sums_of_squares(task: Task, ideal: Floats, rows: Integers) -> Floats:
    """By item and candidate, with the persons classified under the candidates in `rows`."""
    surplus = np.zeros((len(rows), len(ideal)))  # of wrong answers over right ones, by profile
    n_right = np.zeros((len(rows), 1))
    for block in row_blocks(len(task.patterns.codes), max(surplus.shape)):
        codes, weights = task.patterns.codes[block], task.patterns.weights[block]
        signs = (codes == WRONG).astype(float) - (codes == RIGHT)
        distances = signs @ ideal[:, rows].T
        nearest = distances == distances.min(axis=1, keepdims=True)
        surplus += signs.T @ (nearest * (weights / nearest.sum(axis=1))[:, None])
        n_right[:, 0] += weights @ (codes == RIGHT)
    return np.where(task.allowed, n_right + surplus @ ideal, np.inf)
