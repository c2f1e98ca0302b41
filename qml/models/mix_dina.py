"""Mix-DINA: each person keeps to one strategy, which is estimated along with their profile."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from qml.arguments import read_switch
from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.names import listing, shown
from qml.data.response_data import ResponseData, name_items, record_features
from qml.engine.measurement.dina import DINAItems
from qml.engine.measurement.item_set import shares_lacking
from qml.engine.order import Order
from qml.errors import InputError
from qml.models.base import Known
from qml.models.fitting import all_or_nothing, warn
from qml.models.profile_posterior import Specification
from qml.models.q_layouts import Strategies, validate_strategies, within_items
from qml.models.sampled import SampledModel


class MixDINA(SampledModel):
    """The mixture DINA model (Liu, Zhao & Dai, 2016).

    Each strategy has its own Q-matrix, guesses and slips, and all share one distribution of
    profiles. A strategy is named after its Q-matrix, so its label never depends on the fit::

        P(x) = sum_m ρ_m sum_α π_α prod_j DINA(x_j | α, q_jm, g_jm, s_jm)

    Parameters
    ----------
    q : list of DataFrames or arrays of shape (n_items, n_attributes)
        One Q-matrix for each of the strategies 1, 2, ..., or a mapping from their names to them.
    structure : str, or list of pairs (prerequisite, attribute)
        As in `GDINA`.
    method : {"em", "mcmc"}
    tie_common_items : bool
        Give one guess and one slip to an item that has the same row in every Q-matrix.
    n_init, tol, max_iter, random_state
        As in `GDINA`.
    n_chains, chain_length, burn_in, prior_ceiling, n_jobs
        As in `NIDA`.
    missing : {"ignore", "auto", "informative"}
    prior : pair of floats, optional
    diagnosis : {"auto", "posterior", "plug_in"}
    weight_kind : {"sampling", "counts"}
        All as in `GDINA`, except that missing responses are ignored by default.

    Attributes
    ----------
    item_parameters_ : DataFrame
        Indexed by item and strategy. The strategy of a tied item is ``"all"``.
    mixing_proportions_ : Series
        The share of persons who use each strategy.
    strategies_ : Index
    strategy_q_ : array of shape (n_items, n_strategies, n_attributes)
    structure_, structure_parameters_, guess_slip_, posterior_summary_, draws_
        As in `NIDA`. The structure's parameters begin with the mixing proportions.
    log_likelihood_, n_parameters_, n_persons_, converged_, n_iter_, profiles_, class_proportions_
        As in `GDINA`.

    References
    ----------
    Liu, Zhao & Dai (2016), who estimate the model by Metropolis sampling.

    Examples
    --------
    >>> import qml
    >>> q = qml.simulate(n_attributes=3, n_items=12).q_matrix
    >>> strategies = {"written": q, "mental": q[::-1].set_axis(q.index)}
    >>> X = qml.simulate_mix_dina(strategies, shares=[0.7, 0.3]).responses
    >>> qml.MixDINA(strategies).fit(X).mixing_proportions_.idxmax()
    'written'
    """

    def __init__(
        self,
        q: Strategies,
        structure: Any = "higher_order",
        method: str = "em",
        tie_common_items: bool = False,
        n_init: int = 6,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        n_chains: int = 5,
        chain_length: int = 8000,
        burn_in: int | None = None,
        prior_ceiling: float = 0.6,
        n_jobs: int | None = None,
        missing: str = "ignore",
        prior: tuple[float, float] | None = None,
        diagnosis: str = "auto",
        weight_kind: str = "sampling",
    ) -> None:
        self.q = q
        self.structure = structure
        self.method = method
        self.tie_common_items = tie_common_items
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_chains = n_chains
        self.chain_length = chain_length
        self.burn_in = burn_in
        self.prior_ceiling = prior_ceiling
        self.n_jobs = n_jobs
        self.missing = missing
        self.prior = prior
        self.diagnosis = diagnosis
        self.weight_kind = weight_kind

    @all_or_nothing
    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: Floats | None = None,
        *,
        administered: Table | None = None,
        groups: Any = None,
        known_strategies: Any = None,
    ) -> Self:
        """Estimate the model from responses (person × item) of 0, 1 and NaN.

        Parameters
        ----------
        X, y, sample_weight, administered, groups
            As for `GDINA.fit`.
        known_strategies : mapping or Series, optional
            The strategy of some persons, by their label in the index of X, or by their row if X is
            an array. These anchor the labels of strategies that the Q-matrices do not tell apart
            (Chung et al., 2004), and count as data in `log_likelihood_`.

        Returns
        -------
        self
        """
        data, size = self._read_all(X, sample_weight, administered, groups), len(self.strategies_)
        anchors, known = _anchors(known_strategies, data, self.strategies_), Known()
        _check_labels(self.strategy_q_, self.strategies_, anchors)
        if (anchors < size).any():
            known = Known(anchors, np.vstack([np.eye(size), np.ones(size)]))
        self._fit_all(data, known)
        record_features(self, X)
        return self

    @property
    def mixing_proportions_(self) -> pd.Series:
        """The share of persons who use each strategy."""
        check_is_fitted(self)
        shares = self.structure_parameters_[: len(self.strategies_)]
        return pd.Series(shares, self.strategies_, name="proportion")

    def predict_strategy_proba(self, X: Table, *, administered: Table | None = None) -> Table:
        """The posterior probability that each person uses each strategy (person × strategy)."""
        fitted = self._listed()
        data = fitted.match(X, administered=administered)
        values = fitted.summarize(data, lambda block: block.by_strategy_and_profile.sum(axis=2))
        return data.label(np.minimum(values, 1), self.strategies_)

    def predict_strategy(self, X: Table, *, administered: Table | None = None) -> Table:
        """The name of each person's most probable strategy; NaN for a person with no answers."""
        table = self.predict_strategy_proba(X, administered=administered)
        values = np.asarray(table)
        names = pd.Series(self.strategies_[values.argmax(axis=1)]).mask(np.isnan(values[:, 0]))
        return names.set_axis(table.index) if isinstance(table, pd.DataFrame) else names.to_numpy()

    def _read(self, X: Table, sample_weight: Any, administered: Table | None) -> ResponseData:
        q, self.strategy_q_, self.strategies_ = validate_strategies(self.q)
        self.q_ = name_items(q, X)
        common = (self.strategy_q_ == self.strategy_q_[:, :1]).all(axis=(1, 2))
        self.tied_items_ = common & read_switch("tie_common_items", self.tie_common_items)
        return self._match(X, sample_weight, administered)

    def _untied(self) -> Booleans:
        """False (item, strategy) where a strategy takes the guess and slip of the one before it."""
        return ~self.tied_items_[:, None] | (np.arange(len(self.strategies_)) == 0)

    def _measurement_in(self, order: Order, profiles: Integers) -> DINAItems:
        untied = self._untied()[order.items]
        pseudo_items = (untied.cumsum().reshape(untied.shape) - 1).repeat(len(profiles), axis=1)
        lacking = shares_lacking(order.of_q(self.strategy_q_), profiles).reshape(len(untied), -1)
        return DINAItems(lacking, self.prior_, pseudo_items=pseudo_items)

    def _specification(self) -> Specification:
        constraints = "own strategy", self.strategy_q_.tolist(), self.tied_items_.tolist()
        return Specification(self.structure_, constraints=constraints)

    def _pseudo_items(self) -> pd.Index:
        untied = self._untied()
        names = [
            "all" if self.tied_items_[item] else self.strategies_[strategy]
            for item, strategy in np.argwhere(untied)
        ]
        return within_items(self.q_.items, untied.sum(axis=1), pd.Index(names), "strategy")

    def _mixed_strategies(self) -> Sequence[Any]:
        return self.strategies_


