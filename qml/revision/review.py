"""The evidence for a revision, laid out for the expert who must accept or refuse it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.codes import several
from qml.diagnostics.fit import fit_statistics
from qml.errors import LimitError
from qml.models.gdina import GDINA
from qml.parallel import progress
from qml.profiles import all_profiles, profile_index, profile_labels
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES
from qml.revision.methods import as_method
from qml.revision.prepared import PreparedTest
from qml.revision.refits import Refits
from qml.revision.search import best_by_size
from qml.revision.task import Revision

BASELINES = ("gdi", "wald-xpd", "hull", "mlr-b")
QUICK_BASELINES = ("gdi", "wald-ic", "hull-once", "mlr-b")
"""For many attributes, where each fit takes seconds: these share one."""

DOUBT = 0.2


def entry_sheet(test: PreparedTest, revision: Revision) -> pd.DataFrame:
    """The changed entries, surest first, and then the doubtful ones.

    ``probability`` is the chance that the expert's entry is wrong. PVAF is that of the expert's
    q-vector and of the revised one, both from the fit under the expert's Q-matrix.
    """
    expert = test.q.entries
    items, attributes = _listed_entries(test, revision)
    doubt = np.full(expert.shape, np.nan)
    if revision.probabilities is not None:
        doubt = np.abs(revision.probabilities - expert)
    pvaf = [test.pvaf(q)[items] if len(items) else np.empty(0) for q in (expert, revision.q)]
    return pd.DataFrame(
        {
            "item": test.q.items[items],
            "attribute": test.q.attributes[attributes],
            "expert": expert[items, attributes].astype(int),
            "revised": revision.q[items, attributes].astype(int),
            "probability": doubt[items, attributes],
            "pvaf_before": pvaf[0],
            "pvaf_after": pvaf[1],
        }
    )


def review_sheet(
    test: PreparedTest, revision: Revision, refits: Refits, baselines: Sequence[Any] | None
) -> pd.DataFrame:
    """`entry_sheet`, with which baselines agree and the change in BIC."""
    entries = list(zip(*_listed_entries(test, revision), strict=True))
    flips = _flips_by_baseline(test, baselines)
    sheet = entry_sheet(test, revision).assign(
        baselines_agreeing=[
            ", ".join(name for name in flips if flips[name][entry]) for entry in entries
        ],
        bic_change=_bic_changes(refits, test.q.entries, revision.q, entries),
    )
    sheet.attrs["baselines"] = list(flips)
    return sheet


def compare_fits(
    expert: GDINA, revised: GDINA, X: Table, administered: Table | None = None
) -> pd.DataFrame:
    """Fit statistics side by side, and how much differs from the expert's."""
    models = {"expert": expert, "revised": revised}
    table = pd.DataFrame(
        {
            name: fit_statistics(model, X, administered=administered)
            for name, model in models.items()
        }
    )
    before, after = (
        np.asarray(model.predict(X, administered=administered)) for model in models.values()
    )
    table.loc["entries_changed"] = 0, (expert.q_.entries != revised.q_.entries).sum()
    # A person without answers has NaN in both, which is no difference.
    table.loc["persons_diagnosed_differently"] = 0, (np.abs(before - after) == 1).any(axis=1).sum()
    return table


def mesa_table(test: PreparedTest, revised: Integers) -> pd.DataFrame:
    """Each item's best q-vector of each size, with the expert's and the revised one, by PVAF."""
    vectors, pvaf = all_profiles(revised.shape[1])[1:], test.every_pvaf()
    best, _ = best_by_size(pvaf, vectors, np.ones(pvaf.shape, bool))
    marks = {
        "best": best,
        "expert": profile_index(test.q.entries)[:, None] - 1,
        "revised": profile_index(revised)[:, None] - 1,
    }
    listed = np.zeros(pvaf.shape, bool)
    np.put_along_axis(listed, np.hstack(list(marks.values())), True, axis=1)
    items, places = np.nonzero(listed & ~np.isnan(pvaf))
    table = pd.DataFrame(
        {
            "item": test.q.items[items],
            "q_vector": profile_labels(vectors[places]),
            "n_attributes": vectors[places].sum(axis=1),
            "pvaf": pvaf[items, places],
            **{name: (marks[name][items] == places[:, None]).any(axis=1) for name in marks},
        }
    )
    return table.iloc[np.lexsort((table["pvaf"], items))].reset_index(drop=True)


def _listed_entries(test: PreparedTest, revision: Revision) -> tuple[Integers, Integers]:
    changed = revision.q != test.q.entries
    chances = revision.q if revision.probabilities is None else revision.probabilities
    doubt = np.abs(chances - test.q.entries)
    items, attributes = np.nonzero(changed | (doubt >= DOUBT))
    order = np.lexsort((-doubt[items, attributes], ~changed[items, attributes]))
    return items[order], attributes[order]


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


def _bic_changes(
    refits: Refits, expert: Integers, revised: Integers, entries: list[tuple[int, int]]
) -> Floats:
    """BIC with each entry flipped less BIC with the expert's value, all else being as revised."""
    revised_bic, changes = refits.bic(revised), []
    for item, attribute in progress(entries, "Refitting", len(entries)):
        changed = revised[item, attribute] != expert[item, attribute]
        other = revised.copy()
        other[item, attribute] ^= 1
        if changed and not other[item].any():  # one attribute took another's place: undo both
            other[item] = expert[item]
        valid = other.any(axis=0).all() and other.any(axis=1).all()
        difference = refits.bic(other) - revised_bic if valid else np.nan
        changes.append(-difference if changed else difference)
    return np.array(changes)
