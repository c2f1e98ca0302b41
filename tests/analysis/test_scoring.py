import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline

import qml
from qml.errors import InputError


@pytest.fixture(scope="module")
def cohort(small, tmp_path_factory):
    """Raw choices with codes, informative skips and a constant item; and their saved model."""
    X, _, q = small
    generator = np.random.default_rng(0)
    raw = X.map({0: "B", 1: "A"}.get).astype(object)
    raw = raw.mask((X == 0) & (generator.random(X.shape) < 0.3), "9")
    raw.iloc[:60, 2], raw.iloc[60:70, 4], raw["I10"] = "7", "*", "A"
    key_file = tmp_path_factory.mktemp("cohort") / "key.csv"
    pd.Series("A", X.columns.rename("item"), name="answer").to_csv(key_file)
    codes = {"missing_codes": [9], "wrong_codes": ["*"], "not_administered_codes": [7]}
    analysis = qml.analyze(raw, q, method=None, key=key_file, missing="informative", **codes)
    qml.save(analysis.model, path := key_file.with_name("model.skops"))
    key_file.unlink()
    return raw, analysis.mastery.drop(columns="in_fit"), qml.load(path)


@settings(max_examples=12)
@given(
    rows=st.lists(st.integers(0, 299), min_size=1, max_size=5, unique=True),
    order=st.permutations(range(10)),
)
def test_any_batch_gets_the_diagnosis_of_the_analysis(cohort, rows, order):
    raw, mastery, model = cohort
    assert_frame_equal(
        qml.diagnose(model, raw.iloc[rows, order]), mastery.iloc[rows], check_dtype=False
    )


def test_person_who_skipped_what_others_were_not_given(cohort):
    raw, _, model = cohort
    raw = raw.iloc[[100, 0]].copy()
    raw.iloc[0, 2] = "9"
    alone, together = qml.diagnose(model, raw[:1]), qml.diagnose(model, raw)
    assert_frame_equal(alone, together[:1], check_dtype=False)


def test_new_codes_join_the_old(cohort):
    raw, mastery, model = cohort
    recoded = raw.copy()
    recoded["I1"] = recoded["I1"].replace("9", "99")
    with pytest.raises(InputError, match="99"):
        qml.diagnose(model, recoded)
    assert_frame_equal(qml.diagnose(model, recoded, missing_codes=99), mastery)
    assert model.cleaner_.missing_codes == [9]


def test_saved_model_names_no_person(X, q):
    X.iloc[0] = np.nan
    analysis = qml.analyze(X, q, method=None)
    assert "001" in analysis.cleaned.log["name"].tolist() and analysis.model.cleaner_.log_.empty


@pytest.mark.parametrize(
    "build",
    [
        qml.GDINA,
        qml.NIDA,
        qml.PolytomousDINA,
        lambda q: qml.GDINA(q.to_numpy()),
        lambda q: qml.MixDINA([q, q.assign(B=1)], structure="saturated", n_init=1),
        lambda q: qml.QMatrixReviser(q, "gdi"),
        lambda q: make_pipeline(qml.RFTIImputer(q, 0.7, n_trees=3), qml.GDINA(q)),
    ],
)
@pytest.mark.filterwarnings("ignore:.*matched by position")
def test_any_fitted_model_diagnoses(X, q, build):
    X.iloc[:5, 1] = np.nan
    model = build(q).fit(X)
    table = qml.diagnose(model, X.fillna(9), missing_codes=[9])
    np.testing.assert_allclose(table.iloc[:, 1:3], model.predict_proba(X))


@pytest.mark.filterwarnings("ignore:Nobody answered")
def test_pipeline_with_an_item_set_aside(X, q):
    X["I1"], X.iloc[:5, 1] = 1.0, 7
    model = make_pipeline(qml.Cleaner(q, not_reached_codes=[7]), qml.GDINA(q)).fit(X)
    np.testing.assert_allclose(qml.diagnose(model, X).iloc[:, 1:3], model.predict_proba(X))


@pytest.mark.parametrize("build", [qml.GDINA, qml.Cleaner, qml.RFTIImputer, len])
def test_other_things_are_refused(X, q, build):
    with pytest.raises(InputError, match="fitted diagnosis model"):
        qml.diagnose(build(q), X)


@pytest.mark.filterwarnings("ignore:The responses have no item names")
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_the_model_takes_the_unnamed_table_from_which_an_item_was_set_aside(X, q, form):
    X["I3"] = 1
    X, q = form(X.to_numpy()), form(q.to_numpy())
    analysis = qml.analyze(X, q, method=None)
    expected = analysis.mastery.iloc[:, 1:3]
    np.testing.assert_allclose(analysis.model.predict_proba(X), expected)


def test_score_says_when_the_diagnosis_is_averaged(command, X, q, tmp_path):
    qml.save(qml.GDINA(q).fit(X[:30]), tmp_path / "model.skops")
    X[:2].to_csv(tmp_path / "new.csv")
    result = command("score", tmp_path / "model.skops", tmp_path / "new.csv")
    assert "averages over the uncertainty" in result.err and "averages" not in result.out
