import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import qml
from qml.errors import DataWarning, LimitError
from qml.imputation.conformity import response_conformity
from qml.imputation.miss_forest import Grower, missing_probabilities
from qml.imputation.passes import decide, fill


def quick(q, **options):
    return qml.RFTIImputer(q, **{"threshold": 0.8, "n_trees": 5} | options)


def test_the_rule_at_its_edges():
    chances = np.array([0.2, 0.5, 0.51, 0.79, 0.8, 0.9, 0.9])
    scores, fillable = np.array([-1, -1, -1, -1, -1, 0, -1]), np.arange(7) < 6
    assert decide(scores, chances, fillable, 0.8).tolist() == [0, 0, -1, -1, 1, 0, -1]
    assert decide(scores, chances, fillable, 0.5).tolist() == [0, 0, 1, 1, 1, 0, -1]


def test_a_forest_agrees_with_scikit_learns_own(test):
    scores = test.complete_responses.to_numpy()
    ours = Grower(300, 1000).grow(scores[:300, :9], 0.5, np.random.default_rng(0))[0]
    theirs = RandomForestRegressor(300, max_features=3, min_samples_split=6, random_state=0)
    expected = theirs.fit(scores[:300, 1:9], scores[:300, 0]).predict(scores[300:, 1:9])
    assert np.abs(ours.predict(scores[300:, 1:9])[:, 0] - expected).mean() < 0.02


def test_shared_passes_equal_a_plain_loop_at_each_threshold(test, imputer):
    scores = test.responses.fillna(-1).to_numpy(np.int8)[:, imputer.order_]
    thresholds, fillable = np.array([0.5, 0.7, 0.9]), np.ones(scores.shape, dtype=bool)
    shared = fill(scores, fillable, thresholds, imputer.means_, imputer.forests_)
    for threshold, result in zip(thresholds.astype(np.float32), shared, strict=True):
        current = scores
        for _ in range(12):
            chances = missing_probabilities(current, imputer.means_, imputer.forests_[0])
            current = decide(current, chances, fillable, threshold)
        assert (result == current).all()


def test_the_threshold_has_the_smallest_rci_of_fifty(test, imputer):
    assert imputer.search_.index.tolist() == [number / 100 for number in range(50, 100)]
    assert imputer.search_[imputer.threshold_] == imputer.search_.min()
    filled = imputer.transform(test.responses)
    model = qml.GDINA(test.q_matrix, "dina", missing="ignore", n_init=1).fit(filled)
    index = response_conformity(model, filled, per_answer=True)
    assert index.mean() == pytest.approx(imputer.search_.min())
    assert filled.isna().mean(axis=None) == pytest.approx(imputer.unfilled_[imputer.threshold_])
    assert imputer.unfilled_[0.5] == 0 < imputer.unfilled_[0.99]


def test_answers_stay_and_most_filled_cells_are_right(test, imputer):
    X, filled = test.responses, imputer.transform(test.responses)
    assert_frame_equal(filled.where(X.notna()), X)
    right = (filled == test.complete_responses).to_numpy()[(X.isna() & filled.notna()).to_numpy()]
    assert right.mean() > 0.75


def test_rfi_rounds_the_probabilities(test):
    imputer = quick(test.q_matrix, threshold=0.5).fit(test.responses)
    rounded = (imputer.predict_proba(test.responses) > 0.5).astype(float)
    assert_frame_equal(imputer.transform(test.responses), rounded)


@pytest.mark.parametrize("refit", [False, True])
def test_a_saved_imputer_serves_one_person_as_it_serves_all(test, tmp_path, refit):
    X = test.responses.set_axis([f"学生{number}" for number in range(400)])
    imputer = quick(test.q_matrix, refit=refit, n_trees=3)
    filled = imputer.fit_transform(X)
    qml.save(imputer, tmp_path / "imputer.skops")
    loaded = qml.load(tmp_path / "imputer.skops")
    alone = pd.concat([loaded.transform(X.iloc[[row], ::-1]) for row in range(30)])
    assert_frame_equal(alone, filled[:30])
    assert (len(loaded.forests_) > 1) == refit
    assert filled.isna().mean(axis=None) == pytest.approx(loaded.unfilled_[0.8])


