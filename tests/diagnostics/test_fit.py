import json
from copy import copy
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from sklearn.exceptions import NotFittedError

import qml
from qml.diagnostics import m2, moments
from qml.diagnostics.item_fit import holm, item_fit, pair_fit
from qml.diagnostics.sample import Sample

# From the R package CDM 8.3.14: gdina(rule = "DINA"), IRT.modelfit and cdm.est.class.accuracy.
CDM = json.loads((Path(__file__).parent / "cdm_reference.json").read_text())


def small_test(**settings):
    test = qml.simulate(**{"n_attributes": 2, "n_items": 8, "n_persons": 300} | settings)
    return qml.GDINA(test.q_matrix, missing="ignore", n_init=1).fit(test.responses), test.responses


@pytest.mark.parametrize(
    ("name", "item_model"),
    [*product(["ecpe", "probability"], ["gdina", "dina"]), ("simulated", "dina")],
)
def test_agrees_with_r_gdina(fitted, reference, name, item_model):
    fit, known = qml.fit_statistics(*fitted(name, item_model)), reference(name)[item_model.upper()]
    names = {
        "m2": "M2",
        "m2_df": "M2.df",
        "m2_p": "M2.pvalue",
        "rmsea2": "RMSEA2",
        "srmsr": "SRMSR",
    }
    for ours, theirs in names.items():
        assert fit[ours] == pytest.approx(known["fit"][theirs], rel=1e-3)
    assert fit["aic"] == pytest.approx(known["deviance"] + 2 * known["n_parameters"], abs=0.01)
    assert fit.dtype == float


def test_degrees_of_freedom_follow_the_rank(fitted):
    fit = qml.fit_statistics(*fitted("simulated"))
    assert (fit["m2"], fit["m2_df"]) == (pytest.approx(122.9, abs=0.05), 78)


def test_more_parameters_than_moments_may_still_leave_a_test(dataset):
    X, q = dataset("fractions")
    fit = qml.fit_statistics(qml.GDINA(q, "dina", n_init=1).fit(X), X)
    assert fit["n_parameters"] > 210 > fit["m2_df"] > 0


def test_agrees_with_r_cdm(fitted):
    model, X = fitted("simulated", "dina")
    fit, known = qml.fit_statistics(model, X), CDM["simulated"]
    assert fit[["madcor", "madq3"]].tolist() == pytest.approx(
        [known["madcor"], known["madq3"]], abs=1e-5
    )
    assert item_fit(model, X)["rmsea"].tolist() == pytest.approx(known["item_rmsea"], abs=1e-5)
    first = pair_fit(model, X).loc["I01", "I02"]
    assert first[["observed", "expected", "z", "q3"]].tolist() == pytest.approx(
        [0.2559546, 0.0605275, 7.7836, 0.1632558], abs=1e-4
    )
    # From CDM's observed and expected cells for this pair.
    cells = np.array([[579, 352, 403, 166], [509.3107, 282.3108, 472.6893, 235.6892]])
    difference = np.log(cells[0] / cells[1]) @ [1, 1, -1, -1]
    assert first["log_odds_z"] == pytest.approx(difference / (1 / cells[1]).sum() ** 0.5, abs=1e-3)


def test_agrees_with_r_cdm_on_gaps(fitted):
    model, X = fitted("simulated_gaps", "dina")
    known = CDM["simulated_gaps"]
    assert qml.fit_statistics(model, X)["madq3"] == pytest.approx(known["madq3"], abs=1e-5)
    assert item_fit(model, X)["rmsea"].tolist() == pytest.approx(known["item_rmsea"], abs=1e-5)


def test_information_criteria_by_hand(by_hand):
    fit = qml.fit_statistics(*by_hand())
    deviance = -8 * np.log(0.25)
    penalties = np.array([2, np.log(4), np.log(4) + 1, np.log(0.25)])
    assert fit[["aic", "bic", "caic", "sabic"]].tolist() == pytest.approx(deviance + 7 * penalties)


