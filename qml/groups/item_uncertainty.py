"""What the estimation of the items adds to the covariance of anything that rests on them."""

from typing import Any

import numpy as np

from qml.arrays import MISSING, Floats, Integers
from qml.engine.em import run_em
from qml.engine.latent import LatentModel
from qml.engine.patterns import Patterns
from qml.groups.survey import SamplingDesign
from qml.models.profile_posterior import ProfilePosterior
from qml.parallel import progress

_N_REFITS, _TOLERANCE, _MOST_STEPS = 40, 1e-3, 100
# EM never leaves a bound that it starts on, so a refit starts this far towards the middle.
_SHRINKAGE = 0.04
_MOST_SIMULATED = 5000


class ItemUncertainty:
    """From refits under random weights: the Bayesian bootstrap, of whole clusters if there are any.

    The information matrix gives too small errors where the likelihood has flat ridges.
    """

    def __init__(self, model: Any, design: SamplingDesign) -> None:
        fitted: ProfilePosterior = model.fitted_.over_profiles("profiles")
        data, generator = design.data, np.random.Generator(np.random.PCG64(0))
        self.scores, clusters = fitted.score_function("itemwise"), design.clusters
        scores, weights, squares = data.scores, data.frequencies, data.squared_weights
        if 2 * data.size < model.n_persons_:  # too few are at hand to show what the fit knew
            scores = _simulated(model, data.observed[weights > 0])
            weights, squares, clusters = np.ones(len(scores)), np.ones(len(scores)), None
        patterns = Patterns(fitted.items.scoring.codes(scores), weights)
        totals = patterns.weights + 1e-300
        scales = (np.bincount(patterns.inverse, squares) + 1e-300) / totals
        problem = LatentModel(patterns, fitted.items, fitted.structure)
        start, refits = _start(fitted), []
        for _ in progress(range(_N_REFITS), "Refitting", _N_REFITS):
            if clusters is None or not clusters.any():
                # Rounded, since NumPy draws otherwise on either side of a shape of 1.
                patterns.weights = generator.gamma((totals / scales).round(6), scales)
            else:
                multipliers = generator.exponential(size=int(clusters.max()) + 1)
                patterns.weights = np.bincount(patterns.inverse, weights * multipliers[clusters])
            refits.append(
                problem.split(run_em(problem, start, _TOLERANCE, _MOST_STEPS).parameters)[0]
            )
        moves = (refits - np.mean(refits, axis=0)).T
        parts = zip(
            fitted.items.derivatives(fitted.probabilities), fitted.items.split(moves), strict=True
        )
        self._moves = np.vstack([np.linalg.pinv(part.jacobian) @ own for part, own in parts])
        self._moves *= np.sqrt(weights.sum() / model.n_persons_ / (_N_REFITS - 1))

    def of(self, slopes: Floats) -> Floats:
        """The covariance of estimates with these derivatives (estimate, free parameter)."""
        moves = slopes @ self._moves
        return moves @ moves.T


def _start(fitted: ProfilePosterior) -> Floats:
    shares = fitted.proportions + _SHRINKAGE / len(fitted.proportions)
    items = fitted.probabilities + _SHRINKAGE * (0.5 - fitted.probabilities)
    return np.concatenate([items, fitted.structure.maximize(shares, fitted.structural)])


def _simulated(model: Any, observed: Integers) -> Integers:
    """Scores like those that the model was fitted to, with these patterns of missing responses."""
    responses, _ = model.sample(min(round(model.n_persons_), _MOST_SIMULATED))
    scores = model.fitted_.match(responses).scores
    return np.where(np.resize(observed, scores.shape), scores, np.int8(MISSING))
