"""A mixture of strategies that share one distribution of profiles."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from qml.arrays import Floats, Integers
from qml.engine.structures.base import AttributeStructure
from qml.engine.structures.saturated import Saturated


class StrategyMixture(AttributeStructure):
    """A distribution over the classes (strategy, profile), strategy by strategy.

    The parameters are the strategies' shares, and then those of the `shared` structure.
    """

    def __init__(self, shared: AttributeStructure, labels: Sequence[object]) -> None:
        super().__init__(shared.profiles)
        self.shared, self.labels, self.n_strategies = shared, labels, len(labels)
        self.strategies = Saturated(np.eye(len(labels), dtype=np.int8))
        self.n_parameters = self.strategies.n_parameters + shared.n_parameters

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The strategies' shares, and the parameters of the shared structure."""
        return parameters[: self.n_strategies], parameters[self.n_strategies :]

    def margins(self, counts: Floats) -> tuple[Floats, Floats]:
        """Counts by strategy, and by profile."""
        table = counts.reshape(self.n_strategies, -1)
        return table.sum(axis=1), table.sum(axis=0)

    def start(self, generator: np.random.Generator | None) -> Floats:
        return np.concatenate([self.strategies.start(generator), self.shared.start(generator)])

    def proportions(self, parameters: Floats) -> Floats:
        shares, rest = self.split(parameters)
        return (shares[:, None] * self.shared.proportions(rest)).ravel()

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        strategies, shared = zip(self.margins(counts), self.split(parameters), strict=True)
        return np.concatenate(
            [self.strategies.maximize(*strategies), self.shared.maximize(*shared)]
        )

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        strategies, shared = zip(self.split(proposal), self.split(anchor), strict=True)
        return np.concatenate([self.strategies.project(*strategies), self.shared.project(*shared)])

    def differentiate(self, parameters: Floats, by_class: Floats) -> Floats:
        shares, rest = self.split(parameters)
        table = by_class.reshape(*by_class.shape[:-1], self.n_strategies, -1)
        by_share = self.strategies.differentiate(shares, table @ self.shared.proportions(rest))
        return np.concatenate([by_share, self.shared.differentiate(rest, shares @ table)], axis=-1)

    def jacobian(self) -> Floats:
        return block_diag(self.strategies.jacobian(), self.shared.jacobian())

    def abilities(self, parameters: Floats) -> Floats | None:
        return self.shared.abilities(self.split(parameters)[1])

    def names(self, attributes: Sequence[object]) -> list[tuple[str, object]]:
        shares = [("mixing_proportion", label) for label in self.labels]
        return [*shares, *self.shared.names(attributes)]

    def reorder(self, parameters: Floats, columns: Integers) -> Floats:
        shares, rest = self.split(parameters)
        return np.concatenate([shares, self.shared.reorder(rest, columns)])