@pytest.mark.parametrize("missing", ["mcar", "booklets"])
def test_m2_with_gaps_equals_the_sum_over_all_response_patterns(missing):
    model, X = small_test(n_items=7, missing=missing, missing_rate=0.5, most_attributes=1)
    patterns = np.array(list(product([0, 1], repeat=7)))
    sets = [list(items) for size in (1, 2) for items in combinations(range(7), size)]
    shown = np.column_stack([X.to_numpy()[:, items].prod(axis=1) for items in sets])
    kept = ~np.isnan(shown).all(axis=0)
    assert kept.all() == (missing == "mcar")
    shown = shown[:, kept]
    products = np.column_stack([patterns[:, items].prod(axis=1) for items in sets])[:, kept]

    def chances(parameters):
        ends = parameters[:14].reshape(7, 2)
        right = np.take_along_axis(ends, (model.q_.entries @ model.profiles_.T).astype(int), 1)
        likelihoods = np.where(patterns[:, :, None], right, 1 - right).prod(axis=1)
        return likelihoods @ np.append(1 - parameters[14:].sum(), parameters[14:])

    estimates = np.concatenate([*model.item_probabilities_, model.class_proportions_[1:]])
    steps = np.array([chances(estimates + 1e-20j * step).imag for step in np.eye(17)])
    free = linalg.null_space(steps @ products, rcond=1e-10)
    seen = 1.0 * ~np.isnan(shown)
    covariance = np.cov(products.T, aweights=chances(estimates), ddof=0) * (seen.T @ seen)
    covariance /= np.outer(seen.sum(axis=0), seen.sum(axis=0))
    left = (np.nanmean(shown, axis=0) - chances(estimates) @ products) @ free
    fit = qml.fit_statistics(model, X)
    assert fit["m2_df"] == free.shape[1]
    assert fit["m2"] == pytest.approx(left @ np.linalg.solve(free.T @ covariance @ free, left))


@pytest.mark.parametrize("missing", ["mcar", "booklets"])
def test_m2_has_the_mean_of_a_chi_square_with_gaps(missing):
    settings = {"n_items": 12, "n_persons": 600, "missing": missing, "missing_rate": 0.5}
    fits = [qml.fit_statistics(*small_test(random_state=seed, **settings)) for seed in range(30)]
    assert np.mean([fit["m2"] / fit["m2_df"] for fit in fits]) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("booklets", [False, True])
def test_fit_holds_when_the_weak_skip(booklets):
    settings = {"n_attributes": 3, "identities": 2, "missing": "mnar", "missing_rate": 0.3}
    test = qml.simulate(n_persons=30_000, **settings)
    given = np.ones(test.responses.shape, bool)
    if booklets:
        given[::2, :5] = given[1::2, -5:] = False
    X = test.responses.where(given)
    model = qml.GDINA(test.q_matrix, missing="informative", n_init=1).fit(X, administered=given)
    fit = qml.fit_statistics(model, X, administered=given)
    assert 0.001 < fit["m2_p"] < 0.999
    assert fit["srmsr"] < 0.012
    model.missing_ = "ignore"
    assert qml.fit_statistics(model, X, administered=given)["m2_p"] < 1e-4


@pytest.mark.parametrize("route", ["first answers", "true mastery", "chance"])
def test_m2_gives_a_reason_when_ability_decides_who_gets_which_items(route):
    test = qml.simulate(n_attributes=3, n_items=20, n_persons=2000, identities=2)
    X = test.responses.astype(float)
    strong = {
        "first answers": X.iloc[:, :8].sum(axis=1) >= 4,
        "true mastery": test.profiles.sum(axis=1) >= 2,
        "chance": np.arange(len(X)) % 10 == 0,
    }[route]
    X.loc[strong, X.columns[8:14]] = X.loc[~strong, X.columns[14:]] = np.nan
    fit = qml.fit_statistics(qml.GDINA(test.q_matrix, missing="ignore", n_init=1).fit(X), X)
    if route == "chance":
        assert fit["m2_p"] > 0.01
    else:
        assert np.isnan(fit["m2"]) and "'Item9'" in fit["m2_reason"]
        assert "'Item1'" not in fit["m2_reason"]


def test_the_informative_form_is_the_usual_one_without_gaps(fitted, monkeypatch):
    model, X = fitted("simulated", "dina")
    usual = qml.fit_statistics(model, X), pair_fit(model, X)
    monkeypatch.setattr(Sample, "has_informative_skips", True)
    pd.testing.assert_series_equal(qml.fit_statistics(model, X), usual[0], rtol=1e-3)
    pd.testing.assert_frame_equal(pair_fit(model, X), usual[1], atol=1e-3)


def test_correlations_under_informative_skips_agree_with_r_cdm(fitted, monkeypatch):
    monkeypatch.setattr(Sample, "has_informative_skips", True)
    fit = qml.fit_statistics(*fitted("simulated_gaps", "dina"))
    assert fit[["srmsr", "madcor"]].tolist() == pytest.approx([0.07002836, 0.04726117], abs=1e-6)


def test_m2_rejects_a_wrong_model_despite_gaps():
    test = qml.simulate(n_attributes=3, item_model="dina", missing_rate=0.2, quality="high")
    model = qml.GDINA(test.q_matrix, "dino", missing="ignore", n_init=1).fit(test.responses)
    assert qml.fit_statistics(model, test.responses)["m2_p"] < 1e-4


