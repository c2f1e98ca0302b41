"""The rival of all-or-nothing attributes: skills that come in degrees.

A diagnosis model fits such answers better with every attribute that it is given, by spending
them on levels of ability. So more attributes count only if they also beat this model::

    P(right | θ) = guess + (1 − guess − slip) Φ(intercept + slopes · θ),   θ ~ N(0, I)

Expectation propagation (Minka, 2001) makes each person's posterior normal, so that the cost does
not grow exponentially with the number of skills.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from qml.arrays import Floats
from qml.attributes.factors import explore
from qml.revision.sample import Sample

_N_STEPS, _SETTLING_STEPS, _DAMPING = 16, 2, 0.7
_STEEPER = 1.1  # guesses and slips weaken correlations
# Normal priors of the guess, the slip, the intercept and each slope
_PRIOR_MEANS, _PRIOR_SPREADS = (0.15, 0.05, 0, 0), (0.15, 0.07, 2.0, 1.2)
_LOWEST, _HIGHEST = np.array([[0.002, 0.002], [0.65, 0.33]], np.float32)


class Skills(NamedTuple):
    """A fit."""

    parameters: Floats
    """For each item: its guess, slip, intercept and slopes."""
    log_likelihood: float

    @property
    def loadings(self) -> Floats:
        """The slopes, standardised as in a factor analysis."""
        slopes = self.parameters[:, 3:].astype(float)
        return slopes / np.sqrt(1 + (slopes**2).sum(axis=1, keepdims=True))


def fit_skills(sample: Sample, n_skills: int) -> Skills:
    """Set out from a factor analysis. Each step updates the posteriors, and then every item."""
    loadings = explore(sample.correlations, n_skills).loadings
    start = from_loadings(_STEEPER * loadings, sample.correlations.ease)
    shares = ndtr(sample.correlations.ease)
    start[:, 0], start[:, 1] = 0.2 * shares, 0.1 * (1 - shares)
    parameters, logs = _propagate(sample.answers, start, _N_STEPS, _SETTLING_STEPS)
    return Skills(parameters, float(logs.sum()))


def log_likelihoods(answers: Floats, parameters: Floats) -> Floats:
    """Of each person. `answers` marks the wrong ones, then the right."""
    return _propagate(answers, parameters, _N_STEPS // 2, _N_STEPS)[1]


def from_loadings(loadings: Floats, ease: Floats) -> Floats:
    """The parameters of a factor analysis with independent factors: no guessing or slipping."""
    residual = (1 - (loadings**2).sum(axis=1, keepdims=True)).clip(0.2)
    ends = np.broadcast_to(_LOWEST, (len(ease), 2))
    return np.hstack([ends, np.c_[ease, loadings] / np.sqrt(residual)], dtype=np.float32)


def _propagate(
    answers: Floats, parameters: Floats, n_steps: int, n_settling: int
) -> tuple[Floats, Floats]:
    """The parameters, which are held at first, and each person's log-likelihood under them."""
    wrong, right = np.vsplit(np.ascontiguousarray(answers.T), 2)
    signs, n_skills = right - wrong, parameters.shape[1] - 3
    # Each answer stands in the posterior as exp(shift u − precision u² / 2), with u = slopes · θ.
    precisions, shifts = np.zeros((2, *signs.shape), np.float32)
    for step in range(n_steps):
        guess, slip, intercept = parameters.T[:3, :, None]
        slopes = parameters[:, 3:]
        outer = (slopes[:, :, None] * slopes[:, None]).reshape(len(slopes), -1)
        information = (precisions.T @ outer).reshape(-1, n_skills, n_skills)
        covariances = np.linalg.inv(information + np.eye(n_skills, dtype=np.float32))
        skills = np.einsum("iab,ib->ia", covariances, shifts.T @ slopes)
        mean, variance = slopes @ skills.T, outer @ covariances.reshape(len(skills), -1).T

        # What a person's other answers say of u, and the probability of the answer given that.
        widening = 1 / (1 - precisions * variance).clip(0.05)
        own = (shifts - precisions * mean) * widening
        centre, variance = mean - own * variance, variance * widening
        scale = 1 / np.sqrt(1 + variance)
        score = (intercept + centre) * scale
        rise, span = ndtr(score), 1 - guess - slip
        probability = 1 - right + signs * (guess + span * rise)
        by_probability = signs / probability
        by_centre = by_probability * span * np.exp(-(score**2) / 2) * scale * (2 * np.pi) ** -0.5
        if step == n_steps - 1:
            break

        if step >= n_settling:
            gradients = np.empty((len(slopes), 3 + n_skills, len(skills)), np.float32)
            gradients[:, 0], gradients[:, 1] = by_probability * (1 - rise), -by_probability * rise
            gradients[:, 2] = by_centre
            gradients[:, 3:] = (slopes @ covariances.transpose(1, 2, 0)).swapaxes(0, 1)
            gradients[:, 3:] *= (-by_centre * (own + score * scale * widening))[:, None]
            gradients[:, 3:] += by_centre[:, None] * np.ascontiguousarray(skills.T)
            parameters = _improve(parameters, gradients)
        curvature = (by_centre * (by_centre + score * scale)).clip(0)
        precision = curvature / (1 - curvature * variance).clip(0.05)
        shift = by_centre * (1 + precision * variance) + precision * centre
        precisions += _DAMPING * (precision - precisions)
        shifts += _DAMPING * (shift - shifts)

    # The normal posterior's integral, and for each answer its exact term over its stand-in.
    stand_in = shifts * (2 * centre + shifts * variance) - precisions * centre**2
    stand_in = stand_in / (1 + precisions * variance) - np.log1p(precisions * variance)
    terms = shifts * mean + np.abs(signs) * (2 * np.log(probability) - stand_in)
    return parameters, (terms.sum(axis=0, dtype=float) + np.linalg.slogdet(covariances)[1]) / 2


def _improve(parameters: Floats, gradients: Floats) -> Floats:
    """A scoring step for each item, from the persons' `gradients` (item, parameter, person)."""
    repeats = 1, 1, 1, parameters.shape[1] - 3
    means, spreads = np.repeat(_PRIOR_MEANS, repeats), np.repeat(_PRIOR_SPREADS, repeats)
    gradient = gradients.sum(axis=2) - (parameters - means) / spreads**2
    information = gradients @ gradients.mT + np.diag(spreads**-2)
    # A guess or slip that presses on its bound sits the step out.
    ends, outwards = parameters[:, :2], gradient[:, :2] > 0
    held = np.where(outwards, ends >= _HIGHEST, ends <= _LOWEST)
    information[:, [0, 1], [0, 1]] += 1e9 * held
    move = _DAMPING * np.linalg.solve(information, gradient[..., None])[..., 0]
    move /= (2 * np.abs(move / spreads).max(axis=1, keepdims=True)).clip(1)
    improved = parameters + move
    improved[:, :2] = improved[:, :2].clip(_LOWEST, _HIGHEST)
    return improved.astype(np.float32)
