"""The evidence for a revision, laid out for the expert who must accept or refuse it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, Table
from qml.diagnostics.fit import fit_statistics
from qml.errors import LimitError
from qml.models.gdina import GDINA
from qml.parallel import progress
from qml.profiles import all_profiles, profile_index, profile_labels
from qml.revision.prepared import PreparedTest
from qml.revision.search import best_by_size
from qml.revision.task import Revision

BASELINES = ("gdi", "wald-xpd", "hull", "mlr-b")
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


def review_sheet(test: PreparedTest, revision: Revision, baselines: Sequence[str]) -> pd.DataFrame:
    """`entry_sheet`, with which baselines agree and the change in BIC."""
    sheet, expert = entry_sheet(test, revision), test.q.entries
    entries = list(zip(*_listed_entries(test, revision), strict=True))
    flips: dict[str, Booleans] = {}
    for name in progress(baselines, "Baselines", len(baselines)) if entries else ():
        try:
            flips[name] = test.revise(name).q != expert
        except LimitError:  # a test too large for one baseline is still reviewed by the others
            continue
    sheet["baselines_agreeing"] = [
        ", ".join(name for name in flips if flips[name][entry]) for entry in entries
    ]

    def bic(q: Integers) -> float:
        if not (q.any(axis=0).all() and q.any(axis=1).all()):
            return np.nan
        model = test.task.candidates(test.arrange(q)).model
        return model.n_parameters_ * np.log(model.n_persons_) - 2 * model.log_likelihood_

    revised_bic, changes = bic(revision.q) if entries else np.nan, []
    for entry in progress(entries, "Refitting", len(entries)):
        other = revision.q.copy()
        other[entry] ^= 1
        if not other[entry[0]].any():  # one attribute took another's place: undo both
            other[entry[0]] = expert[entry[0]]
        changes.append((bic(other) - revised_bic) * (1 if other[entry] != expert[entry] else -1))
    return sheet.assign(bic_change=np.array(changes, dtype=float))


def compare_fits(
    expert: GDINA, revised: GDINA, X: Table, administered: Table | None = None
) -> pd.DataFrame:
    """Fit statistics side by side, and how many persons each diagnoses otherwise than the expert's."""
    before, after = (
        np.asarray(model.predict(X, administered=administered)) for model in (expert, revised)
    )
    table = pd.DataFrame(
        {"expert": fit_statistics(expert, X), "revised": fit_statistics(revised, X)}
    )
    table.loc["entries_changed"] = 0, int((expert.q_.entries != revised.q_.entries).sum())
    table.loc["persons_diagnosed_differently"] = (
        0,
        int((np.abs(before - after) == 1).any(axis=1).sum()),
    )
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
    items, places = np.nonzero(listed)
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
    doubt = (
        changed if revision.probabilities is None else abs(revision.probabilities - test.q.entries)
    )
    items, attributes = np.nonzero(changed | (doubt >= DOUBT))
    order = np.lexsort((-1.0 * doubt[items, attributes], ~changed[items, attributes]))
    return items[order], attributes[order]
