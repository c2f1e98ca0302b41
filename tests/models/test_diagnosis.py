"""The diagnosis that averages over the parameters: when it is used, and what it promises."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import qml
from qml.engine import averaging
from qml.engine.em import Solution
from qml.engine.items import ITEM_MODELS
from qml.errors import InputError, LimitError
from qml.models import gdina
from qml.models.base import Known
from qml.models.diagnosis import rival_maxima
from qml.profiles import profile_index

pytestmark = pytest.mark.filterwarnings("ignore::qml.errors.DataWarning")


def simulate(n_persons=30, **settings):
    usual = {"n_attributes": 4, "n_items": 16, "item_model": "mixed", "quality": "good"}
    return qml.simulate(n_persons=n_persons, **usual | settings)


@pytest.fixture(scope="module")
def small():
    test = simulate(missing_rate=0.1)
    return test.responses, test.q_matrix, qml.GDINA(test.q_matrix).fit(test.responses)


def test_classes_are_right_as_often_as_stated_and_more_often_than_at_the_estimates():
    tests = [simulate(random_state=seed) for seed in range(12)]
    truth, right, stated = np.vstack([test.profiles for test in tests]), {}, {}
    for way in ("auto", "plug_in"):
        models = [qml.GDINA(test.q_matrix, diagnosis=way).fit(test.responses) for test in tests]
        found = np.vstack(
            [m.predict_proba(t.responses) for m, t in zip(models, tests, strict=True)]
        )
        right[way], stated[way] = (
            np.mean((found > 0.5) == truth),
            np.maximum(found, 1 - found).mean(),
        )
    assert stated["auto"] == pytest.approx(right["auto"], abs=0.025)
    assert stated["plug_in"] > right["plug_in"] + 0.08
    assert right["auto"] > right["plug_in"] + 0.01


def test_coin_flips_get_no_sure_diagnosis():
    q, X = simulate().q_matrix.to_numpy(), np.random.default_rng(0).integers(0, 2, (300, 16))
    assert qml.classification_accuracy(qml.GDINA(q).fit(X), X)["accuracy"].max() < 0.75


def test_auto_averages_in_a_thin_sample_alone_and_says_so(small):
    assert small[2].diagnosis_ == "posterior"
    assert "some of them are uncertain" in small[2].diagnosis_reason_
    test = simulate(3000)
    assert qml.GDINA(test.q_matrix).fit(test.responses).diagnosis_ == "plug_in"
    weak = simulate(1500, quality="low")
    assert qml.GDINA(weak.q_matrix).fit(weak.responses).diagnosis_ == "posterior"


def test_a_rival_counts_if_it_is_about_as_high_and_diagnoses_otherwise():
    test = simulate(300)
    model = qml.GDINA(test.q_matrix).fit(test.responses)
    problem, best, *_ = model._fit(model._read(test.responses, None, None), Known())
    other = best.parameters.copy()
    problem.split(other)[0][:] = problem.measurement.start(None)

    def counts(parameters, loss):
        rival = Solution(parameters, best.objective - loss, 1, True)
        return any(True for _ in rival_maxima(problem, best._replace(rivals=(rival,))))

    assert counts(other, 1)
    assert not counts(other, 20)
    assert not counts(best.parameters, 1)


def test_estimates_and_fit_statistics_do_not_depend_on_the_diagnosis(small):
    X, q, model = small
    plug_in = qml.GDINA(q, diagnosis="plug_in").fit(X)
    assert plug_in.log_likelihood_ == model.log_likelihood_
    assert plug_in.score(X) == model.score(X)
    pd.testing.assert_frame_equal(plug_in.item_parameters_, model.item_parameters_)
    pd.testing.assert_series_equal(qml.fit_statistics(plug_in, X), qml.fit_statistics(model, X))
    pd.testing.assert_frame_equal(qml.item_fit(plug_in, X), qml.item_fit(model, X))


def test_every_table_tells_the_same_story(small):
    X, _, model = small
    mastery = model.predict_proba(X).to_numpy()
    assert np.allclose(model.predict_profile_proba(X) @ model.profiles_, mastery)
    assert np.allclose(qml.person_table(model, X).filter(like="_probability"), mastery)
    assert np.array_equal(qml.classify(model, X, "map").iloc[:, :4], model.predict_profile(X))
    stated = np.maximum(mastery, 1 - mastery).mean(axis=0)
    assert np.allclose(qml.classification_accuracy(model, X)["accuracy"][:4], stated)
    assert np.allclose(qml.attribute_table(model, X)["accuracy"], stated)


@pytest.mark.parametrize("most_to_sum", [512, 0])
def test_a_result_depends_on_neither_the_batch_nor_any_order(small, most_to_sum, monkeypatch):
    monkeypatch.setattr(averaging, "MOST_PROFILES_TO_SUM", most_to_sum)
    X, q, model = small
    whole = model.predict_proba(X)
    assert np.allclose(model.predict_proba(X.iloc[[7, 3]]), whole.iloc[[7, 3]], atol=1e-12)
    turned = qml.GDINA(q.iloc[::-1, ::-1]).fit(X.iloc[::-1, ::-1])
    assert np.allclose(turned.predict_proba(X)[whole.columns], whole, atol=1e-12)


def test_a_count_of_two_is_the_row_twice(small):
    X, q, _ = small
    weighted = qml.GDINA(q, weight_kind="counts").fit(X, sample_weight=np.full(len(X), 2.0))
    doubled = qml.GDINA(q).fit(pd.concat([X, X], ignore_index=True))
    assert np.allclose(weighted.predict_proba(X), doubled.predict_proba(X))


@pytest.mark.parametrize("structure", ["saturated", [("A1", "A2"), ("A2", "A3"), ("A4", "A3")]])
def test_a_chain_for_each_person_finds_the_sum_over_profiles(small, structure, monkeypatch):
    X, q, _ = small
    model = qml.GDINA(q, structure=structure).fit(X)
    exact = model.predict_proba(X).to_numpy()
    monkeypatch.setattr(averaging, "MOST_PROFILES_TO_SUM", 0)
    monkeypatch.setattr(averaging, "_SWEEPS_A_DRAW", 200)
    assert np.allclose(model.predict_proba(X), exact, atol=0.02)


def errors_against_the_truth(item_model):
    """The mean error of the draws, that of the estimates, and the first in standard deviations."""
    test = simulate(1500, n_attributes=3, n_items=12, item_model=item_model)
    q, profiles, truth = (
        table.to_numpy() for table in (test.q_matrix, test.profiles, test.chances)
    )
    model = qml.GDINA(q, item_model, diagnosis="posterior").fit(test.responses.to_numpy())
    estimates, draws = model.class_item_probabilities_, model.fitted_.draws()
    q = q[draws.items][:, draws.attributes]
    cells = averaging.cell_edges(q)[:-1] + profiles[:, draws.attributes] @ averaging.bit_values(q).T
    errors = draws.success.mean(axis=0)[cells] - truth[:, draws.items]
    standardized = np.sqrt(np.mean((errors / draws.success.std(axis=0)[cells]) ** 2))
    return (
        abs(errors).mean(),
        abs(estimates[:, profile_index(profiles)].T - truth).mean(),
        standardized,
    )


def test_in_large_samples_the_draws_are_as_near_the_truth_as_the_estimates_and_know_how_near():
    of_draws, of_estimates, standardized = np.transpose(
        list(map(errors_against_the_truth, ITEM_MODELS))
    )
    assert of_draws.mean() == pytest.approx(of_estimates.mean(), rel=0.05)
    assert ((standardized > 0.7) & (standardized < 1.4)).all()


def test_every_draw_is_monotone(small):
    _, q, model = small
    draws = model.fitted_.draws()
    edges = averaging.cell_edges(q.to_numpy()[draws.items])
    for success in np.split(draws.success, edges[1:-1], axis=1):
        cells = np.arange(success.shape[1])
        assert all((success[:, cells | other] >= success).all() for other in cells)


def test_informative_skips_count_in_the_draws_and_in_the_diagnosis():
    test = simulate(400, missing="mnar", missing_rate=0.3)
    right = {}
    for missing in ("ignore", "informative"):
        model = qml.GDINA(test.q_matrix, missing=missing, diagnosis="posterior").fit(test.responses)
        found = model.predict_proba(test.responses).to_numpy()
        right[missing] = np.mean((found > 0.5) == test.profiles.to_numpy())
    assert right["informative"] > right["ignore"]
    assert np.maximum(found, 1 - found).mean() == pytest.approx(right["informative"], abs=0.025)


def test_only_a_diagnosis_pays_for_sampling_and_only_once(small, monkeypatch):
    X, q, fitted = small
    calls, draws = [], fitted.fitted_.draws()
    monkeypatch.setattr(gdina, "draw_parameters", lambda *_: calls.append(1) or draws)
    model = qml.QMatrixReviser(q, "gdi", locked=q * 0 + 1).fit(X).model_
    qml.fit_statistics(model, X)
    qml.bootstrap_consistency(model, X, 2)
    qml.RFTIImputer(q).fit(X)
    assert not calls
    model.predict(X)
    qml.person_table(model, X)
    assert len(calls) == 1


def test_a_stored_model_holds_the_draws_and_not_the_answers(small, tmp_path):
    X, q, model = small
    qml.save(qml.GDINA(q).fit(X), tmp_path / "model.skops")
    pickled = pickle.dumps(qml.GDINA(q).fit(X))
    assert b"Patterns" not in pickled
    for stored in (qml.load(tmp_path / "model.skops"), pickle.loads(pickled)):
        pd.testing.assert_frame_equal(stored.predict_proba(X), model.predict_proba(X))


def test_plug_in_is_bayes_rule_at_the_estimates(small):
    X, q, model = small
    at_estimates = replace(model.fitted_, draws=None).mastery(model.fitted_.match(X))
    assert np.array_equal(qml.GDINA(q, diagnosis="plug_in").fit(X).predict_proba(X), at_estimates)


def test_what_cannot_be_done_is_said(small, monkeypatch):
    X, q, _ = small
    with pytest.raises(InputError, match="'auto', 'posterior', 'plug_in'"):
        qml.GDINA(q, diagnosis="bayes").fit(X)
    monkeypatch.setattr("qml.models.gdina.MAX_REDUCED_CLASSES", 10)
    assert "too sure" in qml.GDINA(q).fit(X).diagnosis_reason_
    with pytest.raises(LimitError, match="classes to weigh"):
        qml.GDINA(q, diagnosis="posterior").fit(X)


def test_the_report_says_that_it_averaged(small, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small[0].to_csv("x.csv")
    small[1].to_csv("q.csv")
    result = command("analyze", "x.csv", "q.csv", "--method", "gdi", "--out", "out")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "averages over the uncertainty" in " ".join(result.out.split())
    assert "averages over the uncertainty" in page
    assert "probably too high" not in page


def two_strategies(q):
    return [q, q.set_axis(np.roll(q.columns, 1), axis=1)[q.columns]]


OTHERS = {
    "NIDA": (qml.NIDA, qml.simulate_nida, lambda q: q),
    "steps": (lambda q: qml.PolytomousDINA(q, max_score=3), qml.simulate_polytomous, lambda q: q),
    "strategies": (qml.MultiStrategyDINA, qml.simulate_multi_strategy, two_strategies),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OTHERS)
def test_the_other_models_are_no_surer_of_a_class_than_they_are_right(name):
    kind, simulate, layout = OTHERS[name]
    q, gaps = layout(qml.simulate(n_attributes=3, n_items=9).q_matrix), []
    for seed in range(10):
        test = simulate(q, n_persons=30, random_state=seed)
        stated = np.asarray(kind(q).fit(test.responses).predict_proba(test.responses))
        right = (stated > 0.5) == np.asarray(test.profiles)
        gaps.append(np.maximum(stated, 1 - stated).mean() - right.mean())
    assert abs(np.mean(gaps)) < 0.04
