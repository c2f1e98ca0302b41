"""The posterior over the Q-matrix when skills come in degrees: a factor model of correlations.

Real skills are graded and share a general ability. An all-or-nothing model spends its attributes
on grading that ability, and they stop meaning what the expert meant. Here correlated continuous
skills absorb it. Each item is regressed on skills measured *without that item*, and evidence is
discounted by how far the correlations stray from the model.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import compiled
from qml.revision.posterior.expert import count_bits, draw_expert_prior, log_prior

# Prior spreads of a loading, as shares of the item's common variance: needed, and not needed.
_SLAB, _SPIKE = 0.3, 0.05
_SHRINKAGE = 20.0
_OUTLIER = 2.5


class SkillChain(NamedTuple):
    """Posterior means from one chain."""

    probabilities: Floats
    """The chance that each entry is 1."""
    log_factors: Floats
    """For each entry, the log Bayes factor of a 1, given the item's other entries."""
    loadings: Floats
    correlations: Floats
    """Between skills."""
    strengths: Floats
    """The standard deviation of each item's common part."""
    misfit: Floats
    """The squared residual correlations as a multiple of their sampling variance."""


def run_skill_chain(
    correlations: Floats,
    pair_counts: Floats,
    expert: Integers,
    locked: Booleans,
    n_warm_up: int,
    n_kept: int,
    seed: int,
    options: Floats = np.array([_SLAB, _SPIKE, _SHRINKAGE, _OUTLIER, 0.02, 4, 1, 0.08, 0.5, 0.3]),
) -> SkillChain:
    """Sample, given the items' `correlations` and the number of persons behind each."""
    n_items, n_attributes = expert.shape
    generator = np.random.default_rng(seed)
    vectors = expert @ (1 << np.arange(n_attributes))
    meaning = np.arange(n_attributes)
    skills = 0.5 + 0.5 * np.eye(n_attributes)
    pairs = ~np.eye(n_items, dtype=bool) & (pair_counts > 3)
    n_pairs = max(1, pairs.sum())
    rank = int(max(1, min(n_attributes, options[5], n_items // 5)))
    filled = correlations * pairs
    implied = np.full_like(filled, filled.sum() / n_pairs)
    for _ in range(6):
        values, axes = np.linalg.eigh(np.where(pairs, correlations, implied))
        implied = axes[:, -rank:] * values[-rank:].clip(0) @ axes[:, -rank:].T
    strengths = np.sqrt(np.diag(implied).clip(0.02, 0.85))
    loadings = (
        strengths[:, None]
        * expert
        / np.sqrt(np.einsum("jk,kl,jl->j", expert, skills, expert))[:, None]
    )
    persons = np.maximum(1, (pair_counts * pairs).sum(axis=1) / np.maximum(1, pairs.sum(axis=1)))
    noise = np.sqrt(np.outer(1 - strengths**2, 1 - strengths**2) / np.maximum(pair_counts, 1))
    residuals = pairs * (correlations - implied) / noise
    misfit = (residuals**2).sum() / n_pairs
    scale = max(1.0, 1.25 * np.abs(residuals).sum() / n_pairs)
    cleaned = implied + residuals.clip(-options[3] * scale, options[3] * scale) * noise
    np.fill_diagonal(cleaned, 1)
    persons = 1 / (1 / persons + options[4] ** 2)
    for n_sweeps, free in ((30, False), (n_warm_up, True), (n_kept, True)):
        found = np.zeros((3, n_items, n_attributes))
        _sample(
            cleaned,
            persons,
            strengths,
            expert,
            locked,
            vectors,
            meaning,
            loadings,
            skills,
            n_sweeps,
            free,
            int(generator.integers(2**31)),
            options,
            found,
        )
    back = np.argsort(meaning)
    return SkillChain(*found, skills[np.ix_(back, back)], strengths, misfit)


@compiled
def _factor(matrix: Floats, lower: Floats) -> None:
    """The Cholesky factor, with pivots kept above zero."""
    for row in range(len(matrix)):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= lower[row, inner] * lower[column, inner]
            lower[row, column] = (
                np.sqrt(max(rest, 1e-6)) if row == column else rest / lower[column, column]
            )


@compiled
def _multiply(left: Floats, right: Floats) -> Floats:
    product = np.zeros((len(left), right.shape[1]))
    for row in range(len(left)):
        for inner in range(len(right)):
            for column in range(right.shape[1]):
                product[row, column] += left[row, inner] * right[inner, column]
    return product


@compiled
def _invert(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix, by sweeping each pivot."""
    inverse = matrix.copy()
    for pivot in range(len(matrix)):
        scale = 1 / max(inverse[pivot, pivot], 1e-6)
        inverse[pivot, pivot] = 1.0
        for column in range(len(matrix)):
            inverse[pivot, column] *= scale
        for row in range(len(matrix)):
            if row != pivot:
                multiple, inverse[row, pivot] = inverse[row, pivot], 0.0
                for column in range(len(matrix)):
                    inverse[row, column] -= multiple * inverse[pivot, column]
    return inverse


@compiled
def _form(matrix: Floats, vector: Floats) -> float:
    total = 0.0
    for row in range(len(vector)):
        for column in range(len(vector)):
            total += vector[row] * matrix[row, column] * vector[column]
    return total


@compiled
def _evidence(
    vector: int,
    gram: Floats,
    cross: Floats,
    weight: float,
    strength: float,
    skills: Floats,
    options: Floats,
    lower: Floats,
    solved: Floats,
) -> float:
    """The log-likelihood of an item's regression under a q-vector, with its loadings integrated out.

    Leaves the Cholesky factor of the loadings' posterior precision in `lower`, and in `solved`
    their posterior mean times its transpose.
    """
    n_attributes = len(cross)
    for bit in range(n_attributes):
        solved[bit] = vector >> bit & 1
    centre = strength / np.sqrt(_form(skills, solved))
    slab, spike = (
        count_bits(vector) / (options[0] * strength) ** 2,
        1 / (options[1] * strength) ** 2,
    )
    total, scale = 0.0, 1.0
    for row in range(n_attributes):
        needed = vector >> row & 1
        precision = slab if needed else spike
        rest = weight * cross[row] + needed * precision * centre
        for column in range(row + 1):
            cell = weight * gram[row, column] + (row == column) * precision
            for inner in range(column):
                cell -= lower[row, inner] * lower[column, inner]
            if column < row:
                lower[row, column] = cell / lower[column, column]
                rest -= lower[row, column] * solved[column]
            else:
                cell = max(cell, precision / 2)
                lower[row, row] = np.sqrt(cell)
                scale *= precision / cell
        solved[row] = rest / lower[row, row]
        total += solved[row] ** 2 - needed * precision * centre**2
    return (total + np.log(scale)) / 2


@compiled
def _include(
    item: int,
    sign: float,
    correlations: Floats,
    loadings: Floats,
    weights: Floats,
    precision: Floats,
    crosses: Floats,
    squares: Floats,
) -> None:
    """Add an item to the sums from which skills are scored, or with a `sign` of -1 take it out."""
    for row in range(len(precision)):
        for column in range(len(precision)):
            precision[row, column] += sign * weights[item, row] * loadings[item, column]
            squares[row, column] += weights[item, row] * weights[item, column] + sign * (
                weights[item, row] * crosses[column, item]
                + crosses[row, item] * weights[item, column]
            )
    for row in range(len(precision)):
        for other in range(len(correlations)):
            crosses[row, other] += sign * weights[item, row] * correlations[item, other]


@compiled
def _sample(
    correlations: Floats,
    persons: Floats,
    strengths: Floats,
    expert: Integers,
    locked: Booleans,
    vectors: Integers,
    meaning: Integers,
    loadings: Floats,
    skills: Floats,
    n_sweeps: int,
    free: bool,
    seed: int,
    options: Floats,
    found: Floats,
) -> None:
    np.random.seed(seed)  # noqa: NPY002 - numba keeps one generator for each thread
    n_items, n_attributes = expert.shape
    log_odds, size_prior = np.zeros((n_items, n_attributes)), np.zeros(n_attributes + 1)
    lower, solved, cross = (
        np.zeros((n_attributes, n_attributes)),
        np.zeros(n_attributes),
        np.zeros(n_attributes),
    )
    weights = np.zeros((n_items, n_attributes))
    for _ in range(n_sweeps):
        draw_expert_prior(
            vectors,
            expert,
            locked,
            meaning,
            log_odds,
            size_prior,
            options[6],
            options[7],
            options[8],
        )
        precision = _invert(skills)
        crosses, squares = np.zeros((n_attributes, n_items)), np.zeros((n_attributes, n_attributes))
        for item in range(n_items):
            for bit in range(n_attributes):
                weights[item, bit] = loadings[item, bit] / max(
                    0.1, 1 - _form(skills, loadings[item])
                )
            _include(item, 1.0, correlations, loadings, weights, precision, crosses, squares)
        for item in range(n_items):
            _include(item, -1.0, correlations, loadings, weights, precision, crosses, squares)
            uncertainty = _invert(precision)
            gram = _multiply(uncertainty, _multiply(squares, uncertainty))
            residual = 1 + _form(gram, loadings[item])
            for row in range(n_attributes):
                cross[row] = 0.0
                for column in range(n_attributes):
                    cross[row] += uncertainty[row, column] * crosses[column, item]
                residual -= 2 * loadings[item, row] * cross[row]
            weight = persons[item] / max(residual, 0.1)
            strength = strengths[item]
            vector = vectors[item]
            current = _evidence(
                vector, gram, cross, weight, strength, skills, options, lower, solved
            )
            for move in range(2 * n_attributes):
                bit = move // 2
                flip = 1 << bit
                if move % 2:  # trade this attribute for another
                    flip ^= 1 << int(np.random.random() * n_attributes)
                    if count_bits(vector & flip) != 1:
                        continue
                other = current - 10.0
                if vector != flip:
                    other = _evidence(
                        vector ^ flip, gram, cross, weight, strength, skills, options, lower, solved
                    )
                gain = (
                    other
                    - current
                    + log_prior(vector ^ flip, log_odds[item], size_prior)
                    - log_prior(vector, log_odds[item], size_prior)
                )
                chance = free / (1 + np.exp(-gain))
                if move % 2 == 0:
                    needed = vector >> bit & 1
                    found[0, item, meaning[bit]] += abs(needed - chance) / n_sweeps
                    found[1, item, meaning[bit]] += (1 - 2 * needed) * (other - current) / n_sweeps
                if np.random.random() < chance:
                    vector, current = vector ^ flip, other
            vectors[item] = vector
            _evidence(vector, gram, cross, weight, strength, skills, options, lower, solved)
            for row in range(n_attributes - 1, -1, -1):
                rest = solved[row] + np.random.standard_normal()
                for column in range(row + 1, n_attributes):
                    rest -= lower[column, row] * loadings[item, column]
                loadings[item, row] = rest / lower[row, row]
            common = _form(skills, loadings[item])
            for bit in range(n_attributes):
                loadings[item, bit] *= min(1.0, np.sqrt(0.9 / common))
                found[2, item, meaning[bit]] += loadings[item, bit] / n_sweeps
                weights[item, bit] = loadings[item, bit] / max(0.1, 1 - common)
            _include(item, 1.0, correlations, loadings, weights, precision, crosses, squares)
        uncertainty = _invert(precision)
        moments = _multiply(uncertainty, _multiply(squares, uncertainty))
        mean = 0.0
        for row in range(n_attributes):
            solved[row] = np.sqrt(max(1e-3, moments[row, row] + uncertainty[row, row]))
            for column in range(row):
                skills[row, column] = (moments[row, column] + uncertainty[row, column]) / (
                    solved[row] * solved[column]
                )
                mean += skills[row, column] / (n_attributes * (n_attributes - 1) / 2)
        pull = options[2] / (options[2] + persons[0])
        for row in range(n_attributes):
            for column in range(row):
                skills[row, column] = skills[column, row] = 0.998 * (
                    (1 - pull) * skills[row, column] + pull * mean + max(0.0, options[9] - mean)
                )
