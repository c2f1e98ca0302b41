"""Mix-DINA: each person keeps to one strategy, which is estimated along with their profile."""

import warnings
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from qml.arguments import read_switch
from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.names import listing, shown
from qml.data.responses import Responses, align_responses
from qml.engine.gates.binary import Gates, equipped_classes
from qml.engine.gates.strategies import Anchored, own_strategy
from qml.engine.structures.base import AttributeStructure
from qml.engine.structures.mixture import StrategyMixture
from qml.errors import DataWarning, InputError
from qml.models.q_layouts import Strategies, validate_strategies, within_items
from qml.models.sampled import SampledGateModel


class MixDINA(SampledGateModel):
    """The mixture DINA model (Liu, Zhao & Dai, 2016).

    Each strategy has its own Q-matrix, guesses and slips, and all share one distribution of
    profiles. A strategy is named after its Q-matrix, so its label never depends on the fit.

    Parameters
    ----------
    q : list of DataFrames or arrays of shape (n_items, n_attributes)
        One Q-matrix for each of the strategies 1, 2, ..., or a mapping from their names to them.
    structure : str, or list of pairs (prerequisite, attribute)
        As in `NIDA`.
    method : {"em", "mcmc"}
    tie_common_items : bool
        Give one guess and one slip to an item that has the same row in every Q-matrix.
    n_init, tol, max_iter, random_state
        As in `GDINA`.
    n_chains, chain_length, burn_in, prior_ceiling, n_jobs
        As in `NIDA`.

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

    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: Floats | None = None,
        *,
        administered: Table | None = None,
        known_strategies: Any = None,
    ) -> Self:
        """Estimate the model from responses (person × item) of 0, 1 and NaN.

        Parameters
        ----------
        administered : optional
            Changes nothing, since gaps of every kind are ignored.
        known_strategies : mapping or Series, optional
            The strategy of some persons, by their label in the index of X, or by their row if X is
            an array. These anchor the labels of strategies that the Q-matrices do not tell apart
            (Chung et al., 2004), and count as data in `log_likelihood_`.
        """
        return self._fit(X, sample_weight, known_strategies=known_strategies)

    @property
    def mixing_proportions_(self) -> pd.Series:
        """The share of persons who use each strategy."""
        check_is_fitted(self)
        shares = self.structure_parameters_[: len(self.strategies_)]
        return pd.Series(shares, self.strategies_, name="proportion")

    def predict_strategy_proba(self, X: Table) -> Table:
        """The chance that each person uses each strategy (person × strategy)."""
        responses = self._align(X)
        blocks = self._class_blocks(responses)
        chances = np.concatenate([posterior.sum(axis=2) for _, posterior, _ in blocks])
        chances[(responses.scores == MISSING).all(axis=1)] = np.nan
        return responses.label(np.minimum(chances, 1), self.strategies_)

    def predict_strategy(self, X: Table) -> Table:
        """The name of each person's most probable strategy; NaN for a person with no answers."""
        table = self.predict_strategy_proba(X)
        chances = np.asarray(table)
        names = pd.Series(self.strategies_[chances.argmax(axis=1)]).mask(np.isnan(chances[:, 0]))
        return names.set_axis(table.index) if isinstance(table, pd.DataFrame) else names.to_numpy()

    def _read(self, X: Table) -> Responses:
        q, self.strategy_q_, self.strategies_ = validate_strategies(self.q)
        self.q_ = q.named_after(X)
        common = (self.strategy_q_ == self.strategy_q_[:, :1]).all(axis=(1, 2))
        self.tied_items_ = common & read_switch("tie_common_items", self.tie_common_items)
        return align_responses(X, self.q_)

    def _own_pairs(self) -> Booleans:
        return ~self.tied_items_[:, None] | (np.arange(len(self.strategies_)) == 0)

    def _gates(self, order: Integers | slice = slice(None)) -> Gates:
        equipped = equipped_classes(self.strategy_q_[order], self.profiles_)
        return own_strategy(equipped, self._own_pairs()[order])

    def _pairs(self) -> pd.Index:
        own = self._own_pairs()
        names = [
            "all" if self.tied_items_[item] else self.strategies_[strategy]
            for item, strategy in np.argwhere(own)
        ]
        return within_items(self.q_.items, own.sum(axis=1), pd.Index(names), "strategy")

    def _classes(self, structure: AttributeStructure) -> StrategyMixture:
        return StrategyMixture(structure, len(self.strategies_))

    def _profile_structure(self) -> tuple[AttributeStructure, Floats]:
        return self._structure(), self.structure_parameters_[len(self.strategies_) :]

    def _structural_names(self) -> list[tuple[str, Any]]:
        shares = [("mixing_proportion", strategy) for strategy in self.strategies_]
        return [*shares, *super()._structural_names()]

    def _evidence(self, responses: Responses, order: Integers, **known: Any) -> tuple[Any, Gates]:
        codes, gates = super()._evidence(responses, order)
        anchors = _anchors(known["known_strategies"], responses, self.strategies_)
        _check_labels(self.strategy_q_, self.strategies_, anchors)
        if (anchors == len(self.strategies_)).all():
            return codes, gates
        return np.column_stack([codes, anchors]), Anchored(gates, len(self.strategies_))


def _anchors(known: Any, responses: Responses, strategies: pd.Index) -> Integers:
    """The position of each person's strategy, or the number of strategies where it is unknown."""
    anchors = np.full(len(responses.scores), len(strategies), dtype=np.int8)
    if known is None:
        return anchors
    if not hasattr(known, "items") or isinstance(known, pd.DataFrame):
        raise InputError(
            f"known_strategies must map persons to strategies; received a {type(known).__name__}."
        )
    known = pd.Series(known).dropna()
    persons = pd.RangeIndex(len(anchors)) if responses.persons is None else responses.persons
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
            warnings.warn(
                f"{pair} have the same Q-matrix but for the names of its columns, so the answers "
                f"hardly say which is which. {remedy}",
                DataWarning,
                stacklevel=6,
            )
