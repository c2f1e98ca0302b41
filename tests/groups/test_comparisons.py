"""Mastery rates, regressions and DIF."""

import numpy as np
import pytest
from scipy.special import expit

import qml
from qml.errors import InputError


def test_rates_need_no_fit_with_groups(q, model, study):
    grouped, pooled = (
        qml.mastery_rates(one, study.responses, study.groups)
        for one in (model, qml.GDINA(q).fit(study.responses))
    )
    np.testing.assert_allclose(grouped["rate"], model.group_mastery_.stack(), atol=0.001)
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
    assert (table["standard_error"] / binomial).between(1, 1.6).all()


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


@pytest.mark.parametrize("method", ["lr", "wald"])
def test_dif_is_found_and_a_gap_in_ability_is_not(q, model, method):
    study = qml.simulate_groups(q, [0, 0.8], n_persons=2000, dif={"Item7": -0.15, "Item13": -0.15})
    table = qml.dif(model, study.responses, study.groups, method=method).query("flagged")
    assert table.index.tolist() == ["Item7", "Item13"]
    assert table["favours"].tolist() == [0, 0]
    np.testing.assert_allclose(table["effect"], 0.15, atol=0.05)


@pytest.mark.parametrize("method", ["lr", "wald"])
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
