"""The higher-order structure (de la Torre & Douglas, 2004): one ability behind all attributes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from qml.arrays import Floats, Integers
from qml.engine.structures.base import AttributeStructure
from qml.profiles import in_binary

NODES = np.linspace(-6, 6, 25)
"""The abilities at which the standard normal distribution is evaluated."""
NODE_WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()

SLOPE_RANGE = (0.1, 5.0)
# Wide enough for a steep attribute that nineteen persons in twenty have mastered.
INTERCEPT_RANGE = (-10.0, 10.0)

_PREDICTORS = np.stack([NODES, np.ones_like(NODES)])


class _Evaluation(NamedTuple):
    key: bytes
    mastery: Floats
    """Its probability, by attribute and node."""
    upper: Floats
    lower: Floats
    """The probability of a class and node is `upper` (high bits, node) times this (node, low)."""
    proportions: Floats


class HigherOrder(AttributeStructure):
    """Given a normal ability, the log-odds of mastery are ``slope * ability + intercept``.

    The parameters are each attribute's slope, and then each attribute's intercept.

    Parameters
    ----------
    profiles : int array of shape (2**n_attributes, n_attributes)
    slopes : {"free", "equal", "unit"}
        A slope for each attribute (2PL), one for all (1PL), or slopes of 1 (Rasch).
    """

    def __init__(
        self, profiles: Integers, slopes: Literal["free", "equal", "unit"] = "free"
    ) -> None:
        super().__init__(profiles)
        size = profiles.shape[1]
        identity = np.eye(2 * size)
        tied, self.fewest_attributes = {
            "free": (identity[:, :size], 3),
            "equal": (identity[:, :size].sum(axis=1, keepdims=True), 2),
            "unit": (identity[:, :0], 1),
        }[slopes]
        self._jacobian = np.hstack([tied, identity[:, size:]])
        self.n_parameters = self._jacobian.shape[1]
        self._lowest, self._highest = np.repeat([SLOPE_RANGE, INTERCEPT_RANGE], size, axis=0).T
        self._binary, n_low = in_binary(profiles), 2 ** (size // 2)
        self._in_binary_order = np.argsort(self._binary)
        self._mastered = np.ascontiguousarray(profiles[self._in_binary_order].T, float)
        self._high, self._low = (
            self._mastered[:, ::n_low].T.copy(),
            self._mastered[:, :n_low].copy(),
        )
        self._last: _Evaluation | None = None

    def start(self, generator: np.random.Generator | None) -> Floats:
        standard = np.repeat([1.0, 0.0], self.profiles.shape[1])
        if generator is None:
            return standard
        return standard + self._jacobian @ generator.uniform(-0.6, 0.6, self.n_parameters)

    def joint(self, parameters: Floats) -> Floats:
        """The probability of each class and ability together, of shape (n_classes, n_nodes)."""
        _, _, upper, lower, _ = self._evaluate(parameters)
        return (upper[:, None] * lower.T).reshape(-1, len(NODES))[self._binary]

    def proportions(self, parameters: Floats) -> Floats:
        return self._evaluate(parameters).proportions

    def abilities(self, parameters: Floats) -> Floats:
        joint = self.joint(parameters)
        return joint @ np.column_stack([NODES, NODES**2]) / joint.sum(axis=1, keepdims=True)

    def maximize(self, counts: Floats, parameters: Floats) -> Floats:
        """One step of Fisher scoring on the classes' counts.

        Treating ability as missing too would be simpler, but takes many times more EM steps.
        """
        shares = counts / counts.sum()
        proportions, free = self.proportions(parameters), self._jacobian
        roots = np.sqrt(proportions[self._in_binary_order])
        derivatives = self._derivatives(parameters)
        derivatives /= roots
        gradient = derivatives @ (shares[self._in_binary_order] / roots) @ free
        information = free.T @ (derivatives @ derivatives.T) @ free
        edge = (parameters >= self._highest) * 1.0 - (parameters <= self._lowest)
        move = free @ _scoring_step(gradient, information, edge @ free)
        log_likelihood = shares @ np.log(proportions)
        move /= max(1.0, np.abs(move).max())
        for _ in range(20):
            moved = self.project(parameters + move, parameters)
            if shares @ np.log(self.proportions(moved)) >= log_likelihood:
                return moved
            move /= 2
        return parameters

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        return np.minimum(np.maximum(proposal, self._lowest), self._highest)

    def differentiate(self, parameters: Floats, by_class: Floats) -> Floats:
        return by_class @ (self._derivatives(parameters).T @ self._jacobian)[self._binary]

    def jacobian(self) -> Floats:
        return self._jacobian

    def names(self, attributes: Sequence[object]) -> list[tuple[str, object]]:
        return [(kind, attribute) for kind in ("slope", "intercept") for attribute in attributes]

    def reorder(self, parameters: Floats, columns: Integers) -> Floats:
        return parameters.reshape(2, -1)[:, columns].ravel()

    def _evaluate(self, parameters: Floats) -> _Evaluation:
        """An EM step asks about the same parameters three times, so the last answer is kept."""
        key = parameters.tobytes()
        if self._last is None or self._last.key != key:
            logits = parameters.reshape(2, -1).T @ _PREDICTORS
            lacking = expit(-logits)
            upper = np.exp(self._high @ logits) * (NODE_WEIGHTS * lacking.prod(axis=0))
            lower = np.exp(logits.T @ self._low)
            proportions = (upper @ lower).take(self._binary)
            self._last = _Evaluation(key, 1 - lacking, upper, lower, proportions)
        return self._last

    def _derivatives(self, parameters: Floats) -> Floats:
        """Of the proportions in binary order, of shape (2 * n_attributes, n_classes)."""
        _, mastery, upper, lower, _ = self._evaluate(parameters)

        def over_nodes(weights: Floats) -> Floats:
            return (weights.reshape(-1, 1, len(NODES)) * upper).reshape(-1, len(NODES)) @ lower

        observed = over_nodes(_PREDICTORS).reshape(2, 1, -1) * self._mastered
        observed = observed.reshape(len(parameters), -1)
        observed -= over_nodes(_PREDICTORS[:, None] * mastery).reshape(observed.shape)
        return observed


def _scoring_step(gradient: Floats, information: Floats, edge: Floats) -> Floats:
    """The step, holding the parameters at an edge (-1 or 1) that it would take out of range."""
    held = gradient * edge > 0
    while True:
        # A tiny ridge keeps the matrix regular, and a huge one holds a parameter in place.
        step = dposv(information + np.diag(1e-10 + 1e30 * held), gradient)[1] * ~held
        leaving = step * edge > 0
        if not leaving.any():
            return step
        held |= leaving
