"""What the searches read of a test: right or wrong, and only so much that their work is bounded."""

from dataclasses import replace

import numpy as np

from qml.arrays import MISSING, Integers
from qml.data.limits import check_limit
from qml.data.response_data import ResponseData
from qml.revision.cuts import cut_scores
from qml.revision.sample import Subsample, sample_answers

MAX_ITEMS = 500
_MOST_CELLS = 1_000_000


def check_length(n_items: int, what: str) -> None:
    """Refuse a test whose matrix of correlations would take minutes to factor."""
    check_limit(n_items, MAX_ITEMS, f"items in {what}", "Split the test by content area.")


def as_right_or_wrong(data: ResponseData) -> ResponseData:
    """Each item with partial credit is split where it divides the persons most evenly.

    Reaching that score needs the same attributes as the item does, under any model.
    """
    scores = np.asarray(data.scores)
    passed = cut_scores(scores)[0] if scores.max() > 1 else scores
    return replace(data, scores=passed, levels=None, cleaner=None)


def draw_sample(scores: Integers, most_answers: int, generator: np.random.Generator) -> Subsample:
    """Persons for at most so many answers to an item, and a million cells in all."""
    n_persons = min(most_answers / (scores != MISSING).mean(), _MOST_CELLS / scores.shape[1])
    return sample_answers(scores[generator.permutation(len(scores))[: int(n_persons)]], generator)
