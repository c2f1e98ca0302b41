"""The pipeline's revision: what is proposed, what the expert accepts, and which matrix is used."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from qml.analysis.decisions import Decisions, accepted, apply_decisions, review_form, with_advice
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.errors import InputError, LimitError
from qml.models.bank import is_bank
from qml.models.fitting import refitting
from qml.parallel import at_once
from qml.report.results import Revised
from qml.revision.bank import PreparedBank
from qml.revision.comparison import compare_fits, predicts_worse
from qml.revision.locks import align_locks
from qml.revision.methods import as_method
from qml.revision.prepared import PreparedTest
from qml.revision.preparing import prepare
from qml.revision.reviser import QMatrixReviser
from qml.revision.signal import q_matrix_signal


def is_revisable(job: Job) -> bool:
    """Whether the Q-matrix has one row for each item or step, and not one for each strategy."""
    return job.layout.narrow is None or job.rows.steps is not None


def refuse_refits_of_a_bank(job: Job, support: bool, n_resamples: int = 0) -> None:
    """Now, and not after the revision."""
    if (support or n_resamples) and is_bank(job.rows, job.cleaned.data):
        what = "The simulation of support" if support else "Resampling"
        raise LimitError(f"{what} needs a list of every profile, which an item bank has not.")


class Proposal:
    """What a method proposes for a job's Q-matrix. Each piece of evidence is found when asked for.

    Attributes
    ----------
    expert, locks : DataFrame (item × attribute)
        With every item, set aside or not.
    """

    def __init__(self, job: Job, method: Any, locked: Any) -> None:
        if method is not None:
            as_method(method)  # an unknown name is refused before any fit
            _require_revisable(job)
        self._job, self._method, whole = job, method, job.all_rows
        self.expert, self.locks = whole.frame(), whole.frame(align_locks(locked, whole))

    @cached_property
    def signal(self) -> pd.DataFrame:
        """`q_matrix_signal` of the expert's Q-matrix, where that applies."""
        job = self._job
        if not is_revisable(job):
            return pd.DataFrame(columns=["effect", "p_value"]).rename_axis("attribute")
        return q_matrix_signal(self._test, None)

    @cached_property
    def _test(self) -> PreparedTest:
        job, rows = self._job, self._job.rows
        top = None if job.is_binary else job.cleaned.cleaner.max_score
        settings = self.locks.reindex_like(rows.frame()), job.seed, job.n_jobs
        return prepare(job.cleaned.data, rows.as_argument(), *settings, max_score=top)

    @cached_property
    def reviser(self) -> QMatrixReviser:
        """Fitted. Its evidence always comes from the default G-DINA, whatever the job's model."""
        job, q = self._job, self._job.rows.as_argument()
        settings = self.locks.reindex_like(job.rows.frame()), job.seed, job.n_jobs
        announce("Revising the Q-matrix")
        with _trial_fits():
            reviser = QMatrixReviser(q, self._method, *settings).fit(self._test)
        job.offer(reviser.model_)
        return reviser

    def in_full(self, by_entry: pd.DataFrame) -> pd.DataFrame:
        """A table of the reviser's, with the expert's entries for what cleaning set aside."""
        whole = self._by_row(by_entry).reindex_like(self.expert).fillna(self.expert)
        return self._job.all_rows.like_input(whole.to_numpy())

    def _by_row(self, by_entry: Any) -> Any:
        """A table of the reviser's, with any steps labelled as text."""
        return None if by_entry is None else by_entry.set_axis(self._job.rows.items)

    def form(self, decisions: Decisions | None = None) -> pd.DataFrame:
        """The review sheet, which accepts the proposed changes unless there are `decisions`."""
        if self._method is None:
            return review_form(None, self.expert, decisions)
        asked = pd.Series(decisions).unstack() if decisions else pd.DataFrame()
        asked, reviser = asked.reindex_like(self._job.rows.frame()).eq(True), self.reviser
        with _trial_fits():
            return review_form(reviser.review(self._test, entries=asked), self.expert, decisions)

    def compare(self, q: pd.DataFrame) -> pd.DataFrame:
        """The job's model under the expert's Q-matrix and under `q`."""
        return compare_fits(self._job.fit(), self._job.fit(q), self._job.cleaned.data)

    def support(self) -> pd.Series:
        """`QMatrixReviser.support`."""
        with _trial_fits():
            return self.reviser.support(self._test)

    def decide(
        self,
        decisions: Decisions | None,
        followed: pd.DataFrame,
        keep_q: bool,
        support: bool,
        left_out: dict[str, str],
    ) -> Revised:
        """Make the changes that the expert accepts or, without decisions, that predict no worse.

        A change that may stem from a fault in the list of attributes waits for the advice on it.
        """
        from qml.analysis.advising import seek_advice, stems_from  # not needed by ``qml revise``

        if decisions:
            _require_revisable(self._job)
        jobs = [partial(self.form, decisions), partial(seek_advice, self._job, left_out)]
        if self._method is not None and len(self.reviser.changes_) and decisions is None:
            jobs.append(partial(self._job.fit, self._by_row(self.reviser.q_matrix_)))
        form, advice, *_ = at_once(*jobs)
        if len(advice) and (form["status"] == "proposed").any():
            stems = stems_from(advice, self.expert, self.in_full(self.reviser.q_matrix_))
            waits = (form["status"] == "proposed") & np.array(
                [stems.loc[at] for at in accepted(form)]
            )
            form.loc[waits, "status"] = "waiting"
            if decisions is None:
                form.loc[waits, "accept"] = "no"
        comparison = self.compare(apply_decisions(self._job.rows.frame(), accepted(form)))
        is_changed = comparison.loc["entries_changed", "revised"] > 0
        if decisions is None and not keep_q and predicts_worse(comparison):
            form["accept"], is_changed = "no", False
        evidence: dict[str, Any] = {}
        if self._method is not None:
            evidence = {
                "probabilities": self._by_row(self.reviser.probabilities_),
                "verdicts": self._by_row(self.reviser.verdicts_),
                "mesa": None
                if isinstance(self._test, PreparedBank)
                else self.reviser.mesa(self._test),
                "support": self.support() if support else None,
            }
        q = apply_decisions(self.expert, accepted(form))
        used = "revised" if is_changed and not keep_q else "expert"
        form = with_advice(form, followed, advice)
        evidence |= {"advice": advice, "followed": followed, "steps": self._job.all_rows.steps}
        return Revised(self.expert, q, form, comparison, used, self.signal, **evidence)


def _require_revisable(job: Job) -> None:
    if not is_revisable(job):
        raise InputError("Revision needs one Q-matrix; these are several strategies.")


def _trial_fits() -> Any:
    """Their trouble to converge says nothing about the diagnosis."""
    return refitting(ConvergenceWarning)
