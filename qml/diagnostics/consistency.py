"""How often a person would get the same verdict again: by the model, and by two real halves."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import Booleans, Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.data.response_data import ResponseData
from qml.diagnostics.sample import Sample, ratio

# So many persons give a share of agreement to within about .01.
_ENOUGH_PERSONS, _MOST_RETESTS = 2000, 20


class AttributeTally:
    """Expected persons in each true profile, by the decision on each attribute."""

    def __init__(self, profiles: Integers) -> None:
        self.profiles = profiles
        self.persons, self.passed = np.zeros((2, *profiles.shape))

    def add(self, posterior: Floats, decisions: Integers, weights: Floats) -> None:
        """Add persons by their posterior (person, profile) and their verdicts' weights."""
        self.persons += posterior.T @ weights
        self.passed += posterior.T @ (decisions * weights)

    def accuracy(self) -> Floats:
        """The expected share of right decisions on each attribute (Wang et al., 2015)."""
        right = np.where(self.profiles, self.passed, self.persons - self.passed)
        return ratio(right.sum(axis=0), self.persons.sum(axis=0))

    def consistency(self) -> Floats:
        """The probability of the same decision on a parallel test (Johnson & Sinharay, 2018)."""
        same = ratio(self.passed**2 + (self.persons - self.passed) ** 2, self.persons)
        return ratio(np.nansum(same, axis=0), self.persons.sum(axis=0))


def simulated_consistency(sample: Sample) -> Floats:
    """Consistency with no list of profiles: the persons' plausible values sit the test again."""
    part, generator = sample.part(_ENOUGH_PERSONS), np.random.default_rng(0)
    model, log = part.posterior, AnswerLog.of(part.scores)
    persons, n_steps = log.persons, model.n_steps[log.items]
    firsts = (model.n_steps.cumsum() - model.n_steps)[log.items]
    n_retests = min(-(-_ENOUGH_PERSONS // len(log)), _MOST_RETESTS)
    decisions, same = model.mastery(part.data) > 0.5, []
    for values in model.plausible_values(part.data, n_retests, generator):
        scores = np.zeros(len(persons), np.int8)
        for step in range(model.max_score):
            trying = (scores == step) & (n_steps > step)
            passing = values.passing(persons[trying], firsts[trying] + step)
            scores[trying] += generator.random(len(passing)) < passing
        cells = csr_array((scores + np.int8(1), log.items, log.cells.indptr), log.shape)
        same.append(decisions == (model.mastery(_with_answers(part.data, AnswerLog(cells))) > 0.5))
    return part.mean_of_verdicts(np.mean(same, axis=0))


def split_half_agreement(sample: Sample) -> Floats:
    """The share of verdicts on each attribute that agree between two like halves of the test.

    Only persons who answered some item of the attribute in both halves count.
    """
    part = sample.part(_ENOUGH_PERSONS)
    model, first = part.posterior, _first_half(part)
    halves = [Sample(model, _without(part.data, hidden)) for hidden in (~first, first)]
    one, other = (model.mastery(half.data) > 0.5 for half in halves)
    weights = np.minimum(*(half.verdict_weights() for half in halves))
    return ratio((weights * (one == other)).sum(axis=0), weights.sum(axis=0))


def _first_half(sample: Sample) -> Booleans:
    """Every other item, of those with the same attributes in order of difficulty."""
    q, log = sample.posterior.q, AnswerLog.of(sample.scores)
    counts, totals = (np.bincount(log.items, at, len(q.items)) for at in (None, log.scores))
    by_name = q.entries.T[np.argsort(q.attributes.to_numpy(dtype=str))]
    order = np.lexsort((q.items.to_numpy(dtype=str), ratio(totals, counts), *by_name))
    return order.argsort() % 2 == 0


def _without(data: ResponseData, hidden: Booleans) -> ResponseData:
    """These items count as not given, so that they do not pass for skips."""
    log = AnswerLog.of(data.scores).without(hidden)
    if isinstance(data.scores, AnswerLog):
        return replace(data, scores=log)
    given = np.broadcast_to(~hidden, log.shape)
    given = given if data.administered is None else given & data.administered
    return replace(data, scores=np.asarray(log), administered=given)


def _with_answers(data: ResponseData, log: AnswerLog) -> ResponseData:
    return replace(data, scores=log if isinstance(data.scores, AnswerLog) else np.asarray(log))
