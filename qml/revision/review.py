"""The review sheet: every entry that anything speaks against, for an expert to decide on."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers
from qml.data.codes import several
from qml.errors import LimitError
from qml.parallel import progress, side_by_side, working
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES
from qml.revision.entries import (
    DISPUTED,
    DOUBT,
    Entry,
    entry_table,
    error_probabilities,
    row_with_flip,
    suspect_entries,
    verdicts,
)
from qml.revision.methods import as_method
from qml.revision.prepared import PreparedTest
from qml.revision.refits import Refits, total_gain
from qml.revision.task import Revision

BASELINES = ("gdi", "wald-xpd", "hull", "mlr-b")
QUICK_BASELINES = ("gdi", "wald-ic", "hull-once", "mlr-b")
"""For many attributes, where each fit takes seconds: these share one."""

REASONS = ("probably wrong", "doubtful", "fits better otherwise", "asked for")
"""Why an entry is listed. The first two speak of the expert's error, the third only of fit."""

_MOST_HOPEFULS = 25
_CLEAR_GAIN = 2  # standard errors


@working("Review sheet")
def review_sheet(
    test: PreparedTest,
    revision: Revision,
    refits: Refits,
    baselines: Sequence[Any] | None,
    asked: Booleans,
) -> pd.DataFrame:
    """`entry_table` with the evidence that takes further fits, the most worthwhile first."""
    expert, flips = test.q.entries, _flips_by_baseline(test, baselines)
    votes = sum(flips.values(), np.zeros(expert.shape)) / max(1, len(flips))
    changed, doubtful = revision.q != expert, error_probabilities(expert, revision) >= DOUBT
    if revision.log_bayes_factors is not None:
        doubtful |= verdicts(revision.log_bayes_factors) == DISPUTED
    others = doubtful | (votes > 0.5) | asked | _hopefuls(test, revision, refits)
    entries = list(
        dict.fromkeys([*suspect_entries(expert, revision), *map(tuple, np.argwhere(others))])
    )
    listed = tuple(np.array(entries, int).reshape(-1, 2).T)

    bic, gain, error = _refit(test, refits, revision, entries)
    disputes = np.array([bic < 0, gain > _CLEAR_GAIN * error, votes[listed] > 0.5])
    grounds = [changed[listed], doubtful[listed], disputes.any(axis=0), asked[listed]]
    sheet = entry_table(test, revision, entries).assign(
        reason=np.select(grounds, REASONS, ""),
        baselines_agreeing=[", ".join(name for name in flips if flips[name][at]) for at in entries],
        bic_change=bic,
        held_out_gain=gain,
        held_out_gain_error=error,
    )
    fit = (disputes[0] / 2 + disputes[1] / 2 + votes[listed]) / 2
    worth = error_probabilities(expert, revision)[listed] + fit / 2 + 2 * changed[listed]
    sheet = sheet.iloc[_in_order(worth, sheet["advice"], bic)].query("reason != ''")
    sheet.attrs["baselines"] = list(flips)
    return sheet.reset_index(drop=True)


def sheet_without_refits(test: PreparedTest, revision: Revision, asked: Booleans) -> pd.DataFrame:
    """The same columns for an item bank, with those blank that would take its profiles."""
    suspects = suspect_entries(test.q.entries, revision)
    entries = list(dict.fromkeys([*suspects, *map(tuple, np.argwhere(asked))]))
    sheet = entry_table(test, revision, entries)
    grounds = [sheet["expert"] != sheet["revised"], sheet.index < len(suspects)]
    blank = dict.fromkeys(["bic_change", "held_out_gain", "held_out_gain_error"], np.nan)
    reasons = np.select(grounds, REASONS[:2], REASONS[-1])
    sheet = sheet.assign(reason=reasons, baselines_agreeing="", **blank)
    sheet.attrs["baselines"] = []
    return sheet


def _in_order(worth: Floats, advice: pd.Series, bic: Floats) -> Integers:
    """The entries of one piece of advice, such as the two of a swap, stay together."""
    by_advice = pd.Series(worth).groupby(advice)
    return np.lexsort((bic, by_advice.ngroup(), -by_advice.transform("max")))


def _hopefuls(test: PreparedTest, revision: Revision, refits: Refits) -> Booleans:
    """The entries whose flip may improve the fit, and so is worth a refit."""
    sole = revision.q == revision.q.sum(axis=1, keepdims=True)
    settled = test.locked | sole | (revision.q != test.q.entries)
    hopes = np.where(settled, 0, refits.hoped_bic_changes()).clip(max=0)
    return (hopes < 0) & (hopes <= np.sort(hopes, axis=None)[:_MOST_HOPEFULS][-1])


def _refit(test: PreparedTest, refits: Refits, revision: Revision, entries: list[Entry]) -> Floats:
    """Each flip's change in BIC, held-out gain and its error, all else being as revised."""
    expert, pairs = test.q.entries, []
    for item, attribute in entries:
        kept = revision.q[item].copy()
        kept[attribute] = expert[item, attribute]
        if (kept != revision.q[item]).any() and _is_swap(expert[item], revision.q[item]):
            kept = expert[item]
        flipped = row_with_flip(expert, revision, (item, attribute))
        pairs.append([refits.trial(item, row) for row in (kept, flipped)])
    trials = list(dict.fromkeys(chain.from_iterable(pairs)))
    judged = side_by_side(refits.judge, trials, test.task.n_jobs, "Refitting")
    fits, found = dict(zip(trials, judged, strict=True)), []
    for (bic, held_out), (new_bic, new_held_out) in (map(fits.__getitem__, at) for at in pairs):
        found.append((new_bic - bic, *total_gain(new_held_out - held_out)))
    return np.reshape(found, (-1, 3)).T


def _is_swap(before: Integers, after: Integers) -> bool:
    return bool((after > before).any() and (after < before).any())


def _flips_by_baseline(test: PreparedTest, baselines: Sequence[Any] | None) -> dict[str, Booleans]:
    usual = BASELINES if len(test.q.attributes) <= MAX_EXHAUSTIVE_ATTRIBUTES else QUICK_BASELINES
    chosen = usual if baselines is None else baselines
    listed = several(chosen)
    methods = {str(method): as_method(method) for method in listed}
    flips = {}
    for name, method in progress(methods.items(), "Baselines", len(methods)):
        try:
            flips[name] = test.revise(method).q != test.q.entries
        except LimitError:  # a test too large for one of the usual ones still has the others
            if baselines is not None:
                raise
    return flips
