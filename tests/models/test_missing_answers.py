import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit

import qml
from qml.engine import skipping
from qml.errors import DataWarning, LimitError
from qml.simulation.missing import draw_booklets

DESIGN = {"n_attributes": 4, "n_items": 24, "density": 0.35, "quality": "good"}


def simulate(missing="mnar", rate=0.4, **settings):
    settings = DESIGN | {"item_model": "dina"} | settings
    return qml.simulate(missing=missing, missing_rate=rate, **settings)


def dina(test, **options):
    return qml.GDINA(test.q_matrix, **{"item_model": "dina", "n_init": 1} | options)


def accuracy(test, X=None, **options):
    X = test.responses if X is None else X
    return qml.profile_recovery(test.profiles, dina(test, **options).fit(X).predict(X))["pmr"]


def unfinished(X, share=0.4):
    """Some persons stop between the middle of the test and six items from its end."""
    generator = np.random.default_rng(0)
    stops = np.where(generator.random(len(X)) < share, generator.integers(12, 19, len(X)), 24)
    return X.mask(np.arange(24) >= stops[:, None])


@pytest.fixture(scope="module")
def test():
    return simulate()


@pytest.fixture(scope="module")
def model(test):
    return dina(test).fit(test.responses)


@pytest.mark.parametrize("mechanism", ["mnar", "mixed"])
def test_the_default_reaches_the_target_on_the_published_design(mechanism):
    tests = [
        simulate(mechanism, rate, n_attributes=6, n_items=30, random_state=seed)
        for seed, rate in enumerate([0.3, 0.4, 0.5] * 2)
    ]
    assert np.mean([accuracy(test) for test in tests]) >= 0.78


@pytest.mark.parametrize("item_model", ["gdina", "dina", "dino", "acdm", "llm", "rrum"])
def test_skips_improve_the_diagnosis_under_every_item_model(item_model):
    test = simulate(item_model=item_model)
    ignored = accuracy(test, item_model=item_model, missing="ignore")
    assert accuracy(test, item_model=item_model) > ignored + 0.15


@pytest.mark.parametrize(
    "options",
    [
        {"structure": "independent"},
        {"structure": "higher_order"},
        {"structure": [("A1", "A2")]},
        {"item_model": "auto"},
        {"item_model": "gdina", "monotone": True},
        {"prior": (2, 2)},
    ],
    ids=str,
)
def test_skips_combine_with_the_other_options(test, options):
    model = dina(test, **options).fit(test.responses)
    assert model.converged_
    assert model.log_likelihood_ == pytest.approx(model.score_samples(test.responses).sum())
    assert accuracy(test, **options) > accuracy(test, missing="ignore", **options) + 0.1


@pytest.mark.parametrize("mechanism", ["mcar", "mar", "booklets"])
def test_harmless_gaps_are_ignored_exactly(mechanism):
    test = simulate(mechanism)
    model = dina(test).fit(test.responses)
    assert model.missing_ == "ignore"
    assert model.log_likelihood_ == dina(test, missing="ignore").fit(test.responses).log_likelihood_


def test_forced_on_random_gaps_the_likelihood_stays_near_that_of_r(dataset, reference):
    X, q = dataset("simulated_gaps")
    model = qml.GDINA(q, missing="informative").fit(X)
    assert model.missing_ == "informative"
    deviance = reference("simulated_gaps")["GDINA"]["deviance"]
    assert -2 * model.log_likelihood_ == pytest.approx(deviance, abs=1)


def test_items_that_everyone_skips_more_are_no_evidence(test):
    # The more attributes an item needs, the more it is skipped, by masters as much as by others.
    rates = expit(test.q_matrix.sum(axis=1).to_numpy() - 2.5)
    X = test.complete_responses.mask(np.random.default_rng(0).random((1000, 24)) < rates)
    assert dina(test).fit(X).missing_ == "ignore"
    log_odds = dina(test, missing="informative").fit(X).skip_log_odds_
    assert np.ptp(log_odds, axis=1).mean() < 0.2


def test_survey_weights_do_not_pass_for_evidence():
    test = simulate("mcar")
    reasons = [
        dina(test).fit(test.responses, sample_weight=np.full(1000, weight)).missing_reason_
        for weight in (1, 1e-3)
    ]
    assert reasons[0] == reasons[1]
    assert dina(test).fit(test.responses, sample_weight=np.full(1000, 1e4)).missing_ == "ignore"


def test_the_booklets_of_timss_are_design(dataset):
    X, q = dataset("timss07")
    model = qml.GDINA(q, "dina", n_init=1, tol=0.5).fit(X)
    assert "all are items not given" in model.missing_reason_


