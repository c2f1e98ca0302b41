"""Correlations between attributes, against the bivariate normal and simulated truth."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

import qml
from qml.attributes.tetrachoric import tetrachoric
from qml.errors import DataWarning

SETTINGS = {"n_attributes": 3, "density": 0.3, "distribution": "correlated", "correlation": 0.6}


@pytest.mark.parametrize(("cuts", "r"), [((0, 0), 0.5), ((-0.8, 0.4), 0.7), ((1, 0.3), -0.4)])
def test_the_tetrachoric_correlation_inverts_the_bivariate_normal(cuts, r):
    both = multivariate_normal(cov=[[1, r], [r, 1]]).cdf(cuts)
    found = tetrachoric(np.array([*norm.cdf(cuts), both]), 1e-4 * np.eye(3), 0.95)
    assert found[0] == pytest.approx(r, abs=1e-3)
    assert found[1] < r < found[2]


def test_an_empty_cell_gives_one_and_an_interval_below_it():
    correlation, lower, upper, phi = tetrachoric(np.array([0.6, 0.3, 0.3]), 1e-4 * np.eye(3), 0.95)
    assert (correlation, upper) == (1, 1) and 0.7 < lower < 0.95
    assert phi == pytest.approx(0.12 / np.sqrt(0.24 * 0.21))


def test_weak_items_distort_the_diagnoses_correlation_but_not_the_models():
    test = qml.simulate(**SETTINGS, n_persons=10_000, quality="low", n_items=24)
    model = qml.GDINA(test.q_matrix, n_init=1, diagnosis="plug_in").fit(test.responses)
    table, pairs = qml.attribute_correlations(model), np.triu_indices(3, 1)
    truth = test.profiles.corr().to_numpy()[pairs]
    np.testing.assert_allclose(table["phi"], truth, atol=0.05)
    np.testing.assert_allclose(table["correlation"], 0.6, atol=0.07)
    assert (model.predict_proba(test.responses).corr().to_numpy()[pairs] > truth + 0.1).all()


def test_intervals_widen_with_missing_answers_and_with_the_level():
    def width(missing_rate, level=0.95):
        test = qml.simulate(**SETTINGS, missing_rate=missing_rate)
        model = qml.GDINA(test.q_matrix, n_init=1, diagnosis="plug_in").fit(test.responses)
        return qml.attribute_correlations(model, level).eval("upper - lower").mean()

    assert width(0.5) > 1.3 * width(0)
    assert width(0, 0.68) == pytest.approx(width(0) / 1.97, rel=0.1)


@pytest.mark.filterwarnings("ignore:EM stopped")
def test_more_profiles_than_persons_get_no_intervals():
    test = qml.simulate(n_attributes=6, n_persons=50, density=0.2)
    model = qml.GDINA(test.q_matrix, n_init=1, max_iter=20).fit(test.responses)
    with pytest.warns(DataWarning, match="more free profiles than persons"):
        assert qml.attribute_correlations(model)[["lower", "upper"]].isna().all(axis=None)


def test_other_models_are_served_and_assumed_independence_is_pointed_out():
    test = qml.simulate(**SETTINGS, item_model="dina")
    X, q = test.responses, test.q_matrix
    for model in (qml.NIDA(q), qml.PolytomousDINA(q), qml.GDINA(q, structure="higher_order")):
        table = qml.attribute_correlations(model.set_params(n_init=1).fit(X))
        assert table["correlation"].between(0.4, 0.8).all()
    with pytest.warns(DataWarning, match="every correlation to 0"):
        table = qml.attribute_correlations(qml.GDINA(q, structure="independent").fit(X))
    np.testing.assert_allclose(table["correlation"], 0, atol=1e-6)


def test_a_saved_model_remembers_how_many_answers_were_missing(tmp_path):
    test = qml.simulate(**SETTINGS, missing_rate=0.5)
    model = qml.GDINA(test.q_matrix, n_init=1, diagnosis="plug_in").fit(test.responses)
    qml.save(model, tmp_path / "model.skops")
    tables = map(qml.attribute_correlations, (model, qml.load(tmp_path / "model.skops")))
    before, after = (table.eval("upper - lower").mean() for table in tables)
    assert after == pytest.approx(before, rel=0.25)
