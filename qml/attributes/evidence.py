"""Rival accounts of a test, fitted to some persons and judged on the others."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.engine.em import run_em
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns, posterior_blocks
from qml.engine.structures import Saturated
from qml.revision.correlations import correlate_items
from qml.revision.sample import Subsample

_N_FOLDS = 3
_PRIOR = (1.5, 1.5)  # one held-out surprise must not outweigh all other answers
_TOLERANCE, _MOST_STEPS = 3e-4, 120

Predictor = Callable[[Subsample, Subsample], Floats]
"""From the persons to fit and those held out, to the log-likelihood of each of the latter."""


class ClassFit(NamedTuple):
    """A measurement model's parameters, and the shares of its profiles."""

    items: ItemSet
    probabilities: Floats
    shares: Floats
    profiles: Integers
    log_likelihood: float


class Classes(NamedTuple):
    """A diagnosis model to fit: its Q-matrix, its profiles, and their shares to set out from."""

    q: Integers
    profiles: Integers
    shares: Floats

    def merged(self, first: int, second: int) -> "Classes":
        """The second attribute's items go to the first."""
        q = self.q.copy()
        q[:, first], q[:, second] = q[:, first] | q[:, second], 0
        return self._only(self.profiles[:, first] == self.profiles[:, second])._replace(q=q)

    def ordered(self, first: int, then: int) -> "Classes":
        """Nobody has `then` without `first`."""
        return self._only(self.profiles[:, first] >= self.profiles[:, then])

    def widened(self, items: Booleans) -> "Classes":
        """With one more attribute, which these items need."""
        held = np.repeat(np.arange(2, dtype=np.int8), len(self.profiles))
        profiles = np.column_stack([np.tile(self.profiles, (2, 1)), held])
        return Classes(np.column_stack([self.q, items]), profiles, np.tile(self.shares / 2, 2))

    def fit(self, codes: Integers) -> ClassFit:
        items = ItemSet(self.q, self.profiles, ["gdina"] * len(self.q), prior=_PRIOR)
        problem = LatentModel(Patterns(codes), items, Saturated(self.profiles))
        start = np.concatenate([items.start(None), self.shares])
        solution = run_em(problem, start, _TOLERANCE, _MOST_STEPS)
        probabilities, shares = problem.split(solution.parameters)
        return ClassFit(
            items, probabilities, shares, self.profiles, problem.log_likelihood(solution)
        )

    def predict(self, seen: Subsample, unseen: Subsample) -> Floats:
        """A `Predictor`."""
        items, probabilities, shares, *_ = self.fit(seen.codes)
        shares = (shares * len(seen.codes) + 1 / len(shares)) / (len(seen.codes) + 1)
        table = items.category_probabilities(probabilities)
        blocks = posterior_blocks(unseen.codes, table, shares[None])
        return np.concatenate([logs for *_, logs in blocks])

    def _only(self, kept: Booleans) -> "Classes":
        return Classes(self.q, self.profiles[kept], self.shares[kept] / self.shares[kept].sum())


def held_out(sample: Subsample, predict: Predictor) -> Floats:
    """Each person's log-likelihood under a fit to the persons of the other folds."""

    def part(rows: Booleans) -> Subsample:
        answers = sample.answers[rows]
        return Subsample(sample.codes[rows], answers, correlate_items(answers))

    folds = np.arange(len(sample.codes)) % _N_FOLDS
    return np.concatenate([predict(part(folds != at), part(folds == at)) for at in range(_N_FOLDS)])
