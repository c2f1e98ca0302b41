"""The questions behind `check_attributes`, on arrays. Cheap screens come before any refit."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers
from qml.attributes.discovery import mastery_criterion, skills_criterion
from qml.attributes.evidence import Classes, ClassFit, held_out
from qml.attributes.factors import Factors, confirm, confirm_at, leading_items
from qml.attributes.mastery import Mastery, combine, decide, explore_from, pair_off
from qml.attributes.screening import correlate_attributes
from qml.attributes.skills import Skills, explore_skills, predict_by_skills
from qml.engine.patterns import NO_ANSWER
from qml.parallel import side_by_side
from qml.profiles import MAX_PROFILE_ATTRIBUTES
from qml.revision.refits import total_gain
from qml.revision.sample import Subsample

# Advice to merge or order needs the answers to rule out a correlation as ordinary as these.
_ORDINARY, _ORDINARY_IF_ONLY_PAIR = 0.7, 0.85
_SAME_SKILL, _CLOSE = 0.95, 0.75
_NEXT_TO_NOBODY = 0.03
_CLEAR_CHI_SQUARE = 3.84
_MOST_PAIRS = 8
_TOLERATED_LOSS = 2.0  # in held-out log-likelihood by a simpler model, or one standard error
_LEAST_GAIN = 6.0  # of a new attribute, beyond its cost
_FEWEST_ITEMS, _MOST_ITEMS = 3, 0.9  # what a larger share of the items need is general ability
_LEAST_LEAD, _MASTERY_MISFIT = 10.0, 0.0015  # of mastery over skills: in all, and for each answer
_ITEMS_PER_SKILL = 3


class Advice(NamedTuple):
    """A piece of advice, with attributes and items by their indices."""

    suggestion: str
    attributes: tuple[int, ...]
    items: Booleans | None
    correlation: float
    held_out_gain: float
    standard_error: float


class Inquiry:
    """One sample of a test under one Q-matrix."""

    def __init__(self, sample: Subsample, classes: Classes, generator: np.random.Generator) -> None:
        self.sample, self.classes, self.generator = sample, classes, generator
        self.q = classes.q

    def findings(self) -> list[Advice]:
        if self.is_continuous:
            return [*self._same_skills(), *self._further_skill()]
        return [*self._merges_and_prerequisites(), *self._further_attribute()]

    @cached_property
    def is_continuous(self) -> bool:
        """Whether skills in degrees fit as well as all-or-nothing attributes, even one more."""
        margin = _LEAST_LEAD + _MASTERY_MISFIT * self.sample.answers.sum()
        mastery, skills = side_by_side(partial(getattr, self), ["_mastery", "_skills"])
        if mastery.log_likelihood > skills.log_likelihood + margin:
            return False
        wider, wider_skills = side_by_side(
            partial(getattr, self), ["_wider_mastery", "_wider_skills"]
        )
        if wider is None or not self._is_clear_gain(wider, self._mastery):
            return True
        return bool(wider.log_likelihood < wider_skills.log_likelihood + margin)

    # All-or-nothing attributes

    def _merges_and_prerequisites(self) -> Iterator[Advice]:
        """Either empties a cell of the pair's table, which makes their correlation 1."""
        if self.q.shape[1] == 1:
            return
        fit = self.classes.fit(self.sample.codes)
        pairs = self._correlations(fit)
        pairs = pairs[(pairs["lower"] > _ORDINARY) & (pairs["upper"] > 0.99)]
        profiles = self.classes.profiles
        rates = fit.shares @ profiles
        for pair in pairs.nlargest(_MOST_PAIRS, "lower").itertuples():
            first, then = sorted([pair.attribute, pair.other], key=lambda index: -rates[index])
            rivals, merged = {}, self.classes.merged(first, then)
            if self._can_spare(merged.q):
                rivals["merge"] = merged
            is_news = (profiles[:, first] < profiles[:, then]).any()
            if is_news and self._share_without(first, then) < _NEXT_TO_NOBODY:
                rivals["prerequisite"] = self.classes.ordered(first, then)
            for suggestion, rival in rivals.items():
                gain, error = self._gain(rival)
                if gain > -max(_TOLERATED_LOSS, error):
                    yield Advice(suggestion, (first, then), None, pair.correlation, gain, error)
                    break

    def _further_attribute(self) -> Iterator[Advice]:
        """It must beat any Q-matrix of the present size, lest it stand in for wrong entries."""
        wider = self._wider_mastery
        if wider is None or not self._is_clear_gain(wider, self._mastery):
            return
        *old, new = pair_off(self.q, wider.probabilities)
        # The first chain of the present size may have stuck in a poor mode.
        again = explore_from(self.sample, decide(wider.probabilities[:, old]), self.generator)
        if not self._is_clear_gain(wider, again):
            return
        items = wider.probabilities[:, new] > 0.5
        if not _FEWEST_ITEMS <= items.sum() <= _MOST_ITEMS * len(items):
            return
        rival = self.classes.widened(items)
        gain, error = self._gain(rival)
        if gain > 0:
            pairs = self._correlations(rival.fit(self.sample.codes))
            ties = pairs.loc[pairs["other"] == len(old), "correlation"]
            yield Advice("add", (), items, float(ties.mean()), gain, error)

    def _correlations(self, fit: ClassFit) -> pd.DataFrame:
        return correlate_attributes(fit, self.sample.codes != NO_ANSWER, self.generator)

    def _can_spare(self, merged: Integers) -> bool:
        """Wrong entries can make two attributes coincide in a fit; a chain would part them."""
        fewer = explore_from(self.sample, merged[:, merged.any(axis=0)], self.generator)
        return not self._is_clear_gain(self._mastery, fewer)

    def _share_without(self, first: int, then: int) -> float:
        """Who has `then` without `first`, in a chain that may also have mended the Q-matrix."""
        best = self._wider_mastery
        if best is None or not self._is_clear_gain(best, self._mastery):
            best = self._mastery
        profiles = best.means.profiles[:, pair_off(self.q, best.probabilities)]
        return float(best.means.shares @ (profiles[:, first] < profiles[:, then]))

    def _is_clear_gain(self, wider: Mastery, narrower: Mastery) -> bool:
        criterion = partial(mastery_criterion, self.sample)
        return criterion(wider) > criterion(narrower) + _LEAST_GAIN

    def _gain(self, rival: Classes) -> tuple[float, float]:
        return total_gain(held_out(self.sample, rival.predict) - self._held_out)

    @cached_property
    def _held_out(self) -> Floats:
        return held_out(self.sample, self.classes.predict)

    @cached_property
    def _mastery(self) -> Mastery:
        return explore_from(self.sample, self.q, self.generator)

    @cached_property
    def _wider_mastery(self) -> Mastery | None:
        n_items, size = self.q.shape
        if size == MAX_PROFILE_ATTRIBUTES or n_items < 2 * (size + 1):
            return None
        seeds = self._mastery.overlooked_items(self.sample), self._overlooked_by_factors
        starts = (np.column_stack([self.q, seed]) for seed in seeds)
        return combine(explore_from(self.sample, start, self.generator) for start in starts)

    # Continuous skills. They say nothing of prerequisites: a harder skill looks like a later one.

    def _same_skills(self) -> Iterator[Advice]:
        items, factors = self.sample.correlations, self._factors
        correlations = np.triu(factors.correlations, 1)
        ranked = np.sort(correlations[np.triu_indices_from(correlations, 1)])
        # Where all skills go closely together, a few wrong entries make any two look the same.
        if len(ranked) > 1 and np.median(ranked[:-1]) > _CLOSE:
            return
        ordinary = _ORDINARY if len(ranked) > 1 else _ORDINARY_IF_ONLY_PAIR
        pairs = np.argwhere(correlations > _SAME_SKILL)
        for first, second in sorted(pairs, key=lambda at: -correlations[*at])[:_MOST_PAIRS]:
            merged = self.classes.merged(first, second).q
            apart = confirm_at(items, factors, (first, second), ordinary)
            if apart.misfit < confirm(items, merged == 1).misfit + _CLEAR_CHI_SQUARE:
                continue
            as_merged = held_out(self.sample, partial(predict_by_skills, merged))
            gain, error = total_gain(as_merged - self._held_out_by_skills)
            if gain > -max(_TOLERATED_LOSS, error):
                correlation = correlations[first, second]
                yield Advice("merge", (first, second), None, correlation, gain, error)

    def _further_skill(self) -> Iterator[Advice]:
        sample, size = self.sample, self.q.shape[1]
        if size == MAX_PROFILE_ATTRIBUTES or len(self.q) < _ITEMS_PER_SKILL * (size + 1):
            return
        lead = skills_criterion(sample, self._wider_skills)
        lead -= skills_criterion(sample, self._skills)
        items = self._overlooked_by_factors
        if lead < _LEAST_GAIN or items.sum() < _FEWEST_ITEMS:
            return
        wider = np.column_stack([self.q, items])
        as_wider = held_out(sample, partial(predict_by_skills, wider))
        gain, error = total_gain(as_wider - self._held_out_by_skills)
        if gain > 2 * error:
            ties = confirm(sample.correlations, wider == 1).correlations[-1, :-1]
            yield Advice("add", (), items, float(ties.mean()), gain, error)

    @cached_property
    def _skills(self) -> Skills:
        return self._fit_skills(self.q.shape[1])

    @cached_property
    def _wider_skills(self) -> Skills:
        return self._fit_skills(self.q.shape[1] + 1)

    def _fit_skills(self, size: int) -> Skills:
        return explore_skills(self.sample, min(size, max(1, len(self.q) // _ITEMS_PER_SKILL)))

    @cached_property
    def _factors(self) -> Factors:
        return confirm(self.sample.correlations, self.q == 1)

    @cached_property
    def _overlooked_by_factors(self) -> Booleans:
        return leading_items(self._factors.residuals(self.sample.correlations))

    @cached_property
    def _held_out_by_skills(self) -> Floats:
        return held_out(self.sample, partial(predict_by_skills, self.q))
