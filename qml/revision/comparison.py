"""The expert's Q-matrix and the revised one, side by side."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Integers
from qml.data.response_data import ResponseData
from qml.diagnostics.fit import fit_statistics
from qml.models.q_layouts import q_rows
from qml.parallel import side_by_side, working
from qml.profiles import all_profiles, profile_index, profile_labels
from qml.revision.folds import Gain
from qml.revision.prepared import PreparedTest
from qml.revision.search import best_by_size

_MOST_ITEMS_AT_ONCE = 2000  # beyond, one model's tables of item pairs take gigabytes


@working("Comparing the fits")
def compare_fits(expert: Any, revised: Any, data: ResponseData, gain: Gain) -> pd.DataFrame:
    """Fit statistics side by side, how much differs from the expert's, and the held-out `gain`."""
    models = [*dict.fromkeys([expert, revised])]
    n_jobs = 1 if data.scores.shape[1] > _MOST_ITEMS_AT_ONCE else -1
    found = side_by_side(partial(fit_statistics, X=data), models, n_jobs)
    table = pd.DataFrame({"expert": found[0], "revised": found[-1]})
    before = after = np.zeros((len(data), 0))  # a diagnosis may have to sample a posterior
    if revised is not expert:
        before, after = (np.asarray(model.predict(data)) for model in (expert, revised))
    table.loc["entries_changed"] = 0, (q_rows(expert) != q_rows(revised)).sum()
    differ = (before != after).any(axis=1) & (data.frequencies > 0)
    table.loc["persons_diagnosed_differently"] = 0, differ.sum()
    table.loc["held_out_gain"], table.loc["held_out_gain_error"] = (0, gain.total), (0, gain.error)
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
    items, candidates = np.nonzero(listed & ~np.isnan(pvaf))
    table = pd.DataFrame(
        {
            "item": test.q.items[items],
            "q_vector": profile_labels(vectors[candidates]),
            "n_attributes": vectors[candidates].sum(axis=1),
            "pvaf": pvaf[items, candidates],
            **{name: (marks[name][items] == candidates[:, None]).any(axis=1) for name in marks},
        }
    )
    table = table.iloc[np.lexsort((table["pvaf"], items))].reset_index(drop=True)
    table.attrs["attributes"] = test.q.attributes.tolist()
    return table
