"""Gate models that can also be estimated by Markov chain Monte Carlo."""

import warnings
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from qml.arguments import (
    make_generator,
    require_choice,
    require_jobs,
    require_number,
    require_share,
)
from qml.arrays import Floats, Integers, Table
from qml.data.limits import MAX_CELLS, check_limit
from qml.data.names import listing
from qml.engine.chains.convergence import mixing_measures
from qml.engine.chains.sampler import Sampler
from qml.engine.gates.binary import Gates
from qml.engine.latent import LatentModel
from qml.engine.patterns import Patterns
from qml.errors import DataWarning, InputError
from qml.models.gate_model import AUTOMATIC_STRUCTURES, GateModel

# The thresholds that Vehtari et al. (2021) recommend.
HIGHEST_R_HAT = 1.01
LOWEST_EFFECTIVE_SIZE = 400

MAX_DRAWS = 100_000_000
"""Chains × kept iterations × parameters: what still fits in a model file."""

_FEWEST_DRAWS = 8


class SampledGateModel(GateModel):
    """A `GateModel` with the option ``method="mcmc"``, whose estimates are posterior means.

    EM runs first either way: the chains start around its estimates.
    """

    method: str
    n_chains: int
    chain_length: int
    burn_in: int | None
    prior_ceiling: float
    n_jobs: int | None
    draws_: Floats | None
    chain_diagnostics_: Floats | None

    @property
    def posterior_summary_(self) -> pd.DataFrame:
        """Each parameter's mean, SD, 95% credible interval, R-hat and effective sample sizes."""
        check_is_fitted(self)
        if self.chain_diagnostics_ is None:
            raise AttributeError("Only a model fitted with method='mcmc' has a posterior summary.")
        table = self._credible_intervals(0.95)
        table[["r_hat", "ess_bulk", "ess_tail"]] = self.chain_diagnostics_
        return table

    def standard_errors(
        self, X: Table, *, sample_weight: Floats | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Every parameter's estimate, standard error and interval of coverage `level`.

        After EM they come from the complete information of `X` and `sample_weight`, as given to
        `fit`. After MCMC they are the posterior's mean, standard deviation and central interval.
        """
        check_is_fitted(self)
        if self.draws_ is None:
            return super().standard_errors(X, sample_weight=sample_weight, level=level)
        require_share("level", level)
        return self._credible_intervals(level)

    def _credible_intervals(self, level: float) -> pd.DataFrame:
        draws = np.asarray(self.draws_)
        bounds = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
        return self._estimate_table(draws.std(axis=(0, 1), dtype=float, ddof=1), bounds)

    def _learn(self, patterns: Patterns, gates: Gates, places: Integers) -> Floats:
        require_choice("method", self.method, ("em", "mcmc"))
        self.draws_ = self.chain_diagnostics_ = None
        if self.method == "em":
            return super()._learn(patterns, gates, places)
        burn_in = self._check_chains(patterns)
        mode = super()._learn(patterns, gates, places)
        n_draws = self.n_chains * (self.chain_length - burn_in) * len(mode)
        remedy = "Shorten the chains, or use a structure with fewer parameters."
        check_limit(n_draws, MAX_DRAWS, "draws (chains × kept iterations × parameters)", remedy)
        classes = self._classes(self._structure())
        draws = Sampler(
            patterns.codes,
            patterns.weights,
            gates,
            classes,
            mode,
            float(self.prior_ceiling),
            self.chain_length,
            burn_in,
        ).run(self.n_chains, make_generator(self.random_state), self.n_jobs)

        means = draws.mean(axis=(0, 1), dtype=float)
        self.log_likelihood_ = LatentModel(patterns, gates, classes).step(means)[1]
        draws[..., : len(places)] = draws[..., places]
        self.draws_, self.n_iter_ = draws, self.chain_length
        self._judge_chains(draws)
        cut_off = (mode[places] > self.prior_ceiling) & (means[places] > 0.9 * self.prior_ceiling)
        if cut_off.any():
            warnings.warn(
                f"The data put {self._listing(np.flatnonzero(cut_off))} above "
                f"prior_ceiling={self.prior_ceiling}, which holds the estimates down. Set "
                "prior_ceiling=1, or use method='em'.",
                DataWarning,
                stacklevel=5,
            )
        return means

    def _check_chains(self, patterns: Patterns) -> int:
        """Check the sampler's options, and return the number of iterations to drop."""
        require_number("n_chains", self.n_chains, Integral, 1)
        require_number("chain_length", self.chain_length, Integral, 2 * _FEWEST_DRAWS)
        require_jobs(self.n_jobs)
        burn_in = self.chain_length // 5 if self.burn_in is None else self.burn_in
        require_number("burn_in", burn_in, Integral, 0)
        if self.chain_length - burn_in < _FEWEST_DRAWS:
            raise InputError(
                f"burn_in must leave at least {_FEWEST_DRAWS} of the chain_length="
                f"{self.chain_length} iterations; got {burn_in}."
            )
        require_share("prior_ceiling", self.prior_ceiling, highest=1)
        if not self._candidates().keys() <= set(AUTOMATIC_STRUCTURES):
            raise InputError(
                f"With method='mcmc', structure must be one of {listing(AUTOMATIC_STRUCTURES)}, "
                f"'auto' or prerequisites; got {self.structure!r}."
            )
        if (patterns.weights % 1).any():
            raise InputError(
                "With method='mcmc', sample weights must be whole numbers of persons. Use "
                "method='em' for fractional weights."
            )
        n_cells = int(patterns.weights.sum()) * patterns.codes.shape[1]
        check_limit(n_cells, MAX_CELLS, "cells (total weight × items) in MCMC", "Use method='em'.")
        return burn_in

    def _judge_chains(self, draws: Floats) -> None:
        measures = np.array(
            [mixing_measures(chains.astype(float)) for chains in draws.transpose(2, 0, 1)]
        )
        r_hats, sizes = measures[:, 0], measures[:, 1:].min(axis=1)
        poor = np.flatnonzero((r_hats > HIGHEST_R_HAT) | (sizes < LOWEST_EFFECTIVE_SIZE))
        self.chain_diagnostics_, self.converged_ = measures, not len(poor)
        if len(poor):
            warnings.warn(
                f"The chains have not mixed for {self._listing(poor[np.argsort(sizes[poor])])}: "
                f"R-hat reaches {r_hats.max():.3f} (at most {HIGHEST_R_HAT} is good) and the "
                f"effective sample size falls to {sizes.min():.0f} (at least "
                f"{LOWEST_EFFECTIVE_SIZE} is). Raise chain_length; see posterior_summary_.",
                ConvergenceWarning,
                stacklevel=6,
            )

    def _listing(self, parameters: Integers) -> str:
        names = (
            f"{kind} of {' '.join(map(str, owner)).strip()}"
            for kind, *owner in self._parameter_index()[parameters]
        )
        return listing(names, 4, quote=False)
