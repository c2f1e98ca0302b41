import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.exceptions import ConvergenceWarning

import qml
from qml.errors import DataWarning, InputError


def probabilities(mastery):
    return mastery[["A_probability", "B_probability"]].to_numpy()


def test_planted_errors_are_found_and_used(analysis, small):
    X, q, truth = small
    assert_frame_equal(analysis.revised.q_matrix, truth)
    assert_frame_equal(analysis.revised.expert_q_matrix, q)
    sheet = analysis.revised.review_sheet[["item", "attribute", "change", "accept"]]
    assert sorted(sheet.to_numpy().tolist()) == [
        ["I5", "B", "add", "yes"],
        ["I6", "A", "add", "yes"],
    ]
    by_hand = qml.GDINA(truth).fit(X)
    np.testing.assert_allclose(probabilities(analysis.mastery), by_hand.predict_proba(X))
    assert analysis.fit["bic"] == pytest.approx(qml.fit_statistics(by_hand, X)["bic"])
    assert analysis.q_checks["q_matrix"].unique().tolist() == ["expert", "revised"]
    assert "The skills of 2 items were changed" in repr(analysis)
    assert "I5 also needs B" in repr(analysis) and "fits better" in repr(analysis)


def test_default_method(X, q):
    analysis = qml.analyze(X, q)
    assert_frame_equal(analysis.revised.q_matrix, qml.QMatrixReviser(q).fit(X).q_matrix_)
    assert analysis.tables["q_matrix_probabilities"].shape == q.shape
    assert "A percentage is the chance" in analysis.report()


def test_keep_q_still_proposes(X, q, small):
    analysis = qml.analyze(X, q, method="gdi", keep_q=True)
    assert_frame_equal(analysis.revised.q_matrix, small[2])
    by_hand = qml.GDINA(q).fit(X)
    np.testing.assert_allclose(probabilities(analysis.mastery), by_hand.predict_proba(X))
    assert analysis.fit["log_likelihood"] == pytest.approx(by_hand.log_likelihood_)
    assert "uses the expert's Q-matrix" in repr(analysis)


@pytest.mark.parametrize("no", ["no", " No ", 0, False, "否", "reject", "", np.nan])
def test_review_accepts_only_some(analysis, X, q, no):
    sheet = analysis.revised.review_sheet.astype({"accept": object})
    sheet.loc[sheet["item"] == "I6", "accept"] = no
    reviewed = qml.analyze(X, q, method=None, review=sheet)
    q.loc["I5", "B"] = 1
    assert_frame_equal(reviewed.model.q_.frame(), q)
    assert_frame_equal(reviewed.revised.q_matrix, q)


def test_review_may_drop_rows_and_add_its_own(X, q):
    own = pd.DataFrame(
        [[" i1", "b", "Add", "YES"]], columns=["Item", "attribute", "change", "accept"]
    )
    reviewed = qml.analyze(X, q, method="gdi", review=own)
    sheet = reviewed.revised.review_sheet.set_index("item")
    assert sheet["accept"].to_dict() == {"I5": "no", "I6": "no", "I1": "yes"}
    assert (reviewed.model.q_.frame() - q).stack().pipe(lambda d: d[d != 0]).to_dict() == {
        ("I1", "B"): 1
    }
    assert "your own" in reviewed.report() and "rejected" in reviewed.report()


