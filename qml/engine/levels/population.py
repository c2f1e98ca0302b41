"""The scoring steps for the skills' correlations and for the groups' means.

EM would crawl where skills go closely together, since persons' answers then say little about how
the skills differ. These steps are scaled by what the answers do say.
"""

from collections.abc import Callable

import numpy as np

from qml.arrays import Floats
from qml.engine.levels.propagation import Sums

# R is drawn towards equal correlations, as if by so many persons and one more for each skill.
_PRIOR_PERSONS = 8
_USUAL_CORRELATION, _SKILLS_BEHIND_USUAL = 0.6, 1
_LONGEST_MOVE = 0.7
# Before any evidence, groups' means differ by about half of a standard deviation.
_USUAL_VARIANCE_OF_MEANS, _GROUPS_BEHIND_USUAL = 0.25, 2


def first_correlations(n_skills: int, correlation: float = _USUAL_CORRELATION) -> Floats:
    """A matrix of equal correlations."""
    return correlation + (1 - correlation) * np.eye(n_skills)


def improve_correlations(correlations: Floats, sums: Sums, n_persons: float) -> Floats:
    """A scoring step that keeps the variances at 1 and the matrix positive definite."""
    size = len(correlations)
    if size == 1:
        return correlations
    total = (correlations.sum() - size) / (size - 1) + _SKILLS_BEHIND_USUAL * _USUAL_CORRELATION
    target = first_correlations(size, max(total / (size + _SKILLS_BEHIND_USUAL), 0))
    weight, precision = _PRIOR_PERSONS + size, np.linalg.inv(correlations)
    gradient = (sums.gradient_products - sums.mean_information).sum(axis=0)
    gradient += weight * (precision @ target @ precision - precision)

    axes, curvature = curvature_on_axes(correlations, sums, n_persons)
    curvature = curvature.ravel()
    gradient = (axes.T @ gradient @ axes).ravel()
    variances = (axes[:, :, None] * axes[:, None]).reshape(size, -1)
    scaled = variances / curvature
    multipliers = np.linalg.solve(scaled @ variances.T, scaled @ gradient)
    move = ((gradient - multipliers @ variances) / curvature).reshape(size, size)
    stretch = of_matrix(lambda values: np.exp(values.clip(-_LONGEST_MOVE, _LONGEST_MOVE)), move)
    return standardize(axes @ stretch @ axes.T)


def correlation_errors(correlations: Floats, sums: Sums, n_persons: float) -> Floats:
    """The posterior standard deviation of each correlation, by the delta method."""
    axes, curvature = curvature_on_axes(correlations, sums, n_persons)
    squares, products = axes**2, axes[:, None] * axes
    across = squares @ (1 / curvature) @ squares.T
    weighted = products @ (1 / curvature)
    within, mixed = (weighted * products).sum(axis=2), (weighted * squares).sum(axis=2)
    own = across.diagonal()
    variances = across + within - 2 * correlations * (mixed + mixed.T)
    variances += correlations**2 * (own + own[:, None] + 2 * within) / 2
    return np.sqrt(variances.clip(0))


def improve_means(means: Floats, correlations: Floats, sums: Sums, shares: Floats) -> Floats:
    """A scoring step that shrinks small groups, and keeps the mean of the whole at 0."""
    if len(means) == 1:
        return means
    between = usual = _USUAL_VARIANCE_OF_MEANS * correlations
    evidence = sums.mean_gradients + np.matvec(sums.mean_information, means)
    for _ in range(5):
        doubts = np.linalg.inv(sums.mean_information + np.linalg.inv(between))
        means = np.matvec(doubts, evidence)
        between = means.T @ means + doubts.sum(axis=0) + _GROUPS_BEHIND_USUAL * usual
        between /= len(means) + _GROUPS_BEHIND_USUAL
    return means - shares @ means


def curvature_on_axes(correlations: Floats, sums: Sums, n_persons: float) -> tuple[Floats, Floats]:
    """Axes along which both the skills and the errors of their measurement are independent.

    With them comes the curvature of the log-posterior in each entry of the covariance on them.
    """
    root = np.linalg.cholesky(correlations)
    informed, turn = np.linalg.eigh(root.T @ sums.mean_information.sum(axis=0) @ root)
    return root @ turn, np.outer(informed, informed) / n_persons + _PRIOR_PERSONS + len(root)


def of_matrix(function: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    """A function of a symmetric matrix, or of each in a stack, such as its logarithm."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(values)[..., None, :] @ vectors.mT


def standardize(covariance: Floats) -> Floats:
    """The correlations of a covariance matrix."""
    spreads = np.sqrt(covariance.diagonal())
    return covariance / np.outer(spreads, spreads)
