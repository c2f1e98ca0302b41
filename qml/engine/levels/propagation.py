"""Each person's posterior of continuous skills, by expectation propagation (Minka, 2001).

An answer depends on the skills θ through one number, ``z = intercept + slopes · θ``. Its likelihood
is replaced by a *site*, ``exp(shift z - precision z² / 2)``, so that the posterior is normal. The
posterior without that site is the *cavity*: what the person's other answers say. Each site is set
so that, with its cavity, it gives the same mean and variance of z as the true likelihood does.

Only the skills that a person met take part, so the cost does not depend on how many others exist.
"""

import math
from typing import NamedTuple

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper

# Undamped updates of all of a person's sites at once can swing back and forth for ever.
_DAMPING = 0.8
_TOLERANCE, _MAX_PASSES = 1e-3, 60


class Steps(NamedTuple):
    """``P(pass | θ) = guess + span Φ(intercept + slopes · θ)`` for each step of each item."""

    guesses: Floats
    spans: Floats
    intercepts: Floats
    slopes: Floats
    """By step and entry. The first `sizes` entries of a row count, and belong to its `skills`."""
    skills: Integers
    sizes: Integers


class Block(NamedTuple):
    """Persons, in *forms*: runs of those who are in the same group and met the same skills."""

    form_starts: Integers
    form_groups: Integers
    met_starts: Integers
    met: Integers
    """The skills of each form, one form after another."""
    answer_starts: Integers
    steps: Integers
    passed: Integers
    weights: Floats


class Sums(NamedTuple):
    """The derivatives of the log-likelihood, and the expected information."""

    step_gradients: Floats
    """By step, and by its guess, span, intercept and each slope."""
    step_information: Floats
    """Only the lower half of each matrix is filled."""
    mean_gradients: Floats
    """By group and skill."""
    mean_information: Floats
    gradient_products: Floats
    """The sum of the outer products of the persons' `mean_gradients`."""


class Work(NamedTuple):
    """Scratch space. Each vector and matrix has room for all skills, and uses its first part."""

    local: Integers
    """For each skill that the present form met, its index among them."""
    prior: Floats
    """The precision of the skills that were met."""
    centre: Floats
    covariance: Floats
    deviation: Floats
    """The posterior mean less the prior's, which is `centre`."""
    pull: Floats
    first: Floats
    second: Floats
    third: Floats
    gradient: Floats


@compiled
def sweep(
    block: Block,
    steps: Steps,
    means: Floats,
    covariances: Floats,
    sites: Floats,
    sums: Sums,
    work: Work,
) -> None:
    """Update every site once, and add the persons' derivatives to `sums`."""
    for form in range(len(block.form_groups)):
        group = block.form_groups[form]
        met = block.met[block.met_starts[form] : block.met_starts[form + 1]]
        size = len(met)
        _set_prior(met, means[group], covariances[group], work)
        narrowing, products, total = work.first, work.second, 0.0
        for row in range(size):
            for column in range(size):
                narrowing[row, column] = products[row, column] = 0.0
        for person in range(block.form_starts[form], block.form_starts[form + 1]):
            weight = block.weights[person]
            _combine(block, person, size, steps, sites, work)
            _update(block, person, steps, sites, work, sums, weight)
            total += weight
            for row in range(size):
                gradient = 0.0
                for column in range(size):
                    gradient += work.prior[row, column] * work.deviation[column]
                    narrowing[row, column] += weight * work.covariance[row, column]
                work.pull[row] = gradient
                sums.mean_gradients[group, met[row]] += weight * gradient
            for row in range(size):
                for column in range(size):
                    products[row, column] += weight * work.pull[row] * work.pull[column]
        # With P the prior's precision and V the posterior's covariance, P - P V P informs the mean.
        _multiply(work.prior, narrowing, size, work.third)
        _multiply(work.prior, work.third, size, narrowing)
        for row in range(size):
            for column in range(size):
                information = total * work.prior[row, column] - narrowing[row, column]
                sums.mean_information[group, met[row], met[column]] += information
                sums.gradient_products[group, met[row], met[column]] += products[row, column]