def test_an_imputer_fitted_to_complete_data_can_fill_any_item(test):
    imputer = quick(test.q_matrix, threshold=0.5).fit(test.complete_responses)
    assert imputer.transform(test.responses).notna().all(axis=None)


def test_results_depend_on_the_seed_alone(test):
    X, q = test.responses, test.q_matrix
    expected = quick(q).fit_transform(X)
    other = quick(q[::-1], n_jobs=2).fit_transform(X.iloc[:, ::-1])
    assert_frame_equal(other, expected.iloc[:, ::-1])
    assert not quick(q, random_state=1).fit_transform(X).equals(expected)


def test_arrays_give_arrays(test):
    filled = quick(test.q_matrix.to_numpy()).fit_transform(test.responses.to_numpy())
    np.testing.assert_array_equal(filled, quick(test.q_matrix).fit_transform(test.responses))
    assert isinstance(filled, np.ndarray)


@pytest.mark.filterwarnings("ignore:The responses have no item names")
def test_an_array_is_refused_when_it_could_be_in_either_of_two_orders(test):
    X = test.responses.iloc[:, ::-1]
    with pytest.raises(qml.InputError, match="Pass a DataFrame"):
        quick(test.q_matrix).fit(X).transform(X.to_numpy())


def test_unseen_items_are_filled_only_on_request_and_empty_rows_never(test, in_booklets):
    X = in_booklets
    X.iloc[0] = np.nan
    assert_frame_equal(quick(test.q_matrix, threshold=0.5).fit_transform(X), X)
    filled = quick(test.q_matrix, threshold=0.5, fill_unseen=True).fit_transform(X)
    assert filled.isna().sum(axis=1).tolist() == [12] + [0] * 399


def test_an_item_that_nobody_answered_is_named_once_and_never_filled(test):
    X = test.responses.assign(Item7=np.nan)
    with pytest.warns(DataWarning, match="Item7") as caught:
        filled = quick(test.q_matrix, threshold=[0.5], fill_unseen=True).fit_transform(X)
    assert len(caught) == 1
    assert filled.isna().sum().to_dict() == dict.fromkeys(X, 0) | {"Item7": 400}


def test_a_declared_gap_is_left(test):
    given = test.responses.notna() | (np.arange(400) % 2 == 0)[:, None]
    filled = quick(test.q_matrix, threshold=0.5).fit_transform(test.responses, administered=given)
    assert_frame_equal(filled.notna(), given)


def test_it_is_a_step_of_a_pipeline(test):
    steps = quick(test.q_matrix), qml.GDINA(test.q_matrix, "dina", missing="ignore")
    pipeline = make_pipeline(*steps).set_output(transform="pandas").fit(test.responses)
    diagnosis = pipeline.predict(test.responses.iloc[:, ::-1])
    assert qml.profile_recovery(test.profiles, diagnosis)["mmr"] > 0.75


def test_the_plot_shows_the_search(imputer):
    curve, mark = imputer.plot_search(Figure().subplots()).lines
    assert curve.get_ydata().tolist() == imputer.search_.tolist()
    assert mark.get_xdata()[0] == imputer.threshold_


@pytest.mark.parametrize(
    "option",
    [
        {"threshold": 0.4},
        {"threshold": []},
        {"threshold": "high"},
        {"threshold": np.nan},
        {"n_trees": 0},
        {"max_samples": 0.5},
        {"n_jobs": 0},
        {"item_model": "rasch"},
        {"refit": "no"},
        {"fill_unseen": "no"},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_option_is_named(test, option):
    imputer = quick(test.q_matrix, **option)
    with pytest.raises(qml.InputError, match=next(iter(option))):
        imputer.fit(test.responses)
    with pytest.raises(NotFittedError):
        imputer.transform(test.responses)


def test_forests_too_large_are_refused(test):
    with pytest.raises(LimitError, match="Lower n_trees"):
        quick(test.q_matrix, n_trees=10**6).fit(test.responses)
