"""The G-DINA discrimination index (de la Torre & Chiu, 2016)."""

import numpy as np
from scipy.special import expit

from qml.arguments import require_share
from qml.arrays import Booleans, Integers
from qml.models.gdina import GDINA
from qml.revision.candidates import Candidates
from qml.revision.search import SearchMethod, best_by_size


class GDI(SearchMethod):
    """Give each item the smallest q-vector whose PVAF passes a cut-off.

    Parameters
    ----------
    cutoff : float or "predicted"
        "predicted" takes it from item quality, sample size and test length (Nájera et al., 2019).
    iterate : {None, "test", "test-attribute", "item"}
        Before each refit, "test" takes every suggestion, "test-attribute" moves each item one size
        towards its own, and "item" changes one item. Iteration stops when nothing changes, an
        earlier Q-matrix comes back, or an attribute would lose its last item.
    max_rounds : int

    References
    ----------
    de la Torre, J., & Chiu, C.-Y. (2016). A general method of empirical Q-matrix validation.
    *Psychometrika*.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.GDI(0.9)).fit(test.responses)
    >>> int((reviser.q_matrix_ != test.true_q_matrix).sum().sum())  # of 8 wrong entries
    1
    """

    def __init__(
        self, cutoff: float | str = 0.95, iterate: str | None = None, max_rounds: int = 150
    ) -> None:
        self.cutoff = cutoff
        self.iterate = iterate
        self.max_rounds = max_rounds

    def check_options(self) -> None:
        if not (isinstance(self.cutoff, str) and self.cutoff == "predicted"):
            require_share("cutoff, unless 'predicted',", self.cutoff)

    def choose(self, candidates: Candidates, allowed: Booleans) -> tuple[Integers, Integers]:
        cutoff = predicted_cutoff(candidates.model) if self.cutoff == "predicted" else self.cutoff
        best, pvaf = best_by_size(candidates.pvaf, candidates.vectors, allowed)
        # Locks may keep every vector under the cut-off; the best one then stands.
        size = ((pvaf > cutoff) | (pvaf == pvaf.max(axis=1, keepdims=True))).argmax(axis=1)
        return best[np.arange(len(best)), size], best


def predicted_cutoff(model: GDINA) -> float:
    """The regression of Nájera et al. (2019)."""
    quality = np.mean(
        [probabilities[-1] - probabilities[0] for probabilities in model.item_probabilities_]
    )
    size = 0.000484049 * model.n_persons_ - 0.00331556 * len(model.item_probabilities_)
    return float(min(expit(-0.404514 + 2.866757 * quality + size), 1 - 1e-9))
