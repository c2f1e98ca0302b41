"""The persons of the mastery sampler: their profiles, and a prior over profiles that is learned.

Profile proportions are Dirichlet, centred on a model in which one general ability drives all the
attributes. How closely they follow that model is learned too.
"""

import math
from typing import NamedTuple

import numpy as np

from qml.arrays import Floats, Integers
from qml.compiled import helper
from qml.engine.chunks import Chunks
from qml.engine.kernels import weigh
from qml.engine.lanes import LANES
from qml.engine.patterns import NO_ANSWER, RIGHT, WRONG

_ABILITIES, _ABILITY_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_ABILITY_WEIGHTS /= _ABILITY_WEIGHTS.sum()
# Up to this many attributes, weighing all profiles at once is quicker than each attribute in turn.
# The product of a person's answers then cannot underflow either.
_FEW_PROFILES, _FEW_ANSWERS = 32, 100


class PersonState(NamedTuple):
    """The persons' part of a chain's state."""

    given: tuple[Integers, Integers, Integers]
    """The answers item by item: where each item's begin, and their persons and codes."""
    answers: Integers
    """By person: for each item, 1 if wrong and then 1 if right."""
    profiles: Integers
    tallied: Integers
    """The profile under which each person's answers stand in `tallies`, or -1."""
    tallies: Integers
    members: Floats
    """The persons in each profile."""
    pseudo_counts: Floats
    """The Dirichlet's parameter."""
    prior: Floats
    """Behind `pseudo_counts`: their log-strength, a slope, and each attribute's intercept."""
    # Work space
    listed: Integers
    odds: Floats
    ratios: Floats
    joint: Floats
    """The probability of each person's answers and every profile; no rows if those are many."""
    by_code: Floats
    layout: tuple[Integers, Floats, int, Integers, Floats]
    mastery: Floats


