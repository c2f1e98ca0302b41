"""What further answers might show, by a model's posterior or by a tracker's beliefs."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtr

from qml.arrays import Booleans, Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.data.names import name_keys
from qml.models.posterior import Posterior, as_fitted
from qml.tracking.records import Records
from qml.tracking.states import beliefs_of, is_state
from qml.tracking.tags import Tags
from qml.tracking.tracing import Tracing
from qml.tracking.tracker import MasteryTracker


class Prospect(NamedTuple):
    """Draws of some persons' states, along the last axis."""

    mastered: Floats
    """(person, attribute, draw)"""
    expected: Floats
    """The share of the points (person, item, draw)."""
    noise: Floats
    """The variance of an answer about that share, as a mean over the draws (person, item)."""


class Prospects(Protocol):
    """All that the choice of items needs of a model and of the answers so far."""

    tags: Tags
    persons: pd.Index
    answered: csr_array
    """Not 0 where a person has answered an item."""
    tested: Booleans
    """Whether a person has answered any item of an attribute."""

    def mastery(self) -> Floats:
        """The probabilities (person, attribute); the population's for a person with no answers."""

    def draw(self, persons: Integers, items: Integers, n_draws: int) -> Prospect:
        """The same on every call, so that a choice can be repeated."""


def prospects_of(model: Any, X: Any) -> Prospects:
    """For any fitted model, and the answers in the form that it takes."""
    if isinstance(model, MasteryTracker):
        return _InPractice(model.tracing_, X)
    return _InTest(as_fitted(model), X)


class _InTest:
    def __init__(self, posterior: Posterior, X: Any) -> None:
        self.posterior, q = posterior, posterior.q
        self.data = posterior.match(_with_blanks(X, q.items))
        entries = csr_array(q.entries)
        self.tags = Tags(q.items, q.attributes, entries.indptr, entries.indices)
        self.persons, self.answered = self.data.index, AnswerLog.of(self.data.scores).cells
        self.tested = (self.answered @ self.tags.weights).toarray() > 0

    def mastery(self) -> Floats:
        mastery = self.posterior.mastery(self.data)
        return np.where(np.isnan(mastery), self.posterior.mastery_rates, mastery)

    def draw(self, persons: Integers, items: Integers, n_draws: int) -> Prospect:
        posterior, rows = self.posterior, np.arange(len(persons))[:, None, None]
        n_steps, shares = posterior.n_steps, posterior.shares_of_points[items]
        # An item's last step is repeated up to the longest item's, and earns nothing more.
        within = np.minimum(np.arange(posterior.max_score), n_steps[items, None] - 1)
        steps = (n_steps.cumsum() - n_steps)[items, None] + within
        gains, gains_squared = np.diff(shares), np.diff(shares**2)
        mastered, expected, noise = [], [], np.zeros((len(persons), len(items)))
        generator = np.random.default_rng(0)
        for values in posterior.plausible_values(self.data.take(persons), n_draws, generator):
            reaching = values.passing(rows, steps).cumprod(axis=2)
            mastered.append(values.mastered)
            expected.append((reaching * gains).sum(axis=2))
            noise += (reaching * gains_squared).sum(axis=2) - expected[-1] ** 2
        return Prospect(np.stack(mastered, axis=2), np.stack(expected, axis=2), noise / n_draws)


def _with_blanks(X: Any, items: pd.Index) -> Any:
    """With a column for every item, if X names some of them and nothing else."""
    if isinstance(X, Mapping | pd.Series) and all(np.ndim(at) == 0 for _, at in X.items()):
        X = pd.DataFrame([dict(X.items())], [getattr(X, "name", None) or 0])
    if not isinstance(X, pd.DataFrame):
        return X
    given, known = pd.Index(name_keys(X.columns)), pd.Index(name_keys(items))
    if known.isin(given).all() or not (given.isin(known).all() and given.is_unique):
        return X
    return X.reindex(columns=[*X.columns, *items[~known.isin(given)]])


class _InPractice:
    """A state holds only the items answered lately, so older ones may be asked again."""

    def __init__(self, tracing: Tracing, X: Any) -> None:
        self.tracing, self.tags = tracing, tracing.tags
        if is_state(X):
            self.persons, self.beliefs = pd.RangeIndex(1), beliefs_of(tracing, X)[:, None]
            items = self.tags.find(list(X["items"]))
            persons = np.zeros_like(items)
        else:
            log = tracing.read(X)
            records, _ = tracing.follow(log, Records())
            self.persons, self.beliefs = log.names, tracing.beliefs(records)
            persons, items = log.answered().persons, log.answered().items
        shape = len(self.persons), len(self.tags.items)
        self.answered = csr_array((np.ones(len(items)), (persons, items)), shape=shape)
        self.tested = (self.answered @ self.tags.weights).toarray() > 0
        if is_state(X):
            self.tested[0] = np.isin(self.tags.attribute_keys, list(X["skills"]))

    def mastery(self) -> Floats:
        return self.tracing.mastery(self.beliefs)

    def draw(self, persons: Integers, items: Integers, n_draws: int) -> Prospect:
        """Skills are drawn independently, so an item counts for its own skills alone."""
        tracing, generator = self.tracing, np.random.default_rng(0)
        scale, parameters = tracing.scale, tracing.estimates.parameters
        mean, variance, grasped = self.beliefs[:, persons, :, None]
        shape = len(parameters), n_draws
        skills = mean + np.sqrt(variance) * generator.standard_normal(shape)
        lacks = generator.random(shape) >= grasped
        mastered = skills - scale.leap * lacks >= scale.point(tracing.cuts, slice(None))[:, None]
        weights, (ease, ease_variance) = self.tags.weights[items], tracing.ease
        spread = (weights @ parameters["noise"]) ** 2 + ease_variance[items]
        spread = np.sqrt(spread + parameters["form_variance"][0] + parameters["memory_variance"][0])
        pairs = zip(skills, lacks, strict=True)
        heights = np.array([weights @ own - scale.leap * (weights @ at > 0) for own, at in pairs])
        heights += (ease[items] + parameters["ease"][0])[:, None]
        expected = scale.floor + scale.height * ndtr(heights / spread[:, None])
        return Prospect(mastered, expected, (expected * (1 - expected)).mean(axis=2))