@pytest.mark.parametrize(("statistic", "df"), [(508.9, 325), (28.2, 15), (3e6, 7000), (9.0, 1)])
def test_rmsea_interval_inverts_the_noncentral_chi_square(statistic, df):
    bounds = np.array(m2.rmsea_interval(statistic, df, 500))
    assert stats.ncx2.cdf(statistic, df, bounds**2 * 500 * df) == pytest.approx([0.95, 0.05])


def test_rmsea_interval_stops_at_zero():
    assert m2.rmsea_interval(50.0, 100, 500) == (0, 0)


@given(st.integers(0, 1000))
def test_weights_equal_repeated_rows_in_any_order(seed):
    model, X = small_test(missing_rate=0.2 * (seed % 2))
    model, generator = copy(model).set_params(weight_kind="counts"), np.random.default_rng(seed)
    counts = generator.integers(0, 3, len(X))
    rows = generator.permutation(np.repeat(np.arange(len(X)), counts))
    repeated = X.iloc[rows, ::-1]
    pd.testing.assert_series_equal(
        qml.fit_statistics(model, X, counts), qml.fit_statistics(model, repeated)
    )
    for table in (item_fit, pair_fit):
        pd.testing.assert_frame_equal(table(model, X, counts), table(model, repeated))


def test_persons_without_answers_do_not_count():
    model, X = small_test()
    padded = X.reindex(range(1, 351))
    pd.testing.assert_series_equal(qml.fit_statistics(model, padded), qml.fit_statistics(model, X))
    with pytest.raises(qml.InputError, match="Nobody"):
        qml.fit_statistics(model, padded.tail(5))


def test_a_reason_is_printed_whole_and_numbers_stay_numbers(by_hand):
    fit = qml.fit_statistics(*by_hand())
    assert np.isnan(fit["m2"]) and np.isnan(fit["rmsea2"])
    assert fit["m2_reason"].startswith("No degrees of freedom")
    assert fit["m2_reason"] in str(fit)
    assert fit["srmsr"] == pytest.approx(0)


@pytest.mark.parametrize(
    ("limit", "words"),
    [("MAX_MOMENTS", "items"), ("MAX_CELLS", "profiles"), ("MAX_PRODUCTS", "patterns")],
)
def test_each_limit_gives_its_reason(monkeypatch, limit, words):
    monkeypatch.setattr(moments, limit, 10)
    fit = qml.fit_statistics(*small_test(missing_rate=0.2))
    assert fit["m2_reason"].startswith(f"Too many {words}")
    assert 0 < fit["srmsr"] < 0.1


def test_items_that_never_meet_have_no_correlations():
    model, X = small_test()
    lonely = X.where(np.arange(300)[:, None] % 8 == np.arange(8))
    fit = qml.fit_statistics(model, lonely)
    assert {"m2_reason", "srmsr_reason", "madq3_reason"} <= set(fit.index)
    assert pair_fit(model, lonely).empty
    assert (item_fit(model, lonely)["reason"] != "").all()


def test_constant_and_unanswered_items_are_left_out_with_a_reason():
    model, X = small_test()
    X = X.assign(Item1=1.0, Item2=np.nan)
    assert np.isfinite(qml.fit_statistics(model, X)).all()
    assert item_fit(model, X)["reason"].astype(bool).tolist() == [True] * 2 + [False] * 6
    pairs = pair_fit(model, X)
    assert len(pairs) == 21
    assert (pairs["z"].isna() == (pairs["reason"] == "an item is constant")).all()


def test_a_copied_item_is_the_worst_pair():
    test = qml.simulate(n_attributes=3, identities=3)
    X = test.responses.assign(
        Item9=test.responses["Item4"].mask(np.arange(1000) % 2 == 0, test.responses["Item9"])
    )
    model = qml.GDINA(test.q_matrix, n_init=1).fit(X)
    assert pair_fit(model, X)["p_adjusted"].idxmin() == ("Item4", "Item9")
    assert item_fit(model, X).loc["Item9", "worst_partner"] == "Item4"


def test_holm_by_hand():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


def test_wrong_arguments_are_named():
    model, X = small_test()
    with pytest.raises(qml.InputError, match="fitted diagnosis model"):
        qml.fit_statistics(X, model)
    with pytest.raises(NotFittedError):
        qml.fit_statistics(qml.GDINA(model.q), X)
    with pytest.raises(qml.InputError, match="sample_weight"):
        qml.fit_statistics(model, X, [1, 2])
