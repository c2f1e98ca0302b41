"""Following persons through their answers, by assumed-density filtering.

    P(right) = guess + (1 - guess - slip) Φ((ease + skill + form + memory - leap × lacking) / noise)

``skill`` is the mean over the item's skills, each of which grows a little with every answer.
``lacking`` is 1 until the person has grasped all of them, which may happen after any answer. So one
model holds both gradual learning and the sudden learning of Bayesian knowledge tracing.

Every continuous part is a normal belief. Given a person's general ability their skills are
independent, so an answer updates the ability and the item's own skills, and no others.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper


def _record(*names: str) -> np.dtype:
    return np.dtype([(name, float) for name in names])


PERSON = _record("n_answers", "time", "ability", "ability_variance", "form", "form_variance")
SKILL = _record("n_answers", "time", "offset", "loading", "variance", "grasped")
"""Given the ability, a skill is normal about ``offset + loading × ability``."""
MEMORY = _record("last_answer", "mean", "variance")
"""What is particular to one person and one item. In all three, zeros stand for no answers yet."""

MEMORY_SPAN = 250
"""An item is new again after so many other answers. This keeps a person's state small."""

_SUREST = 1e-6


class Lines(NamedTuple):
    """Answers, each person's in order of time, with the records that they bear on."""

    persons: Integers
    memories: Integers
    edges: Integers
    """Where each line's entries of `skills` and `attributes` begin."""
    skills: Integers
    attributes: Integers
    shares: Floats
    """Of the item's points. A line with NaN is predicted and changes nothing."""
    times: Floats
    """NaN if the clock is the person's count of answers."""


@compiled
def follow(
    lines: Lines,
    ease: Floats,
    ease_variance: Floats,
    parameters: Floats,
    persons: Floats,
    skills: Floats,
    memories: Floats,
    predicted: Floats,
    slopes: Floats,
) -> None:
    """Predict each line, and only then let its answer change the records.

    `ease` is what each line's item has beyond the common ease. `slopes` receives the derivative
    of each prediction by it.
    """
    shared = parameters[0]
    for line in range(len(lines.persons)):
        person, memory = persons[lines.persons[line]], memories[lines.memories[line]]
        first, end = lines.edges[line], lines.edges[line + 1]
        weight, is_timed = 1 / (end - first), not math.isnan(lines.times[line])
        now = lines.times[line] if is_timed else person.n_answers
        _greet(person, shared)
        if memory.last_answer == 0 or person.n_answers - memory.last_answer > MEMORY_SPAN:
            memory.mean, memory.variance = 0.0, shared.memory_variance

        mean = shared.ease + ease[line] + person.form + memory.mean
        variance = ease_variance[line] + person.form_variance + memory.variance
        loading, noise, grasped = 0.0, 0.0, 1.0
        for entry in range(first, end):
            own = parameters[lines.attributes[entry]]
            recalled = _recall(skills[lines.skills[entry]], person, own, now)
            mean += weight * recalled[0]
            loading += weight * recalled[1]
            variance += weight**2 * recalled[2]
            grasped *= recalled[3]
            noise += weight * own.noise
            if not math.isnan(lines.shares[line]):
                skill = skills[lines.skills[entry]]
                skill.offset, skill.loading, skill.variance, skill.grasped = recalled
        mean += loading * person.ability
        spread = math.sqrt(variance + noise**2 + loading**2 * person.ability_variance)
        high, high_slope, high_bend = _ogive(mean, spread, shared)
        low, low_slope, low_bend = _ogive(mean - shared.leap, spread, shared)
        right = min(max(low + grasped * (high - low), _SUREST), 1 - _SUREST)
        slope = low_slope + grasped * (high_slope - low_slope)
        predicted[line], slopes[line] = right, slope
        share = lines.shares[line]
        if math.isnan(share):
            continue

        # The first and the negative second derivative of the log likelihood, by the mean.
        surprise = (share - right) / (right * (1 - right))
        pull = surprise * slope
        curvature = slope**2 * (share / right**2 + (1 - share) / (1 - right) ** 2)
        curvature -= surprise * (low_bend + grasped * (high_bend - low_bend))

        person.n_answers += 1
        person.time = now if is_timed else person.n_answers
        ability, ability_variance = person.ability, person.ability_variance
        with_ability = loading * ability_variance
        person.ability += with_ability * pull
        person.ability_variance -= with_ability**2 * curvature
        for entry in range(first, end):
            skill = skills[lines.skills[entry]]
            # The skill's moments and its covariance with the ability are updated together, and
            # then turned back into a regression on the ability.
            with_skill = weight * skill.variance + skill.loading * with_ability
            skill_mean = skill.offset + skill.loading * ability + with_skill * pull
            skill.variance += skill.loading**2 * ability_variance - with_skill**2 * curvature
            covariance = skill.loading * ability_variance - with_skill * with_ability * curvature
            skill.loading = covariance / person.ability_variance
            skill.offset = skill_mean - skill.loading * person.ability
            skill.variance -= skill.loading * covariance
            skill.grasped += surprise * (high - low) * grasped * (1 - skill.grasped)
            _practise(skill, person, parameters[lines.attributes[entry]])

        person.form = shared.form_persistence * (person.form + person.form_variance * pull)
        person.form_variance -= person.form_variance**2 * curvature + shared.form_variance
        person.form_variance *= shared.form_persistence**2
        person.form_variance += shared.form_variance
        memory.mean += memory.variance * pull + shared.memory_gain
        memory.variance -= memory.variance**2 * curvature
        memory.last_answer = person.n_answers


