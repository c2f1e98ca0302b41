"""The one sampler: several Gibbs chains, each with a generator of its own."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from qml.arrays import Floats
from qml.parallel import fan_out


class Chain(Protocol):
    """Data, a model and the present draw, as the sampler sees them."""

    def advance(self, n_sweeps: int) -> Floats:
        """Redraw the persons and the parameters so many times, and give the latest parameters."""


def run_chains(
    chains: Sequence[Chain],
    n_draws: int,
    *,
    burn_in: int = 0,
    thinning: int = 1,
    label: str | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """The next draws (chain, draw, parameter).

    With a `label`, the chains fan out under a progress bar. Without one they stay in this process,
    so that a further call goes on where this one ended.
    """

    def run(chain: Chain) -> Floats:
        draws = np.empty((n_draws, len(chain.advance(burn_in))), np.float32)
        for draw in draws:
            draw[:] = chain.advance(thinning)
        return draws

    if label is None:
        return np.stack([run(chain) for chain in chains])
    return np.stack(list(fan_out(run, chains, n_jobs, prefer="threads", label=label)))
