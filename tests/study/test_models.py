"""Studies of diagnosis models and imputers."""

import subprocess
import sys

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qml
from qml.errors import InputError

GRID = qml.Grid(n_attributes=3, n_items=9, n_persons=[150, 200], missing_rate=0.1, wrong=0.1)
PLUG_IN = qml.GDINA(None, diagnosis="plug_in")
AS_WRONG = SimpleImputer(strategy="constant", fill_value=0)


class Always(BaseEstimator):
    def __init__(self, probability=0.8):
        self.probability = probability

    def fit(self, X):
        return self

    def predict_proba(self, X):
        return np.full((len(X), 3), self.probability)

    predict = predict_proba


@pytest.fixture(scope="module")
def study():
    imputer = qml.RFTIImputer(None, 0.7, n_trees=3)
    methods = {"gdina": PLUG_IN, "npc": "npc", "always": Always(), "rfti": imputer}
    methods["<b>wrong</b>"] = make_pipeline(AS_WRONG, PLUG_IN)
    return qml.run_study(GRID, methods, n_jobs=1)


@pytest.fixture(scope="module")
def first(study):
    """The first test, and each method's measures on it."""
    return GRID.plan(0)[0].simulate(), study.results.groupby("method").first(skipna=False)


def test_a_model_is_judged_as_by_hand(first):
    test, found = first
    model = qml.GDINA(test.q_matrix, diagnosis="plug_in").fit(test.responses)
    expected = qml.profile_recovery(test.profiles, model.predict(test.responses))
    assert found.loc["gdina", ["pmr", "mmr"]].tolist() == expected.tolist()
    assert found.loc["gdina", "seconds"] > 0


def test_calibration_of_a_constant_probability(first):
    test, found = first
    share = test.profiles.to_numpy().mean()
    expected = [share, 0.8, share * 0.2**2 + (1 - share) * 0.8**2, abs(0.8 - share)]
    assert found.loc["always", ["mmr", "stated", "brier", "ece"]].tolist() == pytest.approx(
        expected
    )
    assert found.loc["npc", ["brier", "ece"]].isna().all()  # it states no probabilities


def test_an_imputer_is_judged_by_the_hidden_answers(first):
    test, found = first
    hidden = test.complete_responses.to_numpy()[test.responses.isna()]
    assert found.loc["<b>wrong</b>", ["filled", "filled_right"]].tolist() == [
        1,
        np.mean(hidden == 0),
    ]
    assert 0 < found.loc["rfti", "filled"] < 1 and found.loc["rfti", "mmr"] > 0.6


def test_the_view_is_short_and_keeps_text_as_text(study):
    page = study._repr_html_()
    assert "&lt;b&gt;wrong" in page and "n_persons" in page and "mmr_se" in page
    assert "unchanged" not in page and "qrr" not in page and "pmr_se" not in page


def test_models_beside_revisers_are_written_and_resumed(tmp_path):
    methods = ["gdi", PLUG_IN, make_pipeline(AS_WRONG, qml.NPC(None))]
    study = qml.run_study(GRID, methods, tmp_path, n_jobs=1)
    assert study.summary().index.tolist() == [
        "unchanged",
        "gdi",
        "GDINA(diagnosis='plug_in')",
        "SimpleImputer(fill_value=0, strategy='constant') + NPC",
    ]
    assert study.summary()["qrr"].notna().tolist() == [True, True, False, False]
    assert study.summary()["tests"].eq(2).all()
    assert {path.name for path in tmp_path.glob("*.png")} == {"qrr.png", "mmr.png"}
    # The times would differ if anything were run again.
    assert_frame_equal(
        qml.run_study(GRID, methods, tmp_path, n_jobs=1).results, study.results, check_exact=True
    )


def test_a_step_may_be_a_function_without_a_name():
    filler = FunctionTransformer(lambda X: X.fillna(0))
    summary = qml.run_study(GRID, [filler, AS_WRONG], n_jobs=1).summary()
    assert summary.index[0] == "FunctionTransformer(func=<lambda>)"
    assert summary["failed"].eq(0).all() and summary["filled_right"].nunique() == 1


def test_a_function_that_was_edited_is_run_again(tmp_path):
    script, shares = tmp_path / "study.py", []
    for score in (0, 1):
        script.write_text(
            "import qml, sklearn.preprocessing\n"
            f"def fill(X): return X.fillna({score})\n"
            "grid = qml.Grid(n_attributes=3, n_items=9, n_persons=150, missing_rate=0.1)\n"
            "filler = {'mine': sklearn.preprocessing.FunctionTransformer(fill)}\n"
            "print(qml.run_study(grid, filler, 'out', n_jobs=1).results['filled_right'].item())\n"
        )
        shares.append(float(subprocess.check_output([sys.executable, script], cwd=tmp_path)))
    assert sum(shares) == pytest.approx(1) and shares[0] != shares[1]


def test_an_unknown_name_is_told_of_the_models():
    with pytest.raises(InputError, match=r"gdi.*gdina.*rfti"):
        qml.run_study(GRID, ["gdna"])
