"""Several Gibbs chains, each with a seed of its own."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from qml.arrays import Floats
from qml.engine.chains.conditionals import draw_counts, draw_items, draw_structure
from qml.engine.latent import LatentModel
from qml.engine.measurement.dina import DINAItems, flip_slips
from qml.engine.patterns import Patterns
from qml.parallel import fan_out


@dataclass(frozen=True)
class Sampler:
    """The posterior of a model of guesses and slips, and how long to sample it.

    Each sweep draws every person's class given the parameters, then the guesses and slips, and then
    the structure's parameters, both given the classes.

    Attributes
    ----------
    problem : LatentModel
        With `DINAItems`, and patterns whose weights are whole numbers.
    mode : array
        Its solution by EM.
    ceiling : float
        The prior density of a guess or slip falls evenly from 0 to this value.
    chain_length, burn_in : int
        The iterations of a chain, and how many of the first are dropped.
    """

    problem: LatentModel
    mode: Floats
    ceiling: float
    chain_length: int
    burn_in: int

    def run(self, n_chains: int, generator: np.random.Generator, n_jobs: int | None) -> Floats:
        """The kept draws, (chain, draw, parameter): guesses and slips, then the structure's."""
        chains = fan_out(
            self.chain, generator.spawn(n_chains), n_jobs, prefer="threads", label="Chains"
        )
        return np.stack(list(chains))

    def chain(self, generator: np.random.Generator) -> Floats:
        """One chain's kept draws, of shape (n_draws, n_parameters)."""
        problem, shared = self.problem, self.problem.patterns
        items, structure = cast(DINAItems, problem.measurement), problem.structure
        patterns = Patterns(shared.codes, shared.weights, shared.groups)  # a work space of its own
        # Halfway to a random start is far outside the posterior, as R-hat needs, and yet on the
        # side of the mode where strategies and attributes have the same labels.
        parameters = (self.mode + problem.start(generator)) / 2
        success, structural = problem.split(parameters)  # views, through which it is updated
        success[:] = flip_slips(np.minimum(flip_slips(success), 0.95 * self.ceiling))
        draws = np.empty((self.chain_length - self.burn_in, len(parameters)), np.float32)
        for kept in range(-self.burn_in, len(draws)):
            counts = draw_counts(patterns, *problem.tables(parameters), generator)
            success[:] = draw_items(items, counts, success, self.ceiling, generator)
            structural[:] = draw_structure(structure, counts[0].sum(axis=0), structural, generator)
            if kept >= 0:
                draws[kept] = np.concatenate([flip_slips(success), structural])
        return draws
