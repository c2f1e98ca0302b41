"""The rival of every Q-matrix: one continuous ability, and no attributes at all."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from qml.arrays import Floats

_LEVELS = np.linspace(-3.5, 3.5, 15)
_LEVEL_WEIGHTS = softmax(-(_LEVELS**2) / 2)
_POWERS = _LEVELS[:, None] ** np.arange(3)
_RIDGE = np.diag([0.1, 1.0, 100.0])
_N_STEPS = 12


class OneAbility(NamedTuple):
    """How well one ability fits, and the covariances between items that only its curves cause.

    Easy items go together, and so do hard ones, even if one ability explains all. A linear model
    would take that `curvature` for further skills.
    """

    log_likelihood: float
    curvature: Floats
    weights: Floats
    """Each item's intercept, slope and bend."""


def fit_one_ability(answers: Floats) -> OneAbility:
    """Fit a quadratic logit to each item by EM. `answers` marks the wrong ones, then the right."""
    wrong, right = np.split(answers, 2, axis=1)
    totals = right.sum(axis=1) - (wrong + right) @ (right.sum(axis=0) / (wrong + right).sum(axis=0))
    posterior = softmax(-2 * (_LEVELS - totals[:, None] / (totals.std() + 1e-9)) ** 2, axis=1)
    weights = np.zeros((right.shape[1], 3))
    chances = expit(weights @ _POWERS.T)
    for _ in range(_N_STEPS):  # each with one Newton step
        wrong, right = np.split(answers.T @ posterior.astype(np.float32), 2)
        slope = (right - (wrong + right) * chances) @ _POWERS - weights @ _RIDGE
        information = (wrong + right) * (chances * (1 - chances)).clip(0.02)
        bend = np.einsum("jt,ta,tb->jab", information, _POWERS, _POWERS) + _RIDGE
        weights += np.linalg.solve(bend, slope[..., None])[..., 0].clip(-1, 1)
        chances = expit(weights @ _POWERS.T).clip(1e-4, 1 - 1e-4)
        posterior, log_likelihood = weigh_classes(answers, chances, _LEVEL_WEIGHTS)
    curves = (chances - (chances @ _LEVEL_WEIGHTS)[:, None]) * np.sqrt(_LEVEL_WEIGHTS)
    spreads = np.sqrt((chances @ _LEVEL_WEIGHTS) * (1 - chances @ _LEVEL_WEIGHTS))[:, None]
    axes, sizes, _ = np.linalg.svd(curves / spreads, full_matrices=False)
    beyond_linear = spreads * axes[:, 1:] * sizes[1:]
    return OneAbility(log_likelihood, beyond_linear @ beyond_linear.T, weights)


def weigh_classes(answers: Floats, chances: Floats, shares: Floats) -> tuple[Floats, float]:
    """The posterior over classes with these `chances` (item, class), and the log-likelihood."""
    logs = np.log(np.concatenate([1 - chances, chances]), dtype=np.float32).T @ answers.T
    logs += np.log(shares, dtype=np.float32)[:, None]
    tops = logs.max(axis=0)
    posterior = np.exp(logs - tops)
    totals = posterior.sum(axis=0)
    return (posterior / totals).T, float((np.log(totals) + tops).sum(dtype=float))