@compiled
def look_up(
    persons: Floats, skills: Floats, attributes: Integers, parameters: Floats, beliefs: Floats
) -> None:
    """Each skill as of its person's last answer: its mean, its variance and if it is grasped."""
    for index in range(len(skills)):
        person, own = persons[index], parameters[attributes[index]]
        _greet(person, own)
        offset, loading, variance, grasped = _recall(skills[index], person, own, person.time)
        beliefs[0, index] = offset + loading * person.ability
        beliefs[1, index] = variance + loading**2 * person.ability_variance
        beliefs[2, index] = grasped


@helper
def _greet(person: Any, shared: Any) -> None:
    """A new person starts from the population."""
    if person.n_answers == 0:
        person.ability_variance = shared.ability_variance
        person.form_variance = shared.form_variance


@helper
def _recall(skill: Any, person: Any, own: Any, now: float) -> tuple[float, float, float, float]:
    """The belief, faded by a power of the time since practice towards that before any practice."""
    if skill.n_answers == 0:
        kept = 0.0
    elif now > skill.time:
        kept = (1 + (now - skill.time) / own.forgetting_delay) ** -own.forgetting
    else:
        return skill.offset, skill.loading, skill.variance, skill.grasped
    at_first = _tilted(own.grasped_at_first, own.ability_on_first * person.ability)
    return (
        kept * skill.offset,
        1 + kept * (skill.loading - 1),
        own.skill_variance + kept**2 * (skill.variance - own.skill_variance),
        at_first + kept * (skill.grasped - at_first),
    )


@helper
def _practise(skill: Any, person: Any, own: Any) -> None:
    """What an answer teaches, whether it was right or not."""
    skill.offset += own.gain / (1 + own.gain_decay * skill.n_answers)
    skill.variance += own.gain_variance
    grasping = _tilted(own.grasping, own.ability_on_grasping * person.ability)
    skill.grasped += (1 - skill.grasped) * grasping - skill.grasped * own.lapse
    skill.n_answers += 1
    skill.time = person.time


@helper
def _tilted(probability: float, log_odds: float) -> float:
    return probability / (probability + (1 - probability) * math.exp(-log_odds))


@helper
def _ogive(mean: float, spread: float, shared: Any) -> tuple[float, float, float]:
    """The probability of a right answer, and its first two derivatives by the mean."""
    z, height = mean / spread, 1 - shared.guess - shared.slip
    slope = height * math.exp(-z * z / 2) / (math.sqrt(2 * math.pi) * spread)
    return shared.guess + height * math.erfc(-z / math.sqrt(2)) / 2, slope, -slope * z / spread
