import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import qml
from qml.errors import DataWarning, InputError


@pytest.fixture
def X(dataset):
    return dataset("simulated")[0].astype(float)


@pytest.fixture
def q(dataset):
    return dataset("simulated")[1]


def logged(cleaned, gate):
    return cleaned.log.loc[cleaned.log["gate"] == gate, "name"].tolist()


@pytest.mark.parametrize("name", ["simulated", "ecpe", "probability", "fractions", "timss07"])
def test_sound_data_is_left_alone(dataset, name):
    X, q = dataset(name)
    cleaned = qml.clean(X, q)
    pd.testing.assert_frame_equal(cleaned.responses, X.astype(float), check_names=False)
    pd.testing.assert_frame_equal(cleaned.q_matrix, q)
    assert set(cleaned.log["subject"]) <= {"test"}
    assert cleaned.administered is None


def test_order_case_and_extra_columns(X, q):
    messy = X.iloc[:, ::-1].rename(columns=str.lower).assign(sex="f", grade=9)
    cleaned = qml.clean(messy, q)
    pd.testing.assert_frame_equal(cleaned.responses, qml.clean(X, q).responses)
    assert logged(cleaned, "alignment") == ["sex", "grade", ""]


def test_without_names_the_log_says_so(X, q):
    for responses, matrix in [(X.to_numpy(), q), (X, q.to_numpy()), (X.to_numpy(), q.to_numpy())]:
        cleaned = qml.clean(responses, matrix)
        assert "by position" in cleaned.log["reason"][0]
        assert type(cleaned.responses) is type(responses)
        np.testing.assert_array_equal(cleaned.responses, X)


def test_codes_must_be_declared(X, q):
    X.iloc[0, :4] = [9, -1, 7, 8]
    before = X.copy()
    with pytest.raises(InputError, match="Undeclared codes: -1, 7, 8"):
        qml.clean(X, q, missing_codes=[9])
    cleaned = qml.clean(
        X, q, missing_codes=[9], wrong_codes=[-1], not_administered_codes=7, not_reached_codes=8
    )
    np.testing.assert_array_equal(cleaned.responses.iloc[0, :4], [np.nan, 0, np.nan, np.nan])
    assert np.argwhere(~cleaned.administered).tolist() == [[0, 2], [0, 3]]
    assert "taken as wrong ('I02': 1)" in cleaned.log["reason"][1]
    pd.testing.assert_frame_equal(X, before)


def test_constant_items(X, q):
    X["I01"], X["I02"], X["I03"] = 1, np.resize([0, np.nan], len(X)), np.nan
    cleaned = qml.clean(X, q)
    assert logged(cleaned, "constant items") == ["I01", "I02", "I03"]
    assert list(cleaned.responses) == list(cleaned.q_matrix.index) == list(q.index[3:])
    assert "bad recode" in "".join(qml.clean(X.assign(I04=0), q).log["reason"])
    with pytest.raises(InputError, match="Every item is constant"):
        qml.clean(X * 0, q)


def test_attribute_without_items_is_set_aside_too(X, q):
    cleaned = qml.clean(X.assign(I01=1), q.assign(rare=q.index == "I01"))
    assert logged(cleaned, "constant items") == ["I01", "rare"]
    assert list(cleaned.q_matrix) == list(q)


def test_reverse_keyed_and_duplicated_items_are_named_and_kept(X, q):
    X["I05"], X["I09"] = 1 - X["I05"], X["I02"].mask(np.arange(len(X)) < 50)
    cleaned = qml.clean(X, q)
    assert logged(cleaned, "reverse-keyed items") == ["I05"]
    assert logged(cleaned, "duplicated items") == ["I09"]
    assert cleaned.responses.shape == X.shape


def test_invalid_persons_keep_their_rows(X, q):
    X.iloc[0], X.iloc[1], X.iloc[2], X.iloc[3, 7:], X.iloc[4, 8:] = 1, 0, np.nan, np.nan, np.nan
    cleaned = qml.clean(X, q)
    assert logged(cleaned, "invalid persons") == ["P0003", "P0004"]
    assert np.flatnonzero(cleaned.sample_weight == 0).tolist() == [2, 3]
    pd.testing.assert_frame_equal(cleaned.responses, X, check_names=False)
    assert qml.clean(X, q, min_answered=0).set_aside.sum() == 1


