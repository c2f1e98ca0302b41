"""What a revision method is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.engine.patterns import Patterns, binary_codes
from qml.models.fitting import refitting
from qml.models.gdina import GDINA
from qml.profiles import all_profiles
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES, Candidates
from qml.revision.cuts import cut_scores
from qml.revision.permutation import Signal, measure_signal
from qml.revision.sample import Subsample, sample_answers

# With thousands of profiles, later steps of EM do little but empty the profiles that nobody has.
_STEPS_IF_WIDE = 100
_N_CHAINS = 4


class Streams(NamedTuple):
    """Independent random numbers for each part of the work, so that the parts may run at once."""

    sample: np.random.Generator
    chains: list[np.random.Generator]
    signal: np.random.Generator


@dataclass(eq=False)
class Task:
    """One test to revise, as arrays. Methods that share a task share its fits.

    Attributes
    ----------
    scores : int8 array of shape (n_persons, n_items)
        0, 1 or `MISSING`.
    q : int8 array of shape (n_items, n_attributes)
        The expert's Q-matrix.
    locked : bool array of shape (n_items, n_attributes)
        The entries that are known to be right.
    seed : int
    n_jobs : int or None
    owners : int array of shape (n_items,), optional
        If the items are steps, whose they are.
    categories : int8 array like `scores`, optional
        If those were cut from partial credit, that.
    """

    scores: Integers
    q: Integers
    locked: Booleans
    seed: int = 0
    n_jobs: int | None = None
    _expert_fit: Candidates | None = field(default=None, repr=False)
    owners: Integers | None = None
    categories: Integers | None = None

    def cuts(self) -> list["Task"]:
        """The task under each cut of its `categories`, or as it is."""
        if self.categories is None:
            return [self]
        return [replace(self, scores=scores) for scores in cut_scores(self.categories)]

    @cached_property
    def responses(self) -> Floats:
        """The scores as estimators take them, with NaN for gaps."""
        gaps = self.scores == MISSING
        return np.where(gaps, np.float32("nan"), self.scores) if gaps.any() else self.scores

    def streams(self) -> Streams:
        """The seed's streams, each from its start."""
        sample, *chains, signal = np.random.default_rng(self.seed).spawn(_N_CHAINS + 2)
        return Streams(sample, chains, signal)

    @cached_property
    def sample(self) -> Subsample:
        """What the default method and the signal test read."""
        return sample_answers(self.scores, self.streams().sample, self.owners)

    @cached_property
    def signal(self) -> Signal:
        """How far the answers follow the expert's Q-matrix."""
        return measure_signal(self.sample.correlations, self.q, self.streams().signal)

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns(binary_codes(self.scores))

    @cached_property
    def allowed(self) -> Booleans:
        """Which candidate q-vectors keep each item's locked entries (item, candidate)."""
        vectors = all_profiles(self.q.shape[1])[1:]
        ones, zeros = self.locked * self.q, self.locked * (1 - self.q)
        return ones @ (1 - vectors.T) + zeros @ vectors.T == 0

    def candidates(self, q: Integers | None = None) -> Candidates:
        """The evidence from a saturated G-DINA fit under `q`, by default the expert's."""
        if q is not None and not np.array_equal(q, self.q):
            return self._fit(q)
        if self._expert_fit is None:
            self._expert_fit = self._fit(self.q)
        return self._expert_fit

    def _fit(self, q: Integers) -> Candidates:
        # One start, from the expert's meaning of the attributes, as in the published methods.
        model = GDINA(q, missing="ignore", n_init=1)
        if q.shape[1] <= MAX_EXHAUSTIVE_ATTRIBUTES:
            return Candidates(model.fit(self.responses), self.patterns)
        with refitting(ConvergenceWarning):
            model.set_params(max_iter=_STEPS_IF_WIDE).fit(self.responses)
        return Candidates(model, self.patterns)


class Revision(NamedTuple):
    """A suggested Q-matrix and, if the method has it, the evidence on each entry."""

    q: Integers
    probabilities: Floats | None = None
    """That each entry is 1."""
    log_bayes_factors: Floats | None = None
    """How far the answers alone speak against what the expert wrote."""
    sources: np.ndarray | None = None
    """If the wording had a say, which speaks against each entry: "answers", "wording" or "both"."""


class Method(BaseEstimator, ABC):
    """A way to revise a Q-matrix. Its constructor stores its options."""

    @abstractmethod
    def revise(self, task: Task) -> Revision:
        """Suggest a Q-matrix. Locks, empty rows and empty columns are enforced afterwards."""
