"""The review sheet: the entries that the evidence speaks against, for an expert to decide on."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from qml.arrays import Booleans, Floats, Integers
from qml.data.codes import several
from qml.errors import LimitError
from qml.parallel import progress, side_by_side, working
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES
from qml.revision.entries import (
    DISPUTED,
    DOUBT,
    Entry,
    advised_rows,
    as_entries,
    entry_table,
    error_probabilities,
    suspect_entries,
    verdicts,
)
from qml.revision.folds import Gain
from qml.revision.methods import as_method
from qml.revision.prepared import PreparedTest
from qml.revision.refits import ItemRefits, Refits, is_large
from qml.revision.task import Revision

BASELINES = ("gdi", "wald-xpd", "hull", "mlr-b")
QUICK_BASELINES = ("gdi", "hull-once")
"""For a large test, or many attributes: these need only the PVAF of one fit."""

REASONS = ("probably wrong", "doubtful", "fits better otherwise", "asked for")
"""Why an entry is listed. The first two speak of the expert's error, the third only of fit."""

_MOST_HOPEFULS = 25
_LEVEL = 0.05


@working("Review sheet")
def review_sheet(
    test: PreparedTest, revision: Revision, baselines: Sequence[Any] | None, asked: Booleans
) -> pd.DataFrame:
    """`entry_table` with the evidence that takes further fits, the most worthwhile first."""
    expert, errors = test.q.entries, error_probabilities(test.q.entries, revision)
    refits = (ItemRefits if is_large(test) else Refits)(test, revision.q)
    changed, doubtful = revision.q != expert, errors >= DOUBT
    if revision.log_bayes_factors is not None:
        doubtful |= verdicts(revision.log_bayes_factors) == DISPUTED
    others = as_entries(doubtful | asked | _hopefuls(test, revision, refits))
    advised = advised_rows(expert, revision, [*suspect_entries(expert, revision), *others])
    listed = tuple(np.array(list(advised), int).reshape(-1, 2).T)

    bic, gain, error = _refit(test, refits, revision, advised)
    adds = np.array([(row > expert[item]).any() for (item, _), row in advised.items()], bool)
    fits_better = _is_clear(bic, gain, error, adds, n_tried=int((~test.locked).sum()))
    sheet = entry_table(test, revision, advised)
    grounds = [changed[listed], doubtful[listed], fits_better, asked[listed]]
    reasons = _reasons(grounds, sheet["advice"])
    # The baselines only comment on what is listed, so an empty sheet needs none of the usual ones.
    is_needless = baselines is None and (reasons == "").all()
    flips = {} if is_needless else _flips_by_baseline(test, baselines)
    votes = sum(flips.values(), np.zeros(expert.shape)) / max(1, len(flips))
    sheet = sheet.assign(
        reason=reasons,
        baselines_agreeing=[", ".join(name for name in flips if flips[name][at]) for at in advised],
        bic_change=bic,
        held_out_gain=gain,
        held_out_gain_error=error,
    )
    worth = (2 * changed + errors + votes / 4)[listed] + fits_better / 4
    sheet = sheet.iloc[_in_order(worth, sheet["advice"], bic)].query("reason != ''")
    sheet.attrs["baselines"] = list(flips)
    return sheet.reset_index(drop=True)


def sheet_without_refits(test: PreparedTest, revision: Revision, asked: Booleans) -> pd.DataFrame:
    """The same columns for an item bank, with those blank that would take its profiles."""
    entries = [*suspect_entries(test.q.entries, revision), *as_entries(asked)]
    sheet = entry_table(test, revision, advised_rows(test.q.entries, revision, entries))
    grounds = [sheet["expert"] != sheet["revised"], sheet["probability"] >= DOUBT, False, True]
    blank = dict.fromkeys(["bic_change", "held_out_gain", "held_out_gain_error"], np.nan)
    sheet = sheet.assign(reason=_reasons(grounds, sheet["advice"]), baselines_agreeing="", **blank)
    sheet.attrs["baselines"] = []
    return sheet


