"""The step that draws persons one attribute at a time, with no table of profiles.

An attribute's draw visits only the answers that need it, so a sweep is linear in the attributes and
in the answers given.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import Floats, Integers
from qml.compiled import compiled, helper
from qml.engine.chains.population import ABILITY_WEIGHTS
from qml.engine.patterns import RIGHT


class Persons(NamedTuple):
    """Their answers, and the attributes and abilities that a chain now gives them.

    An item's *cells* are its reduced classes, numbered in binary. A *link* joins an answer to one
    of the attributes that its item needs.
    """

    owners: Integers
    """The person of each answer."""
    outcomes: Integers
    """For each answer, twice its present cell, plus 1 if it is right."""
    link_edges: Integers
    """Where the links of each person and attribute begin and end."""
    link_answers: Integers
    link_strides: Integers
    """How far mastering the attribute moves the answer's outcome."""
    prerequisites: Integers
    """Pairs (first, then), with all that they imply."""
    groups: Integers
    evidence: Floats
    """The likelihood of what else is known, by group and profile in binary; or one column."""
    mastered: Integers
    blocked: Integers
    """How many of each attribute's prerequisites a person lacks."""
    abilities: Integers
    probabilities: Floats
    """With which each attribute was last drawn."""


def cell_edges(q: Integers) -> Integers:
    """Where each item's cells begin and end."""
    return np.concatenate([[0], np.cumsum(2 ** q.sum(axis=1, dtype=np.int64))])


def bit_values(q: Integers) -> Integers:
    """What each attribute adds to the number of an item's cell (item, attribute)."""
    return q * (1 << np.cumsum(q, axis=1, dtype=np.int64)) // 2


def start_persons(
    codes: Integers,
    q: Integers,
    prerequisites: Integers,
    groups: Integers | None = None,
    evidence: Floats | None = None,
) -> Persons:
    """Persons with these binary `codes`, who have mastered nothing yet."""
    owners, items = np.nonzero(codes <= RIGHT)
    known = prerequisites, groups, evidence
    return link_answers(owners, items, codes[owners, items], len(codes), q, *known)


def link_answers(
    owners: Integers,
    items: Integers,
    scores: Integers,
    n_persons: int,
    q: Integers,
    prerequisites: Integers | None = None,
    groups: Integers | None = None,
    evidence: Floats | None = None,
) -> Persons:
    """`start_persons`, from each answer's person, item and score."""
    prerequisites = np.empty((0, 2), np.int64) if prerequisites is None else prerequisites
    shape, links = (n_persons, q.shape[1]), csr_array(bit_values(q))[items].tocoo()
    keys = owners[links.row] * shape[1] + links.col
    order = np.argsort(keys, kind="stable")
    blocked = np.bincount(prerequisites[:, 1], minlength=shape[1]).astype(np.int16)
    return Persons(
        owners=np.ascontiguousarray(owners),
        outcomes=(2 * cell_edges(q)[items] + scores).astype(np.uint32),
        link_edges=np.searchsorted(keys[order], np.arange(np.prod(shape) + 1)).astype(np.uint32),
        link_answers=links.row[order].astype(np.uint32),
        link_strides=2 * links.data[order].astype(np.uint32),
        prerequisites=np.ascontiguousarray(prerequisites, np.int64),
        groups=np.zeros(n_persons, np.int64) if groups is None else groups,
        evidence=np.ones((1, 1)) if evidence is None else evidence,
        mastered=np.zeros(shape, np.uint8),
        blocked=np.tile(blocked, (n_persons, 1)),
        abilities=np.zeros(n_persons, np.int64),
        probabilities=np.zeros(shape),
    )


@helper
def is_informed(persons: Persons, person: int, attribute: int) -> bool:
    """Whether a person's state on an attribute says anything about the ability and the rates.

    One that no answer bears on is summed out: drawn, it would only hold them where they are.
    """
    if persons.evidence.shape[1] > 1 or len(persons.prerequisites):
        return not persons.blocked[person, attribute]
    key = person * persons.mastered.shape[1] + attribute
    return persons.link_edges[key + 1] > persons.link_edges[key]


