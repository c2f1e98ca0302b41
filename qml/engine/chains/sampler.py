"""The one sampler: several Gibbs chains, each with a generator of its own."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np

from qml.arrays import Floats
from qml.parallel import side_by_side


class Chain(Protocol):
    """Data, a model and the present draw, as the sampler sees them."""

    def advance(self, n_sweeps: int) -> Floats:
        """Redraw the persons and the parameters so many times, and give the latest parameters."""


def run_chain(chain: Chain, n_draws: int, burn_in: int = 0, thinning: int = 1) -> Floats:
    """The next draws (draw, parameter)."""
    draws = np.empty((n_draws, len(chain.advance(burn_in))), np.float32)
    for draw in draws:
        draw[:] = chain.advance(thinning)
    return draws


def run_chains(
    chains: Sequence[Chain],
    n_draws: int,
    *,
    burn_in: int = 0,
    thinning: int = 1,
    n_jobs: int | None = -1,
) -> Floats:
    """The next draws (chain, draw, parameter). A further call goes on where this one ended."""
    run = partial(run_chain, n_draws=n_draws, burn_in=burn_in, thinning=thinning)
    return np.stack(side_by_side(run, chains, n_jobs, "Sampling"))
