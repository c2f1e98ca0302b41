"""MS-DINA: an item is open to anyone who has the attributes of one of its strategies."""

from typing import Any

from qml.arrays import Integers, Table
from qml.data.response_data import ResponseData, name_items
from qml.engine.measurement.dina import DINAItems
from qml.engine.measurement.item_set import shares_lacking
from qml.engine.order import Order
from qml.models.guess_slip import GuessSlipModel
from qml.models.profile_posterior import Specification
from qml.models.q_layouts import Strategies, validate_strategies


class MultiStrategyDINA(GuessSlipModel):
    """The multiple-strategy DINA model (de la Torre & Douglas, 2008), fitted by EM.

    It is DINA with the ideal response ``η_j = max_m η_jm`` over the strategies m, so each item has
    one guess and one slip. The model does not say who uses which strategy; `MixDINA` does.

    Parameters
    ----------
    q : list of DataFrames or arrays of shape (n_items, n_attributes)
        One Q-matrix for each strategy, or a mapping from the strategies' names to them. A row of
        zeros says that a strategy does not apply to an item.
    structure : str, or list of pairs (prerequisite, attribute)
        As in `GDINA`.
    n_init, tol, max_iter, random_state
        As in `GDINA`.
    missing : {"ignore", "auto", "informative"}
    prior : pair of floats, optional
    diagnosis : {"auto", "posterior", "plug_in"}
    weight_kind : {"sampling", "counts"}
        All as in `GDINA`, except that missing responses are ignored by default.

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

    References
    ----------
    de la Torre, J., & Douglas, J. A. (2008). Model evaluation and multiple strategies in cognitive
    diagnosis: An analysis of fraction subtraction data. Psychometrika, 73, 595-624.

    Examples
    --------
    >>> import qml
    >>> q = qml.simulate(n_attributes=3, n_items=12).q_matrix
    >>> strategies = [q, q[::-1].set_axis(q.index)]
    >>> X = qml.simulate_multi_strategy(strategies).responses
    >>> qml.MultiStrategyDINA(strategies).fit(X).guess_slip_.shape
    (12, 2)
    """

    def __init__(
        self,
        q: Strategies,
        structure: Any = "saturated",
        n_init: int = 6,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        missing: str = "ignore",
        prior: tuple[float, float] | None = None,
        diagnosis: str = "auto",
        weight_kind: str = "sampling",
    ) -> None:
        self.q = q
        self.structure = structure
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.missing = missing
        self.prior = prior
        self.diagnosis = diagnosis
        self.weight_kind = weight_kind

    def _read(self, X: Table, sample_weight: Any, administered: Table | None) -> ResponseData:
        q, self.strategy_q_, self.strategies_ = validate_strategies(self.q, allow_empty_rows=True)
        self.q_ = name_items(q, X)
        return self._match(X, sample_weight, administered)

    def _measurement_in(self, order: Order, profiles: Integers) -> DINAItems:
        lacking = shares_lacking(order.of_q(self.strategy_q_), profiles)
        return DINAItems(lacking.min(axis=1), self.prior_)

    def _specification(self) -> Specification:
        constraints = "any strategy", self.strategy_q_.tolist()
        return Specification(self.structure_, ["gdina"] * len(self.q_.items), constraints)
