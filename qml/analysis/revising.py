"""The pipeline's revision: what is proposed, what the expert accepts, and which matrix is used."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from qml.analysis.decisions import (
    Decisions,
    accepted,
    accepted_advice,
    apply_decisions,
    review_form,
    with_advice,
)
from qml.analysis.pipeline import Job
from qml.analysis.record import announce
from qml.errors import InputError, LimitError
from qml.models.bank import is_bank
from qml.models.fitting import refitting
from qml.parallel import at_once
from qml.report.results import Revised
from qml.revision.bank import PreparedBank
from qml.revision.comparison import compare_fits
from qml.revision.confirming import confirm_changes
from qml.revision.folds import N_FOLDS, Folds, Gain
from qml.revision.locks import align_locks
from qml.revision.methods import as_method
from qml.revision.prepared import PreparedTest
from qml.revision.preparing import prepare
from qml.revision.reviser import QMatrixReviser
from qml.revision.signal import q_matrix_signal
from qml.wording.texts import match_texts, read_wording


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

    def __init__(
        self, job: Job, method: Any, locked: Any, item_texts: Any = None, encoder: Any = None
    ) -> None:
        if method is not None:
            as_method(method)  # an unknown name is refused before any fit
            _require_revisable(job)
        self._job, self._method, whole = job, method, job.all_rows
        self.expert, self.locks = whole.frame(), whole.frame(align_locks(locked, whole))
        if item_texts is not None:
            # A list of texts goes with all the items, of which cleaning may have set some aside.
            item_texts = match_texts(item_texts, job.cleaned.cleaner.q_.items, "item_texts")
        self._wording = None if method is None else read_wording(job.rows, item_texts, encoder)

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
        test = prepare(job.cleaned.data, rows.as_argument(), *settings, max_score=top)
        test.wording = self._wording
        return test

    @cached_property
    def reviser(self) -> QMatrixReviser:
        """Fitted. Its evidence always comes from the default G-DINA, whatever the job's model."""
        job, q = self._job, self._job.rows.as_argument()
        settings = self.locks.reindex_like(job.rows.frame()), job.seed, job.n_jobs
        weight_kind = job.cleaned.data.weight_kind
        announce("Revising the Q-matrix")
        with _trial_fits():
            reviser = QMatrixReviser(q, self._method, *settings, weight_kind=weight_kind)
            return reviser.fit(self._test)

    def search(self) -> QMatrixReviser | None:
        """The `reviser`, if there is a method."""
        return None if self._method is None else self.reviser

    def in_full(self, by_entry: pd.DataFrame) -> pd.DataFrame:
        """A table of the reviser's, with the expert's entries for what cleaning set aside."""
        return self._job.all_rows.like_input(self._whole(by_entry).to_numpy())

    def _whole(self, by_entry: pd.DataFrame) -> pd.DataFrame:
        return self._by_row(by_entry).reindex_like(self.expert).fillna(self.expert)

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

    def compare(self, q: pd.DataFrame, gain: Gain | None = None) -> pd.DataFrame:
        """The job's model under the expert's Q-matrix and under `q`.

        By default, the held-out gain is that of the method's search, repeated in each fold.
        """
        expert, revised = self._job.fit(), self._job.fit(q)
        if revised is expert:
            gain = Gain(0, 0)
        elif gain is None:
            folds = Folds(self._test)
            gain = folds.gain(expert, [revision.q for revision in folds.search(self._method)])
        return compare_fits(expert, revised, self._job.cleaned.data, gain)

    def support(self) -> pd.Series:
        """`QMatrixReviser.support`."""
        with _trial_fits():
            return self.reviser.support(self._test)

    def decide(
        self,
        decisions: Decisions | None,
        decided_advice: pd.DataFrame,
        keep_q: bool,
        support: bool,
        left_out: dict[str, str],
    ) -> Revised:
        """Make the changes that the expert accepts or, without decisions, those that are clear.

        A change that may stem from a fault in the list of attributes waits for the advice on it.
        """
        from qml.analysis.advising import seek_advice, stems_from  # not needed by ``qml revise``

        if decisions:
            _require_revisable(self._job)
        form, advice = at_once(
            partial(self.form, decisions), partial(seek_advice, self._job, left_out)
        )
        if len(advice) and (form["status"] == "proposed").any():
            stems = stems_from(advice, self.expert, self._whole(self.reviser.q_matrix_))
            is_proposed = form["status"] == "proposed"
            may_stem = is_proposed & np.array([stems.loc[at] for at in accepted(form)])
            waits = is_proposed & form["item"].isin(form["item"][may_stem])
            form.loc[waits, "status"] = "waiting"
            if decisions is None:
                form.loc[waits, "accept"] = "no"
        form["held_back"] = ""
        comparison = self._hold_back(form) if decisions is None else self._compare_accepted(form)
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
        rows = self._job.rows.frame()
        used = "expert" if keep_q or q.reindex_like(rows).equals(rows) else "revised"
        if used == "revised" and decisions is None:
            # A model's own Q-matrix has a row for each item, also where the revision is by step.
            before, after = self._job.fit(), self._job.fit(q.reindex_like(rows))
            after.retagged_ = after.q_.entries > before.q_.entries
        form = with_advice(form, decided_advice, advice)
        followed = accepted_advice(decided_advice)
        evidence |= {"advice": advice, "followed": followed, "steps": self._job.all_rows.steps}
        return Revised(self.expert, q, form, comparison, used, self.signal, **evidence)

    def _hold_back(self, form: pd.DataFrame) -> pd.DataFrame:
        """Take back on the sheet the changes that are not clear, and compare the fits."""
        rows, is_proposed = self._job.rows.frame(), form["status"] == "proposed"
        proposed = apply_decisions(rows, accepted(form))
        if not is_proposed.any():
            return self.compare(proposed)
        announce("Checking the changes on held-out persons")
        waiting = rows.index.isin(form["item"][form["status"] == "waiting"])
        reasons, gain = confirm_changes(
            self._test, self.reviser.revision_, self._method, self._job.fit(), waiting
        )
        form["held_back"] = np.where(is_proposed, reasons[rows.index.get_indexer(form["item"])], "")
        form.loc[form["held_back"] != "", "accept"] = "no"
        made = apply_decisions(rows, accepted(form))
        return self.compare(proposed if made.equals(rows) else made, gain)

    def _compare_accepted(self, form: pd.DataFrame) -> pd.DataFrame:
        """The expert has decided, so there is no search to repeat."""
        q = apply_decisions(self._job.rows.frame(), accepted(form))
        if q.equals(self._job.rows.frame()):
            return self.compare(q)
        return self.compare(q, Folds(self._test).gain(self._job.fit(), [q.to_numpy()] * N_FOLDS))


def _require_revisable(job: Job) -> None:
    if not is_revisable(job):
        raise InputError("Revision needs one Q-matrix; these are several strategies.")


def _trial_fits() -> Any:
    """Their trouble to converge says nothing about the diagnosis."""
    return refitting(ConvergenceWarning)
