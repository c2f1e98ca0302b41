"""Several Gibbs chains, each with a seed of its own."""

from dataclasses import dataclass

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.chains.conditionals import draw_counts, draw_gates, draw_structure
from qml.engine.gates.binary import Gates
from qml.engine.latent import Structure
from qml.engine.patterns import Patterns
from qml.parallel import fan_out


@dataclass(frozen=True)
class Sampler:
    """The posterior of a gate model, and how long to sample it.

    Attributes
    ----------
    codes : int8 array of shape (n_rows, n_items)
    weights : array of shape (n_rows,)
        How many persons each row stands for, in whole numbers.
    gates, structure
    mode : array
        The maximum likelihood estimates: the gates' parameters, then the structure's.
    ceiling : float
        The prior density of a guess or slip falls evenly from 0 to this value.
    chain_length, burn_in : int
        The iterations of a chain, and how many of the first are dropped.
    """

    codes: Integers
    weights: Floats
    gates: Gates
    structure: Structure
    mode: Floats
    ceiling: float
    chain_length: int
    burn_in: int

    def run(self, n_chains: int, generator: np.random.Generator, n_jobs: int | None) -> Floats:
        """The kept draws, of shape (n_chains, n_draws, n_parameters)."""
        chains = fan_out(
            self.chain, generator.spawn(n_chains), n_jobs, prefer="threads", label="Chains"
        )
        return np.stack(list(chains))

    def chain(self, generator: np.random.Generator) -> Floats:
        """One chain's kept draws, of shape (n_draws, n_parameters)."""
        gates, structure = self.gates, self.structure
        patterns = Patterns(self.codes, self.weights)  # its work space cannot be shared
        # Halfway to a random start is far outside the posterior, as R-hat needs, and yet on the
        # side of the mode where strategies and attributes have the same labels.
        start = (self.mode + np.append(gates.start(generator), structure.start(generator))) / 2
        errors, structural = np.split(start, [gates.n_parameters])
        errors = np.minimum(errors, 0.95 * self.ceiling)
        draws = np.empty((self.chain_length - self.burn_in, len(start)), np.float32)
        for kept in range(-self.burn_in, len(draws)):
            proportions = structure.proportions(structural)
            counts = draw_counts(patterns, gates.factors(errors), proportions, generator)
            errors = draw_gates(gates, counts, errors, self.ceiling, generator)
            structural = draw_structure(structure, counts[0].sum(axis=0), structural, generator)
            if kept >= 0:
                draws[kept] = np.concatenate([errors, structural])
        return draws