@pytest.mark.parametrize("accept", ["yes", "no"])
def test_review_beside_the_revised_q_matrix_is_refused(analysis, X, small, accept):
    sheet = analysis.revised.review_sheet.assign(accept=accept)
    with pytest.raises(InputError, match="expert's original Q-matrix"):
        qml.analyze(X, small[2], method=None, review=sheet)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["I99", "A", "add", "yes"]], "I99"),
        ([["I1", "C", "add", "yes"]], "'C'"),
        ([["I1", "B", "swap", "yes"]], "swap"),
        ([["I1", "B", "add", "maybe"]], "yes or no"),
        ([["I1", "B", "add", "x"]], "yes or no"),
        ([["I1", "B", "add", "yes"], ["I1", "B", "add", "no"]], "twice"),
        ([["I1", "A", "remove", "yes"]], "no attribute to item 'I1'"),
    ],
)
def test_bad_review_is_refused(X, q, rows, message):
    sheet = pd.DataFrame(rows, columns=["item", "attribute", "change", "accept"])
    with pytest.raises(InputError, match=message):
        qml.analyze(X, q, method=None, review=sheet)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be"),
        ({"mising_codes": [9]}, "no option 'mising_codes'"),
        ({"item_model": "rasch"}, "item_model"),
        ({"n_resamples": -1}, "n_resamples"),
        ({"random_state": "one"}, "random_state"),
        ({"review": pd.DataFrame({"item": []})}, "needs one column"),
        ({"review": [1]}, "review must be"),
        ({"review": pd.DataFrame(), "keep_q": True}, "not both"),
        ({"locked": ["I99"]}, "I99"),
    ],
)
def test_bad_options(X, q, options, message):
    with pytest.raises(InputError, match=message):
        qml.analyze(X, q, **options)


def test_what_is_set_aside_keeps_its_row(X, q):
    X["I1"], X.iloc[0], X.iloc[1, 2:] = 1.0, np.nan, np.nan
    options = {"locked": ["I1", "I5"], "item_model": {"I1": "dina", "I2": "dino"}}
    analysis = qml.analyze(X, q, method="gdi", **options)
    mastery = analysis.mastery
    assert mastery.index.equals(X.index) and mastery["in_fit"].tolist()[:3] == [False, False, True]
    assert np.isnan(probabilities(mastery)).any(axis=1).tolist()[:3] == [True, False, False]
    assert "Answered only 2" in mastery["note"].iloc[1]
    assert analysis.model.n_persons_ == 298 and analysis.model.item_models_[:2] == ["dino", "gdina"]
    q.loc["I6", "A"] = 1
    assert_frame_equal(analysis.revised.q_matrix, q)
    assert "set aside 1 item: I1" in repr(analysis) and "without 2 persons" in repr(analysis)


def test_arrays_keep_their_numbers(X, q, tmp_path):
    X["I1"] = 1.0
    analysis = qml.analyze(X.to_numpy(), q.to_numpy(), method="gdi")
    assert sorted(analysis.revised.review_sheet["item"]) == ["Item5", "Item6"]
    analysis.write(tmp_path)
    again = qml.diagnose(qml.load(tmp_path / "model.skops"), X.to_numpy())
    assert_frame_equal(again, analysis.mastery.drop(columns="in_fit"))


@pytest.mark.parametrize("name", ["model", "item", "proportion", "profile", "index", "note", 1])
def test_attribute_named_like_a_column(X, q, name):
    analysis = qml.analyze(X, q.rename(columns={"A": name}), method=None)
    assert analysis.attributes.index.tolist() == [name, "B"]
    assert analysis.tables["profiles"].shape == (4, 3) and "Diagnosis report" in analysis.report()


def test_one_attribute(X, q):
    with pytest.warns(DataWarning, match="nothing to revise"):
        analysis = qml.analyze(X, q[q["A"] == 1][["A"]])
    assert repr(analysis).count("nothing to revise") == 1
    assert analysis.revised.review_sheet.empty and "Diagnosis report" in analysis.report()


def test_more_profiles_than_persons_take_a_higher_order_structure():
    test = qml.simulate(n_persons=32, n_attributes=5)

    def structure(X, **options):
        return qml.analyze(X, test.q_matrix, method=None, n_init=1, **options).model.structure_

    assert structure(test.responses[:31]) == "higher_order"
    assert (
        structure(test.responses)
        == structure(test.responses[:31], structure="saturated")
        == "saturated"
    )


