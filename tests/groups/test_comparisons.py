"""Mastery rates, regressions and DIF."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import qml
from qml.errors import InputError, LimitError

CASES = Path(__file__).parents[1] / "fixtures" / "cases"


def read_case(name):
    return pd.read_csv(CASES / name / "responses.csv"), pd.read_csv(
        CASES / name / "q.csv", index_col=0
    )


def whole_of(rates, sizes):
    return rates.pivot(index="attribute", columns="group", values="rate") @ (sizes / sizes.sum())


def test_rates_need_no_fit_with_groups(q, model, study):
    grouped, pooled = (
        qml.mastery_rates(one, study.responses, study.groups)
        for one in (model, qml.GDINA(q).fit(study.responses))
    )
    # The fit's own rates are by maximum likelihood, and agree with R's.
    gaps = abs(grouped["rate"] - model.group_mastery_.stack().to_numpy())
    assert (gaps < grouped["standard_error"] / 3).all()
    assert (abs(pooled["rate"] - grouped["rate"]) < pooled["standard_error"]).all()


def test_copies_in_a_cluster_add_nothing(q, model, study):
    X, groups = study.responses, study.groups.to_numpy()
    once = qml.mastery_differences(model, X, groups, reference=1)
    rows = np.arange(len(X)).repeat(3)
    thrice = qml.mastery_differences(model, X.iloc[rows], groups[rows], clusters=rows, reference=1)
    assert (once["upper"] < 0).all()
    # As persons, they would give 0.58. The bootstrap's own noise is left.
    assert (thrice["standard_error"] / once["standard_error"]).mean() == pytest.approx(1, abs=0.1)


def test_one_class_under_a_calibrated_model_has_about_binomial_errors(model, study):
    table = qml.mastery_rates(model, study.responses[:30])
    binomial = np.sqrt(table["rate"] * (1 - table["rate"]) / 30)
    assert 1 < table["standard_error"].mean() / binomial.mean() < 1.6


def test_a_class_of_masters_has_an_interval(model, study):
    table = qml.mastery_rates(model, study.responses[:10] * 0 + 1)
    assert (table["rate"] > 0.95).all()
    assert (table["lower"] < 0.8).all()


@pytest.mark.parametrize("kind", [qml.NIDA, qml.PolytomousDINA])
def test_other_models_take_groups(kind):
    q = np.array([[1, 0], [0, 1], [1, 1]] * 3)
    study = qml.simulate_groups(q, n_persons=500, item_model="dina")
    X, groups = study.responses.to_numpy(), study.groups
    gaps = qml.mastery_differences(kind(q).fit(X, groups=groups), X, groups)
    assert (abs(gaps["difference"] - 0.19) < 3 * gaps["standard_error"]).all()


def test_regressions_undo_misclassification():
    generator, q = np.random.default_rng(0), np.array([[1, 0], [0, 1]] * 4)
    age = generator.normal(10, 2, size=8000)
    profiles = generator.random((8000, 2)) < expit(0.5 * age[:, None] - 5)
    X = 1 * (generator.random((8000, 8)) < 0.25 + 0.5 * (profiles * 1) @ q.T)
    model, outcome = qml.GDINA(q).fit(X), profiles @ [1.0, 0.0] + generator.normal(size=8000)
    np.testing.assert_allclose(qml.regress_mastery(model, X, age)["estimate"], [-5, 0.5] * 2, 0.1)
    effects = qml.regress_outcome(model, X, outcome, jointly=True)["estimate"]
    np.testing.assert_allclose(effects, [1, 0], atol=0.07)
    with pytest.raises(InputError, match="for person 3"):
        qml.regress_mastery(model, X, np.where(np.arange(8000) == 3, np.nan, age))


def test_walds_statistics_are_those_of_r(model, study):
    options = {"method": "wald", "anchors": [], "information": "incomplete"}
    table = qml.dif(model, study.responses, study.groups, **options)
    found = table["statistic"].iloc[[0, 1, 5, 12]]
    np.testing.assert_allclose(found, [1.150, 1.000, 40.71, 34.85], rtol=0.1)


@pytest.mark.parametrize("method", ["score", "lr", "wald"])
def test_dif_is_found_and_a_gap_in_ability_is_not(q, model, method):
    study = qml.simulate_groups(q, [0, 0.8], n_persons=2000, dif={"Item7": -0.15, "Item13": -0.15})
    table = qml.dif(model, study.responses, study.groups, method=method).query("flagged")
    assert table.index.tolist() == ["Item7", "Item13"]
    assert table["favours"].tolist() == [0, 0]
    np.testing.assert_allclose(table["effect"], 0.15, atol=0.05)


@pytest.mark.parametrize("method", ["score", "lr", "wald"])
def test_an_item_of_one_group_alone_is_not_tested(model, study, method):
    X = study.responses.assign(Item1=study.responses["Item1"].where(study.groups == 0))
    groups = study.groups.mask(study.groups.index > 1100, 2)
    table = qml.dif(model, X, groups, method=method)
    assert table["p_value"].isna().tolist() == [True] + [False] * 19
    assert table["df"].tolist()[:2] == [0, 4]


def test_two_classes_alone_keep_their_gap(q):
    study = qml.simulate_groups(q, [-0.5, 0.5], n_persons=60)
    model = qml.GDINA(q).fit(study.responses, groups=study.groups)
    gaps = qml.mastery_differences(model, study.responses, study.groups)["difference"]
    truth = study.profiles.groupby(study.groups).mean().diff().loc[1]
    assert model.diagnosis_ == "posterior"
    assert gaps.mean() == pytest.approx(truth.mean(), abs=0.07)


def test_the_whole_lies_between_its_groups():
    X, q = read_case("whole_outside_groups")
    analysis = qml.analyze(X.set_index("id"), q, model="gdina", groups="sex", method=None)
    whole = whole_of(analysis.groups.rates, X["sex"].value_counts())
    np.testing.assert_allclose(whole[q.columns], analysis.attributes["mastery_rate"], atol=0.01)
    assert analysis.groups.column == "sex"
    # Rival solutions give the two formats other meanings.
    assert analysis.groups.rates.query("attribute == 'choice'")["standard_error"].min() > 0.08


def test_a_group_has_no_rate_on_a_skill_that_it_never_met():
    X, q = read_case("group_lacks_skill")
    model = qml.GDINA(q).fit(X[q.index])
    rates = qml.mastery_rates(model, X, "region").set_index(["group", "attribute"])
    assert rates.index[rates["rate"].isna()].tolist() == [("west", "carry")]
    gaps = qml.mastery_differences(model, X, "region")
    is_unknown = (gaps["group"] == "west") & (gaps["attribute"] == "carry")
    assert gaps["difference"].isna().equals(is_unknown)
    assert gaps["p_adjusted"].isna().equals(is_unknown)


@pytest.mark.parametrize(("n_met", "is_shared"), [(3, True), (600, True), (600, False)])
def test_a_group_that_met_one_item_of_a_skill_has_an_interval_that_covers(n_met, is_shared):
    q = np.array([[1, 0], [0, 1]] * 5)
    study = qml.simulate_groups(q, [0.5, -0.5], n_persons=600, correlation=0)
    X = study.responses.to_numpy(copy=True)
    X[600:, 3::2] = X[600 + n_met :, 1] = np.nan
    X[: 0 if is_shared else 600, 1] = np.nan
    rates = qml.mastery_rates(qml.GDINA(q).fit(X), X, study.groups.to_numpy())
    rate = rates.iloc[-1]
    assert rate["lower"] < study.rates.iloc[-1, -1] < rate["upper"]
    assert rates.query("attribute == 'A1'")["standard_error"].max() < 0.05


def test_a_skill_with_one_item_has_no_rate_and_no_regression():
    X, q = read_case("one_item_skill")
    model, noise = qml.GDINA(q).fit(X), np.random.default_rng(0).normal(size=len(X))
    for table in (
        qml.mastery_rates(model, X),
        qml.regress_mastery(model, X, noise),
        qml.regress_outcome(model, X, noise),
    ):
        assert table["lower"].isna().equals(table["attribute"] == "S4")


def test_whole_weights_are_sampling_weights_and_the_fit_remembers_them():
    X, q = read_case("whole_weights")
    model = qml.GDINA(q).fit(X[q.index], groups=X["sex"], sample_weight=X["wt"])
    rates = qml.mastery_rates(model, X, "sex")
    assert rates["standard_error"].between(0.03, 0.17).all()
    whole = np.average(model.predict_proba(X), axis=0, weights=X["wt"])
    np.testing.assert_allclose(whole_of(rates, X.groupby("sex")["wt"].sum()), whole)
    np.testing.assert_allclose(qml.mastery_rates(model, X)["rate"], whole)
    assert qml.mastery_differences(model, X).equals(qml.mastery_differences(model, X, "sex", "wt"))
    assert not qml.dif(model, X)["flagged"].any()


@pytest.mark.parametrize("method", ["score", "lr", "wald"])
def test_dif_with_partial_credit(method):
    q = np.array([[1, 0], [0, 1], [1, 1]] * 4)
    study = qml.simulate_groups(q, n_persons=1500, max_score=2, dif={"Item4": -0.1})
    model = qml.GDINA(q, max_score=2, diagnosis="plug_in", n_init=1).fit(study.responses)
    table = qml.dif(model, study.responses, study.groups, method=method).query("flagged")
    assert table.index.tolist() == ["Item4"]
    assert (table["success_0"] - table["success_1"]).item() == pytest.approx(0.1, abs=0.03)


def test_a_bank_has_gaps_and_dif():
    generator, q = np.random.default_rng(0), np.tile(np.eye(18, dtype=int), (5, 1))
    groups = np.arange(800) % 2
    ability = generator.normal(0.7 * groups)[:, None]
    profiles = ability + generator.normal(size=(800, 18)) > 0
    success = 0.2 + 0.6 * (profiles @ q.T) + 0.2 * np.outer(groups, np.arange(90) == 6)
    X = 1 * (generator.random(success.shape) < success)
    model, truth = qml.GDINA(q).fit(X), profiles[1::2].mean() - profiles[::2].mean()
    gaps = qml.mastery_differences(model, X, groups)["difference"]
    assert gaps.mean() == pytest.approx(truth, abs=0.015)
    assert qml.dif(model, X, groups).query("flagged")["effect"].idxmax() == "Item7"
    with pytest.raises(LimitError, match="likelihood-ratio"):
        qml.dif(model, X, groups, method="lr")


def test_dif_counts_a_cluster_once_and_a_count_as_its_persons(model, study):
    X, groups, rows = study.responses, study.groups.to_numpy(), np.arange(1400).repeat(3)
    once = qml.dif(model, X, groups)
    pd.testing.assert_frame_equal(once, qml.dif(model, X[::-1], groups[::-1]))
    copies = qml.dif(model, X.iloc[rows], groups[rows], clusters=rows)
    counting = qml.GDINA(model.q, diagnosis="plug_in", weight_kind="counts").fit(X)
    counts = qml.dif(counting, X, groups, np.full(1400, 3))
    repeated = qml.dif(counting, X.iloc[rows], groups[rows])
    for one, other in (copies, once), (counts, repeated):
        assert one["statistic"].sum() == pytest.approx(other["statistic"].sum(), rel=0.05)
    with pytest.raises(InputError, match="method='score'"):
        qml.dif(model, X, groups, clusters=rows[:1400], method="lr")


def test_growth_in_one_arm_is_no_dif():
    q = qml.simulate(n_attributes=2, n_items=10).true_q_matrix
    trial = qml.simulate_growth(q, learning={"control": 0.1, "taught": 0.7}, n_persons=200)
    X = pd.concat([one.assign(wave=at, arm=trial.groups) for at, one in enumerate(trial.responses)])
    options = {"model": "gdina", "method": None, "diagnosis": "plug_in"}
    found = qml.analyze(X, q, groups="arm", occasions="wave", **options).groups
    assert found.dif["p_value"].notna().all() and not found.dif["flagged"].any()