def _anchors(known: Any, data: ResponseData, strategies: pd.Index) -> Integers:
    """The position of each person's strategy, or the number of strategies where it is unknown."""
    anchors = np.full(len(data), len(strategies), dtype=np.int8)
    if known is None:
        return anchors
    if not hasattr(known, "items") or isinstance(known, pd.DataFrame):
        raise InputError(
            f"known_strategies must map persons to strategies; received a {type(known).__name__}."
        )
    known = pd.Series(known).dropna()
    persons = data.index
    if len(strangers := known.index[~known.index.isin(persons)]):
        raise InputError(f"known_strategies names persons who are not in X: {listing(strangers)}.")
    if len(twice := known.index[known.index.duplicated()]):
        raise InputError(f"known_strategies names {listing(twice)} more than once.")
    if len(strays := known[~known.isin(strategies)].unique()):
        raise InputError(
            f"The strategies are {listing(strategies)}; known_strategies holds {listing(strays)}."
        )
    rows = persons.isin(known.index)
    anchors[rows] = strategies.get_indexer(known.loc[persons[rows]])
    return anchors


def _check_labels(entries: Integers, strategies: pd.Index, anchors: Integers) -> None:
    """Speak up about strategies whose labels neither their Q-matrices nor a known person fixes."""
    for first, second in combinations(np.setdiff1d(np.arange(len(strategies)), anchors), 2):
        pair = f"Strategies {shown(strategies[first])} and {shown(strategies[second])}"
        remedy = "Give fit the known_strategies of a few persons."
        one, other = entries[:, first].T.tolist(), entries[:, second].T.tolist()
        if one == other:
            raise InputError(f"{pair} have the same Q-matrix, so nothing labels them. {remedy}")
        if sorted(one) == sorted(other):
            warn(
                f"{pair} have the same Q-matrix but for the names of its columns, so the answers "
                f"hardly say which is which. {remedy}"
            )
