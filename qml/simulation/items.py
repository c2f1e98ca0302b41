"""Simulated items: the probability of a right answer, given what a person has mastered."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr

from qml.arrays import Floats, Integers
from qml.profiles import all_profiles, profile_index

Quality = Callable[[np.random.Generator], tuple[float, float]]
"""Draws the probability of a right answer with none of an item's attributes, and with all."""

Shape = Callable[[Integers, float, float, np.random.Generator], Floats]
"""From an item's reduced classes and its two extreme probabilities, to that in every class."""


class Grading(NamedTuple):
    """The settings of `Condition` for mastery that comes in degrees."""

    softness: float
    demand_spread: float
    relief: float


def _symmetric(lowest: float, highest: float) -> Quality:
    return lambda generator: (
        generator.uniform(lowest, highest),
        1 - generator.uniform(lowest, highest),
    )


def _easy(generator: np.random.Generator) -> tuple[float, float]:
    floor = generator.uniform(0.1, 0.8)
    return floor, floor + (1 - floor) * generator.uniform(0.35, 0.9)


QUALITIES: dict[str, Quality] = {
    "high": _symmetric(0, 0.2),
    "good": _symmetric(0.05, 0.25),
    "medium": _symmetric(0.1, 0.3),
    "low": _symmetric(0.2, 0.4),
    "wide": _symmetric(0, 0.4),
    "easy": _easy,
    "guessable": lambda generator: (generator.uniform(0, 0.6), generator.uniform(0.85, 0.99)),
    "open": lambda generator: (generator.uniform(0, 0.1), generator.uniform(0.75, 0.99)),
}


def item_quality(name: str, guess: float | None, slip: float | None) -> Quality:
    """A named quality, unless a mean `guess` or `slip` takes the place of its part."""

    def near(mean: float, generator: np.random.Generator) -> float:
        return mean + min(mean, 0.1) * generator.uniform(-1, 1)

    def draw(generator: np.random.Generator) -> tuple[float, float]:
        low, high = QUALITIES[name](generator)
        low = low if guess is None else near(guess, generator)
        high = high if slip is None else 1 - near(slip, generator)
        return min(low, high), max(low, high)

    return draw


def _monotone(classes: Integers, low: float, high: float, generator: np.random.Generator) -> Floats:
    probabilities = np.full(len(classes), low)
    for index in range(1, len(classes) - 1):
        subsets = (classes <= classes[index]).all(axis=1)
        probabilities[index] = generator.uniform(probabilities[subsets].max(), high)
    probabilities[-1] = high
    return probabilities


def _additive(link: Callable[[Floats], Floats], inverse: Callable[[Floats], Floats]) -> Shape:
    def shape(classes: Integers, low: float, high: float, generator: np.random.Generator) -> Floats:
        shares = classes @ generator.dirichlet(np.full(classes.shape[1], 6.0))
        bottom, top = link(np.clip([low, high], 1e-3, 1 - 1e-3))
        return inverse(bottom + shares * (top - bottom))

    return shape


ITEM_SHAPES: dict[str, Shape] = {
    "gdina": _monotone,
    "dina": lambda classes, low, high, _: np.where(classes.all(axis=1), high, low),
    "dino": lambda classes, low, high, _: np.where(classes.any(axis=1), high, low),
    "acdm": _additive(np.asarray, np.asarray),
    "llm": _additive(logit, expit),
    "rrum": _additive(np.log, np.exp),
}


def item_probabilities(
    skills: Floats,
    item_model: str,
    quality: Quality,
    grading: Grading,
    generator: np.random.Generator,
) -> Floats:
    """Each person's probability on a new item, from their `skills` on the attributes that it needs.

    With `softness` above zero, mastery comes in degrees and no diagnosis model fits: a person
    grasps each attribute on this item with a probability that rises smoothly with their skill.
    """
    if item_model == "mixed":
        item_model = str(generator.choice(list(ITEM_SHAPES), p=[0.25, 0.25, 0.2, 0.1, 0.1, 0.1]))
    classes = all_profiles(skills.shape[1])
    by_class = ITEM_SHAPES[item_model](classes, *quality(generator), generator)
    if not grading.softness:
        return by_class[profile_index(skills > 0)]
    difficulty = generator.normal(0, grading.demand_spread) - grading.relief * (skills.shape[1] - 1)
    grasps = ndtr((skills - difficulty) / grading.softness)
    probabilities = np.zeros(len(skills))
    for reduced_class, probability in zip(classes, by_class, strict=True):
        probabilities += probability * np.where(reduced_class, grasps, 1 - grasps).prod(axis=1)
    return probabilities
