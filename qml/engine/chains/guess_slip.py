"""A chain over a model of guesses and slips, under the priors of its paper."""

from copy import copy
from typing import cast

import numpy as np

from qml.arrays import Floats
from qml.engine.chains.conditionals import draw_counts, draw_items, draw_structure
from qml.engine.latent import LatentModel
from qml.engine.measurement.dina import DINAItems, flip_slips


class GuessSlipChain:
    """A `Chain` whose parameters are the guesses and slips, and then the structure's.

    Each sweep draws every person's class given the parameters, then the guesses and slips, and then
    the structure's parameters, both given the classes.

    Parameters
    ----------
    problem : LatentModel
        With `DINAItems`, and patterns whose weights are whole numbers.
    mode : array
        Its solution by EM.
    ceiling : float
        The prior density of a guess or slip falls evenly from 0 to this value.
    generator : Generator
    """

    def __init__(
        self, problem: LatentModel, mode: Floats, ceiling: float, generator: np.random.Generator
    ) -> None:
        self.problem, self.ceiling, self.generator = problem, ceiling, generator
        self.patterns = copy(problem.patterns)
        # Halfway to a random start is far outside the posterior, as R-hat needs, and yet on the
        # side of the mode where strategies and attributes have the same labels.
        self.parameters = (mode + problem.start(generator)) / 2
        success, _ = problem.split(self.parameters)
        success[:] = flip_slips(np.minimum(flip_slips(success), 0.95 * ceiling))

    def advance(self, n_sweeps: int) -> Floats:
        problem, generator = self.problem, self.generator
        items, structure = cast(DINAItems, problem.measurement), problem.structure
        success, structural = problem.split(self.parameters)  # views, through which it is updated
        for _ in range(n_sweeps):
            counts = draw_counts(self.patterns, *problem.tables(self.parameters), generator)
            success[:] = draw_items(items, counts, success, self.ceiling, generator)
            structural[:] = draw_structure(structure, counts[0].sum(axis=0), structural, generator)
        return np.concatenate([flip_slips(success), structural])
