"""The expert as evidence: a prior over q-vectors that learns how often the expert errs."""

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.compiled import compiled

_ERROR_PRIOR = (0.7, 5.0)
_CERTAIN = 1e7


@compiled
def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@compiled
def draw_expert_prior(
    vectors: Integers,
    expert: Integers,
    locked: Booleans,
    meaning: Integers,
    log_odds: Floats,
    size_prior: Floats,
    firmness: float = 0.0,
    rate: float = 0.08,
    decay: float = 0.5,
) -> None:
    """Given the current `vectors`, draw the last three arguments anew.

    Attributes can trade places without changing the likelihood, so `meaning` says which of the
    expert's columns each bit stands for. `log_odds` (item, bit) is the expert's evidence for a 1,
    and `size_prior` the log-chance of any one q-vector of each size.
    """
    n_items, n_attributes = expert.shape
    cases = np.zeros((2, 2))  # by true entry, then by whether the expert has it wrong
    sizes = np.zeros(n_attributes + 1)
    for item in range(n_items):
        sizes[count_bits(vectors[item])] += 1
        for bit in range(n_attributes):
            entry = vectors[item] >> bit & 1
            if not locked[item, meaning[bit]]:
                cases[entry, entry ^ expert[item, meaning[bit]]] += 1
    for entry in range(2):
        cases[entry, 0] += firmness * n_items * n_attributes * (1 - rate)
        cases[entry, 1] += firmness * n_items * n_attributes * rate
    added = np.random.beta(_ERROR_PRIOR[0] + cases[0, 1], _ERROR_PRIOR[1] + cases[0, 0]) + 1e-6
    omitted = np.random.beta(_ERROR_PRIOR[0] + cases[1, 1], _ERROR_PRIOR[1] + cases[1, 0]) + 1e-6
    against, in_favour = np.log(omitted / (1 - added)), np.log((1 - omitted) / added)

    said = np.empty((n_items, n_attributes))
    for item in range(n_items):
        for column in range(n_attributes):
            said[item, column] = in_favour if expert[item, column] else against
            if locked[item, column]:
                said[item, column] = _CERTAIN if expert[item, column] else -_CERTAIN
    for first in range(n_attributes):
        for second in range(first):
            gain = 0.0
            for item in range(n_items):
                difference = (vectors[item] >> first & 1) - (vectors[item] >> second & 1)
                gain += difference * (said[item, meaning[second]] - said[item, meaning[first]])
            if np.random.random() * (1 + np.exp(-gain)) < 1:
                meaning[first], meaning[second] = meaning[second], meaning[first]
    for item in range(n_items):
        for bit in range(n_attributes):
            log_odds[item, bit] = said[item, meaning[bit]]

    size_prior[0], n_vectors = -np.inf, 1.0
    for size in range(1, n_attributes + 1):
        n_vectors *= (n_attributes - size + 1) / size
        weight = np.random.gamma(
            min(1.5, 15 * 0.35**size)
            + sizes[size]
            + firmness * n_items * decay ** (size - 1) * (1 - decay),
            1.0,
        )
        size_prior[size] = np.log((weight + 1e-12) / n_vectors)


@compiled
def log_prior(vector: int, log_odds: Floats, size_prior: Floats) -> float:
    """The log-prior of one item's q-vector, up to a constant."""
    total = size_prior[count_bits(vector)]
    for bit in range(len(log_odds)):
        total += min(0.0, log_odds[bit] if vector >> bit & 1 else -log_odds[bit])
    return total
