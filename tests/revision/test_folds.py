"""The search repeated in folds, and the changes that it confirms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import qml
from qml.revision.confirming import confirm_changes
from qml.revision.folds import N_FOLDS, Folds, Gain, deal_persons
from qml.revision.preparing import prepare
from qml.revision.task import Revision

TRUTH = pd.DataFrame(np.eye(2, dtype=int)[np.arange(10) % 2], list("abcdefghij"), ["A", "B"])
EXPERT = TRUTH.copy()
EXPERT.loc["a"] = 0, 1
X = qml.simulate(q=TRUTH, n_persons=450, quality="high").responses


def test_the_error_of_a_gain_counts_clusters():
    gains = np.array([1.0, 1, -1, -1, 3, 3])
    assert Gain.of(gains, np.array([7, 7, 2, 2, 4, 4])) == pytest.approx((6, 32**0.5))


@pytest.mark.parametrize("unit", ["clusters", "occasions"])
def test_a_cluster_or_a_persons_occasions_stay_in_one_fold(unit):
    labels, data = np.arange(len(X)) // 3, prepare(X, EXPERT).data
    if unit == "clusters":
        data = data.given(clusters=labels)
    else:
        occasions = pd.Categorical(np.arange(len(X)) % 3)
        data = replace(data, persons=pd.Index(labels), occasions=occasions)
    test = prepare(data, EXPERT)
    chosen, units = deal_persons(test, len(X))
    folds = pd.Series(units % N_FOLDS).groupby(labels[test.persons[chosen]])
    assert (folds.nunique() == 1).all() and folds.first().value_counts().tolist() == [50] * 3


def test_the_gain_is_the_same_in_any_order_and_from_counts():
    counts = X.value_counts().rename("n").reset_index()
    whole, reversed_, counted = (
        Folds(prepare(table, EXPERT, **known)).gain(qml.GDINA(None), [TRUTH.to_numpy()] * 3)
        for table, known in [
            (X, {}),
            (X.iloc[::-1], {}),
            (counts, {"sample_weight": "n", "weight_kind": "counts"}),
        ]
    )
    assert whole.total > 3 * whole.error
    assert reversed_ == pytest.approx(whole) and counted == pytest.approx(whole)


def test_a_search_that_fits_noise_loses_on_held_out_persons():
    test = qml.simulate(n_attributes=3, n_items=12, n_persons=150, quality="low")
    reviser = qml.QMatrixReviser(test.q_matrix, qml.GDI(cutoff=0.999)).fit(test.responses)
    table = reviser.compare(test.responses)
    assert table.loc["entries_changed", "revised"] > 0 > table.loc["held_out_gain", "revised"]


def confirm(expert, revised, sureness=0.99, method="forest", responses=X):
    probabilities = np.abs(revised.to_numpy() - (1 - sureness))
    revision = Revision(revised.to_numpy(), probabilities)
    waiting = np.zeros(len(expert), bool)
    return confirm_changes(prepare(responses, expert), revision, method, qml.GDINA(None), waiting)


def test_a_change_is_made_only_if_it_is_sure_repeated_and_judged():
    held_back, gain = confirm(EXPERT, TRUTH)
    assert held_back[0] == "" and gain.total > 3 * gain.error
    assert confirm(EXPERT, TRUTH, sureness=0.7).held_back[0] == "doubtful"
    assert confirm(TRUTH, EXPERT).held_back[0] == "unstable"
    noise = X.apply(np.random.default_rng(0).permutation)
    assert confirm(EXPERT, TRUTH, responses=noise).held_back[0] == "no signal"


def test_a_change_that_every_fold_repeats_must_still_gain():
    class Adds:
        def revise(self, task):
            return np.ones_like(task.q)

    assert set(confirm(TRUTH, TRUTH * 0 + 1, method=Adds()).held_back) == {"no gain"}


def test_an_attribute_keeps_one_of_the_experts_items():
    assert set(confirm(TRUTH, 1 - TRUTH).held_back) == {"last item"}


def test_no_verdict_rests_on_a_retagged_item_unless_a_review_accepts_it():
    responses = X.copy()
    responses.loc[1, list("cegi")] = np.nan  # all the other items of A
    analysis = qml.analyze(responses, EXPERT, model="gdina")
    sheet = analysis.revised.entry_sheet
    assert analysis.revised.q_matrix.equals(TRUTH) and set(sheet["reviewed"]) == {"no"}
    assert analysis.mastery["A_mastered"].isna().tolist()[:2] == [True, False]
    assert qml.diagnose(analysis.model, responses.head(1))["A_mastered"].isna().all()

    reviewed = qml.analyze(responses, EXPERT, model="gdina", review=sheet)
    assert reviewed.mastery["A_mastered"].notna().all()
    assert set(reviewed.revised.entry_sheet["reviewed"]) == {"yes"}


@pytest.mark.parametrize("by_step", [False, True])
def test_a_bank_with_partial_credit_is_revised_and_judged(by_step):
    truth = pd.DataFrame(np.eye(17, dtype=int).repeat(5, axis=0)).add_prefix("A")
    truth.index = truth.index.map("I{}".format)
    generator, expert = np.random.default_rng(0), truth.copy()
    mastered = generator.integers(2, size=(200, 17)).repeat(5, axis=1)
    responses = pd.DataFrame(generator.binomial(2, 0.1 + 0.8 * mastered), columns=truth.index)
    expert.iloc[0] = truth.iloc[9]
    if by_step:
        steps = pd.MultiIndex.from_product([truth.index, [1, 2]], names=["item", "step"])
        expert, truth = (q.reindex(steps, level=0) for q in (expert, truth))
    reviser = qml.QMatrixReviser(expert, max_score=2).fit(responses)
    assert reviser.q_matrix_.iloc[0].equals(truth.iloc[0])
    assert (reviser.q_matrix_ != truth).any(axis=1).sum() <= 1
    if not by_step:
        assert reviser.compare(responses).loc["held_out_gain", "revised"] > 0