@helper
def draw_persons(persons: Persons, success: Floats, rates: Floats, uniforms: Floats) -> None:
    """Redraw each person's ability, and then each of their attributes given the others.

    `success` is by cell, and `rates` of mastery by attribute and ability. `uniforms` has a column
    more than there are attributes, and a row for each person or one for all.
    """
    outcomes, mastered, blocked = persons.outcomes, persons.mastered, persons.blocked
    edges, answers, strides = persons.link_edges, persons.link_answers, persons.link_strides
    pairs, evidence = persons.prerequisites, persons.evidence
    n_attributes, n_abilities = len(rates), len(ABILITY_WEIGHTS)
    by_outcome, weights = np.empty(2 * len(success)), np.empty(n_abilities)
    # The probability of lacking and of having each attribute, and the odds of having it
    by_state, prior_odds = np.empty((n_attributes, 2, n_abilities)), np.empty(rates.shape)
    for attribute in range(n_attributes):
        for level in range(rates.shape[1]):
            rate = rates[attribute, level]
            by_state[attribute, 0, level], by_state[attribute, 1, level] = 1 - rate, rate
            prior_odds[attribute, level] = rate / (1 - rate)
    for cell in range(len(success)):
        by_outcome[2 * cell], by_outcome[2 * cell + 1] = 1 - success[cell], success[cell]
    for person in range(len(mastered)):
        row, profile = min(person, len(uniforms) - 1), 0
        for level in range(n_abilities):
            weights[level] = ABILITY_WEIGHTS[level]
        for attribute in range(n_attributes):
            if is_informed(persons, person, attribute):
                has = mastered[person, attribute]
                for level in range(n_abilities):
                    weights[level] *= by_state[attribute, has, level]
        for level in range(1, n_abilities):
            weights[level] += weights[level - 1]
        ability = 0
        for level in range(n_abilities - 1):
            ability += weights[level] < uniforms[row, -1] * weights[-1]
        persons.abilities[person] = ability
        if evidence.shape[1] > 1:
            for attribute in range(n_attributes):
                profile += 1 << attribute if mastered[person, attribute] else 0

        for attribute in range(n_attributes):
            had, key = mastered[person, attribute], person * n_attributes + attribute
            odds = prior_odds[attribute, ability]
            for link in range(edges[key], edges[key + 1]):
                without = np.uint32(outcomes[answers[link]] - had * strides[link])
                odds *= by_outcome[without + strides[link]] / by_outcome[without]
            if evidence.shape[1] > 1:
                group, bit = persons.groups[person], 1 << attribute
                odds *= evidence[group, profile | bit] / evidence[group, profile & ~bit]
            for pair in range(len(pairs)):
                then = pairs[pair, 1]
                if pairs[pair, 0] == attribute and blocked[person, then] + had == 1:
                    odds *= np.inf if mastered[person, then] else 1 - rates[then, ability]
            probability = 0.0 if blocked[person, attribute] else 1 - 1 / (1 + odds)
            persons.probabilities[person, attribute] = probability
            if (uniforms[row, attribute] < probability) != (had == 1):
                mastered[person, attribute], change = 1 - had, -1 if had else 1
                for link in range(edges[key], edges[key + 1]):
                    outcomes[answers[link]] += change * strides[link]
                if evidence.shape[1] > 1:
                    profile ^= 1 << attribute
                for pair in range(len(pairs)):
                    if pairs[pair, 0] == attribute:
                        blocked[person, pairs[pair, 1]] -= change


@compiled
def draw_profiles(
    persons: Persons, success: Floats, rates: Floats, n_sweeps: int, generator: np.random.Generator
) -> None:
    """Redraw the persons so many times, under parameters that stay as they are."""
    for _ in range(n_sweeps):
        uniforms = generator.random((len(persons.mastered), len(rates) + 1))
        draw_persons(persons, success, rates, uniforms)


@compiled
def visit_profiles(
    persons: Persons,
    success: Floats,
    rates: Floats,
    uniforms: Floats,
    columns: Integers,
    visits: Floats,
) -> None:
    """Sweep under each draw of the parameters, and add to `visits` (person, column).

    `columns` has that of each profile in binary.
    `uniforms` (draw, sweep, 1, attribute + 1) serve every person alike, so that nobody's result
    depends on the others. Each draw of an attribute counts for both outcomes, by its probability.
    """
    profiles = np.zeros(len(visits), np.int64)
    for draw in range(len(uniforms)):
        for sweep in range(uniforms.shape[1]):
            draw_persons(persons, success[draw], rates[draw], uniforms[draw, sweep])
            for person in range(len(visits)):
                for attribute in range(rates.shape[1]):
                    bit, probability = 1 << attribute, persons.probabilities[person, attribute]
                    without = profiles[person] & ~bit
                    if sweep:  # the first settles into the new parameters
                        visits[person, columns[without]] += 1 - probability
                        visits[person, columns[without | bit]] += probability
                    profiles[person] = without | bit * np.int64(persons.mastered[person, attribute])