def _is_clear(bic: Floats, gain: Floats, error: Floats, adds: Booleans, n_tried: int) -> Booleans:
    """Whether each flip still fits better once the number of entries tried is allowed for.

    BIC must fall by 2 log(n), as in the extended BIC of Chen & Chen (2008), or the held-out gain
    must pass Bonferroni's test. BIC does not count for a mere removal: it also favours dropping an
    attribute that the item needs, but only weakly.
    """
    n_tried = max(n_tried, 1)
    return (adds & (bic < -2 * np.log(n_tried))) | (gain > ndtri(1 - _LEVEL / n_tried) * error)


def _reasons(grounds: list[Any], advice: pd.Series) -> np.ndarray:
    """The first of the `REASONS` that holds for each entry, or for the other half of its swap."""
    first = pd.Series(np.select(grounds, list(range(len(REASONS))), len(REASONS)), advice.index)
    # An entry that was left alone may share its advice with changed ones, but not their reason.
    shared = first.groupby([advice, first == 0]).transform("min")
    return np.array([*REASONS, ""])[shared]


def _in_order(worth: Floats, advice: pd.Series, bic: Floats) -> Integers:
    """The entries of one piece of advice, such as the two of a swap, stay together."""
    by_advice = pd.Series(worth).groupby(advice)
    return np.lexsort((bic, by_advice.ngroup(), -by_advice.transform("max")))


def _hopefuls(test: PreparedTest, revision: Revision, refits: Refits) -> Booleans:
    """The additions that may improve the fit, and so are worth a refit.

    A removal is not tried for its fit alone, since it can seldom gain more than chance does.
    """
    settled = test.locked | (revision.q == 1) | (test.q.entries == 1)
    hopes = np.where(settled, 0, refits.hoped_bic_changes()).clip(max=0)
    return (hopes < 0) & (hopes <= np.sort(hopes, axis=None)[:_MOST_HOPEFULS][-1])


def _refit(
    test: PreparedTest, refits: Refits, revision: Revision, advised: dict[Entry, Integers]
) -> Floats:
    """Each flip's change in BIC, held-out gain and its error, all else being as revised."""
    expert, pairs = test.q.entries, []
    for (item, attribute), flipped in advised.items():
        kept = revision.q[item].copy()
        kept[attribute] = expert[item, attribute]
        if (kept != revision.q[item]).any() and _is_swap(expert[item], revision.q[item]):
            kept = expert[item]
        pairs.append([refits.trial(item, row) for row in (kept, flipped)])
    trials = list(dict.fromkeys(chain.from_iterable(pairs)))
    judged = side_by_side(refits.judge, trials, test.task.n_jobs, "Refitting")
    fits, found = dict(zip(trials, judged, strict=True)), []
    for (bic, held_out), (new_bic, new_held_out) in (map(fits.__getitem__, at) for at in pairs):
        found.append((new_bic - bic, *Gain.of(new_held_out - held_out, refits.units)))
    return np.reshape(found, (-1, 3)).T


def _is_swap(before: Integers, after: Integers) -> bool:
    return bool((after > before).any() and (after < before).any())


def _flips_by_baseline(test: PreparedTest, baselines: Sequence[Any] | None) -> dict[str, Booleans]:
    is_wide = len(test.attributes) > MAX_EXHAUSTIVE_ATTRIBUTES
    usual = QUICK_BASELINES if is_wide or is_large(test) else BASELINES
    chosen = several(usual if baselines is None else baselines)
    methods = {str(method): as_method(method) for method in chosen}
    flips = {}
    for name, method in progress(methods.items(), "Baselines", len(methods)):
        try:
            flips[name] = test.revise(method).q != test.q.entries
        except LimitError:  # a test too large for one of the usual ones still has the others
            if baselines is not None:
                raise
    return flips