@pytest.mark.parametrize("gap", [np.nan, 7])
def test_left_out_by_booklet_count_against_nobody(X, q, gap):
    X = X.mask(np.arange(len(X))[:, None] % 3 != np.arange(15) // 5, gap)
    X.iloc[0, 1:5] = np.nan
    assert np.flatnonzero(qml.clean(X, q, not_administered_codes=7).set_aside).tolist() == [0]


def test_sparse_test_does_not_lose_most_persons(X, q):
    cleaned = qml.clean(X.mask(np.random.default_rng(0).random(X.shape) < 0.6), q)
    assert cleaned.set_aside.mean() < 0.05
    assert "bar was lowered" in cleaned.log["reason"][0]


def test_same_option_throughout(X, q):
    key = np.resize(list("ABC"), 15)
    X.iloc[0], X.iloc[1] = 1, 0
    raw = pd.DataFrame(np.where(X == 1, key, np.resize(list("DA"), 15)), X.index, X.columns)
    raw = raw.mask((X == 0) & (raw == key), "B")
    raw.iloc[2] = "c"
    cleaned = qml.clean(raw, q, key=pd.Series(key, q.index))
    assert logged(cleaned, "invalid persons") == ["P0003"]
    np.testing.assert_array_equal(cleaned.responses[3:], X[3:])


def test_response_times(X, q):
    by_item = pd.DataFrame(30.0, X.index, X.columns)
    by_item.iloc[5], by_item.iloc[6], by_item.iloc[7] = 2, 10, np.nan
    total = by_item.sum(axis=1, min_count=1)
    for times in (by_item.iloc[::-1, ::-1], total[::-1], total.to_numpy(), "seconds"):
        cleaned = qml.clean(X.assign(seconds=total), q, times=times)
        assert logged(cleaned, "invalid persons") == ["P0006"]
    assert qml.clean(X, q, times=total, min_time=12).set_aside.sum() == 2


def test_sample_size_and_repeated_ids(X, q):
    assert logged(qml.clean(X[:200], q), "sample size") == []
    assert logged(qml.clean(X[:199], q), "sample size") == [""]
    assert logged(qml.clean(X.rename({"P0002": "P0001"}), q), "alignment") == ["P0001"]


@pytest.mark.parametrize(
    "options",
    [{"min_answered": 50}, {"min_time": 3}, {"times": [1, 2]}, {"key": ["ABC"]}, {"max_score": 0}],
)
def test_bad_options(X, q, options):
    with pytest.raises(InputError):
        qml.clean(X, q, **options)


def test_the_headings_of_the_users_table_are_left_alone(X, q):
    # Before 2.3, pandas gives np.array its own memory and no copy.
    headings = [f"{item} (1 pt)" for item in X.columns]
    table = X.set_axis(pd.Index(headings, dtype=object), axis=1)
    qml.clean(table, q)
    assert table.columns.tolist() == headings


def test_replay_on_one_person(X, q, tmp_path):
    cleaner = qml.clean(X.assign(I01=1), q, missing_codes=[9]).cleaner
    qml.save(cleaner, tmp_path / "cleaner.skops")
    person = X[:1].assign(I02=9).drop(columns="I01")
    cleaned = qml.load(tmp_path / "cleaner.skops").clean(person)
    np.testing.assert_array_equal(cleaned.responses, person.replace(9, np.nan))
    assert cleaner.transform(X)["I01"].isna().all()
    with pytest.raises(InputError, match="'I03'"):
        cleaner.transform(X.drop(columns="I03"))


def test_cleaner_warns_of_matching_by_position(X, q):
    with pytest.warns(DataWarning, match="by position"):
        qml.Cleaner(q).fit_transform(X.to_numpy())


@pytest.mark.filterwarnings("ignore::qml.errors.DataWarning")
def test_pipeline_fits_as_cleaning_by_hand_does(X, q):
    X["I01"], X.iloc[:20, 4:] = 1, 9
    pipeline = make_pipeline(qml.Cleaner(q, missing_codes=[9]), qml.GDINA(q, missing="ignore"))
    cleaned = qml.clean(X, q, missing_codes=[9])
    model = qml.GDINA(cleaned.q_matrix, missing="ignore")
    model.fit(cleaned.responses, sample_weight=cleaned.sample_weight)
    np.testing.assert_allclose(
        clone(pipeline).fit(X).predict_proba(X), model.predict_proba(cleaned.responses), atol=0.02
    )
    assert np.isfinite(cross_val_score(pipeline, X, cv=2)).all()
