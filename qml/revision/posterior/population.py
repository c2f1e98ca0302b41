"""The persons of the mastery sampler: their profiles, and a prior over profiles that is learned.

Profile proportions are Dirichlet, centred on a model in which one general ability drives all the
attributes, and are integrated out. How closely they follow that model is learned too.
"""

import math

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import compiled

_ABILITIES, _ABILITY_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_ABILITY_WEIGHTS /= _ABILITY_WEIGHTS.sum()


@compiled
def draw_profiles(
    codes: Integers,
    vectors: Integers,
    chances: Floats,
    n_persons: int,
    profiles: Integers,
    members: Floats,
    imagined: Floats,
    ratios: Floats,
) -> None:
    """Draw each of the first `n_persons` persons' attributes, one attribute at a time.

    `codes` is item × person. `members` counts the persons in each profile, and `imagined` is the
    Dirichlet's parameter. `ratios` (profile, code) is work space, with 1 for a gap.
    """
    odds = np.empty(n_persons)
    state = np.uint64(np.random.random() * 2.0**63)
    flag = 1
    while flag < len(members):
        for person in range(n_persons):
            odds[person] = 1.0
        for item in range(len(vectors)):
            if item % 32 == 31:  # a long test must not overflow
                for person in range(n_persons):
                    odds[person] = min(max(odds[person], 1e-200), 1e200)
            if not vectors[item] & flag:
                continue
            others = group = vectors[item] ^ flag
            while True:
                without, with_it = chances[item, group], chances[item, group | flag]
                ratios[group, 0], ratios[group, 1] = (
                    (1 - with_it) / (1 - without),
                    with_it / without,
                )
                if group == 0:
                    break
                group = (group - 1) & others
            for person in range(n_persons):
                odds[person] *= ratios[
                    np.uint64(profiles[person] & others), np.uint8(codes[item, person])
                ]
        for person in range(n_persons):
            now = np.uint64(profiles[person])
            on, off = now | np.uint64(flag), now & ~np.uint64(flag)
            members[now] -= 1
            weight_on = odds[person] * (members[on] + imagined[on])
            # An inlined congruential generator: the library's would take most of this loop's time.
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            uniform = np.int64(state >> np.uint64(33)) * 2.0**-31
            chosen = on if uniform * (weight_on + members[off] + imagined[off]) < weight_on else off
            members[chosen] += 1
            profiles[person] = chosen
        flag *= 2


@compiled
def move_answers(
    answers: Integers, profiles: Integers, tallied: Integers, n_persons: int, tallies: Integers
) -> None:
    """Move each person's answers from the profile they were `tallied` in (if any) to their own."""
    for person in range(n_persons):
        old, new = tallied[person], np.uint64(profiles[person])
        if old == profiles[person]:
            continue
        for column in range(answers.shape[1]):
            tallies[new, column] += answers[person, column]
        if old >= 0:
            for column in range(answers.shape[1]):
                tallies[np.uint64(old), column] -= answers[person, column]
        tallied[person] = profiles[person]


@compiled
def _imagine(prior: Floats, profiles: Integers, imagined: Floats) -> None:
    """The Dirichlet's parameter at these profiles, from (log-strength, slope, intercepts...)."""
    n_attributes = len(prior) - 2
    chances = np.empty((n_attributes, 2, len(_ABILITIES)))
    for bit in range(n_attributes):
        for node in range(len(_ABILITIES)):
            chance = 1 / (1 + np.exp(-prior[2 + bit] - prior[1] * _ABILITIES[node]))
            chances[bit, 0, node], chances[bit, 1, node] = 1 - chance, chance
    strength = np.exp(prior[0])
    for profile in profiles:
        total = 1e-30
        for node in range(len(_ABILITIES)):
            product = _ABILITY_WEIGHTS[node]
            for bit in range(n_attributes):
                product *= chances[bit, profile >> bit & 1, node]
            total += product
        imagined[profile] = strength * total


@compiled
def draw_population(
    prior: Floats, occupied: Integers, members: Floats, n_persons: int, imagined: Floats
) -> None:
    """One Metropolis step for each parameter of the `prior`; then refresh `imagined`."""
    density = -np.inf
    for place in range(-1, len(prior)):
        kept = prior[place]
        if place >= 0:
            prior[place] += (np.random.random() - 0.5) * (2.0 if place == 0 else np.random.random())
        proposed = -np.inf
        if 2.0 <= prior[0] <= 9.0 and prior[1] >= 0.0:
            _imagine(prior, occupied, imagined)
            strength = np.exp(prior[0])
            proposed = math.lgamma(strength) - math.lgamma(strength + n_persons) - prior[1] / 2
            for profile in occupied:
                proposed += math.lgamma(imagined[profile] + members[profile])
                proposed -= math.lgamma(imagined[profile])
            for bit in range(2, len(prior)):
                proposed -= prior[bit] ** 2 / (2 + prior[1] ** 2) + np.log(2 + prior[1] ** 2) / 2
        if np.log(np.random.random()) < proposed - density:
            density = proposed
        else:
            prior[place] = kept
    _imagine(prior, np.arange(len(members)), imagined)
