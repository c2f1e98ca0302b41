"""The answers as the default method and the signal test read them."""

from typing import NamedTuple

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.engine.patterns import NO_ANSWER, RIGHT, WRONG, binary_codes
from qml.revision.correlations import ItemCorrelations, correlate_items

MAX_ANSWERS_PER_ITEM = 10_000
"""A larger test is sampled down: beyond this, misfit and not chance limits what can be known."""

_MAX_PERSONS = 30_000  # the chains tally answers in 16 bits
_CONTRARY = 5  # how far a reverse-keyed item's negative correlations outweigh its positive ones


class Subsample(NamedTuple):
    """As many persons as the method needs, in random order."""

    codes: Integers
    answers: Floats
    correlations: ItemCorrelations


def sample_answers(
    scores: Integers, generator: np.random.Generator, owners: Integers | None = None
) -> Subsample:
    """Every item keeps an answer. Reverse-keyed items are turned round.

    Left as they are, they would look like gross misfit, and so discredit all the other items.
    Steps with the same `owners` have no correlation: one is seen only where the other was passed.
    """
    order = generator.permutation(len(scores))
    answered = scores[order] != MISSING
    n_persons = min(len(order), _MAX_PERSONS, round(MAX_ANSWERS_PER_ITEM / answered.mean()))
    rows = np.union1d(np.arange(n_persons), answered.argmax(axis=0))
    sample = _summarise(binary_codes(scores[order[rows]]), owners)
    if (reverse := _reverse_keyed(sample.correlations)).any():
        return _summarise(sample.codes ^ (reverse & (sample.codes != NO_ANSWER)), owners)
    return sample


def _summarise(codes: Integers, owners: Integers | None) -> Subsample:
    answers = np.hstack([codes == WRONG, codes == RIGHT], dtype=np.float32)
    return Subsample(
        codes,
        answers,
        correlate_items(answers, True if owners is None else owners[:, None] != owners),
    )


def _reverse_keyed(correlations: ItemCorrelations) -> Booleans:
    """The items that correlate negatively with nearly all others.

    The items of a skill that merely runs against the others still correlate well among themselves.
    """
    values, precision = correlations.tetrachoric, correlations.precision
    contrary = (precision * values).sum(axis=1) < -3 * np.sqrt(precision.sum(axis=1))
    cubes = precision[contrary] * values[contrary] ** 3
    contrary[contrary] = -cubes.clip(max=0).sum(axis=1) > _CONTRARY * cubes.clip(0).sum(axis=1)
    return contrary
