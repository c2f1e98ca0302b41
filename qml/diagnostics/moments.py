"""The moments that M2 compares, and their covariance when some answers are missing.

A *moment* is the mean product of two items' scores, over the persons who answered both. A single
item is paired with a last, constant item that everyone gets right, so that one formula serves both
kinds. Within a class, two moments covary only through an item that they share.
"""

from typing import NamedTuple

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.data.names import listing
from qml.diagnostics.pairs import PairSums
from qml.diagnostics.sample import Sample, Undefined
from qml.engine.patterns import Patterns

MAX_MOMENTS = 7_260  # 120 items that all meet; their covariance takes 420 MB
MAX_CELLS = 2**26
MAX_PRODUCTS = 10**12

# An item's persons are no random sample if their scores are this many standard errors, and standard
# deviations, from those of the persons behind a typical answer.
_CLEAR_SHIFT, _LARGE_SHIFT = 5.0, 0.1

_BLOCK_ROWS = 1024
_INSTEAD = "Use SRMSR and pair_fit."


class Moments:
    """The moments that somebody shows.

    Attributes
    ----------
    first, second : int arrays of shape (n_moments,)
        The two items. A single item's `second` is `n_items`.
    counts, observed : arrays of shape (n_moments,)
        The persons who answered both items, and their mean product.
    means : array of shape (n_items + 1, n_classes)
    by_class : array of shape (n_moments, n_classes)
        What the model expects in each class.
    """

    def __init__(self, sample: Sample, sums: PairSums) -> None:
        counts = np.column_stack([sums.counts, np.diag(sums.counts)])
        products = np.column_stack([sums.products, np.diag(sums.sums)])
        self.first, self.second = np.nonzero(np.triu(counts, 1))
        self.counts = counts[self.first, self.second]
        self.observed = products[self.first, self.second] / self.counts
        _require("items and item pairs", len(self), MAX_MOMENTS, _INSTEAD)
        width = max(len(sample.model.proportions), sample.model.n_parameters)
        _require(
            "profiles or parameters for this many items", width, MAX_CELLS // len(self), _INSTEAD
        )
        self.means = np.pad(sample.model.means, ((0, 1), (0, 0)), constant_values=1)
        self.by_class = self.means[self.first] * self.means[self.second]

    def __len__(self) -> int:
        return len(self.counts)

    def of_item(self, item: int) -> tuple[Integers, Integers]:
        """The moments that hold this item, and the other item of each."""
        indices = np.flatnonzero((self.first == item) | (self.second == item))
        return indices, self.first[indices] + self.second[indices] - item

    def shown_by(self, answered: Integers) -> Integers:
        """Who shows each moment (moment, person), given who answered each item (person, item)."""
        by_item = np.vstack([answered.T, np.ones(len(answered), answered.dtype)])
        return by_item[self.first] & by_item[self.second]


class Sampling(NamedTuple):
    """Who is behind each observed moment, and how much it therefore varies."""

    shares: Floats
    """The classes of the persons who show it, of shape (n_moments, n_classes)."""
    covariance: Floats
    """Of observed less expected moments, of shape (n_moments, n_moments)."""


def under_random_missingness(moments: Moments, sample: Sample) -> Sampling:
    """Those who show a moment are a random sample, so only their number matters."""
    if (selective := _selective_items(sample)).any():
        raise Undefined(
            f"Those who answered item {listing(sample.model.q.items[selective])} are clearly "
            "stronger or weaker than the rest, as in an adaptive test or with booklets by grade. "
            "M2 would take that for misfit, and SRMSR and pair_fit overstate it. Use MADQ3, BIC, "
            "or only the items that were given regardless of ability."
        )
    overlap = _overlap(moments, sample)
    proportions, variances = sample.model.proportions, sample.model.variances
    between = moments.by_class - moments.by_class @ proportions[:, None]
    between *= np.sqrt(proportions)
    covariance = between @ between.T
    for item, weights in enumerate(variances * proportions):
        indices, partners = moments.of_item(item)
        means = moments.means[partners]
        covariance[np.ix_(indices, indices)] += (means * weights) @ means.T
    both = np.pad((variances * proportions) @ variances.T, (0, 1))
    covariance[np.diag_indices(len(moments))] += both[moments.first, moments.second]
    covariance *= overlap
    return Sampling(np.broadcast_to(proportions, between.shape), covariance)


