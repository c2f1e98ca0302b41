"""NIDA: guessing and slipping belong to attributes rather than to items."""

from typing import Any

import pandas as pd

from qml.arrays import Integers, Table
from qml.engine.measurement.nida import NoisyInputs
from qml.engine.order import Order
from qml.models.profile_posterior import Specification
from qml.models.sampled import SampledModel


class NIDA(SampledModel):
    """The noisy inputs, deterministic "and" gate model (Junker & Sijtsma, 2001).

    A right answer takes a success on each of the item's attributes. A master succeeds unless they
    slip, and anyone else must guess::

        P_j(α) = prod_k [g_k^(1 - α_k) (1 - s_k)^α_k]^q_jk

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    structure : str, or list of pairs (prerequisite, attribute)
        As in `GDINA`.
    method : {"em", "mcmc"}
    n_init, tol, max_iter, random_state
        As in `GDINA`.
    n_chains, chain_length : int
        For MCMC: the number of chains, and the iterations of each.
    burn_in : int, optional
        The iterations to drop from the start of each chain. A fifth by default.
    prior_ceiling : float
        For MCMC: the prior density of a guess or slip falls evenly from 0 to this value. Any
        `prior` multiplies it.
    n_jobs : int, optional
        How many chains run at once. The result does not depend on it.
    missing : {"ignore", "auto", "informative"}
    prior : pair of floats, optional
    diagnosis : {"auto", "posterior", "plug_in"}
    weight_kind : {"sampling", "counts"}
        All as in `GDINA`, except that missing responses are ignored by default.

    Attributes
    ----------
    item_parameters_ : DataFrame
        The guess, slip and discrimination of each *attribute*.
    guess_slip_ : array of shape (n_attributes, 2)
    structure_ : str
    structure_parameters_ : array
    log_likelihood_, n_parameters_, n_persons_, converged_, n_iter_, profiles_, class_proportions_
        As in `GDINA`. After MCMC, `converged_` says whether all chains mixed.
    posterior_summary_ : DataFrame
        After MCMC only.
    draws_ : array of shape (n_chains, n_draws, n_rows_of_the_summary), or None after EM

    References
    ----------
    Junker, B. W., & Sijtsma, K. (2001). Cognitive assessment models with few assumptions, and
    connections with nonparametric item response theory. Applied Psychological Measurement, 25,
    258-272.

    Examples
    --------
    >>> import qml
    >>> q = qml.simulate(n_attributes=3, n_items=12).q_matrix
    >>> model = qml.NIDA(q).fit(qml.simulate_nida(q).responses)
    >>> model.item_parameters_.index.tolist()
    ['A1', 'A2', 'A3']
    """

    _pseudo_item = "attribute"

    def __init__(
        self,
        q: Table,
        structure: Any = "auto",
        method: str = "em",
        n_init: int = 3,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        n_chains: int = 4,
        chain_length: int = 4000,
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

    def _measurement_in(self, order: Order, profiles: Integers) -> NoisyInputs:
        return NoisyInputs(order.of_q(self.q_.entries), profiles, self.prior_)

    def _specification(self) -> Specification:
        return Specification(self.structure_, ["rrum"] * len(self.q_.items), ("noisy inputs",))

    def _pseudo_items(self) -> pd.Index:
        return self.q_.attributes
