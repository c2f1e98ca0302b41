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
    """How well one ability fits, and what it leaves unexplained."""

    log_likelihood: float
    weights: Floats
    """Each item's intercept, slope and quadratic term."""
    residuals: Floats
    """The correlations between items, less those that the ability implies."""


def fit_one_ability(answers: Floats) -> OneAbility:
    """Fit a quadratic logit to each item by EM. `answers` marks the wrong ones, then the right."""
    wrong, right = np.split(answers, 2, axis=1)
    totals = right.sum(axis=1) - (wrong + right) @ (right.sum(axis=0) / (wrong + right).sum(axis=0))
    posterior = softmax(-2 * (_LEVELS - totals[:, None] / (totals.std() + 1e-9)) ** 2, axis=1)
    weights = np.zeros((right.shape[1], 3))
    probabilities = expit(weights @ _POWERS.T)
    for _ in range(_N_STEPS):  # each with one Newton step
        wrong, right = np.split(answers.T @ posterior.astype(np.float32), 2)
        gradient = (right - (wrong + right) * probabilities) @ _POWERS - weights @ _RIDGE
        information = (wrong + right) * (probabilities * (1 - probabilities)).clip(0.02)
        hessian = np.einsum("jt,ta,tb->jab", information, _POWERS, _POWERS) + _RIDGE
        weights += np.linalg.solve(hessian, gradient[..., None])[..., 0].clip(-1, 1)
        probabilities = expit(weights @ _POWERS.T).clip(1e-4, 1 - 1e-4)
        posterior, log_likelihood = weigh_classes(answers, probabilities, _LEVEL_WEIGHTS)
    return OneAbility(log_likelihood, weights, _residual_correlations(answers, probabilities))


def _residual_correlations(answers: Floats, probabilities: Floats) -> Floats:
    wrong, right = np.split(answers, 2, axis=1)
    answered, means = wrong + right, probabilities @ _LEVEL_WEIGHTS
    centred, curves = right - answered * means.astype(np.float32), probabilities - means[:, None]
    n_persons = answered.T @ answered * (1 - np.eye(len(means)))
    covariances = centred.T @ centred / n_persons.clip(1) - curves * _LEVEL_WEIGHTS @ curves.T
    spreads = np.sqrt((probabilities * (1 - probabilities)) @ _LEVEL_WEIGHTS).clip(0.05)
    return covariances / np.outer(spreads, spreads) * n_persons / (n_persons + 10)


def weigh_classes(answers: Floats, probabilities: Floats, shares: Floats) -> tuple[Floats, float]:
    """The posterior over classes, and the log-likelihood, under `probabilities` (item, class)."""
    logs = (
        np.log(np.concatenate([1 - probabilities, probabilities]), dtype=np.float32).T @ answers.T
    )
    logs += np.log(shares, dtype=np.float32)[:, None]
    tops = logs.max(axis=0)
    posterior = np.exp(logs - tops)
    totals = posterior.sum(axis=0)
    return (posterior / totals).T, float((np.log(totals) + tops).sum(dtype=float))