@compiled
def settle(
    block: Block,
    steps: Steps,
    means: Floats,
    covariances: Floats,
    sites: Floats,
    unused: Sums,
    work: Work,
    person_means: Floats,
    person_covariances: Floats,
    log_likelihoods: Floats,
) -> None:
    """Update each person's sites until they settle, and fill in the posterior of all skills."""
    n_skills = means.shape[1]
    for form in range(len(block.form_groups)):
        mean, covariance = means[block.form_groups[form]], covariances[block.form_groups[form]]
        met = block.met[block.met_starts[form] : block.met_starts[form + 1]]
        size, regression, left = len(met), work.first, work.second
        log_determinant = _set_prior(met, mean, covariance, work)
        # The skills that were not met follow from the others by their regression on them.
        for skill in range(n_skills):
            for row in range(size):
                total = 0.0
                for column in range(size):
                    total += covariance[skill, met[column]] * work.prior[row, column]
                regression[skill, row] = total
        for person in range(block.form_starts[form], block.form_starts[form + 1]):
            for _ in range(_MAX_PASSES):
                _combine(block, person, size, steps, sites, work)
                if _update(block, person, steps, sites, work, unused, 0.0) < _TOLERANCE:
                    break
            log_integral = _combine(block, person, size, steps, sites, work) - log_determinant / 2
            log_likelihoods[person] = log_integral + _correction(block, person, steps, sites, work)
            for skill in range(n_skills):
                person_means[person, skill] = mean[skill]
                for row in range(size):
                    person_means[person, skill] += regression[skill, row] * work.deviation[row]
                    total = -covariance[skill, met[row]]
                    for column in range(size):
                        total += regression[skill, column] * work.covariance[row, column]
                    left[skill, row] = total
                for other in range(skill + 1):
                    total = covariance[skill, other]
                    for row in range(size):
                        total += left[skill, row] * regression[other, row]
                    person_covariances[person, skill, other] = total
                    person_covariances[person, other, skill] = total


@helper
def _set_prior(met: Integers, mean: Floats, covariance: Floats, work: Work) -> float:
    """Enter a form, and give the log-determinant of the covariance of its skills."""
    for row in range(len(met)):
        work.local[met[row]], work.centre[row] = row, mean[met[row]]
        for column in range(len(met)):
            work.prior[row, column] = covariance[met[row], met[column]]
    return _invert(work.prior, len(met), work.third)


@helper
def _combine(
    block: Block, person: int, size: int, steps: Steps, sites: Floats, work: Work
) -> float:
    """Multiply the prior by the sites. Gives the log-integral, but for the prior's constant."""
    for row in range(size):
        work.pull[row] = 0.0
        for column in range(size):
            work.covariance[row, column] = work.prior[row, column]
    log_integral = 0.0
    for answer in range(block.answer_starts[person], block.answer_starts[person + 1]):
        step, precision, shift = block.steps[answer], sites[answer, 0], sites[answer, 1]
        z = steps.intercepts[step]
        for entry in range(steps.sizes[step]):
            z += steps.slopes[step, entry] * work.centre[work.local[steps.skills[step, entry]]]
        log_integral += z * (shift - precision * z / 2)
        for entry in range(steps.sizes[step]):
            row, slope = work.local[steps.skills[step, entry]], steps.slopes[step, entry]
            work.pull[row] += slope * (shift - precision * z)
            for other in range(steps.sizes[step]):
                column = work.local[steps.skills[step, other]]
                work.covariance[row, column] += precision * slope * steps.slopes[step, other]
    log_integral -= _invert(work.covariance, size, work.third) / 2
    for row in range(size):
        total = 0.0
        for column in range(size):
            total += work.covariance[row, column] * work.pull[column]
        work.deviation[row] = total
        log_integral += total * work.pull[row] / 2
    return log_integral


