"""The one sampler: several Gibbs chains, each with a generator of its own, run until they agree."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from operator import methodcaller
from typing import NamedTuple, Protocol

import numpy as np

from qml.arrays import Floats
from qml.parallel import side_by_side

SMALL_ERROR = 0.05
"""Chains agree once 99% of the persons have so small a Monte Carlo error on every attribute."""

# Chains that disagree are first made longer, up to so many sweeps. Those that still disagree mostly
# keep to different modes, so then there are more of them instead, up to so many batches.
_MOST_SWEEPS, _MOST_BATCHES = 6000, 4
# Longer chains may take this share of the budget, and the rest is left for further batches.
_SHARE_TO_LENGTHEN = 1 / 8
# Two chains differ on a verdict only if their probabilities are further apart than noise puts them.
_FAR = 0.3


class Chain(Protocol):
    """Data, a model and the present draw, as the sampler sees them."""

    def advance(self, n_sweeps: int) -> Floats:
        """Redraw the persons and the parameters so many times, and give the latest parameters."""


class DiagnosingChain(Chain, Protocol):
    """A chain that says what it makes of the persons, so that it can be held against others."""

    @property
    def cost(self) -> float:
        """Of one sweep, in answers visited."""

    def burn_in(self) -> None:
        """Go far enough to have forgotten the start."""

    def diagnosis(self, draws: Floats) -> Floats:
        """Probabilities of mastery (person, attribute) since the burn-in, given its own draws."""


class Sampled(NamedTuple):
    """What the chains found, and how well they agree."""

    draws: Floats
    """By chain, draw and parameter."""
    error: float
    """The Monte Carlo error of a probability of mastery, which 99% of the persons stay within."""
    disagreement: Floats
    """For each attribute, the share of the verdicts on which two chains differ most."""


def run_chain(chain: Chain, n_draws: int, burn_in: int = 0, thinning: int = 1) -> Floats:
    """The next draws (draw, parameter)."""
    draws = np.empty((n_draws, len(chain.advance(burn_in))), np.float32)
    for draw in draws:
        draw[:] = chain.advance(thinning)
    return draws


def run_until_agreed(
    new_chains: Callable[[], Sequence[DiagnosingChain]],
    n_draws: int,
    thinning: int,
    most_visits: float,
    is_settled: Callable[[Floats], bool] = lambda draws: True,
) -> Sampled:
    """`n_draws` for each chain of a batch, at first `thinning` sweeps apart.

    Sampling goes on until the chains agree, or until about `most_visits` answers have been visited.
    They are also made longer until `is_settled` says so of their draws (chain, draw, parameter).
    With several batches, each chain keeps fewer draws, so that their number stays the same.
    """
    chains = list(new_chains())
    budget = most_visits / sum(chain.cost for chain in chains)  # in sweeps of a whole batch
    draws = _start(chains, n_draws, thinning)
    diagnoses = _diagnose(chains, draws)
    longest = min(_MOST_SWEEPS, _SHARE_TO_LENGTHEN * budget)
    while n_draws * thinning < longest and (
        _error(diagnoses) > SMALL_ERROR or not is_settled(draws)
    ):
        thinning *= 2
        draws = np.concatenate([draws[:, 1::2], _draw(chains, n_draws // 2, thinning)], axis=1)
        diagnoses = _diagnose(chains, draws)
    # A burn-in takes about as long as the shortest run.
    batches, most_batches = [draws], min(_MOST_BATCHES, budget // (n_draws * (thinning + 6)))
    while _error(diagnoses) > SMALL_ERROR and len(batches) < most_batches:
        batches.append(_start(chains := list(new_chains()), n_draws, thinning))
        diagnoses += _diagnose(chains, batches[-1])
    draws = np.concatenate(batches)[:, :: len(batches)]
    return Sampled(draws, _error(diagnoses), _disagreement(diagnoses))


def _start(chains: Sequence[DiagnosingChain], n_draws: int, thinning: int) -> Floats:
    side_by_side(methodcaller("burn_in"), chains, label="Sampling")
    return _draw(chains, n_draws, thinning)


def _draw(chains: Sequence[Chain], n_draws: int, thinning: int) -> Floats:
    run = partial(run_chain, n_draws=n_draws, thinning=thinning)
    return np.stack(side_by_side(run, chains, label="Sampling"))


def _diagnose(chains: Sequence[DiagnosingChain], draws: Floats) -> list[Floats]:
    return [chain.diagnosis(own) for chain, own in zip(chains, draws, strict=True)]


def _error(diagnoses: Sequence[Floats]) -> float:
    errors = np.std(diagnoses, axis=0, ddof=1).max(axis=1) / np.sqrt(len(diagnoses))
    return float(np.quantile(errors, 0.99)) if len(errors) else 0.0


def _disagreement(diagnoses: Sequence[Floats]) -> Floats:
    differing = [
        (((one > 0.5) != (other > 0.5)) & (abs(one - other) > _FAR)).sum(axis=0)
        for one, other in combinations(diagnoses, 2)
    ]
    return np.max(differing, axis=0) / max(len(diagnoses[0]), 1)
