"""Models of guesses and slips that can also be estimated by Markov chain Monte Carlo."""

from functools import partial
from numbers import Integral
from typing import Any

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
from qml.data.response_data import ResponseData
from qml.engine.chains.convergence import mixing_measures
from qml.engine.chains.guess_slip import GuessSlipChain
from qml.engine.chains.sampler import run_chain
from qml.engine.information import Information
from qml.engine.measurement.dina import flip_slips
from qml.errors import InputError
from qml.models.base import Known, Mode
from qml.models.estimates import Estimates
from qml.models.fitting import warn
from qml.models.guess_slip import GuessSlipModel
from qml.models.intervals import from_draws
from qml.models.options import AUTOMATIC_STRUCTURES, read_structures
from qml.parallel import fan_out

# The thresholds that Vehtari et al. (2021) recommend.
HIGHEST_R_HAT = 1.01
LOWEST_EFFECTIVE_SIZE = 400

MAX_DRAWS = 100_000_000
"""Chains × kept iterations × parameters: what still fits in a model file."""

_FEWEST_DRAWS = 8


class SampledModel(GuessSlipModel):
    """A model with the option ``method="mcmc"``, whose estimates are posterior means.

    EM runs first either way: the chains start around its estimates, and keep its log-odds of skips.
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
        table = self._one_table(self._estimates(None, "complete", None, 0.95))
        table[["r_hat", "ess_bulk", "ess_tail"]] = self.chain_diagnostics_
        return table

    def _holds_items(self) -> bool:
        return self.draws_ is not None or super()._holds_items()

    def _has_prior(self) -> bool:
        return self.draws_ is not None or super()._has_prior()

    def _estimates(
        self, X: Table, information: Information, sample_weight: Any, level: float
    ) -> Estimates:
        check_is_fitted(self)
        if self.draws_ is None:
            return super()._estimates(X, information, sample_weight, level)
        require_share("level", level)
        fitted = self._listed()
        return self._tabulate(fitted, from_draws(fitted, self.draws_, level), level)

    def _fit(self, data: ResponseData, known: Known) -> Mode:
        require_choice("method", self.method, ("em", "mcmc"))
        self.draws_ = self.chain_diagnostics_ = None
        if self.method == "em":
            return super()._fit(data, known)
        burn_in = self._check_chains(data)
        mode = super()._fit(data, known)
        self._sample(mode, burn_in)
        return mode

    def _sample(self, mode: Mode, burn_in: int) -> None:
        """Replace the estimates at the `mode` with posterior means."""
        problem, start, at_mode = mode.problem, mode.solution.parameters, self.guess_slip_.ravel()
        n_draws = self.n_chains * (self.chain_length - burn_in) * len(start)
        remedy = "Shorten the chains, or use a structure with fewer parameters."
        check_limit(n_draws, MAX_DRAWS, "draws (chains × kept iterations × parameters)", remedy)
        target = mode.skipping[0].given_skips(mode.skipping[1]) if mode.skipping else problem
        chains = [
            GuessSlipChain(target, start, float(self.prior_ceiling), generator)
            for generator in make_generator(self.random_state).spawn(self.n_chains)
        ]
        run = partial(run_chain, n_draws=self.chain_length - burn_in, burn_in=burn_in)
        draws = np.stack(list(fan_out(run, chains, self.n_jobs, prefer="threads", label="Chains")))
        errors, structural = problem.split(draws.mean(axis=(0, 1), dtype=float))
        means = np.concatenate([flip_slips(errors), structural])
        indices = self._store(mode, means, problem.expect(means).log_likelihood)
        self.draws_, self.n_iter_ = draws.take(indices, axis=2), self.chain_length
        self._judge_chains(self.draws_)
        if self._draws is not None:
            self._draws = self._keeping(problem, mode.order)(draws)
        ceiling = self.prior_ceiling
        if (cut_off := (at_mode > ceiling) & (self.guess_slip_.ravel() > 0.9 * ceiling)).any():
            warn(
                f"The data put {self._listing(np.flatnonzero(cut_off))} above "
                f"prior_ceiling={ceiling}, which holds the estimates down. Set prior_ceiling=1, "
                "or use method='em'."
            )

    def _check_chains(self, data: ResponseData) -> int:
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
        if not read_structures(self.structure, self.q_).keys() <= set(AUTOMATIC_STRUCTURES):
            raise InputError(
                f"With method='mcmc', structure must be one of {listing(AUTOMATIC_STRUCTURES)}, "
                f"'auto' or prerequisites; got {self.structure!r}."
            )
        if (data.frequencies % 1).any():
            raise InputError(
                "With method='mcmc', weights must count persons: say so with "
                "weight_kind='counts'. Use method='em' for sampling weights."
            )
        n_cells = int(data.size) * len(data.items)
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
            warn(
                f"The chains have not mixed for {self._listing(poor[np.argsort(sizes[poor])])}: "
                f"R-hat reaches {r_hats.max():.3f} (at most {HIGHEST_R_HAT} is good) and the "
                f"effective sample size falls to {sizes.min():.0f} (at least "
                f"{LOWEST_EFFECTIVE_SIZE} is). Raise chain_length; see posterior_summary_.",
                ConvergenceWarning,
            )

    def _listing(self, parameters: Integers) -> str:
        names = (
            f"{kind} of {' '.join(map(str, owner)).strip()}"
            for kind, *owner in self._parameter_index(self._listed())[parameters]
        )
        return listing(names, 4, quote=False)