@helper
def _update(
    block: Block, person: int, steps: Steps, sites: Floats, work: Work, sums: Sums, weight: float
) -> float:
    """Match each site to its answer, and give the largest change. A `weight` adds to `sums`."""
    largest, gradient = 0.0, work.gradient
    for answer in range(block.answer_starts[person], block.answer_starts[person + 1]):
        step, precision, shift = block.steps[answer], sites[answer, 0], sites[answer, 1]
        mean, variance = _moments(step, steps, work)
        widening = 1 / (1 - precision * variance)
        own = (shift - precision * mean) * widening
        mean, variance = mean - own * variance, variance * widening
        scale = 1 / math.sqrt(1 + variance)
        z = mean * scale
        rise = _normal_cdf(z)
        passing = steps.guesses[step] + steps.spans[step] * rise
        steepness = steps.spans[step] * math.exp(-z * z / 2) * scale / math.sqrt(2 * math.pi)
        by_probability = 1 / (passing - 1 + block.passed[answer])
        slope = steepness * by_probability
        # A lucky guess would widen the posterior. It only shifts it, which keeps it proper.
        curvature = max(slope * (slope + z * scale), 0.0)
        matched = curvature / max(1 - curvature * variance, 0.05)
        change = slope * (1 + matched * variance) + matched * mean - shift
        sites[answer, 0] += _DAMPING * (matched - precision)
        sites[answer, 1] += _DAMPING * change
        largest = max(largest, abs(change), abs(matched - precision))
        if weight:
            size = 3 + steps.sizes[step]
            gradient[0], gradient[1], gradient[2] = 1.0, rise, steepness
            for entry in range(size - 3):
                row = work.local[steps.skills[step, entry]]
                drawn = work.pull[entry] * (own + z * scale * widening)
                gradient[3 + entry] = steepness * (work.centre[row] + work.deviation[row] - drawn)
            by_variance = weight / (passing * (1 - passing))
            for row in range(size):
                sums.step_gradients[step, row] += weight * by_probability * gradient[row]
                for column in range(row + 1):
                    product = gradient[row] * gradient[column]
                    sums.step_information[step, row, column] += by_variance * product
    return largest


@helper
def _correction(block: Block, person: int, steps: Steps, sites: Floats, work: Work) -> float:
    """The log of each answer's probability over its site's integral, both under the cavity."""
    total = 0.0
    for answer in range(block.answer_starts[person], block.answer_starts[person + 1]):
        step, precision, shift = block.steps[answer], sites[answer, 0], sites[answer, 1]
        mean, variance = _moments(step, steps, work)
        widening = 1 / (1 - precision * variance)
        mean, variance = (mean - shift * variance) * widening, variance * widening
        rise = _normal_cdf(mean / math.sqrt(1 + variance))
        passing = steps.guesses[step] + steps.spans[step] * rise
        total += math.log(abs(passing - 1 + block.passed[answer]) * math.sqrt(widening))
        total -= (shift * (2 * mean + shift * variance) - precision * mean**2) / widening / 2
    return total


@helper
def _moments(step: int, steps: Steps, work: Work) -> tuple[float, float]:
    """The posterior mean and variance of z. Its covariance with each entry is left in `pull`."""
    mean, variance = steps.intercepts[step], 0.0
    for entry in range(steps.sizes[step]):
        row, total = work.local[steps.skills[step, entry]], 0.0
        for other in range(steps.sizes[step]):
            column = work.local[steps.skills[step, other]]
            total += work.covariance[row, column] * steps.slopes[step, other]
        work.pull[entry] = total
        mean += steps.slopes[step, entry] * (work.centre[row] + work.deviation[row])
        variance += steps.slopes[step, entry] * total
    return mean, variance


@helper
def _normal_cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


@helper
def _invert(matrix: Floats, size: int, factor: Floats) -> float:
    """Invert a positive definite matrix in place, and give its former log-determinant."""
    log_determinant = 0.0
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = rest * factor[column, column]
            else:
                factor[row, row] = 1 / math.sqrt(rest)
                log_determinant += math.log(rest)
    # The upper half of `factor` takes the transposed inverse of its lower half.
    for row in range(size):
        for column in range(row + 1, size):
            total = 0.0
            for between in range(row, column):
                total += factor[column, between] * factor[row, between]
            factor[row, column] = -total * factor[column, column]
    for row in range(size):
        for column in range(row + 1):
            total = 0.0
            for later in range(row, size):
                total += factor[row, later] * factor[column, later]
            matrix[row, column] = matrix[column, row] = total
    return log_determinant


@helper
def _multiply(left: Floats, right: Floats, size: int, product: Floats) -> None:
    """``product = left @ right.T``."""
    for row in range(size):
        for column in range(size):
            total = 0.0
            for between in range(size):
                total += left[row, between] * right[column, between]
            product[row, column] = total