def start_population(codes: Integers, q: Integers) -> PersonState:
    """Each person starts with the attributes on whose items they did better than most."""
    (n_persons, n_items), n_attributes = codes.shape, q.shape[1]
    right, answered, n_profiles = codes == RIGHT, codes != NO_ANSWER, 1 << n_attributes
    centred = right - answered * (right.sum(axis=0) / answered.sum(axis=0).clip(1))
    held = centred @ (q / q.sum(axis=1, keepdims=True)) > 0
    is_small = n_profiles <= _FEW_PROFILES and answered.sum(axis=1).max() <= _FEW_ANSWERS
    n_listed, width = (n_persons, max(n_profiles, LANES)) if is_small else (0, LANES)
    chunks = Chunks(n_items, max(2, int(codes.max()) + 1), 1, n_persons // 2)
    ways = chunks.locate(codes[:n_listed], np.zeros(n_listed, np.int64))
    items, persons = np.nonzero(answered.T)
    starts = items.searchsorted(np.arange(n_items + 1))
    return PersonState(
        given=(starts, persons.astype(np.uint32), codes[persons, items].astype(np.uint8)),
        answers=np.stack([codes == WRONG, right], axis=2).reshape(n_persons, -1).astype(np.int16),
        profiles=held @ (1 << np.arange(n_attributes)),
        tallied=np.full(n_persons, -1),
        tallies=np.zeros((n_profiles, 2 * n_items), np.int16),
        members=np.zeros(n_profiles),
        pseudo_counts=np.zeros(n_profiles),
        prior=np.array([5.0, 1.0] + [0.0] * n_attributes),
        listed=np.arange(n_profiles),
        odds=np.zeros(n_persons),
        ratios=np.ones((n_profiles, 2)),
        joint=np.empty((n_listed, width)),
        by_code=np.ones((n_items, 3, width)),
        layout=(ways, np.zeros((1, width)), *chunks.layout),
        mastery=np.zeros((n_attributes, 2, len(_ABILITIES))),
    )


@helper
def draw_whole_profiles(
    population: PersonState, n_persons: int, vectors: Integers, probabilities: Floats
) -> None:
    """Draw the proportions, and then each of the first `n_persons` profiles from its posterior."""
    by_code, joint, likelihoods = population.by_code, population.joint, population.odds
    profiles, members = population.profiles, population.members
    ways, shares, base, edges, table = population.layout
    for profile in range(len(members)):
        shares[0, profile] = np.random.standard_gamma(
            members[profile] + population.pseudo_counts[profile]
        )
        for item in range(len(vectors)):
            right = probabilities[item, profile & vectors[item]]
            by_code[item, WRONG, profile], by_code[item, RIGHT, profile] = 1 - right, right
    for person in range(n_persons):
        likelihoods[person] = 0.0
    weigh(ways[:n_persons], by_code, shares, base, edges, table, likelihoods, joint)
    state = np.uint64(np.random.random() * 2.0**63)
    for person in range(n_persons):
        state, uniform = _next_uniform(state)
        left, drawn = uniform * likelihoods[person], 0
        for profile in range(len(members) - 1):  # an early exit would defeat branch prediction
            left -= joint[person, profile]
            drawn += left >= 0
        members[np.uint64(profiles[person])] -= 1
        members[np.uint64(drawn)] += 1
        profiles[person] = drawn


@helper
def draw_each_attribute(
    population: PersonState, n_persons: int, vectors: Integers, probabilities: Floats
) -> None:
    """Draw the attributes of the first `n_persons` in turn, with the proportions summed out."""
    profiles, members = population.profiles, population.members
    pseudo_counts, odds, ratios = population.pseudo_counts, population.odds, population.ratios
    state, flag = np.uint64(np.random.random() * 2.0**63), 1
    while flag < len(members):
        # What each person's answers say of this attribute, given their others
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
                without, with_it = probabilities[item, group], probabilities[item, group | flag]
                ratios[group, WRONG] = (1 - with_it) / (1 - without)
                ratios[group, RIGHT] = with_it / without
                if group == 0:
                    break
                group = (group - 1) & others
            _weigh_answers(population, n_persons, item, others)

        for person in range(n_persons):
            now = np.uint64(profiles[person])
            other, has = now ^ np.uint64(flag), now & np.uint64(flag) > 0
            stay = (members[now] - 1 + pseudo_counts[now]) * (odds[person] if has else 1.0)
            move = (members[other] + pseudo_counts[other]) * (1.0 if has else odds[person])
            state, uniform = _next_uniform(state)
            if uniform * (stay + move) < move:
                members[now] -= 1
                members[other] += 1
                profiles[person] = other
        flag *= 2


@helper
def _weigh_answers(population: PersonState, n_persons: int, item: int, others: int) -> None:
    """Multiply the `odds` of those who answered an item by the `ratios` of their answers."""
    (starts, persons, codes), profiles = population.given, population.profiles
    odds, ratios = population.odds, population.ratios
    persons, codes = persons[starts[item] : starts[item + 1]], codes[starts[item] :]
    # Unsigned indices need no check for wrapping round.
    if len(persons) == len(profiles):
        for person in range(n_persons):
            odds[person] *= ratios[np.uint64(profiles[person] & others), codes[person]]
        return
    for answer, person in enumerate(persons):
        if person >= n_persons:
            break
        odds[person] *= ratios[np.uint64(profiles[person] & others), codes[answer]]


@helper
def _next_uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """A congruential generator: the library's would take most of the time of a loop on persons."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, float(np.int64(state >> np.uint64(33)) * 2.0**-31)


@helper
def tally(population: PersonState, n_persons: int) -> int:
    """Update the tallies of the first `n_persons`; list the occupied profiles and count them."""
    answers, profiles, members = population.answers, population.profiles, population.members
    tallied, tallies, listed = population.tallied, population.tallies, population.listed
    for person in range(n_persons):
        old, new = tallied[person], np.uint64(profiles[person])
        if old == profiles[person]:
            continue
        for column in range(answers.shape[1]):
            tallies[new, column] += answers[person, column]
        if old < 0:
            members[new] += 1
        else:
            for column in range(answers.shape[1]):
                tallies[np.uint64(old), column] -= answers[person, column]
        tallied[person] = profiles[person]
    n_occupied = 0
    for profile in range(len(members)):
        listed[n_occupied] = profile
        n_occupied += members[profile] > 0
    return n_occupied


@helper
def draw_population_prior(population: PersonState, n_persons: int, occupied: Integers) -> None:
    """One Metropolis step for each parameter of the prior; then refresh `pseudo_counts`."""
    members, pseudo_counts = population.members, population.pseudo_counts
    prior, mastery = population.prior, population.mastery
    density = -np.inf
    for index in range(-1, len(prior)):  # the first round only finds the present density
        kept = prior[index]
        if index >= 0:
            prior[index] += (np.random.random() - 0.5) * (2.0 if index == 0 else np.random.random())
        proposed = -np.inf
        if 2.0 <= prior[0] <= 9.0 and prior[1] >= 0.0:
            _tabulate_mastery(prior, mastery)
            strength, spread = np.exp(prior[0]), 2 + prior[1] * prior[1]
            proposed = math.lgamma(strength) - math.lgamma(strength + n_persons) - prior[1] / 2
            for profile in occupied:
                weight = strength * _expected_share(profile, mastery)
                proposed += math.lgamma(weight + members[profile]) - math.lgamma(weight)
            for intercept in range(2, len(prior)):
                proposed -= prior[intercept] * prior[intercept] / spread + np.log(spread) / 2
        if np.log(np.random.random()) < proposed - density:
            density = proposed
        else:
            prior[index] = kept
    _tabulate_mastery(prior, mastery)
    for profile in range(len(pseudo_counts)):
        pseudo_counts[profile] = np.exp(prior[0]) * _expected_share(profile, mastery)


@helper
def _tabulate_mastery(prior: Floats, mastery: Floats) -> None:
    """The probability of lacking and of holding each attribute, at each level of ability."""
    for bit in range(len(mastery)):
        for level in range(mastery.shape[2]):
            probability = 1 / (1 + np.exp(-prior[2 + bit] - prior[1] * _ABILITIES[level]))
            mastery[bit, 0, level], mastery[bit, 1, level] = 1 - probability, probability


@helper
def _expected_share(profile: int, mastery: Floats) -> float:
    total = 1e-30
    for level in range(mastery.shape[2]):  # a constant bound would be slow to compile
        product = _ABILITY_WEIGHTS[level]
        for bit in range(len(mastery)):
            product *= mastery[bit, profile >> bit & 1, level]
            if product < 1e-30:
                break
        total += product
    return total
