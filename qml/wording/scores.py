"""How well a text suits each candidate row, judged without the item's own tags.

Each space gives four scores: the likeness to the names of the row's attributes, ridge regressions
for its attributes and for the row as a whole, and a vote in which similar items count more.
Descriptions give a fifth. The constants are from the study wording.planted.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from qml.arrays import Floats, Integers
from qml.wording.likeness import Likeness, Wording

# A root and a logarithm keep one very similar item from deciding all. These keep them finite.
_ROOT_OFFSET, _VOTE_OFFSET = 0.02, 0.1
_LEAST_SPREAD = 1e-6


def score_rows(
    wording: Wording, rows: Integers, written: Integers, new: Sequence[Likeness] | None = None
) -> Floats:
    """The scores (score × text × candidate) of the Q-matrix's own rows, or of `new` texts.

    `rows` are the candidates, and `written` is the index among them of each row of the Q-matrix.
    """
    owners, has_text = wording.owners, wording.has_text
    steps = np.bincount(owners)
    shares = sparse.csr_array((1 / steps[owners], (owners, written)), (len(steps), len(rows)))
    scores = []
    for index, space in enumerate(wording.spaces):
        likeness = space.known
        if new is not None:
            likeness = Likeness(*map(np.vstack, zip(likeness, new[index], strict=True)))
        for score in _scores(likeness, shares, rows, np.flatnonzero(has_text)):
            own = (score[: len(steps)] * has_text[:, None])[owners]
            scores.append((own if new is None else score[len(steps) :]).astype(np.float32))
    return np.array(scores)


def _scores(
    likeness: Likeness, shares: sparse.csr_array, rows: Integers, with_text: Integers
) -> Iterator[Floats]:
    """`shares` says which row each known item has (item × candidate)."""

    def scaled(score: Floats) -> Floats:
        return score / max(score[with_text].std(), _LEAST_SPREAD)

    tags, frequencies = shares @ rows, shares.mean(axis=0)
    rates, by_item = tags.mean(axis=0), likeness.regression[:, : len(tags)]
    labels = np.hsplit(likeness.names, likeness.names.shape[1] // len(rates))
    for cosines in labels:  # with the names, and then with any descriptions
        yield scaled(cosines - cosines[with_text].mean(axis=0)) @ rows.T

    targets = np.vstack([tags, *[np.eye(len(rates))] * len(labels)]) - rates
    yield scaled(_root_gain(likeness.regression @ targets, rates)) @ rows.T

    gains = by_item @ shares - by_item.sum(axis=1, keepdims=True) * frequencies
    yield scaled(_root_gain(gains, frequencies))

    cosines = likeness.items.clip(0)
    votes = cosines @ shares / cosines.sum(axis=1, keepdims=True).clip(_LEAST_SPREAD)
    yield scaled(np.log(votes / (frequencies + 1e-3) + _VOTE_OFFSET))


def _root_gain(gains: Floats, rates: Floats) -> Floats:
    """How far a prediction lies above the base rate, on the scale of square roots."""
    return np.sqrt((rates + gains).clip(0) + _ROOT_OFFSET) - np.sqrt(rates + _ROOT_OFFSET)
