"""Items that can be solved in several ways, each with its own Q-matrix."""

import numpy as np

from qml.arrays import Booleans, Floats
from qml.engine.gates.binary import Gates


def any_strategy(equipped: Booleans) -> Gates:
    """MS-DINA (de la Torre & Douglas, 2008): being equipped for one strategy will do.

    `equipped` has the shape (n_items, n_strategies, n_profiles).
    """
    items = np.arange(len(equipped))
    return Gates(2 * items[:, None] + equipped.any(axis=1), items)


def own_strategy(equipped: Booleans, own_pair: Booleans) -> Gates:
    """Mix-DINA (Liu et al., 2016): a class is a strategy and a profile, strategy by strategy.

    Parameters
    ----------
    equipped : bool array of shape (n_items, n_strategies, n_profiles)
    own_pair : bool array of shape (n_items, n_strategies)
        False where a strategy takes the guess and slip of the one before it.
    """
    pairs = np.cumsum(own_pair).reshape(own_pair.shape) - 1
    cells = 2 * pairs[:, :, None] + equipped
    return Gates(cells.reshape(len(cells), -1), np.nonzero(own_pair)[0])


class Anchored(Gates):
    """The gates of a mixture, and a last item whose code is a person's strategy where it is known.

    The code `n_strategies` stands for an unknown one.
    """

    def __init__(self, gates: Gates, n_strategies: int) -> None:
        super().__init__(gates.cells, gates.pair_items)
        allowed = np.vstack([np.eye(n_strategies), np.ones(n_strategies)])
        self._allowed = allowed.repeat(gates.cells.shape[1] // n_strategies, axis=1)

    def factors(self, parameters: Floats) -> Floats:
        answers = super().factors(parameters)
        factors = np.ones((len(answers) + 1, *self._allowed.shape))
        factors[:-1, : answers.shape[1]], factors[-1] = answers, self._allowed
        return factors

    def outcomes(self, counts: Floats) -> tuple[Floats, Floats]:
        return super().outcomes(counts[:-1])
