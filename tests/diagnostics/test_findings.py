"""Noise, one ability, sampling error and faulty items are each told from a sound test."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import qml
from qml.diagnostics.answers import list_answers
from qml.diagnostics.dimensions import beats_one_ability, dimensionality
from qml.diagnostics.fit_verdict import fit_verdict

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def test():
    return qml.simulate(n_attributes=3, n_items=15, n_persons=400, quality="high")


def answered_by_chance(X, probabilities, seed=0):
    return X * 0 + (np.random.default_rng(seed).random(X.shape) < probabilities)


def test_coin_flips_share_nothing(test):
    X, q = test.responses, test.q_matrix
    flips = [answered_by_chance(X[:n], 0.5, n) for n in range(20, 400, 20)]
    p_values = np.array([dimensionality(each, q)["correlation_p"] for each in flips])
    assert p_values.min() > 0.001 and 0.3 < p_values.mean() < 0.7
    for responses, warning in ((flips[-1], "nothing to measure"), (X, "")):
        table = qml.attribute_table(qml.GDINA(q, n_init=1).fit(responses), responses)
        assert table["warnings"].tolist() == [warning] * 3


def test_correlations_are_pearson_s():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 3)), columns=list("abc"))
    q = pd.DataFrame([[1, 0], [1, 0], [0, 1]], X.columns)
    two = dimensionality(X[["a", "b"]], q.iloc[:2, :1])
    assert two["correlation"] == pytest.approx(X["a"].corr(X["b"]))
    rest = list_answers(qml.clean(X, q).data, q.to_numpy(), 1000).rest_correlations()
    assert rest[0] == pytest.approx(X["a"].corr(1.25 * X["b"] + 0.25 * X["c"]))


def test_attributes_beat_one_ability_only_if_there_are_several(test):
    X, q = test.responses, test.q_matrix
    found = dimensionality(X, q)
    assert beats_one_ability(found)
    pd.testing.assert_series_equal(found, dimensionality(X[::-1], q[::-1]))
    ability = np.random.default_rng(1).normal(size=(len(X), 1))
    flat = dimensionality(answered_by_chance(X, expit(2 * ability + np.linspace(-2, 2, 15))), q)
    assert flat["correlation_p"] < 1e-6 and not beats_one_ability(flat)


def test_a_class_is_not_blamed_for_its_size(test):
    fits = []
    for start in range(0, 360, 30):
        X = test.responses[start : start + 30]
        fits.append(qml.fit_statistics(qml.GDINA(test.q_matrix, n_init=1).fit(X), X))
    assert np.median([fit["srmsr"] for fit in fits]) > 0.08
    assert not {"poor", "good"} & set(map(fit_verdict, fits))


def test_chance_is_what_the_true_parameters_leave_on_new_persons():
    test = qml.simulate(n_attributes=2, n_items=16, n_persons=6000, guess=0.6, slip=0.05)
    model = qml.GDINA(test.q_matrix, n_init=1).fit(test.responses)
    fits = pd.DataFrame(qml.fit_statistics(model, model.sample(150, seed)[0]) for seed in range(20))
    squares = (fits[["srmsr", "srmsr_chance"]].astype(float) ** 2).mean()
    assert squares["srmsr"] == pytest.approx(squares["srmsr_chance"], rel=0.1)


def test_a_wrong_model_is_still_poor(test):
    X, q = test.responses, test.q_matrix
    models = qml.GDINA(q, n_init=1), qml.GDINA(q.iloc[:, :1] * 0 + 1, n_init=1)
    verdicts = [fit_verdict(qml.fit_statistics(model.fit(X), X)) for model in models]
    assert verdicts == ["good", "poor"]


def test_reversed_and_noise_items_rank_first(test):
    noise = answered_by_chance(test.responses, 0.8)["Item9"]
    X = test.responses.assign(Item9=noise, Item12=1 - test.responses["Item12"])
    flags = qml.item_table(qml.GDINA(test.q_matrix).fit(X), X).sort_values("rank")["flags"]
    assert flags[flags != ""].to_dict() == {
        "Item12": "masters do worse",
        "Item9": "nearly uninformative",
    }
    assert flags.index[:2].tolist() == ["Item12", "Item9"]


def test_ecpe_s_easy_items_are_not_flagged_for_being_easy(fitted):
    table = qml.item_table(*fitted("ecpe"))
    assert table["mean_score"][table["discrimination"] < 0.2].gt(0.8).tolist() == [True] * 4
    assert not table["flags"].str.contains("uninformative").any()
    assert (table["flags"] != "").sum() <= 4


def test_a_miskeyed_item_names_the_option_that_strong_persons_chose(test):
    lures = np.random.default_rng(0).choice(list("BCD"), test.responses.shape, p=[0.8, 0.1, 0.1])
    X = test.responses.astype(object).mask(test.responses == 0, lures).replace(1, "A")
    key = pd.Series("A", X.columns)
    assert qml.clean(X, test.q_matrix, key=key).rival_options.empty
    key[["Item2", "Item5"]] = "C", "E"  # nobody chose E, so that item is set aside
    analysis = qml.analyze(X, test.q_matrix, key=key, method=None)
    assert analysis.cleaned.rival_options["strong_option"].to_dict() == {"Item2": "A", "Item5": "A"}
    worst = analysis.items.loc["Item2"]
    assert worst["rank"] == 1 and worst["flags"].startswith("miskeyed")
    share = worst["strong_option_share"]
    assert f"On Item2, {share:.0%} of the strongest third chose A" in repr(analysis)
    assert "Check the answer key: Item2, Item5" in repr(analysis)
