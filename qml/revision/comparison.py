"""The expert's Q-matrix and the revised one, side by side."""

from functools import partial

import numpy as np
import pandas as pd

from qml.arrays import Integers
from qml.data.response_data import ResponseData
from qml.diagnostics.fit import fit_statistics
from qml.models.base import DiagnosisModel
from qml.models.q_layouts import has_steps, q_rows
from qml.parallel import side_by_side, working
from qml.profiles import all_profiles, profile_index, profile_labels
from qml.revision.prepared import PreparedTest
from qml.revision.preparing import prepare
from qml.revision.refits import Refits, total_gain
from qml.revision.search import best_by_size

_MOST_ITEMS_AT_ONCE = 2000  # beyond, one model's tables of item pairs take gigabytes


@working("Comparing the fits")
def compare_fits(
    expert: DiagnosisModel, revised: DiagnosisModel, data: ResponseData
) -> pd.DataFrame:
    """Fit statistics side by side, and how much differs from the expert's."""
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
    gain, error = _held_out_gain(expert, revised, data)
    table.loc["held_out_gain"], table.loc["held_out_gain_error"] = (0, gain), (0, error)
    return table


def predicts_worse(comparison: pd.DataFrame) -> bool:
    """Whether the revised Q-matrix of `compare_fits` predicts held-out persons worse.

    Dropping an idle attribute gains less than the noise. So where BIC favours the revision, a loss
    within one standard error counts as a tie.
    """
    gain, error = comparison.loc[["held_out_gain", "held_out_gain_error"], "revised"]
    before, after = comparison.loc["bic"]
    return bool(gain < (-error if after < before else 0))


def _held_out_gain(
    expert: DiagnosisModel, revised: DiagnosisModel, data: ResponseData
) -> tuple[float, float]:
    if np.array_equal(q_rows(expert), q_rows(revised)):
        return 0, 0
    if not expert.fitted_.lists_profiles:
        return np.nan, np.nan
    fitted = expert.fitted_
    max_score = None if fitted.most_points == 1 else fitted.most_points
    test = prepare(data, expert.q if has_steps(expert.q) else expert.q_, max_score=max_score)
    if (
        max_score
        and not has_steps(expert.q)
        and len(fitted.items.cells) != test.data.scores.max(axis=0).clip(1).sum()
    ):
        return np.nan, np.nan  # the model has steps that nobody passed
    before, after = (Refits(test, model).held_out(q_rows(model)) for model in (expert, revised))
    return total_gain(after - before)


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
