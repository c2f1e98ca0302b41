"""The δ method for DINA items (de la Torre, 2008)."""

from numbers import Real

import numpy as np

from qml.arguments import require_number
from qml.models.gdina import GDINA
from qml.profiles import profile_index
from qml.revision.candidates import Candidates, check_exhaustive, ideal_responses
from qml.revision.task import Method, Revision, Task


class Delta(Method):
    """Give each item the q-vector under which it discriminates best: δ = 1 − slip − guess.

    The persons' posterior is that of a DINA fit, and every candidate is tried, as in R's CDM.

    Parameters
    ----------
    least_gain : float
        An item keeps its q-vector unless δ rises by more than this.

    References
    ----------
    de la Torre, J. (2008). An empirically based method of Q-matrix validation for the DINA model.
    *Journal of Educational Measurement*, 45, 343–362.

    Examples
    --------
    >>> test = qml.simulate(quality="high", item_model="dina", wrong=0.05)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.Delta()).fit(test.responses)
    >>> int((reviser.q_matrix_ != test.true_q_matrix).sum().sum())  # of 4 wrong entries
    2
    """

    def __init__(self, least_gain: float = 0.02) -> None:
        self.least_gain = least_gain

    def revise(self, task: Task) -> Revision:
        require_number("least_gain", self.least_gain, Real, 0, 1)
        check_exhaustive(task.q, "delta")
        model = GDINA(task.q, "dina", missing="ignore", n_init=1).fit(task.responses)
        candidates = Candidates(model, task.patterns)
        ideal = ideal_responses(candidates.vectors, model.profiles_)
        with_all, without = (
            candidates.right @ group / (candidates.total @ group + 1e-10)
            for group in (ideal, ~ideal)
        )
        deltas = np.where(task.allowed, with_all - without, -np.inf)
        gains = deltas.max(axis=1) - deltas[np.arange(len(deltas)), profile_index(task.q) - 1]
        best = candidates.vectors[deltas.argmax(axis=1)]
        return Revision(np.where(gains[:, None] > self.least_gain, best, task.q))
