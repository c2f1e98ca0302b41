"""What an edited review sheet makes of a job: first the advice it accepts, and then the entries."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from qml.analysis.advising import follow_advice
from qml.analysis.decisions import Decisions, accepted_advice, read_decisions, split_sheet
from qml.analysis.pipeline import Job
from qml.data.names import listing, name_key, name_keys
from qml.errors import InputError
from qml.files import FilePath
from qml.revision.locks import align_locks


class Reviewed(NamedTuple):
    """The job under the `advice` that the sheet accepts, with the rest in its attributes' names."""

    job: Job
    locked: Any
    decisions: Decisions | None
    advice: pd.DataFrame


def apply_review(
    review: pd.DataFrame | FilePath | None, job: Job, locked: Any, restart: Callable[..., Job]
) -> Reviewed:
    """`restart` makes the same job for another Q-matrix. The sheet goes with the original one."""
    if review is None:
        return Reviewed(job, locked, None, pd.DataFrame())
    (sheet, advice), original = split_sheet(review), job.all_rows.frame()
    followed = accepted_advice(advice)
    if followed.empty:
        return Reviewed(job, locked, read_decisions(sheet, original), advice)
    if job.layout.narrow:
        raise InputError("Advice on the attributes needs a Q-matrix with one row for each item.")
    new = followed.loc[followed["suggestion"] == "add", "attribute"]
    if len(taken := new[new.map(name_key).isin(name_keys(original.columns))]):
        raise InputError(
            f"The review sheet adds the attribute {listing(taken)}, which this Q-matrix already "
            "has. A review sheet goes with the expert's original Q-matrix."
        )
    structure = getattr(job.estimator, "structure", "")
    q, pairs = follow_advice(original, followed, () if isinstance(structure, str) else structure)
    merged = original.columns.difference(q.columns, sort=False)

    # A row may name an attribute as it was before a merge, or as it is after.
    decisions = read_decisions(sheet, pd.concat([q, original[merged]], axis=1))
    changed = original.copy()
    for entry in [entry for entry in decisions if entry[1] in merged]:
        changed.loc[entry] ^= decisions.pop(entry)
    differs = (follow_advice(changed, followed)[0] != q).stack()
    decisions |= dict.fromkeys(differs.index[differs], True)

    locks = job.all_rows.frame(align_locks(locked, job.all_rows))
    is_locked = locks[merged].any(axis=1) | locks.all(axis=1)
    locks = pd.DataFrame({name: locks.get(name, is_locked) for name in q.columns})
    changes = {"structure": pairs or "saturated"} if pairs or not isinstance(structure, str) else {}
    return Reviewed(restart(q, **changes), locks, decisions, advice)
