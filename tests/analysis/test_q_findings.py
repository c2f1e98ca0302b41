"""What an analysis says of the Q-matrix, and which revisions it diagnoses under."""

import numpy as np
import pandas as pd

import qml
from qml.report.findings import find
from qml.report.q_findings import signal_findings
from qml.revision.prepared import PreparedTest
from qml.revision.task import Method, Revision


class Proposes(Method):
    def __init__(self, X, q, revised):
        self.X, self.q, self.revised = X, q, revised

    def revise(self, task):
        return Revision(PreparedTest(self.X, self.q).arrange(self.revised))


def test_the_signal_is_stated_first(analysis):
    assert analysis.findings[0].headline == "The answers follow this Q-matrix."
    assert analysis.tables["q_matrix_signal"].index.tolist() == ["overall", "A", "B"]


def test_no_change_is_not_good_news_without_a_signal(X, q):
    coin_flips = pd.DataFrame(
        np.random.default_rng(0).integers(2, size=X.shape), X.index, X.columns
    )
    analysis = qml.analyze(coin_flips, q, method=Proposes(coin_flips, q, q))
    [signal], revision = signal_findings(analysis.revised.signal), find(analysis).test[0]
    assert signal.level == "warning" and "cannot judge it" in signal.detail
    assert analysis.findings[0][::2] == ("warning", "The items share nothing to measure.")
    assert "describes the answers" not in repr(analysis) and "are right" not in repr(analysis)
    assert revision.level == "note" and "does not show that" in revision.headline


def test_a_revision_that_predicts_worse_is_withheld_unless_the_review_accepts_it(small):
    X, _, truth = small
    harmful = truth.copy()
    harmful.loc["I1"] = 0, 1
    options = {"method": Proposes(X, truth, harmful)}
    analysis = qml.analyze(X, truth, **options)
    finding, sheet = find(analysis).test[0], analysis.revised.review_sheet
    assert analysis.model.q_.frame().equals(analysis.revised.q_matrix)
    assert (analysis.revised.q_matrix == truth).all(axis=None)
    assert analysis.fit["entries_changed"] == 0
    assert finding.headline == "1 item may need other skills."
    assert finding.detail.count("I1 needs B instead of A") == 1
    assert sheet[["status", "accept"]].head(2).to_numpy().tolist() == [["proposed", "no"]] * 2

    accepted = qml.analyze(X, truth, review=sheet.head(2).assign(accept="yes"), **options)
    assert (accepted.model.q_.frame() == harmful).all(axis=None)


def test_a_row_that_the_user_adds_gets_its_evidence(small):
    X, _, truth = small
    own = pd.DataFrame(
        [["I1", "B", "add", "yes"]], columns=["item", "attribute", "change", "accept"]
    )
    sheet = qml.analyze(X, truth, method="gdi", review=own).revised.review_sheet
    [row] = sheet.query("status == 'yours'").itertuples()
    assert row.advice == "I1 also needs B" and row.bic_change > 0
    assert row.pvaf_after > row.pvaf_before
