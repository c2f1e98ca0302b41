"""Each person's marginal mastery by belief propagation, with no table of profiles.

Given the general ability, attributes are tied only by the items that need several. So passing
messages is exact unless such items form a loop, and nearly exact then (Pearl, 1988).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper
from qml.engine.chains.persons import cell_edges
from qml.engine.chains.population import ABILITIES, ABILITY_WEIGHTS
from qml.engine.measurement.scoring import StepAnswers
from qml.parallel import side_by_side

# Each draw of the parameters starts from the messages of the one before.
_FIRST_ROUNDS, _LATER_ROUNDS = 4, 2
_PERSONS_A_THREAD = 512


class Beliefs(NamedTuple):
    """What is known of each person, as means over the draws."""

    mastery: Floats
    abilities: Floats
    """The mean ability and its mean square."""
    evidence: Floats
    """The log-odds that the answers add to each attribute, under the last draw."""


class _Needs(NamedTuple):
    """The Q-matrix, item by item."""

    edges: Integers
    attributes: Integers
    cell_edges: Integers


def propagate(
    answers: StepAnswers,
    n_persons: int,
    q: Integers,
    success: Floats,
    rates: Floats,
    shifts: Floats | None = None,
) -> Beliefs:
    """Under the draws of `success` (draw, cell) and `rates` (draw, attribute, ability).

    The `answers` go person by person. `shifts` are added to each person's log-odds beforehand.
    """
    attributes = np.ascontiguousarray(np.nonzero(q)[1])
    needs = _Needs(np.append(0, q.sum(axis=1).cumsum()), attributes, cell_edges(q))
    firsts = answers.persons.searchsorted(np.arange(n_persons + 1))
    edges, steps, passed = (np.ascontiguousarray(at, np.int32) for at in (firsts, *answers[1:]))
    mastery, abilities = np.zeros((n_persons, q.shape[1])), np.zeros((n_persons, 2))
    evidence = np.zeros(mastery.shape) if shifts is None else np.array(shifts, float, order="C")
    success, rates = np.ascontiguousarray(success, float), np.ascontiguousarray(rates, float)

    def some(first: int) -> None:
        rows, own = slice(first, first + _PERSONS_A_THREAD), edges[first:]
        found = mastery[rows], abilities[rows], evidence[rows]
        _propagate(own, steps, passed, needs, success, rates, *found)

    side_by_side(some, range(0, n_persons, _PERSONS_A_THREAD))
    mastery /= len(success)
    return Beliefs(mastery.clip(0, 1, out=mastery), abilities / len(success), evidence)


def given_ability(evidence: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """The abilities' weights (person, ability), and mastery (person, attribute, ability)."""
    shares = expit(evidence)[..., None]
    agreement = rates * shares + (1 - rates) * (1 - shares)
    weights = softmax(np.log(ABILITY_WEIGHTS) + np.log(agreement).sum(axis=1), axis=1)
    return weights, rates * shares / agreement


@compiled
def _propagate(
    edges: Integers,
    items: Integers,
    scores: Integers,
    needs: _Needs,
    success: Floats,
    rates: Floats,
    mastery: Floats,
    abilities: Floats,
    evidences: Floats,
) -> None:
    need_edges, needed, first_cells = needs
    n_attributes, n_abilities = mastery.shape[1], rates.shape[2]
    weights, beliefs = np.empty(n_abilities), np.empty(n_attributes)
    for person in range(len(mastery)):
        n_links = 0
        for answer in range(edges[person], edges[person + 1]):
            n_links += need_edges[items[answer] + 1] - need_edges[items[answer]]
        # All in log-odds: what each answer says of each of its attributes, what all the answers
        # say of an attribute, and what the other attributes say of it through the ability.
        messages, evidence = np.zeros(n_links), evidences[person]
        prior = np.zeros(n_attributes)
        for draw in range(len(success)):
            for turn in range(_LATER_ROUNDS if draw else _FIRST_ROUNDS):
                link = 0
                for answer in range(edges[person], edges[person + 1]):
                    item = items[answer]
                    first, size = need_edges[item], need_edges[item + 1] - need_edges[item]
                    for bit in range(size if size > 1 else 0):
                        attribute = needed[first + bit]
                        odds = prior[attribute] + evidence[attribute] - messages[link + bit]
                        beliefs[bit] = _expit(odds)
                    # An answer's likelihood ratio for each attribute, given the beliefs in the rest
                    for bit in range(size if size > 1 or not turn else 0):
                        with_it = without = 0.0
                        for cell in range(1 << size):
                            right = success[draw, first_cells[item] + cell]
                            weight = right if scores[answer] else 1 - right
                            for other in range(size):
                                held = beliefs[other] if cell >> other & 1 else 1 - beliefs[other]
                                weight *= held if other != bit else 1.0
                            with_it += weight * (cell >> bit & 1)
                            without += weight * (1 - (cell >> bit & 1))
                        message = np.log(with_it / without)
                        evidence[needed[first + bit]] += message - messages[link + bit]
                        messages[link + bit] = message
                    link += size
                _weigh_abilities(evidence, rates[draw], weights, prior, beliefs)
            for attribute in range(n_attributes):
                expected = 0.0
                for level in range(n_abilities):
                    expected += weights[level] * rates[draw, attribute, level]
                if evidence[attribute]:
                    expected = _expit(prior[attribute] + evidence[attribute])
                mastery[person, attribute] += expected
            for level in range(n_abilities):
                abilities[person, 0] += weights[level] * ABILITIES[level]
                abilities[person, 1] += weights[level] * ABILITIES[level] ** 2


@helper
def _weigh_abilities(
    evidence: Floats, rates: Floats, weights: Floats, prior: Floats, shares: Floats
) -> None:
    """The posterior `weights` of the abilities, and from them each attribute's `prior`."""
    for level in range(len(weights)):
        weights[level] = ABILITY_WEIGHTS[level]
    for attribute in range(len(evidence)):
        if evidence[attribute]:
            shares[attribute], total = _expit(evidence[attribute]), 0.0
            for level in range(len(weights)):
                weights[level] *= _agreement(rates[attribute, level], shares[attribute])
                total += weights[level]
            for level in range(len(weights)):
                weights[level] *= 1 / total
    for attribute in range(len(evidence)):
        if evidence[attribute]:
            has = lacks = 0.0
            for level in range(len(weights)):
                rate = rates[attribute, level]
                others = weights[level] / _agreement(rate, shares[attribute])
                has, lacks = has + others * rate, lacks + others * (1 - rate)
            prior[attribute] = np.log(has / lacks)


@helper
def _agreement(rate: float, share: float) -> float:
    return rate * share + (1 - rate) * (1 - share)


@helper
def _expit(log_odds: float) -> float:
    return 1 / (1 + np.exp(-log_odds))
