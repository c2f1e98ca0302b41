"""Which of a revision's changes are clear enough to be made without asking the expert."""

from typing import Any, NamedTuple

import numpy as np

from qml.arrays import Booleans, Integers
from qml.revision.entries import DOUBT, error_probabilities
from qml.revision.folds import N_FOLDS, Folds, Gain
from qml.revision.permutation import SIGNAL_LEVEL
from qml.revision.prepared import PreparedTest
from qml.revision.task import Revision

NOT_JUDGED = Gain(np.nan, np.nan)

_CLEAR_GAIN = 1.645  # standard errors, for a one-sided test at 5%


class Confirmation(NamedTuple):
    """An item's changes are made or held back together."""

    held_back: np.ndarray
    """For each item, "" or why: "no signal", "doubtful", "last item", "unstable" or "no gain"."""
    gain: Gain
    """Of the sure changes that the search makes in each fold."""


def confirm_changes(
    test: PreparedTest, revision: Revision, method: Any, model: Any, waiting: Booleans
) -> Confirmation:
    """A change must be sure, be found again in most folds, and help the persons who are held out.

    The gain is that under a `model` like the given one. Items that are `waiting` take no part.
    """
    expert = test.q.entries
    is_changed = revision.q != expert
    reasons = _objections(expert, revision)

    def is_open() -> Booleans:
        return is_changed.any(axis=1) & ~waiting & (reasons == "")

    if test.signal.p_values[0] > SIGNAL_LEVEL:
        reasons[:] = "no signal"
    if not is_open().any():
        return Confirmation(reasons, NOT_JUDGED)
    folds, repeats = Folds(test), []
    for repeat in folds.search(method):
        repeats.append(repeat)
        misses = is_changed * np.sum([one.q != revision.q for one in repeats], axis=0)
        reasons[is_open() & (misses > N_FOLDS / 2).any(axis=1)] = "unstable"
        if not is_open().any():
            return Confirmation(reasons, NOT_JUDGED)
    kept = [waiting | (_objections(expert, repeat) != "") for repeat in repeats]
    matrices = np.where(np.array(kept)[..., None], expert, [repeat.q for repeat in repeats])
    gain = folds.gain(model, list(matrices))
    # Dropping an attribute that an item does not need can gain only the little noise that it cost.
    least = np.where((revision.q > expert).any(axis=1), _CLEAR_GAIN * gain.error, 0)
    reasons[is_open() & ~(gain.total > least)] = "no gain"
    return Confirmation(reasons, gain)


def _objections(expert: Integers, revision: Revision) -> np.ndarray:
    """What speaks against each item's change before any fold is tried, or ""."""
    is_unsure = (revision.q != expert) & (error_probabilities(expert, revision) < 1 - DOUBT)
    # An attribute must keep one of the expert's items, or no verdict on it could be given.
    is_bare = ~(expert & revision.q).any(axis=0)
    grounds = [is_unsure.any(axis=1), expert[:, is_bare].any(axis=1)]
    return np.select(grounds, ["doubtful", "last item"], "").astype(object)
