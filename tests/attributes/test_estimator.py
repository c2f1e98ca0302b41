"""Finding a Q-matrix from the answers alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import validate_data

import qml
from qml.attributes.mastery import pair_off
from qml.errors import DataWarning, LimitError

SETTINGS = {"n_attributes": 3, "n_items": 18, "density": 0.3, "quality": "good"}
TEST = qml.simulate(**SETTINGS, missing="booklets", missing_rate=0.3)
X, Q = TEST.responses, TEST.true_q_matrix


def errors(q, truth=Q):
    q, truth = np.asarray(q), np.asarray(truth)
    return (q[:, pair_off(truth, q)] != truth).sum()


@pytest.fixture(scope="module")
def found():
    return qml.QMatrixEstimator().fit(X)


def test_the_number_and_the_entries_are_found_in_booklets(found):
    assert (found.n_attributes_, found.continuous_, found.one_ability_) == (3, False, False)
    assert errors(found.q_matrix_) <= 2
    assert found.q_matrix_.equals((found.probabilities_ > 0.5).astype(int))
    assert found.evidence_["mastery_criterion"].idxmax() == found.evidence_["chosen"].idxmax() == 3
    typical = found.typical_items_.groupby("attribute")["item"].first()
    assert Q.loc[typical].sum(axis=0).tolist() == Q.loc[typical].sum(axis=1).tolist() == [1, 1, 1]


def test_a_saved_estimator_comes_back_whole(found, tmp_path):
    qml.save(found, tmp_path / "found.skops")
    loaded = qml.load(tmp_path / "found.skops")
    assert vars(loaded).keys() == vars(found).keys()
    for name in ("q_matrix_", "probabilities_", "evidence_", "typical_items_"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(found, name))


def test_the_order_of_the_file_and_its_other_columns_do_not_matter():
    first = qml.QMatrixEstimator(3).fit(X)
    with pytest.warns(DataWarning, match="'sex', 'total' was not taken"):
        second = qml.QMatrixEstimator(3).fit(X[::-1].assign(sex=0, total=X.sum(axis=1)))
    third = qml.QMatrixEstimator(3).fit(X.iloc[:, ::-1])
    pd.testing.assert_frame_equal(second.probabilities_, first.probabilities_)
    pd.testing.assert_frame_equal(third.probabilities_[::-1], first.probabilities_)


def test_continuous_skills_are_not_graded_into_attributes():
    graded = {"most_attributes": 1, "softness": 0.7, "distribution": "correlated"}
    test = qml.simulate(**SETTINGS | graded | {"quality": "open"})
    found = qml.QMatrixEstimator().fit(test.responses.to_numpy())
    assert found.continuous_ and found.n_attributes_ == 3
    assert isinstance(found.q_matrix_, np.ndarray)
    assert errors(found.q_matrix_, test.true_q_matrix) <= 2


def test_one_ability_is_said_and_no_attribute_invented():
    answers = qml.simulate(n_attributes=1, softness=0.8, quality="open").responses
    with pytest.warns(DataWarning, match="One continuous ability"):
        found = qml.QMatrixEstimator().fit(answers)
    assert found.one_ability_ and found.q_matrix_.to_numpy().tolist() == [[1]] * 20
    with pytest.warns(DataWarning, match="as well as 3 attributes"):
        assert qml.QMatrixEstimator(3).fit(answers).one_ability_


def test_known_rows_stay_and_name_the_attributes():
    truth = Q.set_axis(["sums", "A1", "graphs"], axis=1)
    known = truth[:8].copy()
    known.iloc[7] = 1 - known.iloc[7]
    found = qml.QMatrixEstimator(known=known[::-1]).fit(X)
    assert found.q_matrix_[:8].equals(known)
    assert (found.q_matrix_ != truth)[8:].sum().sum() <= 2
    blanks = truth.astype(float).mask(np.arange(18)[:, None] >= np.full(3, 6)).to_numpy()
    assert (qml.QMatrixEstimator(known=blanks).fit(X.to_numpy()).q_matrix_ != Q).sum().sum() <= 2
    wider = qml.QMatrixEstimator(3, truth.iloc[:2, :2]).fit(X).q_matrix_
    assert (
        wider.columns.tolist() == ["sums", "A1", "A2"] and (wider.to_numpy() != Q).sum().sum() <= 2
    )


def test_an_item_that_never_varies_is_warned_of():
    with pytest.warns(DataWarning, match="'easy' never vary"):
        found = qml.QMatrixEstimator(3).fit(X.assign(easy=1))
    assert found.q_matrix_.loc["easy"].sum() == 1 and found.probabilities_.loc["easy"].max() <= 0.5


@pytest.mark.parametrize(
    ("options", "answers", "message"),
    [
        ({"n_attributes": "many"}, X, "n_attributes"),
        ({"n_attributes": 17}, X, "from 1 to 16"),
        ({"n_attributes": 2, "known": Q[:5]}, X, "from 3 to"),
        ({"known": Q[:5].rename({"Item2": "other"})}, X, "'other'"),
        ({"known": Q[:5].to_numpy()}, X, "a row for each"),
        ({"known": Q}, X, "No row is left"),
        ({}, X.fillna(9), "Undeclared codes"),
    ],
)
def test_bad_input_is_named(options, answers, message):
    with pytest.raises(qml.InputError, match=message):
        qml.QMatrixEstimator(**options).fit(answers)


def test_a_huge_test_is_refused():
    with pytest.raises(LimitError, match="500 items"):
        qml.QMatrixEstimator().fit(np.eye(501))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shape", [(2, 1), (3, 3), (5, 7), (40, 2)])
def test_tiny_tests_give_a_valid_q_matrix(shape):
    answers = np.random.default_rng(0).integers(2, size=shape)
    answers[:2] = [[0], [1]]
    for size in ("auto", min(shape[1], 3)):
        q = qml.QMatrixEstimator(size).fit(answers).q_matrix_
        assert q.any(axis=0).all() and q.any(axis=1).all()


class OnAnyNumbers(qml.QMatrixEstimator):
    """scikit-learn's checks feed real numbers."""

    def fit(self, X, y=None):
        X = validate_data(self, X, ensure_all_finite="allow-nan")
        return super().fit(np.where(np.isnan(X), np.nan, X * 1.37 % 1 > 0.5))


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([OnAnyNumbers(1)])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_the_command_reads_codes_keeps_known_rows_and_saves(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.fillna(9).assign(school="east", state="done", paid=0, easy=1).to_csv("x.csv")
    Q[:6].to_csv("known.csv")
    assert "Undeclared codes: 9" in command("discover", "x.csv").err
    result = command(
        *("discover", "x.csv", "--missing", 9, "--leave-out", "paid", "--known", "known.csv"),
        *("--out", "q.csv", "--probabilities", "p.csv", "--evidence", "e.csv", "--save", "m.skops"),
    )
    assert result.status == 0 and "most typical items" in result.err and "'easy'" in result.err
    assert "'state' was not taken" in result.err and "paid" not in result.err
    q = qml.read_q_matrix("q.csv")
    assert (q.to_numpy() != Q).sum().sum() <= 2
    np.testing.assert_array_equal(qml.load("m.skops").q_matrix_, q)
    np.testing.assert_array_equal(pd.read_csv("p.csv", index_col=0) > 0.5, q)
    assert pd.read_csv("e.csv", index_col=0)["chosen"].idxmax() == 3
    assert command("discover", "x.csv", "--attributes", "few").status == 2
    assert command("discover", "x.csv", "--out", "x.csv").status == 2


def test_coin_flips_fit_no_attribute_and_are_never_typical():
    flips = {name: np.random.default_rng(n).integers(2, size=len(X)) for n, name in enumerate("ab")}
    with pytest.warns(DataWarning, match="'a', 'b' fits no attribute"):
        found = qml.QMatrixEstimator(3).fit(X.assign(**flips))
    assert found.unrelated_items_.tolist() == ["a", "b"]
    assert found.probabilities_.loc[["a", "b"]].max(axis=None) <= 0.5
    assert not found.typical_items_["item"].isin(["a", "b"]).any()
    assert found.verdict_ == qml.dimensionality(X, found.q_matrix_[:-2]).attrs["verdict"]


def test_the_command_takes_partial_credit_and_weights(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = qml.simulate(**SETTINGS, n_persons=800, max_score=2)
    noise = np.random.default_rng(0).integers(3, size=(4000, 18))
    noise = pd.DataFrame(noise, range(1000, 5000), test.responses.columns)
    pd.concat([test.responses.assign(w=500), noise.assign(w=1)]).rename_axis("id").to_csv("x.csv")
    options = "--attributes", 3, "--max-score", 2, "--weight", "w", "--out", "q.csv"
    assert command("discover", "x.csv", *options).status == 0
    assert errors(qml.read_q_matrix("q.csv"), test.q_matrix) <= 3


def test_the_command_marks_columns_that_fit_no_attribute(command, tmp_path):
    file = Path(__file__).parents[1] / "fixtures" / "cases" / "discover_flags" / "responses.csv"
    result = command("discover", file, "--out", tmp_path / "found.csv")
    assert "No attribute: female, ell, treatment, frl" in result.out + result.err
