"""Random Q-matrices."""

import numpy as np
from scipy.special import expit, logit, softmax

from qml.arrays import Floats, Integers
from qml.profiles import all_profiles


def random_q_matrix(
    n_items: int,
    n_attributes: int,
    generator: np.random.Generator,
    *,
    identities: int = 1,
    density: float = 0.5,
    most_attributes: int = 6,
    popularity: float = 0.0,
    repetition: float = 0.0,
    affinity: float = 0.0,
    facets: int = 0,
    balance: float = 0.0,
) -> Integers:
    """Identity matrices, then random rows, with no empty row or column.

    Parameters
    ----------
    identities : int
        How many identity matrices come first. Random rows may add more by chance.
    density : float
        The probability of a 1 in the other rows; at 0.5 all q-vectors are equally likely.
    most_attributes : int
        No row has more ones than this.
    popularity : float
        The spread between attributes of the log-odds of a 1.
    repetition : float
        The probability that a row copies an earlier one, as items of one kind do.
    affinity : float
        The spread between pairs of attributes of the log odds ratio of being needed together.
    facets : int
        This many groups of attributes each sort the items, as topics do: nearly every row has
        exactly one attribute from each group.
    balance : float
        At least this share of the items need one attribute each, dealt out in turn, as a
        blueprint with equally long subtests has it.
    """
    vectors = all_profiles(n_attributes)[1:]
    vectors = vectors[vectors.sum(axis=1) <= most_attributes]
    rates = expit(logit(min(density, 0.999)) + popularity * generator.normal(size=n_attributes))
    probabilities = np.where(vectors, rates, 1 - rates).prod(axis=1)
    if affinity or facets:
        probabilities *= _row_weights(vectors, affinity, facets, generator)
    q = vectors[generator.choice(len(vectors), n_items, p=probabilities / probabilities.sum())]
    for item in range(1, n_items if repetition else 0):
        if generator.random() < repetition:
            q[item] = q[generator.integers(item)]
    dealt = np.arange(max(identities * n_attributes, round(balance * n_items)))
    q[dealt] = dealt[:, None] % n_attributes == np.arange(n_attributes)
    while len(unused := np.flatnonzero(~q.any(axis=0))):
        q[generator.integers(n_items)] = np.arange(n_attributes) == unused[0]
    return q


def _row_weights(
    vectors: Integers, affinity: float, facets: int, generator: np.random.Generator
) -> Floats:
    """How much likelier each q-vector is than if attributes were needed independently."""
    n_attributes = vectors.shape[1]
    ties = np.triu(generator.normal(0, affinity, (n_attributes, n_attributes)), 1)
    logs = (vectors @ ties * vectors).sum(axis=1)
    n_groups = max(1, facets + int(generator.integers(2)))  # perhaps one more, which sorts nothing
    for group in np.array_split(generator.permutation(n_attributes), n_groups)[:facets]:
        if len(group) > 1:
            logs -= generator.uniform(2, 8) * np.abs(vectors[:, group].sum(axis=1) - 1)
    return softmax(logs)
