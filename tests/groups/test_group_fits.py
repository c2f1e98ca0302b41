"""Fits with groups or sampling weights, and how both are read."""

import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning, InputError


def test_the_fit_is_that_of_r(model):
    # GDINA 2.9.12 and CDM 8.3.14.
    rates = [[0.6416, 0.5275, 0.4449, 0.3115], [0.8252, 0.7263, 0.6620, 0.5558]]
    assert -2 * model.log_likelihood_ == pytest.approx(33310.19, abs=0.03)
    np.testing.assert_allclose(model.group_mastery_, rates, atol=0.002)


def test_a_diagnosis_takes_the_group_only_if_asked(model, study):
    twins = study.responses.iloc[[3, 3]].reset_index(drop=True)
    assert not model.predict_proba(twins).diff().iloc[1].any()
    assert model.predict_proba(twins, groups=[0, 1]).diff().iloc[1].sum() > 0
    means = model.predict_proba(study.responses, groups=study.groups).groupby(study.groups).mean()
    np.testing.assert_allclose(means, model.group_mastery_, atol=1e-3)


def test_groups_are_tested_against_none(q, model, study):
    pooled = qml.GDINA(q).fit(study.responses)
    test = qml.compare_models([pooled, model], study.responses, groups=study.groups).loc[1]
    assert test["lr_df"] == 15
    assert test["lr"] == pytest.approx(2 * (model.log_likelihood_ - pooled.log_likelihood_))


def test_small_groups_are_shrunk_towards_the_whole(q):
    study = qml.simulate_groups(q, np.linspace(-0.4, 0.4, 20), n_persons=20)
    model = qml.GDINA(q).fit(study.responses, groups=study.groups)
    true_shares = study.profiles.groupby(study.groups).mean()
    errors = [abs(one - study.rates).mean(axis=None) for one in (model.group_mastery_, true_shares)]
    assert model.groups_.shrunk
    assert errors[0] < errors[1]


def test_labelled_groups_are_matched_by_person(q, model, study):
    X, groups = study.responses.assign(sex=study.groups), study.groups
    for given in (groups[::-1], "Sex", groups.tolist(), groups.to_dict()):
        fitted = qml.GDINA(q).fit(X, groups=given)
        assert fitted.log_likelihood_ == pytest.approx(model.log_likelihood_)


@pytest.mark.parametrize(
    ("odd", "message"),
    [(None, "no label for person 1"), (" ", "no label"), ("grils", "meant to be 'girls'")],
)
def test_a_bad_label_is_named(q, study, odd, message):
    with pytest.raises(InputError, match=message):
        qml.GDINA(q).fit(study.responses, groups=[odd, *["girls"] * 699, *["boys"] * 700])


def test_other_spellings_are_pointed_out(q, study):
    X, rest = study.responses, ["girls"] * 698 + ["boys"] * 700
    with pytest.warns(DataWarning, match="read 'Girls ' as 'girls'"):
        model = qml.GDINA(q).fit(X, groups=["Girls "] * 2 + rest)
    assert model.groups_.labels.tolist() == ["boys", "girls"]
    with pytest.warns(DataWarning, match="Is it 'girls'"):
        qml.GDINA(q).fit(X, groups=["grils"] * 2 + rest)
    with pytest.raises(InputError, match="knows no group 'grils'"):
        model.predict_proba(X[:1], groups=["grils"])


@pytest.mark.parametrize("odd", [-1, np.nan, "heavy"])
def test_a_bad_weight_is_named(q, study, odd):
    with pytest.raises(InputError, match="for person 2"):
        qml.GDINA(q).fit(study.responses, sample_weight=[1, odd, *[1] * 1398])


def test_sampling_weights_count_as_their_effective_size_at_any_scale(q):
    study = qml.simulate_groups(q, [0], n_persons=1500, oversampling=0.5)
    X, weights, results = study.responses, study.weights, []
    for scaled in (weights / 1e4, weights * 17):
        model = qml.GDINA(q).fit(X, sample_weight=scaled)
        assert model.n_persons_ == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
        results.append(qml.fit_statistics(model, X, scaled))
    pd.testing.assert_series_equal(*results)
    assert results[0]["m2_p"] > 0.01


def test_standard_errors_under_sampling_weights_are_those_of_a_weighted_mean():
    # Ten sure items reveal mastery, so the error of its rate is known.
    generator = np.random.default_rng(0)
    mastered = generator.random(2000) < 0.5
    X = (generator.random((2000, 10)) < np.where(mastered, 0.97, 0.03)[:, None]) * 1
    weights = np.where(mastered, 0.3, 2.9)
    model = qml.GDINA(np.ones((10, 1))).fit(X, sample_weight=weights)
    rate = np.average(mastered, weights=weights)
    error = np.linalg.norm(weights * (mastered - rate)) / weights.sum()
    table = model.parameter_tables(X, sample_weight=weights).structure
    np.testing.assert_allclose(table["standard_error"], error, rtol=0.02)
    rates = qml.mastery_rates(model, X, sample_weight=weights)
    np.testing.assert_allclose(rates[["rate", "standard_error"]], [[rate, error]], rtol=0.02)


def test_the_reviser_follows_the_weights(q):
    q = q.to_numpy()
    other = np.vstack([q[:-1], [1, 0, 0, 0] if q[-1, 0] == 0 else [0, 1, 0, 0]])
    tests = [qml.simulate(q=one, quality="high", n_persons=1500).responses for one in (q, other)]
    X, reviser = np.vstack(tests), qml.QMatrixReviser(q, "gdi")
    for weights, truth in (([1.5, 0.01], q), ([0.01, 1.5], other), ([0, 2], other)):
        reviser.fit(X, sample_weight=np.repeat(weights, 1500))
        assert reviser.q_matrix_[-1].tolist() == truth[-1].tolist()