def test_cap_on_iterations_comes_first(X, q):
    with pytest.warns(ConvergenceWarning):
        analysis = qml.analyze(X, q, method=None, max_iter=2)
    assert analysis.findings[0].headline == "The fit did not converge."
    assert "did not converge" in analysis.report()


def test_flaws_are_named_in_the_findings(X, small):
    q = small[2].assign(C=small[2]["A"])
    X["I2"], X["I9"] = 1 - X["I2"], X["I7"]
    text = repr(qml.analyze(X, q, method=None, second_rater=1 - q, diagnosis="plug_in"))
    assert "reverse-keyed items: I2" in text and "duplicated items: I9" in text
    assert "cannot be told apart: (A, C)" in text and "kappa" in text


def test_extreme_mastery_rate_joins_the_log(small):
    generator, q = np.random.default_rng(0), small[2]
    profiles = generator.random((1000, 2)) < [0.98, 0.5]
    ideal = profiles @ q.to_numpy().T == q.sum(axis=1).to_numpy()
    X = pd.DataFrame(ideal ^ (generator.random(ideal.shape) < 0.05), columns=q.index)
    log = qml.analyze(X, q, method=None).cleaned.log
    assert log.loc[log["gate"] == "mastery rates", "name"].tolist() == ["A"]


def test_gaps_are_counted_by_kind(X, q):
    X.iloc[:100, 0], X.iloc[100:107, 3] = 7, np.nan
    analysis = qml.analyze(X, q, method=None, not_administered_codes=[7])
    gaps = analysis.gaps
    assert gaps.by_item.loc[["I1", "I4"]].to_numpy().tolist() == [[200, 0, 100], [293, 7, 0]]
    assert gaps.patterns.index.tolist() == [193, 100, 7]
    assert gaps.patterns.sum().tolist() == [1, 0, 0, 1, 0, 0, 0, 0, 0, 0]
    assert gaps.treatments.loc["any", "persons"] == gaps.sensitivity["changes"].sum()
    assert "0.2% of the answers are missing because of skips" in repr(analysis)
    assert "3.3% of the answers are missing because the item was not given" in repr(analysis)


def test_sensitivity_goes_on_without_forests_past_their_limit(X, q, monkeypatch):
    monkeypatch.setattr("qml.imputation.rfti.MAX_DRAWS", 1)
    X.iloc[:7, 3] = np.nan
    analysis = qml.analyze(X, q, method=None)
    assert analysis.gaps.treatments.index.tolist() == ["ignore", "wrong", "any"]
    assert "RFTI" not in analysis.report()


def test_bootstrap_and_support_on_request(X, q):
    analysis = qml.analyze(X, q, method="gdi", n_resamples=2, support=True, n_jobs=1)
    assert analysis.attributes["bootstrap_agreement"].between(0.9, 1).all()
    assert "Same over resamples" in analysis.report() and "support a revision" in analysis.report()


def test_record_repeats_an_unseeded_run(X, q):
    key = pd.Series(1, X.columns)
    options = {"key": key, "missing_codes": np.array([9]), "min_answered": np.float64(0.5)}
    first = qml.analyze(X.replace(0, 2), q, method=None, random_state=None, **options)
    record = json.loads(json.dumps(first.record, allow_nan=False))
    assert (
        record["settings"]["missing_codes"] == [9] and record["versions"]["qml"] == qml.__version__
    )
    again = qml.analyze(X.replace(0, 2), q, method=None, random_state=record["seed"], **options)
    assert_frame_equal(first.mastery, again.mastery, check_exact=True)


def test_standard_errors_are_computed_once(X, q, monkeypatch):
    calls, compute = [], qml.GDINA.parameter_tables
    monkeypatch.setattr(
        qml.GDINA, "parameter_tables", lambda *arguments: calls.append(1) or compute(*arguments)
    )
    analysis = qml.analyze(X, q, method=None)
    assert len(calls) == 1
    errors = analysis.parameters["standard_error"].xs("guess", level="parameter")
    assert analysis.items["guess_se"].tolist() == errors.tolist()