def under_informative_skips(moments: Moments, sample: Sample) -> Sampling:
    """Classes skip different items, so each moment is held against its own persons' posteriors.

    That takes the variation between classes out of the residuals. The covariance is the one within
    classes, which errs on the large side as far as a person's class is in doubt.
    """
    persons, n_items = _persons_by_class(moments, sample), len(sample.model.means)
    # The moment of any two items. One item twice is that item; the last is for pairs never seen.
    joint = np.full((n_items + 1, n_items + 1), len(moments))
    numbers = np.arange(len(moments))
    joint[moments.first, moments.second] = joint[moments.second, moments.first] = numbers
    np.fill_diagonal(joint, joint[-1].copy())
    variances = np.pad(sample.model.variances, ((0, 1), (0, 0)))
    own = persons[numbers, moments.first]
    covariance = np.diag((own * variances[moments.first] * variances[moments.second]).sum(axis=1))
    for item in range(n_items):
        indices, partners = moments.of_item(item)
        joint[-1, -1] = joint[item, -1]
        trios, means = persons[joint[np.ix_(partners, partners)], item], moments.means[partners]
        covariance[np.ix_(indices, indices)] += np.einsum(
            "abc,ac,bc->ab", trios, means * variances[item], means
        )
    covariance /= moments.counts
    covariance /= moments.counts[:, None]
    return Sampling(own / moments.counts[:, None], covariance)


def _selective_items(sample: Sample) -> Booleans:
    """Which items were answered by stronger or weaker persons than the other items were.

    A shift that all items share, as when the weak skip more throughout, hardly moves M2.
    """
    seen, weights = sample.scores.T != MISSING, sample.weights
    selective = np.zeros(len(seen), bool)
    if seen.all():
        return selective
    counts, standing = np.einsum("ji,i->j", seen, weights), np.zeros(len(weights))
    for scores, answered, count in zip(sample.scores.T, seen, counts, strict=True):
        standing += (scores - weights @ (scores * answered) / (count or 1)) * answered
    spread = np.sqrt(weights @ standing**2 / sample.data.size)
    parts = seen.sum(axis=0) / counts.sum()
    for item, (answered, count) in enumerate(zip(seen, counts, strict=True)):
        terms = (answered - count * parts) * standing
        least = max(_CLEAR_SHIFT * np.sqrt(weights @ terms**2), _LARGE_SHIFT * count * spread)
        selective[item] = abs(weights @ terms) > least
    return selective


def _overlap(moments: Moments, sample: Sample) -> Floats | float:
    """What turns one person's covariance into that of the observed moments: n_ab / (n_a n_b)."""
    answered = sample.scores != MISSING
    if answered.all(axis=1)[sample.weights > 0].all():
        return sample.data.squared_weights.sum() / sample.data.size / sample.data.size
    patterns = Patterns(answered, sample.data.squared_weights)
    most = MAX_PRODUCTS // len(moments) ** 2
    what = "patterns of missing responses for this many items"
    _require(what, len(patterns.codes), most, "Pass a sample.")
    shared = np.zeros((len(moments), len(moments)))
    block = max(_BLOCK_ROWS, len(moments))
    for first in range(0, len(patterns.codes), block):
        rows = slice(first, first + block)
        rooted = moments.shown_by(patterns.codes[rows]) * np.sqrt(patterns.weights[rows])
        shared += rooted @ rooted.T
    shared /= moments.counts
    shared /= moments.counts[:, None]
    return shared


def _persons_by_class(moments: Moments, sample: Sample) -> Floats:
    """Expected persons by moment shown, item answered and class, with a last moment of nobody."""
    n_items, n_classes = sample.model.means.shape
    most = MAX_CELLS // (len(moments) * n_items)
    _require("profiles for this many items with informative skips", n_classes, most, _INSTEAD)
    persons = np.zeros((len(moments) + 1, n_items * n_classes))
    most = MAX_PRODUCTS // persons.size
    _require(
        "persons for this test with informative skips", len(sample.scores), most, "Pass a sample."
    )
    for block in sample.posteriors():
        rows, posterior = block.rows, block.by_class
        answered, weighted = sample.scores[rows] != MISSING, posterior * sample.weights[rows, None]
        for first in range(0, len(answered), _BLOCK_ROWS):
            part = slice(first, first + _BLOCK_ROWS)
            by_item = answered[part, :, None] * weighted[part, None]
            persons[:-1] += moments.shown_by(answered[part]) @ by_item.reshape(len(by_item), -1)
    return persons.reshape(-1, n_items, n_classes)


def _require(what: str, count: int, limit: int, remedy: str) -> None:
    if count > limit:
        raise Undefined(f"Too many {what}: M2 takes {limit:,}, and here are {count:,}. {remedy}")
