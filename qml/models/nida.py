"""NIDA: guessing and slipping belong to attributes rather than to items."""

from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.data.q_matrix import validate_q_matrix
from qml.data.responses import Responses, align_responses
from qml.engine.gates.noisy_inputs import NoisyInputs
from qml.models.sampled import SampledGateModel


class NIDA(SampledGateModel):
    """The noisy inputs, deterministic "and" gate model (Junker & Sijtsma, 2001).

    A right answer takes a success on each of the item's attributes. A master succeeds unless they
    slip, and anyone else must guess.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    structure : str, or list of pairs (prerequisite, attribute)
        As in `GDINA`; or "auto", for the lowest Hannan-Quinn criterion of "uniform", "independent",
        "higher_order" and "saturated".
    method : {"em", "mcmc"}
    n_init, tol, max_iter, random_state
        As in `GDINA`.
    n_chains, chain_length : int
        For MCMC: the number of chains, and the iterations of each.
    burn_in : int, optional
        The iterations to drop from the start of each chain. A fifth by default.
    prior_ceiling : float
        For MCMC: the prior density of a guess or slip falls evenly from 0 to this value.
    n_jobs : int, optional
        How many chains run at once. The result does not depend on it.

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
    """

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

    def _read(self, X: Table) -> Responses:
        self.q_ = validate_q_matrix(self.q).named_after(X)
        return align_responses(X, self.q_)

    def _gates(self, order: Integers | slice = slice(None)) -> NoisyInputs:
        return NoisyInputs(self.q_.entries[order], self.profiles_)

    def _pairs(self) -> pd.Index:
        return self.q_.attributes

    def _idle_pairs(self) -> Booleans:
        return np.zeros(len(self.q_.attributes), dtype=bool)
