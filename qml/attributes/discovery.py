"""Q-matrices from the answers alone, as arrays: one for each number of attributes, and a choice."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.attributes.factors import (
    Factors,
    cluster_items,
    confirm,
    entry_probabilities,
    explore,
    rotate,
)
from qml.attributes.mastery import Mastery, combine, decide, explore_from, pair_off
from qml.attributes.skills import Skills, explore_skills
from qml.revision.sample import Subsample

# No model fits exactly, so a lead must also grow with the data. These are per answer.
_SKILL_MISFIT, _MASTERY_MISFIT = 0.0005, 0.0015
_ENTRY_COST = 0.5
_CHANCE_MISFIT = 1.5  # about the most chi-square that a needless factor explains, for each loading
_START_LOADING = 0.35  # of an item's highest
_SIMPLE_SIZE = 1.3  # the mean size of a row, below which items are also clustered
_PATIENCE = 2


@dataclass(eq=False)
class Accounts:
    """Both accounts of a test with so many attributes: continuous, and all-or-nothing.

    Where `locked`, the Q-matrix is as in `known`. Each fit is made when it is first read.
    """

    sample: Subsample
    known: Integers
    locked: Booleans
    generator: np.random.Generator
    chains: list[Mastery] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.known.shape[1]

    @cached_property
    def skills(self) -> Skills:
        return explore_skills(self.sample, self.size)

    @cached_property
    def factors(self) -> Factors:
        return explore(self.sample.correlations, self.size)

    @property
    def mastery(self) -> Mastery:
        for loadings in () if self.chains else self._loadings:
            self.try_start(loadings >= _START_LOADING * loadings.max(axis=1, keepdims=True))
        return combine(self.chains)

    @property
    def skills_criterion(self) -> float:
        return skills_criterion(self.sample, self.skills)

    @property
    def mastery_criterion(self) -> float:
        return mastery_criterion(self.sample, self.mastery)

    @property
    def is_continuous(self) -> bool:
        """Unless all-or-nothing attributes fit clearly better than as many skills do."""
        mastery = self.mastery
        # Attributes that only grade one ability need many parameters for each item. By chance
        # alone, each of those adds a half to the log-likelihood.
        surplus = (2.0 ** mastery.q.sum(axis=1) - 1 - self.size).sum()
        lead = mastery.log_likelihood - self.skills.log_likelihood - surplus / 2
        return bool(lead < 5 + _MASTERY_MISFIT * self.sample.answers.sum())

    def probabilities(self, continuous: bool) -> Floats:
        """That each entry is 1, under one of the two accounts."""
        if not continuous:
            return self.mastery.probabilities
        views = [entry_probabilities(loadings) for loadings in self._loadings]
        is_simple = np.mean([decide(view).sum(axis=1) for view in views]) < _SIMPLE_SIZE
        if is_simple and self.size > 1 and not self.locked.any():
            seed = int(self.generator.integers(2**31))
            views += cluster_items(self.sample.correlations, self.size, seed)
        aligned = [view[:, pair_off(views[0], view)] for view in views]
        return np.where(self.locked, self.known, np.mean(aligned, axis=0))

    def try_start(self, start: Floats) -> None:
        """Run one more chain."""
        start = np.where(self.locked, self.known, decide(np.where(self.locked, -1.0, start)))
        self.chains.append(explore_from(self.sample, start, self.generator, self.locked))

    @cached_property
    def _loadings(self) -> list[Floats]:
        """Rotated: with guessing allowed for, and from the tetrachoric correlations."""
        return [self._anchored(rotate(each.loadings)) for each in (self.skills, self.factors)]

    def _anchored(self, loadings: Floats) -> Floats:
        """The loadings again, with the factors tied to the known rows."""
        if not self.locked.any():
            return loadings
        rows, named = self.locked.all(axis=1), self.known.any(axis=0)
        order = pair_off(self.known[np.ix_(rows, named)], loadings[rows])
        start = np.empty_like(loadings)
        start[:, np.argsort(~named, kind="stable")] = loadings[:, order]
        free = ~self.locked | (self.known == 1)
        return confirm(self.sample.correlations, free, np.maximum(start, 0.4 * self.known)).loadings


def skills_criterion(sample: Subsample, skills: Skills) -> float:
    """The log-likelihood less 1 for each slope, as in AIC, and an allowance for misfit."""
    n_items, size = skills.loadings.shape
    slopes = size * (n_items - (size - 1) / 2)
    return skills.log_likelihood - slopes - size * _SKILL_MISFIT * float(sample.answers.sum())


def mastery_criterion(sample: Subsample, mastery: Mastery) -> float:
    """The log-likelihood less a cost for each attribute, and for each 1 in the Q-matrix.

    An attribute that is not there has no regular parameters for AIC or BIC to count. Its cost is
    set just above what such an attribute gains on simulated tests.
    """
    n_items, size = mastery.probabilities.shape
    cost = (5 + 0.3 * n_items) * max(1, float(sample.answers.sum()) / n_items / 300) ** 0.25
    return mastery.log_likelihood - size * cost - _ENTRY_COST * mastery.probabilities.sum()


def choose_number(
    sample: Subsample, most: int, generator: np.random.Generator
) -> tuple[list[Accounts], Accounts, bool]:
    """The solutions tried, the best, and whether its attributes are continuous."""
    tried: list[Accounts] = []
    for size in range(1, most + 1):
        nothing = np.zeros((sample.codes.shape[1], size), np.int8)
        tried.append(Accounts(sample, nothing, nothing == 1, generator))
        by_skills = max(tried, key=lambda solution: solution.skills_criterion)
        by_mastery = max(tried, key=lambda solution: solution.mastery_criterion)
        if size >= max(by_skills.size, by_mastery.size) + _PATIENCE:
            break
    # One more attribute may have won only because the chains with fewer stuck in a poor mode.
    while by_mastery.size > 2:
        fewer, found = tried[by_mastery.size - 2], by_mastery.mastery.probabilities
        alone = (found / found.sum(axis=1, keepdims=True) ** 2).sum(axis=0)
        fewer.try_start(np.delete(found, alone.argmin(), axis=1))
        if fewer.mastery_criterion < by_mastery.mastery_criterion:
            break
        by_mastery = fewer
    while by_skills.size > 1 and not _is_new_dimension(by_skills, tried[by_skills.size - 2]):
        by_skills = tried[by_skills.size - 2]
    if by_mastery.is_continuous:
        return tried, by_skills, True
    return tried, by_mastery, False


def _is_new_dimension(solution: Accounts, fewer: Accounts) -> bool:
    """The skills' likelihood is approximate, so the correlations must show one more skill too."""
    n_loadings = len(solution.known) - fewer.size
    return fewer.factors.misfit - solution.factors.misfit > _CHANCE_MISFIT * n_loadings
