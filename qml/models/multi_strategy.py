"""MS-DINA: an item is open to anyone who is equipped for one of its strategies."""

from typing import Any

from qml.arrays import Integers, Table
from qml.data.responses import Responses, align_responses
from qml.engine.gates.binary import Gates, equipped_classes
from qml.engine.gates.strategies import any_strategy
from qml.models.gate_model import GateModel
from qml.models.q_layouts import Strategies, validate_strategies


class MultiStrategyDINA(GateModel):
    """The multiple-strategy DINA model (de la Torre & Douglas, 2008), fitted by EM.

    Each item has one guess and one slip. The model does not say who uses which strategy; `MixDINA`
    does.

    Parameters
    ----------
    q : list of DataFrames or arrays of shape (n_items, n_attributes)
        One Q-matrix for each strategy, or a mapping from the strategies' names to them. A row of
        zeros says that a strategy does not apply to an item.
    structure : str, or list of pairs (prerequisite, attribute)
        As in `NIDA`.
    n_init, tol, max_iter, random_state
        As in `GDINA`.

    Attributes
    ----------
    item_parameters_ : DataFrame
    guess_slip_ : array of shape (n_items, 2)
    strategies_ : Index
    strategy_q_ : array of shape (n_items, n_strategies, n_attributes)
    structure_ : str
    structure_parameters_ : array
    log_likelihood_, n_parameters_, n_persons_, converged_, n_iter_, profiles_, class_proportions_
        As in `GDINA`.
    """

    def __init__(
        self,
        q: Strategies,
        structure: Any = "saturated",
        n_init: int = 6,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
    ) -> None:
        self.q = q
        self.structure = structure
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _read(self, X: Table) -> Responses:
        q, self.strategy_q_, self.strategies_ = validate_strategies(self.q, allow_empty_rows=True)
        self.q_ = q.named_after(X)
        return align_responses(X, self.q_)

    def _gates(self, order: Integers | slice = slice(None)) -> Gates:
        return any_strategy(equipped_classes(self.strategy_q_[order], self.profiles_))
