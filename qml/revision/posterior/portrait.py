"""What the answers say about the items before any Q-matrix is consulted."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from qml.arrays import Floats, Integers
from qml.engine.patterns import GAP, RIGHT, WRONG
from qml.revision.posterior.ability import OneAbility, fit_one_ability
from qml.revision.posterior.correlations import Correlations, beyond_ability, item_correlations


class Portrait(NamedTuple):
    answers: Floats
    ease: Floats
    """The probit of each item's share of right answers."""
    pair_counts: Floats
    """How many persons answered both items."""
    one_ability: OneAbility
    plain: Correlations
    straight: Correlations
    """Without what the curvature of one ability causes."""
    residuals: Floats
    """The straight correlations that a general factor leaves."""


def portray(codes: Integers, n_attributes: int) -> Portrait:
    """From the binary codes of the answers."""
    answers = np.concatenate([codes == WRONG, codes == RIGHT], axis=1).astype(np.float32)
    ease = ndtri(((codes == RIGHT).sum(axis=0) + 0.5) / ((codes != GAP).sum(axis=0) + 1))
    answered = np.add(*np.hsplit(answers, 2))
    one_ability = fit_one_ability(answers)
    plain = item_correlations(answers, n_attributes)
    straight = item_correlations(answers, n_attributes, one_ability.curvature)
    residuals = beyond_ability(straight.values)
    return Portrait(answers, ease, answered.T @ answered, one_ability, plain, straight, residuals)