def test_the_likelihood_is_that_of_the_answers(test, model):
    chances = model.class_item_probabilities_
    right, wrong = (test.responses.eq(score).to_numpy() for score in (1, 0))
    by_class = np.exp(right @ np.log(chances) + wrong @ np.log(1 - chances))
    by_person = np.log(by_class @ model.class_proportions_)
    assert model.missing_ == "informative"
    assert model.log_likelihood_ == pytest.approx(by_person.sum())
    assert model.score(test.responses) == pytest.approx(by_person.mean())


def test_weights_equal_repeated_rows(test):
    weights = np.arange(1000) % 3
    weighted = dina(test, tol=1e-7, weight_kind="counts").fit(test.responses, sample_weight=weights)
    repeated = dina(test, tol=1e-7).fit(test.responses.iloc[np.repeat(np.arange(1000), weights)])
    assert weighted.skip_log_odds_ == pytest.approx(repeated.skip_log_odds_, abs=1e-4)


def test_the_order_of_columns_and_of_q_does_not_matter(test, model):
    X, expected = test.responses.sample(frac=1, axis=1, random_state=0), test.responses
    other = qml.GDINA(test.q_matrix.iloc[::-1, ::-1], "dina", n_init=1).fit(X)
    expected = model.predict_proba(expected)
    assert_frame_equal(other.predict_proba(X)[expected.columns], expected, atol=1e-9)
    assert_frame_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("kind", ["booklets", "unfinished"])
def test_unseen_items_are_no_evidence_beside_skips(test, kind):
    given = ~draw_booklets(1000, 24, 0.3, np.random.default_rng(0))
    if kind == "unfinished":
        given = unfinished(test.complete_responses).notna()
    model = dina(test).fit(simulate(rate=0.2).responses.where(given))
    X = test.complete_responses.where(given)
    assert model.missing_ == "informative"
    assert_frame_equal(model.predict_proba(X), model.predict_proba(X, administered=given))


@pytest.mark.parametrize("in_order", ["names", "q", "columns"])
def test_unreached_items_are_found_whichever_file_keeps_the_order_of_the_test(test, in_order):
    X, q = unfinished(test.responses), test.q_matrix
    expected = dina(test).fit(X).predict_proba(X)
    shuffle = np.random.default_rng(0).permutation
    if in_order != "names":
        names = shuffle(q.index)
        X, q = X.set_axis(names, axis=1), q.set_axis(names)
    X = X if in_order == "columns" else X.iloc[:, shuffle(24)]
    q = q if in_order == "q" else q.iloc[shuffle(24)]
    assert_frame_equal(qml.GDINA(q, "dina", n_init=1).fit(X).predict_proba(X), expected, atol=1e-9)


def test_an_unfinished_test_alone_is_no_evidence(test):
    model = dina(test, missing="informative").fit(unfinished(test.complete_responses))
    assert model.missing_reason_.endswith("not given or not reached.")


@pytest.mark.parametrize("n_forms", [5, 1000])
def test_a_mask_given_to_fit_still_protects_persons_predicted_without_it(test, n_forms):
    forms = np.random.default_rng(0).random((n_forms, 24)) < 0.7
    given = forms[np.arange(1000) % n_forms]
    model = dina(test).fit(test.responses.where(given), administered=given)
    X = test.complete_responses.where(given)
    assert model.missing_ == "informative"
    assert_frame_equal(model.predict_proba(X), model.predict_proba(X, administered=given))


def test_a_saved_model_serves_one_person_as_it_serves_all(test, tmp_path):
    X = unfinished(test.responses.mask(draw_booklets(1000, 24, 0.2, np.random.default_rng(0))))
    X.iloc[3] = np.nan
    model = dina(test).fit(X)
    qml.save(model, tmp_path / "model.skops")
    loaded = qml.load(tmp_path / "model.skops")
    alone = pd.concat([loaded.predict_proba(X.iloc[[row]]) for row in range(40)])
    assert loaded.missing_ == "informative"
    assert_frame_equal(alone, model.predict_proba(X)[:40], atol=1e-12)
    assert alone.iloc[3].isna().all()


def test_a_long_test_with_many_skips():
    test = simulate(rate=0.5, n_items=400, n_attributes=2, n_persons=100)
    assert accuracy(test) == 1


def test_bad_options_and_masks_are_refused(test):
    with pytest.raises(qml.InputError, match="missing must be one of"):
        dina(test, missing="zero").fit(test.complete_responses)
    with pytest.raises(qml.InputError, match="False for 16,000 cells that hold an answer"):
        dina(test).fit(test.responses, administered=test.responses.isna())


def test_too_large_a_model_is_refused_or_announced(test, monkeypatch):
    monkeypatch.setattr(skipping, "MAX_PRIOR_CELLS", 16)
    with pytest.raises(LimitError, match="at most 1 combinations"):
        dina(test, missing="informative").fit(test.responses)
    with pytest.warns(DataWarning, match="Gaps were ignored"):
        assert dina(test).fit(test.responses).missing_ == "ignore"
