"""Random Q-matrices, and an expert's mistakes in them."""

import numpy as np
from scipy.special import expit, logit, softmax

from qml.arrays import Floats, Integers
from qml.errors import InputError
from qml.profiles import all_profiles

ERROR_RULES = ("split", "anywhere", "uniform")

_ATTEMPTS = 200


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
) -> Integers:
    """Identity matrices, then random rows, with no empty row or column.

    Parameters
    ----------
    identities : int
        How many identity matrices come first. Random rows may add more by chance.
    density : float
        The chance of a 1 in the other rows; at 0.5 all q-vectors are equally likely.
    most_attributes : int
        No row has more ones than this.
    popularity : float
        The spread between attributes of the log-odds of a 1.
    repetition : float
        The chance that a row copies an earlier one, as items of one kind do.
    affinity : float
        The spread between pairs of attributes of the log odds ratio of being needed together.
    facets : int
        This many groups of attributes each sort the items, as topics do: nearly every row has
        exactly one attribute from each group.
    """
    vectors = all_profiles(n_attributes)[1:]
    vectors = vectors[vectors.sum(axis=1) <= most_attributes]
    rates = expit(logit(min(density, 0.999)) + popularity * generator.normal(size=n_attributes))
    chances = np.where(vectors, rates, 1 - rates).prod(axis=1)
    if affinity or facets:
        chances *= _row_weights(vectors, affinity, facets, generator)
    q = vectors[generator.choice(len(vectors), n_items, p=chances / chances.sum())]
    for item in range(1, n_items if repetition else 0):
        if generator.random() < repetition:
            q[item] = q[generator.integers(item)]
    q[: identities * n_attributes] = np.tile(np.eye(n_attributes, dtype=np.int8), (identities, 1))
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


def misspecify(
    q: Integers, wrong: float, generator: np.random.Generator, rule: str = "split"
) -> Integers:
    """Flip the share `wrong` of the entries (rounded down), leaving no row or column empty.

    Under the rule ``"split"``, the number of ones that are lost is itself uniform, up to four
    fifths of them. Under ``"anywhere"``, ones are lost as often as zeros, and the rows that can
    spare one bear the losses. Under ``"uniform"``, entries are picked at random, and one that
    cannot be spared is passed over.
    """
    q = np.asarray(q)
    n_flips, n_ones = int(q.size * wrong + 1e-9), int(q.sum())
    for _ in range(_ATTEMPTS):
        expert, n_left, open_entries = q.copy(), n_flips, q >= 0
        if rule != "uniform":
            n_left, open_entries = _count_lost(n_flips, n_ones, q.size, rule, generator), q == 1
            added = generator.choice(np.flatnonzero(q == 0), n_flips - n_left, replace=False)
            expert.flat[added] = 1
        for row, column in generator.permutation(np.argwhere(open_entries)):
            if n_left and (
                not q[row, column] or min(expert[row].sum(), expert[:, column].sum()) > 1
            ):
                expert[row, column], n_left = 1 - q[row, column], n_left - 1
        if not n_left:
            return expert
    raise InputError(
        f"{n_flips} entries of this Q-matrix cannot be flipped without emptying a row."
    )


def _count_lost(
    n_flips: int, n_ones: int, n_entries: int, rule: str, generator: np.random.Generator
) -> int:
    if rule == "split":
        n_lost = min(round(generator.uniform(0, n_flips)), round(0.8 * n_ones))
    else:
        n_lost = generator.hypergeometric(n_ones, n_entries - n_ones, n_flips)
    return max(n_lost, n_flips - (n_entries - n_ones))
