"""How far groups that took different items can be compared.

A fit takes an item to be easy if those who answered it did well. If they were mostly of one group,
that group's lead passes into the item, and is lost from its rate. The loss is at most the mean rate
of those who shared the group's items, less the mean rate of all who answered on the attribute. It
is zero if items were given without regard to the groups. Its size is unknown, so it widens the
intervals.
"""

import numpy as np
from scipy import sparse

from qml.arrays import Floats

# The standard deviation that is assumed of the groups' rates. Two groups that are one standard
# deviation of ability apart have about this much.
_SPREAD = 0.2
_NEGLIGIBLE = 1e-3


def linking_terms(answers: Floats) -> sparse.csc_array:
    """Terms (term, group) whose cross-product is the covariance of the groups' losses.

    `answers` counts each group's answers to each item of one attribute.
    """
    own_items = answers / answers.sum(axis=1, keepdims=True).clip(1e-12)
    sharing = own_items @ (answers / answers.sum(axis=0).clip(1e-12)).T
    terms = _SPREAD * (sharing - answers.sum(axis=1) / max(answers.sum(), 1e-12)).T
    return sparse.csc_array(np.where(abs(terms) > _NEGLIGIBLE, terms, 0))
