"""The review sheet, the comparison of fits, the mesa table and the support simulation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score

import qml
from qml.errors import LimitError
from qml.revision.prepared import PreparedTest
from qml.revision.review import BASELINES, QUICK_BASELINES
from qml.revision.task import Method, Revision

TEST = qml.simulate(n_attributes=3, n_items=15, identities=2, wrong=0.1, missing_rate=0.1)
X, Q = TEST.responses, TEST.q_matrix


class Believes(Method):
    """Holds these chances for the entries of the Q-matrix of `test`."""

    def __init__(self, test, chances):
        self.test, self.chances = test, chances

    def revise(self, task):
        return Revision(self.test.arrange(self.chances > 0.5), self.test.arrange(self.chances))


class KeepsEverything(Method):
    def revise(self, task):
        return Revision(task.q)


def bic(q):
    return qml.fit_statistics(qml.GDINA(q, missing="ignore").fit(X), X)["bic"]


@pytest.fixture(scope="module")
def reviser():
    """It corrects every error, the later rows with less certainty, and doubts one right entry."""
    chances = (TEST.true_q_matrix - 0.5).mul(np.linspace(0.98, 0.7, 15), axis=0) + 0.5
    chances.loc["Item15", "A3"] = 0.4 + 0.2 * Q.loc["Item15", "A3"]
    return qml.QMatrixReviser(Q, Believes(PreparedTest(X, Q), chances)).fit(X)


def test_changes_come_surest_first_with_their_pvaf(reviser):
    changes, wrong = reviser.changes_, (TEST.true_q_matrix != Q).stack()
    assert list(zip(changes["item"], changes["attribute"], strict=True)) == list(wrong.index[wrong])
    assert changes["probability"].is_monotonic_decreasing and changes["probability"].min() > 0.8
    pvaf = qml.candidate_features(qml.GDINA(Q, missing="ignore", n_init=1).fit(X), X)["pvaf"]
    for row in changes.itertuples():
        vectors = ["".join(map(str, q.loc[row.item])) for q in (Q, reviser.q_matrix_)]
        expected = pvaf[row.item][vectors].tolist()
        assert [row.pvaf_before, row.pvaf_after] == pytest.approx(expected, abs=1e-3)
    doubtful = reviser.doubtful_[["item", "attribute", "probability"]].to_numpy().tolist()
    assert doubtful == [["Item15", "A3", pytest.approx(0.4)]]


def test_the_review_agrees_with_separate_fits_and_revisions(reviser):
    sheet = reviser.review(X)
    assert sheet["reason"].tolist()[:4] == ["probably wrong"] * 4
    assert sheet.attrs["baselines"] == list(BASELINES)
    flips = {name: qml.QMatrixReviser(Q, name).fit(X).q_matrix_ != Q for name in BASELINES}
    for row in sheet.itertuples():
        entry = row.item, row.attribute
        assert row.baselines_agreeing == ", ".join(n for n in BASELINES if flips[n].loc[entry])
        flipped, kept = reviser.q_matrix_.copy(), reviser.q_matrix_.copy()
        flipped.loc[entry], kept.loc[entry] = 1 - row.expert, row.expert
        if "instead of" in row.advice:
            kept.loc[row.item] = Q.loc[row.item]
        assert row.bic_change == pytest.approx(bic(flipped) - bic(kept), abs=0.5)


def test_a_doubtful_entry_has_the_pvaf_of_the_row_with_it_flipped(reviser):
    pvaf = qml.candidate_features(qml.GDINA(Q, missing="ignore", n_init=1).fit(X), X)["pvaf"]
    row = reviser.q_matrix_.loc["Item15"].copy()
    row["A3"] ^= 1
    expected = pvaf["Item15", "".join(map(str, row))]
    assert reviser.doubtful_["pvaf_after"].item() == pytest.approx(expected, abs=1e-3)


def test_a_swap_is_one_piece_of_advice_with_one_change_in_bic():
    expert = TEST.true_q_matrix.copy()
    expert.loc["Item1"] = 0, 1, 0
    method = Believes(PreparedTest(X, expert), TEST.true_q_matrix)
    swap = qml.QMatrixReviser(expert, method).fit(X).review(X, []).head(2)
    assert swap["advice"].tolist() == ["Item1 needs A1 instead of A2"] * 2
    expected = bic(TEST.true_q_matrix) - bic(expert)
    assert swap["bic_change"].tolist() == pytest.approx([expected] * 2, abs=0.5)


def test_the_sheet_lists_what_the_fit_disputes_although_the_method_changed_nothing(reviser):
    sheet = qml.QMatrixReviser(Q, KeepsEverything()).fit(X).review(X, [])
    assert set(sheet["reason"]) == {"fits better otherwise"}
    assert sheet.columns.equals(reviser.review(X, []).columns)
    listed = set(zip(sheet["item"], sheet["attribute"], strict=True))
    least = bic(Q) - 2 * np.log(Q.size) - 1
    for entry in Q.stack().loc[lambda entries: entries == 0].index:
        flipped = Q.copy()
        flipped.loc[entry] = 1
        assert (entry in listed) == (bic(flipped) < least)


def test_a_right_matrix_has_a_short_sheet():
    tests = [qml.simulate(n_attributes=3, n_items=18, random_state=seed) for seed in range(4)]
    sheets = [qml.QMatrixReviser(t.q_matrix).fit(t.responses).review(t.responses) for t in tests]
    assert sum(map(len, sheets)) <= len(tests)


def test_the_held_out_gain_is_that_of_cross_validation():
    test = qml.simulate(n_attributes=3, n_items=15, n_persons=3000, identities=2, wrong=0.03)
    answers, expert, truth = test.responses, test.q_matrix, test.true_q_matrix
    before, after = (cross_val_score(qml.GDINA(q), answers).mean() for q in (expert, truth))
    reviser = qml.QMatrixReviser(expert, Believes(PreparedTest(answers, expert), truth)).fit(
        answers
    )
    gain, error = reviser.review(answers, []).loc[0, ["held_out_gain", "held_out_gain_error"]]
    assert gain == pytest.approx(3000 * (after - before), abs=error)


def test_entries_that_are_asked_for_get_the_same_evidence():
    truth = TEST.true_q_matrix
    sheet = qml.QMatrixReviser(truth, None).fit(X).review(X, [], [("Item1", "A1"), ("Item2", "A3")])
    asked = sheet.query("reason == 'asked for'").set_index(["item", "attribute"])
    assert asked["advice"].to_dict() == {
        ("Item1", "A1"): "Item1 needs A2 instead of A1",
        ("Item1", "A2"): "Item1 needs A2 instead of A1",  # without which the item would be empty
        ("Item2", "A3"): "Item2 also needs A3",
    }
    assert (asked["bic_change"] > 0).all() and asked["held_out_gain"].notna().all()


@pytest.mark.parametrize(("name", "item"), [("probability", 10), ("fractions", 7)])
def test_items_that_the_literature_disputes_are_on_the_sheet(dataset, name, item):
    answers, q = dataset(name)
    assert q.index[item] in qml.QMatrixReviser(q).fit(answers).review(answers)["item"].tolist()


def test_the_sheet_of_ecpe_opens_with_what_every_method_disputes(dataset):
    answers, q = dataset("ecpe")
    first = qml.QMatrixReviser(q).fit(answers).review(answers)["advice"].head(5)
    assert {"E9 also needs morphosyntactic", "E13 also needs lexical"} <= set(first)


def test_a_grid_search_compares_the_experts_matrix_with_the_revised_one():
    reviser = qml.QMatrixReviser(Q, model=qml.GDINA(None, n_init=1))
    grid = {"method": [None, "wald-ic"], "model__item_model": ["dina", "gdina"]}
    best = GridSearchCV(reviser, grid, cv=2).fit(X).best_estimator_
    assert best.method == "wald-ic" and set(best.model_.item_models_) == {"gdina"}


def test_many_attributes_are_reviewed_by_baselines_that_share_one_fit():
    test = qml.simulate(n_attributes=13, n_items=14, n_persons=30, most_attributes=2)
    chances = test.q_matrix.astype(float)
    chances.iloc[0, 1] = 0.9
    method = Believes(PreparedTest(test.responses, test.q_matrix), chances)
    reviser = qml.QMatrixReviser(test.q_matrix, method).fit(test.responses)
    sheet = reviser.review(test.responses)
    assert sheet.attrs["baselines"] == list(QUICK_BASELINES)
    assert sheet["reason"][0] == "probably wrong" and np.isfinite(sheet["bic_change"][0])
    with pytest.raises(LimitError):
        reviser.review(test.responses, ["hull"])


def test_the_comparison_counts_changed_diagnoses(reviser):
    responses = pd.concat([X, X.iloc[:1] * np.nan])
    table, expert = reviser.compare(responses), qml.GDINA(Q).fit(X)
    moved = (expert.predict(X) != reviser.predict(X)).any(axis=1).sum()
    assert table.loc["persons_diagnosed_differently", "revised"] == moved > 0
    assert table.loc["entries_changed"].tolist() == [0, 4]
    assert table.loc["bic"].tolist() == pytest.approx([bic(Q), bic(reviser.q_matrix_)], abs=0.01)


def test_the_mesa_table_has_the_best_of_each_size(reviser):
    pvaf = qml.candidate_features(qml.GDINA(Q, missing="ignore", n_init=1).fit(X), X)["pvaf"]
    for item, points in reviser.mesa(X).groupby("item"):
        assert points["pvaf"].is_monotonic_increasing
        np.testing.assert_allclose(points["pvaf"], pvaf[item][points["q_vector"]], atol=1e-3)
        best = pvaf[item].groupby(lambda vector: vector.count("1")).idxmax()
        assert points["q_vector"][points["best"]].tolist() == best.tolist()
        for mark, q in (("expert", Q), ("revised", reviser.q_matrix_)):
            assert points["q_vector"][points[mark]].tolist() == ["".join(map(str, q.loc[item]))]


def test_a_method_that_changes_nothing_finds_nothing():
    support = qml.QMatrixReviser(Q, KeepsEverything()).fit(X).support(X, wrong=0.2, n_tests=2)
    assert support.tolist() == pytest.approx([0, 9, 0, 0, 0.8, 0.8])


def test_support_falls_with_fewer_answers():
    def qrr(responses):
        reviser = qml.QMatrixReviser(TEST.true_q_matrix, "wald-ic").fit(responses)
        return reviser.support(responses, n_tests=4)["qrr_after"]

    sparse = X.mask(np.random.default_rng(0).random(X.shape) < 0.75)
    assert qrr(X) > max(qrr(X.head(80)), qrr(sparse)) + 0.03


def test_support_is_the_same_in_any_order_and_plants_no_error_under_a_lock():
    locked = list(Q.index[:8])
    first, second = (
        qml.QMatrixReviser(q, "gdi", locked, n_jobs=n_jobs).fit(data).support(data, 0.4, 3)
        for q, data, n_jobs in ((Q, X, 1), (Q.iloc[::-1, ::-1], X.iloc[::-1], 2))
    )
    pd.testing.assert_series_equal(first, second)
    assert 0 < first["errors_planted"] < 14


@pytest.mark.parametrize("options", [{"wrong": 0}, {"wrong": "10%"}, {"n_tests": 0}])
def test_bad_options_of_support_are_named(reviser, options):
    with pytest.raises(qml.InputError, match=next(iter(options))):
        reviser.support(X, **options)


@pytest.mark.parametrize("baseline", ["gdi", qml.GDI()], ids=str)
def test_one_baseline_needs_no_list(baseline):
    sheet = qml.QMatrixReviser(Q, "gdi").fit(X).review(X, baseline)
    assert sheet.attrs["baselines"] == [str(baseline)]
